package stdio

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/cancellation"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/subscriptions"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// cancelGrace is the time that messages already under way get after a cancellation.
const cancelGrace = 100 * time.Millisecond

// belongsTo says whether a message from the server is the response to a request, or a notification about it.
func belongsTo(m *scenario.Message, x *scenario.Exchange) bool {
	token, subscription := m.Get("params", "progressToken"), m.Get("params", "_meta", protocol.MetaSubscriptionID)
	return m.Answers == x || subscription != nil && jsonvalue.Equal(subscription, x.Sent.ID) ||
		token != nil && jsonvalue.Equal(token, x.Sent.Get("params", "_meta", "progressToken"))
}

// outlastingLength is how long a call is asked to take, so that most of it is left when the grace is over.
const outlastingLength = 6 * cancelGrace

func waitOutGrace(s *rule.Session) {
	s.Fence()
	probe.KeepReceiving(s, cancelGrace)
	s.Fence()
}

func probeSilence(s *rule.Session) {
	open := false
	subscriptions.WhileListening(s, scenario.Object{"toolsListChanged": true, "resourcesListChanged": true}, func() { open = true })
	if open {
		waitOutGrace(s)
	}
	params := cancellation.CancellableCall(s, outlastingLength)
	if params == nil {
		return
	}
	x := probe.CallWatching(s, params, rule.NoWait)
	running := cancellation.Midway(s, x)
	if running {
		waitOutGrace(s)
		s.AwaitMessage("", x, outlastingLength)
	}
}

// cancelledRequest returns the request that the exchange at an index cancels, if that was still open.
func cancelledRequest(trace *scenario.Trace, at int) *scenario.Exchange {
	notice := trace.Exchanges[at]
	if notice.Method != check.CancelMethod || !notice.Sound() {
		return nil
	}
	for _, x := range trace.Exchanges[:at] {
		named := x.IsRequest() && x.Connection == notice.Connection && jsonvalue.Equal(x.Sent.ID, notice.Sent.Get("params", "requestId"))
		open := x.Reply == nil || x.Reply.Order > notice.After
		if named && open && !check.ReusesID(trace, x) {
			return x
		}
	}
	return nil
}

// afterGrace returns the first of the exchanges from a cancellation on that was sent well after the server had read it.
func afterGrace(later []*scenario.Exchange) *scenario.Exchange {
	at := slices.IndexFunc(later, func(x *scenario.Exchange) bool { return x.Reply != nil })
	if at < 0 {
		return nil
	}
	heard := later[at]
	for _, x := range later {
		waited := x.SentAt.Sub(heard.SentAt.Add(heard.Latency))
		if x.Connection == heard.Connection && x.After >= heard.Reply.Order && waited >= cancelGrace {
			return x
		}
	}
	return nil
}

var silentAfterCancel = &rule.Rule{
	ID: "stdio.silent-after-cancel", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/stdio#cancellation", Revisions: check.Modern, Transports: check.OnStdio,
	Title:      "The server goes on sending for a cancelled request",
	Checks:     "Once a cancellation is 100 ms old and a later request has been answered, no response, progress or subscription message comes for the cancelled request.",
	Why:        "The client has forgotten the request, so the messages are errors to it.",
	Fix:        "On notifications/cancelled, stop the work and drop whatever it still writes.",
	Needs:      "an allowed tool that reports progress and takes a duration, cancelled while it runs",
	Supersedes: []string{"cancellation.no-response", "cancellation.work-stops"},
	Probe:      probeSilence,
	Check: func(p *rule.Pass) {
		for i := range p.Trace.Exchanges {
			x := cancelledRequest(p.Trace, i)
			if x == nil {
				continue
			}
			late := afterGrace(p.Trace.Exchanges[i:])
			if late == nil {
				continue
			}
			// A subscription may be quiet anyway. Only a call is sure to have had more to say.
			if x.Tool != "" && !x.Succeeded() && cancellation.Watched(p.Trace, x) {
				p.Saw()
			}
			for _, m := range p.Trace.Received {
				sameConnection := m.During != nil && m.During.Connection == x.Connection
				if m.Order > late.After && sameConnection && belongsTo(m, x) {
					p.Reportf(x, "not silent", "The server sent more for %s well after it was cancelled.", check.Describe(x)).Showing(rule.Quote(m)).AnyTool()
				}
			}
		}
	},
}
