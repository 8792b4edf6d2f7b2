package tasks

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Tasks as an extension, from 2026-07-28: their shape, and reading, updating and cancelling them.

var extensionLifecycleRules = []*rule.Rule{
	extResultType, extTaskShape, extDurable, extPayload, extFailedOnlyProtocol, extKeysUnique, extIgnoresStale,
	emptyAcknowledgment("tasks.ext-update-ack", "tasks/update", "#task-update-requests"),
	emptyAcknowledgment("tasks.ext-cancel-ack", "tasks/cancel", "#task-cancellation"),
}

var extResultType = &rule.Rule{
	ID: "tasks.ext-result-type", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#polymorphic-results", Revisions: check.Modern,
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
				p.Expect(kind == "complete", x, "not complete", "The result of %s has the resultType %.20q.", check.Describe(x), kind).Everywhere()
			case x.Method == "tools/call" && x.Reply.Has("result", "taskId") && !x.Reply.Has("result", "content"):
				p.Expect(kind == "task", x, "not task", "A result that creates a task has the resultType %.20q.", kind).AnyTool()
			}
		}
	},
}

var extTaskShape = taskShaped(&rule.Rule{
	ID: "tasks.ext-task-shape", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#tasks", Revisions: check.Modern,
	Title:  "A task has the wrong shape",
	Checks: "A task has taskId, status, ISO 8601 createdAt and lastUpdatedAt, and ttlMs or null, directly in the result.",
	Why:    "Clients reject the task, while its work runs on.",
	Fix:    "Correct the member that the finding names. The nested task object and ttl are those of 2025-11-25.",
	Needs:  "a task",
	Check:  checkTaskTimes,
}, shape.Claim{Topic: "task"}, shape.Claim{Topic: "task-id"}, shape.Claim{Topic: "task-timestamps"})

var extDurable = &rule.Rule{
	ID: "tasks.ext-durable-on-create", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-creation", Revisions: check.Modern,
	Title:  "A new task cannot be read yet",
	Checks: "A tasks/get right after a task was returned does not fail with -32602.",
	Why:    "The client takes the error to mean that the task is gone, and gives up.",
	Fix:    "Return the task only once it is in the store.",
	Needs:  "a task",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).created {
			for x := range p.Sent() {
				if x.After >= view.Message.Order {
					if x.Method == "tasks/get" && x.Sound() && taskParam(x) == view.id && declaresTasks(x) && check.Judgeable(p, x) {
						p.Expect(!x.Reply.HasCode(jsonrpc.InvalidParams), x, "unknown", "tasks/get does not know a task that was just returned.")
					}
					break
				}
			}
		}
	},
}

var extPayload = &rule.Rule{
	ID: "tasks.ext-get-payload", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-polling", Revisions: check.Modern,
	Title:  "tasks/get lacks what the task's status promises",
	Checks: "tasks/get has valid inputRequests when input is required, the tool's result when completed, and an error when failed.",
	Why:    "There is no other way to get them, so the task is useless to the client.",
	Fix:    "Put inputRequests, result or error beside the status.",
	Needs:  "a task that ends or asks for input",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).views {
			member := map[string]string{"input_required": "inputRequests", "completed": "result", "failed": "error"}[view.status]
			if member != "" && view.via("tasks/get") {
				p.Expect(jsonvalue.Object(view.task, member) != nil, view.x, member, "A task with the status %q has no %s.", view.status, member)
			}
		}
		for _, outcome := range TaskOutcomes(p) {
			problem := outcomeProblem(p.Trace.Revision, outcome)
			p.Expect(problem == "", outcome, "not a tool's result", "In the result of the task, %s.", problem)
		}
		for q := range questions.Of(p, "") {
			if x := q.Message.Answers; x != nil && x.Method == "tasks/get" {
				valid := q.Method == check.RootsMethod || (q.Method == check.ElicitMethod || q.Method == check.SampleMethod) &&
					len(protocol.Find(p.Trace.Revision, q.Method).Params.Check(p.Trace.Revision, q.Params)) == 0
				q.Expect(p, valid, "invalid request", "One of a task's inputRequests is no valid elicitation, sampling or roots request.")
			}
		}
	},
}

