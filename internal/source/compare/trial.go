package compare

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// comparison is one way of playing a trial.
type comparison struct {
	kind marks.Kind
	play func(*trial)
}

// design returns the comparisons of one sort that an operation allows.
type design func(*links.Model, *links.Operation) []comparison

var (
	earlyDesigns = []design{creations, updates, deletions, collisions, keepings, races, repeats, untouched, neighbours}
	lateDesigns  = []design{values, integers, escapes, reads, pagings, ghosts, failures, restarts, injections}
)

// pauseMs is how long a store may take to show a write. It is spent only on a suspect.
const pauseMs = 2000

// Marks for a recipe to be played with one or two more than it has.
const (
	extraMark = "zqzzzzzza"
	otherMark = "zqzzzzzzb"
)

// trial labels the steps of one comparison.
type trial struct {
	session *rule.Session
	kind    marks.Kind
	series  *marks.Series
	choices generate.Chooser
	setups  int
	// crowded is set if a listing had no room for what the trial made.
	crowded           bool
	mayStart, started bool
}

func newTrial(s *rule.Session, kind marks.Kind, choices generate.Chooser) *trial {
	return &trial{session: s, kind: kind, series: marks.NewSeries(choices), choices: choices}
}

func (t *trial) as(role marks.Role, notes ...string) rule.Option {
	return rule.Label(marks.Label{Kind: t.kind, Series: t.series.Name, Role: role, Setups: t.setups,
		Notes: notes}.String())
}

// renew goes on with a fresh server, if the run can afford one.
func (t *trial) renew() bool {
	if t.mayStart {
		t.session.Renew()
		t.started = true
	}
	return t.mayStart
}

func watched(step *scenario.Step) { step.Watch = true }

func (t *trial) newTake() *links.Take { return links.NewTake(t.session, t.series) }

// stage plays calls as setup, in a new take. It returns nil if one fails.
func (t *trial) stage(calls links.Recipe, options ...rule.Option) *links.Take {
	take := t.newTake()
	if !t.stageMore(take, calls, options...) {
		return nil
	}
	return take
}

func (t *trial) stageMore(take *links.Take, calls links.Recipe, options ...rule.Option) bool {
	t.setups += len(calls)
	return take.Play(calls, append(options, t.as(marks.Setup))...)
}

// look reads through a view.
func (t *trial) look(take *links.Take, view links.View, role marks.Role, notes ...string) *scenario.Exchange {
	if view.Keyed() {
		notes = append(slices.Clip(notes), marks.Keyed)
	}
	return take.Send(view.Call, t.as(role, notes...))
}

// lookAll reads through each view so many times, and says whether any showed one of the marks.
func (t *trial) lookAll(take *links.Take, views []links.View, role marks.Role, times int,
	among ...string) (shown bool) {
	for _, view := range views {
		for range times {
			shown = marks.Shows(t.look(take, view, role), among...) || shown
		}
	}
	return shown
}

// control reads what is there before the act, and says whether the trial can go on.
func (t *trial) control(take *links.Take, views []links.View, times int, among ...string) bool {
	shown := t.lookAll(take, views, marks.Before, times, among...)
	t.crowded = !shown
	return shown
}

// judge reads through a view. If that looks wrong, it gives the store time and reads again.
func (t *trial) judge(take *links.Take, view links.View, wrong func(*scenario.Exchange) bool) {
	if wrong(t.look(take, view, marks.Glance)) {
		t.session.Do(scenario.Step{Type: scenario.Delay, DurationMs: pauseMs}, t.as(marks.Pause))
		t.look(take, view, marks.After)
	}
}

// maxViews is through how many views one thing is watched.
const maxViews = 3

// steady returns the best views that answer alike each time, show the present, and show one of the marks.
func steady(views []links.View, among ...string) (kept []links.View) {
	for _, view := range views {
		known := slices.ContainsFunc(kept, func(other links.View) bool {
			return other.Operation == view.Operation && jsonvalue.Equal(other.Arguments, view.Arguments)
		})
		if view.Steady && view.ShowsAny(among...) && !signs.KeepsThePast(view.Name) && !known {
			kept = append(kept, view)
		}
	}
	if len(kept) <= maxViews {
		return kept
	}
	// One listing is kept, since only that shows a thing twice, or under another name.
	if at := slices.IndexFunc(kept, func(v links.View) bool { return !v.Keyed() }); at >= maxViews {
		kept[maxViews-1] = kept[at]
	}
	return kept[:maxViews]
}

// before returns those of the views that can be read without the answer to the recipe's last call.
func before(o *links.Operation, views []links.View) []links.View {
	return slices.DeleteFunc(slices.Clone(views), func(view links.View) bool {
		return slices.Contains(links.LinkedSteps(view.Arguments), len(o.Recipe)-1)
	})
}

// own returns the marks that an operation's call is the first to send.
func own(o *links.Operation) []string { return o.Recipe.Own(len(o.Recipe) - 1) }

// naming returns those of some marks that say, in a call, which thing is meant.
func naming(call links.Call, among []string) []string {
	return slices.DeleteFunc(slices.Clone(among), func(mark string) bool {
		s, found := call.SlotOf(mark)
		return !found || !s.Identifies()
	})
}

func without(all, dropped []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(mark string) bool { return slices.Contains(dropped, mark) })
}

// refers says whether a value names something that the recipe's prelude has made.
func refers(o *links.Operation, value any) bool {
	return links.LinkedSteps(value) != nil || len(without(marks.In(value), own(o))) > 0
}

func unsureIf(unsure bool, notes ...string) []string {
	if unsure {
		return append(slices.Clip(notes), marks.Unsure)
	}
	return notes
}
