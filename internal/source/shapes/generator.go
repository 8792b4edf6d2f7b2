package shapes

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Generator gets each tool that asks the stand-in to succeed once, if it can. It does so in the first
// revision only, since a handler does not know the revision.
var Generator = extend.Generator{
	Name:        "upstream-shapes",
	Description: "calls under made-up upstream answers, shaped by the tool's own errors until it succeeds",
	Plan: func(setting extend.Setting) (source extend.Source) {
		if !setting.World.StandIn || len(setting.Server.Revisions) > 1 {
			return source
		}
		source.Primer = primer
		for _, tool := range setting.Tools {
			name := toolinfo.Name(tool)
			source.Probes = append(source.Probes, extend.Case{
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
