package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/coverage"
	"github.com/mcp-shakedown/shakedown/internal/rig"
	"github.com/mcp-shakedown/shakedown/internal/scorecard"
	"github.com/mcp-shakedown/shakedown/internal/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// Rounds start small, so that an early defect is confirmed early.
	firstRound = 4
	fullRound  = 64
	// olderShare is the part of the drawn cases that each revision but the newest gets.
	olderShare = 20
	// drawnShare is the part of the time that is kept for drawn cases.
	drawnShare = 3

	outOfTime = "the time limit was reached"
)

type campaign struct {
	Options
	ctx      context.Context
	rig      *rig.Rig
	workers  []*worker
	plans    []*plan
	corpus   map[string][]json.RawMessage
	reached  coverage.Reached
	docket   docket
	tally    tally
	scorer   scorecard.Scorer
	deadline time.Time
	// excused is how far confirmations have moved the deadline.
	excused time.Duration
	// index numbers every job of the run, probes included, and roundSize is that of the next round.
	index, roundSize int
	dealt            int
	cutShort         string
	lockedOut        bool
	err              error
}

// Run tests a target. It returns a report whenever testing began, even together with an error.
func Run(ctx context.Context, options Options) (*report.Report, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	stored, err := options.readCorpus()
	if err != nil {
		return nil, err
	}
	r, err := rig.Open(options.Options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	began := time.Now()
	c := &campaign{Options: options, ctx: ctx, rig: r, corpus: stored, roundSize: firstRound}
	stopCoverage, err := c.watchCoverage()
	if err != nil {
		return nil, err
	}
	defer stopCoverage()
	for range options.Workers {
		c.workers = append(c.workers, newWorker(c))
	}
	err = c.playLockedOut(r.Revisions(c.workers[0].player, options.Revision, c.playFixed))
	if c.err == nil {
		c.err = err
	}
	if len(c.plans) > 0 {
		c.playDrawn()
		c.soak()
		c.settle(true)
	}
	var stopping sync.WaitGroup
	for _, w := range c.workers {
		stopping.Go(w.player.Stop)
	}
	stopping.Wait()
	if ctx.Err() != nil {
		c.cutShort, c.err = "interrupted", ctx.Err()
	}
	if len(c.plans) == 0 {
		return nil, c.err
	}
	if err := c.writeCorpus(); c.err == nil {
		c.err = err
	}
	return c.report(began), c.err
}

// scoring says whether the run makes a scorecard, as one that both probes and fuzzes does.
func (c *campaign) scoring() bool { return c.Probes && len(c.Generators) > 0 && c.Cases > 0 }

// stopped says whether no more may be played at all.
func (c *campaign) stopped() bool { return c.err != nil || c.ctx.Err() != nil }

func (c *campaign) outOfTime() bool { return time.Now().After(c.deadline) }

// playFixed plays what each revision gets once, on the connection that described the server.
func (c *campaign) playFixed(server *scenario.Server) bool {
	if c.deadline.IsZero() {
		c.deadline = time.Now().Add(c.Duration) // a slow first start is not charged to the budget
	}
	p := c.newPlan(server)
	if c.plans = append(c.plans, p); c.Exhaustive {
		for _, s := range p.sources {
			c.Cases += len(s.Fixed) + s.MaxDraws
		}
	}
	first := c.workers[0]
	first.review(first.conclude(job{plan: p, index: c.nextIndex()}))
	c.collect(first.take())
	jobs := p.fixedJobs(c.Cases - c.spent())
	for len(jobs) > 0 && !c.stopped() {
		round := jobs[:min(len(jobs), c.roundSize)]
		c.playRound(round)
		jobs = jobs[len(round):]
	}
	if slices.ContainsFunc(c.plans, func(other *plan) bool { return other.server.Revision > server.Revision }) {
		c.drawOlder(p) // while its connection is open
	}
	c.finishRevision()
	return !c.stopped() && !c.OneRevision
}

// playDrawn spends what is left of the budget, the newest revision last so that it gets what time remains.
func (c *campaign) playDrawn() {
	slices.SortFunc(c.plans, func(a, b *plan) int { return strings.Compare(b.server.Revision, a.server.Revision) })
	// Probes come on top: however long they and the starts that they need took, some time is left to draw.
	if floor := time.Now().Add(c.Duration / drawnShare); !c.deadline.IsZero() && c.deadline.Before(floor) {
		c.deadline = floor
	}
	for _, p := range slices.Backward(c.plans[1:]) {
		c.drawOlder(p)
	}
	c.draw(c.plans[0], c.Cases-c.spent(), c.deadline)
}

// drawOlder gives a revision that is not the newest its share of the drawn cases, once.
func (c *campaign) drawOlder(p *plan) {
	if !p.drawn {
		p.drawn = true
		c.draw(p, (c.Cases-c.spent())/olderShare, time.Now().Add(c.Duration/olderShare))
	}
}

func (c *campaign) draw(p *plan, quota int, until time.Time) {
	for idle, excused := 0, c.excused; quota > 0 && p.draws() && !c.stopped(); {
		if time.Now().After(until.Add(c.excused-excused)) || c.outOfTime() {
			c.cutShort = cmp.Or(c.cutShort, outOfTime)
			break
		}
		before, skipped := c.spent(), c.tally.skipped
		count, room := min(quota, c.roundSize), 1
		if c.Shard == nil { // shards must agree on the count without seeing each other's cases
			room = quota / count
		}
		c.playRound(p.drawnJobs(count, room))
		if idle += c.tally.skipped - skipped; c.spent() > before {
			idle = 0
		} else if idle >= fullRound || c.tally.skipped == skipped {
			break // all that is drawn here is known to end the server
		}
		quota -= c.spent() - before
	}
	c.finishRevision()
}

func (c *campaign) nextIndex() int {
	c.index++
	return c.index
}

// playRound deals jobs to the workers in turn. Nothing that they share changes until all are back.
func (c *campaign) playRound(jobs []job) {
	for i := range jobs {
		if jobs[i].index = c.nextIndex(); jobs[i].probe == nil {
			c.dealt++
		}
	}
	p := jobs[0].plan
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return !c.owns(j) && !j.warmsUp() })
	results := make([][]result, len(c.workers))
	var running sync.WaitGroup
	for n, w := range c.workers {
		var share []job
		for i := n; i < len(jobs); i += len(c.workers) {
			share = append(share, jobs[i])
		}
		running.Go(func() { results[n] = w.playAll(share) })
	}
	running.Wait()
	c.roundSize = min(2*c.roundSize, fullRound)
	c.collect(slices.Concat(results...))
	c.endRound(p)
	c.settle(false)
	c.progress(p.server.Revision, "testing")
}

