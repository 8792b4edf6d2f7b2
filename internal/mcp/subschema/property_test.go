package subschema

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

var pairs = flag.Int("pairs", 200, "how many pairs of schemas the property test compares")

// maker draws schemas and values from one small world, so that values often fit.
type maker struct{ *rand.Rand }

func (m maker) pick(options ...any) any { return options[m.IntN(len(options))] }

func (m maker) maybe(node object, keyword string, options ...any) {
	if m.IntN(4) == 0 {
		node[keyword] = m.pick(options...)
	}
}

func (m maker) scalar() any {
	return m.pick("", "a", "b", "ab", "abc1", "0", -1, 0, 1, 2, 3, 6, 0.5, 2.5, true, false, nil)
}

func (m maker) schema(depth int) any {
	node := object{}
	switch kind := m.IntN(4 + min(depth, 1)*8); kind {
	case 0:
		node["type"] = m.pick("string", []any{"string", "null"})
		m.maybe(node, "minLength", 1, 2)
		m.maybe(node, "maxLength", 1, 3)
		m.maybe(node, "pattern", "^a", "^[a-z]*$", "[0-9]")
	case 1:
		node["type"] = m.pick("integer", "number")
		m.maybe(node, m.pick("minimum", "exclusiveMinimum").(string), 0, 0.5, 2)
		m.maybe(node, m.pick("maximum", "exclusiveMaximum").(string), 2, 2.5, 3)
		m.maybe(node, "multipleOf", 2, 3, 0.5)
	case 2:
		node["enum"] = []any{m.pick("a", 1, true), m.pick("b", 2, nil, []any{1}, object{"p": 1})}
	case 3:
		m.maybe(node, "type", "boolean", "null", "object", "array")
	case 4, 5:
		node["type"], node["items"] = "array", m.schema(depth-1)
		m.maybe(node, "prefixItems", []any{m.schema(0)})
		m.maybe(node, m.pick("minItems", "maxItems").(string), 1, 2)
		m.maybe(node, "uniqueItems", true)
	case 6, 7, 8:
		// Both members are always declared, as a member that is not is by convention never sent.
		node["type"], node["properties"] = "object", object{"p": m.schema(depth - 1), "q": m.schema(depth - 1)}
		m.maybe(node, "required", []any{"p"}, []any{"p", "q"})
		m.maybe(node, "additionalProperties", false, m.schema(0))
		m.maybe(node, "patternProperties", object{"^z": m.schema(0)})
		m.maybe(node, m.pick("minProperties", "maxProperties").(string), 1, 2)
	case 9, 10:
		node[m.pick("anyOf", "anyOf", "oneOf", "allOf").(string)] = []any{m.schema(depth - 1), m.schema(depth - 1)}
	default:
		return m.pick(object{"$ref": "#/$defs/shared"}, object{"not": m.schema(0)},
			object{"if": m.schema(0), "then": m.schema(0)})
	}
	return node
}

// mutate redraws one schema inside a document, or drops one of its keywords.
func (m maker) mutate(document any) any {
	var places [][]string
	jsonvalue.Walk(document, func(path []string, value any) {
		isMap := len(path) > 0 && slices.Contains([]string{"properties", "patternProperties", "$defs"}, path[len(path)-1])
		if len(path) > 1 && jsonvalue.Object(value) != nil && !isMap && !slices.Contains(path, "enum") {
			places = append(places, slices.Clone(path))
		}
	})
	place := places[m.IntN(len(places))]
	keywords := jsonvalue.Keys(jsonvalue.Object(document, place...))
	keywords = slices.DeleteFunc(keywords, func(keyword string) bool { return keyword == "properties" })
	if len(keywords) > 0 && m.IntN(2) == 0 {
		return jsonvalue.With(document, append(place, keywords[m.IntN(len(keywords))]), jsonvalue.Remove)
	}
	return jsonvalue.With(document, place, m.schema(0))
}

func (m maker) value(depth int) any {
	switch kind := m.IntN(2 + min(depth, 1)*3); kind {
	case 0, 1:
		return m.scalar()
	case 2:
		items := []any{}
		for range m.IntN(4) {
			items = append(items, m.value(depth-1))
		}
		return items
	}
	members := object{}
	for range m.IntN(4) {
		members[m.pick("p", "p", "q", "q", "r", "z").(string)] = m.value(depth - 1)
	}
	return members
}

// independent compiles a schema with a validator that the product does not use.
func independent(t *testing.T, document any) func(value any) bool {
	t.Helper()
	var parsed jsonschema.Schema
	if err := json.Unmarshal(jsonvalue.Encode(document), &parsed); err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(value any) bool {
		var plain any
		return json.Unmarshal(jsonvalue.Encode(value), &plain) == nil && resolved.Validate(plain) == nil
	}
}

func TestAgreesWithAnIndependentValidator(t *testing.T) {
	var safe, proven, unproven, missed int
	for seed := range uint64(*pairs) {
		m := maker{rand.New(rand.NewPCG(seed, 1))}
		drawn := object{"type": "object", "properties": object{"x": m.schema(2)}, "$defs": object{"shared": m.schema(0)}}
		first, second := concrete(drawn), concrete(m.mutate(drawn))
		if seed%2 == 1 {
			first, second = second, first
		}
		firstAccepts, secondAccepts := independent(t, first), independent(t, second)
		escapes := func(value any) bool { return firstAccepts(value) && !secondAccepts(value) }
		texts := jsonvalue.Text(first) + "\n" + jsonvalue.Text(second)
		gaps := Gaps(first, second)
		for _, gap := range gaps {
			if gap.Proven() && !escapes(gap.Proof) {
				t.Errorf("seed %d: %s is a false proof for\n%s", seed, jsonvalue.Text(gap.Proof), texts)
			}
		}
		if slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.Proven() }) {
			proven++
			continue
		}
		var found any
		for i := 0; i < 150 && found == nil; i++ {
			if value := (object{"x": m.value(2)}); escapes(value) {
				found = value
			}
		}
		switch {
		case len(gaps) == 0 && found != nil:
			t.Errorf("seed %d: called safe, but %s escapes\n%s", seed, jsonvalue.Text(found), texts)
		case len(gaps) == 0:
			safe++
		case found != nil:
			missed++
		default:
			unproven++
		}
	}
	t.Logf("%d safe, %d proven, %d unproven, %d unproven though sampling found a proof", safe, proven, unproven, missed)
	if min(safe, proven) < *pairs/5 || missed > *pairs/50 {
		t.Error("too few pairs were decided")
	}
}
