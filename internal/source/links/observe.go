package links

import (
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// View is a read that shows something of what a recipe stored.
type View struct {
	Call
	// Shows are the marks of the recipe that it shows.
	Shows []string
	// Steady is true if it answers alike each time.
	Steady bool
}

// Keyed says whether the view names something that the recipe made, and so is no listing of everything.
func (v View) Keyed() bool {
	return slices.ContainsFunc(v.Slots, func(s Slot) bool {
		value := jsonvalue.Get(v.Arguments, s.Path...)
		return s.Kind != Query && (marks.In(value) != nil || LinkedSteps(value) != nil)
	})
}

// ShowsAny says whether the view shows one of these marks.
func (v View) ShowsAny(among ...string) bool {
	return slices.ContainsFunc(among, func(mark string) bool { return slices.Contains(v.Shows, mark) })
}

const (
	maxReaders  = 16
	maxRenewals = 4
	// maxAsked is after how many observations a reader that has never shown a write is left out.
	maxAsked = 4
)

// observation plays the recipe of an operation that writes, and then each read that might show what it stored.
func (m *Model) observation(o *Operation) Task {
	recipe, renew := o.Recipe, o.renewed
	key := o.Name + " observed " + strconv.Itoa(len(o.tried)) + strconv.FormatBool(renew)
	return Task{Operation: o, Key: key, Play: func(s *rule.Session, choices generate.Chooser) func() {
		// With nothing of its own to look for, it is watched through the views of what it works on.
		if o.Verb == signs.Deletes || len(recipe.Own(len(recipe)-1)) == 0 && !o.Makes() {
			if prior := o.PriorViews(); prior != nil || o.Verb != signs.Deletes {
				return func() { o.Views, o.Observed = prior, true }
			}
		}
		if renew {
			s.Renew()
		}
		w := watch{model: m, recipe: recipe, series: marks.NewSeries(choices), choices: choices, asked: map[*Operation]bool{}}
		if o.Verb == signs.Deletes {
			w.recipe = recipe.Prelude() // afterwards there is nothing to see
		}
		w.take = NewTake(s, w.series)
		if len(w.recipe.Marks()) > 0 && w.take.Play(w.recipe) {
			w.look()
		}
		return func() { m.keep(o, w, renew) }
	}}
}

func (m *Model) keep(o *Operation, w watch, renewed bool) {
	o.Views, o.Unseen, o.Observed = w.views, w.unseen, true
	for reader, shown := range w.asked {
		reader.asked++
		reader.telling = reader.telling || shown
	}
	for _, view := range w.views {
		view.steady = view.steady || view.Steady
	}
	if w.supply != nil {
		o.supply, o.facts = w.supply, w.supplied
	}
	// A listing that is full of what other cases made may have no room for this one.
	if w.views == nil && w.crowded && !renewed && m.World.Clean && m.renewals < maxRenewals {
		m.renewals++
		o.Observed, o.renewed = false, true
	}
}

// watch is one observation.
type watch struct {
	model   *Model
	recipe  Recipe
	take    *Take
	series  *marks.Series
	choices generate.Chooser

	// asked holds the readers that were tried, and whether each showed what the last call wrote.
	asked   map[*Operation]bool
	views   []View
	unseen  *Call
	crowded bool
	// supply is the recipe with a read that tells the id of what it made.
	supply   Recipe
	supplied []fact
}

func (w *watch) look() {
	facts := slices.DeleteFunc(factsOf(w.recipe, w.take), func(f fact) bool { return !f.own })
	last := w.recipe.Last()
	readers := slices.DeleteFunc(slices.Clone(w.model.Operations), func(o *Operation) bool {
		return !o.Reads() || o.broken
	})
	slices.SortStableFunc(readers, func(a, b *Operation) int {
		return when(b.About(last.Operation), 1) - when(a.About(last.Operation), 1)
	})
	for _, reader := range readers[:min(len(readers), maxReaders)] {
		if !reader.telling && reader.asked >= maxAsked && !reader.About(last.Operation) {
			continue
		}
		w.asked[reader] = slices.ContainsFunc(w.ways(reader, facts), func(call Call) bool { return w.try(call, facts) })
	}
	// What names the thing goes first, and then what shows most of it.
	rank := func(v View) int {
		return when(v.Steady, 200) + when(v.Keyed(), 100) + len(v.Shows) - when(v.deprecated(), 50)
	}
	slices.SortStableFunc(w.views, func(a, b View) int { return rank(b) - rank(a) })
}

func (v View) deprecated() bool { return related(signs.Stems(v.Description()), []string{"deprecated"}) }

// ways returns the calls of a reader that might show what the recipe stored, the likeliest first.
func (w *watch) ways(reader *Operation, facts []fact) []Call {
	b := w.model.bind(reader, facts, false, w.series, w.choices)
	calls := []Call{b.call()}
	for i, s := range reader.Slots {
		for j, other := range b.options[i] {
			isFolder := s.Kind == Path && j > 0 && b.options[i][j-1].fact != nil
			if j > 0 && s.Optional == nil && other.fact != nil {
				calls = append(calls, calls[0].With(s.Path, other.value))
			} else if isFolder && len(w.model.proven) > 0 {
				calls = append(calls, calls[0].With(s.Path, folderOrDot(w.model.proven[0])))
			}
		}
	}
	return calls[:min(len(calls), maxFactsPerSlot+1)]
}

func folderOrDot(folder string) string {
	if folder == "" {
		return "."
	}
	return folder
}

// try makes a read, and says whether it shows what the last call wrote.
func (w *watch) try(call Call, facts []fact) bool {
	x := w.take.Send(call)
	shows := slices.DeleteFunc(w.recipe.Marks(), func(mark string) bool { return !marks.Shows(x, w.take.Mark(mark)) })
	if len(shows) == 0 {
		w.crowded = w.crowded || !(View{Call: call}).Keyed() && call.About(w.recipe.Last().Operation) &&
			len(marks.Items(x)) >= 5
		missing := !marks.Worked(x) && marks.Answered(x) && w.surelyNames(call, facts)
		listsAll := len(jsonvalue.Object(call.Arguments)) == 0 && slices.Equal(call.Thing, w.recipe.Last().Thing)
		if missing || w.unseen == nil && listsAll && marks.Empty(x) {
			w.unseen = &call
		}
		return false
	}
	view := View{Call: call, Shows: shows, Steady: call.steady || marks.Alike(x, w.take.Send(call), w.take.Send(call))}
	w.views = append(w.views, view)
	step := len(w.recipe) - 1
	hasID := slices.ContainsFunc(facts, func(f fact) bool { return f.Kind == ID && f.step == step && f.words != nil })
	if !hasID && w.supply == nil && w.recipe.Last().Makes() && w.model.takesIDs() {
		w.noteID(call, x)
	}
	return view.ShowsAny(w.recipe.Own(step)...)
}

func (m *Model) takesIDs() bool {
	return slices.ContainsFunc(m.Operations, func(o *Operation) bool {
		return slices.ContainsFunc(o.Slots, func(s Slot) bool { return s.Kind == ID })
	})
}

// surelyNames says whether a read asks for the very thing that the last call made, and for nothing that is a guess.
func (w *watch) surelyNames(call Call, facts []fact) bool {
	maker, named := w.recipe.Last(), false
	for _, s := range call.Slots {
		if !call.Has(s) {
			continue
		}
		at := slices.IndexFunc(facts, func(f fact) bool {
			return jsonvalue.Equal(f.text, jsonvalue.Get(call.Arguments, s.Path...)) && affinity(call.Operation, s, f) > certain
		})
		if at < 0 {
			return false
		}
		named = named || facts[at].step == len(w.recipe)-1 && s.Identifies()
	}
	return named && maker.Makes() && slices.Equal(call.Thing, maker.Thing)
}

// noteID keeps a read as part of the supply if it tells an id that the maker kept to itself.
func (w *watch) noteID(call Call, x *scenario.Exchange) {
	h := harvest{call: call, step: len(w.recipe), x: x, trace: w.take.Session.Trace()}
	h.beside(w.recipe, w.take)
	if len(h.facts) > 0 {
		w.supply, w.supplied = append(slices.Clip(w.recipe), call), append(factsOf(w.recipe, w.take), h.facts...)
	}
}

// Reading returns a call of a reader on what a played recipe has made, and whether it names any of that.
func (m *Model) Reading(reader *Operation, recipe Recipe, take *Take, choices generate.Chooser) (Call, bool) {
	facts := slices.DeleteFunc(factsOf(recipe, take), func(f fact) bool { return !f.own })
	b := m.bind(reader, facts, false, take.series, choices)
	return b.call(), b.score() > 0
}

// PriorViews returns the views of the state that the recipe's prelude builds.
func (o *Operation) PriorViews() (views []View) {
	for step, call := range slices.Backward(o.Recipe.Prelude()) {
		if slices.Equal(call.Recipe.Marks(), o.Recipe[:step+1].Marks()) && len(call.Recipe) == step+1 {
			views = append(views, call.Views...)
		}
	}
	return views
}

// Fresh says whether a slot is meant for something new, and not for the name of something that is there.
func (o *Operation) Fresh(s Slot) bool { return fresh(o, s) }

// Makes says whether the operation brings a thing into being.
func (o *Operation) Makes() bool { return o.Verb == signs.Adds || o.Verb == signs.Puts }
