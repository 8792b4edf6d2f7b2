package inject

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// samples is how many valid arguments are searched for texts, which finds those behind options and branches.
	samples  = 12
	maxSlots = 16
)

// slot is one place for a payload: a text in a tool's valid arguments, or a variable of a resource template.
type slot struct {
	// name is that of the tool, or the template itself; place is a JSON pointer, or the template's expression.
	name, place string
	tool        scenario.Object
	arguments   any
	// renewed, if set, returns arguments that are known to work. They refer to earlier results, so no schema can judge them.
	renewed func() any
}

func (w slot) reads() bool { return w.tool == nil || toolinfo.OnlyReads(w.tool) }

func (w slot) destroys() bool {
	return !w.reads() && jsonvalue.True(w.tool, "annotations", "destructiveHint")
}

// ordinary is the text that the slot holds in valid arguments.
func (w slot) ordinary() string { return jsonvalue.String(w.arguments, jsonvalue.Path(w.place)...) }

func toolSlots(tool scenario.Object) (slots []slot) {
	input := toolinfo.InputSchema(tool)
	minimal := generate.MinimalObject(input)
	for n := range uint64(samples) {
		sample := minimal
		if n > 0 {
			sample = generate.ValidObject(input, generate.NewChoices(0, n))
		}
		jsonvalue.Walk(sample, func(path []string, value any) {
			place := jsonvalue.Pointer(path)
			if _, isText := value.(string); !isText || len(slots) == maxSlots || !firstOfItsKind(sample, path) ||
				!jsonvalue.Has(input, "properties", path[0]) && jsonvalue.Has(input, "properties") ||
				slices.ContainsFunc(slots, func(known slot) bool { return known.place == place }) {
				return
			}
			for _, arguments := range []any{jsonvalue.With(minimal, path[:1], sample[path[0]]), sample} {
				if toolinfo.CheckArguments(tool, arguments) == nil {
					slots = append(slots, slot{name: toolinfo.Name(tool), place: place, tool: tool, arguments: arguments})
					return
				}
			}
		})
	}
	return slots
}

// firstOfItsKind says whether a path takes the first item of every array on its way.
func firstOfItsKind(value any, path []string) bool {
	for i, key := range path {
		if jsonvalue.Array(value, path[:i]...) != nil && key != "0" {
			return false
		}
	}
	return true
}

// amongOthers gives the other arguments new values, in case they decide which code the slot reaches.
func (w slot) amongOthers(c extend.Choices) slot {
	top := jsonvalue.Path(w.place)[:1]
	arguments := jsonvalue.With(generate.ValidObject(toolinfo.InputSchema(w.tool), c), top, jsonvalue.Get(w.arguments, top...))
	if toolinfo.CheckArguments(w.tool, arguments) == nil {
		w.arguments = arguments
	}
	return w
}

var expression = regexp.MustCompile(`\{[^{}]*\}`)

func templateSlots(templates []scenario.Object) (slots []slot) {
	for _, template := range templates[:min(len(templates), maxSlots)] {
		text := jsonvalue.String(template, "uriTemplate")
		if generate.Foreign(expression.ReplaceAllString(text, "a")) {
			continue // a payload would name a host, go to another one, or lie among system files
		}
		for _, place := range expression.FindAllString(text, maxSlots) {
			if !strings.ContainsAny(place, "?&#;") {
				slots = append(slots, slot{name: text, place: place})
			}
		}
	}
	return slots
}

var folderPlaceholder = regexp.MustCompile(`(‹` + scenario.VarCanaries + `[-\d]*)›`)

var uriEscapes = strings.NewReplacer("/", "%2F", " ", "%20", "#", "%23", "&", "%26", `"`, "%22")

// send puts a payload in the slot, unless the tool's schema would turn it away.
func (w slot) send(s *rule.Session, role Role, variant, payload string) *scenario.Exchange {
	label := rule.Label(Label(role, variant, w.place))
	if w.tool == nil {
		uri := expression.ReplaceAllStringFunc(w.name, func(each string) string {
			switch {
			case each == w.place && strings.HasPrefix(each, "{+"):
				return payload
			case each == w.place:
				return folderPlaceholder.ReplaceAllString(uriEscapes.Replace(payload), "${1}"+scratch.VarEscaped+"›")
			case strings.ContainsAny(each, "?&#;"):
				return ""
			}
			return "1"
		})
		return s.Complete("resources/read", scenario.Object{"uri": uri}, label)
	}
	if w.renewed != nil {
		return s.Call(w.name, jsonvalue.With(w.renewed(), jsonvalue.Path(w.place), payload), label)
	}
	arguments := jsonvalue.With(w.arguments, jsonvalue.Path(w.place), payload)
	if toolinfo.CheckArguments(w.tool, jsonvalue.With(arguments, jsonvalue.Path(w.place), asFilled.Replace(payload))) != nil {
		return &scenario.Exchange{Outcome: scenario.Refused}
	}
	return s.Call(w.name, arguments, label)
}

// asFilled makes a payload look to a validator as it will on the wire.
var asFilled = strings.NewReplacer(scenario.Placeholder(scenario.VarListener), "127.0.0.1:1", "‹", "", "›", "")
