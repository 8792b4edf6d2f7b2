package lab

import (
	"crypto/rand"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

const (
	maxTasks = 128
	taskTTL  = 60_000
	taskTime = "2026-01-01T12:00:00Z"
)

// taskStore holds the newest tasks. They advance when the client asks, never with time.
type taskStore struct {
	mu    sync.Mutex
	tasks []*labTask
	newID func() string
}

type labTask struct {
	id, status string
	// owner is nil from 2026-07-28, when the id alone grants access.
	owner *session
	// asks is true if the task needs the user's name before it can end.
	asks   bool
	result object
	// token is the progress token of the call that created it, if any.
	token any
}

func addTasks(s *Server) {
	s.taskStore.newID = rand.Text
	s.declare(func(revision string, capabilities object) {
		if revision == protocol.Nov2025 {
			capabilities["tasks"] = schemaOf(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`)
		} else if protocol.Modern(revision) {
			capabilities["extensions"] = jsonvalue.With(capabilities["extensions"], []string{protocol.TasksExtension}, object{})
		}
	})
	s.handlers["tasks/get"], s.handlers["tasks/update"], s.handlers["tasks/cancel"] = onTask(getTask), onTask(updateTask), onTask(cancelTask)
	s.handlers["tasks/result"], s.handlers["tasks/list"] = taskResult, listTasks
	s.tools = append(s.tools, &tool{name: "write_report", description: "Write a report on a topic, as a task.", task: true,
		input: schemaOf(`{"type":"object","properties":{"topic":{"type":"string"}},"required":["topic"]}`),
		run: func(_ *Call, arguments object) (object, *failure) {
			if arguments["topic"] == "" {
				return toolError("The topic is empty."), nil
			}
			return textResult("The report is written."), nil
		}})
}

func (c *Call) needTasksExtension() *failure {
	if protocol.Modern(c.Revision) && jsonvalue.Get(c.clientCapabilities(), "extensions", protocol.TasksExtension) == nil {
		return missingCapability(object{"extensions": object{protocol.TasksExtension: object{}}})
	}
	return nil
}

func (c *Call) taskOwner() *session {
	if protocol.Modern(c.Revision) {
		return nil
	}
	return c.session
}

// runTool runs a tool, as a task if it is one of those and the revision has tasks.
func (c *Call) runTool(t *tool, arguments object) (object, *failure) {
	if c.Revision == protocol.Nov2025 && t.task != c.Message.Has("params", "task") {
		return nil, &failure{code: jsonrpc.MethodNotFound, message: "The tool's taskSupport does not allow this call"}
	}
	result, err := t.run(c, arguments)
	if !t.task || c.Revision < protocol.Nov2025 || err != nil {
		return result, err
	}
	if err := c.needTasksExtension(); err != nil {
		return nil, err
	}
	store := &c.Server.taskStore
	created := &labTask{id: store.newID(), status: "working", owner: c.taskOwner(), asks: offersForms(c.clientCapabilities()), result: result, token: c.progressToken()}
	store.mu.Lock()
	defer store.mu.Unlock()
	store.tasks = append(store.tasks[max(0, len(store.tasks)+1-maxTasks):], created)
	if view := created.view(); created.owner == nil {
		view["resultType"] = "task"
		return view, nil
	}
	return object{"task": created.view()}, nil
}

func (t *labTask) view() object {
	view := object{"taskId": t.id, "status": t.status, "createdAt": taskTime, "lastUpdatedAt": taskTime}
	if t.owner == nil {
		view["ttlMs"], view["pollIntervalMs"] = taskTTL, 0
	} else {
		view["ttl"] = taskTTL
	}
	if t.status == "failed" {
		view["statusMessage"] = "The tool failed."
	}
	return view
}

func relatedTo(taskID string) object {
	return object{protocol.MetaRelatedTask: object{"taskId": taskID}}
}

func (t *labTask) progress(done int) object {
	notice := progressNotice(t.token, done)
	jsonvalue.Object(notice, "params")["_meta"] = relatedTo(t.id)
	return notice
}

func (t *labTask) finish() {
	switch {
	case protocol.TaskEnded(t.status):
	case t.owner != nil && t.result["isError"] == true:
		t.status = "failed"
	default:
		t.status = "completed"
	}
}

// onTask makes a handler that runs on the task which the request names, with the store locked.
func onTask(use func(*Call, *labTask) (object, *failure)) handler {
	return func(c *Call) (object, *failure) {
		if err := c.needTasksExtension(); err != nil {
			return nil, err
		}
		store, id := &c.Server.taskStore, c.Message.Text("params", "taskId")
		store.mu.Lock()
		defer store.mu.Unlock()
		at := slices.IndexFunc(store.tasks, func(t *labTask) bool { return t.id == id && t.owner == c.taskOwner() })
		if at < 0 {
			return nil, invalidParams("Unknown task")
		}
		return use(c, store.tasks[at])
	}
}

func getTask(_ *Call, t *labTask) (object, *failure) {
	if !t.asks {
		t.finish()
	} else if t.status == "working" {
		t.status = "input_required"
	}
	view := t.view()
	if t.owner == nil && t.status == "input_required" {
		view["inputRequests"] = object{questionKey: object{"method": elicitMethod, "params": nameForm()}}
	} else if t.owner == nil && t.status == "completed" {
		view["result"] = jsonvalue.With(t.result, []string{"resultType"}, "complete")
	}
	return view, nil
}

func updateTask(c *Call, t *labTask) (object, *failure) {
	if c.Message.Has("params", "inputResponses", questionKey) {
		t.finish()
	}
	return object{}, nil
}

func cancelTask(_ *Call, t *labTask) (object, *failure) {
	ended := protocol.TaskEnded(t.status)
	if !ended {
		t.status, t.result = "cancelled", toolError("The task was cancelled.")
	}
	switch {
	case t.owner == nil:
		return object{}, nil
	case ended:
		return nil, invalidParams("The task has ended")
	}
	return t.view(), nil
}

func taskResult(c *Call) (object, *failure) {
	related, asks := relatedTo(c.Message.Text("params", "taskId")), false
	if _, err := onTask(func(_ *Call, t *labTask) (object, *failure) {
		if t.token != nil && !protocol.TaskEnded(t.status) {
			c.Send(t.progress(1))
		}
		asks = t.asks && !protocol.TaskEnded(t.status)
		if asks {
			t.status = "input_required"
		}
		return nil, nil
	})(c); err != nil {
		return nil, err
	}
	if form := nameForm(); asks {
		form["_meta"] = related
		c.Ask(elicitMethod, form)
	}
	return onTask(func(_ *Call, t *labTask) (object, *failure) {
		t.finish()
		return jsonvalue.Object(jsonvalue.With(t.result, []string{"_meta"}, related)), nil
	})(c)
}

func listTasks(c *Call) (object, *failure) {
	if c.Message.Has("params", "cursor") {
		return nil, invalidParams("Unknown cursor")
	}
	store, views := &c.Server.taskStore, []any{}
	store.mu.Lock()
	defer store.mu.Unlock()
	for _, t := range store.tasks {
		if t.owner == c.session {
			views = append(views, t.view())
		}
	}
	return object{"tasks": views}, nil
}
