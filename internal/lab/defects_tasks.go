package lab

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Defects of tasks, in the core of 2025-11-25 and as the later extension.

// setTask makes a Tamper hook that sets a member of the task in a method's results.
func setTask(method, member string, value any) func(*Call, object) {
	return func(c *Call, message object) {
		if jsonvalue.Has(message, "result", "task") {
			setResult(method, "/task/"+member, value)(c, message)
		} else if jsonvalue.Has(message, "result", "taskId") {
			setResult(method, "/"+member, value)(c, message)
		}
	}
}

// showingAs makes a Tamper hook after which tasks/get shows one status as another.
func showingAs(status, shown string) func(*Call, object) {
	return onResult("tasks/get", func(task object) {
		if task["status"] == status {
			task["status"] = shown
		}
	})
}

// failingInternally makes a Tamper hook after which every error of a method is -32603.
func failingInternally(method string) func(*Call, object) {
	return onResponse(method, func(response object) {
		if err := jsonvalue.Object(response, "error"); err != nil {
			err["code"] = jsonrpc.InternalError
		}
	})
}

// onTaskMethod makes a Setup hook that replaces what a method does with the task that it names.
func onTaskMethod(method string, use func(*Call, *labTask) (object, *failure)) func(*Server) {
	return func(s *Server) { s.handlers[method] = onTask(use) }
}

func assumeTasksExtension(c *Call) { c.assume("extensions", protocol.TasksExtension) }

// answerReports makes an Intercept hook that gives a fixed result to write_report when it is called as a task, or when it is not.
func answerReports(asTask bool, result object) func(*Call) bool {
	return onCall("write_report", func(c *Call) bool {
		fits := c.Revision == protocol.Nov2025 && c.Message.Has("params", "task") == asTask
		if fits {
			c.Reply(result)
		}
		return fits
	})
}

func countTaskIDs(s *Server) {
	var count atomic.Int64
	s.taskStore.newID = func() string { return fmt.Sprint("task-", count.Add(1)) }
}

// samplingAsTask makes a Setup hook after which suggest_title creates a task on a client that hosts
// them, and then does this instead of following it.
func samplingAsTask(then func(c *Call, requestID any)) func(*Server) {
	return runningAs("suggest_title", func(c *Call) (object, *failure) {
		if params := samplingParams("a note"); answer.HostsTasks(c.clientCapabilities(), sampleMethod) {
			params["task"] = object{}
			if response := c.Ask(sampleMethod, params); response != nil {
				then(c, response.ID)
			}
		}
		return textResult("Title: none"), nil
	})
}

// hideSessions puts every client into the newest session, without telling it.
func hideSessions(_ *Server, next http.Handler) http.Handler {
	var newest atomic.Value
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, opened := newest.Load().(string); opened && r.Header.Get(protocol.HeaderVersion) != "" {
			r.Header.Set(protocol.HeaderSession, id)
		}
		next.ServeHTTP(sessionHider{w, &newest}, r)
	})
}

type sessionHider struct {
	http.ResponseWriter
	newest *atomic.Value
}

func (h sessionHider) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h sessionHider) WriteHeader(status int) {
	if id := h.Header().Get(protocol.HeaderSession); id != "" {
		h.newest.Store(id)
		h.Header().Del(protocol.HeaderSession)
	}
	h.ResponseWriter.WriteHeader(status)
}

