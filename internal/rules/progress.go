package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const progressMethod = "notifications/progress"

func init() {
	register(progressTokenActive, progressIncreases, progressStops, progressShape, progressServerToken, progressTaskToken, progressTaskStops)
}

// plainToken says whether a token can be expected back unchanged, whatever language the server is in.
func plainToken(token any) bool {
	if text, isText := token.(string); isText {
		return len(text) < 256 && !strings.ContainsFunc(text, func(r rune) bool { return r > '~' })
	}
	return jsonvalue.Type(token) == "integer" && !unsafeInteger(token)
}

func progressToken(m *scenario.Message) any { return m.Get("params", "_meta", "progressToken") }

// inventedToken says whether a notification quotes a token that no request of the connection had.
func inventedToken(trace *scenario.Trace, m *scenario.Message) bool {
	return m.Concerns == nil && jsonrpc.PlainID(m.Get("params", "progressToken")) &&
		!slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
			return x.Sent != nil && (!x.Plain || x.Sent.Has("params", "_meta", "progressToken") && !plainToken(progressToken(x.Sent)))
		})
}

// watchedCall returns the request of this trace that a progress notification is sure to be about, or nil.
func watchedCall(trace *scenario.Trace, m *scenario.Message) *scenario.Exchange {
	x := m.Concerns
	if x == nil || !x.Sound() || !slices.Contains(trace.Exchanges, x) {
		return nil
	}
	for _, y := range trace.Exchanges {
		if y != x && y.Sent != nil && jsonvalue.Equal(progressToken(y.Sent), progressToken(x.Sent)) &&
			(y.Reply == nil || y.Reply.Order > x.After || protocol.KindOf(trace.Revision, y) == protocol.CreatedTask) {
			return nil
		}
	}
	return x
}

