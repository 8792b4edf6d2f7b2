package tasks

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Tasks as part of the core, in 2025-11-25: listing and cancelling them.

var managingRules = []*rule.Rule{
	tasksListComplete, tasksListCursor, tasksCancelEnded, tasksCancelStatus,
}

var tasksListComplete = shape.Also(&rule.Rule{
	ID: "tasks.list-complete", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#task-listing", Revisions: check.CoreTaskRevisions,
	Title:  "tasks/list leaves out a task",
	Checks: "A task that was created before the list was read, and that tasks/get returns afterwards, is on one of its pages.",
	Why:    "A client that has lost an id cannot find its task again.",
	Fix:    "List from the store that tasks/get reads, and send nextCursor while more remain.",
	Needs:  "a task on a server that declares tasks.list",
	Check: func(p *rule.Pass) {
		var first, previous *scenario.Exchange
		for page := range check.Replied(p, "tasks/list") {
			if !page.Sent.Has("params", "cursor") {
				first = page
			} else if previous == nil || page.Sent.Text("params", "cursor") != previous.Reply.Text("result", "nextCursor") {
				first = nil
			}
			previous = page
			if first == nil || jsonvalue.Array(page.Result(), "tasks") == nil || page.Result()["nextCursor"] != nil {
				continue
			}
			log := Of(p)
			for _, view := range log.created {
				if view.Message.Order <= first.After && log.nextGet(view.id, page.Reply) != nil {
					p.Expect(firstView(log.views, view.id, func(v taskView) bool { return v.via("tasks/list") }) != nil, page, "missing", "A task that tasks/get returns is on no page of tasks/list.")
				}
			}
		}
	},
}, shape.Claim{Method: "tasks/list"})

var tasksListCursor = &rule.Rule{
	ID: "tasks.list-invalid-cursor", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#protocol-errors", Revisions: check.CoreTaskRevisions,
	Title:      "A bad cursor in tasks/list does not get -32602",
	Checks:     "tasks/list with a cursor that the server never issued fails with -32602.",
	Why:        "A client with a stale cursor reads the same page again, or takes the list for finished.",
	Fix:        "Answer a cursor that cannot be resolved with -32602.",
	Needs:      "a server that declares tasks.list",
	Supersedes: []string{"pagination.invalid-cursor"},
	Probe: func(s *rule.Session) {
		if s.Server().Declares("tasks", "list") {
			s.Request("tasks/list", scenario.Object{"cursor": protocol.Absent + "cursor"})
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tasks/list") {
			if strings.HasPrefix(x.Sent.Text("params", "cursor"), protocol.Absent) && offersTaskMethod(p.Trace, x.Method) {
				expectTaskError(p, x, jsonrpc.InvalidParams, "tasks/list with an unknown cursor")
			}
		}
	},
}

var tasksCancelEnded = &rule.Rule{
	ID: "tasks.cancel-terminal-32602", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#task-cancellation", Revisions: check.CoreTaskRevisions,
	Title:      "Cancelling a task that has ended does not get -32602",
	Checks:     "tasks/cancel for a task that was already shown as ended fails with -32602.",
	Why:        "The client believes that it stopped work which had in fact been done.",
	Fix:        "Check the status first, and refuse with -32602.",
	Needs:      "a task that ends, on a server that declares tasks.cancel",
	Supersedes: []string{"tasks.valid-transitions", "tasks.cancel-sets-status"},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tasks/cancel") {
			if end := Of(p).Ending(taskParam(x)); end != nil && end.Message.Order <= x.After && offersTaskMethod(p.Trace, x.Method) {
				expectTaskError(p, x, jsonrpc.InvalidParams, "Cancelling a task that has ended")
			}
		}
	},
}

var tasksCancelStatus = &rule.Rule{
	ID: "tasks.cancel-sets-status", Level: rule.Must, Severity: rule.Medium, Cite: tasksPage + "#task-cancellation", Revisions: check.CoreTaskRevisions,
	Title:      "A cancelled task is not shown as cancelled",
	Checks:     `The result of tasks/cancel has the status "cancelled", and so has the task afterwards if it is still kept.`,
	Why:        "The client keeps polling, or uses the result of work that the user stopped.",
	Fix:        "Store the status before replying, and let the work's own ending not overwrite it.",
	Needs:      "a task that is cancelled",
	Supersedes: []string{"tasks.valid-transitions"},
	Check: func(p *rule.Pass) {
		for _, view := range Of(p).views {
			if !view.via("tasks/cancel") || view.status == "" {
				continue
			}
			if later := Of(p).nextGet(view.id, view.Message); later != nil && view.status == "cancelled" {
				view = *later
			}
			p.Expect(view.status == "cancelled", view.x, "not cancelled", "After a successful tasks/cancel the task has the status %q.", view.status).Everywhere()
		}
	},
}
