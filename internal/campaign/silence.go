package campaign

import (
	"maps"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/internal/source/apicalls"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
)

// silence is the minute in which the tools wait on a silent API. It is too long to be confirmed afterwards,
// so it is played at once on as many fresh servers as a finding needs.
type silence struct {
	plan      *plan
	probe     func(*rule.Session)
	sightings []*sighting
	running   sync.WaitGroup
}

type sighting struct {
	worker *worker
	result result
}

// beginSilence starts it beside the run where copies of the server cannot meet.
func (c *campaign) beginSilence(p *plan) {
	selected := slices.Contains(c.selectedRules(), upstream.NoTimeout)
	firstShard := c.Shard == nil || c.Shard.Index == 1
	affordable := c.budget.duration >= apicalls.SilenceTime && c.Restart != Never && firstShard
	if c.silence != nil || len(c.tally.reached) == 0 || !selected || !affordable || c.stopped() {
		return
	}
	c.silence = &silence{plan: p, probe: maps.Clone(c.tally.reached).Silence}
	for range c.Confirmations {
		w := &worker{campaign: c, player: c.rig.Player(c.ctx), judge: judge.New([]*rule.Rule{upstream.NoTimeout}, c.Severities)}
		s := &sighting{worker: w}
		c.silence.sightings = append(c.silence.sightings, s)
		if c.rig.World.Facts().Confined {
			c.silence.running.Go(func() { c.silence.play(s) })
		}
	}
}

func (s *silence) play(on *sighting) {
	p, server := on.worker.player, s.plan.server
	defer p.Stop()
	trace := p.Begin(server.Revision, server)
	s.probe(rule.NewSession(p))
	on.result = result{job: job{plan: s.plan}, trace: trace, steps: p.Steps(), findings: on.worker.judge.Check(trace)}
}

// endSilence waits for it, or plays it now that no other server is running, and records the verdicts.
func (c *campaign) endSilence() {
	if c.silence == nil {
		return
	}
	c.progress(c.silence.plan.server.Revision, "waiting on a silent API")
	c.silence.running.Wait()
	first := c.silence.sightings[0]
	for _, s := range c.silence.sightings {
		due := s == first || len(first.result.findings) > 0
		if s.result.trace == nil && due && !c.stopped() {
			c.silence.play(s)
		}
		c.workers = append(c.workers, s.worker) // for the report's counts, and the rule's outcome
	}
	for _, f := range first.result.findings {
		c.recordSilence(f, first.result)
	}
}

func (c *campaign) recordSilence(f *rule.Finding, r result) {
	r.steps = apicalls.Alone(r.steps, f.Tool)
	e := &entry{suspect: r.suspect(f), occurrences: 1, revisions: map[string]bool{r.trace.Revision: true}}
	verdict := triage.Verdict{Finding: f, Attempts: len(c.silence.sightings)}
	for _, s := range c.silence.sightings {
		if slices.ContainsFunc(s.result.findings, func(other *rule.Finding) bool { return other.ID == f.ID }) {
			verdict.Reproduced++
		}
	}
	verdict.Confirmed = verdict.Reproduced == verdict.Attempts
	f.Scenario = &e.suspect.Scenario
	f.Scenario.Description = f.Title
	judge.Steady(f, c.rig.Scratch.Vars, c.rig.Secrets)
	c.suspects.entries[f.ID] = e
	isNew := c.suspects.record(e, verdict)
	if isNew && c.OnFinding != nil {
		c.OnFinding(f)
	}
}