var extFailedOnlyProtocol = &rule.Rule{
	ID: "tasks.ext-failed-only-protocol", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-execution-errors", Revisions: check.Modern,
	Title:      `A tool's own error makes its task "failed"`,
	Checks:     `A task that has a result, even one with isError, is "completed"; "failed" is for JSON-RPC errors.`,
	Why:        "Clients look for error on a failed task, so the model never reads what the tool said.",
	Fix:        `Use "completed" whenever the tool returned a result. The rule was the opposite in 2025-11-25.`,
	Needs:      "a task that ends",
	Supersedes: []string{"tasks.ext-get-payload", "tasks.failed-status-message"},
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).views {
			if view.via("tasks/get") && protocol.TaskEnded(view.status) {
				p.Expect(view.status != "failed" || view.task["result"] == nil, view.x, "has a result", `A task with a result has the status "failed".`)
			}
		}
	},
}

var extKeysUnique = &rule.Rule{
	ID: "tasks.ext-input-keys-unique", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#task-update-requests", Revisions: check.Modern,
	Title:  "A task uses one key for two questions",
	Checks: "Over a task's life, a key of inputRequests always stands for the same request.",
	Why:    "Clients skip keys that they have answered, so the task waits for ever.",
	Fix:    "Give each new question a new key.",
	Needs:  "a task that asks for input, read twice",
	Check: func(p *rule.Pass) {
		views := Of(p).views
		for i, view := range views {
			for key, request := range jsonvalue.Object(view.task, "inputRequests") {
				if earlier := firstView(views[:i], view.id, func(v taskView) bool { return jsonvalue.Has(v.task, "inputRequests", key) }); earlier != nil {
					p.Saw()
					if !jsonvalue.Equal(jsonvalue.Get(earlier.task, "inputRequests", key), request) {
						p.ReportMessagef(view.Message, "reused", "A key of a task's inputRequests came back with another request.").Everywhere()
					}
				}
			}
		}
	},
}

func emptyAcknowledgment(id, method, section string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + section, Revisions: check.Modern,
		Title:  "The result of " + method + " is not empty",
		Checks: "The result of " + method + " has no members but resultType and _meta.",
		Why:    "It only acknowledges the request. A client that reads a task's state from it may read a stale one.",
		Fix:    "Return an empty result, and let tasks/get show the state.",
		Needs:  "a successful " + method,
		Check: func(p *rule.Pass) {
			for x := range check.Replied(p, method) {
				if x.Result() != nil && offersTaskMethod(p.Trace, method) {
					p.Expect(!slices.ContainsFunc(jsonvalue.Keys(x.Result()), func(key string) bool { return key != "resultType" && key != "_meta" }),
						x, "not empty", "The result of %s has members of its own.", method)
				}
			}
		},
	}
}

var extIgnoresStale = &rule.Rule{
	ID: "tasks.ext-update-ignores-stale", Level: rule.Should, Severity: rule.Low, Cite: tasksExtensionPage + "#task-update-requests", Revisions: check.Modern,
	Title:  "An answer under an unknown key is refused",
	Checks: "tasks/update with a key that is not open succeeds on a task that is still running.",
	Why:    "A client that repeats an update after a lost response gets an error for it.",
	Fix:    "Take the keys that are open, and ignore the rest.",
	Needs:  "a task that is still running when it is updated",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tasks/update") {
			if later := Of(p).nextGet(taskParam(x), x.Reply); later != nil && !protocol.TaskEnded(later.status) &&
				x.Sent.Has("params", "inputResponses", protocol.Absent+"key") && declaresTasks(x) {
				p.Expect(x.Result() != nil, x, "refused", "tasks/update fails for a key that the task never issued.")
			}
		}
	},
}
