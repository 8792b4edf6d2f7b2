package rules

import (
	"iter"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Tasks as the extension io.modelcontextprotocol/tasks, from 2026-07-28.

const tasksExtensionPage = "seps/2663-tasks-extension"

var extensionMethods = []string{"tasks/get", "tasks/update", "tasks/cancel"}

func init() {
	register(extOnlyIfDeclared, extRequired, extResultType, extTaskShape, extDurable, extPayload, extFailedOnlyProtocol, extKeysUnique,
		extIgnoresStale, extMethodsNeedCapability, extListenNeedsCapability, extNoProgress, extResultGone, extLegacyOptIn, extNoLegacyCapability,
		emptyAcknowledgment("tasks.ext-update-ack", "tasks/update", "#task-update-requests"),
		emptyAcknowledgment("tasks.ext-cancel-ack", "tasks/cancel", "#task-cancellation"),
		unknownTaskRule("tasks.ext-get-unknown-32602", rule.Must, tasksExtensionPage+"#protocol-errors", modern, "tasks/get"),
		unknownTaskRule("tasks.ext-write-unknown-32602", rule.Should, tasksExtensionPage+"#protocol-errors", modern, "tasks/update", "tasks/cancel"),
		unguessableRule("tasks.ext-id-unguessable", tasksExtensionPage+"#security-implications", modern))
}

func declaresTasks(x *scenario.Exchange) bool {
	return jsonvalue.Has(requestCapabilities(x), "extensions", protocol.TasksExtension)
}

func optsInTheOldWay(x *scenario.Exchange) bool {
	return x.Sent.Has("params", "task") || requestCapabilities(x)["tasks"] != nil
}

func withExtension(params scenario.Object) scenario.Object {
	return protocol.WithTasksExtension(protocol.DefaultCapabilities(protocol.Jul2026), params)
}

// taskMethodParams are the params of any of the extension's methods; an update answers a key that was never issued.
func taskMethodParams(method string, task scenario.Object) scenario.Object {
	if method == "tasks/update" {
		return withMember(task, scenario.Object{"action": "decline"}, "inputResponses", protocol.Absent+"key")
	}
	return task
}

// probeExtensionErrors needs no tool, as it names a task that does not exist.
func probeExtensionErrors(s *rule.Session) {
	if s.Request("server/discover", nil); !protocol.RunsTasks(s.Revision(), s.Server()) {
		return
	}
	unknown := scenario.Object{"taskId": protocol.Absent + "task"}
	for _, method := range extensionMethods {
		s.Request(method, withExtension(taskMethodParams(method, unknown)))
		s.Request(method, taskMethodParams(method, unknown))
	}
	s.Request("tasks/result", withExtension(unknown))
	whileListening(s, scenario.Object{"taskIds": []any{unknown["taskId"]}}, nil)
}

// probeExtensionTask looks for a tool that returns a task, follows one to its end, and cancels another.
func probeExtensionTask(s *rule.Session) {
	if !protocol.RunsTasks(s.Revision(), s.Server()) {
		return
	}
	for _, params := range briefCalls(s, maxHintedTools, taskHint.fits) {
		created := s.Complete("tools/call", withExtension(params))
		if created.Reply == nil {
			return
		}
		if protocol.KindOf(s.Revision(), created) != protocol.CreatedTask {
			continue
		}
		kept := taskRef(s, created)
		s.Request("tasks/get", withExtension(kept))
		s.Request("tasks/get", kept)
		s.Request("tasks/update", withExtension(taskMethodParams("tasks/update", kept)))
		finish := sync.OnceFunc(func() { s.Finish(created) })
		holdSubscription(s, s.NewRequest(listenMethod, withExtension(scenario.Object{"notifications": scenario.Object{"taskIds": []any{kept["taskId"]}}})), finish)
		finish()
		s.Request("tasks/cancel", withExtension(taskRef(s, s.Complete("tools/call", withExtension(params)))))
		if s.Request("tools/call", params).Reply != nil {
			old := withMember(protocol.DefaultCapabilities(s.Revision()), scenario.Object{}, "tasks")
			s.Request("tools/call", declaring(asTask(params), old))
		}
		return
	}
}

// undeclaredCalls yields the answered calls that do not declare the extension, on a server that has
// it or that returns a task all the same.
func undeclaredCalls(p *rule.Pass) iter.Seq2[*scenario.Exchange, bool] {
	return func(yield func(*scenario.Exchange, bool) bool) {
		for x := range replied(p, "tools/call") {
			isTask := protocol.KindOf(p.Trace.Revision, x) == protocol.CreatedTask
			if !declaresTasks(x) && (isTask || protocol.RunsTasks(p.Trace.Revision, p.Trace.Server)) && !yield(x, isTask) {
				return
			}
		}
	}
}

var extOnlyIfDeclared = &rule.Rule{
	ID: "tasks.ext-only-if-declared", Level: rule.Must, Severity: rule.High, Cite: tasksExtensionPage + "#capability-negotiation", Revisions: modern,
	Title:      "A task is returned to a client that cannot follow it",
	Checks:     "A task is returned only if that very request declares the tasks extension.",
	Why:        "An ordinary client rejects the result, while the work runs on.",
	Fix:        "Check each request's capabilities, and run the tool to its end or fail with -32021.",
	Needs:      "a call without the extension, on a server that has it",
	Supersedes: []string{"jsonrpc.result-type-known", "lifecycle.undeclared-capability-unused"},
	Probe:      probeExtensionTask,
	Check: func(p *rule.Pass) {
		for x, isTask := range undeclaredCalls(p) {
			if !optsInTheOldWay(x) {
				p.Expect(!isTask, x, "undeclared", "A request that does not declare the tasks extension was answered with a task.").AnyTool()
			}
		}
	},
}

var extLegacyOptIn = &rule.Rule{
	ID: "tasks.ext-legacy-opt-in-ignored", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: modern,
	Title:      "The old way of asking for a task still works",
	Checks:     "A call with params.task or the old tasks capability, but without the extension, does not return a task.",
	Why:        "Such a client knows only the old methods and shapes, and cannot follow the task.",
	Fix:        "Treat both as unknown members from 2026-07-28.",
	Needs:      "an allowed tool that returns a task",
	Supersedes: []string{"jsonrpc.result-type-known", "lifecycle.undeclared-capability-unused", "tools.call-result-shape"},
	Check: func(p *rule.Pass) {
		for x, isTask := range undeclaredCalls(p) {
			// Where a call that asks for nothing gets a task too, the opt-in is not the cause.
			if optsInTheOldWay(x) && !slices.ContainsFunc(tasksOf(p).created, func(v taskView) bool { return !declaresTasks(v.x) && !optsInTheOldWay(v.x) }) {
				p.Expect(!isTask && !x.Reply.Has("result", "task", "taskId"), x, "honoured", "A call that opts in as in 2025-11-25 was answered with a task.").AnyTool()
			}
		}
	},
}

var extRequired = &rule.Rule{
	ID: "tasks.ext-required-32021", Level: rule.Must, Severity: rule.Low, Cite: tasksExtensionPage + "#capability-negotiation", Revisions: modern,
	Title:      "A call that needs the tasks extension does not say so",
	Checks:     "If a call returns a task with the extension and an error without it, that error is -32021 and names the extension in data.requiredCapabilities.",
	Why:        "The client cannot tell its user, or itself, what is missing.",
	Fix:        `Fail with -32021 and data {"requiredCapabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}}}.`,
	Needs:      "an allowed tool that runs only as a task",
	Supersedes: []string{"lifecycle.missing-capability-error"},
	Check: func(p *rule.Pass) {
		for x := range undeclaredCalls(p) {
			if x.Reply.IsError() && slices.ContainsFunc(tasksOf(p).created, func(v taskView) bool {
				return v.x.Tool == x.Tool && jsonvalue.Equal(toolinfo.Arguments(v.x.Sent), toolinfo.Arguments(x.Sent)) &&
					jsonvalue.Equal(requestCapabilities(v.x), withMember(requestCapabilities(x), scenario.Object{}, "extensions", protocol.TasksExtension))
			}) {
				p.Expect(x.Reply.HasCode(jsonrpc.MissingCapability) && x.Reply.Has("error", "data", "requiredCapabilities", "extensions", protocol.TasksExtension),
					x, "not named", "Without the tasks extension the call fails, but not with a -32021 that names the extension.").AnyTool()
			}
		}
	},
}

var extResultType = &rule.Rule{
	ID: "tasks.ext-result-type", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#polymorphic-results", Revisions: modern,
	Title:      "A task's result has the wrong resultType",
	Checks:     `resultType is "task" where a call creates a task and nowhere else; the task methods use "complete".`,
	Why:        "Clients choose how to read a result by this member alone.",
	Fix:        `Set "task" only on the result that creates the task.`,
	Needs:      "a task",
	Supersedes: []string{"tools.call-result-shape", "tasks.ext-task-shape", "jsonrpc.result-type-known"},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			switch kind := jsonvalue.String(x.Result(), "resultType"); {
			case kind == "" || !x.Sound():
			case x.Method != "tools/call" && (kind == "task" || slices.Contains(extensionMethods, x.Method)):
				p.Expect(kind == "complete", x, "not complete", "The result of %s has the resultType %.20q.", describe(x), kind).Everywhere()
			case x.Method == "tools/call" && x.Reply.Has("result", "taskId") && !x.Reply.Has("result", "content"):
				p.Expect(kind == "task", x, "not task", "A result that creates a task has the resultType %.20q.", kind).AnyTool()
			}
		}
	},
}

