package campaign

import (
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// postponer plays a job unless it begins by asking for a connection of its own. On stdio that costs a start,
// and another for the job after it, so such jobs are better played together when the revision is done.
type postponer struct {
	*player.Player
	allowed, postponed bool
}

func (p *postponer) Do(step scenario.Step) *scenario.Exchange {
	if p.allowed && step.Operation == scenario.Reconnect && len(p.Trace().Steps) == 0 {
		p.postponed = true
	}
	if p.postponed {
		return &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	}
	return p.Player.Do(step)
}

// mayPostpone says whether a job can wait for the end of its revision, and a start may be saved by that.
func (w *worker) mayPostpone(j job) bool {
	costsStart := w.Target.URL == "" && w.Restart != PerCase
	return costsStart && j.source == nil && j.plan.postponing
}

// playPostponed plays the jobs that asked for a connection of their own. They keep their indexes.
func (c *campaign) playPostponed(p *plan) {
	jobs := p.postponed
	p.postponing, p.postponed = false, nil
	if len(jobs) > 0 && !c.stopped() {
		c.playNumbered(p, jobs)
	}
}
