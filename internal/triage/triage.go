// Package triage turns a suspect into a verdict: it confirms it on a fresh server, and minimizes it.
package triage

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Suspect is a finding as first seen, with what led up to it.
type Suspect struct {
	Finding *rule.Finding
	// Scenario is the case alone, after its handshake.
	Scenario scenario.Scenario
	// History is all that the server was sent since it started, if that is more.
	History []scenario.Step
	Server  *scenario.Server
	// Index is that of its case, as the Store was told them.
	Index int
}

// Verdict is what became of a suspect.
type Verdict struct {
	// Finding is as the smallest scenario shows it. Its id may differ from the suspect's, where the
	// history puts the blame on an earlier step.
	Finding              *rule.Finding
	Confirmed            bool
	Reproduced, Attempts int
	// RateLimited clears the suspect: its request was only delayed.
	RateLimited bool
}

// Triage settles suspects, one at a time.
type Triage struct {
	Player        *player.Player
	Judge         *judge.Judge
	Confirmations int
	// Patience bounds the minimizing of one finding, and 0 leaves it out. A count of attempts usually ends it sooner.
	Patience time.Duration
	// Effort multiplies that count; 0 means 1.
	Effort int
	// Store, if set, knows what the run has written.
	Store *Store
	// Primer, if set, holds steps that a server may need before its tools get as far as their API.
	Primer []scenario.Step

	primerNeeded bool
	// shrunk holds the findings that were shrunk on shared servers, and traced those looked for in their history.
	shrunk, traced []*rule.Finding
}

// Settle confirms and minimizes a suspect.
func (t *Triage) Settle(suspect Suspect) Verdict { return t.newTrial(suspect).settle() }

func (tr *trial) settle() Verdict {
	suspect := tr.suspect
	if !tr.reproduce() {
		suspect.Finding.Scenario = &suspect.Scenario
		return Verdict{Finding: suspect.Finding, Attempts: tr.playsPerTry()}
	}
	tr.deadline = time.Now().Add(tr.Patience)
	whole := tr.proof
	tr.dropSteps()
	if tr.rateLimited() {
		return Verdict{Finding: tr.finding, RateLimited: true}
	}
	tr.anywhere = false
	unshrunk := tr.proof
	if tr.finding.Is(rule.Race) {
		unshrunk = whole // fewer steps may have shown it by luck
	}
	tr.simplify()
	verdict := tr.confirm()
	if !verdict.Confirmed && !sameMessages(unshrunk.best.Steps, tr.best.Steps) {
		tr.proof = unshrunk
		verdict = tr.confirm()
	}
	return tr.explained(verdict)
}

// SameDefect says whether two findings have one rule and cause, wherever they showed.
func SameDefect(a, b *rule.Finding) bool { return a.RuleID == b.RuleID && a.Cause == b.Cause }

// Overlaps says whether steps have several messages in flight at once.
func Overlaps(steps []scenario.Step) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool {
		return step.Type == scenario.Send && !step.Opening && !step.Wait
	})
}

// reproduce tries the guilty step alone, then its case, then the whole history.
func (tr *trial) reproduce() bool {
	if tr.reproducePrimed() {
		return true
	}
	if tr.finding.Is(rule.Standalone) || tr.likewise(tr.traced) {
		return false
	}
	tr.traced = append(tr.traced, tr.finding)
	tr.anywhere = true
	clear(tr.failed)
	return len(tr.suspect.History) > len(tr.suspect.Scenario.Steps) && tr.try(tr.suspect.History)
}

func (tr *trial) reproduceFromCase() bool {
	whole := tr.suspect.Scenario.Steps
	alone := guiltyStepAlone(whole, tr.finding.Exchange)
	mayStandAlone := len(alone) < len(whole) && !tr.finding.Is(rule.Race)
	if mayStandAlone && tr.try(alone) {
		return true
	}
	wouldSpoil := tr.shared && mayStandAlone && tr.suspect.leavesTrace(whole)
	if wouldSpoil || !tr.try(whole) {
		return false
	}
	// With several requests in flight, the last one sent need not be the one that ended the server.
	x := tr.finding.Exchange
	fatal := x != nil && (tr.finding.Is(rule.Crash) || x.Outcome == scenario.Stalled)
	tr.anywhere = fatal && Overlaps(whole)
	return true
}

// guiltyStepAlone returns the handshake and the step of an exchange, with what that needs. Where the step
// cannot stand alone, it returns them all.
func guiltyStepAlone(steps []scenario.Step, x *scenario.Exchange) []scenario.Step {
	if x == nil || !steps[0].Opening {
		return steps
	}
	opening, awaited := shrink.Opening(steps), x.Step.Wait || unanswered(x)
	switch {
	case x.Step.Opening, awaited && x.Automatic:
		return slices.Clone(steps[:opening])
	case !awaited:
		return steps
	}
	at := len(steps) - 1
	for at > opening && !sameMessage(steps[at], x.Step) {
		at--
	}
	guilty := x.Step
	guilty.Wait = true // it may have been one of a volley
	return shrink.Last(append(slices.Clone(steps[:max(at, opening)]), guilty))
}
