package campaign

import (
	"errors"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// worker plays jobs on a server of its own.
type worker struct {
	*campaign
	player    *player.Player
	judge     *judge.Judge
	penalties penalties
	// silent holds results whose silences time has yet to confirm. Other cases are played meanwhile.
	silent []result
	// gone is true once its server has ended for good.
	gone bool

	// waiting are the round's jobs still to play, and derived the case of the first, if it is made.
	waiting []job
	derived *extend.Case
	// unjudged is the last case played, and done the results to hand over.
	unjudged *result
	done     []result
}

func newWorker(c *campaign) *worker {
	w := &worker{campaign: c, player: c.rig.Player(c.ctx), judge: judge.New(c.selectedRules(), c.Severities),
		penalties: newPenalties()}
	w.player.Explore(c.Restart != Never, w.catchUp)
	return w
}

// playAll plays jobs in order, and returns their results with those of earlier ones whose silences are confirmed.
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
	w.judgeSilent(false)
	if len(w.waiting) > 0 && w.derived == nil {
		w.derived = new(w.waiting[0].derive(w.Seed))
	}
}

func (w *worker) play(j job, derived *extend.Case) {
	switch {
	case w.gone || w.ctx.Err() != nil:
		return
	case !w.budget.allows(j):
		if j.isFirstCall() {
			w.player.Health().Tool(j.fixed.Tool).Costly = true // or a probe would take the time that it did not get
		}
		w.done = append(w.done, result{job: j, late: !w.budget.cancelled, skipped: "the run ended first"})
		return
	case derived == nil:
		derived = new(j.derive(w.Seed))
	}
	played := *derived
	if batch, several := played.Note.(interface{ Parts() []extend.Case }); several {
		for _, part := range batch.Parts() {
			j.fixed = &part
			w.play(j, &part)
		}
		return
	}
	if reason := w.reasonToSkip(j, played); reason != "" {
		w.done = append(w.done, result{job: j, played: played, skipped: reason})
		return
	}
	if w.Restart == PerCase {
		w.judgeAll()
		w.player.Stop()
	}
	w.player.Begin(j.plan.server.Revision, j.plan.server)
	if j.turn == endsProcess {
		w.player.Farewell()
	}
	r := w.perform(j, played)
	if r.postponed {
		w.done = append(w.done, r)
		return
	}
	if waited := w.player.GaveUpAfter(); waited > 0 {
		r = w.performAgain(r, waited)
	}
	r.late = w.ctx.Err() != nil
	w.noteHealth(r)
	if w.unjudged != nil {
		w.review(*w.unjudged)
	}
	w.unjudged = &r
	if !w.player.Reusable() || penalty(r.trace) > 0 {
		w.judgeAll()
	}
}

const tooSlow = "the tool is slow, and has had its share of the time"

func (w *worker) reasonToSkip(j job, played extend.Case) string {
	if w.penalties.forbid(played, j.source == nil) {
		return "it ends or stalls the server, for a cause that is already known"
	}
	tool := w.player.Health().Tool(played.Tool)
	hadItsShare := tool.Slow() && tool.Waited > w.budget.share(slowToolShare)
	if hadItsShare && !j.essential && !w.Exhaustive {
		return tooSlow
	}
	if j.isFirstCall() && tool.Costly && tool.Calls > 0 && w.budget.outOfTime() {
		return tooSlow // it has had its call in another revision
	}
	return ""
}

// noteHealth records the timeouts of the case that has just ended, and how long it took from the call of its tool.
func (w *worker) noteHealth(r result) {
	records := w.player.Health()
	for _, x := range r.calls() {
		if x.Sound() && (x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled) {
			records.Tool(x.Tool).TimedOut = true
		}
	}
	for _, x := range r.trace.Exchanges {
		if x.Tool != "" && x.Tool == r.played.Tool && x.Reply != nil {
			records.Tool(x.Tool).ObserveTaking(x, time.Since(x.SentAt))
			return
		}
	}
}

func (w *worker) perform(j job, played extend.Case) result {
	driver := &postponer{Player: w.player, allowed: w.mayPostpone(j)}
	session := rule.NewSession(driver)
	played.Play(session)
	r := w.conclude(j)
	r.played, r.skipped, r.postponed = played, session.Skipped, driver.postponed
	if r.postponed {
		r.turn = driver.turn()
	}
	return r
}

// performAgain plays on a fresh server a case whose call was given up early. If that server is quick,
// the first one's history may be to blame, which is left to triage.
func (w *worker) performAgain(first result, waited time.Duration) result {
	w.judgeAll()
	w.player.Retry()
	began := time.Now()
	second := w.perform(first.job, first.derive(w.Seed))
	if time.Since(began) < waited {
		first.revisited, first.doubtful = true, true
		first.findings = slices.DeleteFunc(w.judge.Check(first.trace), func(f *rule.Finding) bool {
			return f.Exchange == nil || f.Exchange.Reply != nil
		})
		w.done = append(w.done, first)
	}
	return second
}

// conclude takes the player's trace as the result of a job.
func (w *worker) conclude(j job) result {
	trace := w.player.Trace()
	r := result{job: j, trace: trace, steps: w.player.Steps(), history: w.player.History(), shared: w.player.Shared()}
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
	confirmed := w.player.ConfirmSilences(r.trace, false)
	if confirmed {
		w.check(&r)
	} else {
		later := r
		later.revisited, later.fatal = true, nil
		w.silent = append(w.silent, later)
	}
	w.done = append(w.done, r)
}

func (w *worker) check(r *result) {
	r.findings, r.judged = w.judge.Check(r.trace), true
	w.penalties.charge(*r)
	judge.Lighten(r.trace)
}

func (w *worker) judgeSilent(wait bool) {
	for len(w.silent) > 0 && w.player.ConfirmSilences(w.silent[0].trace, wait) {
		r := w.silent[0]
		w.check(&r)
		w.silent[0] = result{}
		w.done, w.silent = append(w.done, r), w.silent[1:]
	}
}

// judgeAll judges all that was put off, before the connection goes.
func (w *worker) judgeAll() {
	w.catchUp()
	w.judgeSilent(true)
}

// flush is judgeAll between rounds.
func (w *worker) flush() []result {
	w.judgeAll()
	return w.take()
}

func (w *worker) take() (results []result) {
	results, w.done = w.done, nil
	return results
}
