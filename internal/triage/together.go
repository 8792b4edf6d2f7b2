package triage

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// mostTogether keeps a shared server young, so that nothing shows on it for the number of calls alone.
const mostTogether = 32

// SettleAll settles suspects with few starts, and tells each verdict as it falls. Those that leave no
// trace on a server share fresh ones; any that does not hold up there is settled alone.
func (t *Triage) SettleAll(suspects []Suspect, tell func(i int, v Verdict)) {
	var groups [][]int
	for i, s := range suspects {
		at := slices.IndexFunc(groups, func(group []int) bool {
			if len(group) >= mostTogether || !mayShare(suspects[group[0]], s) {
				return false
			}
			return !s.mayWrite() || !slices.ContainsFunc(group, func(i int) bool { return suspects[i].mayWrite() })
		})
		if at < 0 {
			groups = append(groups, []int{i})
		} else {
			groups[at] = append(groups[at], i)
		}
	}
	for _, group := range groups {
		var trials []*trial
		for _, i := range group {
			trials = append(trials, t.newTrial(suspects[i]))
		}
		verdicts := t.settleTogether(trials)
		for n, i := range group {
			verdict, settled := verdicts[trials[n]]
			if !settled {
				verdict = trials[n].anew().settle()
			}
			tell(i, verdict)
		}
	}
}

// mayShare says whether two suspects can be played on one connection. Those that call an API keep to
// themselves, as their tools may also write.
func mayShare(a, b Suspect) bool {
	sameRevision := a.Scenario.Revision == b.Scenario.Revision
	sameKind := a.callsAPI() == b.callsAPI()
	return sameRevision && sameKind && a.sharable() && b.sharable()
}

func (s Suspect) callsAPI() bool { return s.Finding.Upstream != nil }

// sharable says whether a suspect leaves a server as it found it, as far as can be told beforehand.
func (s Suspect) sharable() bool {
	steps := s.Scenario.Steps
	hangs := s.Finding.Is(rule.Hang) && !merelyDropped(s.Finding.Exchange)
	if hangs || s.Finding.Is(rule.Crash|rule.Race) || len(steps) == 0 || !steps[0].Opening {
		return false
	}
	return !s.leavesTrace(steps) || s.isFailedCall()
}

func (s Suspect) leavesTrace(steps []scenario.Step) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool {
		lasts := step.Type == scenario.Transport || step.Type == scenario.Repeat
		return lasts || s.writes(step) && !s.callsAPI()
	})
}

// isFailedCall says whether the guilty step is a call that can stand alone and did not work.
func (s Suspect) isFailedCall() bool {
	x := s.Finding.Exchange
	if x == nil || x.Tool == "" || x.Reply == nil || toolinfo.Worked(x) || s.Finding.Is(rule.Comparison|rule.Injection) {
		return false
	}
	return isOneStep(guiltyStepAlone(s.Scenario.Steps, x))
}

// isOneStep says whether a single step follows the handshake.
func isOneStep(steps []scenario.Step) bool { return len(steps) == shrink.Opening(steps)+1 }

// mayWrite says whether a sharable suspect calls a tool that writes. It may have done so before it failed, so a
// group takes one such, which comes after all others on the first server and before them on the next.
func (s Suspect) mayWrite() bool {
	return s.leavesTrace(guiltyStepAlone(s.Scenario.Steps, s.Finding.Exchange))
}

// writes says whether a step calls a tool that may change something.
func (s Suspect) writes(step scenario.Step) bool {
	tool := s.Server.Tool(jsonrpc.Parse(slices.Concat(step.Message, step.Bytes)).Text("params", "name"))
	return tool != nil && !toolinfo.OnlyReads(tool)
}

