package schema

import (
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	maxAlternatives = 64
	maxFlattenSteps = 2000
)

// Alternative is one form that a schema allows, with references, combinators and type lists written out
// at its top level. It is a guide to making values; only a validator can tell whether one fits.
type Alternative struct {
	Keywords map[string]any
	// Refs are the references that were followed to reach it, by which a caller can tell a cycle.
	Refs []string
}

// Type returns the type that the alternative names or implies, or "".
func (a Alternative) Type() string {
	switch name := jsonvalue.String(a.Keywords, "type"); {
	case name != "":
		return name
	case a.Keywords["properties"] != nil:
		return "object"
	case a.Keywords["items"] != nil || a.Keywords["prefixItems"] != nil:
		return "array"
	}
	return ""
}

// Member returns the schema of an object's member, or nil if there is none.
func (a Alternative) Member(name string) any {
	if node, declared := jsonvalue.Lookup(a.Keywords, "properties", name); declared {
		return node
	}
	patterns := jsonvalue.Object(a.Keywords, "patternProperties")
	for _, pattern := range jsonvalue.Keys(patterns) {
		if matched, _ := CompilePattern(pattern).Match(name); matched {
			return patterns[pattern]
		}
	}
	return a.Keywords["additionalProperties"]
}

// Item returns the schema of an array's item, or nil if there is none.
func (a Alternative) Item(index int) any {
	tuple, rest := jsonvalue.Array(a.Keywords, "prefixItems"), a.Keywords["items"]
	if older, isTuple := rest.([]any); isTuple {
		tuple, rest = older, a.Keywords["additionalItems"]
	}
	if index < len(tuple) {
		return tuple[index]
	}
	return rest
}

// Alternatives lists the forms that a part of the root schema allows, in the order written.
func Alternatives(root, node any) []Alternative {
	f := flattener{root: root}
	return f.flatten(node, nil)
}

type flattener struct {
	root  any
	steps int
}

func (f *flattener) flatten(node any, refs []string) []Alternative {
	f.steps++
	if node == false || f.steps > maxFlattenSteps {
		return nil
	}
	keywords, own := jsonvalue.Object(node), map[string]any{}
	maps.Copy(own, keywords)
	for _, combinator := range []string{"$ref", "allOf", "anyOf", "oneOf"} {
		delete(own, combinator)
	}
	all := []Alternative{{Keywords: own, Refs: refs}}
	if ref, ok := keywords["$ref"].(string); ok {
		if slices.Contains(refs, ref) {
			return nil
		}
		all = combine(all, f.flatten(Resolve(f.root, ref), append(slices.Clip(refs), ref)))
	}
	for _, part := range jsonvalue.Array(keywords, "allOf") {
		all = combine(all, f.flatten(part, refs))
	}
	var types []any
	for _, name := range jsonvalue.Array(keywords, "type") {
		types = append(types, map[string]any{"type": name})
	}
	for _, branches := range [][]any{jsonvalue.Array(keywords, "anyOf"), jsonvalue.Array(keywords, "oneOf"), types} {
		var either []Alternative
		for _, branch := range branches {
			either = append(either, f.flatten(branch, refs)...)
		}
		if len(branches) > 0 {
			all = combine(all, either)
		}
	}
	return all
}

func combine(left, right []Alternative) (both []Alternative) {
	for _, a := range left {
		for _, b := range right {
			if len(both) == maxAlternatives {
				return both
			}
			keywords := maps.Clone(a.Keywords)
			maps.Copy(keywords, b.Keywords)
			if required := slices.Concat(jsonvalue.Array(a.Keywords, "required"), jsonvalue.Array(b.Keywords, "required")); len(required) > 0 {
				keywords["required"] = required
			}
			if first := jsonvalue.Object(a.Keywords, "properties"); first != nil {
				keywords["properties"] = combineProperties(first, jsonvalue.Object(b.Keywords, "properties"))
			}
			both = append(both, Alternative{keywords, slices.Concat(a.Refs, b.Refs)})
		}
	}
	return both
}

func combineProperties(first, second map[string]any) map[string]any {
	properties := maps.Clone(first)
	for name, node := range second {
		if earlier, shared := first[name]; shared {
			node = map[string]any{"allOf": []any{earlier, node}}
		}
		properties[name] = node
	}
	return properties
}
