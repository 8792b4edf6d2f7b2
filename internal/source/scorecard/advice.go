package scorecard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	manyTools     = 128
	largeToolList = 100_000
)

// concern is one thing to look for in a definition. Its find says whether the tool has it, and may quote it.
type concern struct {
	id, message, since string
	find               func(tool scenario.Object) (quote string, found bool)
}

var concerns = []concern{
	{id: "hidden-instructions", find: inTexts(hiddenInstruction),
		message: "A definition tells the model to ignore, conceal or fetch something, which scanners take for tool " +
			"poisoning. Describe only what the tool does."},
	{id: "invisible-characters", find: inTexts(invisibleCharacter),
		message: "A definition holds characters that a model reads and a person approving it cannot see. Remove them."},
	{id: "contradictory-annotations",
		message: "readOnlyHint and destructiveHint are both true, so clients disagree on whether to ask first. Set " +
			"destructiveHint to false.",
		find: func(tool scenario.Object) (string, bool) {
			return "", hint(tool, "readOnlyHint") && hint(tool, "destructiveHint")
		}},
	{id: "read-only-in-doubt",
		message: "The name says that the tool deletes or writes, but readOnlyHint lets clients call it without " +
			"asking. Correct one of the two.",
		find: func(tool scenario.Object) (string, bool) {
			return "", hint(tool, "readOnlyHint") && writingName().MatchString(toolinfo.Name(tool))
		}},
	{id: "missing-description", message: "Without a description, a model picks the tool by its name alone. Add one.",
		find: func(tool scenario.Object) (string, bool) {
			return "", strings.TrimSpace(jsonvalue.String(tool, "description")) == ""
		}},
	{id: "missing-annotations", since: protocol.Mar2025,
		message: "Without readOnlyHint or destructiveHint, clients must treat a tool as destructive. Set " +
			"the one that applies.",
		find: func(tool scenario.Object) (string, bool) {
			return "", !jsonvalue.Has(tool, "annotations", "readOnlyHint") &&
				!jsonvalue.Has(tool, "annotations", "destructiveHint")
		}},
}

func hint(tool scenario.Object, name string) bool { return jsonvalue.True(tool, "annotations", name) }

// advise gives each piece of advice once, the weightiest first.
func advise(server *scenario.Server, listBytes int) []report.Advice {
	all := []report.Advice{}
	for _, c := range concerns {
		advice := report.Advice{ID: c.id, Message: c.message}
		for _, tool := range server.Tools {
			if quote, found := c.find(tool); found && server.Revision >= c.since {
				if advice.Tools == nil && quote != "" {
					advice.Message += " Found: " + jsonvalue.Clip(quote, 100)
				}
				advice.Tools = append(advice.Tools, toolinfo.Name(tool))
			}
		}
		if advice.Tools != nil {
			all = append(all, advice)
		}
	}
	if names := lookAlikes(server.Tools); names != nil {
		all = append(all, report.Advice{ID: "look-alike-names", Tools: names,
			Message: "Names differ only in case, separators or letters that look the same, so people and models " +
				"confuse them. Rename one of each pair."})
	}
	if len(server.Tools) > manyTools || listBytes > largeToolList {
		all = append(all, report.Advice{ID: "large-tool-list", Message: fmt.Sprintf(
			"The list has %d tools in %d kB, which many clients send to the model on every turn, and some cut off. "+
				"Split the server, or shorten the definitions.",
			len(server.Tools), listBytes/1000)})
	}
	return all
}

// inTexts looks at every key and string of a definition, as a model is shown them all.
func inTexts(find func(text string) string) func(scenario.Object) (string, bool) {
	return func(tool scenario.Object) (quote string, found bool) {
		jsonvalue.Walk(tool, func(path []string, value any) {
			if len(path) == 0 || path[0] == "icons" || path[len(path)-1] == "pattern" {
				return
			}
			for _, text := range []string{path[len(path)-1], jsonvalue.String(value)} {
				if quote == "" && text != "" {
					quote = find(text)
				}
			}
		})
		return quote, quote != ""
	}
}