var progressTokenActive = &rule.Rule{
	ID: "progress.token-from-active-request", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/progress#behavior-requirements",
	Title:  "Progress quotes a token that no request gave",
	Checks: "Each progress notification quotes the progressToken of a request, with the same value and JSON type.",
	Why:    "The client cannot place the notification, so it shows no progress and may log an error for each.",
	Fix:    "Copy params._meta.progressToken unchanged, and send no progress when the request has none.",
	Needs:  "a progress notification",
	Probe: func(s *rule.Session) {
		for _, params := range briefCalls(s, maxHintedTools, progressHint.fits) {
			x := callWatching(s, params)
			if s.Fence(); x.Reply == nil {
				return
			}
			if slices.ContainsFunc(s.Trace().Received, func(m *scenario.Message) bool { return m.Method == progressMethod && m.Order > x.After }) {
				callWatching(s, params)
				s.Request("tools/call", params)
			}
		}
		s.Fence()
	},
	Check: func(p *rule.Pass) {
		for m := range notices(p, progressMethod) {
			if p.Saw(); inventedToken(p.Trace, m) {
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
		if newestOfEra(s) {
			probeAskers(s, func(tool scenario.Object) bool {
				return !slices.ContainsFunc(flowHints, func(h hint) bool { return h.fits(tool) })
			}, maxSurveyedTools, probeRetries, probeFormAnswers, probeSamplingAnswers)
			s.Fence()
		}
	},
	Check: func(p *rule.Pass) {
		var last map[*scenario.Exchange]*scenario.Message
		for m := range notices(p, progressMethod) {
			now, isNumber := jsonvalue.Float(m.Get("params", "progress"))
			x := watchedCall(p.Trace, m)
			if x == nil || !isNumber {
				continue
			}
			if last == nil {
				last = map[*scenario.Exchange]*scenario.Message{}
			}
			if earlier := last[x]; earlier != nil && earlier.Stream == m.Stream {
				p.Saw()
				if before, _ := jsonvalue.Float(earlier.Get("params", "progress")); now <= before {
					p.Reportf(x, "not greater", "A progress value for %s is not greater than the one before.", describe(x)).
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
		for m := range notices(p, progressMethod) {
			if x := watchedCall(p.Trace, m); x != nil && x.Reply != nil && m.Stream == x.Reply.Stream && protocol.KindOf(p.Trace.Revision, x) != protocol.CreatedTask {
				p.Expect(m.Order < x.Reply.Order, x, "after the response", "Progress for %s came after its response.", describe(x)).
					Showing("the response, then notifications/progress")
			}
		}
	},
}

var progressShape = shaped(&rule.Rule{
	ID: "progress.notification-shape", Level: rule.Must, Severity: rule.Medium, Cite: "schema#progressnotification",
	Title:  "A progress notification has the wrong shape",
	Checks: "A progress notification has a progressToken, a numeric progress and, if any, a numeric total.",
	Why:    "Clients that validate it drop it, and some report a protocol error.",
	Fix:    "Send numbers as numbers, leave out an unknown total, and send nothing when the request had no token.",
	Needs:  "a progress notification",
}, claim{method: progressMethod})

// probeOwnTokens keeps two questions open at once, if the server gives them progress tokens.
func probeOwnTokens(s *rule.Session, params scenario.Object, q question) {
	if q.message.Kind != scenario.RequestKind || progressToken(q.message) == nil || !newestOfEra(s) {
		return
	}
	s.Answer(scenario.Policy{q.method: {Ignore: true}})
	for range 2 {
		s.AwaitMessage(q.method, s.Request("tools/call", params, rule.NoWait), time.Second)
	}
	s.Answer(nil)
	s.Fence()
}

var progressServerToken = alsoShaped(&rule.Rule{
	ID: "progress.server-token-valid", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/progress#progress-flow", Revisions: protocol.Legacy,
	Title:    "The server's own progress token is invalid",
	Checks:   "A progressToken in a request of the server is a string or an integer, and no other open request of the server has it.",
	Why:      "The client rejects the request, or its progress reaches the wrong one.",
	Fix:      "Use the request's own id as its token.",
	Needs:    "a request of the server with a progress token",
	ProbedBy: "sampling.request-shape",
	Check: func(p *rule.Pass) {
		for q := range questions(p, "") {
			token := progressToken(q.message)
			if token == nil {
				continue
			}
			p.Saw()
			for earlier := range questions(p, "") {
				if m := earlier.message; m.Order < q.message.Order && jsonvalue.Equal(progressToken(m), token) && !withdrawn(p, m) {
					response := responseTo(p.Trace, m)
					q.expect(p, response != nil && response.After < q.message.Order, "shared", "Two open requests of the server have one progress token.").Everywhere()
				}
			}
		}
	},
}, claim{topic: "progress-token"})

var progressTaskToken = &rule.Rule{
	ID: "progress.task-keeps-token", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/progress#behavior-requirements", Revisions: coreTaskRevisions,
	Title:      "Progress for a task has another token than the request that created it",
	Checks:     "Progress that names a task as its related task quotes the token of the request that created that task.",
	Why:        "The client listens for the original token, so it shows no progress for the task.",
	Fix:        "Store the request's progressToken with the task, and use it for the task's whole life.",
	Needs:      "progress for a task",
	Supersedes: []string{"progress.token-from-active-request"},
	ProbedBy:   "tasks.create-result",
	Check: func(p *rule.Pass) {
		for m := range notices(p, progressMethod) {
			created := tasksOf(p).creator(relatedTask(m.Params()))
			switch {
			case created != nil && m.Concerns != created && plainToken(progressToken(created.Sent)):
				p.ReportMessagef(m, "other token", "Progress for a task does not quote the token of the request that created it.").Everywhere()
			case m.Concerns != nil && protocol.KindOf(p.Trace.Revision, m.Concerns) == protocol.CreatedTask:
				p.Saw()
			}
		}
	},
}

var progressTaskStops = &rule.Rule{
	ID: "progress.task-stops-at-terminal", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/progress#behavior-requirements", Revisions: coreTaskRevisions,
	Title:    "Progress goes on after a task has ended",
	Checks:   "Once a task is shown as completed, failed or cancelled and a later request has been answered, no more progress comes for it.",
	Why:      "The client has forgotten the token, and the work is probably still using the server's resources.",
	Fix:      "Stop the work and its reporting before setting a final status.",
	Needs:    "a task that reported progress and ended",
	ProbedBy: "tasks.create-result",
	Check: func(p *rule.Pass) {
		for m := range notices(p, progressMethod) {
			x := watchedCall(p.Trace, m)
			if x == nil {
				continue
			}
			if end := tasksOf(p).ending(x.Reply.Text("result", "task", "taskId")); end != nil {
				p.Expect(roundTripsBetween(p.Trace, end.message.Order, m.Order) == 0, x, "after the end", "Progress came for a task that had ended.").
					Showing("a final status, then notifications/progress")
			}
		}
	},
}
