package fuzz

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	maxFavoured   = 256
	maxNeighbours = 64
	valuesPerSlot = 8
	maxPending    = 512
)

// neighbour is a program that reached new code, with one value of its last call changed.
type neighbour struct {
	stage []call
	last  call
}

func (x *explorer) covered(reached bool) {
	if reached {
		x.favoured = append(x.favoured, x.round...)
		x.favoured = slices.Delete(x.favoured, 0, max(0, len(x.favoured)-maxFavoured))
		for _, program := range x.round {
			x.pending = append(x.pending, x.neighbours(program)...)
		}
		x.pending = slices.Delete(x.pending, 0, max(0, len(x.pending)-maxPending))
	}
	x.round, x.covering = nil, true
}

// neighbours gives each slot in turn its first few values, since the next branch mostly hangs on one of them.
func (x *explorer) neighbours(program []call) (all []*neighbour) {
	last := program[len(program)-1]
	t := x.byName[last.Tool]
	if t.slow() {
		return nil
	}
	slots, seen := t.schema.Slots(last.Arguments)[1:], map[string]bool{jsonvalue.Text(last.Arguments): true}
	for nth := range valuesPerSlot {
		for _, slot := range slots {
			if len(all) == maxNeighbours || isLinked(slot.Value) {
				continue
			}
			changed := t.with(last.Arguments, slot, slot.Another(generate.Nth(nth)))
			if text := jsonvalue.Text(changed); !seen[text] {
				seen[text], all = true, append(all, &neighbour{program[:len(program)-1], call{t.name, changed}})
			}
		}
	}
	return all
}

// frontier plays one of the latest neighbours, which stand at the edge of what is covered.
func (x *explorer) frontier(c extend.Choices) extend.Case {
	next := x.pending[len(x.pending)-1-c.Intn(min(len(x.pending), 4))]
	return x.newCase(x.byName[next.last.Tool], "mutated", extend.Realistic, func(e *episode) {
		e.visited = next
		if e.stage(next.stage, c) {
			e.perform(next.last)
		}
	})
}

// credit notes the programs of a case, in case its round turns out to have reached new code.
func (x *explorer) credit(e *episode) {
	for _, flight := range e.flights {
		x.round = append(x.round, []call{flight})
	}
	if len(e.calls) > 0 && keepable(e.calls) {
		x.round = append(x.round, e.calls)
	}
}
