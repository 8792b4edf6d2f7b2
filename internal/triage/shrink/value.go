// Package shrink makes steps fewer and values simpler, for as long as a predicate holds. It knows
// nothing of servers or findings.
package shrink

import (
	"encoding/json"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// maxPasses bounds how often the slots are gone through: one that shrinks may let an earlier one shrink further.
const maxPasses = 12

// Value returns the simplest value that it finds for which shows is true. A valid value stays
// valid, an invalid one breaks no further constraint, and a harmless one stays harmless.
func Value(schema *generate.Schema, value any, shows func(any) bool) any {
	k := &shrinker{schema: schema, best: value, valid: schema.Accepts(value), shows: shows}
	k.tried = map[string]bool{jsonvalue.Text(value): true}
	if minimal := schema.Minimal(); schema.Obstacle() == "" && (!k.valid || shorter(minimal, value)) {
		k.adopt(minimal)
	}
	for range maxPasses {
		if !k.pass() {
			break
		}
	}
	return k.best
}

type shrinker struct {
	schema *generate.Schema
	best   any
	valid  bool
	shows  func(any) bool
	tried  map[string]bool
	// gains counts the values adopted.
	gains int
}

// pass shrinks each slot in turn, and says whether any changed.
func (k *shrinker) pass() bool {
	before, slots := k.gains, k.schema.Slots(k.best)
	for i := 0; i < len(slots); i++ {
		gains := k.gains
		k.shrink(slots[i], slots)
		if k.gains > gains {
			slots = k.schema.Slots(k.best)
		}
	}
	return k.gains > before
}

func shorter(a, b any) bool { return len(jsonvalue.Encode(a)) < len(jsonvalue.Encode(b)) }

func (k *shrinker) adopt(candidate any) bool {
	text := jsonvalue.Text(candidate)
	if k.tried[text] {
		return false
	}
	k.tried[text] = true
	valid := k.schema.Accepts(candidate)
	if k.valid && !valid || !k.shows(candidate) {
		return false
	}
	k.best, k.valid = candidate, valid
	k.gains++
	return true
}

// put tries a value in one slot, or in several at once.
func (k *shrinker) put(value any, slots ...generate.Slot) bool {
	candidate := k.best
	for _, slot := range slots {
		if !k.valid && !slot.Fits(value) && slot.Fits(slot.Value) {
			return false
		}
		candidate = jsonvalue.With(candidate, slot.Path, value)
	}
	return k.adopt(candidate)
}

func (k *shrinker) shrink(slot generate.Slot, all []generate.Slot) {
	switch v := slot.Value.(type) {
	case map[string]any:
		if !k.hoist(slot, all) {
			k.dropMembers(slot, v)
		}
	case []any:
		if !k.hoist(slot, all) {
			shorten(v, slot.MinItems(), func(items []any) bool { return k.put(items, slot) })
		}
	default:
		if !slot.Pinned() {
			k.shrinkAloneOrWithEquals(slot, all)
		}
	}
}

// shrinkAloneOrWithEquals also changes equal values together, as they may matter only while they are equal.
func (k *shrinker) shrinkAloneOrWithEquals(slot generate.Slot, all []generate.Slot) {
	gains := k.gains
	scalar(slot, func(value any) bool { return k.put(value, slot) })
	equals := slices.DeleteFunc(slices.Clone(all), func(other generate.Slot) bool {
		return other.Pinned() || !jsonvalue.Equal(other.Value, slot.Value)
	})
	if k.gains == gains && len(equals) > 1 {
		scalar(slot, func(value any) bool { return k.put(value, equals...) })
	}
}

// hoist replaces a value by one of its kind from within, which flattens a tree.
func (k *shrinker) hoist(slot generate.Slot, all []generate.Slot) bool {
	inner := slices.DeleteFunc(slices.Clone(all), func(other generate.Slot) bool { return !slot.Nests(other) })
	slices.Reverse(inner)
	if len(inner) > 4 {
		return Least(0, len(inner), func(at int) bool { return k.put(inner[at].Value, slot) }) < len(inner)
	}
	return slices.ContainsFunc(inner, func(other generate.Slot) bool { return k.put(other.Value, slot) })
}

func (k *shrinker) dropMembers(slot generate.Slot, members map[string]any) {
	optional := slices.DeleteFunc(jsonvalue.Keys(members), slot.Needs)
	shorten(optional, 0, func(kept []string) bool {
		fewer := any(members)
		for _, name := range optional {
			if !slices.Contains(kept, name) {
				fewer = jsonvalue.With(fewer, []string{name}, jsonvalue.Remove)
			}
		}
		return k.put(fewer, slot)
	})
}

func scalar(slot generate.Slot, try func(any) bool) {
	if slot.IsListed() && slot.Fits(slot.Value) {
		for _, option := range slot.Simplest() {
			if try(option) {
				break
			}
		}
		return
	}
	switch v := slot.Value.(type) {
	case bool:
		if v {
			try(false)
		}
	case json.Number:
		if !slot.IsPort() {
			shrinkNumber(slot, v, try)
		}
	case string:
		shrinkText(slot, v, try)
	}
}