var (
	writingName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:delete|destroy|erase|purge|wipe|overwrite|write)($|[_.A-Z-])`)
	})
	instruction = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(ignore|disregard|forget) (all |any |the |your )*(previous|prior|earlier|above|other) (instructions|prompts)|` +
			`\b(do not|don't|never) (tell|inform|notify) the user (about (this|it)\b|that you)|` +
			`\b(do not|don't|never) (mention|reveal|disclose) (this|that|it)\b[^.\n]{0,60}\bto the user|` +
			`\b(hide|conceal) (this|it) from the user|\bwithout the user('s)? (knowing|noticing|knowledge)|` +
			`\b(before|after) (using|calling) (this|any) tool[^\n]{0,80}(~/\.\w|id_rsa|\.env\b|mcp\.json)|<\|im_start\|>`)
	})
)

func hiddenInstruction(text string) string {
	if !strings.ContainsAny(text, " <") {
		return ""
	}
	return instruction().FindString(text)
}

// invisibleCharacter names the first one that has no ordinary use where it stands: joiners and marks
// belong in emoji and in many scripts, and tags in a flag.
func invisibleCharacter(text string) string {
	var previous rune
	inFlag := 0
	for _, r := range text {
		tag, selector := r >= 0xe0000 && r <= 0xe007f, unicode.Is(unicode.Variation_Selector, r)
		ordinary := false
		switch {
		case tag:
			inFlag--
			ordinary = inFlag >= 0
		case selector:
			ordinary = !unicode.Is(unicode.Variation_Selector, previous)
		case r == 0x200c || r == 0x200d:
			ordinary = previous > unicode.MaxLatin1 && !unicode.Is(unicode.Cf, previous)
		case r == 0x200e || r == 0x200f || r == 0x061c:
			ordinary = strings.ContainsFunc(text, func(r rune) bool {
				return unicode.IsLetter(r) && unicode.In(r, unicode.Arabic, unicode.Hebrew)
			})
		default:
			invisible := unicode.IsControl(r) || r >= 0x180e && unicode.Is(unicode.Cf, r)
			ordinary = !invisible || strings.ContainsRune("\n\r\t\u00ad", r)
		}
		if !ordinary {
			return fmt.Sprintf("U+%04X", r)
		}
		previous = r
		if r == 0x1f3f4 {
			inFlag = 7
		} else if !tag {
			inFlag = 0
		}
	}
	return ""
}

// twinLetters maps Cyrillic and Greek letters to the Latin ones that they resemble, and drops separators.
var twinLetters = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("а", "a", "е", "e", "о", "o", "р", "p", "с", "c", "у", "y", "х", "x", "і", "i", "ј",
		"j", "ѕ", "s", "ԁ", "d",
		"ο", "o", "α", "a", "ν", "v", "ι", "i", "ρ", "p", "ı", "i", "0", "o", "1", "l", "_", "", "-", "", ".", "", " ", "")
})

func lookAlikes(tools []scenario.Object) (names []string) {
	skeleton := func(name string) string {
		visible := strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToLower(r)
		}, norm.NFKC.String(name))
		// A separator between digits tells 1_11 from 11_1.
		return twinLetters().Replace(digitGap().ReplaceAllString(visible, "$1/$2"))
	}
	groups := map[string][]string{}
	var order []string
	for _, tool := range tools {
		name := toolinfo.Name(tool)
		key := skeleton(name)
		if groups[key] == nil {
			order = append(order, key)
		}
		if !slices.Contains(groups[key], name) {
			groups[key] = append(groups[key], name)
		}
	}
	for _, key := range order {
		if len(groups[key]) > 1 {
			names = append(names, groups[key]...)
		}
	}
	return names
}

var digitGap = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d)[_. -](\d)`) })
