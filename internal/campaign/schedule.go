package campaign

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rounds start small, so that an early defect is confirmed early.
const (
	firstRound = 4
	fullRound  = 64
)

// earlyCasesPerTool bounds the draws that come before the probes.
const earlyCasesPerTool = 40

// playFixed plays what each revision gets once, on the connection that described the server. It says
// whether to go on to the next revision.
func (c *campaign) playFixed(server *scenario.Server) bool {
	c.budget.start(c.began)
	p := c.newPlan(server)
	c.plans = append(c.plans, p)
	if c.Exhaustive {
		for _, s := range p.sources {
			c.budget.cases += len(s.Fixed) + max(s.MaxDraws, s.MaxCases)
		}
	}
	first := c.workers[0]
	first.review(first.conclude(job{plan: p, index: c.nextIndex()}))
	c.collect(first.take())
	own, rest := c.fixedJobs(p)
	p.postponing = true
	c.budget.keeping(c.timeAfterFixed(p, own), func() { c.playJobs(own) })
	if len(c.plans) == 1 && len(p.probes) > 0 {
		spare := c.budget.casesLeft() - countCases(rest)
		c.budget.keeping(c.budget.share(probesShare), func() { c.drawToolsFirst(p, spare) })
	}
	c.playJobs(rest)
	c.beginSilence(p)
	if c.isOlder(p) || c.leadsToOthers(p) {
		c.drawOlder(p) // while its connection is open
	}
	if c.rig.BeforeModern == nil {
		c.playAllPostponed()
	}
	c.retire()
	return !c.stopped() && !c.OneRevision && c.hasTimeForMore(p)
}

func (c *campaign) playJobs(jobs []job) {
	for len(jobs) > 0 && !c.stopped() {
		round := jobs[:min(len(jobs), c.roundSize)]
		c.playRound(round)
		jobs = jobs[len(round):]
	}
}

// drawToolsFirst gives the author's tools some of the spare cases before the protocol is probed, and
// tells what they showed. Under a deadline that is as many as fit in a part of the time.
func (c *campaign) drawToolsFirst(p *plan, spare int) {
	quota, span := min(spare/4, earlyCasesPerTool*len(p.server.Tools)), c.budget.duration
	if !c.Deadline.IsZero() {
		quota, span = spare/2, c.budget.share(drawnShare)
	}
	if c.Shard == nil {
		p.only = (*source).hasAgenda
		c.draw(p, spare/3, span)
	}
	p.only = func(s *source) bool { return s.testsTools }
	c.draw(p, quota, span)
	p.only = nil
	c.flush()
	c.settleAndGoOn(func(e *entry) bool { return e.own() && e.suspect.Finding.Severity.AtLeast(rule.Medium) })
}

// hasTimeForMore says whether a deadline lets the server be started for the revisions after this one.
func (c *campaign) hasTimeForMore(p *plan) bool {
	last := c.Revision != "" || p.server.Revision == rig.DetectionOrder[len(rig.DetectionOrder)-1]
	c.revisionsLeft = !last && !c.budget.allowsStart()
	if c.revisionsLeft {
		c.budget.noteOutOfTime()
	}
	return !c.revisionsLeft
}

// playDrawn spends what is left of the budget, the newest revision last so that it gets what time remains.
func (c *campaign) playDrawn() {
	slices.SortFunc(c.plans, func(a, b *plan) int { return strings.Compare(b.server.Revision, a.server.Revision) })
	c.budget.keeping(c.budget.kept+c.budget.owedToDraws(), func() { c.playLeftOver(false) })
	c.budget.ensureDraws()
	for _, p := range slices.Backward(c.plans[1:]) {
		c.drawOlder(p)
	}
	c.draw(c.plans[0], c.budget.casesLeft(), time.Until(c.budget.deadline))
	c.playLeftOver(true)
	c.flush()
}

// drawOlder gives a revision that is not the newest its share of the drawn cases, once.
func (c *campaign) drawOlder(p *plan) {
	if !p.drawn {
		p.drawn = true
		c.draw(p, c.budget.casesLeft()/olderShare, c.budget.share(olderShare))
	}
	// Silences need not be waited out now if their process goes on.
	if !c.leadsToOthers(p) || !c.workers[0].player.TakesSecondHandshake() {
		c.flush()
	}
}

