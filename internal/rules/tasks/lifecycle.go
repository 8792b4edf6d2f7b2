package tasks

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Tasks as part of the core, in 2025-11-25: reading and awaiting them.

var lifecycleRules = []*rule.Rule{
	unknownID(), tasksTransitions, tasksTimestamps, tasksTTL, tasksInputStatus, tasksResultBlocks, tasksResultUnderlying, tasksRelatedMeta,
	tasksRelatedOmitted, tasksParamWins, tasksGetPlain, tasksFailedMessage,
}

func unknownID() *rule.Rule {
	unknown := unknownTaskRule("tasks.unknown-id-32602", rule.Must, tasksPage+"#protocol-errors", check.CoreTaskRevisions, "tasks/get", "tasks/result", "tasks/cancel")
	unknown.Probe = func(s *rule.Session) {
		for _, method := range []string{"tasks/get", "tasks/result", "tasks/cancel"} {
			if offersTaskMethod(s.Trace(), method) {
				s.Request(method, scenario.Object{"taskId": protocol.Absent + "task"})
			}
		}
	}
	inExtension := unknownTaskRule("tasks.ext-get-unknown-32602", rule.Must, tasksExtensionPage+"#protocol-errors", check.Modern, "tasks/get")
	return check.Merge(unknown.Checks+" From 2026-07-28 only tasks/get is bound to.", unknown, inExtension)
}

// probeCoreTask follows one task to its end, and cancels another.
func probeCoreTask(s *rule.Session) {
	params := firstTaskCall(s)
	if params == nil {
		return
	}
	if protocol.TaskSupport(s.Server().Tool(toolinfo.Name(params))) == "required" {
		s.Request("tools/call", params)
	}
	first := probe.CallWatching(s, asTask(params))
	if protocol.KindOf(s.Revision(), first) != protocol.CreatedTask {
		return
	}
	kept, dropped := taskRef(s, first), taskRef(s, s.Request("tools/call", asTask(params)))
	ask := func(method string, task scenario.Object) {
		if offersTaskMethod(s.Trace(), method) {
			s.Request(method, task)
		}
	}
	if s.Server().Declares("tasks", "list") {
		s.Pages("tasks/list")
	}
	ask("tasks/get", kept)
	// A server that heeds the metadata may queue its response for the other task, so that it never comes.
	torn := s.Request("tasks/get", probe.WithMember(kept, dropped, "_meta", protocol.MetaRelatedTask), rule.NoWait)
	s.AwaitMessage("", torn, pollGrace(s.Trace(), torn))
	ask("tasks/get", kept)
	ask("tasks/cancel", dropped)
	ask("tasks/get", dropped)
	result := s.Finish(first)
	ask("tasks/get", kept)
	ask("tasks/get", kept)
	ask("tasks/cancel", kept)
	for _, q := range questions.Find(s.Trace()) {
		if result.Reply != nil && q.Message.Kind == scenario.RequestKind && q.Message.Order > first.After && RelatedTask(q.Params) != "" {
			probeWaitingTask(s, params, q.Method)
			return
		}
	}
}

func taskRef(s *rule.Session, created *scenario.Exchange) scenario.Object {
	return scenario.Object{"taskId": s.Ref(created, protocol.TaskIDPointer(s.Revision()), "")}
}

// probeWaitingTask looks at a task while its question is still open.
func probeWaitingTask(s *rule.Session, params scenario.Object, method string) {
	s.Answer(scenario.Policy{method: {Ignore: true}})
	created := s.Request("tools/call", asTask(params))
	task := taskRef(s, created)
	awaited := s.Request("tasks/result", task, rule.NoWait)
	if !slices.ContainsFunc(s.Trace().Received, func(m *scenario.Message) bool { return m.Method == method && m.Order > created.After }) {
		s.AwaitMessage(method, awaited, 0)
	}
	s.Request("tasks/get", task)
	s.Answer(nil)
	s.Fence()
}

