package campaign

import (
	"cmp"
	"encoding/json"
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
	// only, if set, limits the sources that are drawn from.
	only func(*source) bool
	// postponing is true until the jobs in postponed are due; see postponer.
	postponing bool
	postponed  []job
	// leftOver are the fixed cases that had to leave the time to other parts of the run.
	leftOver []job
	// uncalled counts the tools for which this revision had no case left.
	uncalled int
	began    time.Time
	// probesLate is when the first of its probes was reached in overtime.
	probesLate func() time.Time
}

type source struct {
	extend.Source
	name                  string
	weight, drawn, credit int
	testsTools            bool
}

// hasAgenda says whether the source knows what it wants to play next.
func (s *source) hasAgenda() bool { return s.Ready != nil && s.Ready() > 0 }

func (p *plan) drawsFrom(s *source) bool {
	spent := s.MaxDraws > 0 && s.drawn >= s.MaxDraws
	wanted := s.weight > 0 && (p.only == nil || p.only(s))
	return s.Draw != nil && wanted && !spent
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
	// onTop is true of a case that counts as a probe.
	onTop bool
	// essential jobs are played even when the budget is spent.
	essential bool
	// selfTimed jobs keep to a deadline of their own.
	selfTimed bool
	// lastTurn is true of a left-over job that will not be offered again.
	lastTurn bool
	// turn is set once the job is postponed.
	turn turn
}

// guaranteed keeps a server's slow tools from using up the time of its probes, and of its older revisions.
func (j job) guaranteed() bool {
	if j.probe != nil {
		return j.selfTimed || time.Since(j.plan.probesLate()) < guaranteedTime
	}
	return time.Since(j.plan.began) < guaranteedToCall
}

func (j job) isFirstCall() bool { return j.essential && j.fixed != nil && j.fixed.Tool != "" }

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
		if s := c.takeOver(g.Name, server.Revision); s != nil {
			p.sources = append(p.sources, s)
			continue
		}
		setting.Corpus = c.corpus[g.Name]
		s := &source{Source: g.Plan(setting), name: g.Name, weight: g.Weight}
		s.testsTools = slices.ContainsFunc(s.Fixed, func(c extend.Case) bool { return c.Tool != "" })
		p.sources = append(p.sources, s)
	}
	return p
}

// takeOver removes a source with an agenda from the plan of an older revision, so that it need not learn all again.
func (c *campaign) takeOver(name, revision string) *source {
	for _, older := range c.plans {
		at := slices.IndexFunc(older.sources, func(s *source) bool { return s.name == name && s.Ready != nil })
		if at >= 0 && older.server.Revision < revision {
			s := older.sources[at]
			older.sources = slices.Delete(older.sources, at, at+1)
			return s
		}
	}
	return nil
}

// retire lets go of what the sources of finished revisions have learned, apart from what the report needs.
func (c *campaign) retire() {
	for _, p := range c.plans {
		if !p.drawn || !c.isOlder(p) {
			continue
		}
		for _, s := range p.sources {
			if s.Ready == nil { // or else a newer revision may take it over
				s.Source = remains(s.Source)
			}
		}
	}
}

func remains(s extend.Source) extend.Source {
	left := extend.Source{Untested: s.Untested}
	if s.Kept != nil {
		kept := s.Kept()
		left.Kept = func() []json.RawMessage { return kept }
	}
	if s.Pairs != nil {
		covered, total := s.Pairs()
		left.Pairs = func() (int, int) { return covered, total }
	}
	return left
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

func (p *plan) draws() bool {
	return slices.ContainsFunc(p.sources, p.drawsFrom)
}

// drawnJobs interleaves the sources evenly, in proportion to their weights.
func (p *plan) drawnJobs(count, room int, sharded bool) []job {
	jobs := make([]job, count)
	until := map[*source]int{}
	for _, s := range p.sources {
		until[s] = s.drawn + count
		if s.Ready != nil && !sharded {
			until[s] = s.drawn + cmp.Or(s.Ready(), count)
		}
	}
	for i := range jobs {
		var next *source
		total := 0
		for _, s := range p.sources {
			if p.drawsFrom(s) && s.drawn < until[s] {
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

func (p *plan) primer(trace *scenario.Trace) []scenario.Step {
	for _, s := range p.sources {
		if s.Primer == nil {
			continue
		}
		if steps := s.Primer(trace); steps != nil {
			return steps
		}
	}
	return nil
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
