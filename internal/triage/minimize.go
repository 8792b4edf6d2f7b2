package triage

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/rules/inject"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// longHistory is the number of steps from which it pays to guess before bisecting.
const longHistory = 8

const shortScenario = 6

// simplify takes turns at values and steps, as a step that has lost a reference may no longer need its source.
func (tr *trial) simplify() {
	// A race's calls are plain already, and each value would cost several starts.
	if tr.finding.Is(rule.Race) && tr.Effort <= 1 {
		return
	}
	for changed := true; changed; {
		changed = tr.shrinkValues() && tr.dropSteps()
	}
	tr.foldRepeats()
}

// dropSteps says whether any went. Each attempt gets a fresh server, since an earlier attempt's state
// could stand in for a dropped step.
func (tr *trial) dropSteps() bool {
	before, guilty := len(tr.best.Steps), tr.finding.Exchange
	if tr.repeated() > 1 {
		return false
	}
	if tr.finding.Is(rule.Comparison) && len(tr.body()) <= longestTrial {
		tr.dropUnread()
		return len(tr.best.Steps) < before
	}
	if len(tr.body()) > longHistory && guilty != nil && guilty.Method != "" {
		kind := shrink.Only(tr.best.Steps, func(step scenario.Step) bool { return alike(step, guilty) })
		if len(kind) < before && !tr.exhausted() {
			tr.try(kind)
		}
		if tr.repeatGuilty() {
			return false
		}
	}
	if len(tr.body()) > longHistory {
		tr.keepWrites()
	}
	return len(shrink.Steps(tr.best.Steps, tr.try, tr.doneDropping)) < before
}

// doneDropping lets a short scenario have each step tried whatever that costs, unless it measures memory.
func (tr *trial) doneDropping() bool {
	if len(tr.body()) > shortScenario || tr.trace.Memory != nil {
		return tr.exhausted()
	}
	return !time.Now().Before(tr.deadline)
}

// keepWrites tries only the calls that may write and the guilty step, as state mostly comes from those.
func (tr *trial) keepWrites() {
	guilty := tr.finding.Exchange
	if guilty == nil || tr.exhausted() {
		return
	}
	kept := shrink.Only(tr.best.Steps, func(step scenario.Step) bool {
		return tr.suspect.writes(step) || sameMessage(step, guilty.Step)
	})
	if len(kept) < len(tr.best.Steps) && slices.ContainsFunc(kept, tr.suspect.writes) {
		tr.try(kept)
	}
}

// alike says whether a step has the method and the tool of an exchange.
func alike(step scenario.Step, x *scenario.Exchange) bool {
	if x == nil || step.Opening {
		return false
	}
	m := jsonrpc.Parse(slices.Concat(step.Message, step.Bytes))
	return m.Method == x.Method && (x.Tool == "" || m.Text("params", "name") == x.Tool)
}

// shrinkValues simplifies what each step passes, and says whether it changed anything.
func (tr *trial) shrinkValues() bool {
	tr.unlabel()
	before, first := tr.best.Steps, len(tr.opening())
	if tr.repeated() > 1 {
		shrink.Params(tr.best, first, len(before), tr.suspect.Server, tr.tryValues)
	} else {
		for i := len(before) - 1; i >= first && !tr.exhausted(); i-- {
			shrink.Params(tr.best, i, i+1, tr.suspect.Server, tr.tryValues)
		}
	}
	return !sameMessages(before, tr.best.Steps)
}

func (tr *trial) tryValues(steps []scenario.Step) bool {
	where := fresh
	if len(tr.body()) <= 1 {
		where = running // one step builds up no state
	}
	return !tr.exhausted() && tr.tryOn(where, steps)
}

// unlabel frees the steps of an injection's proof for shrinking, if what they found is something else.
func (tr *trial) unlabel() {
	if tr.finding.Is(rule.Injection) {
		return
	}
	steps, changed := slices.Clone(tr.best.Steps), false
	for i, step := range steps {
		if role, _, _ := inject.ParseLabel(step.Label); role != "" {
			steps[i].Label, changed = "", true
		}
	}
	if changed {
		tr.tryValues(steps)
	}
}
