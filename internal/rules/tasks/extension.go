package tasks

import (
	"iter"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/subscriptions"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Tasks as the extension io.modelcontextprotocol/tasks, from 2026-07-28: negotiation, and what remains of the older form.

const tasksExtensionPage = "seps/2663-tasks-extension"

var extensionMethods = []string{"tasks/get", "tasks/update", "tasks/cancel"}

var extensionRules = []*rule.Rule{
	extOnlyIfDeclared, extRequired, extMethodsNeedCapability, extListenNeedsCapability, extNoProgress, extResultGone, extLegacyOptIn, extNoLegacyCapability,
	unknownTaskRule("tasks.ext-write-unknown-32602", rule.Should, tasksExtensionPage+"#protocol-errors", check.Modern, "tasks/update", "tasks/cancel"),
}

func declaresTasks(x *scenario.Exchange) bool {
	return jsonvalue.Has(questions.RequestCapabilities(x), "extensions", protocol.TasksExtension)
}

func optsInTheOldWay(x *scenario.Exchange) bool {
	return x.Sent.Has("params", "task") || questions.RequestCapabilities(x)["tasks"] != nil
}

func withExtension(params scenario.Object) scenario.Object {
	return protocol.WithTasksExtension(protocol.DefaultCapabilities(protocol.Jul2026), params)
}

// taskMethodParams are the params of any of the extension's methods; an update answers a key that was never issued.
func taskMethodParams(method string, task scenario.Object) scenario.Object {
	if method == "tasks/update" {
		return probe.WithMember(task, scenario.Object{"action": "decline"}, "inputResponses", protocol.Absent+"key")
	}
	return task
}

// probeExtensionErrors needs no tool, as it names a task that does not exist.
func probeExtensionErrors(s *rule.Session) {
	s.Request("server/discover", nil)
	if !protocol.RunsTasks(s.Revision(), s.Server()) {
		return
	}
	unknown := scenario.Object{"taskId": protocol.Absent + "task"}
	for _, method := range extensionMethods {
		s.Request(method, withExtension(taskMethodParams(method, unknown)))
		s.Request(method, taskMethodParams(method, unknown))
	}
	s.Request("tasks/result", withExtension(unknown))
	subscriptions.WhileListening(s, scenario.Object{"taskIds": []any{unknown["taskId"]}}, nil)
}

// probeExtensionTask looks for a tool that returns a task, follows one to its end, and cancels another.
func probeExtensionTask(s *rule.Session) {
	if !protocol.RunsTasks(s.Revision(), s.Server()) {
		return
	}
	for _, params := range probe.BriefCalls(s, probe.MaxHintedTools, probe.TaskHint.Fits) {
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
		subscriptions.Hold(s, s.NewRequest(subscriptions.ListenMethod, withExtension(scenario.Object{"notifications": scenario.Object{"taskIds": []any{kept["taskId"]}}})), finish)
		finish()
		s.Request("tasks/cancel", withExtension(taskRef(s, s.Complete("tools/call", withExtension(params)))))
		x := s.Request("tools/call", params)
		if x.Reply != nil {
			old := probe.WithMember(protocol.DefaultCapabilities(s.Revision()), scenario.Object{}, "tasks")
			s.Request("tools/call", probe.Declaring(asTask(params), old))
		}
		return
	}
}

// undeclaredCalls yields the answered calls that do not declare the extension, on a server that has
// it or that returns a task all the same.
func undeclaredCalls(p *rule.Pass) iter.Seq2[*scenario.Exchange, bool] {
	return func(yield func(*scenario.Exchange, bool) bool) {
		for x := range check.Replied(p, "tools/call") {
			isTask := protocol.KindOf(p.Trace.Revision, x) == protocol.CreatedTask
			if !declaresTasks(x) && (isTask || protocol.RunsTasks(p.Trace.Revision, p.Trace.Server)) && !yield(x, isTask) {
				return
			}
		}
	}
}

func makesTasks(p *rule.Pass, tool string) bool {
	return slices.ContainsFunc(Of(p).created, func(v taskView) bool { return v.x.Tool == tool })
}

var extOnlyIfDeclared = &rule.Rule{
	ID: "tasks.ext-only-if-declared", Level: rule.Must, Severity: rule.High, Cite: tasksExtensionPage + "#capability-negotiation", Revisions: check.Modern,
	Title:      "A task is returned to a client that cannot follow it",
	Checks:     "A task is returned only if that very request declares the tasks extension.",
	Why:        "An ordinary client rejects the result, while the work runs on.",
	Fix:        "Check each request's capabilities, and run the tool to its end or fail with -32021.",
	Needs:      "an allowed tool that returns a task",
	Supersedes: []string{"jsonrpc.result-type-known", "lifecycle.undeclared-capability-unused"},
	Probe:      probeExtensionTask,
	Check: func(p *rule.Pass) {
		for x, isTask := range undeclaredCalls(p) {
			if !optsInTheOldWay(x) && makesTasks(p, x.Tool) {
				p.Expect(!isTask, x, "undeclared", "A request that does not declare the tasks extension was answered with a task.").AnyTool()
			}
		}
	},
}

var extLegacyOptIn = &rule.Rule{
	ID: "tasks.ext-legacy-opt-in-ignored", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: check.Modern,
	Title:      "The old way of asking for a task still works",
	Checks:     "A call with params.task or the old tasks capability, but without the extension, does not return a task.",
	Why:        "Such a client knows only the old methods and shapes, and cannot follow the task.",
	Fix:        "Treat both as unknown members from 2026-07-28.",
	Needs:      "an allowed tool that returns a task",
	Supersedes: []string{"jsonrpc.result-type-known", "lifecycle.undeclared-capability-unused", "tools.call-result-shape"},
	Check: func(p *rule.Pass) {
		for x, isTask := range undeclaredCalls(p) {
			// Where a call that asks for nothing gets a task too, the opt-in is not the cause.
			always := slices.ContainsFunc(Of(p).created, func(v taskView) bool { return !declaresTasks(v.x) && !optsInTheOldWay(v.x) })
			honoured := isTask || x.Reply.Has("result", "task", "taskId")
			if optsInTheOldWay(x) && !always && (honoured || makesTasks(p, x.Tool)) {
				p.Expect(!honoured, x, "honoured", "A call that opts in as in 2025-11-25 was answered with a task.").AnyTool()
			}
		}
	},
}

var extRequired = &rule.Rule{
	ID: "tasks.ext-required-32021", Level: rule.Must, Severity: rule.Low, Cite: tasksExtensionPage + "#capability-negotiation", Revisions: check.Modern,
	Title:      "A call that needs the tasks extension does not say so",
	Checks:     "If a call returns a task with the extension and an error without it, that error is -32021 and names the extension in data.requiredCapabilities.",
	Why:        "The client cannot tell its user, or itself, what is missing.",
	Fix:        `Fail with -32021 and data {"requiredCapabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}}}.`,
	Needs:      "an allowed tool that runs only as a task",
	Supersedes: []string{"lifecycle.missing-capability-error"},
	Check: func(p *rule.Pass) {
		for x := range undeclaredCalls(p) {
			if x.Reply.IsError() && slices.ContainsFunc(Of(p).created, func(v taskView) bool {
				return v.x.Tool == x.Tool && jsonvalue.Equal(toolinfo.Arguments(v.x.Sent), toolinfo.Arguments(x.Sent)) &&
					jsonvalue.Equal(questions.RequestCapabilities(v.x), probe.WithMember(questions.RequestCapabilities(x), scenario.Object{}, "extensions", protocol.TasksExtension))
			}) {
				p.Expect(x.Reply.HasCode(jsonrpc.MissingCapability) && x.Reply.Has("error", "data", "requiredCapabilities", "extensions", protocol.TasksExtension),
					x, "not named", "Without the tasks extension the call fails, but not with a -32021 that names the extension.").AnyTool()
			}
		}
	},
}

var extMethodsNeedCapability = &rule.Rule{
	ID: "tasks.ext-methods-need-capability", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#protocol-errors", Revisions: check.Modern,
	Title:  "A task method works without the extension",
	Checks: "tasks/get, tasks/update and tasks/cancel fail with -32021 if the request does not declare the extension. For an unknown task -32602 will do.",
	Why:    "A client of the older form of tasks is handed results in a shape that it misreads.",
	Fix:    "Check the request's capabilities in each task method.",
	Needs:  "a server that declares the tasks extension",
	Probe:  probeExtensionErrors,
	Check: func(p *rule.Pass) {
		for _, method := range extensionMethods {
			for x := range check.Replied(p, method) {
				switch {
				case declaresTasks(x) || optsInTheOldWay(x) || !offersTaskMethod(p.Trace, method):
				case x.Reply.HasCode(jsonrpc.InvalidParams) && Of(p).Creator(taskParam(x)) == nil:
					p.Saw()
				default:
					expectTaskError(p, x, jsonrpc.MissingCapability, method+" without the extension").Everywhere()
				}
			}
		}
	},
}

var extListenNeedsCapability = &rule.Rule{
	ID: "tasks.ext-listen-needs-capability", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-status-notifications", Revisions: check.Modern,
	Title:  "Tasks can be subscribed to without the extension",
	Checks: "subscriptions/listen with taskIds fails with -32021 if the request does not declare the extension. An acknowledgment that grants no task is low.",
	Why:    "The client waits for notifications that it cannot read, or that never come.",
	Fix:    "Check the request's capabilities when its filter has taskIds.",
	Needs:  "a server that declares the tasks extension",
	Check: func(p *rule.Pass) {
		for _, sub := range subscriptions.Of(p) {
			switch {
			case !subscriptions.OptsInto(sub.Filter(), "taskIds") || declaresTasks(sub.Exchange) || !offersTaskMethod(p.Trace, subscriptions.ListenMethod):
			case len(sub.Notices) > 0:
				f := p.Reportf(sub.Exchange, "accepted", "A subscription to tasks without the extension is acknowledged, not refused with -32021.").Showing(rule.Quote(sub.Notices[0]))
				if !subscriptions.OptsInto(sub.Notices[0].Get("params", "notifications"), "taskIds") {
					f.At(rule.Low) // it grants nothing
				}
			case !sub.Reply.HasCode(jsonrpc.MethodNotFound):
				expectTaskError(p, sub.Exchange, jsonrpc.MissingCapability, "A subscription to tasks without the extension")
			}
		}
	},
}

var extNoProgress = &rule.Rule{
	ID: "tasks.ext-no-progress-or-logs", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-status-notifications", Revisions: check.Modern,
	Title:      "A task's subscription carries progress or logs",
	Checks:     "A subscription with taskIds carries no notifications/progress and no notifications/message.",
	Why:        "Both belong to a request that is running, so the client cannot place them.",
	Fix:        "Report a task's progress in its statusMessage.",
	Needs:      "a subscription to a task",
	Supersedes: []string{"logging.request-stream-only", "progress.token-from-active-request", "http.sse-notifications-related"},
	Check: func(p *rule.Pass) {
		for _, sub := range subscriptions.Of(p) {
			for _, m := range sub.Notices {
				if subscriptions.OptsInto(sub.Filter(), "taskIds") {
					p.Saw()
					if m.Method == check.ProgressMethod || m.Method == "notifications/message" {
						p.ReportMessagef(m, "on the stream", "A subscription to a task carried %s.", m.Method).Everywhere()
					}
				}
			}
		}
	},
}

var extResultGone = &rule.Rule{
	ID: "tasks.ext-result-method-gone", Level: rule.Must, Severity: rule.Low, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: check.Modern,
	Title:  "tasks/result does not get -32601",
	Checks: "On a server with the tasks extension, tasks/result fails with -32601.",
	Why:    "A client of the older form of tasks learns from the code that the method is gone.",
	Fix:    "Serve tasks/result only in 2025-11-25.",
	Needs:  "a server that declares the tasks extension",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tasks/result") {
			if offersTaskMethod(p.Trace, x.Method) {
				// Placed as for any unknown method, so that it folds into that finding if there is one.
				expectTaskError(p, x, jsonrpc.MethodNotFound, "tasks/result").Everywhere()
			}
		}
	},
}

var extNoLegacyCapability = &rule.Rule{
	ID: "tasks.ext-no-legacy-capability", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: check.Modern,
	Title:  "The old tasks capability is still advertised",
	Checks: "The result of server/discover has no capabilities.tasks.",
	Why:    "It promises methods and parameters that this revision does not have.",
	Fix:    "Declare io.modelcontextprotocol/tasks under capabilities.extensions instead.",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "server/discover") {
			if x.Result() != nil {
				p.Saw()
				if x.Reply.Get("result", "capabilities", "tasks") != nil {
					p.Reportf(x, "advertised", "server/discover advertises capabilities.tasks.").Showing(jsonvalue.Text(x.Reply.Get("result", "capabilities")))
				}
			}
		}
	},
}
