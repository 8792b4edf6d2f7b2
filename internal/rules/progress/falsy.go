package progress

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// probeFalsyTokens repeats a call that reported progress, with tokens that a language may take for false.
func probeFalsyTokens(s *rule.Session, params scenario.Object) {
	for _, token := range probe.Falsy {
		s.Request("tools/call", probe.WithMember(params, token, "_meta", "progressToken"))
		s.Fence()
	}
	probe.CallWatching(s, params) // a tool may report progress only the first time
}

func reported(trace *scenario.Trace, x *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		return m.Method == check.ProgressMethod && m.Concerns == x
	})
}

var progressFalsyToken = &rule.Rule{
	ID: "progress.falsy-token", Level: rule.Practice, Severity: rule.Low, Cite: "basic/patterns/progress#progress-flow",
	Title:  "A progress token of 0 or \"\" is taken for none",
	Checks: `A call that reports progress for other tokens, before and after, also does for the tokens 0 and "".`,
	Why:    "Clients that count their tokens from 0 see no progress for their first call, and may time it out.",
	Fix:    "Test whether progressToken is present, not whether it is true.",
	Needs:  "an allowed tool that reports progress",
	Check: func(p *rule.Pass) {
		calls := slices.Collect(p.Answered("tools/call"))
		for i, x := range calls {
			if !x.Succeeded() || !probe.IsFalsy(check.ProgressToken(x.Sent)) {
				continue
			}
			control := func(y *scenario.Exchange) bool {
				sameCall := y.Tool == x.Tool && jsonvalue.Equal(toolinfo.Arguments(y.Sent), toolinfo.Arguments(x.Sent))
				return sameCall && !probe.IsFalsy(check.ProgressToken(y.Sent)) && reported(p.Trace, y)
			}
			if slices.ContainsFunc(calls[:i], control) && slices.ContainsFunc(calls[i:], control) {
				token := jsonvalue.Text(check.ProgressToken(x.Sent))
				check.AcrossTools(p.Expect(reported(p.Trace, x), x, "no progress", "%s reports no progress for the token %s.", x.Tool, token))
			}
		}
	},
}
