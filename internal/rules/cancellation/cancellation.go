// Package cancellation holds the rules on cancelling requests.
package cancellation

import (
	"iter"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/subscriptions"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	lateCancellation    = "late-cancellation"
	invalidCancellation = "invalid-cancellation"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.OwnClient, []*rule.Rule{
	cancelRace, cancelInvalid, cancelNoResponse, cancelWorkStops, cancelOwnRequests,
	cancelLateResponse, cancelNotForTasks, cancelOnlyListen, cancelTeardown, cancelFalsyID,
})

// Tolerations are the rules on what must not upset a server.
var Tolerations = []*rule.Rule{cancelRace, cancelInvalid, cancelLateResponse}

// cancelsByNotice says whether the client cancels with a notification, and if not skips the probe.
func cancelsByNotice(s *rule.Session) bool {
	if protocol.Modern(s.Revision()) && s.Trace().Transport == transport.Streamable {
		s.Skip("over HTTP, 2026-07-28 cancels by closing the stream")
	}
	return s.Skipped == ""
}

var cancelRace = &rule.Rule{
	ID: "cancellation.race-tolerated", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/cancellation#timing-considerations",
	Title:  "Cancelling a finished request upsets the server",
	Checks: "After a cancellation of a request that was already answered, the server answers as before.",
	Why:    "A user who presses stop at the wrong moment breaks the connection.",
	Fix:    "Ignore a cancellation whose request is no longer running.",
	Needs:  "a cancellation of a finished request",
	Probe: func(s *rule.Session) {
		if !cancelsByNotice(s) {
			return
		}
		finished := s.Request(check.CheapMethod(s.Revision()), nil)
		s.Notify(check.CancelMethod, scenario.Object{"requestId": s.Ref(finished, "/request/id", "")}, rule.Label(lateCancellation))
		s.Request(check.CheapMethod(s.Revision()), nil)
	},
	Check: check.ToleratesLabelled(lateCancellation, "the cancellation of a finished request"),
}

var cancelInvalid = &rule.Rule{
	ID: "cancellation.invalid-ignored", Level: rule.Should, Severity: rule.Low, Cite: "basic/patterns/cancellation#error-handling",
	Title:  "An invalid cancellation is not ignored",
	Checks: "A cancellation that names an unknown request, or is malformed, draws no response and changes nothing.",
	Why:    "One stray notification disturbs a connection that was healthy.",
	Fix:    "Drop a cancellation that cannot be read or matched.",
	Needs:  "an invalid cancellation",
	Probe: func(s *rule.Session) {
		if !cancelsByNotice(s) {
			return
		}
		for _, id := range []any{protocol.Absent + "request", scenario.Object{}} {
			probe.Controlled(s, func() {
				s.Notify(check.CancelMethod, scenario.Object{"requestId": id}, rule.Label(invalidCancellation))
			})
		}
	},
	Check: check.ToleratesLabelled(invalidCancellation, "an invalid cancellation"),
}

// cancelledInFlight yields each request that was cancelled while it ran, with the order of the first
// response to something sent after the cancellation: by then the server has read it.
func cancelledInFlight(trace *scenario.Trace) iter.Seq2[*scenario.Exchange, int] {
	return func(yield func(*scenario.Exchange, int) bool) {
		for i, notice := range trace.Exchanges {
			if notice.Method != check.CancelMethod || !notice.Sound() {
				continue
			}
			target := slices.IndexFunc(trace.Exchanges[:i], func(x *scenario.Exchange) bool {
				return x.Tool != "" && x.Sound() && x.Connection == notice.Connection && jsonvalue.Equal(x.Sent.ID, notice.Sent.Get("params", "requestId"))
			})
			fence := slices.IndexFunc(trace.Exchanges[i:], func(x *scenario.Exchange) bool { return x.IsRequest() && x.Reply != nil })
			// A call that was not followed by its progress is a quick one, which may rightly win the race with its cancellation.
			if target < 0 || fence < 0 || !trace.Exchanges[target].Sent.Has("params", "_meta", "progressToken") {
				continue
			}
			x, read := trace.Exchanges[target], trace.Exchanges[i+fence].Reply.Order
			if (x.Reply == nil || x.Reply.Order > read) && !yield(x, read) {
				return
			}
		}
	}
}

var cancelNoResponse = &rule.Rule{
	ID: "cancellation.no-response", Level: rule.Should, Severity: rule.Info, Cite: "basic/utilities/cancellation#behavior-requirements", Revisions: protocol.Legacy,
	Title:  "A cancelled call still returns its result",
	Checks: "A call that is cancelled while it runs sends no result. This is advice: work that cannot be stopped may still be answered.",
	Why:    "The client has given up on the request, and discards the result or logs it as a stray.",
	Fix:    "Pass the cancellation to the handler, and send nothing once it has fired.",
	Needs:  "an allowed tool that reports progress and takes a duration",
	Check: func(p *rule.Pass) {
		for x := range cancelledInFlight(p.Trace) {
			if x.Reply != nil || Watched(p.Trace, x) {
				p.Expect(!x.Succeeded(), x, "answered", "The result of %s came after its cancellation.", check.Describe(x))
			}
		}
	},
}

