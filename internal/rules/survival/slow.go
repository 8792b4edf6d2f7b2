package survival

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// noticeable is the latency below which a replay finds that a request is slow no more.
const noticeable = 500 * time.Millisecond

var slowCall = &rule.Rule{
	ID: "resource-usage.slow-call", Level: rule.Practice, Severity: rule.Info, Cite: "basic/lifecycle#timeouts",
	Traits: rule.Slow,
	Title:  "A request outlasts the timeout",
	Checks: "A request that misses the timeout is sent again with a progress token, and gets the minute that a client " +
		"would give it. If it then ends, or reports progress, it is slow and not hung.",
	Why:   "Its other inputs went untested, and its users wait.",
	Fix:   "Raise --timeout to test it fully. Report progress while it works, so that clients keep waiting.",
	Needs: "a call of a tool",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			if p.Trace.Server.Tool(x.Tool) != nil {
				p.Saw()
			}
		}
		for x := range p.Labelled(toolinfo.LongWait) {
			unanswered := x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled
			progressing := unanswered && toolinfo.MaySlowlyWork(p.Trace, x)
			if !progressing && x.Latency < noticeable {
				continue
			}
			f := p.Reportf(x, "slow", "The response to %s took longer than the timeout; raise --timeout to test it.",
				check.Describe(x))
			f.Titled(subject(f) + " is slow").Showing("a late response")
			if progressing {
				f.Showing("progress, but no response yet")
			}
		}
	},
}
