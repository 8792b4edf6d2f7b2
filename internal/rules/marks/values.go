package marks

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Awkward is a kind of text that careless code changes on its way into a store or out of it.
type Awkward struct {
	// Note names it in a label, and Cause in a finding.
	Note, Cause string
	Text        string
}

// The notes of the values that are judged in a way of their own.
const (
	Newline = "newline"
	LongRun = "long-run"
	Integer = "integer"
)

// Awkwards lists them. None has markup, which a store may rightly remove.
var Awkwards = []Awkward{
	{"dollar", "dollar signs", `$$5 $& $1 100%s`},
	{"quotes", "quotes", `it's "so"`},
	{"non-ascii", "characters outside ASCII", "Zoë 東京 😀"},
	{"backslash", "backslashes", `C:\new\table`},
	{Newline, "line breaks", "one\ntwo"},
	// Three bytes a character, so that buffers of any power of two end inside one.
	{LongRun, "characters outside ASCII", strings.Repeat("東", 3000)},
}

// Witness is harmless punctuation. A store that changes even this makes slugs or keywords, and does so on purpose.
const Witness = "(a)"

// Between returns the awkward text between two marks.
func (a Awkward) Between(opening, closing string) string {
	return opening + " " + Witness + " " + a.Text + " " + closing
}

// Enclosed returns each stretch of an answer that lies between two marks.
func Enclosed(x *scenario.Exchange, opening, closing string) (found []string) {
	texts := []string{Words(x)}
	if data := Data(x); data != nil {
		texts = nil
		jsonvalue.Walk(data, func(_ []string, value any) { texts = append(texts, jsonvalue.String(value)) })
	}
	for _, text := range texts {
		if !strings.Contains(text, opening) {
			continue
		}
		for _, rest := range strings.Split(text, opening)[1:] {
			if inner, _, closed := strings.Cut(rest, closing); closed {
				found = append(found, inner)
			}
		}
	}
	return found
}

// Spoiled says whether a stretch is not the awkward text, however it may have been escaped, folded or shortened.
func (a Awkward) Spoiled(got string) bool {
	forms := readings(got)
	holds := func(part string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(form, folded(part)) })
	}
	switch {
	case a.Note == LongRun:
		return holds("\uFFFD")
	case !holds(Witness) || holds("..."):
		return false
	case a.Note == Newline:
		return !holds("one") || !holds("two")
	}
	return !holds(a.Text)
}

var (
	escape      = regexp.MustCompile(`(?s)(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\U[0-9a-fA-F]{8}|\\.`)
	percent     = regexp.MustCompile(`(?:%[0-9a-fA-F]{2})+`)
	plainQuotes = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`)
	undoubled   = strings.NewReplacer(`''`, `'`, `""`, `"`)
)

// readings returns a text with none, one and more layers of escaping undone.
func readings(text string) (forms []string) {
	const layers = 4
	for range layers {
		shown := percent.ReplaceAllStringFunc(html.UnescapeString(text), func(encoded string) string {
			decoded, _ := url.PathUnescape(encoded) // the pattern admits only what it can decode
			return decoded
		})
		forms = append(forms, folded(text), folded(shown), folded(undoubled.Replace(shown)))
		text = escape.ReplaceAllStringFunc(text, unescaped)
	}
	return forms
}

func unescaped(sequence string) string {
	if strings.HasPrefix(sequence, `\u`) && len(sequence) > 2 {
		var units []uint16
		for _, digits := range strings.Split(sequence, `\u`)[1:] {
			unit, _ := strconv.ParseUint(digits, 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	}
	if char, _, _, err := strconv.UnquoteChar(sequence, 0); err == nil {
		return string(char)
	}
	return sequence[1:]
}

// folded drops the differences that are no defect: case, spacing and Unicode's equivalent forms.
func folded(text string) string {
	return strings.Join(strings.Fields(plainQuotes.Replace(strings.ToLower(norm.NFKC.String(text)))), "")
}

// LargeInteger is odd and above 2^53, so that no floating-point number holds it.
const LargeInteger = "9107199254740993"

var longNumber = regexp.MustCompile(`\d[\d.]{15,}(?:[eE]\+?\d+)?`)

// Rounded returns the number in a text that LargeInteger has become, unless it is there as it was.
func Rounded(text string) string {
	if strings.Contains(text, LargeInteger) {
		return ""
	}
	wanted, _ := strconv.ParseFloat(LargeInteger, 64)
	for _, digits := range longNumber.FindAllString(text, -1) {
		if got, err := strconv.ParseFloat(digits, 64); err == nil && got == wanted {
			return digits
		}
	}
	return ""
}
