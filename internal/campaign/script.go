package campaign

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/scorecard"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// RunScript runs just the cases that a function plays, without a budget. Their findings are confirmed as written,
// unless that would repeat a side effect. The report is nil if no case was played. A server that is unavailable is
// the result of a case, so the error is the function's own.
func RunScript(ctx context.Context, options Options, play func(script.Stage) error) (*report.Report, error) {
	options.Workers, options.Restart, options.Duration = 1, OnFailure, Profiles[0].Duration
	options.Confirmations, options.FailOn = cmp.Or(options.Confirmations, 2), cmp.Or(options.FailOn, rule.High)
	c, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer c.close()
	w := c.workers[0]
	w.player = c.rig.Player(ctx) // one that waits each silence out, as the source reads the trace at once
	c.asWritten = true
	c.fail(play(&stage{worker: w}))
	return c.finish()
}

// Scan makes a scorecard and nothing else; see scorecard.Scan.
func Scan(ctx context.Context, options rig.Options, revision string, samples int) (card *report.Scorecard, err error) {
	_, err = RunScript(ctx, Options{Options: options}, func(stage script.Stage) (err error) {
		card, err = scorecard.Scan(stage, revision, samples)
		return err
	})
	return card, err
}

type stage struct {
	*worker
	// changed is true once a case has done what may not be repeated, so that no history may be.
	changed bool
}

func (s *stage) Rig() *rig.Rig { return s.rig }

func (s *stage) ReadFile(path string) ([]byte, error) { return s.player.ReadFile(path) }

func (s *stage) FallBack(opening *scenario.Exchange) bool {
	switched, _ := s.rig.FallBack(s.player, opening) // a refusal leaves the first failure standing
	return switched
}

func (s *stage) Describe(revision string) (*scenario.Server, script.Result) {
	server, err := s.rig.First(s.player, revision)
	if err != nil {
		return nil, script.Result{Trace: s.player.Trace(), Err: err}
	}
	return server, s.judged(s.conclude(s.jobOn(server)))
}

func (s *stage) Play(server *scenario.Server, steps func(*rule.Session)) script.Result {
	s.player.Begin(server.Revision, server)
	return s.judged(s.perform(s.jobOn(server), extend.Case{Phase: extend.Realistic, Play: steps}))
}

func (s *stage) jobOn(server *scenario.Server) job {
	s.index++
	return job{plan: &plan{server: server}, index: s.index}
}

func (s *stage) judged(r result) script.Result {
	if !slices.ContainsFunc(s.plans, func(p *plan) bool { return p.server.Revision == r.trace.Revision }) {
		agreed := *r.plan.server
		agreed.Revision = r.trace.Revision
		s.plans = append(s.plans, &plan{server: &agreed})
	}
	repeatable := !s.AsSeen && script.Repeatable(r.trace)
	s.changed = s.changed || !repeatable
	if s.changed {
		r.history = nil
	}
	r.findings, r.fatal = s.judge.Check(r.trace), nil
	s.collect([]result{r})
	if !repeatable {
		s.acceptAsSeen(r.index)
	}
	return script.Result{Trace: r.trace, Findings: r.findings, Err: s.player.Err()}
}

// acceptAsSeen settles the suspects of one case without playing it again.
func (s *stage) acceptAsSeen(index int) {
	ofCase := func(e *entry) bool { return e.index == index }
	for _, e := range s.suspects.waiting {
		if ofCase(e) {
			f := *e.suspect.Finding
			f.Scenario = &e.suspect.Scenario
			judge.Steady(&f, s.rig.Scratch.Vars, s.rig.Secrets)
			s.suspects.record(e, triage.Verdict{Finding: &f, Confirmed: true})
		}
	}
	s.suspects.waiting = slices.DeleteFunc(s.suspects.waiting, ofCase)
}