var tasksTransitions = taskShaped(&rule.Rule{
	ID: "tasks.valid-transitions", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#task-status-lifecycle", Revisions: check.CoreTaskRevisions,
	Title:  "A task's status is unknown, or changes after its end",
	Checks: "A status is one of the five, and a task that was shown as completed, failed or cancelled stays so.",
	Why:    "Clients stop polling at a final status, and act on it.",
	Fix:    "Refuse every change to a task that has ended.",
	Needs:  "a task that is read after its end",
	Check: func(p *rule.Pass) {
		log := Of(p)
		for _, view := range log.views {
			if end := log.Ending(view.id); end != nil && view.askedAfter(end.Message) && !view.via("tools/call") {
				p.Expect(view.status == end.status, view.x, "changed", "A task that had ended as %q later has the status %q.", end.status, view.status)
			}
		}
	},
}, shape.Claim{Topic: "task"})

// isoTime accepts what ISO 8601 allows for a date and a time of day, with or without a zone.
var isoTime = probe.NewHint(`^\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d(:?\d\d([.,]\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?$`)

func checkTaskTimes(p *rule.Pass) {
	for _, view := range Of(p).views {
		for _, member := range []string{"createdAt", "lastUpdatedAt"} {
			if text, isText := view.task[member].(string); isText {
				p.Saw()
				if !isoTime().MatchString(text) {
					p.ReportMessagef(view.Message, "format", "A task's %s is not an ISO 8601 time.", member).Showing(text)
				}
			}
		}
	}
}

var tasksTimestamps = taskShaped(&rule.Rule{
	ID: "tasks.timestamps", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#ttl-and-resource-management", Revisions: check.CoreTaskRevisions,
	Title:  "A task lacks ISO 8601 timestamps",
	Checks: "Each task has createdAt and lastUpdatedAt as ISO 8601 times.",
	Why:    "Clients reject the task, or cannot work out when it expires.",
	Fix:    "Write both like 2025-11-25T10:30:00Z.",
	Needs:  "a task",
	Check:  checkTaskTimes,
}, shape.Claim{Topic: "task-timestamps"})

var tasksTTL = taskShaped(&rule.Rule{
	ID: "tasks.ttl-reported", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#ttl-and-resource-management", Revisions: check.CoreTaskRevisions,
	Title:  "A task does not say how long it is kept",
	Checks: "Each task has a ttl: milliseconds, or null for no limit.",
	Why:    "Clients reject the task, or come back for a result that is gone.",
	Fix:    "Always send ttl, and take care that a null is not left out when encoding.",
	Needs:  "a task",
	Check:  sawTask,
}, shape.Claim{Topic: "task-ttl"})

var tasksInputStatus = &rule.Rule{
	ID: "tasks.input-required-status", Level: rule.Should, Severity: rule.Low, Cite: tasksPage + "#input-required-status", Revisions: check.CoreTaskRevisions,
	Title:  `A task that waits for the client is shown as "working"`,
	Checks: `While a task's request to the client is unanswered, tasks/get shows "input_required".`,
	Why:    "A client that only polls never opens tasks/result, so it never sees the question.",
	Fix:    `Set the status to "input_required" before asking, and back afterwards.`,
	Needs:  "a task that asks something of the client",
	Check: func(p *rule.Pass) {
		for q := range questions.Of(p, "") {
			view := Of(p).nextGet(RelatedTask(q.Params), q.Message)
			if view == nil || q.Method != check.ElicitMethod && q.Method != check.SampleMethod || check.Withdrawn(p, q.Message) {
				continue
			}
			if response := questions.ResponseTo(p.Trace, q.Message); response == nil || response.After >= view.Message.Order {
				p.Expect(view.status != "working", view.x, "working", `A task with an open request to the client has the status "working".`)
			}
		}
	},
}

