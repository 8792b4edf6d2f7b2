package tasks

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// What the rules on both forms of tasks share: all that a trace shows of each task.

// taskView is one sight of a task's state.
type taskView struct {
	id, status string
	task       scenario.Object
	Message    *scenario.Message
	// x is the request that it answers; nil for a notification.
	x *scenario.Exchange
}

func (v taskView) via(method string) bool { return v.x != nil && v.x.Method == method }

// askedAfter says whether the view answers a request that was sent once a message had arrived.
// Only then is it sure to be the later of the two.
func (v taskView) askedAfter(m *scenario.Message) bool { return v.x != nil && v.x.After >= m.Order }

// taskLog holds the views in the order of their arrival, and among them those of creation.
type taskLog struct{ views, created []taskView }

type taskLogKey struct{}

func Of(p *rule.Pass) *taskLog { return rule.Shared(p, taskLogKey{}, newTaskLog) }

func newTaskLog(trace *scenario.Trace) *taskLog {
	log := &taskLog{}
	add := func(m *scenario.Message, task any) taskView {
		view := taskView{jsonvalue.String(task, "taskId"), jsonvalue.String(task, "status"), jsonvalue.Object(task), m, m.Answers}
		log.views = append(log.views, view)
		return view
	}
	for _, m := range trace.Received {
		switch x := m.Answers; {
		case m.Method == "notifications/tasks/status" || m.Method == "notifications/tasks":
			add(m, m.Params())
		case x == nil || x.Reply != m || m.Result() == nil || !x.Sound() || !slices.Contains(trace.Exchanges, x):
		case x.Method == "tasks/get" || x.Method == "tasks/cancel" && !protocol.Modern(trace.Revision):
			add(m, m.Result())
		case x.Method == "tasks/list":
			for _, task := range jsonvalue.Array(m.Result(), "tasks") {
				add(m, task)
			}
		case protocol.KindOf(trace.Revision, x) != protocol.CreatedTask || strings.HasPrefix(x.Method, "tasks/"):
		case protocol.Modern(trace.Revision):
			log.created = append(log.created, add(m, m.Result()))
		default:
			log.created = append(log.created, add(m, m.Get("result", "task")))
		}
	}
	return log
}

func firstView(views []taskView, id string, fits func(taskView) bool) *taskView {
	for i, view := range views {
		if id != "" && view.id == id && (fits == nil || fits(view)) {
			return &views[i]
		}
	}
	return nil
}

// Creator returns the request that created a task in this trace, or nil.
func (l *taskLog) Creator(id string) *scenario.Exchange {
	if view := firstView(l.created, id, nil); view != nil {
		return view.x
	}
	return nil
}

// Ending returns the first view of a task with a final status, or nil.
func (l *taskLog) Ending(id string) *taskView {
	return firstView(l.views, id, func(v taskView) bool { return protocol.TaskEnded(v.status) })
}

// nextGet returns what the first tasks/get after a message showed of a task, or nil.
func (l *taskLog) nextGet(id string, after *scenario.Message) *taskView {
	return firstView(l.views, id, func(v taskView) bool { return v.via("tasks/get") && v.askedAfter(after) })
}

func taskParam(x *scenario.Exchange) string { return x.Sent.Text("params", "taskId") }

func RelatedTask(holder any) string {
	return jsonvalue.String(holder, "_meta", protocol.MetaRelatedTask, "taskId")
}

// TaskOutcomes returns the result of each finished task as if it had answered the call itself, for
// the rules on what tools return.
func TaskOutcomes(p *rule.Pass) (outcomes []*scenario.Exchange) {
	log := Of(p)
	if log.created == nil {
		return nil
	}
	for x := range p.Sent() {
		result := x.Result()
		if x.Method == "tasks/get" && result["status"] == "completed" {
			result = jsonvalue.Object(result, "result")
		} else if x.Method != "tasks/result" {
			continue
		}
		if call := log.Creator(taskParam(x)); call != nil && call.Tool != "" && result != nil && x.Sound() {
			outcome := *call
			outcome.Step, outcome.Reply = x.Step, &scenario.Message{Kind: scenario.ResponseKind, Value: scenario.Object{"result": result}}
			outcomes = append(outcomes, &outcome)
		}
	}
	return outcomes
}

