package fuzz

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxExtensions = 4

// extension matches one that stands alone, as in "must end in .xlsx", or ends a quoted example.
var extension = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:[\s'"(*]|(?:e\.g\.|such as|like) ['"][^'"]*)(\.[a-z][a-z0-9]{1,4})\b`)
})

var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("['\"`]([\\w.:+-]{1,40})['\"`]|(?i:one of|valid \\w+(?: are)?|supported(?: \\w+)?|available(?: \\w+)?):? +((?:[\\w.+-]+(?:, or |, | or )?)+)")
})

// noteMentions keeps the values that a refusal suggests, as in "mode must be one of: fast, exact".
func (t *tool) noteMentions(x *scenario.Exchange, trace *scenario.Trace) {
	text, sent := jsonvalue.Clip(responseText(x), 600), jsonvalue.Text(x.Sent.Get("params"))
	t.absolute = t.absolute || strings.Contains(text, "must be absolute") || strings.Contains(text, "must be an absolute")
	for _, match := range extension().FindAllStringSubmatch(text, 4) {
		if len(t.extensions) < maxExtensions && !strings.Contains(sent, match[1]) && !slices.Contains(t.extensions, match[1]) {
			t.extensions = append(t.extensions, match[1])
		}
	}
	for _, match := range mention().FindAllStringSubmatch(text, 12) {
		for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", " or ", " ").Replace(match[1] + match[2])) {
			word = strings.TrimRight(word, ".")
			known := strings.Contains(sent, `"`+word+`"`) || slices.Contains(t.mentions, word)
			wanted := !known && len(t.mentions) < maxMentions
			if wanted && usable(word, trace) && generate.Harmless(word) {
				t.mentions = append(t.mentions, word)
			}
		}
	}
}

// withSuitedPaths mostly makes the made-up paths of valid arguments what the tool's refusals asked for.
func (t *tool) withSuitedPaths(arguments any, c generate.Chooser) any {
	asked := t.extensions != nil || t.absolute
	if !asked || t.easy() || c.Intn(8) == 7 {
		return arguments
	}
	for _, slot := range t.schema.Slots(arguments) {
		if name, isText := slot.Value.(string); isText && slot.IsPath() && slot.IsOpen() {
			if t.absolute && generate.OwnNameAt(name) == 0 {
				name = scenario.Placeholder(scenario.VarRoots) + "/" + name
			}
			arguments = t.with(arguments, slot, t.withExtension(name, c))
		}
	}
	return arguments
}

// withExtension gives a made-up file name one of the extensions that the tool's refusals named, if there are any.
func (t *tool) withExtension(name string, c generate.Chooser) string {
	if t.extensions == nil || generate.OwnNameAt(name) < 0 || isLinked(path.Base(name)) {
		return name
	}
	return strings.TrimSuffix(name, path.Ext(name)) + generate.Pick(c, t.extensions)
}