var tasksResultBlocks = &rule.Rule{
	ID: "tasks.result-blocks", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#result-retrieval", Revisions: check.CoreTaskRevisions,
	Title:  "tasks/result answers before the task has ended",
	Checks: "Once tasks/result has been answered, tasks/get shows a final status.",
	Why:    "The client takes the early answer for the tool's result.",
	Fix:    "Hold the response until the task is completed, failed or cancelled.",
	Needs:  "a task that is read after tasks/result",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tasks/result") {
			if view := Of(p).nextGet(taskParam(x), x.Reply); view != nil {
				p.Expect(view.status != "working" && view.status != "input_required", x, "early", "tasks/result was answered while the task was still running.")
			}
		}
	},
}

var tasksResultUnderlying = &rule.Rule{
	ID: "tasks.result-is-underlying", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#result-retrieval", Revisions: check.CoreTaskRevisions,
	Title:  "tasks/result does not give the tool's result",
	Checks: "The result of tasks/result has the shape of a result of tools/call.",
	Why:    "The client rejects it, after all the work has been done.",
	Fix:    "Return exactly what the plain call would have returned, without a wrapper.",
	Needs:  "a task that ends with a result",
	Check: func(p *rule.Pass) {
		for _, outcome := range TaskOutcomes(p) {
			problem := outcomeProblem(p.Trace.Revision, outcome)
			p.Expect(problem == "", outcome, "not a tool's result", "In the result of the task, %s.", problem)
		}
	},
}

var tasksRelatedMeta = &rule.Rule{
	ID: "tasks.related-task-meta", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#associating-task-related-messages", Revisions: check.CoreTaskRevisions,
	Title:  "A task's message does not name the task",
	Checks: "The result of tasks/result, a question on its stream, and progress for a task have the task's id under related-task in _meta.",
	Why:    "The client cannot tell which task a result or a question belongs to.",
	Fix:    "Add io.modelcontextprotocol/related-task with the taskId to _meta.",
	Needs:  "a result of tasks/result",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tasks/result") {
			if x.Result() != nil && Of(p).Creator(taskParam(x)) != nil {
				p.Expect(RelatedTask(x.Result()) == taskParam(x), x, "result", "The result of tasks/result does not name its task in _meta.")
			}
		}
		for q := range questions.Of(p, "") {
			x := cmp.Or(q.Message.Stream, q.Message.During)
			if x != nil && x.Method == "tasks/result" && q.Message.Kind == scenario.RequestKind && (q.Method == check.ElicitMethod || q.Method == check.SampleMethod) {
				q.Expect(p, RelatedTask(q.Params) != "", "request", "A task's %s does not name the task in _meta.", q.Method).Everywhere()
			}
		}
		for m := range check.Notices(p, check.ProgressMethod) {
			if x := check.WatchedCall(p.Trace, m); x != nil && protocol.KindOf(p.Trace.Revision, x) == protocol.CreatedTask && m.Order > x.Reply.Order {
				p.Expect(RelatedTask(m.Params()) != "", x, "progress", "Progress for a task does not name the task in _meta.").Everywhere().Showing(rule.Quote(m))
			}
		}
	},
}

var tasksRelatedOmitted = &rule.Rule{
	ID: "tasks.related-task-omitted", Level: rule.Should, Severity: rule.Low, Cite: tasksPage + "#associating-task-related-messages", Revisions: check.CoreTaskRevisions,
	Title:  "A message names its task twice",
	Checks: "Results of tasks/get, tasks/list and tasks/cancel, and status notifications, have no related-task in _meta.",
	Why:    "Clients may route the message as one that the task sent, not as one about it.",
	Fix:    "Leave the metadata out where the message has a taskId of its own.",
	Needs:  "a task that is read",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).views {
			if m := view.Message; !view.via("tools/call") {
				p.Saw()
				if RelatedTask(m.Result()) != "" || RelatedTask(m.Params()) != "" {
					p.ReportMessagef(m, "present", "A message about a task also has related-task metadata.").Everywhere()
				}
			}
		}
	},
}

