package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// longestTrial is the number of steps from which a scenario is a history, most of which builds state.
const longestTrial = 100

// dropUnread shrinks a comparison. Its rule needs certain steps in the trace, so what has been recorded already tells
// which cannot go, and no server is started to learn that.
func (tr *trial) dropUnread() {
	never := func() bool { return false }
	least := shrink.Steps(tr.best.Steps, tr.recordShows, never)
	if len(least) == len(tr.best.Steps) || tr.exhausted() || tr.try(least) {
		return
	}
	// Some step that the rule does not read builds the state.
	shrink.Steps(tr.best.Steps, func(steps []scenario.Step) bool { return tr.recordShows(steps) && tr.try(steps) },
		tr.exhausted)
}

// recordShows says whether the best scenario's trace, cut down to some of its steps, still shows the defect.
func (tr *trial) recordShows(steps []scenario.Step) bool {
	kept := map[string]bool{}
	for _, step := range steps {
		kept[string(step.Message)], kept["name "+step.Name], kept["await "+step.Of] = true, true, true
	}
	for _, step := range tr.best.Steps {
		unawaited := step.Type == scenario.AwaitResponse && kept["name "+step.Of] && !kept["await "+step.Of]
		unfilled := step.Label == toolinfo.Filling && !tr.trace.World.Clean && !kept[string(step.Message)]
		if unawaited || unfilled {
			return false
		}
	}
	cut := *tr.trace
	cut.Steps = steps
	dropped := func(x *scenario.Exchange) bool {
		ofStep := x != nil && (x.Tool != "" || x.Step.ByActor() && x.Step.Message != nil)
		return ofStep && !kept[string(x.Step.Message)]
	}
	cut.Exchanges = slices.DeleteFunc(slices.Clone(cut.Exchanges), dropped)
	cut.Received = slices.DeleteFunc(slices.Clone(cut.Received), func(m *scenario.Message) bool { return dropped(m.Answers) })
	return slices.ContainsFunc(tr.Judge.Check(&cut), func(f *rule.Finding) bool {
		return f.ID == tr.finding.ID && f.Severity.AtLeast(tr.finding.Severity)
	})
}
