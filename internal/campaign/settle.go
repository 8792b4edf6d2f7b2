package campaign

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// settleUrgent triages the high suspects, which are worth interrupting the run for.
func (c *campaign) settleUrgent() {
	c.recordLongWaits()
	c.settle(func(e *entry) bool { return e.suspect.Finding.Severity == rule.High })
}

// settleAll triages all suspects, with no other server running.
func (c *campaign) settleAll() {
	for _, other := range c.workers[1:] {
		other.player.Stop()
	}
	c.settle(func(*entry) bool { return true })
}

func (c *campaign) settle(wanted func(*entry) bool) {
	if !slices.ContainsFunc(c.suspects.waiting, wanted) {
		return
	}
	defer c.budget.giveBack(time.Now())
	w := c.workers[0]
	c.collect(w.flush())
	slices.SortStableFunc(c.suspects.waiting, func(a, b *entry) int { return a.index - b.index })
	for _, e := range c.suspects.waiting {
		if wanted(e) && c.ctx.Err() == nil {
			c.settleEntry(w, e)
		}
	}
	c.suspects.waiting = slices.DeleteFunc(c.suspects.waiting, func(e *entry) bool { return e.verdict != nil })
	w.player.Stop()
}

func (c *campaign) settleEntry(w *worker, e *entry) {
	c.progress(e.suspect.Scenario.Revision, "confirming")
	t := triage.Triage{Player: w.player, Judge: w.judge, Confirmations: c.Confirmations, Patience: c.budget.minimizing()}
	if c.asWritten {
		t.Patience = 0
	}
	verdict := t.Settle(e.suspect)
	c.suspects.rateLimited = c.suspects.rateLimited || verdict.RateLimited
	if !verdict.Confirmed && e.probed != nil {
		second := t.Settle(*e.probed)
		if second.Confirmed {
			verdict = second
		}
	}
	if errors.As(w.player.Err(), new(*rig.LoginError)) { // or else suspects would go unconfirmed without a reason
		c.fail(w.player.Err())
	}
	if verdict.MayBeSlow() {
		c.waitLong(e, verdict)
		return
	}
	c.record(e, verdict)
}

func (c *campaign) record(e *entry, verdict triage.Verdict) {
	judge.Steady(verdict.Finding, c.rig.Scratch.Vars, c.rig.Secrets)
	isNew := c.suspects.record(e, verdict)
	if isNew && c.OnFinding != nil {
		c.OnFinding(verdict.Finding)
	}
}

// closeSuspects counts occurrences, and returns the suspects that were not confirmed.
func (c *campaign) closeSuspects() []report.Unconfirmed {
	unconfirmed := []report.Unconfirmed{}
	for _, e := range c.suspects.entries {
		occurrences, v := max(1, e.occurrences), e.verdict
		switch {
		case v == nil:
			f := e.suspect.Finding
			judge.Steady(f, c.rig.Scratch.Vars, c.rig.Secrets)
			f.Occurrences, f.Scenario = occurrences, &e.suspect.Scenario
			unconfirmed = append(unconfirmed, report.Unconfirmed{Finding: f})
		case v.Confirmed:
			c.suspects.findings[v.Finding.ID].Occurrences += occurrences
		case v.RateLimited:
		case v.Reproduced > 0 || !e.doubtful && !c.needsNetwork(v.Finding.Tool):
			v.Finding.Occurrences = occurrences
			unconfirmed = append(unconfirmed,
				report.Unconfirmed{Finding: v.Finding, Reproduced: v.Reproduced, Attempts: v.Attempts})
		}
	}
	slices.SortFunc(unconfirmed, func(a, b report.Unconfirmed) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(unconfirmed, func(u report.Unconfirmed) bool { return c.suspects.findings[u.ID] != nil })
}
