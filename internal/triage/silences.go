package triage

import (
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// playedAhead is an attempt whose silence was waited out together with others.
type playedAhead struct {
	key     uint64
	trace   *scenario.Trace
	finding *rule.Finding
}

// merelyDropped says whether a server passed over a message that gave it nothing to do, and went on answering.
func merelyDropped(x *scenario.Exchange) bool {
	return x != nil && x.Outcome == scenario.Silent && !patience.DoesWork(x)
}

// droppedAlone returns the trial's scenario cut down to the one message that was dropped, if that is what it shows.
func (tr *trial) droppedAlone() (alone scenario.Scenario, dropped bool) {
	x := tr.finding.Exchange
	steps := guiltyStepAlone(tr.best.Steps, x)
	unheeded := x != nil && x.Outcome == scenario.Silent && (merelyDropped(x) || !x.Sound())
	needsMore := tr.plays > 0 && len(tr.body()) > 1
	return withSteps(tr.best, steps), unheeded && isOneStep(steps) && !needsMore && !tr.suspect.callsAPI()
}

// playSilencesAhead plays the next attempt of each trial that is about one dropped message, so that one wait
// serves them all. Unless each then shows, nothing counts, and they get a fresh server and a wait each.
func (t *Triage) playSilencesAhead(trials []*trial) {
	var scenarios []scenario.Scenario
	for _, tr := range trials {
		alone, _ := tr.droppedAlone()
		scenarios = append(scenarios, alone)
	}
	if len(scenarios) < 2 {
		return
	}
	traces := t.Player.ContinueAll(scenarios, trials[0].suspect.Server)
	var played []playedAhead
	for i, trace := range traces {
		if f := trials[i].shownBy(trace); f != nil {
			played = append(played, playedAhead{hash(scenarios[i].Steps), trace, f})
		}
	}
	if len(played) < len(trials) {
		t.Player.Stop()
		return
	}
	for i, tr := range trials {
		tr.ahead = append(tr.ahead, played[i])
	}
}

// takeAhead returns the defect if this attempt has been played already, or else nil.
func (tr *trial) takeAhead(candidate scenario.Scenario, where server) *rule.Finding {
	if len(tr.ahead) == 0 || where == fresh || tr.ahead[0].key != hash(candidate.Steps) {
		return nil
	}
	next := tr.ahead[0]
	tr.ahead, tr.last = tr.ahead[1:], next.trace
	tr.effort -= cost(next.trace)
	return next.finding
}

// silentAndOthers splits trials into those that playSilencesAhead takes, which share a handshake, and the rest.
func silentAndOthers(trials []*trial) (silent, others []*trial) {
	for _, tr := range trials {
		_, dropped := tr.droppedAlone()
		if dropped && (silent == nil || sameMessages(tr.opening(), silent[0].opening())) {
			silent = append(silent, tr)
		} else {
			others = append(others, tr)
		}
	}
	return silent, others
}