// draw plays up to so many drawn cases for up to so long, not counting the time given back.
func (c *campaign) draw(p *plan, quota int, span time.Duration) {
	began, givenBack := time.Now(), c.budget.givenBack()
	taken := func() time.Duration { return time.Since(began) - (c.budget.givenBack() - givenBack) }
	defer func() { c.budget.drawing += taken() }()
	skippedInARow := 0
	for quota > 0 && p.draws() && !c.stopped() {
		if taken() > span || c.budget.outOfTime() {
			c.budget.noteOutOfTime()
			return
		}
		spentBefore, skippedBefore := c.budget.spent, c.tally.skipped
		count, room := min(quota, c.roundSize), 1
		if c.Shard == nil { // shards must agree on the count without seeing each other's cases
			room = quota / count
		}
		c.playRound(p.drawnJobs(count, room, c.Shard != nil))
		spent, skipped := c.budget.spent-spentBefore, c.tally.skipped-skippedBefore
		quota -= spent
		skippedInARow += skipped
		if spent > 0 {
			skippedInARow = 0
		} else if skippedInARow >= fullRound || skipped == 0 {
			// All that is drawn here is known to end the server, or has had its share of the time.
			if c.slowToolSkipped {
				c.budget.noteOutOfTime()
			}
			return
		}
	}
}

func (c *campaign) nextIndex() int {
	c.index++
	return c.index
}

// playRound numbers jobs, and plays those that fall to this shard.
func (c *campaign) playRound(jobs []job) {
	// Shards count what was dealt to any of them, so that they all give each index to the same case.
	if c.Shard != nil {
		c.budget.spent += countCases(jobs)
	}
	var ours []job
	for _, j := range jobs {
		j.index = c.nextIndex()
		if c.owns(j) || j.warmsUp() {
			ours = append(ours, j)
		}
	}
	c.roundSize = min(2*c.roundSize, fullRound)
	c.playNumbered(jobs[0].plan, ours)
}

// playNumbered deals jobs to the workers in turn. Nothing that they share changes until all are back.
func (c *campaign) playNumbered(p *plan, jobs []job) {
	shares := make([][]job, len(c.workers))
	for i, j := range jobs {
		shares[i%len(shares)] = append(shares[i%len(shares)], j)
	}
	results := make([][]result, len(c.workers))
	var running sync.WaitGroup
	for n, w := range c.workers {
		running.Go(func() { results[n] = w.playAll(shares[n]) })
	}
	running.Wait()
	c.collect(slices.Concat(results...))
	c.creditCoverage(p)
	c.settleUrgent()
	c.progress(p.server.Revision, "testing")
}

// flush collects all that the workers have put off.
func (c *campaign) flush() {
	for _, w := range c.workers {
		c.collect(w.flush())
	}
}

// collect takes in results in the order of their jobs, so that the number of workers changes nothing.
func (c *campaign) collect(results []result) {
	slices.SortStableFunc(results, func(a, b result) int { return a.index - b.index })
	for _, r := range results {
		if r.postponed {
			r.plan.postponed = append(r.plan.postponed, r.job)
			c.budget.owed += c.unspent(r.job)
			continue
		}
		if c.mayComeLater(r) {
			r.plan.leftOver = append(r.plan.leftOver, r.job)
			c.budget.owed += c.unspent(r.job)
			continue
		}
		c.slowToolSkipped = c.slowToolSkipped || r.skipped == tooSlow
		if c.owns(r.job) {
			c.tally.add(r)
			c.suspects.add(r)
		}
		if r.late {
			c.budget.noteOutOfTime()
		}
		c.fail(r.fatal)
		if r.trace != nil {
			c.observe(r)
		}
	}
	if c.Shard == nil {
		c.budget.spent = c.tally.cases
	}
	if _, unavailable := c.err.(*target.UnavailableError); unavailable { //nolint:errorlint // a refused login wraps one
		c.budget.cutShort = "the server became unavailable"
	}
}

func (c *campaign) observe(r result) {
	if c.scoring() {
		c.scorer.Observe(r.trace)
	}
	if !r.revisited {
		r.plan.learn(r.played, r.trace)
	}
	if c.primer == nil {
		c.primer = r.plan.primer(r.trace)
	}
	if r.judged && r.plan.writes {
		c.store.Observe(r.index, r.trace, len(r.findings) == 0)
	}
	if r.trace.Exit != nil && c.Restart == Never && c.err == nil {
		c.budget.cutShort, c.budget.cancelled = "the server died, and --restart is never", true
	}
}
