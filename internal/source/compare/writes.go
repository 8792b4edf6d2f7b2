package compare

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// creations read what was just made.
func creations(_ *links.Model, o *links.Operation) []comparison {
	if !o.Makes() {
		return nil
	}
	seen := slices.ContainsFunc(o.Views, func(v links.View) bool { return v.ShowsAny(own(o)...) })
	views := steady(o.Views, own(o)...)
	if views == nil && (seen || o.Unseen == nil) {
		return nil
	}
	return []comparison{{marks.Create, func(t *trial) {
		take := t.stage(o.Recipe.Prelude())
		if take == nil || !marks.Done(take.Step(o.Recipe.Last(), t.as(marks.Act, take.Marks(own(o))...))) {
			return
		}
		if seen {
			t.lookAll(take, views, marks.After, 1)
			return
		}
		t.judge(take, links.View{Call: *o.Unseen}, func(x *scenario.Exchange) bool {
			return !marks.Worked(x) || marks.Empty(x)
		})
	}}}
}

// replaced returns the mark of the prelude that a slot of an update is meant to replace, or "".
func replaced(o *links.Operation, s links.Slot) string {
	call := o.Recipe.Last()
	for _, other := range o.Slots {
		old := marks.In(jsonvalue.Get(call.Arguments, other.Path...))
		if other.Kind == links.Text && s.Kind == links.Text && !o.Fresh(other) && len(old) == 1 && refers(o, old[0]) {
			return old[0]
		}
	}
	for step, earlier := range slices.Backward(o.Recipe.Prelude()) {
		for _, mark := range o.Recipe.Own(step) {
			stored, _ := earlier.SlotOf(mark)
			if earlier.About(o) && (stored.Name == s.Name || "new_"+stored.Name == s.Name) {
				return mark
			}
		}
	}
	return ""
}

// updates write over a value, and read which of the two is there.
func updates(_ *links.Model, o *links.Operation) (all []comparison) {
	call := o.Recipe.Last()
	for _, mark := range own(o) {
		s, _ := call.SlotOf(mark)
		old := replaced(o, s)
		switch {
		case o.Verb == signs.Puts && s.Kind == links.Text && !o.SQL() && old == "":
			all = append(all, overwrite(o, mark)...)
		case old == "" || o.Verb != signs.Changes && o.Verb != signs.Puts:
		default:
			views := steady(o.Views, mark)
			if views == nil {
				views = steady(o.Views, old)
			}
			if views == nil {
				continue
			}
			all = append(all, update(o, views[0], call, old, mark))
			emptyIsDefault := jsonvalue.Get(o.Definition, "inputSchema", "properties", s.Name, "default") == ""
			if s.Kind == links.Text && s.Fits("") && !emptyIsDefault {
				all = append(all, update(o, views[0], call.With(s.Path, ""), old, ""))
			}
		}
	}
	return all
}

func update(o *links.Operation, view links.View, call links.Call, old, written string) comparison {
	return comparison{marks.Update, func(t *trial) {
		take := t.stage(o.Recipe.Prelude())
		if take == nil {
			return
		}
		followed := take.Marks(marks.In(old + " " + written))
		if marks.Done(take.Step(call, t.as(marks.Act, unsureIf(written == "", followed...)...))) {
			t.judge(take, view, stale(followed))
		}
	}}
}

// stale returns whether a read shows the first of some marks, and none of the others.
func stale(followed []string) func(*scenario.Exchange) bool {
	return func(x *scenario.Exchange) bool {
		return marks.Shows(x, followed[0]) && !marks.Shows(x, followed[1:]...)
	}
}

// overwrite stores twice under one name.
func overwrite(o *links.Operation, content string) []comparison {
	names := naming(o.Recipe.Last(), own(o))
	views := before(o, steady(o.Views, content))
	if len(views) == 0 || len(names) == 0 || !views[0].Keyed() {
		return nil
	}
	return []comparison{{marks.Update, func(t *trial) {
		first := t.stage(o.Recipe)
		if first == nil {
			return
		}
		second := first.Fork(len(o.Recipe)-1, slices.Concat(o.Recipe.Prelude().Marks(), names))
		followed := []string{first.Mark(content), second.Mark(content)}
		if marks.Done(second.Step(o.Recipe.Last(), t.as(marks.Act, followed...))) {
			t.judge(first, views[0], stale(followed))
		}
	}}}
}

// untouched updates one field, and reads whether those that were left out are still there.
func untouched(_ *links.Model, o *links.Operation) (all []comparison) {
	if o.Verb != signs.Changes {
		return nil
	}
	call := o.Recipe.Last()
	for _, s := range o.Slots {
		old := replaced(o, s)
		views := steady(o.PriorViews(), old)
		if s.Optional == nil || old == "" || views == nil || !call.Has(s) {
			continue
		}
		partial := call.With(s.Optional, jsonvalue.Remove)
		all = append(all, comparison{marks.Untouched, func(t *trial) {
			take := t.stage(o.Recipe.Prelude())
			if take == nil || !t.control(take, views[:1], 1, take.Mark(old)) {
				return
			}
			take.Step(partial, t.as(marks.Act, unsureIf(signs.Replaces(o.Description()), take.Mark(old))...))
			t.look(take, views[0], marks.After)
		}})
	}
	return all
}

