// Package compare makes the cases that compare a server with itself: a read before and after a call, one call and
// two, calls together and apart, a plain value and an awkward one.
package compare

import (
	"slices"
	"strconv"
	"sync"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Name is the generator's.
const Name = "state"

// The draws that a server gets for each operation, if one of them writes and if none does.
const drawsWithWrites, drawsWithout = 80, 8

// Generator learns how the tools hang together, and then plays the comparisons that this allows. The
// corrections are the user's, by tool name.
func Generator(corrections map[string]links.Correction) extend.Generator {
	return generator(corrections, func(marks.Kind) bool { return true })
}

func generator(corrections map[string]links.Correction, wanted func(marks.Kind) bool) extend.Generator {
	return extend.Generator{
		Name: Name, Weight: 75,
		Description: "calls on state that other calls have built, compared by what later reads show",
		Plan: func(setting extend.Setting) extend.Source {
			// Handlers are the same in every revision, and the newest gets most of the cases.
			if slices.ContainsFunc(setting.Server.Revisions, func(other string) bool { return other > setting.Revision }) {
				return extend.Source{}
			}
			a := &agenda{wanted: wanted, model: links.New(setting, corrections), dealt: map[string]int{},
				fresh: map[string]bool{}}
			a.replan()
			draws := drawsWithout
			if slices.ContainsFunc(a.model.Operations, func(o *links.Operation) bool { return !o.Reads() }) {
				draws = drawsWithWrites
			}
			if len(a.model.Operations) == 0 {
				return extend.Source{}
			}
			return extend.Source{Fixed: looks(a.model), Draw: a.draw, Learn: a.learn,
				Ready: func() int { return len(a.waiting()) }, MaxDraws: draws * (len(a.model.Operations) + 2)}
		},
	}
}

func looks(model *links.Model) (cases []extend.Case) {
	for _, call := range model.Looks() {
		cases = append(cases, extend.Case{Class: call.Name + "/look", Family: Name + " " + call.Tool, Phase: extend.Realistic,
			Tool: call.Tool, Play: func(s *rule.Session) { s.Call(call.Tool, call.Arguments) }})
	}
	return cases
}

// item is a case that is waiting to be played.
type item struct {
	key  string
	op   *links.Operation
	play func(s *rule.Session, choices generate.Chooser) (learn func())
	// teaches is true if it is a task of the model, and counted under its tool.
	teaches bool
	// hostile is true if its last call is not meant to be accepted.
	hostile bool
}

// note is what a played case hands to Learn.
type note struct {
	n     int
	key   string
	learn func()
}

// A case that was dealt so often without being played is being skipped by the run, for a known crash or stall.
const (
	maxDeals = 3
	played   = maxDeals + 1
)

// agenda holds what is still to be played in one revision.
type agenda struct {
	wanted func(marks.Kind) bool
	model  *links.Model
	// waiting returns the items in order. The first is for the draw numbered first.
	waiting func() []item
	first   int
	// fresh holds the keys of the trials to play again on a fresh server, and starts counts the starts asked for.
	fresh  map[string]bool
	starts int

	mu    sync.Mutex
	dealt map[string]int
}

// replan puts off the work until the next draw, as a round teaches many things at once.
func (a *agenda) replan() { a.waiting = sync.OnceValue(a.plan) }

func (a *agenda) plan() (items []item) {
	a.mu.Lock()
	defer a.mu.Unlock()
	hurried := false
	for _, task := range a.model.Tasks() {
		hurried = hurried || task.Promising && a.dealt[task.Key] < maxDeals
		if a.dealt[task.Key] == maxDeals {
			a.model.Abandon(task.Operation)
		}
		items = append(items, item{key: task.Key, op: task.Operation, play: task.Play, teaches: true})
	}
	if !hurried {
		items = append(items, a.trials(len(items) == 0)...)
	}
	return slices.DeleteFunc(items, func(each item) bool { return a.dealt[each.key] >= maxDeals })
}

func (a *agenda) draw(n int, choices extend.Choices) extend.Case {
	var next item
	if waiting := a.waiting(); n-a.first < len(waiting) {
		next = waiting[n-a.first]
		a.mu.Lock()
		a.dealt[next.key]++
		a.mu.Unlock()
	} else {
		next = a.varied(choices, len(waiting) > 0)
	}
	played := &note{n: n, key: next.key}
	c := extend.Case{Class: next.key, Family: Name + " " + next.op.Tool, Phase: extend.Realistic, Note: played,
		Play: func(s *rule.Session) { played.learn = next.play(s, choices) }}
	if next.teaches {
		c.Tool = next.op.Tool
	}
	if next.hostile {
		c.Phase = extend.Aggressive
	}
	return c
}

func (a *agenda) learn(c extend.Case, _ *scenario.Trace) {
	done, ours := c.Note.(*note)
	if !ours {
		return
	}
	a.first, a.dealt[done.key] = max(a.first, done.n+1), played
	if done.learn != nil {
		done.learn()
	}
	a.replan()
}

// maxStarts bounds the trials that restart the server, each of which costs as much as a thousand calls.
const maxStarts = 12

// trials returns the comparisons that what is known allows, the cheapest and most telling first. Until all is
// learned, those that would fill the store or start the server wait.
func (a *agenda) trials(learned bool) (items []item) {
	designs := earlyDesigns
	if learned {
		designs = slices.Concat(earlyDesigns, lateDesigns)
	}
	for d, design := range designs {
		for _, o := range a.model.Operations {
			if o.Recipe == nil || !o.Observed && !o.Reads() || o.Reads() && !learned {
				continue
			}
			for i, each := range design(a.model, o) {
				key := o.Name + "/" + string(each.kind) + " " + strconv.Itoa(d) + "." + strconv.Itoa(i)
				if a.wanted(each.kind) {
					items = append(items, a.itemFor(key, o, each))
				}
			}
		}
	}
	return items
}

func (a *agenda) itemFor(key string, o *links.Operation, c comparison) item {
	renew, mayStart := a.fresh[key], a.starts < maxStarts
	return item{key: key, op: o, play: func(s *rule.Session, choices generate.Chooser) func() {
		if renew {
			s.Renew()
		}
		t := newTrial(s, c.kind, choices)
		t.mayStart = mayStart
		c.play(t)
		return func() {
			again := t.crowded && !renew && a.model.World.Clean && a.starts < maxStarts
			if again {
				a.fresh[key], a.dealt[key] = true, 0
			}
			if again || t.started {
				a.starts++
			}
		}
	}}
}
