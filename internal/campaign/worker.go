package campaign

import (
	"errors"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/player"
	"github.com/mcp-shakedown/shakedown/internal/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// worker plays jobs on a server of its own.
type worker struct {
	*campaign
	player *player.Player
	judge  *judge.Judge
	toll   toll
	// unripe holds results whose silences time has yet to confirm. Other cases are played meanwhile.
	unripe []result
	gone   bool

	// waiting are the round's jobs still to play, and derived the case of the first, if it is made.
	waiting []job
	derived *extend.Case
	// unjudged is the last case played, and done the results to hand over.
	unjudged *result
	done     []result
}

// result is what came of a job.
type result struct {
	job
	played   extend.Case
	trace    *scenario.Trace
	steps    []scenario.Step
	history  []scenario.Step
	findings []*rule.Finding
	// skipped says why the job was not played, or could not test.
	skipped string
	// revisited marks the second result of a job, which brings the findings of its ripened trace.
	revisited bool
	// doubtful marks a trace with a call that did not get the full timeout.
	doubtful bool
	late     bool
	fatal    error
}

func newWorker(c *campaign) *worker {
	w := &worker{campaign: c, player: c.rig.Player(c.ctx), judge: judge.New(c.selectedRules(), c.Severities)}
	w.player.Explore(c.Restart != Never, w.catchUp)
	return w
}

// playAll plays jobs in order, and returns their results with those of earlier traces that have ripened.
func (w *worker) playAll(jobs []job) []result {
	for w.waiting = jobs; len(w.waiting) > 0; {
		j, derived := w.waiting[0], w.derived
		w.waiting, w.derived = w.waiting[1:], nil
		w.play(j, derived)
	}
	w.catchUp()
	return w.take()
}

// catchUp does our own work while the server does its: it judges the last case and derives the next.
func (w *worker) catchUp() {
	if last := w.unjudged; last != nil {
		w.unjudged = nil
		w.review(*last)
	}
	w.ripen(false)
	if len(w.waiting) > 0 && w.derived == nil {
		w.derived = new(w.waiting[0].derive(w.Seed))
	}
}

func (w *worker) play(j job, derived *extend.Case) {
	switch {
	case w.gone || w.ctx.Err() != nil:
		return
	case w.outOfTime() && (!j.essential || w.deadline.IsZero() || w.overtime() && !j.isOwed()):
		w.done = append(w.done, result{job: j, late: !w.deadline.IsZero(), skipped: "the run ended first"})
		return
	case derived == nil:
		derived = new(j.derive(w.Seed))
	}
	played := *derived
	if w.toll.forbids(played, j.source == nil) {
		w.done = append(w.done, result{job: j, played: played, skipped: "it ends or stalls the server, for a cause that is already known"})
		return
	}
	if !j.essential && !w.Exhaustive && w.toll.tooSlow(played.Tool, w.Duration) {
		w.done = append(w.done, result{job: j, played: played, skipped: "the tool is slow, and has had its share of the time"})
		return
	}
	if w.Restart == PerCase {
		w.settleAll()
		w.player.Stop()
	}
	w.player.Begin(j.plan.server.Revision, j.plan.server)
	r := w.perform(j, played)
	if waited := w.player.GaveUpAfter(); waited > 0 {
		r = w.performAgain(r, waited)
	}
	w.toll.clock(played.Tool, r.trace)
	if w.unjudged != nil {
		w.review(*w.unjudged)
	}
	if w.unjudged = &r; !w.player.Reusable() || price(r.trace) > 0 {
		w.settleAll()
	}
}

func (w *worker) perform(j job, played extend.Case) result {
	session := rule.NewSession(w.player)
	played.Play(session)
	r := w.conclude(j)
	r.played, r.skipped = played, session.Skipped
	return r
}

// performAgain plays on a fresh server a case whose call was given up early. If that server is quick,
// the first one's history may be to blame, which is left to triage.
func (w *worker) performAgain(first result, waited time.Duration) result {
	w.settleAll()
	w.player.Retry()
	began := time.Now()
	second := w.perform(first.job, first.derive(w.Seed))
	if time.Since(began) < waited {
		first.revisited, first.doubtful = true, true
		first.findings = slices.DeleteFunc(w.judge.Check(first.trace), func(f *rule.Finding) bool { return f.Exchange == nil || f.Exchange.Reply != nil })
		w.done = append(w.done, first)
	}
	return second
}

// conclude takes the player's trace as the result of a job.
func (w *worker) conclude(j job) result {
	trace := w.player.Trace()
	r := result{job: j, trace: trace, steps: w.player.Steps(), history: w.player.History()}
	var unavailable *target.UnavailableError
	if errors.As(w.player.Err(), &unavailable) {
		r.fatal = unavailable
	} else if trace.Exit != nil && w.player.Attached() {
		r.fatal = &target.UnavailableError{Reason: w.Target.URL + " stopped accepting connections during the run; " +
			"add its command after -- so that it can be restarted, and the cause confirmed"}
	}
	w.gone = r.fatal != nil || trace.Exit != nil && w.Restart == Never
	return r
}

// review judges a result, or sets it aside if it has silences to confirm.
func (w *worker) review(r result) {
	if w.player.ConfirmSilences(r.trace, false) {
		w.check(&r)
	} else {
		later := r
		later.revisited, later.fatal = true, nil
		w.unripe = append(w.unripe, later)
	}
	w.done = append(w.done, r)
}

func (w *worker) check(r *result) {
	r.findings = w.judge.Check(r.trace)
	w.toll.charge(r.played, *r)
	lighten(r.trace)
}

func (w *worker) ripen(wait bool) {
	for len(w.unripe) > 0 && w.player.ConfirmSilences(w.unripe[0].trace, wait) {
		r := w.unripe[0]
		w.check(&r)
		w.unripe[0] = result{}
		w.done, w.unripe = append(w.done, r), w.unripe[1:]
	}
}

// settleAll judges all that was put off, before the connection goes.
func (w *worker) settleAll() {
	w.catchUp()
	w.ripen(true)
}

// flush is settleAll between rounds.
func (w *worker) flush() []result {
	w.settleAll()
	return w.take()
}

func (w *worker) take() (results []result) {
	results, w.done = w.done, nil
	return results
}
