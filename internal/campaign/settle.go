package campaign

import (
	"cmp"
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
	c.settleAndGoOn(func(e *entry) bool { return e.suspect.Finding.Severity == rule.High })
}

// settleAndGoOn keeps the cases that follow from meeting a server that triage has used.
func (c *campaign) settleAndGoOn(wanted func(*entry) bool) {
	if c.settle(wanted) {
		c.workers[0].player.Stop()
	}
}

// settleAll triages all suspects, with no other server running. It says whether there were any.
func (c *campaign) settleAll() bool {
	for _, other := range c.workers[1:] {
		other.player.Stop()
	}
	return c.settle(func(*entry) bool { return true })
}

// settle says whether there was anything to triage. It leaves its last server running.
func (c *campaign) settle(wanted func(*entry) bool) bool {
	if !slices.ContainsFunc(c.suspects.waiting, wanted) || c.ctx.Err() != nil {
		return false
	}
	defer c.budget.giveBack(time.Now())
	w := c.workers[0]
	c.collect(w.flush())
	due := slices.DeleteFunc(slices.Clone(c.suspects.waiting), func(e *entry) bool { return !wanted(e) })
	slices.SortStableFunc(due, func(a, b *entry) int { return cmp.Or(b.rank()-a.rank(), a.index-b.index) })
	var suspects []triage.Suspect
	for _, e := range due {
		suspects = append(suspects, e.suspect)
	}
	t := &triage.Triage{Player: w.player, Judge: w.judge, Confirmations: c.Confirmations, Store: &c.store,
		Primer: c.primer}
	t.Patience = c.patience()
	c.progress(suspects[0].Scenario.Revision, "confirming")
	t.SettleAll(suspects, func(i int, verdict triage.Verdict) {
		if verdict.Confirmed || c.ctx.Err() == nil { // one that was cut off has not failed to show
			c.accept(t, due[i], verdict)
		}
		t.Patience = c.patience()
		c.progress(suspects[i].Scenario.Revision, "confirming")
	})
	c.suspects.waiting = slices.DeleteFunc(c.suspects.waiting, func(e *entry) bool { return e.verdict != nil })
	return true
}

func (c *campaign) patience() time.Duration {
	if c.asWritten {
		return 0
	}
	return c.budget.minimizing()
}

// accept records a verdict, or a better one from the rule's own probe.
func (c *campaign) accept(t *triage.Triage, e *entry, verdict triage.Verdict) {
	c.suspects.rateLimited = c.suspects.rateLimited || verdict.RateLimited
	if !verdict.Confirmed && e.probed != nil {
		second := t.Settle(*e.probed)
		if second.Confirmed {
			verdict = second
		}
	}
	if errors.As(t.Player.Err(), new(*rig.LoginError)) { // or else suspects would go unconfirmed without a reason
		c.fail(t.Player.Err())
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

// misledByAPI says whether a suspect may come of an API that is absent, or of a made-up answer that the server kept.
func (c *campaign) misledByAPI(f *rule.Finding) bool {
	return c.needsNetwork(f.Tool) || c.tally.reached[f.Tool] != nil && !f.Is(rule.AnyUpstream|rule.Crash)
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
		case v.RateLimited, v.Reproduced == 0 && v.Finding.Is(rule.Standalone):
		case v.Reproduced > 0 || !e.doubtful && !c.misledByAPI(v.Finding):
			v.Finding.Occurrences = occurrences
			unconfirmed = append(unconfirmed,
				report.Unconfirmed{Finding: v.Finding, Reproduced: v.Reproduced, Attempts: v.Attempts})
		}
	}
	slices.SortFunc(unconfirmed, func(a, b report.Unconfirmed) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(unconfirmed, func(u report.Unconfirmed) bool { return c.suspects.findings[u.ID] != nil })
}