var extTaskShape = taskShaped(&rule.Rule{
	ID: "tasks.ext-task-shape", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#tasks", Revisions: modern,
	Title:  "A task has the wrong shape",
	Checks: "A task has taskId, status, ISO 8601 createdAt and lastUpdatedAt, and ttlMs or null, directly in the result.",
	Why:    "Clients reject the task, while its work runs on.",
	Fix:    "Correct the member that the finding names. The nested task object and ttl are those of 2025-11-25.",
	Needs:  "a task",
	Check:  checkTaskTimes,
}, claim{topic: "task"}, claim{topic: "task-id"}, claim{topic: "task-timestamps"})

var extDurable = &rule.Rule{
	ID: "tasks.ext-durable-on-create", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-creation", Revisions: modern,
	Title:  "A new task cannot be read yet",
	Checks: "A tasks/get right after a task was returned does not fail with -32602.",
	Why:    "The client takes the error to mean that the task is gone, and gives up.",
	Fix:    "Return the task only once it is in the store.",
	Needs:  "a task",
	Check: func(p *rule.Pass) {
		for _, view := range tasksOf(p).created {
			for x := range p.Sent() {
				if x.After >= view.message.Order {
					if x.Method == "tasks/get" && x.Sound() && taskParam(x) == view.id && declaresTasks(x) && judgeable(p, x) {
						p.Expect(!x.Reply.HasCode(jsonrpc.InvalidParams), x, "unknown", "tasks/get does not know a task that was just returned.")
					}
					break
				}
			}
		}
	},
}

