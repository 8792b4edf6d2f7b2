package upstream

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// timerSlack spares a tool whose own timeout is the same minute.
const timerSlack = 2 * time.Second

// NoTimeout is exported for the run, which plays its long probe.
var NoTimeout = &rule.Rule{
	ID: "upstream.no-timeout", Level: rule.Practice, Severity: rule.Low, Cite: "basic/lifecycle#timeouts",
	Traits: rule.AnyUpstream | rule.OwnClient,
	Title:  "A tool waits on a silent API for longer than clients do",
	Checks: "While the API is silent, a tool answers or reports progress within 60 s. A quick run leaves this out.",
	Why:    "The client gives up first, so the model learns nothing, and the server goes on holding the connection.",
	Fix:    "Give each request a timeout, such as AbortSignal.timeout(30_000) or timeout=30, and return an error when it runs out.",
	Needs:  needsStandIn + ", in a run that is longer than a quick one",
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(Unanswered) {
			silent := slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool {
				return call.Fault == scenario.UpstreamSilence
			})
			// That it answers once the silence ends is the control: the API is what it was waiting for.
			if !silent || x.Reply == nil {
				continue
			}
			progressed := slices.ContainsFunc(p.Trace.Received, func(m *scenario.Message) bool {
				return m.Method == "notifications/progress" && m.Concerns == x
			})
			waited := answeredAt(x).Sub(x.Upstream[0].At)
			p.Expect(waited <= ClientPatience+timerSlack || progressed, x, "no timeout",
				"The API was silent, and the call had no answer after %.0f s.", ClientPatience.Seconds()).
				Titled(x.Tool + " waits on a silent API for over a minute").Showing("no response until the API answered")
		}
	},
}

var blocksServer = &rule.Rule{
	ID: "concurrency.blocks-server", Level: rule.Practice, Severity: rule.Medium, Cite: "basic/utilities/ping",
	Traits: rule.AnyUpstream | rule.OwnClient,
	Title:  "A waiting tool keeps the server from answering anything",
	Checks: "While a tool waits for its API, the server still answers a ping.",
	Why:    "Calls that an agent sends together run one by one, none can be cancelled, and a host takes the server for dead.",
	Fix:    "Await an asynchronous HTTP client in the handler, or move the blocking call to a thread.",
	Needs:  needsStandIn,
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(Held) {
			before, during := p.Trace.Labelled(Control), p.Trace.Labelled(Meanwhile)
			if len(x.Upstream) == 0 || !answered(before, x, during) {
				continue
			}
			// The ping must have had most of the wait to itself, on a server that is otherwise quick.
			held := x.Upstream[0].At
			sentInTime := during.SentAt.After(held) && during.SentAt.Sub(held) < HoldTime/4
			if !sentInTime || before.Latency > HoldTime/4 {
				continue
			}
			p.Expect(answeredAt(during).Sub(held) < HoldTime, x, "blocking request",
				"A %s that was sent while the tool waited for its API was answered only after the API was.", during.Method).
				Titled(x.Tool + " blocks the server while it waits").Showing("no answer to " + during.Method + " until the API answered")
		}
	},
}

func answered(exchanges ...*scenario.Exchange) bool {
	return !slices.ContainsFunc(exchanges, func(x *scenario.Exchange) bool { return x == nil || x.Reply == nil })
}