var cancelWorkStops = &rule.Rule{
	ID: "cancellation.work-stops", Level: rule.Should, Severity: rule.Info, Cite: "basic/patterns/cancellation#behavior-requirements",
	Title:      "Work goes on after a cancellation",
	Checks:     "Once the server has read a cancellation, at most one more progress notification comes for the call. This is advice.",
	Why:        "The server spends time, and perhaps money, on a result that nobody will read.",
	Fix:        "Check for cancellation between the steps of the work.",
	Needs:      "an allowed tool that reports progress and takes a duration",
	Supersedes: []string{"cancellation.no-response"},
	Probe:      probeCancelling,
	Check: func(p *rule.Pass) {
		for x, read := range cancelledInFlight(p.Trace) {
			before, after := progressAround(p, x, read)
			if after >= 2 || before > 0 && Watched(p.Trace, x) {
				p.Expect(after < 2, x, "progress goes on", "Progress for %s kept coming after its cancellation.", check.Describe(x)).
					Showing("notifications/progress after the cancellation")
			}
		}
	},
}

var cancelOwnRequests = &rule.Rule{
	ID: "cancellation.own-requests-only", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/cancellation#behavior-requirements", Revisions: protocol.Legacy,
	Title:  "The server cancels a request that is not its own",
	Checks: "A cancellation from the server names a request that the server sent.",
	Why:    "The client looks the id up among the server's requests, so it cancels the wrong one or none.",
	Fix:    "To give up on a client's request, answer it with an error.",
	Needs:  "a cancellation from the server",
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, check.CancelMethod) {
			id := m.Get("params", "requestId")
			switch own := slices.ContainsFunc(p.Trace.Received, func(request *scenario.Message) bool {
				return request.Kind == scenario.RequestKind && jsonvalue.Equal(request.ID, id)
			}); {
			case own:
				p.Saw()
			case id != nil && (check.FromTheStart(p.Trace, m) || m.Concerns != nil && slices.Contains(p.Trace.Exchanges, m.Concerns)):
				p.ReportMessagef(m, "not its own", "A cancellation names a request that the server never sent.").Everywhere()
			}
		}
	},
}

var cancelLateResponse = &rule.Rule{
	ID: "cancellation.late-response-ignored", Level: rule.Should, Severity: rule.Low, Cite: "basic/utilities/cancellation#behavior-requirements", Revisions: protocol.Legacy,
	Title:    "An answer to a cancelled request upsets the server",
	Checks:   "When the server cancels a request of its own and the answer comes anyway, the server goes on as before.",
	Why:      "The answer and the cancellation can always cross on the way.",
	Fix:      "Drop a response whose request is no longer awaited.",
	Needs:    "a request that the server cancelled",
	ProbedBy: "sampling.request-shape",
	Check: func(p *rule.Pass) {
		for q := range questions.Of(p, "") {
			if q.Message.Kind == scenario.RequestKind && check.Withdrawn(p, q.Message) {
				if response := questions.ResponseTo(p.Trace, q.Message); response != nil {
					check.Tolerated(p, response, "the answer to a request that it had cancelled")
				}
			}
		}
	},
}

var cancelNotForTasks = &rule.Rule{
	ID: "cancellation.not-for-tasks", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/cancellation#behavior-requirements", Revisions: check.CoreTaskRevisions,
	Title:    "The server cancels a task with a notification",
	Checks:   "notifications/cancelled never names a request that the server sent as a task.",
	Why:      "The request is over once the task exists, so the task runs on.",
	Fix:      "Send tasks/cancel with the task's id.",
	Needs:    "a task that the server creates on the client",
	ProbedBy: "tasks.requestor-polling",
	Check: func(p *rule.Pass) {
		for q := range questions.Of(p, "") {
			if q.Params["task"] != nil && answer.HostsTasks(q.Client, q.Method) {
				q.Expect(p, !check.Withdrawn(p, q.Message), "by notification", "The server cancelled its task-augmented %s with a notification.", q.Method)
			}
		}
	},
}

var cancelOnlyListen = &rule.Rule{
	ID: "cancellation.server-only-for-listen", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/cancellation#behavior-requirements", Revisions: check.Modern,
	Title:  "The server cancels something other than a subscription",
	Checks: "A cancellation from the server names a subscriptions/listen request.",
	Why:    "Clients give it no other meaning, so the request that it names is left waiting.",
	Fix:    "To give up on any other request, answer it with an error.",
	Needs:  "a cancellation from the server",
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, check.CancelMethod) {
			p.Saw()
			if (m.Concerns == nil || m.Concerns.Method != subscriptions.ListenMethod) && !check.SwitchedEra(p.Trace) {
				p.ReportMessagef(m, "not a subscription", "A cancellation from the server names no subscriptions/listen request.").Everywhere()
			}
		}
	},
}

var cancelTeardown = &rule.Rule{
	ID: "cancellation.listen-teardown-notice", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/cancellation", Revisions: check.Modern,
	Title:      "A subscription ends without a word",
	Checks:     "A server that ends a subscription sends notifications/cancelled for it, or a response to the listen request.",
	Why:        "The client takes the end for a network failure, and keeps reconnecting.",
	Fix:        "Keep the stream open, or answer the listen request before closing it.",
	Needs:      "a subscription that the server ends",
	Supersedes: []string{"subscriptions.graceful-result"},
	Probe: func(s *rule.Session) {
		subscriptions.WhileListening(s, subscriptions.WideFilter(s), func() {
			if s.Trace().Transport == transport.Streamable {
				probe.KeepReceiving(s, 100*time.Millisecond) // the end of one stream may trail the fences on others
			}
		})
	},
	Check: func(p *rule.Pass) {
		for _, sub := range subscriptions.Of(p) {
			if sub.EndedByServer(p.Trace) {
				p.Expect(sub.Reply != nil || sub.CancelNotice, sub.Exchange, "unannounced", "The server closed a subscription's stream with neither a result nor a cancellation.")
			}
		}
	},
}