var extPayload = &rule.Rule{
	ID: "tasks.ext-get-payload", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-polling", Revisions: modern,
	Title:  "tasks/get lacks what the task's status promises",
	Checks: "tasks/get has valid inputRequests when input is required, the tool's result when completed, and an error when failed.",
	Why:    "There is no other way to get them, so the task is useless to the client.",
	Fix:    "Put inputRequests, result or error beside the status.",
	Needs:  "a task that ends or asks for input",
	Check: func(p *rule.Pass) {
		for _, view := range tasksOf(p).views {
			member := map[string]string{"input_required": "inputRequests", "completed": "result", "failed": "error"}[view.status]
			if member != "" && view.via("tasks/get") {
				p.Expect(jsonvalue.Object(view.task, member) != nil, view.x, member, "A task with the status %q has no %s.", view.status, member)
			}
		}
		for _, outcome := range taskOutcomes(p) {
			problem := outcomeProblem(p.Trace.Revision, outcome)
			p.Expect(problem == "", outcome, "not a tool's result", "In the result of the task, %s.", problem)
		}
		for q := range questions(p, "") {
			if x := q.message.Answers; x != nil && x.Method == "tasks/get" {
				valid := q.method == rootsMethod || (q.method == elicitMethod || q.method == sampleMethod) &&
					len(protocol.Find(p.Trace.Revision, q.method).Params.Check(p.Trace.Revision, q.params)) == 0
				q.expect(p, valid, "invalid request", "One of a task's inputRequests is no valid elicitation, sampling or roots request.")
			}
		}
	},
}

