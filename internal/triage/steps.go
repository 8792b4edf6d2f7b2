package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// dropSteps removes runs of steps, long ones first, which bisects a history. Each attempt gets a
// fresh server, since an earlier attempt's state could stand in for a dropped step.
func (tr *trial) dropSteps() {
	droppable := func() int { return len(tr.best.Steps) - openingLength(tr.best.Steps) }
	for size := droppable() / 2; size > 0; size = min(size/2, droppable()/2) {
		for start := openingLength(tr.best.Steps); start < len(tr.best.Steps) && droppable() > 1 && !tr.exhausted(); {
			steps := slices.Delete(slices.Clone(tr.best.Steps), start, min(start+size, len(tr.best.Steps)))
			if !coherent(steps) || !tr.try(steps, true) {
				start += size
			}
		}
	}
}

// coherent says whether every step that another refers to is still there, and every handshake whole.
func coherent(steps []scenario.Step) bool {
	named := map[string]bool{"": true}
	for i, step := range steps {
		if !named[step.Of] || slices.ContainsFunc(step.Refs, func(ref scenario.Reference) bool { return !named[ref.Step] }) {
			return false
		}
		if step.Opening && i > 0 && !steps[i-1].Opening && steps[i-1].Operation != scenario.Reconnect && steps[0].Opening {
			return false
		}
		named[step.Name] = true
	}
	return true
}
