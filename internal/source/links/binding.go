package links

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// option is a value to try in a slot, with the fact that it comes from, if any.
type option struct {
	value    any
	fact     *fact
	affinity int
}

// leftOut is the option of not sending a slot.
var leftOut = option{value: jsonvalue.Remove}

// binding holds the options for each slot of an operation, and which are being tried.
type binding struct {
	model   *Model
	op      *Operation
	series  *marks.Series
	choices generate.Chooser
	options [][]option
	chosen  []int
	// blamed counts the refusals that each slot was changed for, and seen holds the arguments already sent.
	blamed []int
	seen   map[string]bool
	last   *change
}

const maxFactsPerSlot = 3

// fresh says whether a slot is meant for something new, and not for the name of something that is there.
func fresh(o *Operation, s Slot) bool {
	_, corrected := o.takes[s.Name]
	carries := o.Verb == signs.Moves || o.Verb == signs.Copies
	switch {
	case corrected || o.Reads() || o.Verb == signs.Deletes || s.Kind == ID || s.Kind == Statement || s.has(oldWords...):
		return false
	case s.locates:
		return false
	case s.Kind == Text || s.has("tag", "label") || s.has(newWords...) || carries && s.has("target", "to"):
		return true
	case s.Kind == Other:
		return false
	case o.Makes() && s.Kind == Path:
		// What makes a paragraph or a sheet is given the file that holds it.
		makesFile := len(o.Thing) == 0 || related(lastOf(o.Thing), fileWords) || related(lastOf(o.Thing), folderWords)
		return !s.implied && related(s.thing, o.Thing) || makesFile && (s.implied || !s.isFolder())
	case o.Makes():
		return s.implied || related(s.thing, o.Thing)
	}
	hasID := slices.ContainsFunc(o.Slots, func(other Slot) bool { return other.Kind == ID && other.Optional == nil })
	return s.Kind == Name && s.implied && (hasID || s.Optional != nil)
}

// suiting returns the facts that may go in a slot, the best and latest first.
func (m *Model) suiting(o *Operation, s Slot, facts []fact) (found []option) {
	for i, f := range slices.Backward(facts) {
		score := affinity(o, s, f)
		// What was there before the run is changed only where it is put back.
		allowed := f.own || o.Reads() || m.World.Clean || o.Verb == signs.Adds && f.Kind != Path
		// The same word under the same name is just another new value, unless it says which thing is meant.
		repeats := s.Kind == Other && f.Kind == Other && o.Verb != signs.Deletes && !o.Reads() && !s.has(containerWords...)
		if score >= plausible && allowed && !repeats {
			found = append(found, option{f.text, &facts[i], score + when(f.own, 1)})
		}
	}
	slices.SortStableFunc(found, func(a, b option) int { return b.affinity - a.affinity })
	return found[:min(len(found), maxFactsPerSlot)]
}

var containerWords = strings.Fields("project namespace collection bucket table sheet board list category group " +
	"folder user scope")

// bind lists the options. With reuse, even a slot for a new name first gets that of something which is there.
func (m *Model) bind(o *Operation, facts []fact, reuse bool, series *marks.Series, choices generate.Chooser) *binding {
	b := &binding{model: m, op: o, series: series, choices: choices, seen: map[string]bool{},
		chosen: make([]int, len(o.Slots)), blamed: make([]int, len(o.Slots))}
	var taken []*fact
	for _, s := range o.Slots {
		known := m.suiting(o, s, facts)
		// Two slots, such as the ends of a relation, should not name one thing if there is another.
		slices.SortStableFunc(known, func(x, y option) int {
			return cmp.Compare(when(slices.Contains(taken, x.fact), 1), when(slices.Contains(taken, y.fact), 1))
		})
		options := b.optionsFor(s, known, reuse)
		if options[0].fact != nil {
			taken = append(taken, options[0].fact)
		}
		b.options = append(b.options, options)
	}
	return b
}

func (b *binding) optionsFor(s Slot, known []option, reuse bool) []option {
	o := b.op
	if action, pinned := o.action[s.Name]; pinned && len(s.Path) == 1 {
		return []option{{value: action}}
	}
	if s.Kind == Statement {
		return b.statements(known)
	}
	container := reuse && (s.Kind == Path && !s.has(newWords...) || s.Kind == Name && o.Makes() &&
		!related(s.thing, o.Thing))
	options := slices.Concat(known, b.madeUp(s))
	if fresh(o, s) && !container {
		options = slices.Concat(b.madeUp(s), known)
	}
	switch {
	case s.Optional == nil || s.Pinned():
		return options
	case b.worthSending(s, known):
		return slices.Insert(options, 1, leftOut)
	}
	return slices.Insert(options, 0, leftOut)
}

// worthSending says whether an optional slot is filled at first: with content to store, or to say which thing is meant.
func (b *binding) worthSending(s Slot, known []option) bool {
	o := b.op
	if fresh(o, s) {
		// An optional object may have rules of its own, which one text would not satisfy.
		return s.Free && marks.Member(s.Path) == marks.Member(s.Optional)
	}
	names := s.Identifies() && len(known) > 0 && known[0].affinity > certain
	needed := !slices.ContainsFunc(o.Slots, func(other Slot) bool { return other.Optional == nil && other.Kind == s.Kind })
	return names && needed && (!o.Reads() || s.Kind != Name)
}

