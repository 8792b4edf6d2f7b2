package shrink

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// Predicate says whether some steps still show what is looked for.
type Predicate func([]scenario.Step) bool

// Opening returns the length of the handshake that the steps begin with. It is never shrunk.
func Opening(steps []scenario.Step) int {
	length := slices.IndexFunc(steps, func(step scenario.Step) bool { return !step.Opening })
	if length < 0 {
		return len(steps)
	}
	return length
}

// Steps removes runs of steps, long ones first, which bisects a history. In the end no single step can go,
// unless spent has ended it early.
func Steps(steps []scenario.Step, shows Predicate, spent func() bool) []scenario.Step {
	droppable := func() int { return len(steps) - Opening(steps) }
	for size := droppable() / 2; size > 0; {
		before := len(steps)
		for start := Opening(steps); start < len(steps); {
			if droppable() <= 1 || spent() {
				return steps
			}
			fewer := without(steps, start, min(start+size, len(steps)))
			if fewer != nil && shows(fewer) {
				steps = fewer
			} else {
				start += size
			}
		}
		// A step may have been needed only by a later one that has gone since.
		if size > 1 || len(steps) == before {
			size = min(size/2, droppable()/2)
		}
	}
	return steps
}

// without drops a run of steps, and those that refer to them. It returns nil if that takes the last
// step along, or leaves nothing that can be played.
func without(steps []scenario.Step, from, to int) []scenario.Step {
	kept, gone := slices.Clone(steps[:from]), map[string]bool{}
	for i := from; i < len(steps); i++ {
		step := steps[i]
		// Without its wait a step may still show what it did, but only by luck of timing.
		waits := step.Type == scenario.AwaitMessage && step.Of != ""
		switch {
		case (i >= to || waits) && !refersTo(step, func(name string) bool { return gone[name] }):
			kept = append(kept, step)
		case i >= to && i == len(steps)-1 && !waits:
			return nil
		case step.Name != "":
			gone[step.Name] = true
		}
	}
	if len(kept) == len(steps) || len(kept) == Opening(kept) || !coherent(kept) {
		return nil
	}
	return kept
}

func refersTo(step scenario.Step, is func(name string) bool) bool {
	return is(step.Of) || slices.ContainsFunc(step.Refs, func(ref scenario.Reference) bool { return is(ref.Step) })
}

// coherent says whether every step that another refers to is still there, and every handshake has its connection.
func coherent(steps []scenario.Step) bool {
	named := map[string]bool{"": true}
	for i, step := range steps {
		if refersTo(step, func(name string) bool { return !named[name] }) {
			return false
		}
		mayOpen := i == 0 || steps[i-1].Opening || steps[i-1].Operation == scenario.Reconnect
		if step.Opening && !mayOpen && steps[0].Opening {
			return false
		}
		named[step.Name] = true
	}
	return true
}

// Only keeps the handshake, the wanted steps, and those that they refer to.
func Only(steps []scenario.Step, wanted func(scenario.Step) bool) []scenario.Step {
	opening := Opening(steps)
	return withSources(steps, func(i int, _ map[string]bool) bool { return i < opening || wanted(steps[i]) })
}

// Last keeps the handshake and the last step, with the steps that it refers to, the waits for those,
// and the answer policy in force.
func Last(steps []scenario.Step) []scenario.Step {
	opening, policy := Opening(steps), -1
	for i, step := range steps[:len(steps)-1] {
		if step.Type == scenario.Answer {
			policy = i
		}
	}
	return withSources(steps, func(i int, needed map[string]bool) bool {
		frames := i < opening || i == policy
		return frames || i == len(steps)-1 || needed[steps[i].Of]
	})
}

// withSources keeps the wanted steps and those that they refer to. It asks about the last step first.
func withSources(steps []scenario.Step, wanted func(i int, needed map[string]bool) bool) (kept []scenario.Step) {
	needed := map[string]bool{}
	for i, step := range slices.Backward(steps) {
		if wanted(i, needed) || needed[step.Name] {
			kept = append(kept, step)
			for _, ref := range step.Refs {
				needed[ref.Step] = ref.Step != ""
			}
		}
	}
	slices.Reverse(kept)
	return kept
}
