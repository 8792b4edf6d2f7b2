// Package triage turns a suspect into a verdict: it confirms it on a fresh server, and minimizes it.
package triage

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/player"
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
}

// Verdict is what became of a suspect.
type Verdict struct {
	// Finding is as the smallest scenario shows it. Its id may differ from the suspect's, where the
	// history puts the blame on an earlier step.
	Finding              *rule.Finding
	Confirmed            bool
	Reproduced, Attempts int
	// HeldBack clears the suspect: its request was only delayed, as by a rate limit.
	HeldBack bool
}

// Triage settles suspects, one at a time.
type Triage struct {
	Player        *player.Player
	Judge         *judge.Judge
	Confirmations int
	// Patience bounds the minimizing of one finding. A count of attempts usually ends it sooner.
	Patience time.Duration
	// Effort multiplies that count; 0 means 1.
	Effort int
}

// Costs, in units of one attempt on a running server. They are counted and not timed, so that equal
// runs minimize equally far.
const (
	budget      = 600
	costOfStart = 6
	costOfWait  = 60
	costOfHang  = 300
)

// trial is the state of one suspect's triage.
type trial struct {
	*Triage
	suspect  Suspect
	best     scenario.Scenario
	finding  *rule.Finding
	deadline time.Time
	left     int
	// showings holds the evidence of each time that a fresh server showed the best scenario's defect.
	showings []*rule.Finding
	// anywhere accepts the same defect at another place and severity, which a history may give it.
	anywhere bool
	// failed holds the hashes of the scenarios that did not show the defect.
	failed map[uint64]bool
}

// Settle confirms and minimizes a suspect.
func (t *Triage) Settle(suspect Suspect) Verdict {
	tr := &trial{Triage: t, suspect: suspect, finding: suspect.Finding, best: suspect.Scenario, left: budget * max(1, t.Effort), failed: map[uint64]bool{}}
	if !tr.reproduce() {
		suspect.Finding.Scenario = &suspect.Scenario
		return Verdict{Finding: suspect.Finding, Attempts: 1}
	}
	tr.deadline = time.Now().Add(t.Patience)
	if tr.dropSteps(); tr.heldBack() {
		return Verdict{Finding: tr.finding, HeldBack: true}
	}
	tr.anywhere = false
	whole, wholeFinding, wholeShowings := tr.best, tr.finding, tr.showings
	// A step that has lost a reference may no longer need the step that it referred to.
	for tr.shrinkValues() && tr.dropSteps() {
		continue
	}
	tr.foldRepeats()
	verdict := tr.confirm()
	if !verdict.Confirmed && !slices.EqualFunc(whole.Steps, tr.best.Steps, sameStep) {
		tr.best, tr.finding, tr.showings = whole, wholeFinding, wholeShowings
		verdict = tr.confirm()
	}
	return verdict
}

func sameStep(a, b scenario.Step) bool { return string(a.Message) == string(b.Message) }

// reproduce tries the guilty step alone, then its case, then the whole history.
func (tr *trial) reproduce() bool {
	whole := tr.suspect.Scenario
	if alone := guiltyStepAlone(whole.Steps, tr.finding.Exchange); len(alone) < len(whole.Steps) && tr.try(alone, true) {
		return true
	}
	if tr.try(whole.Steps, true) {
		// With several requests in flight, the last one sent need not be the one that ended the server.
		x := tr.finding.Exchange
		tr.anywhere = x != nil && (strings.HasPrefix(tr.finding.RuleID, "crash.") || x.Outcome == scenario.Stalled) &&
			slices.ContainsFunc(whole.Steps, func(step scenario.Step) bool { return step.Type == scenario.Send && !step.Opening && !step.Wait })
		return true
	}
	tr.anywhere = true
	clear(tr.failed)
	return len(tr.suspect.History) > len(whole.Steps) && tr.try(tr.suspect.History, true)
}

func openingLength(steps []scenario.Step) int {
	if length := slices.IndexFunc(steps, func(step scenario.Step) bool { return !step.Opening }); length >= 0 {
		return length
	}
	return len(steps)
}

// try plays other steps, and adopts them if they show the same defect, no less severe.
func (tr *trial) try(steps []scenario.Step, fresh bool) bool {
	candidate, key := withSteps(tr.best, steps), hash(steps)
	if tr.failed[key] {
		return false
	}
	f := tr.play(candidate, fresh)
	if f == nil {
		tr.failed[key] = true
		return false
	}
	tr.best, tr.finding, tr.showings = candidate, f, nil
	if fresh {
		tr.showings = []*rule.Finding{f}
	}
	return true
}

func hash(steps []scenario.Step) uint64 {
	sum := fnv.New64a()
	_ = json.NewEncoder(sum).Encode(steps)
	return sum.Sum64()
}

func (tr *trial) play(candidate scenario.Scenario, fresh bool) *rule.Finding {
	play, starts := tr.Player.Continue, tr.Player.Starts
	if fresh {
		play = tr.Player.Play
	}
	trace, err := play(candidate, tr.suspect.Server)
	tr.left -= cost(trace) + costOfStart*(tr.Player.Starts-starts)
	if err != nil {
		return nil
	}
	for _, f := range tr.Judge.Check(trace) {
		if f.ID == tr.finding.ID && f.Severity.AtLeast(tr.finding.Severity) || tr.anywhere && SameDefect(f, tr.finding) {
			return f
		}
	}
	return nil
}

// SameDefect says whether two findings have one rule and cause, wherever they showed.
func SameDefect(a, b *rule.Finding) bool { return a.RuleID == b.RuleID && a.Cause == b.Cause }

func cost(trace *scenario.Trace) int {
	total := 1 + len(trace.Steps)/500
	for _, x := range trace.Exchanges {
		switch {
		case x.Outcome == scenario.Stalled, x.Outcome == scenario.Silent && x.Tool != "" && x.Sound():
			return costOfHang
		case x.Outcome == scenario.Silent && len(trace.Steps) < 20:
			total = costOfWait
		}
	}
	if trace.Memory != nil {
		return budget
	}
	if trace.Shutdown != nil && !trace.Shutdown.Exited {
		return costOfHang
	}
	return total
}

func (tr *trial) exhausted() bool { return tr.left <= 0 || time.Now().After(tr.deadline) }

func (tr *trial) confirm() Verdict {
	attempts := len(tr.showings)
	for ; attempts < tr.Confirmations; attempts++ {
		var f *rule.Finding
		// A lesser finding that one fresh server has shown is not worth another start.
		if len(tr.showings) > 0 && !tr.finding.Severity.AtLeast(rule.Medium) && tr.Player.Reusable() {
			f = tr.play(tr.best, false)
		}
		if f == nil {
			f = tr.play(tr.best, true)
		}
		if f != nil {
			tr.showings = append(tr.showings, f)
		}
	}
	f := *tr.finding
	if len(tr.showings) > 0 {
		f = *tr.showings[0]
	}
	for _, other := range tr.showings {
		f.Evidence, f.Message = maskDifferences(f.Evidence, other.Evidence), maskDifferences(f.Message, other.Message)
	}
	best := tr.best
	best.ID, best.Description = f.ID, f.Title
	f.Scenario = &best
	return Verdict{Finding: &f, Confirmed: len(tr.showings) == attempts, Reproduced: len(tr.showings), Attempts: attempts}
}
