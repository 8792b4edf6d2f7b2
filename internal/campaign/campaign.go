// Package campaign schedules a run: which cases go to which revision and worker, and when suspects
// are settled.
package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/scorecard"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// campaign is the state of one run. Its options never change.
type campaign struct {
	Options
	ctx      context.Context
	cancel   context.CancelFunc
	began    time.Time
	rig      *rig.Rig
	corpus   map[string][]json.RawMessage
	coverage *coverageWatch
	workers  []*worker
	plans    []*plan
	budget   budget
	suspects suspects
	store    triage.Store
	tally    tally
	// primer is the first call that succeeded under learned answers; see triage.Triage.Primer.
	primer    []scenario.Step
	scorer    scorecard.Scorer
	silence   *silence
	longWaits longWaits
	// index numbers every job of the run, probes included, and roundSize is that of the next round.
	index, roundSize int
	// lockedOut is true if the server refused the handshake for want of credentials.
	lockedOut bool
	// revisionsLeft is true if a deadline kept some from being tried, and slowToolSkipped once time cost a tool a case.
	revisionsLeft, slowToolSkipped bool
	// asWritten is true if the cases are the user's own, and so are not minimized.
	asWritten bool
	err       error
}

// Run tests a target. It returns a report whenever testing began, even together with an error.
func Run(ctx context.Context, options Options) (*report.Report, error) {
	c, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.shareProcesses()
	c.workers[0].player.StartAhead(c.spares(runtime.NumCPU()))
	if err := c.rig.AdmitActors(c.workers[0].player, c.Revision); err != nil {
		c.workers[0].player.Stop()
		return nil, err
	}
	err = c.rig.Revisions(c.workers[0].player, c.Revision, c.playFixed)
	c.fail(c.playLockedOut(err))
	if len(c.plans) > 0 {
		c.budget.keeping(c.timeForSoak(), c.playDrawn)
		c.playAllPostponed()
		c.soak()
	}
	return c.finish()
}

// open prepares a run, and starts no server. The caller closes it.
func open(ctx context.Context, options Options) (c *campaign, err error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	c = &campaign{Options: options, ctx: ctx, began: time.Now(), roundSize: firstRound, suspects: newSuspects(),
		tally: newTally(), budget: budget{cases: options.Cases, duration: options.Duration}}
	if c.corpus, err = options.readCorpus(); err != nil {
		return nil, err
	}
	if c.rig, err = rig.Open(options.Options); err != nil {
		return nil, err
	}
	if c.coverage, err = watchCoverage(options.Coverage, c.rig); err != nil {
		c.rig.Close()
		return nil, err
	}
	c.ctx, c.budget.end, c.cancel = withDeadline(ctx, options.Deadline)
	for range options.Workers {
		c.workers = append(c.workers, newWorker(c))
	}
	return c, nil
}

func (c *campaign) close() {
	c.workers[0].player.StopSpares()
	c.cancel()
	c.coverage.close()
	c.rig.Close()
}

// finish settles the suspects that are left, stops the servers and makes the report.
func (c *campaign) finish() (*report.Report, error) {
	if c.settleAll() {
		c.workers[0].player.Stop()
	}
	c.finishLongWaits()
	c.noteEnd()
	var stopping sync.WaitGroup
	for _, w := range c.workers {
		stopping.Go(func() {
			w.player.Stop()
			w.player.StopSpares()
		})
	}
	stopping.Wait()
	c.endSilence()
	if len(c.plans) == 0 {
		return nil, c.err
	}
	c.err = cmp.Or(c.err, c.writeCorpus())
	return c.report(), c.err
}

// fail ends the run with an error, unless that is nil, the run has one, or it comes of the run being ended.
func (c *campaign) fail(err error) {
	if c.ctx.Err() == nil {
		c.err = cmp.Or(c.err, err)
	}
}

// stopped says whether no more may be played at all.
func (c *campaign) stopped() bool { return c.err != nil || c.ctx.Err() != nil }

func (c *campaign) generators() []extend.Generator {
	if c.lockedOut {
		return nil
	}
	return c.Generators
}

// scoring says whether the run makes a scorecard, as one that both probes and fuzzes does.
func (c *campaign) scoring() bool {
	fuzzes := len(c.generators()) > 0 && c.budget.cases > 0
	return c.Probes && fuzzes && !c.budget.cancelled
}

// anyWorker says whether some worker's record of a tool passes a test.
func (c *campaign) anyWorker(tool string, test func(*health.Record) bool) bool {
	return slices.ContainsFunc(c.workers, func(w *worker) bool { return test(w.player.Health().Tool(tool)) })
}

func (c *campaign) needsNetwork(tool string) bool {
	return c.anyWorker(tool, func(r *health.Record) bool { return r.Offline })
}

func (c *campaign) timedOut(tool string) bool {
	return c.anyWorker(tool, func(r *health.Record) bool { return r.TimedOut })
}

func (c *campaign) progress(revision, activity string) {
	if c.OnProgress != nil {
		c.OnProgress(Progress{Revision: revision, Activity: activity, Cases: c.tally.cases,
			CasesPlanned: c.budget.cases, TimeLeft: c.budget.timeLeft(), Findings: len(c.suspects.findings)})
	}
}
