package judge

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// mostRequestsShown keeps a finding short when a tool retries or pages.
const mostRequestsShown = 4

// standInsFault says whether a finding may only show that the stand-in does not know the real API. A handler
// may keep what an earlier one was told, so any in the trace counts. No failure excuses a crash.
func standInsFault(trace *scenario.Trace, f *rule.Finding) bool {
	inHandler := f.Exchange != nil && protocol.RunsHandler(f.Exchange.Method)
	survival := f.Is(rule.Crash | rule.Hang)
	if !trace.World.StandIn || f.Is(rule.AnyUpstream) || !inHandler && !survival {
		return false
	}
	misleading := func(call *scenario.UpstreamCall) bool { return call.MadeUp || call.Failed() && !f.Is(rule.Crash) }
	if survival && slices.ContainsFunc(trace.Upstream, misleading) && f.Exchange != nil && !inHandler {
		return true
	}
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return slices.ContainsFunc(x.Upstream, misleading)
	})
}

// requestsBehind words what an exchange asked of the stand-in. Retries are shown once, since their number varies.
func requestsBehind(x *scenario.Exchange) (lines []string) {
	if x == nil {
		return nil
	}
	for _, call := range x.Upstream {
		lines = append(lines, call.String())
	}
	slices.Sort(lines) // those sent together arrive in any order
	lines = slices.Compact(lines)
	return lines[:min(len(lines), mostRequestsShown)]
}
