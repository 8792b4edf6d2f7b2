package subschema

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	// maxListed is the longest range of integers that is treated as a list of values.
	maxListed = 64
	// maxBuilt is the greatest size of a value made for a proof.
	maxBuilt = 100_000
)

// admits says whether a value meets the keywords that are compared. A validator may still refuse it.
func (s shape) admits(value any) bool {
	if jsonvalue.Type(value) != s.kind {
		return false
	}
	for _, layer := range s.layers {
		if listed, limited := literals(layer); limited && !containsValue(listed, value) {
			return false
		}
	}
	least, most := s.sizes()
	sized := func(size int) bool { return least <= size && size <= most }
	switch v := value.(type) {
	case string:
		unmatched := func(source string) bool { return !s.doc.matches(source, v) }
		return sized(utf8.RuneCountInString(v)) && !slices.ContainsFunc(s.texts("pattern"), unmatched)
	case json.Number:
		return s.admitsNumber(exact(v))
	case []any:
		for i, item := range v {
			if !s.doc.admits(s.item(i), item) || s.unique() && containsValue(v[:i], item) {
				return false
			}
		}
		return sized(len(v))
	case object:
		for name, member := range v {
			if !s.doc.admits(s.member(name), member) {
				return false
			}
		}
		missing := func(name string) bool { return !jsonvalue.Has(v, name) }
		return sized(len(v)) && !slices.ContainsFunc(s.texts("required"), missing)
	}
	return true
}

func (s shape) admitsNumber(number *big.Rat) bool {
	if number == nil || slices.ContainsFunc(s.steps(), func(step *big.Rat) bool { return !divides(step, number) }) {
		return false
	}
	return lower.allows(s.bound(lower), number) && upper.allows(s.bound(upper), number)
}

func (d *document) admits(nodes []any, value any) bool {
	return slices.ContainsFunc(d.shapes(nodes), func(s shape) bool { return s.admits(value) })
}

func (s shape) unique() bool {
	return slices.ContainsFunc(s.layers, func(layer object) bool { return layer["uniqueItems"] == true })
}

func (s shape) admitted(values []any) []any {
	return slices.DeleteFunc(slices.Clone(values), func(value any) bool { return !s.admits(value) })
}

// enum returns the values that an enum or a const leaves to the shape.
func (s shape) enum() (values []any, limited bool) {
	for _, layer := range s.layers {
		if listed, limited := literals(layer); limited {
			return s.admitted(listed), true
		}
	}
	return nil, false
}

// finite returns all values of a shape that has few.
func (s shape) finite() (values []any, isFinite bool) {
	if values, limited := s.enum(); limited {
		return values, true
	}
	switch s.kind {
	case "null":
		return []any{nil}, true
	case "boolean":
		return []any{true, false}, true
	case "integer":
		least, most := s.bound(lower).value, s.bound(upper).value
		if least == nil || most == nil || plus(least, maxListed, 1).Cmp(most) < 0 {
			return nil, false
		}
		for number := least; number.Cmp(most) <= 0; number = plus(number, 1, 1) {
			values = append(values, decimal(number))
		}
		return s.admitted(values), true
	}
	return nil, false
}

// examples returns some values of a shape, the simplest first.
func (s shape) examples(depth int) []any {
	if values, isFinite := s.finite(); isFinite {
		return values
	}
	least, _ := s.sizes()
	switch s.kind {
	case "string":
		return s.strings()
	case "array", "object":
		return s.ofSize(least, depth)
	}
	return s.numbersNear(big.NewRat(1, 1), s.bound(lower).value, s.bound(upper).value)
}

func (d *document) examples(nodes []any, depth int) (values []any) {
	if depth > maxDepth/4 {
		return nil
	}
	for _, s := range d.shapes(nodes) {
		values = append(values, s.examples(depth+1)...)
		if len(values) > 0 && depth > 0 {
			break
		}
	}
	return values
}

