package compare

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxValueSlots = 3
	maxVariants   = 12
)

// values write each kind of awkward text in each slot that a view shows.
func values(_ *links.Model, o *links.Operation) (all []comparison) {
	call, slots := o.Recipe.Last(), 0
	for _, mark := range own(o) {
		s, _ := call.SlotOf(mark)
		views := steady(o.Views, mark)
		inStatement := o.SQL() && o.Noun() == "row"
		if views == nil || !s.Free && !inStatement || o.SQL() && !inStatement || slots == maxValueSlots {
			continue
		}
		slots++
		for _, awkward := range marks.Awkwards {
			text := awkward.Between(mark, extraMark)
			if inStatement {
				text = strings.Replace(jsonvalue.String(call.Arguments, s.Path...), mark, strings.ReplaceAll(text, "'", "''"), 1)
			}
			prose := s.Kind == links.Text && !s.Is("message summary") || inStatement
			suits := prose || awkward.Note != marks.Newline && awkward.Note != marks.LongRun
			// Some dialects of SQL take a backslash for an escape.
			escapes := inStatement && strings.Contains(text, `\`)
			if s.Fits(text) && suits && !escapes {
				all = append(all, value(o, s, mark, awkward, text, views))
			}
		}
	}
	return all
}

func value(o *links.Operation, s links.Slot, mark string, awkward marks.Awkward, text string,
	views []links.View) comparison {
	call := o.Recipe.Last()
	plain := marks.Awkward{Text: strings.Repeat("x", min(len(awkward.Text), 40))}.Between(mark, extraMark)
	control := call.With(s.Path, strings.Replace(jsonvalue.String(call.Arguments, s.Path...), mark, plain, 1))
	// A name or a tag may be cut down to what the store allows.
	unsure := s.Kind != links.Text && !o.SQL() || signs.Normalizes(o.Description()+s.About)
	return comparison{marks.Value, func(t *trial) {
		first := t.newTake()
		if !first.Play(o.Recipe.Prelude(), t.as(marks.Glance)) || !marks.Worked(first.Step(control, t.as(marks.Control))) {
			return
		}
		if x := t.look(first, views[0], marks.Before, first.Mark(mark), first.Mark(extraMark)); !marks.Shows(x,
			first.Mark(mark)) {
			t.crowded = !views[0].Keyed()
			return
		}
		take := t.stage(o.Recipe.Prelude())
		if take == nil {
			return
		}
		notes := unsureIf(unsure, take.Mark(mark), take.Mark(extraMark), awkward.Note)
		if !marks.Worked(take.Step(call.With(s.Path, text), t.as(marks.Act, notes...))) {
			return
		}
		for i, view := range views {
			x := t.look(take, view, marks.After, wholeIf(view)...)
			if i == 0 && !marks.Shows(x, take.Mark(mark)) {
				t.judge(take, view, func(again *scenario.Exchange) bool { return !marks.Shows(again, take.Mark(mark)) })
			}
		}
		if awkward.Note == marks.LongRun || awkward.Note == "non-ascii" {
			t.lookAll(take, variants(views, t.choices), marks.After, 1)
		}
	}}
}

// wholeIf notes a read of one thing by its name, which unlike a search or a listing has no reason to shorten it.
func wholeIf(view links.View) []string {
	searches := slices.ContainsFunc(view.Slots, func(s links.Slot) bool { return s.Kind == links.Query && view.Has(s) })
	if view.Keyed() && !searches && !slices.Contains(signs.Stems(view.Name), "list") {
		return []string{marks.Whole}
	}
	return nil
}

// variants returns the views with each of their optional switches, choices and numbers in turn.
func variants(views []links.View, choices generate.Chooser) (all []links.View) {
	for _, view := range views {
		for _, s := range view.Slots {
			if s.Optional == nil || view.Has(s) || s.Pinned() || s.IsAddress() {
				continue
			}
			var options []any
			switch _, isFlag := s.Value.(bool); {
			case isFlag:
				options = []any{true, false}
			case s.Numeric() && s.IsOpen():
				options = []any{json.Number("1"), json.Number("50")}
			case !s.IsOpen():
				options = []any{s.Value, s.Another(choices), s.Another(choices)}
			}
			for _, option := range slices.CompactFunc(options, jsonvalue.Equal) {
				if s.Fits(option) && len(all) < maxVariants {
					all = append(all, links.View{Call: view.Set(s, option)})
				}
			}
		}
	}
	return all
}

// smallInteger is unlikely to be in an answer by chance, and harmless if it is taken for a number of things to make.
const smallInteger = "7351"

// integers store an integer that a floating-point number cannot hold, where a small one comes back.
func integers(_ *links.Model, o *links.Operation) (all []comparison) {
	call := o.Recipe.Last()
	views := steady(o.Views, o.Recipe.Marks()...)
	if views == nil || !o.Makes() && o.Verb != signs.Changes {
		return nil
	}
	for _, s := range o.Slots {
		with := func(digits string) links.Call { return call.Set(s, json.Number(digits)) }
		if o.SQL() {
			statement := jsonvalue.String(call.Arguments, s.Path...)
			with = func(digits string) links.Call {
				return call.With(s.Path, strings.Replace(statement, "(1,", "("+digits+",", 1))
			}
		}
		wholeNumber := s.Numeric() && s.Fits(json.Number(marks.LargeInteger)) && !s.Fits(json.Number("1.5"))
		sizes := s.Pinned() || s.IsAddress() || s.Is("row col column index count size limit level width height line length")
		if s.Kind == links.Statement && o.Noun() == "row" || wholeNumber && !sizes &&
			!refers(o, jsonvalue.Get(call.Arguments, s.Path...)) {
			all = append(all, integer(o, views[0], with))
		}
	}
	return all
}

func integer(o *links.Operation, view links.View, with func(digits string) links.Call) comparison {
	return comparison{marks.Value, func(t *trial) {
		first := t.newTake()
		if !first.Play(append(o.Recipe.Prelude(), with(smallInteger)), t.as(marks.Glance)) {
			return
		}
		if !strings.Contains(marks.Text(t.look(first, view, marks.Glance)), smallInteger) {
			return
		}
		take := t.stage(o.Recipe.Prelude())
		if take != nil && marks.Worked(take.Step(with(marks.LargeInteger), t.as(marks.Act, marks.Integer))) {
			t.look(take, view, marks.After)
		}
	}}
}
