package triage

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Costs, in units of one attempt on a running server. They are counted and not timed, so that equal
// runs minimize equally far.
const (
	usualEffort = 600
	costOfStart = 6
	costOfWait  = 60
	costOfHang  = 300
)

// proof is the smallest scenario so far that shows a defect.
type proof struct {
	best    scenario.Scenario
	finding *rule.Finding
	// trace is what came of the best scenario.
	trace *scenario.Trace
	// sightings holds the finding of each time that a fresh server showed it, and misses counts the others.
	sightings []*rule.Finding
	misses    int
}

// trial is the state of one suspect's triage.
type trial struct {
	*Triage
	proof
	// original is the suspect without a primer.
	suspect, original Suspect
	// deadline and effort are what is left for minimizing.
	deadline time.Time
	effort   int
	// anywhere accepts the same defect at another place and severity, which a history may give it.
	anywhere bool
	// failed holds the hashes of the scenarios that did not show the defect, and failedAlone those of them
	// that had a fresh server.
	failed, failedAlone map[uint64]bool
	// shared is true while all is tried on the running server, and plays counts the attempts.
	shared bool
	plays  int
	// last is the trace of the last attempt, and ahead holds those that were played before their turn.
	last  *scenario.Trace
	ahead []playedAhead
	// listed holds the run's own names in the last answer that showed the defect.
	listed []string
	// primed is true once the suspect's case has the primer before it.
	primed bool
}

// server says where a scenario is played.
type server bool

const (
	fresh   server = true
	running server = false
)

func (t *Triage) newTrial(suspect Suspect) *trial {
	return &trial{Triage: t, suspect: suspect, original: suspect, proof: proof{best: suspect.Scenario, finding: suspect.Finding},
		effort: usualEffort * max(1, t.Effort), failed: map[uint64]bool{}, failedAlone: map[uint64]bool{}}
}

// anew starts a trial over, with what it has learned that owes nothing to a shared server.
func (tr *trial) anew() *trial {
	next := tr.newTrial(tr.original)
	next.failed = tr.failedAlone
	return next
}

func (tr *trial) exhausted() bool { return tr.effort <= 0 || !time.Now().Before(tr.deadline) }

func (tr *trial) opening() []scenario.Step { return tr.best.Steps[:shrink.Opening(tr.best.Steps)] }

// body is the steps after the handshake.
func (tr *trial) body() []scenario.Step { return tr.best.Steps[shrink.Opening(tr.best.Steps):] }

// try plays other steps on a fresh server, and adopts them if they show the same defect, no less severe.
func (tr *trial) try(steps []scenario.Step) bool { return tr.tryOn(fresh, steps) }

func (tr *trial) tryOn(where server, steps []scenario.Step) bool {
	candidate, key := withSteps(tr.best, steps), hash(steps)
	if tr.failed[key] {
		return false
	}
	if tr.shared {
		where = running
	}
	starts := tr.Player.Starts
	for misses := range tr.playsPerTry() {
		f := tr.play(candidate, where)
		if f == nil {
			continue
		}
		tr.proof = proof{best: candidate, finding: f, trace: tr.last, misses: misses}
		if where == fresh {
			tr.note(f)
		}
		return true
	}
	// What is not awaited may miss by luck of timing, and keeps its second chance.
	inStep := !slices.ContainsFunc(steps, func(step scenario.Step) bool { return !step.Opening && !step.Wait })
	tr.failed[key], tr.failedAlone[key] = true, inStep && tr.Player.Starts > starts && tr.Player.Err() == nil
	return false
}

// play returns the defect as a scenario shows it, or nil.
func (tr *trial) play(candidate scenario.Scenario, where server) *rule.Finding {
	tr.plays++
	if f := tr.takeAhead(candidate, where); f != nil {
		return f
	}
	play, starts := tr.Player.Continue, tr.Player.Starts
	if where == fresh {
		play = tr.Player.Play
	}
	trace, err := play(candidate, tr.suspect.Server)
	tr.last = trace
	tr.effort -= cost(trace) + costOfStart*(tr.Player.Starts-starts)
	if err != nil {
		return nil
	}
	if !tr.suspect.callsAPI() && slices.ContainsFunc(trace.Exchanges, reachedAPI) {
		tr.Player.Stop() // it may keep the made-up answer, which would then be in no later trace
	}
	return tr.shownBy(trace)
}

func (tr *trial) shownBy(trace *scenario.Trace) *rule.Finding {
	for _, f := range tr.Judge.Check(trace) {
		same := f.ID == tr.finding.ID && f.Severity.AtLeast(tr.finding.Severity)
		if same || tr.anywhere && SameDefect(f, tr.finding) {
			tr.noteListed(f)
			if !f.Is(rule.Comparison) { // whose record is judged again
				judge.Lighten(trace)
			}
			return f
		}
	}
	return nil
}

func reachedAPI(x *scenario.Exchange) bool { return x.Tool != "" && len(x.Upstream) > 0 }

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
		return usualEffort
	}
	if trace.Shutdown != nil && !trace.Shutdown.Exited {
		return costOfHang
	}
	return total
}

func withSteps(s scenario.Scenario, steps []scenario.Step) scenario.Scenario {
	s.Steps = slices.Clip(steps)
	return s
}

func sameMessage(a, b scenario.Step) bool { return string(a.Message) == string(b.Message) }

func sameMessages(a, b []scenario.Step) bool { return slices.EqualFunc(a, b, sameMessage) }

func hash(steps []scenario.Step) uint64 {
	sum := fnv.New64a()
	_ = json.NewEncoder(sum).Encode(steps) // a hash takes every write
	return sum.Sum64()
}
