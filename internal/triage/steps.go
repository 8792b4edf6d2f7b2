package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// longHistory is the number of steps from which it pays to guess before bisecting.
const longHistory = 8

func (tr *trial) droppable() int { return len(tr.best.Steps) - openingLength(tr.best.Steps) }

func withSteps(s scenario.Scenario, steps []scenario.Step) scenario.Scenario {
	s.Steps = slices.Clip(steps)
	return s
}

// dropSteps removes runs of steps, long ones first, which bisects a history, and says whether any went.
// Each attempt gets a fresh server, since an earlier attempt's state could stand in for a dropped step.
func (tr *trial) dropSteps() bool {
	before := len(tr.best.Steps)
	if tr.repeated() > 1 {
		return false
	}
	if tr.droppable() > longHistory && tr.finding.Exchange != nil && tr.finding.Exchange.Method != "" {
		if tr.keepGuiltyKind(); tr.repeatGuilty() {
			return false
		}
	}
	for size := tr.droppable() / 2; size > 0; size = min(size/2, tr.droppable()/2) {
		for start := openingLength(tr.best.Steps); start < len(tr.best.Steps) && tr.droppable() > 1 && !tr.exhausted(); {
			steps, ok := without(tr.best.Steps, start, min(start+size, len(tr.best.Steps)))
			if !ok || !tr.try(steps, true) {
				start += size
			}
		}
	}
	return len(tr.best.Steps) < before
}

// without drops a run of steps, and those that refer to them. It fails if that takes the last step along.
func without(steps []scenario.Step, from, to int) ([]scenario.Step, bool) {
	kept, gone := slices.Clone(steps[:from]), map[string]bool{}
	for i := from; i < len(steps); i++ {
		step := steps[i]
		switch {
		case i >= to && !gone[step.Of] && !slices.ContainsFunc(step.Refs, func(ref scenario.Reference) bool { return gone[ref.Step] }):
			kept = append(kept, step)
		case i >= to && i == len(steps)-1:
			return nil, false
		case step.Name != "":
			gone[step.Name] = true
		}
	}
	return kept, len(kept) > openingLength(kept) && coherent(kept)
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

// guiltyStepAlone returns the handshake and the step of an exchange, with the steps that it refers to
// and the answer policy in force.
func guiltyStepAlone(steps []scenario.Step, x *scenario.Exchange) []scenario.Step {
	if x == nil || !x.Step.Wait && !x.Step.Opening && !unanswered(x) || !steps[0].Opening {
		return steps
	}
	opening := openingLength(steps)
	if x.Step.Opening || x.Automatic {
		return slices.Clone(steps[:opening])
	}
	guilty := lastIndex(steps[opening:], func(step scenario.Step) bool { return sameStep(step, x.Step) })
	before := steps[opening : opening+max(guilty, 0)]
	policy := lastIndex(before, func(step scenario.Step) bool { return step.Type == scenario.Answer })
	candidates := append(slices.Clone(before), x.Step)
	candidates[len(before)].Wait = true // it may have been one of a volley
	return slices.Concat(steps[:opening], withSources(candidates, func(i int, needed map[string]bool) bool {
		return i == len(before) || i == policy || needed[candidates[i].Of]
	}))
}

func lastIndex(steps []scenario.Step, is func(scenario.Step) bool) int {
	for i, step := range slices.Backward(steps) {
		if is(step) {
			return i
		}
	}
	return -1
}

// keepGuiltyKind tries only the steps with the guilty one's method and tool, and those that they refer to.
func (tr *trial) keepGuiltyKind() {
	steps, opening := tr.best.Steps, openingLength(tr.best.Steps)
	kept := withSources(steps, func(i int, _ map[string]bool) bool { return i < opening || alike(steps[i], tr.finding.Exchange) })
	if len(kept) < len(steps) && !tr.exhausted() {
		tr.try(kept, true)
	}
}

func alike(step scenario.Step, guilty *scenario.Exchange) bool {
	m := jsonrpc.Parse(slices.Concat(step.Message, step.Bytes))
	return guilty != nil && !step.Opening && m.Method == guilty.Method && (guilty.Tool == "" || m.Text("params", "name") == guilty.Tool)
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