// settleTogether reproduces and shrinks all on one fresh server, then confirms them on others. Each server
// takes them in the opposite order of the last, so that none owes its sightings to one played before it.
// Those for which it returns no verdict need servers of their own.
func (t *Triage) settleTogether(all []*trial) map[*trial]Verdict {
	verdicts := map[*trial]Verdict{}
	if !all[0].suspect.sharable() {
		return verdicts
	}
	t.Player.Stop()
	var readers, writers []*trial
	for _, tr := range all {
		if tr.suspect.mayWrite() {
			writers = append(writers, tr)
		} else {
			readers = append(readers, tr)
		}
	}
	shown := t.showAndShrink(readers, len(all) == 1)
	shown = append(shown, t.showAndShrink(writers, len(all) == 1)...)
	shown = slices.DeleteFunc(shown, func(tr *trial) bool { return tr.misses > 0 })
	if len(all) > 1 {
		t.confirmTogether(shown)
	}
	for _, tr := range shown {
		if tr.misses > 0 {
			continue
		}
		// A miss may be the fault of sharing, unless the scenario has only ever had a server to itself.
		neverShared := len(all) == 1 && len(tr.sightings) > 0
		verdict := tr.confirm()
		if verdict.Confirmed || neverShared {
			verdicts[tr] = tr.explained(verdict)
		}
	}
	return verdicts
}

// showAndShrink returns the trials that show on the running server.
func (t *Triage) showAndShrink(trials []*trial, alone bool) (shown []*trial) {
	silent, others := silentAndOthers(trials)
	if alone && len(silent) == 1 && silent[0].lesser() {
		t.playSilencesAhead(slices.Repeat(silent, t.Confirmations)) // its later sightings need no other server
	} else {
		t.playSilencesAhead(silent)
	}
	for _, tr := range slices.Concat(silent, others) {
		tr.shared = true
		if tr.reproducePrimed() {
			shown = append(shown, tr)
		}
	}
	for _, tr := range shown {
		tr.shrinkOnSharedServer(alone)
		t.shrunk = append(t.shrunk, tr.finding)
	}
	return shown
}

// shrinkOnSharedServer leaves the trial with the sightings that still count for its best scenario.
func (tr *trial) shrinkOnSharedServer(alone bool) {
	first, wasFresh, failedBefore := tr.proof, tr.plays == 1, len(tr.failed)
	tr.deadline = time.Now().Add(tr.Patience)
	tr.dropSteps()
	if !tr.likewise(tr.shrunk) {
		tr.simplify()
	}
	tr.shared = false
	// An attempt that failed proves nothing if the server no longer shows the defect at all.
	if len(tr.failed) > failedBefore && tr.play(tr.best, running) == nil {
		tr.misses++
		tr.Player.Stop()
		return
	}
	// Beyond a control and the guilty step, a step may only be undoing what an earlier attempt did.
	if len(tr.body()) > 2 && !tr.suspect.callsAPI() {
		clear(tr.failed)
		tr.dropSteps()
	}
	unchanged := hash(first.best.Steps) == hash(tr.best.Steps)
	onlySimpler := len(first.best.Steps) == len(tr.best.Steps)
	switch {
	case alone && !wasFresh:
	case unchanged, !alone && onlySimpler && tr.lesser():
		tr.sightings = []*rule.Finding{tr.finding}
	}
}

// mostAlike is how many tools with one cause get the costly part of triage. A report shows the first, and names the rest.
const mostAlike = 3

// likewise says whether the suspect is one more tool with a cause that some findings have had.
func (tr *trial) likewise(findings []*rule.Finding) bool {
	others := 0
	for _, f := range findings {
		if SameDefect(f, tr.finding) {
			others++
		}
	}
	return others >= mostAlike && tr.suspect.callsAPI()
}

func (t *Triage) confirmTogether(trials []*trial) {
	// One sighting among others would not show that a scenario stands alone.
	wanted := max(2, t.Confirmations)
	trials = slices.Clone(trials)
	for range wanted {
		trials = slices.DeleteFunc(trials, func(tr *trial) bool { return tr.misses > 0 || len(tr.sightings) >= wanted })
		if len(trials) == 0 {
			return
		}
		slices.Reverse(trials)
		t.Player.Stop()
		silent, _ := silentAndOthers(trials)
		for i, tr := range trials {
			if len(silent) > 0 && slices.Equal(silent, trials[i:min(i+len(silent), len(trials))]) {
				t.playSilencesAhead(silent)
			}
			tr.note(tr.play(tr.best, running))
		}
	}
}
