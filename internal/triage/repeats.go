package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// firstCopyID keeps the ids of copied requests apart from those of the handshake.
	firstCopyID = 1000
	// fewestFolded is the number of equal steps from which a repeat reads better than a list.
	fewestFolded = 4
)

// repeatGuilty tests whether only the number of calls matters, and finds the least such number.
func (tr *trial) repeatGuilty() bool {
	kind := slices.DeleteFunc(slices.Clone(tr.best.Steps), func(step scenario.Step) bool {
		return !alike(step, tr.finding.Exchange)
	})
	most := min(2*len(kind), len(tr.body())) // batches may have held more
	kind = slices.DeleteFunc(kind, func(step scenario.Step) bool { return !tr.copyable(step) })
	if len(kind) < 2 {
		return false
	}
	// A call with valid arguments makes the plainest reproducer, but may not be of the sort that counts.
	valid := slices.IndexFunc(kind, tr.hasValidArguments)
	for _, step := range []scenario.Step{kind[max(valid, 0)], kind[len(kind)-1]} {
		tryCopies := tr.copier(step)
		if tryCopies(most) {
			shrink.Least(1, most, tryCopies)
			return true
		}
	}
	return false
}

// copyable says whether a step is a correct request that depends on no other.
func (tr *trial) copyable(step scenario.Step) bool {
	m := jsonrpc.Parse(step.Message)
	grade, _ := protocol.Grade(tr.best.Revision, m)
	plain := step.Type == scenario.Send && step.Refs == nil && step.Wire == nil
	return plain && m.Kind == scenario.RequestKind && grade == scenario.Valid
}

func (tr *trial) hasValidArguments(step scenario.Step) bool {
	m := jsonrpc.Parse(step.Message)
	tool, arguments := tr.suspect.Server.Tool(m.Text("params", "name")), m.Get("params", "arguments")
	return arguments != nil && toolinfo.CheckArguments(tool, arguments) == nil
}

// copier returns a function that tries so many copies of a request.
func (tr *trial) copier(step scenario.Step) func(count int) bool {
	opening, message := tr.opening(), jsonrpc.Parse(step.Message).Value
	step.Name, step.Wait = "", true
	return func(count int) bool {
		steps := slices.Clone(opening)
		for i := range count {
			step.Message = jsonvalue.Encode(jsonvalue.With(message, []string{"id"}, firstCopyID+i))
			steps = append(steps, step)
		}
		return !tr.exhausted() && tr.try(steps)
	}
}

// repeated returns the number of steps if they are all copies that repeatGuilty made, or else 0.
func (tr *trial) repeated() int {
	steps := tr.body()
	for i, step := range steps {
		id, _ := jsonvalue.Int(jsonrpc.Parse(step.Message).ID)
		if id != firstCopyID+i || !sameRequest(step, steps[0]) {
			return 0
		}
	}
	return len(steps)
}

func sameRequest(a, b scenario.Step) bool {
	withoutID := func(step scenario.Step) any {
		return jsonvalue.With(jsonrpc.Parse(step.Message).Value, []string{"id"}, jsonvalue.Remove)
	}
	sent := a.Type == scenario.Send && b.Type == scenario.Send
	return sent && slices.Equal(a.Refs, b.Refs) && jsonvalue.Equal(withoutID(a), withoutID(b))
}

// foldRepeats writes all copies but the last as one step.
func (tr *trial) foldRepeats() {
	if count := tr.repeated(); count >= fewestFolded {
		last := tr.body()[count-1]
		repeat := scenario.Step{Type: scenario.Repeat, Times: count - 1, Steps: []scenario.Step{last}}
		tr.try(slices.Concat(tr.opening(), []scenario.Step{repeat, last}))
	}
}
