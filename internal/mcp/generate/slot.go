package generate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const maxSlots = 200

// Slot is one place in a value, with what the schema says of it.
type Slot struct {
	Hint
	Path []string
	// Name is that of the member, or of the array that the item is in.
	Name  string
	Value any

	schema   *Schema
	nodes    []*node
	facts    facts
	required bool
}

// Slots lists the places in a value, parents first. The first is the value itself.
func (s *Schema) Slots(value any) []Slot {
	slots := []Slot{{Value: value, nodes: s.roots}}
	for i := 0; i < len(slots); i++ {
		slots[i].schema, slots[i].facts = s, factsOf(slots[i].nodes, slots[i].Value)
		if _, isText := slots[i].Value.(string); isText {
			slots[i].Hint, _ = slots[i].facts.refine(slots[i].Hint)
		}
		parent := slots[i]
		add := func(key string, child Slot) {
			child.Path = append(slices.Clip(parent.Path), key)
			if len(slots) < maxSlots {
				slots = append(slots, child)
			}
		}
		switch v := parent.Value.(type) {
		case map[string]any:
			required := parent.facts.required()
			for _, name := range jsonvalue.Keys(v) {
				add(name, Slot{Hint: parent.facts.hint(name), Name: name, Value: v[name], nodes: parent.facts.member(name), required: slices.Contains(required, name)})
			}
		case []any:
			for at, item := range v[:min(len(v), 16)] {
				add(strconv.Itoa(at), Slot{Hint: parent.Hint, Name: parent.Name, Value: item, nodes: parent.facts.item(at)})
			}
		}
	}
	return slots
}

// Fullest returns a value that has every optional member, or else the simplest.
func (s *Schema) Fullest() any {
	b := s.builder(Simplest())
	b.full, b.reentries = true, 1
	if s.obstacle == "" {
		if value, ok := b.value(s.roots, Hint{}); ok && s.Accepts(value) {
			return value
		}
	}
	return s.Minimal()
}

// Fits says whether another value may stand in the slot.
func (s Slot) Fits(value any) bool { return fitAll(s.nodes, value) }

// IsOpen says whether the slot holds a text or a number that the schema does not list.
func (s Slot) IsOpen() bool {
	return typeOf(s.Value)&(stringType|numberType) != 0 && s.facts.enum() == nil
}

// Description returns what the schema says of the slot in words.
func (s Slot) Description() string {
	var all []string
	for _, n := range s.facts {
		all = append(all, n.description)
	}
	return strings.Join(all, " ")
}

// Another draws a valid value for the slot.
func (s Slot) Another(c Chooser) any {
	b := s.schema.builder(c)
	b.depth = len(s.Path)
	if value, ok := b.value(s.nodes, s.Hint); ok {
		return value
	}
	return s.Value
}

// Simplest returns the valid values that come before the slot's own in the order of simplicity.
func (s Slot) Simplest() []any {
	if options := s.facts.enum(); options != nil {
		at := slices.IndexFunc(options, func(option any) bool { return jsonvalue.Equal(option, s.Value) })
		return slices.DeleteFunc(slices.Clone(options[:max(0, min(at, 2))]), Foreign)
	}
	b := s.schema.builder(Simplest())
	b.lean = true
	t := typeOf(s.Value)
	if t&numberType != 0 {
		t = integerType
	}
	if value, ok := b.ofType(s.facts, t, s.Hint); ok && s.Fits(value) {
		return []any{value}
	}
	return nil
}

// Unconstrained says whether the slot takes a text of any length and pattern.
func (s Slot) Unconstrained() bool {
	return s.facts.length().most > 1000 && !slices.ContainsFunc(s.facts, func(n *node) bool { return n.patterns != nil })
}

// Text makes up a text for something that has only a name and a description. It is free if they suggest nothing.
func Text(name, description string, c Chooser) (text string, free bool) {
	n := newNode()
	n.types, n.description = stringType, description
	hint := hintOf(name, n)
	if mentioned := slices.DeleteFunc(quotedIn(description), func(value any) bool { return !Harmless(value) }); len(mentioned) > 0 && hint.kind == plain && c.Intn(2) == 0 {
		return jsonvalue.String(Pick(c, mentioned)), false
	}
	b := builder{c: c}
	return b.suggestions(hint)[0], hint.format == "" || hint.format == "identifier"
}
