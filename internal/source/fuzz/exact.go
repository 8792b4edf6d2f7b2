package fuzz

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/rule"
)

// singleRuns is how many of its realistic runs a tool that only reads gets one by one. The rest come in batches,
// which can be volleys.
const singleRuns = 384

// lane is the runs of one tool in one phase.
type lane struct {
	tool  *tool
	phase extend.Phase
}

// exactRuns gives each tool the same number of runs in each phase.
type exactRuns struct {
	*explorer
	// all lanes take turns for the early runs, then those that stay single, and last the batched ones.
	all, single, batched []lane
	early, late          int
}

func newExactRuns(x *explorer) *exactRuns {
	r := &exactRuns{explorer: x, early: min(x.selection.Runs, singleRuns), late: max(0, x.selection.Runs-singleRuns)}
	for _, phase := range x.selection.phases() {
		for _, t := range x.tools {
			l := lane{t, phase}
			r.all = append(r.all, l)
			if t.reads && phase == extend.Realistic {
				r.batched = append(r.batched, l)
			} else {
				r.single = append(r.single, l)
			}
		}
	}
	return r
}

func (r *exactRuns) draws() int {
	batches := (r.late + mostVolley - 1) / mostVolley
	return len(r.all)*r.early + len(r.single)*r.late + len(r.batched)*batches
}

func (r *exactRuns) draw(n int, c extend.Choices) extend.Case {
	if n < len(r.all)*r.early {
		return r.run(r.all[n%len(r.all)], n/len(r.all), c)
	}
	n -= len(r.all) * r.early
	if n < len(r.single)*r.late {
		return r.run(r.single[n%len(r.single)], r.early+n/len(r.single), c)
	}
	n -= len(r.single) * r.late
	done := n / len(r.batched) * mostVolley
	return r.batch(r.batched[n%len(r.batched)], r.early+done, min(mostVolley, r.late-done), c)
}

func (r *exactRuns) run(l lane, nth int, c extend.Choices) extend.Case {
	switch {
	case l.phase == extend.Aggressive:
		return r.aggressive(l.tool, nth, c)
	case nth == 0:
		return r.minimal(l.tool)
	}
	return r.realistic(l.tool, nth-1, c)
}

// batch is so many runs from the nth on: in flight together if the tool can take that, or else one after another.
func (r *exactRuns) batch(l lane, nth, size int, c extend.Choices) extend.Case {
	toured := nth-nth/4 > l.tool.schema.TourLength()
	if toured && r.wellTried(l.tool) && l.tool.mostInFlight() >= size {
		return r.volleyOf(l.tool, l.phase, size, c)
	}
	return extend.Case{Class: l.tool.name + "/valid", Phase: l.phase, Tool: l.tool.name, Play: func(*rule.Session) {},
		Note: series{size, func(i int) extend.Case { return r.run(l, nth+i, c) }}}
}

// series stands for cases that are played one after another, each with a trace of its own.
type series struct {
	size int
	part func(i int) extend.Case
}

func (s series) Inputs() int { return s.size }

func (s series) Parts() []extend.Case {
	parts := make([]extend.Case, s.size)
	for i := range parts {
		parts[i] = s.part(i)
	}
	return parts
}
