// Package progress holds the rules on progress notifications.
package progress

import (
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/internal/rules/tasks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.OwnClient, []*rule.Rule{
	progressTokenActive, progressIncreases, progressStops, progressShape, progressServerToken, progressTaskToken, progressTaskStops,
	progressFalsyToken,
})

// inventedToken says whether a notification quotes a token that no request of the connection had.
func inventedToken(trace *scenario.Trace, m *scenario.Message) bool {
	return m.Concerns == nil && jsonrpc.PlainID(m.Get("params", "progressToken")) &&
		!slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
			return x.Sent != nil && (!x.Plain || x.Sent.Has("params", "_meta", "progressToken") && !check.PlainToken(check.ProgressToken(x.Sent)))
		})
}

var progressTokenActive = &rule.Rule{
	ID: "progress.token-from-active-request", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/progress#behavior-requirements",
	Title:  "Progress quotes a token that no request gave",
	Checks: "Each progress notification quotes the progressToken of a request, with the same value and JSON type.",
	Why:    "The client cannot place the notification, so it shows no progress and may log an error for each.",
	Fix:    "Copy params._meta.progressToken unchanged, and send no progress when the request has none.",
	Needs:  "a progress notification",
	Probe: func(s *rule.Session) {
		for _, params := range probe.BriefCalls(s, probe.MaxHintedTools, probe.ProgressHint.Fits) {
			x := probe.CallWatching(s, params)
			s.Fence()
			if x.Reply == nil {
				return
			}
			if slices.ContainsFunc(s.Trace().Received, func(m *scenario.Message) bool { return m.Method == check.ProgressMethod && m.Order > x.After }) {
				probe.CallWatching(s, params)
				s.Request("tools/call", params)
				if probe.NewestOfEra(s) {
					probeFalsyTokens(s, params)
				}
			}
		}
		s.Fence()
	},
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, check.ProgressMethod) {
			p.Saw()
			if inventedToken(p.Trace, m) {
				p.ReportMessagef(m, "unknown token", "A progress notification has a token that no request had.").Everywhere()
			}
		}
	},
}

var progressIncreases = &rule.Rule{
	ID: "progress.increases", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/progress#progress-flow",
	Title:  "Progress does not increase",
	Checks: "For one token, each progress value is greater than the one before on the same stream.",
	Why:    "Progress bars stall or jump back, and strict clients drop the notification.",
	Fix:    "Count on across the phases of the work, and send nothing when the value has not grown.",
	Needs:  "two progress notifications for one request",
	// Tools do not always say that they report progress or ask questions, so a few others are tried once.
	Probe: func(s *rule.Session) {
		if probe.NewestOfEra(s) {
			questions.ProbeAskers(s, func(tool scenario.Object) bool {
				return !slices.ContainsFunc(probe.FlowHints, func(h probe.Hint) bool { return h.Fits(tool) })
			}, probe.MaxSurveyedTools, questions.ProbeRetries, questions.ProbeFormAnswers, questions.ProbeSamplingAnswers)
			s.Fence()
		}
	},
	Check: func(p *rule.Pass) {
		var last map[*scenario.Exchange]*scenario.Message
		for m := range check.Notices(p, check.ProgressMethod) {
			now, isNumber := jsonvalue.Float(m.Get("params", "progress"))
			x := check.WatchedCall(p.Trace, m)
			if x == nil || !isNumber {
				continue
			}
			if last == nil {
				last = map[*scenario.Exchange]*scenario.Message{}
			}
			if earlier := last[x]; earlier != nil && earlier.Stream == m.Stream {
				p.Saw()
				if before, _ := jsonvalue.Float(earlier.Get("params", "progress")); now <= before {
					p.Reportf(x, "not greater", "A progress value for %s is not greater than the one before.", check.Describe(x)).
						Showing(fmt.Sprintf("progress %v, then %v", before, now))
				}
			}
			last[x] = m
		}
	},
}

var progressStops = &rule.Rule{
	ID: "progress.stops-after-completion", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/progress#implementation-notes",
	Title:  "Progress follows the response",
	Checks: "No progress for a request comes after its response on the same stream. Requests that became tasks are exempt.",
	Why:    "The client has forgotten the token by then, and reports an error for an unknown one.",
	Fix:    "Wait until each notification is written before returning the result.",
	Needs:  "an answered request that reported progress",
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, check.ProgressMethod) {
			if x := check.WatchedCall(p.Trace, m); x != nil && x.Reply != nil && m.Stream == x.Reply.Stream && protocol.KindOf(p.Trace.Revision, x) != protocol.CreatedTask {
				p.Expect(m.Order < x.Reply.Order, x, "after the response", "Progress for %s came after its response.", check.Describe(x)).
					Showing("the response, then notifications/progress")
			}
		}
	},
}