func (c *campaign) finishRevision() {
	for _, w := range c.workers {
		c.collect(w.flush())
	}
}

func (c *campaign) collect(results []result) {
	slices.SortStableFunc(results, func(a, b result) int { return a.index - b.index })
	for _, r := range results {
		if c.owns(r.job) {
			c.tally.add(r)
			c.docket.add(r)
		}
		if r.trace != nil && c.scoring() {
			c.scorer.Observe(r.trace)
		}
		if r.trace != nil && !r.revisited {
			r.plan.learn(r.played, r.trace)
		}
		if r.late {
			c.cutShort = cmp.Or(c.cutShort, outOfTime)
		}
		if c.err == nil {
			c.err = r.fatal
		}
		if r.trace != nil && r.trace.Exit != nil && c.Restart == Never && c.err == nil {
			c.cutShort, c.deadline, c.Probes = "the server died, and --restart is never", time.Time{}, false
		}
	}
	if _, unavailable := c.err.(*target.UnavailableError); unavailable { //nolint:errorlint // workers set it bare
		c.cutShort = "the server became unavailable"
	}
}

func (c *campaign) progress(revision, activity string) {
	if c.OnProgress != nil {
		c.OnProgress(Progress{Revision: revision, Cases: c.tally.cases, CasesPlanned: c.Cases, Findings: len(c.docket.findings), Activity: activity})
	}
}

func (c *campaign) setting(server *scenario.Server) extend.Setting {
	setting := extend.Setting{Revision: server.Revision, Transport: c.rig.Transport.Name, Server: server, Examples: c.Examples}
	seen := map[string]bool{}
	for _, tool := range server.Tools {
		if name, _ := tool["name"].(string); !seen[name] && c.rig.Tools.Judge(name).Allowed {
			seen[name], setting.Tools = true, append(setting.Tools, tool)
		}
	}
	return setting
}

// overtime says whether even probes and first calls must stop: they come on top of the budget, but not without end.
func (c *campaign) overtime() bool { return time.Since(c.deadline) > max(c.Duration, 10*time.Second) }
