package campaign

import (
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/scorecard"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// plan holds the sources of one revision.
type plan struct {
	server  *scenario.Server
	probes  []*rule.Rule
	sources []*source
	// drawn is true once an older revision has had its drawn cases.
	drawn bool
	began time.Time
	// probesLate is when the first of its probes was reached in overtime.
	probesLate func() time.Time
}

type source struct {
	extend.Source
	name                  string
	weight, drawn, credit int
}

func (s *source) draws() bool {
	return s.Draw != nil && s.weight > 0 && (s.MaxDraws <= 0 || s.drawn < s.MaxDraws)
}

// job is one thing to play: a fixed case, a probe, or the nth draw of a source.
type job struct {
	plan   *plan
	index  int
	fixed  *extend.Case
	probe  *rule.Rule
	source *source
	n      int
	// room is how much of the budget a drawn case may count as.
	room int
	// essential jobs are played even when the budget is spent.
	essential bool
}

// owedTime is what each revision has for calling each tool once, and again for its probes, however late it is reached.
const owedTime = 10 * time.Second

// isOwed keeps a server's slow tools from using up the time of its probes, and of its older revisions.
func (j job) isOwed() bool {
	if j.probe != nil {
		return time.Since(j.plan.probesLate()) < owedTime
	}
	return time.Since(j.plan.began) < owedTime
}

func (c *campaign) newPlan(server *scenario.Server) *plan {
	p := &plan{server: server, began: time.Now(), probesLate: sync.OnceValue(time.Now), probes: slices.DeleteFunc(c.probingRules(), func(r *rule.Rule) bool {
		return !r.Applies(server.Revision, c.rig.Transport.Name) || c.lockedOut && needsHandshake(r)
	})}
	if c.scoring() && len(c.plans) == 0 {
		p.probes = append(scorecard.Probes(), p.probes...)
	}
	setting := c.setting(server)
	for _, generator := range c.Generators {
		setting.Corpus = c.corpus[generator.Name]
		p.sources = append(p.sources, &source{Source: generator.Plan(setting), name: generator.Name, weight: generator.Weight})
	}
	return p
}

// fixedJobs puts realistic cases first, then the probes, then aggressive cases as far as the budget goes.
func (p *plan) fixedJobs(budget int) []job {
	var first, last []job
	called := map[string]bool{}
	// Each source has a part of the budget kept for it, or those that extensions add would be the first to go without.
	kept := max(0, budget) / (2 * max(1, len(p.sources)))
	for _, s := range p.sources {
		budget -= min(kept, len(s.Fixed))
	}
	for _, s := range p.sources {
		budget += min(kept, len(s.Fixed))
		for i := range s.Fixed {
			fixed := &s.Fixed[i]
			j := job{plan: p, fixed: fixed, essential: fixed.Tool != "" && !called[fixed.Tool]}
			if called[fixed.Tool] = true; !j.essential && budget <= 0 {
				continue
			}
			if budget--; fixed.Phase == extend.Realistic {
				first = append(first, j)
			} else {
				last = append(last, j)
			}
		}
	}
	for _, r := range p.probes {
		first = append(first, job{plan: p, probe: r, essential: true})
	}
	return append(first, last...)
}

func (p *plan) draws() bool {
	return slices.ContainsFunc(p.sources, (*source).draws)
}

// drawnJobs interleaves the sources evenly, in proportion to their weights.
func (p *plan) drawnJobs(count, room int) []job {
	jobs := make([]job, count)
	for i := range jobs {
		var next *source
		total := 0
		for _, s := range p.sources {
			if s.draws() {
				s.credit, total = s.credit+s.weight, total+s.weight
				if next == nil || s.credit > next.credit {
					next = s
				}
			}
		}
		if next == nil {
			return jobs[:i]
		}
		jobs[i] = job{plan: p, source: next, n: next.drawn, room: room}
		next.credit, next.drawn = next.credit-total, next.drawn+1
	}
	return jobs
}

func (p *plan) learn(played extend.Case, trace *scenario.Trace) {
	for _, s := range p.sources {
		if s.Learn != nil {
			s.Learn(played, trace)
		}
	}
}

// maxRedraws bounds the search for a case that fits what is left of the budget.
const maxRedraws = 16

// derive makes a job's case from the seed and the job's index.
func (j job) derive(seed uint64) extend.Case {
	switch {
	case j.fixed != nil:
		return *j.fixed
	case j.probe != nil:
		return extend.Case{Class: "probe " + j.probe.ID, Play: j.probe.Probe}
	}
	for redraw := uint64(0); ; redraw++ {
		if drawn := j.source.Draw(j.n, generate.NewChoices(seed+redraw<<32, uint64(j.index))); drawn.Worth <= j.room || redraw == maxRedraws {
			return drawn
		}
	}
}