func (b *binding) statements(tables []option) []option {
	text := strings.Replace(b.op.statement, "{new}", b.series.Next(), 1)
	if !strings.Contains(text, "{table}") {
		return []option{{value: text}}
	}
	for i, table := range tables {
		tables[i].value = strings.Replace(text, "{table}", jsonvalue.String(table.value), 1)
	}
	return append(tables, option{value: "SELECT 1"})
}

// madeUp returns the values for a slot that come from no earlier call.
func (b *binding) madeUp(s Slot) (options []option) {
	o, m := b.op, b.model
	var values []any
	for _, example := range o.examples {
		value := jsonvalue.Get(example, s.Path...)
		safe := !generate.Foreign(value) && !generate.Destructive(value) && (o.Reads() || s.Kind != Path || m.World.Clean)
		if value != nil && safe && !fresh(o, s) {
			values = append(values, value)
		}
	}
	values = append(values, m.settled[o.Name+s.Pointer()]...)
	if (o.Reads() || m.World.Clean) && !fresh(o, s) {
		values = append(values, m.settled[s.Name]...)
	}
	guesses := slices.Concat(conventional(o, s), mentioned(s.About))
	switch {
	case s.Kind == Path:
		values = append(values, b.paths(s, m.extensionFor(o, s))...)
	case s.IsAddress():
		for _, url := range m.given.urls {
			values = append(values, url)
		}
	case s.Free && (fresh(o, s) || s.Kind == Query):
		values = slices.Concat([]any{b.series.Next()}, values, guesses)
	case s.Free:
		values = slices.Concat(values, guesses, []any{b.series.Next(), ""})
	case jsonvalue.Object(s.Value) != nil:
		values = append(values, map[string]any{"body": b.series.Next()})
	case s.IsOpen():
		values = append(values, guesses...)
		if s.Kind == ID {
			values = append(values, s.Value, "") // an empty hash often stands for a thing that is not there yet
		}
	}
	for _, value := range append(values, plainValues(s, b.choices)...) {
		known := slices.ContainsFunc(options, func(other option) bool { return jsonvalue.Equal(other.value, value) })
		if !known && s.Fits(generate.Concrete(value)) {
			options = append(options, option{value: value})
		}
	}
	return append(options, option{value: s.Value})
}

// paths returns new names in each folder, and the folders themselves.
func (b *binding) paths(s Slot, extension string) []any {
	o, m := b.op, b.model
	var made, existing []any
	for _, folder := range m.Folders() {
		made = append(made, fileIn(folder, b.series.Next(), extension))
	}
	places := slices.Concat(m.given.files, m.given.folders, []string{"."})
	if !s.has("file", "filename", "filepath") {
		places = slices.Concat(m.given.folders, []string{"."}, m.given.files)
	}
	// A tool that writes gets the user's own folder only where that is put back.
	if o.Reads() || m.World.Clean {
		for _, place := range places {
			existing = append(existing, place)
		}
	}
	if s.isFolder() && o.Reads() {
		existing = append(existing, scenario.Placeholder(scenario.VarRoots))
	}
	if (s.isFolder() || o.Reads()) && !fresh(o, s) {
		return slices.Concat(existing, made)
	}
	return slices.Concat(made, existing)
}

// call returns the call with the options chosen.
func (b *binding) call() Call {
	call := Call{b.op, b.op.Fullest}
	for i, s := range b.op.Slots {
		if !b.omits(i) {
			call = withinGrid(call.With(s.Path, b.options[i][b.chosen[i]].value), s)
		}
	}
	for i, s := range slices.Backward(b.op.Slots) {
		if b.omits(i) && jsonvalue.Has(call.Arguments, s.Optional...) && !b.sendsWithin(s.Optional) {
			call = call.With(s.Optional, jsonvalue.Remove)
		}
	}
	return call
}

// withinGrid puts other cells around the first of a table, since what sorts, charts or sums needs several.
func withinGrid(call Call, s Slot) Call {
	if !s.opensGrid() {
		return call
	}
	first := jsonvalue.Get(call.Arguments, s.Path...)
	rows := []any{[]any{first, "amount", "price"}, []any{"x", "1", "3"}, []any{"y", "2", "4"}}
	return call.With(s.Path[:len(s.Path)-2], rows)
}

func (b *binding) omits(slot int) bool {
	return b.options[slot][b.chosen[slot]].value == jsonvalue.Remove
}

func (b *binding) sendsWithin(member []string) bool {
	for i, s := range b.op.Slots {
		if slices.Equal(s.Optional, member) && !b.omits(i) {
			return true
		}
	}
	return false
}

// score adds up how well the facts in use suit their slots.
func (b *binding) score() (sum int) {
	for i, s := range b.op.Slots {
		if !fresh(b.op, s) {
			sum += b.options[i][b.chosen[i]].affinity
		}
	}
	return sum
}
