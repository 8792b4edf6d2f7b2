package written

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var storedKeys = strings.Fields("error text json structured blocks")

// The masks that a stored answer may hold, and what each stands for.
const (
	timeMask = "<time>"
	idMask   = "<id>"
	anyMask  = "<any>"
)

var masks = strings.NewReplacer(
	timeMask, `(?:`+signs.TimePattern+`|[\d.:-]+)`,
	idMask, `[\w.:=+/-]+`,
	anyMask, `(?s:.*)`,
)

func (r *reader) storedExpectation(step *Step, m textfile.Member) {
	r.members(m.Value, "answer", storedKeys...)
	step.stored = &m
	step.mayFail = step.mayFail || m.Value.Get("error") != nil
	step.expect(expectAnswer, m.Place, func(a *Answer) *Mismatch {
		if m.Value.Absent() {
			return mismatchf(toYAML(a.Stored(nil)), "no answer is stored yet; store this one with --update")
		}
		if want, got := m.Value.Value(), a.Stored(m.Value.Value()); !jsonvalue.Equal(want, got) {
			return differs("the answer differs from the stored one; if it is right, store it with --update", want, got)
		}
		return nil
	})
}

// Stored returns the answer as a test file keeps it, with times and ids masked. Each part of an earlier stored
// answer that still fits is kept, so that what its author masked or unmasked stays so.
func (a *Answer) Stored(earlier any) any { return a.masked("", a.storable(), earlier) }

func (a *Answer) storable() scenario.Object {
	stored := scenario.Object{}
	if a.Error != nil {
		stored["error"] = a.Error["code"]
	} else if a.Failed() {
		stored["error"] = true
	}
	structured, isStructured := a.Result["structuredContent"]
	parsed, _ := jsonvalue.Parse([]byte(a.Text))
	isJSON := jsonvalue.Object(parsed) != nil || jsonvalue.Array(parsed) != nil
	switch {
	case isStructured && isJSON && jsonvalue.Equal(parsed, structured):
	case isJSON:
		stored["json"] = parsed
	case a.Text != "" || !isStructured:
		stored["text"] = a.Text
	}
	if isStructured {
		stored["structured"] = structured
	}
	for _, block := range a.Blocks() {
		if !jsonvalue.Has(block, "text") && !jsonvalue.Has(block, "resource", "text") {
			stored["blocks"] = append(jsonvalue.Array(stored, "blocks"), digested(block))
		}
	}
	return stored
}

// digested replaces a block's bytes by their checksum.
func digested(block any) any {
	for _, path := range [][]string{{"data"}, {"blob"}, {"resource", "blob"}} {
		if data := jsonvalue.String(block, path...); data != "" {
			block = jsonvalue.With(block, path, fmt.Sprintf("sha256:%.6x", sha256.Sum256([]byte(data))))
		}
	}
	return block
}

func (a *Answer) masked(key string, value, earlier any) any {
	if a.fits(earlier, value) {
		return earlier
	}
	switch v := value.(type) {
	case map[string]any:
		members := maps.Clone(v)
		for name, member := range v {
			members[name] = a.masked(name, member, jsonvalue.Get(earlier, name))
		}
		return members
	case []any:
		items := slices.Clone(v)
		for i, item := range v {
			items[i] = a.masked(key, item, jsonvalue.Get(earlier, fmt.Sprint(i)))
		}
		return items
	case nil, bool:
		return value
	}
	text, isText := value.(string)
	switch {
	case a.wasSent(value):
		return value
	case signs.IDName(key) && regexp.MustCompile(`^`+masks.Replace(idMask)+`$`).MatchString(plain(value)):
		return idMask
	case !isText && signs.TimeName(key):
		return timeMask
	case !isText:
		return value
	}
	return a.maskedText(text, jsonvalue.String(earlier))
}

// wasSent says whether a value is one of the request's own, which comes back the same each time.
func (a *Answer) wasSent(value any) (found bool) {
	captured := slices.ContainsFunc(slices.Collect(maps.Values(a.variables)), func(other any) bool {
		return strings.Contains(plain(value), plain(other))
	})
	jsonvalue.Walk(a.Exchange.Sent.Get("params", "arguments"), func(_ []string, sent any) {
		found = found || jsonvalue.Equal(sent, value)
	})
	return found && !captured
}

// maskedText masks a text, keeping each line of the earlier one that still fits.
func (a *Answer) maskedText(text, earlier string) string {
	var kept []string
	for line := range strings.SplitSeq(earlier, "\n") {
		if line != anyMask && strings.ContainsAny(line, "<{") {
			kept = append(kept, line)
		}
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if at := slices.IndexFunc(kept, func(old string) bool { return a.fits(old, line) }); at >= 0 {
			lines[i] = kept[at]
			continue
		}
		if fixture := jsonvalue.String(a.variables[FixtureVariable]); fixture != "" {
			line = strings.ReplaceAll(line, fixture, "{{"+FixtureVariable+"}}")
		}
		lines[i] = signs.MaskVarying(line, timeMask, idMask)
	}
	return strings.Join(lines, "\n")
}

// fits says whether a stored value, with its masks and variables, stands for a value.
func (a *Answer) fits(stored, value any) bool {
	pattern, isText := stored.(string)
	switch {
	case !isText:
		return jsonvalue.Equal(stored, value)
	case pattern == anyMask || jsonvalue.Equal(a.variables.fill(pattern), value):
		return true
	case !strings.Contains(pattern, "<"):
		return false
	}
	_, valueIsText := value.(string)
	_, isNumber := jsonvalue.Float(value)
	wholeMask := pattern == idMask || pattern == timeMask
	matched, _ := regexp.MatchString("^"+masks.Replace(regexp.QuoteMeta(a.variables.Text(pattern)))+"$", plain(value))
	return matched && (valueIsText || isNumber && wholeMask)
}

// redacted returns an object with the secrets in its texts replaced, so that none is compared or stored.
func redacted(object scenario.Object, redact func(string) string) scenario.Object {
	if object == nil {
		return nil
	}
	return jsonvalue.Object(generate.Rewrite(object, func(text string) any { return redact(text) }))
}
