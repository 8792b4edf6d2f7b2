package compare

import (
	"encoding/json"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
)

const maxFailures = 8

// ghost returns a value like the one that a call has in a slot, which names nothing, or nil.
func ghost(call links.Call, s links.Slot) any {
	value := jsonvalue.Get(call.Arguments, s.Path...)
	options := []any{extraMark, json.Number("987654321"), "00000000-0000-4000-8000-000000000000"}
	switch text := jsonvalue.String(value); {
	case links.LinkedSteps(value) == nil:
		options = []any{marks.Replace(text, func(string) string { return extraMark })}
	case s.Kind == links.Path:
		options = []any{text + "-" + extraMark}
	}
	at := slices.IndexFunc(options, func(option any) bool { return s.Fits(generate.Concrete(option)) })
	if at < 0 {
		return nil
	}
	return options[at]
}

// references returns the slots in which an operation's call names what its prelude has made.
func references(o *links.Operation) []links.Slot {
	call := o.Recipe.Last()
	return slices.DeleteFunc(slices.Clone(o.Slots), func(s links.Slot) bool {
		return s.Kind == links.Statement || !refers(o, jsonvalue.Get(call.Arguments, s.Path...)) || ghost(call, s) == nil
	})
}

// ghosts name a thing that does not exist, beside the same call with one that does.
func ghosts(_ *links.Model, o *links.Operation) (all []comparison) {
	call := o.Recipe.Last()
	for _, s := range references(o) {
		if s.Kind == links.Query {
			continue
		}
		// Only a tool that changes or deletes this very thing can be said to have nothing to work on.
		needsIt := (o.Verb == signs.Changes || o.Verb == signs.Deletes) && s.Identifies()
		views := steady(o.Views, own(o)...)
		all = append(all, comparison{marks.Ghost, func(t *trial) {
			take := t.stage(o.Recipe.Prelude())
			if take == nil {
				return
			}
			haunted := take.Fork(len(take.Exchanges), o.Recipe.Prelude().Marks())
			x := haunted.Send(call.With(s.Path, ghost(call, s)), t.as(marks.Act, unsureIf(!needsIt, s.Name)...))
			take.Step(call, t.as(marks.Control))
			if !marks.Done(x) || !needsIt {
				return
			}
			// It may have made the thing, which is then read under the name that it was given.
			for _, mark := range marks.In(jsonvalue.Get(call.Arguments, s.Path...)) {
				haunted.Name(mark, haunted.Mark(extraMark))
			}
			t.lookAll(haunted, before(o, views), marks.After, 1)
		}})
	}
	return all
}

// failing returns calls that are likely to be refused only after the handler has begun its work.
func failing(o *links.Operation) (calls []links.Call) {
	call := o.Recipe.Last()
	spoil := func(s links.Slot, value any) {
		if !s.Fits(generate.Concrete(value)) {
			return
		}
		spoiled := call.Set(s, value)
		calls = append(calls, spoiled)
		// In a batch, a bad item after a good one.
		if at := slices.Index(s.Path, "0"); at >= 0 && call.Has(s) {
			good, bad := jsonvalue.Get(call.Arguments, s.Path[:at+1]...), jsonvalue.Get(spoiled.Arguments, s.Path[:at+1]...)
			calls = append(calls, call.With(s.Path[:at], []any{good, bad}))
		}
	}
	for _, s := range references(o) {
		spoil(s, ghost(call, s))
	}
	for _, s := range o.Slots {
		value := jsonvalue.Get(call.Arguments, s.Path...)
		switch {
		case refers(o, value) || !s.IsOpen() || s.Pinned() || s.IsAddress() || s.Kind == links.Path ||
			s.Kind == links.Statement:
		case s.Numeric():
			spoil(s, json.Number("-1"))
		case marks.In(value) != nil:
			spoil(s, "")
		default:
			spoil(s, "?")
		}
	}
	calls = slices.DeleteFunc(calls, func(each links.Call) bool {
		return links.LinkedSteps(each.Arguments) == nil && !o.Schema.Accepts(each.Arguments)
	})
	return calls[:min(len(calls), maxFailures)]
}

// failures read before and after a call that fails.
func failures(_ *links.Model, o *links.Operation) (all []comparison) {
	if o.Reads() {
		return nil
	}
	views := before(o, steady(slices.Concat(before(o, o.Views), o.PriorViews()), o.Recipe.Marks()...))
	if len(views) == 0 {
		return nil
	}
	for _, call := range failing(o) {
		all = append(all, comparison{marks.Fail, func(t *trial) {
			if take := t.stage(o.Recipe.Prelude()); take != nil {
				t.aroundFailure(take, take, call, views)
			}
		}})
	}
	if names := naming(o.Recipe.Last(), own(o)); len(names) > 0 && o.Makes() {
		all = append(all, comparison{marks.Fail, func(t *trial) {
			if take := t.stage(o.Recipe); take != nil {
				duplicate := take.Fork(len(o.Recipe)-1, slices.Concat(o.Recipe.Prelude().Marks(), names))
				t.aroundFailure(take, duplicate, o.Recipe.Last(), views)
			}
		}})
	}
	return all
}

func (t *trial) aroundFailure(reader, actor *links.Take, call links.Call, views []links.View) {
	t.lookAll(reader, views, marks.Before, 2)
	if x := actor.Send(call, t.as(marks.Act)); x.Reply != nil && !marks.Worked(x) {
		t.lookAll(reader, views, marks.After, 2)
	}
}
