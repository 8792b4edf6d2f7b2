package campaign

import (
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/rule"
)

// A soak may repeat something this many times for each case of the budget, and take this part of its time.
const (
	roundsPerCase = 4
	soakShare     = 2
)

// soak plays the rules' long probes. They come last, so that no other finding has their repeats in its history.
func (c *campaign) soak() {
	w := c.workers[0]
	for _, r := range c.selectedRules() {
		if r.Soak == nil || c.Exhaustive || c.Cases < Profiles[0].Cases || c.Restart == Never || len(c.Generators) == 0 || w.player.Attached() {
			continue
		}
		soak := rule.Soak{Rounds: roundsPerCase * c.Cases, Deadline: time.Now().Add(c.Duration / soakShare)}
		soak.Transport, soak.Troubled = c.rig.Transport.Name, c.troubledTools()
		for _, p := range c.plans {
			soak.Revisions = append(soak.Revisions, p.server.Revision)
		}
		soak.Play = func(revision string, play func(*rule.Session)) {
			if c.stopped() {
				return
			}
			probe := *r
			probe.Probe = play
			c.collect(w.flush())
			w.player.Stop()
			c.progress(revision, "measuring")
			c.collect(w.playAll([]job{{plan: c.plans[slices.Index(soak.Revisions, revision)], index: c.nextIndex(), probe: &probe, essential: true}}))
		}
		r.Soak(soak)
	}
}

func (c *campaign) troubledTools() (names []string) {
	for name, timedOut := range c.tally.timedOut {
		if timedOut || c.needsNetwork(name) {
			names = append(names, name)
		}
	}
	for _, e := range c.docket.entries {
		if f := e.suspect.Finding; strings.HasPrefix(f.RuleID, "crash.") || strings.HasPrefix(f.RuleID, "hang.") {
			names = append(names, f.Tool)
		}
	}
	return names
}
