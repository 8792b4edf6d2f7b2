package generate

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
)

// maxPasses bounds how often the slots are gone through: one that shrinks may let an earlier one shrink further.
const maxPasses = 12

// Shrink returns the simplest value that it finds for which shows is true. A valid value stays
// valid, an invalid one breaks no further constraint, and a harmless one stays harmless.
func (s *Schema) Shrink(value any, shows func(any) bool) any {
	k := &shrinker{schema: s, best: value, valid: s.Accepts(value), shows: shows, tried: map[string]bool{jsonvalue.Text(value): true}}
	if s.obstacle == "" && (!k.valid || shorter(s.minimal, value)) {
		k.adopt(s.minimal)
	}
	for pass, before := 0, -1; pass < maxPasses && k.gains > before; pass++ {
		before = k.gains
		for i, slots := 0, s.Slots(k.best); i < len(slots); i++ {
			gains := k.gains
			if k.shrink(slots[i], slots); k.gains > gains {
				slots = s.Slots(k.best)
			}
		}
	}
	return k.best
}

type shrinker struct {
	schema *Schema
	best   any
	valid  bool
	shows  func(any) bool
	tried  map[string]bool
	gains  int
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
	k.best, k.valid, k.gains = candidate, valid, k.gains+1
	return true
}

// put tries a value in one slot, or in several at once.
func (k *shrinker) put(value any, slots ...Slot) bool {
	candidate := k.best
	for _, slot := range slots {
		if !k.valid && !slot.Fits(value) && slot.Fits(slot.Value) {
			return false
		}
		candidate = jsonvalue.With(candidate, slot.Path, value)
	}
	return k.adopt(candidate)
}

func (k *shrinker) shrink(slot Slot, all []Slot) {
	switch v := slot.Value.(type) {
	case map[string]any:
		if !k.hoist(slot, all) {
			k.dropMembers(slot, v)
		}
	case []any:
		if !k.hoist(slot, all) {
			shorten(v, slot.facts.count().least, func(items []any) bool { return k.put(items, slot) })
		}
	default:
		// Values that are equal may matter only as long as they are.
		twins := slices.DeleteFunc(slices.Clone(all), func(other Slot) bool { return other.Pinned() || !jsonvalue.Equal(other.Value, v) })
		if gains := k.gains; !slot.Pinned() {
			if k.scalar(slot, func(value any) bool { return k.put(value, slot) }); k.gains == gains && len(twins) > 1 {
				k.scalar(slot, func(value any) bool { return k.put(value, twins...) })
			}
		}
	}
}

// hoist replaces a value by one of its kind from within, which flattens a tree.
func (k *shrinker) hoist(slot Slot, all []Slot) bool {
	inner := slices.DeleteFunc(slices.Clone(all), func(other Slot) bool {
		return len(other.Path) <= len(slot.Path) || !slices.Equal(other.Path[:len(slot.Path)], slot.Path) ||
			typeOf(other.Value) != typeOf(slot.Value) || !slices.Equal(other.nodes, slot.nodes)
	})
	slices.Reverse(inner)
	if len(inner) > 4 {
		return Least(0, len(inner), func(at int) bool { return k.put(inner[at].Value, slot) }) < len(inner)
	}
	return slices.ContainsFunc(inner, func(other Slot) bool { return k.put(other.Value, slot) })
}

func (k *shrinker) dropMembers(slot Slot, members map[string]any) {
	required := slot.facts.required()
	optional := slices.DeleteFunc(jsonvalue.Keys(members), func(name string) bool {
		return slices.Contains(required, name) || slot.facts.hint(name).Pinned()
	})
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

func (k *shrinker) scalar(slot Slot, try func(any) bool) {
	if slot.facts.enum() != nil && slot.Fits(slot.Value) {
		_ = slices.ContainsFunc(slot.Simplest(), try)
		return
	}
	switch v := slot.Value.(type) {
	case bool:
		_ = v && try(false)
	case json.Number:
		if slot.kind != portNumber {
			shrinkNumber(slot, v, try)
		}
	case string:
		shrinkText(slot, v, try)
	}
}

// exactIntegers is the end of the range in which every integer is a float64.
const exactIntegers = 1 << 53

// shrinkNumber prefers whole to fractional and positive to negative, and moves towards zero.
func shrinkNumber(slot Slot, written json.Number, try func(any) bool) {
	number, _ := jsonvalue.Float(written)
	tryNear := func(wanted float64, t types) bool {
		near, ok := decimal(wanted), true
		if slot.Fits(slot.Value) {
			near, ok = slot.facts.nearest(wanted, t)
		}
		size, _ := jsonvalue.Float(near)
		simpler := math.Abs(size) < math.Abs(number) || size == -number && number < 0 || len(near) < len(written) && math.Abs(size-number) < 1
		if !ok || !simpler || !try(near) {
			return false
		}
		number, written = size, near
		return true
	}
	if tryNear(0, integerType) {
		return
	}
	if number < 0 && slot.kind != quantity {
		tryNear(-number, typeOf(written))
	}
	sign := math.Copysign(1, number)
	if number != math.Trunc(number) && !tryNear(math.Trunc(number), integerType) && !tryNear(math.Trunc(number)+sign, integerType) {
		_ = tryNear(sign/2, fractionType) || tryNear(math.Trunc(number)+sign/2, fractionType) || tryNear(math.Round(number*10)/10, fractionType)
		return
	}
	if math.Abs(number) > exactIntegers && !tryNear(sign*exactIntegers, integerType) {
		return
	}
	Least(1, int(math.Abs(number)), func(size int) bool {
		// Between two multiples lies nothing valid, so what rounds to the present value counts as it.
		near, _ := slot.facts.nearest(sign*float64(size), integerType)
		return near == written && slot.Fits(written) || tryNear(sign*float64(size), integerType)
	})
}

// Least returns the least number from low to high that works, given that high does and that all above
// one that works do. It asks about both ends first, since the answer is mostly there.
func Least(low, high int, works func(int) bool) int {
	if low >= high || works(low) {
		return min(low, high)
	}
	if high-low == 1 || !works(high-1) {
		return high
	}
	for high--; high-low > 1; {
		middle := low + (high-low)/2
		if high > 16*(low+1) {
			middle = int(math.Sqrt(float64(low+1) * float64(high)))
		}
		if works(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// maxPieces is the length up to which each item or character is tried on its own.
const maxPieces = 32

// shorten cuts the end of a list, then its start, then single items.
func shorten[T any](items []T, least int, try func([]T) bool) []T {
	items = items[:Least(least, len(items), func(length int) bool { return try(items[:length:length]) })]
	items = items[len(items)-Least(least, len(items), func(length int) bool { return try(items[len(items)-length:]) }):]
	for i := len(items) - 2; i > 0 && len(items) > least && len(items) <= maxPieces; i-- {
		if fewer := slices.Delete(slices.Clone(items), i, i+1); try(fewer) {
			items = fewer
		}
	}
	return items
}
