package campaign

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
)

// roundsPerCase is how many times a soak may repeat something, for each case of the budget.
const roundsPerCase = 4

// soak plays the rules' long probes. They come last, so that no other finding has their repeats in its history.
func (c *campaign) soak() {
	w := c.workers[0]
	fullRun := !c.Exhaustive && c.Cases >= Profiles[0].Cases && len(c.generators()) > 0
	if !fullRun || c.Restart == Never || w.player.Attached() {
		return
	}
	for _, r := range c.selectedRules() {
		if r.Soak == nil || !c.budget.fits(c.budget.startup+c.budget.share(soakShare)) {
			continue
		}
		soak := rule.Soak{Revisions: c.revisions(), Transport: c.rig.Transport.Name, Troubled: c.troubledTools(),
			Rounds: roundsPerCase * c.Cases, Deadline: time.Now().Add(c.budget.share(soakShare))}
		soak.Play = func(revision string, play func(*rule.Session)) {
			if c.stopped() {
				return
			}
			probe, p := *r, c.plans[slices.Index(soak.Revisions, revision)]
			probe.Probe = play
			c.collect(w.flush())
			w.player.Stop()
			c.progress(revision, "measuring")
			c.collect(w.playAll([]job{{plan: p, index: c.nextIndex(), probe: &probe, essential: true}}))
		}
		r.Soak(soak)
	}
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
