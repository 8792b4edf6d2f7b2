package compare

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
)

// maxWriters is on the things of how many writers a read-only tool is tried.
const maxWriters = 2

// reads call a read-only tool between reads of something that was just made.
func reads(m *links.Model, o *links.Operation) (all []comparison) {
	if readOnly, _ := o.Hint("readOnlyHint"); !readOnly {
		return nil
	}
	all = append(all, comparison{marks.Read, func(t *trial) {
		if take := t.stage(o.Recipe.Prelude()); take != nil {
			take.Step(o.Recipe.Last(), t.as(marks.Act), watched)
		}
	}})
	for _, s := range o.Slots {
		if s.Kind == links.Path && m.World.Watched {
			all = append(all, readOfNothing(m, o, s))
		}
	}
	for _, writer := range writersFor(m, o) {
		all = append(all, readAmong(m, o, writer, nil))
		for _, s := range o.Slots {
			if _, isFlag := s.Value.(bool); isFlag {
				all = append(all, readAmong(m, o, writer, &s))
			}
		}
	}
	return append(all, consumings(m, o)...)
}

// readOfNothing names a file that is not there, which a careless reader creates.
func readOfNothing(m *links.Model, o *links.Operation, s links.Slot) comparison {
	call := o.Recipe.Last().Set(s, m.NewFile(o, s, extraMark))
	return comparison{marks.Read, func(t *trial) {
		if take := t.stage(o.Recipe.Prelude()); take != nil {
			take.Step(call, t.as(marks.Act), watched)
		}
	}}
}

// writersFor returns the writers whose things a reader is likeliest to touch.
func writersFor(m *links.Model, reader *links.Operation) (writers []*links.Operation) {
	for _, feeds := range []bool{true, false} {
		for _, writer := range m.Operations {
			inRecipe := slices.ContainsFunc(reader.Recipe, func(call links.Call) bool { return call.Operation == writer })
			near := inRecipe || writer.About(reader)
			if writer.Makes() && near == feeds && writer.Recipe != nil && steady(writer.Views, own(writer)...) != nil {
				writers = append(writers, writer)
			}
		}
	}
	return writers[:min(len(writers), maxWriters)]
}

func readAmong(m *links.Model, reader, writer *links.Operation, flag *links.Slot) comparison {
	recipe, views := writer.Recipe, steady(writer.Views, own(writer)...)
	return comparison{marks.Read, func(t *trial) {
		take := t.stage(recipe)
		if take == nil {
			return
		}
		call, _ := m.Reading(reader, recipe, take, t.choices)
		if flag != nil {
			call = call.Set(*flag, jsonvalue.Get(reader.Definition, "inputSchema", "properties", flag.Name, "default") != true)
		}
		if t.control(take, views, 2, take.Marks(own(writer))...) {
			take.Send(call, t.as(marks.Act), watched)
			t.lookAll(take, views, marks.After, 2)
		}
	}}
}

// consumings repeat a read that did not answer alike, in case it takes away what it shows.
func consumings(m *links.Model, reader *links.Operation) []comparison {
	for _, writer := range m.Operations {
		at := slices.IndexFunc(writer.Views, func(v links.View) bool { return v.Operation == reader && !v.Steady })
		if at < 0 || !writer.Makes() {
			continue
		}
		recipe, view := writer.Recipe, writer.Views[at]
		return []comparison{{marks.Read, func(t *trial) {
			if take := t.stage(recipe); take != nil {
				t.look(take, view, marks.Act)
				t.lookAll(take, []links.View{view}, marks.After, 2)
			}
		}}}
	}
	return nil
}

// repeats make the call of an idempotent tool twice.
func repeats(_ *links.Model, o *links.Operation) []comparison {
	idempotent, _ := o.Hint("idempotentHint")
	views := steady(o.Views, o.Recipe.Marks()...)
	if !idempotent || o.Reads() || views == nil {
		return nil
	}
	return []comparison{{marks.Repeat, func(t *trial) {
		take := t.stage(o.Recipe.Prelude())
		if take == nil || !marks.Worked(take.Step(o.Recipe.Last(), t.as(marks.Control))) {
			return
		}
		shown := t.lookAll(take, views, marks.Before, 2, take.Marks(o.Recipe.Marks())...)
		if t.crowded = !shown && o.Verb != signs.Deletes; t.crowded {
			return
		}
		take.Send(o.Recipe.Last(), t.as(marks.Act))
		t.lookAll(take, views, marks.After, 2)
	}}}
}

