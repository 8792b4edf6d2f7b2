package tasks

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Tasks as part of the core, in 2025-11-25: negotiation and creation. lifecycle.go has the rest.

const tasksPage = "basic/utilities/tasks"

var taskRules = []*rule.Rule{
	tasksDeclared, tasksParamIgnored, tasksForbidden, tasksRequired, tasksCreateResult, tasksPrompt, tasksUniqueID, tasksStartWorking,
	tasksNoAnonymousList, tasksClientChecked, tasksRequestorPolls, tasksExtensionInert,
	check.Merge("A task's id has at least 8 characters, is no counter, and differs from the last in more than its end. On stdio, which has one client, this is only noted.",
		unguessableRule("tasks.id-unguessable", tasksPage+"#task-isolation-and-access-control", check.CoreTaskRevisions),
		unguessableRule("tasks.ext-id-unguessable", tasksExtensionPage+"#security-implications", check.Modern)),
}

func asTask(params scenario.Object) scenario.Object {
	return probe.WithMember(params, scenario.Object{}, "task")
}

func runsAsTask(tool scenario.Object) bool {
	return protocol.TaskSupport(tool) == "required" || protocol.TaskSupport(tool) == "optional"
}

// firstTaskCall returns the params of a call of the first allowed tool that can run as a task, or nil.
func firstTaskCall(s *rule.Session) scenario.Object {
	for _, tool := range s.AllowedTools() {
		if runsAsTask(tool) && protocol.RunsTasks(s.Revision(), s.Server()) {
			if params := probe.TimedCall(s, tool, 0); params != nil {
				return params
			}
			// A task does not hold up the connection, however slow it says it is.
			return probe.SimplestCall(tool)
		}
	}
	return nil
}

// taskCalls yields the answered valid calls on a server that runs tasks, each with its tool's taskSupport.
func taskCalls(p *rule.Pass, augmented bool) iter.Seq2[*scenario.Exchange, string] {
	return func(yield func(*scenario.Exchange, string) bool) {
		for x := range check.Replied(p, "tools/call") {
			support := protocol.TaskSupport(p.Trace.Server.Tool(x.Tool))
			if x.Sent.Has("params", "task") == augmented && (augmented || support == "required") && protocol.RunsTasks(p.Trace.Revision, p.Trace.Server) &&
				toolinfo.ValidCall(p.Trace.Server, x) && !yield(x, support) {
				return
			}
		}
	}
}

var tasksDeclared = &rule.Rule{
	ID: "tasks.capability-declared", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#capabilities", Revisions: check.CoreTaskRevisions,
	Title:  "The server creates tasks without declaring them",
	Checks: "A server that answers with a task has declared the tasks capability.",
	Why:    "Clients must not ask such a server for tasks, so the feature is never used.",
	Fix:    "Declare tasks.requests.tools.call in the result of initialize.",
	Needs:  "a task",
	Probe: func(s *rule.Session) {
		if !s.Server().Declares("tasks") {
			if at := slices.IndexFunc(s.AllowedTools(), runsAsTask); at >= 0 {
				if params := probe.TimedCall(s, s.AllowedTools()[at], 0); params != nil {
					s.Request("tools/call", asTask(params))
				}
			}
		}
	},
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).created {
			p.Expect(p.Trace.Server.Declares("tasks"), view.x, "undeclared", "The server returned a task, but declares no tasks capability.").Everywhere()
		}
	},
}

var tasksParamIgnored = &rule.Rule{
	ID: "tasks.undeclared-ignores-task-param", Level: rule.Must, Severity: rule.Low, Cite: tasksPage + "#task-support-and-handling", Revisions: check.CoreTaskRevisions,
	Title:  "A task parameter breaks a request that has no task support",
	Checks: "A list request that works also works, in the normal way, with params.task added. The severity is low, as clients should not send it there.",
	Why:    "Support is declared for each type of request, and clients may count on the parameter being harmless elsewhere.",
	Fix:    "Ignore params.task on requests for which task support is not declared.",
	Needs:  "a list method that works",
	Probe: func(s *rule.Session) {
		for _, listing := range protocol.Listings {
			if !s.Server().Declares(listing.Capability) {
				continue
			}
			control := s.Request(listing.Method, nil)
			if control.Result() != nil {
				s.Request(listing.Method, asTask(nil))
				return
			}
		}
	},
	Check: func(p *rule.Pass) {
		var control *scenario.Exchange
		for x := range p.Sent() {
			switch {
			case !strings.HasSuffix(x.Method, "/list") || !x.Sound() || !check.Judgeable(p, x):
			case len(x.Sent.Params()) == 0 && x.Result() != nil:
				control = x
			case control != nil && control.Method == x.Method && jsonvalue.Equal(x.Sent.Params(), asTask(nil)):
				p.Expect(x.Result() != nil && protocol.KindOf(p.Trace.Revision, x) == protocol.Complete, x, "not ignored", "%s is not answered normally once it has params.task.", x.Method).Everywhere()
			}
		}
	},
}