var extFailedOnlyProtocol = &rule.Rule{
	ID: "tasks.ext-failed-only-protocol", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-execution-errors", Revisions: modern,
	Title:      `A tool's own error makes its task "failed"`,
	Checks:     `A task that has a result, even one with isError, is "completed"; "failed" is for JSON-RPC errors.`,
	Why:        "Clients look for error on a failed task, so the model never reads what the tool said.",
	Fix:        `Use "completed" whenever the tool returned a result. The rule was the opposite in 2025-11-25.`,
	Needs:      "a task that ends",
	Supersedes: []string{"tasks.ext-get-payload", "tasks.failed-status-message"},
	Check: func(p *rule.Pass) {
		for _, view := range tasksOf(p).views {
			if view.via("tasks/get") && protocol.TaskEnded(view.status) {
				p.Expect(view.status != "failed" || view.task["result"] == nil, view.x, "has a result", `A task with a result has the status "failed".`)
			}
		}
	},
}

var extKeysUnique = &rule.Rule{
	ID: "tasks.ext-input-keys-unique", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-update-requests", Revisions: modern,
	Title:  "A task uses one key for two questions",
	Checks: "Over a task's life, a key of inputRequests always stands for the same request.",
	Why:    "Clients skip keys that they have answered, so the task waits for ever.",
	Fix:    "Give each new question a new key.",
	Needs:  "a task that asks for input, read twice",
	Check: func(p *rule.Pass) {
		views := tasksOf(p).views
		for i, view := range views {
			for key, request := range jsonvalue.Object(view.task, "inputRequests") {
				if earlier := firstView(views[:i], view.id, func(v taskView) bool { return jsonvalue.Has(v.task, "inputRequests", key) }); earlier != nil {
					if p.Saw(); !jsonvalue.Equal(jsonvalue.Get(earlier.task, "inputRequests", key), request) {
						p.ReportMessagef(view.message, "reused", "A key of a task's inputRequests came back with another request.").Everywhere()
					}
				}
			}
		}
	},
}

func emptyAcknowledgment(id, method, section string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + section, Revisions: modern,
		Title:  "The result of " + method + " is not empty",
		Checks: "The result of " + method + " has no members but resultType and _meta.",
		Why:    "It only acknowledges the request. A client that reads a task's state from it may read a stale one.",
		Fix:    "Return an empty result, and let tasks/get show the state.",
		Needs:  "a successful " + method,
		Check: func(p *rule.Pass) {
			for x := range replied(p, method) {
				if x.Result() != nil && offersTaskMethod(p.Trace, method) {
					p.Expect(!slices.ContainsFunc(jsonvalue.Keys(x.Result()), func(key string) bool { return key != "resultType" && key != "_meta" }),
						x, "not empty", "The result of %s has members of its own.", method)
				}
			}
		},
	}
}

var extIgnoresStale = &rule.Rule{
	ID: "tasks.ext-update-ignores-stale", Level: rule.Should, Severity: rule.Low, Cite: tasksExtensionPage + "#task-update-requests", Revisions: modern,
	Title:  "An answer under an unknown key is refused",
	Checks: "tasks/update with a key that is not open succeeds on a task that is still running.",
	Why:    "A client that repeats an update after a lost response gets an error for it.",
	Fix:    "Take the keys that are open, and ignore the rest.",
	Needs:  "a task that is still running when it is updated",
	Check: func(p *rule.Pass) {
		for x := range replied(p, "tasks/update") {
			if later := tasksOf(p).nextGet(taskParam(x), x.Reply); later != nil && !protocol.TaskEnded(later.status) &&
				x.Sent.Has("params", "inputResponses", protocol.Absent+"key") && declaresTasks(x) {
				p.Expect(x.Result() != nil, x, "refused", "tasks/update fails for a key that the task never issued.")
			}
		}
	},
}

var extMethodsNeedCapability = &rule.Rule{
	ID: "tasks.ext-methods-need-capability", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#protocol-errors", Revisions: modern,
	Title:  "A task method works without the extension",
	Checks: "tasks/get, tasks/update and tasks/cancel fail with -32021 if the request does not declare the extension. For an unknown task -32602 will do.",
	Why:    "A client of the older form of tasks is handed results in a shape that it misreads.",
	Fix:    "Check the request's capabilities in each task method.",
	Needs:  "a server that declares the tasks extension",
	Probe:  probeExtensionErrors,
	Check: func(p *rule.Pass) {
		for _, method := range extensionMethods {
			for x := range replied(p, method) {
				switch {
				case declaresTasks(x) || optsInTheOldWay(x) || !offersTaskMethod(p.Trace, method):
				case x.Reply.HasCode(jsonrpc.InvalidParams) && tasksOf(p).creator(taskParam(x)) == nil:
					p.Saw()
				default:
					expectTaskError(p, x, jsonrpc.MissingCapability, method+" without the extension").Everywhere()
				}
			}
		}
	},
}

