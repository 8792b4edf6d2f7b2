package fault

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

const (
	maxChanges = 64
	maxForms   = 64
	// Each attempt validates the whole value, so a large one gets fewer.
	attemptBytes = 4 << 20
	minAttempts  = 100
)

// corrupter makes values wrong. The schema suggests candidates, and its validator has the last word.
type corrupter struct {
	random  *rand.Rand
	token   string
	changes []change

	root     map[string]any
	accepts  func(any) bool
	current  any
	attempts int
}

type change struct {
	was, now any
	// telling is true of a value that a client would hardly come by in another way.
	telling bool
}

// place is a part of a value, with the forms that the schema allows there.
type place struct {
	path  []string
	value any
	forms []schema.Alternative
}

// value returns one that differs and that the schema, which may be nil, accepts; or else the original.
func (c *corrupter) value(document map[string]any, original any) any {
	c.root, c.current, c.accepts = document, original, validator(document, original)
	budget, before := minAttempts+attemptBytes/(len(jsonvalue.Encode(original))+100), len(c.changes)
	top := place{value: original, forms: schema.Alternatives(document, document)}
	c.attempts = budget
	c.visit(top, func(p place) bool {
		c.try(p, c.nearby(p))
		return len(c.changes) < before+maxChanges
	})
	// Only where no scalar can change does the shape: another type, or a member or an item more or less.
	c.attempts = budget
	if len(c.changes) == before {
		c.visit(top, func(p place) bool { return !c.try(p, c.reshaped(p)) })
	}
	return c.current
}

// validator asks no more of a corrupted value than the true one achieves.
func validator(document map[string]any, original any) func(any) bool {
	for _, options := range []schema.Options{{AssertFormat: true}, {}} {
		if document == nil {
			break
		}
		if compiled, err := schema.Cached(document, options); err == nil && compiled.Accepts(original) {
			return compiled.Accepts
		}
	}
	return func(any) bool { return true }
}

// visit calls do on each place, children first, until it returns false or the attempts are spent.
func (c *corrupter) visit(p place, do func(place) bool) bool {
	enter := func(key string, value any, node func(schema.Alternative) any) bool {
		child := place{path: append(slices.Clip(p.path), key), value: value}
		for _, form := range p.forms[:min(len(p.forms), maxForms)] {
			child.forms = append(child.forms, schema.Alternatives(c.root, node(form))...)
		}
		return c.visit(child, do)
	}
	members := jsonvalue.Object(p.value)
	for _, key := range jsonvalue.Keys(members) {
		if !enter(key, members[key], func(form schema.Alternative) any { return form.Member(key) }) {
			return false
		}
	}
	for i, item := range jsonvalue.Array(p.value) {
		if !enter(strconv.Itoa(i), item, func(form schema.Alternative) any { return form.Item(i) }) {
			return false
		}
	}
	return c.attempts > 0 && do(p)
}

// try puts the first candidate that is different and valid in its place.
func (c *corrupter) try(p place, candidates iter.Seq[any]) bool {
	for candidate := range candidates {
		if jsonvalue.Equal(candidate, p.value) {
			continue
		}
		c.attempts--
		if c.attempts < 0 {
			return false
		}
		if changed := jsonvalue.With(c.current, p.path, candidate); c.accepts(changed) {
			c.current, c.changes = changed, append(c.changes, change{p.value, candidate, c.telling(p, candidate)})
			return true
		}
	}
	return false
}

func (c *corrupter) telling(p place, value any) bool {
	const minDigits = 5
	if slices.ContainsFunc(named(p.forms), func(option any) bool { return jsonvalue.Equal(option, value) }) {
		return false
	}
	if text, isText := value.(string); isText {
		return len(text) >= minTraceableText || text == c.token && len(text) > 3
	}
	_, isNumber := jsonvalue.Float(value)
	return isNumber && significantDigits(jsonvalue.Text(value)) >= minDigits
}

// named lists the values that the forms spell out.
func named(forms []schema.Alternative) (values []any) {
	for _, form := range forms {
		values = append(values, jsonvalue.Array(form.Keywords, "enum")...)
		for _, keyword := range []string{"const", "minimum", "maximum", "default"} {
			if value, present := form.Keywords[keyword]; present {
				values = append(values, value)
			}
		}
	}
	return values
}
