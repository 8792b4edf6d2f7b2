package compare

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// Of so many calls sent at once, two overlap even if the server takes up the first before the second is there.
	racers = 3
	// raceRounds is how often a race is run, since chance has a part in it.
	raceRounds = 2
	gatherMs   = 300
)

// races send several writes at once, each with a mark of its own that should survive the others.
func races(m *links.Model, o *links.Operation) (all []comparison) {
	views := steady(o.Views, own(o)...)
	if o.Reads() || o.Verb == signs.Deletes || o.Verb == signs.Moves || views == nil {
		return nil
	}
	// A listing shows all the writes in one read.
	view := views[max(0, slices.IndexFunc(views, func(v links.View) bool { return sharedBy(o, v) }))]
	for range raceRounds {
		all = append(all, comparison{marks.Race, func(t *trial) { t.race(m, o, view) }})
	}
	if fields := separateFields(o); len(fields) > 1 {
		all = append(all, comparison{marks.Race, func(t *trial) { t.raceFields(m, o, views[0], fields[:2]) }})
	}
	return all
}

// sharedBy says whether a view is the same call whichever of an operation's writes it follows.
func sharedBy(o *links.Operation, view links.View) bool {
	return len(before(o, []links.View{view})) > 0 && len(without(own(o), marks.In(view.Arguments))) == len(own(o))
}

// lanes stages the prelude, and returns a take for each write. Where the operation replaces a text, each gets a
// line of its own to replace.
func (t *trial) lanes(o *links.Operation, count int, role marks.Role) []*links.Take {
	prelude, shared := slices.Clone(o.Recipe.Prelude()), o.Recipe.Prelude().Marks()
	old, lines := editedMark(o), make([]string, count)
	base := t.newTake()
	if old != "" {
		for i := range lines {
			lines[i] = "zqzzzzzy" + string(rune('a'+i))
		}
		for step, call := range prelude {
			if s, found := call.SlotOf(old); found {
				prelude[step] = call.With(s.Path, strings.Join(lines, "\n"))
			}
		}
	}
	staged := role == marks.Setup && t.stageMore(base, prelude) || role != marks.Setup && base.Play(prelude, t.as(role))
	if !staged {
		return nil
	}
	takes := make([]*links.Take, count)
	for i := range takes {
		takes[i] = base.Fork(len(prelude), shared)
		if old != "" {
			takes[i].Name(old, base.Mark(lines[i]))
		}
		takes[i].Marks(own(o)) // in order, so that a sorted listing with a limit drops the last first
	}
	return takes
}

// editedMark returns the stored text that a call names in order to replace it, or "".
func editedMark(o *links.Operation) string {
	call := o.Recipe.Last()
	for _, mark := range without(marks.In(call.Arguments), own(o)) {
		if s, _ := call.SlotOf(mark); s.Kind == links.Text {
			return mark
		}
	}
	return ""
}

func (t *trial) race(m *links.Model, o *links.Operation, view links.View) {
	call := o.Recipe.Last()
	followed := slices.DeleteFunc(own(o), func(mark string) bool { return !view.ShowsAny(mark) })
	// The control: one after another, the same writes all stay.
	apart := t.lanes(o, racers+1, marks.Glance)
	for _, take := range apart {
		if !marks.Worked(take.Step(call, t.as(marks.Glance))) {
			return
		}
	}
	if apart == nil || len(t.missing(apart, o, view, marks.Glance, followed)) > 0 {
		t.crowded = !view.Keyed() && o.Makes()
		return
	}
	takes := t.lanes(o, racers+1, marks.Setup)
	if takes == nil {
		return
	}
	t.together(m, func() (flights []*scenario.Exchange) {
		for _, take := range takes[:racers] {
			flights = append(flights, take.Step(call, t.as(marks.Act, take.Marks(followed)...), rule.NoWait))
		}
		return flights
	})
	// A later write that shows proves that the store has caught up, and has room.
	last := takes[racers]
	last.Step(call, t.as(marks.Control, last.Marks(followed)...))
	t.missing(takes, o, view, marks.After, followed)
}

// missing reads what each take wrote, and returns the takes whose marks do not show.
func (t *trial) missing(takes []*links.Take, o *links.Operation, view links.View, role marks.Role,
	followed []string) (lost []*links.Take) {
	var x *scenario.Exchange
	for _, take := range takes {
		if !sharedBy(o, view) {
			x = t.look(take, view, role, take.Marks(followed)...)
		} else if x == nil {
			x = t.look(take, view, role)
		}
		if !marks.Shows(x, take.Marks(followed)...) {
			lost = append(lost, take)
		}
	}
	return lost
}

// together awaits calls that are sent without waiting. The stand-in holds its answers until two of them wait.
func (t *trial) together(m *links.Model, launch func() []*scenario.Exchange) {
	calledOut := slices.ContainsFunc(t.session.Trace().Exchanges, func(x *scenario.Exchange) bool {
		return x.Upstream != nil
	})
	if m.World.StandIn && calledOut {
		t.session.Do(scenario.Step{Type: scenario.Upstream,
			Answers: []scenario.UpstreamAnswer{{Gather: 2, DelayMs: gatherMs}}})
	}
	for _, flight := range launch() {
		if flight.Outcome != scenario.Refused {
			t.session.Await(flight)
		}
	}
}

// separateFields returns the optional slots of an update that each replace something of their own.
func separateFields(o *links.Operation) (fields []links.Slot) {
	call := o.Recipe.Last()
	for _, mark := range own(o) {
		s, _ := call.SlotOf(mark)
		if o.Verb == signs.Changes && s.Optional != nil && replaced(o, s) != "" && steady(o.Views, mark) != nil {
			fields = append(fields, s)
		}
	}
	return fields
}

// raceFields updates two fields of one thing at once.
func (t *trial) raceFields(m *links.Model, o *links.Operation, view links.View, fields []links.Slot) {
	take := t.stage(o.Recipe.Prelude())
	if take == nil {
		return
	}
	t.together(m, func() (flights []*scenario.Exchange) {
		for _, field := range fields {
			call := o.Recipe.Last()
			written := take.Marks(marks.In(jsonvalue.Get(call.Arguments, field.Path...)))
			for _, other := range separateFields(o) {
				if other.Pointer() != field.Pointer() {
					call = call.With(other.Optional, jsonvalue.Remove)
				}
			}
			notes := append(written, take.Mark(replaced(o, field)), marks.Field)
			flights = append(flights, take.Send(call, t.as(marks.Act, notes...), rule.NoWait))
		}
		return flights
	})
	old := take.Marks([]string{replaced(o, fields[0]), replaced(o, fields[1])})
	t.judge(take, view, func(x *scenario.Exchange) bool { return len(marks.Shown(x, old)) == 1 })
}