var progressShape = shape.Rule(&rule.Rule{
	ID: "progress.notification-shape", Level: rule.Must, Severity: rule.Medium, Cite: "schema#progressnotification",
	Title:  "A progress notification has the wrong shape",
	Checks: "A progress notification has a progressToken, a numeric progress and, if any, a numeric total.",
	Why:    "Clients that validate it drop it, and some report a protocol error.",
	Fix:    "Send numbers as numbers, leave out an unknown total, and send nothing when the request had no token.",
	Needs:  "a progress notification",
}, shape.Claim{Method: check.ProgressMethod})

var progressServerToken = shape.Also(&rule.Rule{
	ID: "progress.server-token-valid", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/progress#progress-flow", Revisions: protocol.Legacy,
	Title:    "The server's own progress token is invalid",
	Checks:   "A progressToken in a request of the server is a string or an integer, and no other open request of the server has it.",
	Why:      "The client rejects the request, or its progress reaches the wrong one.",
	Fix:      "Use the request's own id as its token.",
	Needs:    "a request of the server with a progress token",
	ProbedBy: "sampling.request-shape",
	Check: func(p *rule.Pass) {
		for q := range questions.Of(p, "") {
			token := check.ProgressToken(q.Message)
			if token == nil {
				continue
			}
			p.Saw()
			for earlier := range questions.Of(p, "") {
				if m := earlier.Message; m.Order < q.Message.Order && jsonvalue.Equal(check.ProgressToken(m), token) && !check.Withdrawn(p, m) {
					response := questions.ResponseTo(p.Trace, m)
					q.Expect(p, response != nil && response.After < q.Message.Order, "shared", "Two open requests of the server have one progress token.").Everywhere()
				}
			}
		}
	},
}, shape.Claim{Topic: "progress-token"})

var progressTaskToken = &rule.Rule{
	ID: "progress.task-keeps-token", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/progress#behavior-requirements", Revisions: check.CoreTaskRevisions,
	Title:      "Progress for a task has another token than the request that created it",
	Checks:     "Progress that names a task as its related task quotes the token of the request that created that task.",
	Why:        "The client listens for the original token, so it shows no progress for the task.",
	Fix:        "Store the request's progressToken with the task, and use it for the task's whole life.",
	Needs:      "progress for a task",
	Supersedes: []string{"progress.token-from-active-request"},
	ProbedBy:   "tasks.create-result",
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, check.ProgressMethod) {
			created := tasks.Of(p).Creator(tasks.RelatedTask(m.Params()))
			switch {
			case created != nil && m.Concerns != created && check.PlainToken(check.ProgressToken(created.Sent)):
				p.ReportMessagef(m, "other token", "Progress for a task does not quote the token of the request that created it.").Everywhere()
			case m.Concerns != nil && protocol.KindOf(p.Trace.Revision, m.Concerns) == protocol.CreatedTask:
				p.Saw()
			}
		}
	},
}

var progressTaskStops = &rule.Rule{
	ID: "progress.task-stops-at-terminal", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/progress#behavior-requirements", Revisions: check.CoreTaskRevisions,
	Title:    "Progress goes on after a task has ended",
	Checks:   "Once a task is shown as completed, failed or cancelled and a later request has been answered, no more progress comes for it.",
	Why:      "The client has forgotten the token, and the work is probably still using the server's resources.",
	Fix:      "Stop the work and its reporting before setting a final status.",
	Needs:    "a task that reported progress and ended",
	ProbedBy: "tasks.create-result",
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, check.ProgressMethod) {
			x := check.WatchedCall(p.Trace, m)
			if x == nil {
				continue
			}
			if end := tasks.Of(p).Ending(x.Reply.Text("result", "task", "taskId")); end != nil {
				p.Expect(check.RoundTripsBetween(p.Trace, end.Message.Order, m.Order) == 0, x, "after the end", "Progress came for a task that had ended.").
					Showing("a final status, then notifications/progress")
			}
		}
	},
}