// numbersNear returns numbers of the shape around some points, which may be nil.
func (s shape) numbersNear(points ...*big.Rat) []any {
	var values []any
	for _, point := range slices.DeleteFunc(points, func(point *big.Rat) bool { return point == nil }) {
		for _, step := range append(s.steps(), big.NewRat(1, 1), big.NewRat(1, 2), big.NewRat(1, 1000)) {
			base := floor(new(big.Rat).Quo(point, step))
			for _, offset := range []int64{0, 1, -1, 2, -2, 3} {
				values = append(values, decimal(new(big.Rat).Mul(plus(base, offset, 1), step)))
			}
		}
	}
	return s.admitted(values)
}

// formatSamples are ordinary values of each format for which schema libraries also write a pattern.
var formatSamples = map[string][]any{
	"email":     {"ada@example.com", "a.b+c@mail.example.org"},
	"uuid":      {"123e4567-e89b-42d3-a456-426614174000"},
	"date-time": {"2025-01-02T03:04:05Z", "1999-12-31T23:59:59.123Z"},
	"date":      {"2025-01-02", "1999-12-31"},
	"time":      {"03:04:05"},
	"duration":  {"P1D", "PT5M"},
	"ipv4":      {"127.0.0.1", "192.0.2.1"},
	"ipv6":      {"::1", "2001:db8::1"},
}

func (s shape) strings() []any {
	var values, parts []any
	for _, format := range s.texts("format") {
		values = append(values, formatSamples[format]...)
		parts = append(parts, object{"format": format})
	}
	for _, source := range s.texts("pattern") {
		parts = append(parts, object{"pattern": source})
	}
	least, most := s.sizes()
	if parts != nil && least <= maxBuilt {
		made := generate.New(object{"type": "string", "allOf": parts, "minLength": least, "maxLength": most}, nil, false)
		values = append(values, concrete(made.Minimal()))
		for i := range uint64(12) {
			values = append(values, concrete(made.Draw(generate.NewChoices(1, i))))
		}
	}
	for _, text := range []string{"a", "b", "A", "0", "z z", "-", "é!"} {
		values = append(values, text+strings.Repeat(text[len(text)-1:], min(max(0, least-1), maxBuilt)))
	}
	return s.admitted(append(values, ""))
}

// ofSize returns values of a shape with this length, or this count of items or members.
func (s shape) ofSize(size, depth int) []any {
	if size < 0 || size > maxBuilt {
		return nil
	}
	switch s.kind {
	case "array":
		return s.arrayOfSize(size, depth)
	case "object":
		return s.objectOfSize(size, depth)
	}
	exactly := object{"minLength": size, "maxLength": size}
	return shape{s.doc, s.kind, append(slices.Clip(s.layers), exactly)}.strings()
}

func (s shape) arrayOfSize(size, depth int) []any {
	items := []any{}
	var options []any
	for i := range size {
		if i <= s.positions() {
			options = s.doc.examples(s.item(i), depth)
		}
		if s.unique() {
			options = slices.DeleteFunc(options, func(option any) bool { return containsValue(items, option) })
		}
		if len(options) == 0 {
			return nil
		}
		items = append(items, options[0])
	}
	return []any{items}
}

func (s shape) objectOfSize(size, depth int) []any {
	members, required := object{}, s.texts("required")
	names := slices.Concat(required, s.names())
	for i := range size {
		names = append(names, undeclaredName+strconv.Itoa(i+1))
	}
	for i, name := range names {
		if i >= len(required) && len(members) >= size {
			break
		}
		if options := s.doc.examples(s.member(name), depth+1); len(options) > 0 {
			members[name] = options[0]
		} else if i < len(required) {
			return nil
		}
	}
	return []any{members}
}

// withMember returns, for each value, a simple object of the shape that has it as a member.
func (s shape) withMember(name string, values []any) (objects []any) {
	if len(values) == 0 {
		return nil
	}
	for _, base := range s.examples(1) {
		for _, value := range values {
			members := maps.Clone(jsonvalue.Object(base))
			members[name] = value
			objects = append(objects, members)
		}
	}
	return objects
}

// withItem returns, for each value, a simple array of the shape that has it as an item.
func (s shape) withItem(index int, values []any) (arrays []any) {
	least, _ := s.sizes()
	for _, base := range s.ofSize(max(least, index+1), 1) {
		for _, value := range values {
			arrays = append(arrays, jsonvalue.With(base, []string{strconv.Itoa(index)}, value))
		}
	}
	return arrays
}
