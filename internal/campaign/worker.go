package campaign

import (
	"errors"
	"slices"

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
	late      bool
	fatal     error
}

func newWorker(c *campaign) *worker {
	w := &worker{campaign: c, player: c.rig.Player(c.ctx), judge: judge.New(c.selectedRules(), c.Severities)}
	w.player.Hasty = true
	return w
}

func (w *worker) play(j job) []result {
	switch {
	case w.gone || w.ctx.Err() != nil:
		return nil
	case w.outOfTime() && (!j.essential || w.deadline.IsZero() || w.overtime()):
		return []result{{job: j, late: !w.deadline.IsZero(), skipped: "the run ended first"}}
	}
	played := j.derive(w.Seed)
	if w.toll.forbids(played, j.source == nil) {
		return []result{{job: j, played: played, skipped: "it ends or stalls the server, for a cause that is already known"}}
	}
	var results []result
	if w.Restart == PerCase {
		results = w.flush()
		w.player.Stop()
	}
	w.player.Begin(j.plan.server.Revision, j.plan.server)
	session := rule.NewSession(w.player)
	played.Play(session)
	r := w.conclude(j)
	r.played, r.skipped = played, session.Skipped
	w.toll.charge(played, r)
	results = append(results, r)
	if !w.player.Reusable() {
		return append(results, w.flush()...)
	}
	return append(results, w.ripened(false)...)
}

// conclude judges the player's trace, or sets it aside if it has silences to confirm.
func (w *worker) conclude(j job) result {
	trace := w.player.Trace()
	r := result{job: j, trace: trace}
	var unavailable *target.UnavailableError
	if errors.As(w.player.Err(), &unavailable) {
		r.fatal = unavailable
	} else if trace.Exit != nil && w.player.Attached() {
		r.fatal = &target.UnavailableError{Reason: w.Target.URL + " stopped accepting connections during the run; " +
			"add its command after -- so that it can be restarted, and the cause confirmed"}
	}
	w.gone = r.fatal != nil || trace.Exit != nil && w.Restart == Never
	if w.player.Ripen(trace, false) {
		r.findings = w.judge.Check(trace)
		lighten(trace)
		if len(r.findings) > 0 {
			r.steps, r.history = w.player.Steps(), w.player.History()
		}
		return r
	}
	later := r
	later.steps, later.history, later.revisited, later.fatal = w.player.Steps(), w.player.History(), true, nil
	w.unripe = append(w.unripe, later)
	return r
}

func (w *worker) ripened(wait bool) (results []result) {
	for len(w.unripe) > 0 && w.player.Ripen(w.unripe[0].trace, wait) {
		r := w.unripe[0]
		r.findings = w.judge.Check(r.trace)
		lighten(r.trace)
		results, w.unripe = append(results, r), slices.Delete(w.unripe, 0, 1)
	}
	return results
}

// flush judges all that was set aside, before the connection goes.
func (w *worker) flush() []result { return w.ripened(true) }