// pollGrace is how long a tasks/get may go unanswered, given how long the one before it took.
func pollGrace(trace *scenario.Trace, x *scenario.Exchange) time.Duration {
	var usual time.Duration
	for _, y := range trace.Exchanges[:max(0, slices.Index(trace.Exchanges, x))] {
		if y.Method == x.Method && y.Reply != nil {
			usual = y.Latency
		}
	}
	return max(250*time.Millisecond, 20*usual)
}

// overtaken says whether a tasks/get is unanswered, though one for the same task that was sent much later is answered.
func overtaken(trace *scenario.Trace, x *scenario.Exchange) bool {
	return x.Reply == nil && !check.TurnedAway(x) && slices.ContainsFunc(trace.Exchanges, func(y *scenario.Exchange) bool {
		return y.Method == x.Method && y.Result() != nil && y.Connection == x.Connection && taskParam(y) == taskParam(x) && y.SentAt.Sub(x.SentAt) >= pollGrace(trace, x)
	})
}

var tasksParamWins = &rule.Rule{
	ID: "tasks.param-id-wins", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#associating-task-related-messages", Revisions: check.CoreTaskRevisions,
	Title:      "A request about a task does not ignore related-task metadata",
	Checks:     "tasks/get returns the task in params.taskId, even if related-task metadata names another.",
	Why:        "A client that passes metadata along reads or cancels the wrong task, or waits for ever.",
	Fix:        "Select the task by params.taskId alone, and answer at once.",
	Needs:      "two tasks",
	Supersedes: []string{"hang.request-timeout", "jsonrpc.request-answered", "http.sse-has-response"},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if x.Method == "tasks/get" && x.Sound() && RelatedTask(x.Sent.Params()) != "" && overtaken(p.Trace, x) {
				p.Reportf(x, "unanswered", "tasks/get is not answered once it has related-task metadata.").At(rule.Low) // clients should not send it
			}
		}
		for _, view := range Of(p).views {
			if !view.via("tasks/get") && !view.via("tasks/cancel") {
				continue
			}
			if other := RelatedTask(view.x.Sent.Params()); other != "" && other != taskParam(view.x) {
				p.Expect(view.id != other, view.x, "metadata wins", "The server chose the task that the metadata names, not the one in params.taskId.")
			}
		}
	},
}

var tasksGetPlain = &rule.Rule{
	ID: "tasks.get-without-sse", Level: rule.Should, Severity: rule.Info, Cite: tasksPage + "#input-required-status",
	Revisions: check.CoreTaskRevisions, Transports: []string{transport.Streamable},
	Title:  "tasks/get is answered with an event stream",
	Checks: "The response to tasks/get is plain JSON. This is advice.",
	Why:    "A client that polls has chosen not to hold streams open.",
	Fix:    "Answer tasks/get as application/json where the framework allows it.",
	Needs:  "a task that is read",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).views {
			if view.via("tasks/get") && view.x.HTTP != nil {
				p.Expect(view.x.HTTP.MediaType() != "text/event-stream", view.x, "stream", "The response to tasks/get is an event stream.").Showing("Content-Type: text/event-stream")
			}
		}
	},
}

var tasksFailedMessage = &rule.Rule{
	ID: "tasks.failed-status-message", Level: rule.Should, Severity: rule.Low, Cite: tasksExtensionPage + "#task-execution-errors", Revisions: protocol.Since(protocol.Nov2025),
	Title:  "A failed task does not say why",
	Checks: "tasks/get for a failed task has a statusMessage.",
	Why:    "It is what a client that polls can show to its user.",
	Fix:    "Put a short reason into statusMessage.",
	Needs:  "a task that fails",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).views {
			if view.via("tasks/get") && view.status == "failed" {
				p.Expect(jsonvalue.String(view.task, "statusMessage") != "", view.x, "missing", "A failed task has no statusMessage.")
			}
		}
	},
}
