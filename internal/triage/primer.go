package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
)

// prime puts the run's primer before the suspect's case, and says whether that changed anything. Its steps count
// as the handshake's, so that a shared server gets them once, and no attempt there drops them.
func (tr *trial) prime() bool {
	if tr.primed || tr.Primer == nil || !tr.suspect.callsAPI() {
		return false
	}
	primer, steps := slices.Clone(tr.Primer), tr.suspect.Scenario.Steps
	for i := range primer {
		primer[i].Opening = true
	}
	tr.suspect.Scenario.Steps = slices.Insert(slices.Clone(steps), shrink.Opening(steps), primer...)
	tr.best, tr.primed = tr.suspect.Scenario, true
	return true
}

// reproducePrimed is reproduceFromCase, with the primer if it fails without. Once one suspect has needed that, the
// later ones get it at once.
func (tr *trial) reproducePrimed() bool {
	if tr.primerNeeded {
		tr.prime()
	}
	if tr.reproduceFromCase() {
		return true
	}
	shown := tr.prime() && tr.reproduceFromCase()
	tr.primerNeeded = tr.primerNeeded || shown
	return shown
}
