package campaign

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/rig"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The backstop for minimizing one finding on a slow server is this part of the run's time, and at
// least minimizePatience; see triage.Triage.Patience.
const (
	minimizeShare    = 6
	minimizePatience = 20 * time.Second
)

// overtimePatience leaves a run that is over its time an attempt or two at each finding.
const overtimePatience = time.Second

// maxReopened is how often a suspect is tried again after a rate limit explained it.
const maxReopened = 3

// docket holds one entry for each fingerprint seen.
type docket struct {
	entries  map[string]*entry
	waiting  []*entry
	findings map[string]*rule.Finding
	// heldBack is true once a suspect has turned out to be the server's rate limit.
	heldBack bool
}

type entry struct {
	suspect     triage.Suspect
	index       int
	occurrences int
	revisions   map[string]bool
	// doubtful is true if the suspect rests on a silence that was never waited out.
	doubtful bool
	verdict  *triage.Verdict
	reopened int
	// probed is the same finding as its rule's own probe showed it. Ordinary traffic may have shown
	// it first by luck of timing, which a replay cannot count on.
	probed *triage.Suspect
}

func (d *docket) add(r result) {
	if d.entries == nil {
		d.entries, d.findings = map[string]*entry{}, map[string]*rule.Finding{}
	}
	for _, f := range r.findings {
		e := d.entries[f.ID]
		if e == nil {
			e = &entry{revisions: map[string]bool{}}
			d.entries[f.ID], d.waiting = e, append(d.waiting, e)
		}
		if !raced(r.trace) {
			e.occurrences++
		}
		e.revisions[r.trace.Revision] = true
		// A suspect that was not waited out must not stand in the way of one that was.
		doubtful := r.doubtful || f.Exchange != nil && f.Exchange.Hasty
		if e.verdict != nil && e.verdict.RateLimited && e.reopened < maxReopened {
			e.reopened++ // the same tool may also truly hang
		} else if first := e.suspect.Finding; first != nil && (doubtful || !e.doubtful || e.verdict != nil && e.verdict.Confirmed) {
			worse := f.Severity.Rank() - first.Severity.Rank()
			if worse == 0 && e.probed == nil && r.probe != nil && r.probe.ID == f.RuleID {
				e.probed = new(r.suspect(f))
			}
			if worse < 0 || worse == 0 && (r.index > e.index || e.verdict != nil) {
				continue
			}
		}
		if e.verdict != nil {
			e.verdict, d.waiting = nil, append(d.waiting, e)
		}
		e.index, e.doubtful = r.index, doubtful
		e.suspect, e.probed = r.suspect(f), nil
	}
}

// raced says whether a trace had several messages in flight. Chance decides part of what comes of
// those, so equal runs would count them differently.
func raced(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Steps, func(step scenario.Step) bool { return step.Type == scenario.Send && !step.Wait && !step.Opening })
}

func (r result) suspect(f *rule.Finding) triage.Suspect {
	return triage.Suspect{Finding: f, Server: r.plan.server, History: r.history,
		Scenario: scenario.Scenario{FormatVersion: scenario.FormatVersion, ID: f.ID, Revision: r.plan.server.Revision, Steps: r.steps}}
}

// settle triages the waiting suspects: all of them, or only the high ones, which are worth
// interrupting the run for.
func (c *campaign) settle(all bool) {
	urgent := func(e *entry) bool { return all || e.suspect.Finding.Severity == rule.High }
	if !slices.ContainsFunc(c.docket.waiting, urgent) {
		return
	}
	defer c.excuse(time.Now())
	w := c.workers[0]
	c.collect(w.flush())
	if all {
		for _, other := range c.workers[1:] {
			other.player.Stop()
		}
	}
	t := triage.Triage{Player: w.player, Judge: w.judge, Confirmations: c.Confirmations, Patience: max(minimizePatience, c.Duration/minimizeShare)}
	slices.SortStableFunc(c.docket.waiting, func(a, b *entry) int { return a.index - b.index })
	c.docket.waiting = slices.DeleteFunc(c.docket.waiting, func(e *entry) bool {
		if !urgent(e) || c.ctx.Err() != nil {
			return false
		}
		c.progress(e.suspect.Scenario.Revision, "confirming")
		if c.overtime() {
			t.Patience = overtimePatience
		}
		verdict := t.Settle(e.suspect)
		c.docket.heldBack = c.docket.heldBack || verdict.RateLimited
		if !verdict.Confirmed && e.probed != nil {
			if second := t.Settle(*e.probed); second.Confirmed {
				verdict = second
			}
		}
		if errors.As(w.player.Err(), new(*rig.LoginError)) { // or else suspects would go unconfirmed without a reason
			c.err = cmp.Or(c.err, w.player.Err())
		}
		judge.Steady(verdict.Finding, c.rig.Scratch.Vars, c.rig.Secrets)
		e.verdict, e.suspect.History, e.probed = &verdict, nil, nil
		if f, known := verdict.Finding, c.docket.findings[verdict.Finding.ID]; verdict.Confirmed && (known == nil || !known.Severity.AtLeast(f.Severity)) {
			if c.docket.findings[f.ID] = f; c.OnFinding != nil {
				c.OnFinding(f)
			}
		}
		return true
	})
	w.player.Stop()
}

// excuse gives the cases back the time that confirming has taken from them, up to the length of the run.
func (c *campaign) excuse(since time.Time) {
	if credit := min(time.Since(since), c.Duration-c.excused); !c.deadline.IsZero() {
		c.deadline, c.excused = c.deadline.Add(credit), c.excused+credit
	}
}

// closeDocket counts occurrences, and returns the suspects that were not confirmed.
func (c *campaign) closeDocket() (unconfirmed []report.Unconfirmed) {
	for _, e := range c.docket.entries {
		e.occurrences = max(1, e.occurrences)
		switch v := e.verdict; {
		case v == nil:
			judge.Steady(e.suspect.Finding, c.rig.Scratch.Vars, c.rig.Secrets)
			e.suspect.Finding.Occurrences, e.suspect.Finding.Scenario = e.occurrences, &e.suspect.Scenario
			unconfirmed = append(unconfirmed, report.Unconfirmed{Finding: e.suspect.Finding})
		case v.Confirmed:
			c.docket.findings[v.Finding.ID].Occurrences += e.occurrences
		case v.RateLimited:
		case v.Reproduced > 0 || !e.doubtful && !c.needsNetwork(v.Finding.Tool):
			v.Finding.Occurrences = e.occurrences
			unconfirmed = append(unconfirmed, report.Unconfirmed{Finding: v.Finding, Reproduced: v.Reproduced, Attempts: v.Attempts})
		}
	}
	return slices.DeleteFunc(unconfirmed, func(u report.Unconfirmed) bool { return c.docket.findings[u.ID] != nil })
}