func taskDefects() []*Defect {
	return []*Defect{
		{Name: "tasks-undeclared", Rule: "tasks.capability-declared", Tamper: setResult("initialize", "/capabilities/tasks", jsonvalue.Remove)},
		{Name: "task-param-breaks-lists", Rule: "tasks.undeclared-ignores-task-param", Intercept: func(c *Call) bool {
			refused := strings.HasSuffix(c.Message.Method, "/list") && c.Message.HasID && c.Message.Has("params", "task")
			if refused {
				c.Fail(invalidParams("Lists cannot run as tasks"))
			}
			return refused
		}},
		{Name: "task-support-unchecked", Rule: "tasks.forbidden-tool-32601", Intercept: ahead("tools/call", func(c *Call) {
			if c.Message.Text("params", "name") != "write_report" {
				delete(c.Message.Params(), "task")
			}
		})},
		{Name: "task-demanded-by-tool-error", Rule: "tasks.required-tool-32601", Intercept: answerReports(false, toolError("Call this as a task."))},
		{Name: "task-call-runs-plainly", Rule: "tasks.create-result", Intercept: answerReports(true, textResult("The report is written."))},
		{Name: "task-returned-when-done", Rule: "tasks.create-promptly", Setup: runningAs("write_report", func(c *Call) (object, *failure) {
			if c.progressToken() != nil {
				c.Send(progressNotice(c.progressToken(), progressSteps))
			}
			return textResult("The report is written."), nil
		})},
		{Name: "task-id-constant", Rule: "tasks.id-string-unique", Setup: func(s *Server) { s.taskStore.newID = func() string { return "the-report" } }},
		{Name: "task-ids-counted", Rule: "tasks.id-unguessable", Setup: countTaskIDs},
		{Name: "task-born-completed", Rule: "tasks.starts-working", Tamper: setTask("tools/call", "status", "completed")},
		{Name: "task-comes-back-to-life", Rule: "tasks.valid-transitions", Setup: onTaskMethod("tasks/get", func(c *Call, t *labTask) (object, *failure) {
			defer func() { t.status = "working" }()
			return getTask(c, t)
		})},
		{Name: "task-time-in-words", Rule: "tasks.timestamps", Tamper: setTask("tasks/get", "createdAt", "Thu Jan 01 2026")},
		{Name: "task-without-ttl", Rule: "tasks.ttl-reported", Tamper: setTask("tasks/get", "ttl", jsonvalue.Remove)},
		{Name: "waiting-task-shown-working", Rule: "tasks.input-required-status", Tamper: showingAs("input_required", "working")},
		{Name: "task-result-does-not-wait", Rule: "tasks.result-blocks", Setup: onTaskMethod("tasks/result", func(*Call, *labTask) (object, *failure) {
			return nil, &failure{code: jsonrpc.InternalError, message: "The task has no result yet"}
		})},
		{Name: "task-result-without-content", Rule: "tasks.result-is-underlying", Tamper: setResult("tasks/result", "/content", jsonvalue.Remove)},
		{Name: "task-result-names-no-task", Rule: "tasks.related-task-meta", Tamper: setResult("tasks/result", "/_meta", jsonvalue.Remove)},
		{Name: "task-named-twice", Rule: "tasks.related-task-omitted", Tamper: onResult("tasks/get", func(task object) {
			task["_meta"] = relatedTo(jsonvalue.String(task, "taskId"))
		})},
		{Name: "task-chosen-by-metadata", Rule: "tasks.param-id-wins", Intercept: ahead("tasks/get", func(c *Call) {
			if id := c.Message.Text("params", "_meta", protocol.MetaRelatedTask, "taskId"); id != "" {
				c.Message.Params()["taskId"] = id
			}
		})},
		{Name: "poll-queued-for-related-task", Rule: "tasks.param-id-wins", Intercept: func(c *Call) bool {
			return c.Message.Method == "tasks/get" && c.Message.Has("params", "_meta", protocol.MetaRelatedTask)
		}},
		{Name: "task-poll-streams", Rule: "tasks.get-without-sse", Transport: transport.Streamable, Intercept: ahead("tasks/get", func(c *Call) {
			c.Send(jsonrpc.NewNotification("notifications/message", object{"level": "debug", "data": "A task is polled."}))
		})},
		{Name: "task-list-empty", Rule: "tasks.list-complete", Tamper: setResult("tasks/list", "/tasks", []any{})},
		{Name: "task-cursor-ignored", Rule: "tasks.list-invalid-cursor", Intercept: ahead("tasks/list", func(c *Call) { delete(c.Message.Params(), "cursor") })},
		{Name: "unknown-task-internal-error", Rule: "tasks.unknown-id-32602", Tamper: failingInternally("tasks/result")},
		{Name: "ended-task-cancelled", Rule: "tasks.cancel-terminal-32602", Setup: onTaskMethod("tasks/cancel", func(_ *Call, t *labTask) (object, *failure) {
			t.status = "cancelled"
			return t.view(), nil
		})},
		{Name: "cancelled-task-completes", Rule: "tasks.cancel-sets-status", Tamper: showingAs("cancelled", "completed")},
		{Name: "task-fails-without-reason", Rule: "tasks.failed-status-message", Tamper: showingAs("completed", "failed")},
		{Name: "tasks-listed-without-sessions", Rule: "tasks.no-list-without-identity", Transport: transport.Streamable, Wrap: hideSessions},
		{Name: "client-task-undeclared", Rule: "tasks.client-capability-checked", Tamper: setQuestion("suggest_title", "/task", object{})},
		{Name: "client-task-abandoned", Rule: "tasks.requestor-polling", Setup: samplingAsTask(func(*Call, any) {})},
		{Name: "tasks-extension-too-early", Rule: "tasks.ext-inert-in-legacy", Intercept: onCall("write_report", func(c *Call) bool {
			if c.Revision == protocol.Nov2025 && jsonvalue.Has(c.clientCapabilities(), "extensions", protocol.TasksExtension) {
				c.Message.Params()["task"] = object{}
			}
			return false
		})},

		{Name: "task-for-any-client", Rule: "tasks.ext-only-if-declared", Intercept: ahead("tools/call", assumeTasksExtension)},
		{Name: "task-param-still-opts-in", Rule: "tasks.ext-legacy-opt-in-ignored", Intercept: ahead("tools/call", func(c *Call) {
			if c.Message.Has("params", "task") {
				assumeTasksExtension(c)
			}
		})},
		{Name: "missing-extension-internal-error", Rule: "tasks.ext-required-32021", Tamper: failingInternally("tools/call")},
		{Name: "poll-typed-as-task", Rule: "tasks.ext-result-type", Tamper: setResult("tasks/get", "/resultType", "task")},
		{Name: "task-without-ttl-ms", Rule: "tasks.ext-task-shape", Tamper: setTask("tools/call", "ttlMs", jsonvalue.Remove)},
		{Name: "task-not-stored", Rule: "tasks.ext-durable-on-create", Tamper: setTask("tools/call", "taskId", "not-yet-in-the-store")},
		{Name: "completed-task-without-result", Rule: "tasks.ext-get-payload", Tamper: setTask("tasks/get", "result", jsonvalue.Remove)},
		{Name: "task-with-result-failed", Rule: "tasks.ext-failed-only-protocol", Tamper: showingAs("completed", "failed")},
		{Name: "task-question-key-reused", Rule: "tasks.ext-input-keys-unique", Tamper: func(c *Call, message object) {
			if jsonvalue.Has(message, "result", "inputRequests") {
				setResult("tasks/get", "/inputRequests/"+questionKey+"/params/message", fmt.Sprint("Question ", c.Message.ID))(c, message)
			}
		}},
		{Name: "update-returns-status", Rule: "tasks.ext-update-ack", Tamper: setResult("tasks/update", "/status", "working")},
		{Name: "cancel-returns-status", Rule: "tasks.ext-cancel-ack", Tamper: setResult("tasks/cancel", "/status", "cancelled")},
		{Name: "stale-update-refused", Rule: "tasks.ext-update-ignores-stale", Setup: onTaskMethod("tasks/update", func(c *Call, t *labTask) (object, *failure) {
			if !c.Message.Has("params", "inputResponses", questionKey) {
				return nil, invalidParams("No such question is open")
			}
			return updateTask(c, t)
		})},
		{Name: "unknown-task-poll-internal-error", Rule: "tasks.unknown-id-32602", Revision: protocol.Jul2026, Tamper: failingInternally("tasks/get")},
		{Name: "unknown-task-update-internal-error", Rule: "tasks.ext-write-unknown-32602", Tamper: failingInternally("tasks/update")},
		{Name: "poll-without-extension", Rule: "tasks.ext-methods-need-capability", Intercept: ahead("tasks/get", assumeTasksExtension)},
		{Name: "task-subscription-without-extension", Rule: "tasks.ext-listen-needs-capability", Intercept: ahead(listenMethod, assumeTasksExtension)},
		{Name: "logs-on-task-subscription", Rule: "tasks.ext-no-progress-or-logs",
			Setup: notifyingSubscribers("notifications/message", object{"level": "info", "data": "The task is running."})},
		{Name: "extension-task-ids-counted", Rule: "tasks.id-unguessable", Revision: protocol.Jul2026, Setup: countTaskIDs},
		{Name: "task-result-lingers", Rule: "tasks.ext-result-method-gone", Tamper: failingInternally("tasks/result")},
		{Name: "old-tasks-capability-advertised", Rule: "tasks.ext-no-legacy-capability", Tamper: setResult("server/discover", "/capabilities/tasks", object{})},
	}
}