var extListenNeedsCapability = &rule.Rule{
	ID: "tasks.ext-listen-needs-capability", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-status-notifications", Revisions: modern,
	Title:  "Tasks can be subscribed to without the extension",
	Checks: "subscriptions/listen with taskIds fails with -32021 if the request does not declare the extension.",
	Why:    "The client waits for notifications that it cannot read, or that never come.",
	Fix:    "Check the request's capabilities when its filter has taskIds.",
	Needs:  "a server that declares the tasks extension",
	Check: func(p *rule.Pass) {
		for _, sub := range subscriptionsOf(p) {
			switch {
			case !optsInto(sub.filter(), "taskIds") || declaresTasks(sub.Exchange) || !offersTaskMethod(p.Trace, listenMethod):
			case len(sub.notices) > 0:
				p.Reportf(sub.Exchange, "accepted", "A subscription to tasks was acknowledged without the extension.").Showing(rule.Quote(sub.notices[0]))
			case !sub.Reply.HasCode(jsonrpc.MethodNotFound):
				expectTaskError(p, sub.Exchange, jsonrpc.MissingCapability, "A subscription to tasks without the extension")
			}
		}
	},
}

var extNoProgress = &rule.Rule{
	ID: "tasks.ext-no-progress-or-logs", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-status-notifications", Revisions: modern,
	Title:      "A task's subscription carries progress or logs",
	Checks:     "A subscription with taskIds carries no notifications/progress and no notifications/message.",
	Why:        "Both belong to a request that is running, so the client cannot place them.",
	Fix:        "Report a task's progress in its statusMessage.",
	Needs:      "a subscription to a task",
	Supersedes: []string{"logging.request-stream-only", "progress.token-from-active-request", "http.sse-notifications-related"},
	Check: func(p *rule.Pass) {
		for _, sub := range subscriptionsOf(p) {
			for _, m := range sub.notices {
				if optsInto(sub.filter(), "taskIds") {
					if p.Saw(); m.Method == progressMethod || m.Method == "notifications/message" {
						p.ReportMessagef(m, "on the stream", "A subscription to a task carried %s.", m.Method).Everywhere()
					}
				}
			}
		}
	},
}

var extResultGone = &rule.Rule{
	ID: "tasks.ext-result-method-gone", Level: rule.Must, Severity: rule.Low, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: modern,
	Title:      "tasks/result does not get -32601",
	Checks:     "On a server with the tasks extension, tasks/result fails with -32601.",
	Why:        "A client of the older form of tasks learns from the code that the method is gone.",
	Fix:        "Serve tasks/result only in 2025-11-25.",
	Needs:      "a server that declares the tasks extension",
	Supersedes: []string{"jsonrpc.method-not-found"},
	Check: func(p *rule.Pass) {
		for x := range replied(p, "tasks/result") {
			if offersTaskMethod(p.Trace, x.Method) {
				expectTaskError(p, x, jsonrpc.MethodNotFound, "tasks/result")
			}
		}
	},
}

var extNoLegacyCapability = &rule.Rule{
	ID: "tasks.ext-no-legacy-capability", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: modern,
	Title:  "The old tasks capability is still advertised",
	Checks: "The result of server/discover has no capabilities.tasks.",
	Why:    "It promises methods and parameters that this revision does not have.",
	Fix:    "Declare io.modelcontextprotocol/tasks under capabilities.extensions instead.",
	Check: func(p *rule.Pass) {
		for x := range replied(p, "server/discover") {
			if x.Result() != nil {
				if p.Saw(); x.Reply.Get("result", "capabilities", "tasks") != nil {
					p.Reportf(x, "advertised", "server/discover advertises capabilities.tasks.").Showing(jsonvalue.Text(x.Reply.Get("result", "capabilities")))
				}
			}
		}
	},
}
