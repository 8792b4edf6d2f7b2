package campaign

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
)

// roundsPerCase is how many times a soak may repeat something, for each case of the budget.
const roundsPerCase = 4

// soakingRules are those whose long probes this run plays.
func (c *campaign) soakingRules() []*rule.Rule {
	fullRun := !c.Exhaustive && c.Cases >= Profiles[0].Cases && len(c.generators()) > 0
	if !fullRun || c.Restart == Never || c.workers[0].player.Attached() {
		return nil
	}
	return slices.DeleteFunc(c.selectedRules(), func(r *rule.Rule) bool { return r.Soak == nil })
}

func (c *campaign) timeForSoak() time.Duration {
	if len(c.soakingRules()) == 0 {
		return 0
	}
	return c.budget.share(soakKept)
}

// soak plays the rules' long probes. They come last, so that no other finding has their repeats in its history.
func (c *campaign) soak() {
	w, rules := c.workers[0], c.soakingRules()
	if len(rules) == 0 {
		return
	}
	young := c.Deadline.IsZero() && c.settleAll() // under a deadline, triage takes what time is left
	for _, r := range rules {
		if !c.budget.fits(c.budget.startup + c.budget.share(soakShare)) {
			return
		}
		soak := rule.Soak{Revisions: c.revisions(), Transport: c.rig.Transport.Name, Troubled: c.troubledTools(),
			Rounds: roundsPerCase * c.Cases, Deadline: time.Now().Add(c.budget.share(soakShare))}
		soak.Play = func(revision string, play func(*rule.Session)) {
			if c.stopped() {
				return
			}
			probe, p := *r, c.plans[max(0, slices.Index(soak.Revisions, revision))]
			probe.Probe = play
			c.collect(w.flush())
			if revision == "" && young && w.player.Vacate() {
				p = c.newestInEra(w.player.Trace().Revision)
			} else {
				w.player.Stop()
			}
			young = false
			c.progress(p.server.Revision, "measuring")
			c.collect(w.playAll([]job{{plan: p, index: c.nextIndex(), probe: &probe, essential: true, selfTimed: true}}))
		}
		r.Soak(soak)
	}
}

// newestInEra returns the newest plan that a process could go on with, after a session in some revision.
func (c *campaign) newestInEra(revision string) *plan {
	at := slices.IndexFunc(c.plans, func(p *plan) bool { return protocol.Modern(p.server.Revision) == protocol.Modern(revision) })
	return c.plans[max(0, at)]
}

func (c *campaign) troubledTools() (names []string) {
	for _, p := range c.plans {
		for _, tool := range p.server.Tools {
			if name := toolinfo.Name(tool); c.timedOut(name) || c.needsNetwork(name) {
				names = append(names, name)
			}
		}
	}
	for _, e := range c.suspects.entries {
		if f := e.suspect.Finding; f.Is(rule.Crash | rule.Hang) {
			names = append(names, f.Tool)
		}
	}
	return names
}