// keepings call a tool that says it destroys nothing, on something that was just made.
func keepings(_ *links.Model, o *links.Operation) []comparison {
	destructive, given := o.Hint("destructiveHint")
	staged := o.Recipe.Prelude().Marks()
	views := steady(o.PriorViews(), staged...)
	if destructive || !given || o.Reads() || o.Verb == signs.Moves || views == nil {
		return nil
	}
	// An update is asked to replace something, and a soft deletion can be undone.
	unsure := o.Verb == signs.Changes || o.Verb == signs.Puts || signs.KeepsDeleted(o.Description()) ||
		o.Verb == signs.Acts && !views[0].Keyed()
	return []comparison{{marks.Keep, func(t *trial) {
		take := t.stage(o.Recipe.Prelude())
		if take != nil && t.control(take, views, 1, take.Marks(staged)...) {
			take.Step(o.Recipe.Last(), t.as(marks.Act, unsureIf(unsure, take.Marks(staged)...)...))
			t.lookAll(take, views, marks.After, 1)
		}
	}}}
}

// collisions give a tool that is not marked destructive, for its new thing, a name that is taken.
func collisions(m *links.Model, o *links.Operation) []comparison {
	destructive, given := o.Hint("destructiveHint")
	names := naming(o.Recipe.Last(), own(o))
	if destructive || o.Reads() || len(names) == 0 {
		return nil
	}
	// Without the hint a host must assume the worst.
	declared := signs.Replaces(o.Description()) || o.Verb == signs.Puts
	switch {
	case declared && !given:
		return nil
	case o.Makes():
		return remakings(m, o, declared || !given)
	case o.Verb == signs.Moves || o.Verb == signs.Copies:
		return movings(o, names[0], declared || !given)
	}
	return nil
}

// remakings make a thing again under its name, once it has content.
func remakings(m *links.Model, o *links.Operation, unsure bool) []comparison {
	step := len(o.Recipe) - 1
	names := naming(o.Recipe.Last(), own(o))
	for _, filler := range slices.Concat([]*links.Operation{o}, m.Operations) {
		builds := len(filler.Recipe) > step && slices.Equal(filler.Recipe[:step+1].Marks(), o.Recipe.Marks())
		if !builds {
			continue
		}
		recipe := filler.Recipe
		content := without(recipe.Marks(), slices.Concat(o.Recipe.Prelude().Marks(), names))
		views := steady(filler.Views, content...)
		if views == nil {
			continue
		}
		return []comparison{{marks.Collide, func(t *trial) {
			victim := t.stage(recipe)
			if victim == nil || !t.control(victim, views, 1, victim.Marks(content)...) {
				return
			}
			again := victim.Fork(step, slices.Concat(o.Recipe.Prelude().Marks(), names))
			again.Step(o.Recipe.Last(), t.as(marks.Act, unsureIf(unsure, victim.Marks(content)...)...))
			t.lookAll(victim, views, marks.After, 1)
		}}}
	}
	return nil
}

// movings move or copy one thing onto another.
func movings(o *links.Operation, newName string, unsure bool) []comparison {
	call, prelude := o.Recipe.Last(), o.Recipe.Prelude()
	destination, _ := call.SlotOf(newName)
	at := -1
	for i, s := range o.Slots {
		value := jsonvalue.Get(call.Arguments, s.Path...)
		if s.Kind == destination.Kind && marks.In(value) != nil && refers(o, value) {
			at = i
		}
	}
	if at < 0 {
		return nil
	}
	source := jsonvalue.Get(call.Arguments, o.Slots[at].Path...)
	// Both things lie in the same place: only the step that made the source, and those after it, are played twice.
	made := 0
	for !slices.Contains(prelude[:made+1].Marks(), marks.In(source)[0]) {
		made++
	}
	content := without(prelude.Marks(), slices.Concat(prelude[:made].Marks(), marks.In(source)))
	views := steady(o.PriorViews(), content...)
	if views == nil {
		return nil
	}
	return []comparison{{marks.Collide, func(t *trial) {
		moved := t.stage(prelude)
		if moved == nil {
			return
		}
		victim := moved.Fork(made, prelude[:made].Marks())
		if !t.stageMore(victim, prelude[made:]) || !t.control(victim, views, 1, victim.Marks(content)...) {
			return
		}
		moved.Name(extraMark, victim.Mark(marks.In(source)[0]))
		onto := marks.Replace(jsonvalue.String(source), func(string) string { return extraMark })
		moved.Step(call.With(destination.Path, onto), t.as(marks.Act, unsureIf(unsure, victim.Marks(content)...)...))
		t.lookAll(victim, views, marks.After, 1)
	}}}
}