var tasksForbidden = &rule.Rule{
	ID: "tasks.forbidden-tool-32601", Level: rule.Should, Severity: rule.Low, Cite: tasksPage + "#tool-level-negotiation", Revisions: check.CoreTaskRevisions,
	Title:      "A tool without task support does not refuse a task with -32601",
	Checks:     `On a server that runs tasks, a task call of a tool whose taskSupport is absent or "forbidden" fails with -32601.`,
	Why:        "The client cannot tell that it should call the tool plainly, and the tool may have run all the same.",
	Fix:        "Check the tool's taskSupport before running it.",
	Needs:      "a server that runs tasks, and an allowed tool that does not",
	Supersedes: []string{"jsonrpc.invalid-params"},
	Probe: func(s *rule.Session) {
		if protocol.RunsTasks(s.Revision(), s.Server()) {
			for _, params := range probe.BriefCalls(s, 1, func(tool scenario.Object) bool { return !runsAsTask(tool) }) {
				s.Request("tools/call", asTask(params))
			}
		}
	},
	Check: func(p *rule.Pass) {
		for x, support := range taskCalls(p, true) {
			if support == "" || support == "forbidden" {
				expectTaskError(p, x, jsonrpc.MethodNotFound, "A task call of a tool without task support").AnyTool().Cause = "not refused"
			}
		}
	},
}

var tasksRequired = &rule.Rule{
	ID: "tasks.required-tool-32601", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#tool-level-negotiation", Revisions: check.CoreTaskRevisions,
	Title:  "A tool that needs a task does not refuse a plain call with -32601",
	Checks: `A plain call of a tool whose taskSupport is "required" fails with -32601. The specification also mentions -32600, which is only noted.`,
	Why:    "The client cannot tell that it should call again as a task.",
	Fix:    `Answer with the JSON-RPC error -32601, or declare taskSupport as "optional".`,
	Needs:  "an allowed tool that requires a task",
	Check: func(p *rule.Pass) {
		for x := range taskCalls(p, false) {
			if protocol.KindOf(p.Trace.Revision, x) == protocol.CreatedTask {
				continue
			}
			f := expectTaskError(p, x, jsonrpc.MethodNotFound, "A plain call of a tool that requires a task").AnyTool()
			if x.Reply.HasCode(jsonrpc.InvalidRequest) {
				f.At(rule.Info)
			}
		}
	},
}

var tasksCreateResult = taskShaped(&rule.Rule{
	ID: "tasks.create-result", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#result-retrieval", Revisions: check.CoreTaskRevisions,
	Title:  "A task call is not answered with a task",
	Checks: "A task call of a tool that supports tasks is refused, or answered with a well-formed task object.",
	Why:    "The client expects an id to poll, and rejects any other result.",
	Fix:    "Return {task: ...} at once, and hand the tool's result out through tasks/result.",
	Needs:  "an allowed tool that supports tasks",
	Probe:  probeCoreTask,
	Check: func(p *rule.Pass) {
		for x, support := range taskCalls(p, true) {
			if (support == "required" || support == "optional") && x.Succeeded() {
				p.Expect(x.Reply.Has("result", "task"), x, "no task", "A task call was answered with an ordinary result.")
			}
		}
	},
}, shape.Claim{Method: "tools/call", Topic: "task"})

// slowCreation is how long the creation of a task may take before it looks like the work itself.
const slowCreation = 2 * time.Second

