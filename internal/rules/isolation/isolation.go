// Package isolation judges whether two strangers on one server can see or change what is the other's.
package isolation

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The labels say which part a step plays. They are written into reproducers, so they must not change.
const (
	prefix = "isolation: "

	Make         = prefix + "make"          // sends marks that are the actor's own
	MakeTogether = prefix + "make together" // the same, while another actor does
	Setup        = prefix + "setup"         // builds a state, with marks that need not be private
	List         = prefix + "list"          // a read that names no one thing
	Open         = prefix + "open"          // a read of one thing
	OpenListed   = prefix + "open listed"   // a read of what the first to try it was listed
	MadeUp       = prefix + "made-up id"    // a read of a thing that does not exist
	Before       = prefix + "before"
	Act          = prefix + "act"
	ReadOnlyAct  = prefix + "act of a read-only actor"
	After        = prefix + "after"
	AfterOpen    = prefix + "after, of it alone"
	BorrowedMade = prefix + "in another's session, of what the setup made"
	Alone        = prefix + "alone"
	Together     = prefix + "together"
	Borrowed     = prefix + "in another's session"
	Stream       = prefix + "another's stream"
)

const (
	cite     = "basic/security_best_practices#session-hijacking"
	twoUsers = "two strangers (--actor, twice)"
)

// Rules are those of this area.
var Rules = []*rule.Rule{crossUserRead, crossUserWrite, listedButDenied, sessionNotBound, readOnlyActorWrites}

// ofActors fills in what the rules share, and keeps the checks from every trace that has no label of theirs.
func ofActors(r rule.Rule, checks ...func(*rule.Pass)) *rule.Rule {
	r.Level, r.Traits = rule.Practice, rule.Security|rule.OwnClient|rule.Actors|rule.AnyUpstream|rule.Comparison
	r.Check = func(p *rule.Pass) {
		if !rule.Shared(p, prefix, hasLabels) {
			return
		}
		before := len(p.Findings)
		for _, check := range checks {
			check(p)
		}
		for _, f := range p.Findings[before:] {
			f.Layer = rule.ServerLayer
		}
	}
	return &r
}

func hasLabels(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Steps, func(step scenario.Step) bool {
		return strings.HasPrefix(step.Label, prefix)
	})
}

// exchanges is a selection from a trace.
type exchanges []*scenario.Exchange

func labelled(p *rule.Pass, labels ...string) exchanges {
	return exchanges(p.Trace.Exchanges).where(func(x *scenario.Exchange) bool {
		return slices.Contains(labels, x.Step.Label) && x.Outcome != scenario.Refused && !x.Automatic
	})
}

func (all exchanges) where(keep func(*scenario.Exchange) bool) (kept exchanges) {
	for _, x := range all {
		if keep(x) {
			kept = append(kept, x)
		}
	}
	return kept
}

func (all exchanges) by(actor string) exchanges {
	return all.where(func(x *scenario.Exchange) bool { return x.Step.Actor == actor })
}

func (all exchanges) notBy(actor string) exchanges {
	return all.where(func(x *scenario.Exchange) bool { return x.Step.Actor != actor })
}

// like keeps those with the method and the tool of another.
func (all exchanges) like(other *scenario.Exchange) exchanges {
	return all.where(func(x *scenario.Exchange) bool { return x.Method == other.Method && x.Tool == other.Tool })
}

// twins keeps those that ask what another asks.
func (all exchanges) twins(other *scenario.Exchange) exchanges {
	return all.like(other).where(func(x *scenario.Exchange) bool { return jsonvalue.Equal(asked(x), asked(other)) })
}

func (all exchanges) allWorked() bool { return len(all.where(marks.Worked)) == len(all) }

func (all exchanges) words() (words []access.Words) {
	for _, x := range all {
		words = append(words, access.WordsOf(x.Result()))
	}
	return words
}

func asked(x *scenario.Exchange) scenario.Object {
	params := scenario.Object{}
	maps.Copy(params, x.Sent.Params())
	delete(params, "_meta")
	return params
}

// Refused says whether the server turned a request down, and not for its load.
func Refused(x *scenario.Exchange) bool {
	busy := x.Status() == http.StatusTooManyRequests || x.Status() >= http.StatusInternalServerError
	answered := x.Reply != nil || x.Status() >= http.StatusBadRequest
	return answered && !busy && !marks.Worked(x) && !signs.Passing(marks.Words(x))
}

// shown returns the marks in an answer that its request did not hold.
func shown(x *scenario.Exchange) []string {
	sent := marks.In(asked(x))
	return slices.DeleteFunc(marks.In(x.Result()), func(mark string) bool { return slices.Contains(sent, mark) })
}

// place names what was asked: the tool, or else the method.
func place(x *scenario.Exchange) string {
	if x.Tool != "" {
		return x.Tool
	}
	return x.Method
}

// masked keeps of each mark in a text only the letters that are the same each time.
func masked(text string) string {
	return marks.Replace(text, func(mark string) string { return mark[:2] + "…" + mark[len(mark)-2:] })
}

// quoted is what came back, as evidence.
func quoted(x *scenario.Exchange) string {
	const most = 200
	if words := marks.Words(x); words != "" {
		return jsonvalue.Clip(masked(words), most)
	}
	return jsonvalue.Clip(masked(rule.Evidence(x)), most)
}
