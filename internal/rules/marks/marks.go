// Package marks is what comparisons and the rules that judge them share. A mark is a made-up word that is written
// once and then looked for in later answers, so that no verdict depends on knowing what a tool should say.
package marks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// A mark has only lower-case letters, so that it passes for a name of anything and survives case folding.
const (
	prefix        = "zq"
	seriesLetters = 5
)

var pattern = regexp.MustCompile(prefix + `[a-z]{7}`)

// Series hands out the marks of one case, in alphabetical order.
type Series struct {
	// Name is what they all begin with.
	Name  string
	count int
}

// NewSeries draws a series that no other case has.
func NewSeries(choices interface{ Intn(n int) int }) *Series {
	name := prefix
	for range seriesLetters {
		name += letter(choices.Intn(26))
	}
	return &Series{Name: name}
}

func letter(n int) string { return string(rune('a' + n%26)) }

// Next returns a new mark.
func (s *Series) Next() string {
	s.count++
	return s.Name + letter(s.count/26) + letter(s.count)
}

// In returns the marks in a value, each once, in order.
func In(value any) (found []string) {
	text, isText := value.(string)
	if !isText {
		text = jsonvalue.Text(value)
	}
	seen := map[string]bool{}
	for _, mark := range pattern.FindAllString(strings.ToLower(text), -1) {
		if !seen[mark] {
			seen[mark] = true
			found = append(found, mark)
		}
	}
	return found
}

// Replace rewrites each mark in a text.
func Replace(text string, with func(mark string) string) string {
	return pattern.ReplaceAllStringFunc(text, with)
}

// Sent returns the marks in the arguments of a call.
func Sent(x *scenario.Exchange) []string { return In(toolinfo.Arguments(x.Sent)) }

// Count says how often the answer to a call holds a mark. It is 0 if the call failed, and for a mark
// that the call itself sent, which may be an echo.
func Count(x *scenario.Exchange, mark string) int {
	if !Worked(x) || slices.Contains(Sent(x), mark) {
		return 0
	}
	return strings.Count(strings.ToLower(Text(x)), mark)
}

// Shown returns those of the marks that Count finds.
func Shown(x *scenario.Exchange, among []string) []string {
	if !Worked(x) {
		return nil
	}
	text, sent := strings.ToLower(Text(x)), Sent(x)
	return slices.DeleteFunc(slices.Clone(among), func(mark string) bool {
		return !strings.Contains(text, mark) || slices.Contains(sent, mark)
	})
}

// Shows says whether Count finds any of the marks.
func Shows(x *scenario.Exchange, among ...string) bool { return len(Shown(x, among)) > 0 }

// Place returns the path of the first text in a value that holds a mark, and that text.
func Place(value any, mark string) (path []string, text string) {
	jsonvalue.Walk(value, func(at []string, each any) {
		candidate, _ := each.(string)
		if text == "" && strings.Contains(strings.ToLower(candidate), mark) {
			path, text = slices.Clone(at), candidate
		}
	})
	return path, text
}

// Member returns the last name in a path that is no index.
func Member(path []string) string {
	for _, name := range slices.Backward(path) {
		if !isIndex(name) {
			return name
		}
	}
	return ""
}

func isIndex(name string) bool { return strings.Trim(name, "0123456789") == "" }
