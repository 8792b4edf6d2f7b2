package campaign

import (
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/source/scorecard"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// plan holds the sources of one revision.
type plan struct {
	server  *scenario.Server
	probes  []*rule.Rule
	sources []*source
	// writes is true if a tool that may change something is allowed.
	writes bool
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
	spent := s.MaxDraws > 0 && s.drawn >= s.MaxDraws
	return s.Draw != nil && s.weight > 0 && !spent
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
	// onTop is true of a source's probe.
	onTop bool
	// essential jobs are played even when the budget is spent.
	essential bool
}

// guaranteed keeps a server's slow tools from using up the time of its probes, and of its older revisions.
func (j job) guaranteed() bool {
	if j.probe != nil {
		return time.Since(j.plan.probesLate()) < guaranteedTime
	}
	return time.Since(j.plan.began) < guaranteedTime
}

func (c *campaign) newPlan(server *scenario.Server) *plan {
	p := &plan{server: server, began: time.Now(), probesLate: sync.OnceValue(time.Now)}
	if c.scoring() && len(c.plans) == 0 {
		p.probes = scorecard.Probes()
	}
	for _, r := range c.probingRules() {
		reachable := !c.lockedOut || !needsHandshake(r)
		if reachable && r.Applies(server.Revision, c.rig.Transport.Name) {
			p.probes = append(p.probes, r)
		}
	}
	setting := c.setting(server)
	p.writes = slices.ContainsFunc(setting.Tools, func(tool scenario.Object) bool { return !toolinfo.OnlyReads(tool) })
	for _, g := range c.generators() {
		setting.Corpus = c.corpus[g.Name]
		p.sources = append(p.sources, &source{Source: g.Plan(setting), name: g.Name, weight: g.Weight})
	}
	return p
}

func (c *campaign) setting(server *scenario.Server) extend.Setting {
	setting := extend.Setting{Revision: server.Revision, Transport: c.rig.Transport.Name, Server: server,
		Examples: c.Examples, World: c.rig.World.Facts()}
	seen := map[string]bool{}
	for _, tool := range server.Tools {
		name := toolinfo.Name(tool)
		if !seen[name] && c.rig.Tools.Judge(name).Allowed {
			setting.Tools = append(setting.Tools, tool)
		}
		seen[name] = true
	}
	return setting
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
			called[fixed.Tool] = true
			if !j.essential && budget <= 0 {
				continue
			}
			budget--
			if fixed.Phase == extend.Realistic {
				first = append(first, j)
			} else {
				last = append(last, j)
			}
		}
	}
	for _, s := range p.sources {
		for i := range s.Probes {
			first = append(first, job{plan: p, fixed: &s.Probes[i], onTop: true})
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
	if slices.ContainsFunc(trace.Steps, scenario.Step.ByActor) {
		return // the ids in it may be another user's, which no case may be built on
	}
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
		drawn := j.source.Draw(j.n, generate.NewChoices(seed+redraw<<32, uint64(j.index)))
		if inputs(drawn) <= j.room || redraw == maxRedraws {
			return drawn
		}
	}
}

// inputs is how many cases a case counts as. A built-in one that holds several says so through its note.
func inputs(c extend.Case) int {
	if several, ok := c.Note.(interface{ Inputs() int }); ok {
		return max(1, several.Inputs())
	}
	return max(1, c.Worth) //nolint:staticcheck // extensions may still set it
}
