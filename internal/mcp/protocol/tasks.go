package protocol

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// TaskEnded says whether a task's status is a final one.
func TaskEnded(status string) bool {
	return status == "completed" || status == "failed" || status == "cancelled"
}

// RunsTasks says whether a server declares that it can run tool calls as tasks, in the revision's way.
func RunsTasks(revision string, server *scenario.Server) bool {
	if Modern(revision) {
		return server.Declares("extensions", TasksExtension)
	}
	return revision == Nov2025 && server.Declares("tasks", "requests", "tools", "call")
}

// TaskSupport returns what a tool says of being run as a task in 2025-11-25, or "".
func TaskSupport(tool scenario.Object) string {
	return jsonvalue.String(tool, "execution", "taskSupport")
}

// TaskIDPointer leads to the id in a response that creates a task.
func TaskIDPointer(revision string) string {
	if Modern(revision) {
		return "/result/taskId"
	}
	return "/result/task/taskId"
}

// WithTasksExtension returns the params with a client's capabilities in _meta, the tasks extension added.
func WithTasksExtension(capabilities, params scenario.Object) scenario.Object {
	capabilities = jsonvalue.Object(jsonvalue.With(capabilities, []string{"extensions", TasksExtension}, scenario.Object{}))
	return WithMeta(Jul2026, capabilities, params)
}
