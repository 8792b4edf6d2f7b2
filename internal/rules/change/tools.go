package change

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func compareTools(changes *[]*Change, old, current *snapshot.Snapshot) {
	tools := pair("name", old.Tools, current.Tools)
	// Tasks are declared in one way before 2026-07-28, and in another from then.
	sameEra := protocol.Modern(old.Revision) == protocol.Modern(current.Revision)
	of := func(tool scenario.Object) subject { return subject{changes, "tool", toolinfo.Name(tool)} }
	renamed := tools.takeRenamed()
	for _, tool := range tools.removed {
		of(tool).breaks(toolRemoved, "removed", "was removed")
	}
	for _, both := range renamed {
		name := toolinfo.Name(both[1])
		of(both[0]).breaks(toolRenamed, "renamed", "was renamed to %s", name).RenamedTo = name
	}
	for _, both := range append(renamed, tools.kept...) {
		of(both[0]).tool(both[0], both[1])
		if sameEra {
			of(both[0]).taskSupport(both[0], both[1])
		}
	}
	for _, tool := range tools.added {
		of(tool).add(Safe, "was added")
	}
}

func (s subject) tool(old, current scenario.Object) {
	if jsonvalue.Equal(old, current) {
		return
	}
	s.input(argumentsSchema(old), argumentsSchema(current))
	before, after := old["outputSchema"], current["outputSchema"]
	switch {
	case before != nil && after != nil:
		s.output(before, after)
	case before != nil:
		s.breaks(outputWidened, "no schema", "the output schema was removed, so structuredContent is no longer promised")
	case after != nil:
		s.add(Safe, "an output schema was added")
	}
	s.hints(old, current)
	s.wording(old, current)
}

// argumentsSchema returns a tool's input schema, knowing that arguments are an object whether or not it says so.
func argumentsSchema(tool scenario.Object) any {
	return jsonvalue.With(toolinfo.InputSchema(tool), []string{"type"}, "object")
}

// hint is an annotation of a tool. Hosts ask the user less often when it has its mild value.
type hint struct {
	name string
	mild bool
	// onlyWriters hints say nothing of a read-only tool.
	onlyWriters bool
	loss        string
}

var hints = []hint{
	{"readOnlyHint", true, false, "it may now change things"},
	{"destructiveHint", false, true, "it may now destroy things"},
	{"idempotentHint", true, true, "a retry may now act twice"},
	{"openWorldHint", false, false, "it may now reach outside systems"},
}

func (s subject) hints(old, current scenario.Object) {
	written := func(tool scenario.Object, name string) string {
		if value := jsonvalue.Get(tool, "annotations", name); value != nil {
			return jsonvalue.Text(value)
		}
		return "none"
	}
	readOnly := jsonvalue.True(old, "annotations", "readOnlyHint") ||
		jsonvalue.True(current, "annotations", "readOnlyHint")
	for _, h := range hints {
		// Every hint's default is the opposite of its mild value.
		wasMild := jsonvalue.Get(old, "annotations", h.name) == h.mild
		isMild := jsonvalue.Get(current, "annotations", h.name) == h.mild
		switch {
		case wasMild == isMild || h.onlyWriters && readOnly:
		case wasMild:
			s.add(Risky, "%s: %s → %s; %s", h.name, written(old, h.name), written(current, h.name), h.loss)
		default:
			s.add(Safe, "%s: %s → %s", h.name, written(old, h.name), written(current, h.name))
		}
	}
}

func (s subject) taskSupport(old, current scenario.Object) {
	support := func(tool scenario.Object) string {
		if declared := protocol.TaskSupport(tool); declared != "" {
			return declared
		}
		return "forbidden"
	}
	switch before, after := support(old), support(current); {
	case before == after:
	case after == "optional":
		s.add(Safe, "taskSupport: %s → %s", before, after)
	case after == "required":
		s.breaks(taskSupportChanged, after, "must now be called as a task")
	default:
		s.breaks(taskSupportChanged, after, "can no longer be called as a task")
	}
}
