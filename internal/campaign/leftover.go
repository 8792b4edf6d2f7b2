package campaign

import (
	"slices"
	"time"
)

// timeAfterFixed is what a revision's fixed cases must leave, which is nothing if they are all that there is.
func (c *campaign) timeAfterFixed(p *plan, fixed []job) time.Duration {
	if len(c.plans) > 1 || !p.draws() || c.budget.casesLeft() <= countCases(fixed) {
		return 0
	}
	return c.budget.share(drawnShare)
}

// mayComeLater says whether a fixed case was passed over for want of time, and is to get another turn.
func (c *campaign) mayComeLater(r result) bool {
	unplayed := r.late && r.trace == nil && r.fixed != nil
	return unplayed && !r.essential && !r.lastTurn
}

// playLeftOver gives such cases another turn. They keep their indexes.
func (c *campaign) playLeftOver(lastTurn bool) {
	for _, p := range c.plans {
		jobs := p.leftOver
		p.leftOver = nil
		c.budget.owed -= c.unspent(jobs...)
		for i := range jobs {
			jobs[i].lastTurn = lastTurn
		}
		for round := range slices.Chunk(jobs, fullRound) {
			if !c.stopped() {
				c.playNumbered(p, round)
			}
		}
	}
}