var tasksPrompt = &rule.Rule{
	ID: "tasks.create-promptly", Level: rule.Should, Severity: rule.Info, Cite: tasksPage + "#result-retrieval", Revisions: check.CoreTaskRevisions,
	Title:  "A task is returned only after its work is done",
	Checks: "The task comes back before progress reaches its total, and within two seconds if it then turns out to have ended. This is advice.",
	Why:    "The client waits as long as for a plain call, and may time out without an id to come back to.",
	Fix:    "Start the work in the background, and return the task at once.",
	Needs:  "a task",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).created {
			next := Of(p).nextGet(view.id, view.Message)
			done := view.x.Latency > slowCreation && next != nil && next.status == "completed"
			for m := range check.Notices(p, check.ProgressMethod) {
				done = done || m.Concerns == view.x && m.Order < view.Message.Order && jsonvalue.Equal(m.Get("params", "progress"), m.Get("params", "total"))
			}
			p.Expect(!done, view.x, "late", "The work was done before the task was returned.")
		}
	},
}

var tasksUniqueID = taskShaped(&rule.Rule{
	ID: "tasks.id-string-unique", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#task-id-requirements", Revisions: check.CoreTaskRevisions,
	Title:  "A task's id is not a string of its own",
	Checks: "Each taskId is a string, and no two tasks have the same.",
	Why:    "The client reads or cancels the wrong task.",
	Fix:    "Make a new random id for each task.",
	Needs:  "two tasks",
	Check: func(p *rule.Pass) {
		created := Of(p).created
		for i := 1; i < len(created); i++ {
			earlier := firstView(created[:i], created[i].id, func(v taskView) bool { return v.x.Connection == created[i].x.Connection })
			p.Expect(earlier == nil, created[i].x, "repeated", "Two calls were given the same taskId.")
		}
	},
}, shape.Claim{Topic: "task-id"})

var tasksStartWorking = &rule.Rule{
	ID: "tasks.starts-working", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#task-status-lifecycle", Revisions: check.CoreTaskRevisions,
	Title:  `A new task is not "working"`,
	Checks: `The task in the response that creates it has the status "working".`,
	Why:    "Clients that follow the status from its start miss the change that they wait for.",
	Fix:    "Return the task as it was created, even if the work has ended since.",
	Needs:  "a task",
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).created {
			if protocol.TaskEnded(view.status) || view.status == "input_required" || view.status == "working" {
				p.Expect(view.status == "working", view.x, "other status", "A new task has the status %q.", view.status)
			}
		}
	},
}

var tasksNoAnonymousList = &rule.Rule{
	ID: "tasks.no-list-without-identity", Level: rule.Should, Severity: rule.Info, Cite: tasksPage + "#task-isolation-and-access-control",
	Revisions: check.CoreTaskRevisions,
	Title:     "Tasks can be listed though clients cannot be told apart",
	Checks:    "An HTTP server that uses neither credentials nor sessions does not declare tasks.list. This is advice.",
	Why:       "Every client can list, and then read, the tasks of all others.",
	Fix:       "Stop declaring tasks.list, or bind tasks to an authenticated caller.",
	Needs:     "an HTTP server that declares tasks.list",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("initialize") {
			if p.Trace.Transport == transport.Streamable && x.HTTP != nil && x.Reply.Has("result", "capabilities", "tasks", "list") {
				p.Expect(len(p.Trace.Credentials) > 0 || x.HTTP.Header.Get(protocol.HeaderSession) != "", x, "anonymous",
					"The server declares tasks.list, but has neither sessions nor authorization.").Showing(jsonvalue.Text(x.Reply.Get("result", "capabilities", "tasks")))
			}
		}
	},
}

var tasksClientChecked = &rule.Rule{
	ID: "tasks.client-capability-checked", Level: rule.Should, Severity: rule.Low, Cite: tasksPage + "#capability-negotiation", Revisions: check.CoreTaskRevisions,
	Title:    "The server asks for a task of a client that has none",
	Checks:   "A request of the server has params.task only if the client declared task support for that method.",
	Why:      "The client answers with a plain result, where the server expects a task.",
	Fix:      "Check tasks.requests in the client's capabilities first.",
	Needs:    "a sampling or elicitation request",
	ProbedBy: "sampling.request-shape",
	Check: func(p *rule.Pass) {
		for q := range questions.Of(p, "") {
			if q.Client != nil && (q.Method == check.SampleMethod || q.Method == check.ElicitMethod) {
				q.Expect(p, q.Params["task"] == nil || answer.HostsTasks(q.Client, q.Method), "undeclared", "The server sent %s as a task, which the client did not declare.", q.Method)
			}
		}
	},
}

