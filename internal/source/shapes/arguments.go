package shapes

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxArguments is how many sets of arguments are tried, beside the examples.
const maxArguments = 8

// Control is a call of a tool, with what it takes to repeat it.
type Control struct {
	Arguments scenario.Object
	Answers   []scenario.UpstreamAnswer
	// Call is nil if no valid arguments can be made.
	Call *scenario.Exchange
}

// Find is Learn for a caller without arguments. It tries the examples and the simplest arguments. While
// the tool refuses before it makes a request, it tries what the refusal asks for, and then the fullest.
func Find(s *rule.Session, tool scenario.Object, examples ...scenario.Object) (control Control) {
	schema := generate.For(toolinfo.InputSchema(tool))
	simplest, fullest := jsonvalue.Object(schema.Minimal()), jsonvalue.Object(schema.Fullest())
	waiting := append(slices.Clip(examples), simplest, fullest)
	tried := map[string]bool{}
	for len(waiting) > 0 && len(tried) < len(examples)+maxArguments {
		arguments := waiting[0]
		waiting = waiting[1:]
		if arguments == nil || tried[jsonvalue.Text(arguments)] {
			continue
		}
		tried[jsonvalue.Text(arguments)] = true

		answers, x := Learn(s, tool, arguments)
		if len(x.Upstream) > 0 || x.Outcome != scenario.Answered {
			return Control{arguments, answers, x}
		}
		if control.Call == nil || !Satisfied(control.Call) {
			control = Control{arguments, answers, x}
		}
		if !Satisfied(x) {
			asked := askedFor(complaint(x), arguments, simplest, fullest)
			if s.Trace().World.Confined {
				asked = slices.Concat(withPublicAddress(arguments), asked)
			}
			asked = slices.DeleteFunc(asked, func(other scenario.Object) bool { return !schema.Accepts(other) })
			waiting = append(asked[:min(len(asked), maxArguments/3)], waiting...)
		}
	}
	return control
}

// publicAddress is under a reserved domain. Only a confined server gets it, for which every name is the stand-in's.
const publicAddress = "https://www.example.com/"

// withPublicAddress serves a tool that refuses the URL of the run's listener, for being local or not HTTPS.
func withPublicAddress(arguments scenario.Object) []scenario.Object {
	var changed any = arguments
	jsonvalue.Walk(arguments, func(path []string, value any) {
		if rest, local := strings.CutPrefix(jsonvalue.String(value), "http://"+scenario.Placeholder(scenario.VarListener)+"/"); local {
			changed = jsonvalue.With(changed, path, publicAddress+rest)
		}
	})
	if jsonvalue.Equal(changed, arguments) {
		return nil
	}
	return []scenario.Object{jsonvalue.Object(changed)}
}

var (
	listedChoice = expression(`(?i)(?:one of|(?:supported|valid|allowed|available)(?: \w+)?` +
		`(?: are| is)?:|: expected)[\s:(\['"]+([\w-]+)`)
	nonLetters = expression(`[^a-z0-9]+`)
)

// askedFor returns changes of refused arguments that the refusal's words suggest: an optional argument
// added or left out, a listed value, a number above zero.
func askedFor(said string, arguments, simplest, fullest scenario.Object) (changed []scenario.Object) {
	with := func(name string, value any) {
		changed = append(changed, jsonvalue.Object(jsonvalue.With(arguments, []string{name}, value)))
	}
	spoken := " " + nonLetters().ReplaceAllString(toolinfo.Words(said), " ") + " "
	choice := firstGroup(listedChoice(), said)
	for _, name := range jsonvalue.Keys(fullest) {
		if !strings.Contains(spoken, " "+toolinfo.Words(name)+" ") {
			continue
		}
		value, given := arguments[name]
		switch {
		case !given:
			with(name, fullest[name])
		case choice != "" && kindOf(value) == text && generate.Harmless(choice):
			with(name, choice)
		case jsonvalue.Text(value) == "0" && !toolinfo.IsTimeParameter(name):
			with(name, json.Number("1"))
		case !jsonvalue.Has(simplest, name): // the simplest hold those whose default would wait or reach another host
			with(name, jsonvalue.Remove)
		}
	}
	return changed
}
