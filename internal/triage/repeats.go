package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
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
	kind := slices.DeleteFunc(slices.Clone(tr.best.Steps), func(step scenario.Step) bool { return !alike(step, tr.finding.Exchange) })
	most := min(2*len(kind), tr.droppable()) // batches may have held more
	kind = slices.DeleteFunc(kind, func(step scenario.Step) bool {
		m := jsonrpc.Parse(step.Message)
		grade, _ := protocol.Grade(tr.best.Revision, m)
		return step.Type != scenario.Send || step.Refs != nil || step.Wire != nil || m.Kind != scenario.RequestKind || grade != scenario.Valid
	})
	if len(kind) < 2 {
		return false
	}
	// A call with valid arguments makes the plainest reproducer, but may not be of the sort that counts.
	valid := slices.IndexFunc(kind, func(step scenario.Step) bool {
		m := jsonrpc.Parse(step.Message)
		arguments := m.Get("params", "arguments")
		return arguments != nil && toolinfo.CheckArguments(tr.suspect.Server.Tool(m.Text("params", "name")), arguments) == nil
	})
	for _, step := range []scenario.Step{kind[max(valid, 0)], kind[len(kind)-1]} {
		if copies := tr.copier(step); copies(most) {
			generate.Least(1, most, copies)
			return true
		}
	}
	return false
}

// copier returns a function that tries so many copies of a request.
func (tr *trial) copier(step scenario.Step) func(count int) bool {
	opening, message := tr.best.Steps[:openingLength(tr.best.Steps)], jsonrpc.Parse(step.Message).Value
	step.Name, step.Wait = "", true
	return func(count int) bool {
		steps := slices.Clone(opening)
		for i := range count {
			step.Message = jsonvalue.Encode(jsonvalue.With(message, []string{"id"}, firstCopyID+i))
			steps = append(steps, step)
		}
		return !tr.exhausted() && tr.try(steps, true)
	}
}

// repeated returns the number of steps if they are all copies that repeatGuilty made, or else 0.
func (tr *trial) repeated() int {
	steps := tr.best.Steps[openingLength(tr.best.Steps):]
	for i, step := range steps {
		if id, _ := jsonvalue.Int(jsonrpc.Parse(step.Message).ID); id != firstCopyID+i || !sameRequest(step, steps[0]) {
			return 0
		}
	}
	return len(steps)
}

func sameRequest(a, b scenario.Step) bool {
	withoutID := func(step scenario.Step) any {
		return jsonvalue.With(jsonrpc.Parse(step.Message).Value, []string{"id"}, jsonvalue.Remove)
	}
	return a.Type == scenario.Send && b.Type == scenario.Send && slices.Equal(a.Refs, b.Refs) && jsonvalue.Equal(withoutID(a), withoutID(b))
}

// foldRepeats writes all copies but the last as one step.
func (tr *trial) foldRepeats() {
	if count := tr.repeated(); count >= fewestFolded {
		opening, last := tr.best.Steps[:openingLength(tr.best.Steps)], tr.best.Steps[len(tr.best.Steps)-1]
		repeat := scenario.Step{Type: scenario.Repeat, Times: count - 1, Steps: []scenario.Step{last}}
		tr.try(slices.Concat(opening, []scenario.Step{repeat, last}), true)
	}
}