// probeTaskHost connects as a client that hosts tasks, and that also declares the later extension.
func probeTaskHost(s *rule.Session) {
	asks := func(tool scenario.Object) bool {
		return probe.ElicitationHint.Fits(tool) || probe.SamplingHint.Fits(tool)
	}
	taskCall := firstTaskCall(s)
	if !s.Server().Declares("tasks") || taskCall == nil && probe.BriefCalls(s, 1, asks) == nil {
		return
	}
	capabilities := probe.WithMember(protocol.DefaultCapabilities(s.Revision()), scenario.Object{}, "extensions", protocol.TasksExtension)
	capabilities["tasks"] = jsonvalue.MustParse(`{"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}`)
	isNew := questions.DeclareAndRelist(s, capabilities)
	calls := probe.BriefCalls(s, probe.MaxHintedTools, asks)
	// A tool that only such a client gets is the likeliest to create a task, though it may say that it polls.
	for _, tool := range s.AllowedTools() {
		if isNew(tool) && asks(tool) {
			calls = []scenario.Object{probe.SimplestCall(tool)}
			break
		}
	}
	for _, params := range calls {
		x := s.Request("tools/call", params)
		if x.Reply == nil {
			return
		}
	}
	if tool := s.Server().Tool(toolinfo.Name(taskCall)); protocol.TaskSupport(tool) == "required" || tool != nil && probe.TimedCall(s, tool, 0) != nil {
		s.Request("tools/call", taskCall)
	}
}

var tasksRequestorPolls = &rule.Rule{
	ID: "tasks.requestor-polling", Level: rule.Should, Severity: rule.Low, Cite: tasksPage + "#getting-tasks", Revisions: check.CoreTaskRevisions,
	Title:  "The server abandons a task that it created",
	Checks: "A call that creates a task on the client does not succeed before the server has polled, awaited or cancelled that task.",
	Why:    "The user or the model does work whose result is never collected.",
	Fix:    "Poll tasks/get at the given pollInterval until the task ends, or call tasks/result.",
	Needs:  "a task that the server creates on the client",
	Probe:  probeTaskHost,
	Check: func(p *rule.Pass) {
		for q := range questions.Of(p, "") {
			call := q.Message.During
			if q.Params["task"] == nil || call == nil || !call.Succeeded() || call.Reply.Order < q.Message.Order || protocol.KindOf(p.Trace.Revision, call) != protocol.Complete {
				continue
			}
			if response := questions.ResponseTo(p.Trace, q.Message); response != nil && response.Sent.Has("result", "task") {
				q.Expect(p, slices.ContainsFunc(p.Trace.Received, func(m *scenario.Message) bool {
					return m.Kind == scenario.RequestKind && m.Text("params", "taskId") == response.Sent.Text("result", "task", "taskId")
				}), "abandoned", "The call ended without the server ever asking for the task that it had created.")
			}
		}
	},
}

var tasksExtensionInert = &rule.Rule{
	ID: "tasks.ext-inert-in-legacy", Level: rule.Must, Severity: rule.Medium, Cite: tasksExtensionPage + "#backward-compatibility", Revisions: check.CoreTaskRevisions,
	Title:      "A plain call is answered with a task",
	Checks:     "A call without params.task never returns a task in this revision, even if the client declares the later tasks extension.",
	Why:        "The client expects the tool's result, and rejects the task.",
	Fix:        "Use the extension only from 2026-07-28.",
	Needs:      "a plain call by a client that declares the tasks extension",
	Supersedes: []string{"tools.call-result-shape"},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tools/call") {
			if x.Sent.Has("params", "task") {
				continue
			}
			if protocol.KindOf(p.Trace.Revision, x) == protocol.CreatedTask || x.Result()["resultType"] == "task" {
				p.Reportf(x, "unasked", "A call without params.task was answered with a task.").AnyTool()
			} else if jsonvalue.Has(p.Trace.Client, "extensions", protocol.TasksExtension) {
				p.Saw()
			}
		}
	},
}
