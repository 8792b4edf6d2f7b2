package upstream

import (
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var falsyDropped = &rule.Rule{
	ID: "upstream.falsy-dropped", Level: rule.Practice, Severity: rule.Low, Cite: "server/tools#tool",
	Traits: rule.AnyUpstream | rule.OwnClient | rule.Comparison | rule.Standalone,
	Title:  "A tool takes false or 0 for an absent argument",
	Checks: "Where another value reaches the API, so does false, or a 0 that is the schema's minimum, if the default is " +
		"something else. Without a default, a PATCH that lacks it is only advice.",
	Why:   "The caller cannot turn the setting off, and is not told so.",
	Fix:   "Test for absence, with !== undefined, ?? or \"is not None\", and not for truth.",
	Needs: "a tool that calls a web API and has an argument that can be turned off, with --all-tools or --upstream",
	Check: func(p *rule.Pass) {
		all := pairs(p)
		for _, c := range all {
			tool := p.Trace.Server.Tool(c.with.Tool)
			if !isFalsy(c.value()) || len(c.with.Upstream) == 0 || !FalsyMatters(tool, c.name, c.without) {
				continue
			}
			if !SameEffect(c.with, c.without) {
				p.Saw()
				continue
			}
			othersArrive := slices.ContainsFunc(all, func(other pair) bool {
				sent := len(other.with.Upstream) > 0 && !sameRequests(other.with, other.without)
				return other.name == c.name && other.without == c.without && sent
			})
			if !othersArrive {
				continue
			}
			value := jsonvalue.Text(c.value())
			f := p.Reportf(c.with, "drops "+c.name, "With %s set to %s, the requests are those of a call without it, "+
				"though another value changes them.", c.name, value).Titled(c.with.Tool + " drops " + value + " for " + c.name)
			if declaredDefault(tool, c.name) == nil {
				f.At(rule.Info)
			}
		}
	},
}

func isFalsy(value any) bool {
	number, isNumber := jsonvalue.Float(value)
	return value == false || isNumber && number == 0
}

func declaredDefault(tool scenario.Object, name string) any {
	return jsonvalue.Get(toolinfo.InputSchema(tool), "properties", name, "default")
}

// FalsyMatters says whether false or 0 means something else than leaving an argument out, as one call has.
func FalsyMatters(tool scenario.Object, name string, without *scenario.Exchange) bool {
	if signs.ZeroIsDefault(saidOf(tool, name)) {
		return false
	}
	if usual := declaredDefault(tool, name); usual != nil {
		return !isFalsy(usual)
	}
	// What an update leaves out stays as it was.
	return slices.ContainsFunc(without.Upstream, func(call *scenario.UpstreamCall) bool {
		return call.Method == http.MethodPatch || call.Method == http.MethodPut
	})
}