// doomed returns the marks that a deletion is meant to take away.
func doomed(o *links.Operation) []string {
	call, prelude := o.Recipe.Last(), o.Recipe.Prelude()
	// remove_task_from_project leaves the task.
	if !refers(o, call.Arguments) || slices.Contains(signs.Stems(o.Name), "from") {
		return nil
	}
	sent := without(marks.In(call.Arguments), own(o))
	contents := slices.DeleteFunc(slices.Clone(sent), func(mark string) bool {
		s, _ := call.SlotOf(mark)
		return s.Kind != links.Text || !slices.Contains(signs.Stems(s.Name), o.Noun())
	})
	if len(contents) > 0 {
		return contents
	}
	for step, earlier := range slices.Backward(prelude) {
		if earlier.Makes() && (earlier.About(o) || len(o.Thing) == 0) {
			return prelude.Own(step)
		}
	}
	return nil
}

// deletions read what was just deleted.
func deletions(_ *links.Model, o *links.Operation) (all []comparison) {
	if o.Verb != signs.Deletes {
		return nil
	}
	target, call := doomed(o), namingFully(o)
	for _, view := range steady(o.Views, target...) {
		all = append(all, comparison{marks.Delete, func(t *trial) {
			take := t.stage(o.Recipe.Prelude())
			if take == nil {
				return
			}
			followed := take.Marks(target)
			if t.control(take, []links.View{view}, 1, followed...) &&
				marks.Done(take.Step(call, t.as(marks.Act, followed...))) {
				t.judge(take, view, func(x *scenario.Exchange) bool { return marks.Shows(x, followed...) })
			}
		}})
	}
	return all
}

// namingFully returns the call of a deletion. An optional argument that is named after the thing gets the doomed text
// too, since it may be the one that the tool goes by.
func namingFully(o *links.Operation) links.Call {
	call := o.Recipe.Last()
	for _, mark := range doomed(o) {
		holder, found := call.SlotOf(mark)
		if !found || holder.Kind != links.Text {
			continue
		}
		for _, s := range o.Slots {
			if s.Free && s.Is(o.Noun()) && !call.Has(s) {
				call = call.Set(s, jsonvalue.Get(call.Arguments, holder.Path...))
			}
		}
	}
	return call
}

// neighbours make two things, change or delete the first, and read the second. After a deletion they also make a
// third, which gets the second's id from a server that counts its things to number them.
func neighbours(_ *links.Model, o *links.Operation) []comparison {
	prelude, call := o.Recipe.Prelude(), o.Recipe.Last()
	views := steady(o.PriorViews(), prelude.Marks()...)
	if o.Verb != signs.Deletes && o.Verb != signs.Changes || views == nil || !refers(o, call.Arguments) {
		return nil
	}
	play := func(third bool) comparison {
		return comparison{marks.Neighbour, func(t *trial) {
			if third && !t.renew() {
				return
			}
			first := t.stage(prelude)
			second := t.stage(prelude)
			if first == nil || second == nil || !t.lookAll(first, views[:1], marks.Glance, 1, first.Marks(prelude.Marks())...) {
				return
			}
			act, actor := call, first
			if third {
				actor, act = t.newTake(), prelude.Last()
				if !t.stageMore(first, links.Recipe{call}) || !t.stageMore(actor, prelude.Prelude()) {
					return
				}
			}
			followed := second.Marks(prelude.Marks())
			if t.control(second, views[:1], 1, followed...) {
				actor.Step(act, t.as(marks.Act, followed...))
				t.look(second, views[0], marks.After)
			}
		}}
	}
	if o.Verb == signs.Deletes && prelude.Last().Makes() && links.LinkedSteps(call.Arguments) != nil {
		return []comparison{play(false), play(true)}
	}
	return []comparison{play(false)}
}

// restarts read a write again after the server has been restarted, if it keeps anything in files.
func restarts(m *links.Model, o *links.Operation) []comparison {
	followed := own(o)
	if o.Verb == signs.Deletes {
		followed = doomed(o)
	}
	views := steady(o.Views, followed...)
	saves := slices.ContainsFunc(m.Operations, func(other *links.Operation) bool { return other.Saves() })
	if !m.World.Watched || views == nil || saves || signs.Expires(o.Description()) {
		return nil
	}
	return []comparison{{marks.Durable, func(t *trial) {
		if !t.mayStart {
			return
		}
		take := t.stage(o.Recipe.Prelude(), watched)
		if take == nil {
			return
		}
		x := take.Step(o.Recipe.Last(), t.as(marks.Act, take.Marks(followed)...), watched)
		stores := slices.ContainsFunc(take.Exchanges, func(each *scenario.Exchange) bool { return marks.Stored(each) != nil })
		// What a file named by the caller holds has been read back from that file.
		inOwnFile := slices.ContainsFunc(marks.Stored(x), func(path string) bool { return marks.In(path) != nil })
		if !marks.Done(x) || !stores || inOwnFile {
			return
		}
		t.started = true
		wasShown := marks.Shows(t.look(take, views[0], marks.Before), take.Marks(followed)...)
		if wasShown == (o.Verb == signs.Deletes) {
			return
		}
		t.session.Do(scenario.Step{Type: scenario.Delay, DurationMs: pauseMs / 2}, t.as(marks.Pause))
		t.session.Restart()
		t.look(take, views[0], marks.After)
	}}}
}
