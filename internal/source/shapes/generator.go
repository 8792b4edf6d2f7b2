package shapes

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Generator gets each tool that asks the stand-in to succeed once, if it can.
var Generator = extend.Generator{
	Name:        "upstream-shapes",
	Description: "calls under made-up upstream answers, shaped by the tool's own errors until it succeeds",
	Plan: func(setting extend.Setting) (source extend.Source) {
		if !setting.World.StandIn {
			return source
		}
		for _, tool := range setting.Tools {
			name := toolinfo.Name(tool)
			source.Fixed = append(source.Fixed, extend.Case{
				Class: "upstream shape of " + name,
				Phase: extend.Realistic,
				Tool:  name,
				Play: func(s *rule.Session) {
					if !s.Costly(name) {
						Find(s, tool, setting.Examples[name]...)
					}
				},
			})
		}
		return source
	},
}

// Control is a call of a tool, with what it takes to repeat it.
type Control struct {
	Arguments scenario.Object
	Answers   []scenario.UpstreamAnswer
	// Call is nil if no valid arguments can be made.
	Call *scenario.Exchange
}

// Find is Learn for a caller without arguments. It tries the examples, the simplest arguments and the
// fullest, until a call reaches the stand-in: many tools need one of several optional arguments.
func Find(s *rule.Session, tool scenario.Object, examples ...scenario.Object) (control Control) {
	schema := generate.For(toolinfo.InputSchema(tool))
	candidates := append(examples[:len(examples):len(examples)], jsonvalue.Object(schema.Minimal()))
	if fullest := jsonvalue.Object(schema.Fullest()); !jsonvalue.Equal(fullest, schema.Minimal()) {
		candidates = append(candidates, fullest)
	}
	for _, arguments := range candidates {
		if arguments == nil {
			continue
		}
		control.Arguments = arguments
		control.Answers, control.Call = Learn(s, tool, arguments)
		if len(control.Call.Upstream) > 0 || control.Call.Outcome != scenario.Answered {
			break
		}
	}
	return control
}