// outcomeProblem returns the first way in which a task's outcome is not a tool's result, or "".
func outcomeProblem(revision string, outcome *scenario.Exchange) string {
	for _, problem := range protocol.Find(revision, "tools/call").Result.Check(revision, outcome.Result()) {
		if problem.Topic != "result-type" && problem.Topic != protocol.TopicURI {
			return problem.String()
		}
	}
	return ""
}

// taskShaped is alsoShaped for the members of a task, whose one defect shows in every method.
func taskShaped(r *rule.Rule, claimed ...shape.Claim) *rule.Rule {
	check := shape.Also(r, claimed...).Check
	r.Check = func(p *rule.Pass) {
		before := len(p.Findings)
		check(p)
		for _, f := range p.Findings[before:] {
			f.Everywhere().Cause = f.Cause[strings.LastIndex(f.Cause, ".")+1:]
		}
	}
	return r
}

func sawTask(p *rule.Pass) {
	if Of(p).views != nil {
		p.Saw()
	}
}

// expectTaskError reports a request that should have failed with a code: at the rule's severity if
// it succeeded, and as low if only the code is wrong.
func expectTaskError(p *rule.Pass, x *scenario.Exchange, code int, what string) *rule.Finding {
	if !check.Judgeable(p, x) {
		return &rule.Finding{}
	}
	if x.Succeeded() {
		return p.Reportf(x, "accepted", "%s succeeded, instead of failing with %d.", what, code)
	}
	got := check.CodeOf(x.Reply)
	if x.Result() != nil {
		got = "a result with isError"
	}
	return p.Expect(x.Reply.HasCode(code), x, "wrong code", "%s gets %s, not %d.", what, got, code).At(rule.Low)
}

// unknownTaskRule builds a rule on how some methods refuse a task that does not exist.
func unknownTaskRule(id string, level rule.Level, cite string, revisions []string, methods ...string) *rule.Rule {
	severity := rule.Medium
	if level == rule.Should {
		severity = rule.Low
	}
	return &rule.Rule{
		ID: id, Level: level, Severity: severity, Cite: cite, Revisions: revisions,
		Title:  "An unknown task does not get -32602",
		Checks: "An unknown taskId fails with -32602 in " + strings.Join(methods, ", ") + ".",
		Why:    "Clients use the code to tell a task that has expired from a failure that is worth retrying.",
		Fix:    "Answer an id that is not in the task store with -32602.",
		Needs:  "a server that declares tasks",
		Check: func(p *rule.Pass) {
			for _, method := range methods {
				for x := range check.Replied(p, method) {
					if strings.HasPrefix(taskParam(x), protocol.Absent) && offersTaskMethod(p.Trace, method) && (!protocol.Modern(p.Trace.Revision) || declaresTasks(x)) {
						expectTaskError(p, x, jsonrpc.InvalidParams, method+" for an unknown task").Everywhere()
					}
				}
			}
		},
	}
}

func offersTaskMethod(trace *scenario.Trace, method string) bool {
	if protocol.Modern(trace.Revision) {
		return protocol.RunsTasks(trace.Revision, trace.Server)
	}
	if method == "tasks/get" || method == "tasks/result" {
		return trace.Server.Declares("tasks", "requests")
	}
	return trace.Server.Declares(strings.Split(method, "/")...)
}

var counterHint = probe.NewHint(`^([a-z]{1,12}[-_:]?)?\d{1,6}$`)

// unguessableRule builds the rule on task ids. In 2025-11-25 it binds only servers without authorization.
func unguessableRule(id, cite string, revisions []string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: cite, Revisions: revisions,
		Title: "Task ids can be guessed",
		Why:   "Whoever guesses an id can read or cancel another user's task.",
		Fix:   "Make ids from a cryptographic random source, such as a version 4 UUID.",
		Needs: "a task",
		Check: func(p *rule.Pass) {
			last := ""
			for _, view := range Of(p).created {
				authorized := view.x.HTTP != nil && len(p.Trace.Credentials) > 0
				if view.id == "" || authorized && !protocol.Modern(p.Trace.Revision) {
					continue
				}
				follows := len(last) == len(view.id) && last != view.id && last[:max(0, len(last)-2)] == view.id[:max(0, len(last)-2)]
				f := p.Expect(len(view.id) >= 8 && !counterHint().MatchString(view.id) && !follows, view.x, "guessable", "A task's id is very short, or a counter.").Everywhere()
				last = view.id
				if p.Trace.Transport == transport.Stdio {
					f.At(rule.Info)
				}
			}
		},
	}
}
