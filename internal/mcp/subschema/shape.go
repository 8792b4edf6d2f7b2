package subschema

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

type object = map[string]any

// kinds are the JSON types, with "number" standing for fractions alone so that no two overlap.
var kinds = []string{"string", "integer", "number", "boolean", "object", "array", "null"}

const (
	maxBranches = 512
	maxDepth    = 40
)

// document is a whole schema, which its references point into.
type document struct {
	root any
	// bareRefs is true in the drafts that ignore the neighbours of $ref.
	bareRefs bool
	steps    int
	// cut is true once a limit has kept a part from being read.
	cut      bool
	patterns map[string]*schema.Pattern
}

func newDocument(root any) *document {
	return &document{
		root:     root,
		bareRefs: strings.Contains(jsonvalue.String(root, "$schema"), "draft-0"),
		patterns: map[string]*schema.Pattern{},
	}
}

// spend counts a step, and says whether it may be taken.
func (d *document) spend() bool {
	d.steps++
	d.cut = d.cut || d.steps > limit.SchemaSteps.Get()
	return !d.cut
}

func (d *document) matches(source, text string) bool {
	if d.patterns[source] == nil {
		d.patterns[source] = schema.CompilePattern(source)
	}
	matched, _ := d.patterns[source].Match(text)
	return matched
}

// shape is one branch of a schema for one type: a value of that type fits if it meets every layer.
// References and combinators are written out, so a layer counts only for its other keywords.
type shape struct {
	doc    *document
	kind   string
	layers []object
}

// shapes writes the conjunction of some schemas as a union of shapes.
func (d *document) shapes(nodes []any) []shape {
	var all []shape
	for _, layers := range d.branches(object{"allOf": nodes}, nil) {
		for _, kind := range kinds {
			if !slices.ContainsFunc(layers, func(layer object) bool { return excludes(layer, kind) }) {
				all = append(all, shape{d, kind, layers})
			}
		}
	}
	return all
}

func excludes(layer object, kind string) bool {
	names := jsonvalue.Array(layer, "type")
	if name, single := layer["type"].(string); single {
		names = []any{name}
	}
	named := slices.Contains(names, any(kind)) || kind == "integer" && slices.Contains(names, any("number"))
	if names != nil && !named {
		return true
	}
	listed, limited := literals(layer)
	return limited && !slices.ContainsFunc(listed, func(value any) bool { return jsonvalue.Type(value) == kind })
}

// literals returns the values that a layer's const or enum allows.
func literals(layer object) (values []any, limited bool) {
	values, limited = layer["enum"].([]any)
	constant, isConstant := layer["const"]
	switch {
	case !isConstant:
		return values, limited
	case limited && !containsValue(values, constant):
		return nil, true
	}
	return []any{constant}, true
}

func containsValue(values []any, value any) bool {
	return slices.ContainsFunc(values, func(other any) bool { return jsonvalue.Equal(other, value) })
}

func (d *document) branches(node any, refs []string) [][]object {
	layer := jsonvalue.Object(node)
	if node == false || acceptsAll(layer["not"]) || !d.spend() {
		return nil
	}
	all := [][]object{{layer}}
	ref, _ := layer["$ref"].(string)
	if target := schema.Resolve(d.root, ref); target != nil {
		if slices.Contains(refs, ref) {
			return nil
		}
		followed := d.branches(target, append(slices.Clip(refs), ref))
		if d.bareRefs {
			return d.product([][]object{{annotationsOf(layer)}}, followed)
		}
		all = d.product(all, followed)
	}
	for _, part := range jsonvalue.Array(layer, "allOf") {
		all = d.product(all, d.branches(part, refs))
	}
	for _, union := range []string{"anyOf", "oneOf"} {
		if options, present := layer[union].([]any); present {
			var either [][]object
			for _, option := range options {
				either = append(either, d.branches(option, refs)...)
			}
			all = d.product(all, either)
		}
	}
	return all
}

func acceptsAll(node any) bool {
	layer, isObject := node.(object)
	return node == true || isObject && len(constraintsOf(layer)) == 0
}

func (d *document) product(left, right [][]object) (both [][]object) {
	if len(left)*len(right) > maxBranches {
		d.cut = true
		return nil
	}
	for _, a := range left {
		for _, b := range right {
			both = append(both, slices.Concat(a, b))
		}
	}
	return both
}

// texts collects a keyword's text, or its list of texts, over the layers.
func (s shape) texts(keyword string) (all []string) {
	for _, layer := range s.layers {
		for _, value := range append([]any{layer[keyword]}, jsonvalue.Array(layer, keyword)...) {
			if text, isText := value.(string); isText && !slices.Contains(all, text) {
				all = append(all, text)
			}
		}
	}
	return all
}

// names lists the members that an object declares.
func (s shape) names() []string {
	var all []string
	for _, layer := range s.layers {
		all = append(all, jsonvalue.Keys(jsonvalue.Object(layer, "properties"))...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// member returns the schemas that apply to a member of an object.
func (s shape) member(name string) (nodes []any) {
	for _, layer := range s.layers {
		before := len(nodes)
		if node, declared := jsonvalue.Lookup(layer, "properties", name); declared {
			nodes = append(nodes, node)
		}
		patterns := jsonvalue.Object(layer, "patternProperties")
		for _, source := range jsonvalue.Keys(patterns) {
			if s.doc.matches(source, name) {
				nodes = append(nodes, patterns[source])
			}
		}
		if rest := layer["additionalProperties"]; len(nodes) == before && rest != nil {
			nodes = append(nodes, rest)
		}
	}
	return nodes
}

// tuple returns a layer's schemas for the first items of an array, and for the rest.
func tuple(layer object) (first []any, rest any) {
	if older, isTuple := layer["items"].([]any); isTuple {
		return older, layer["additionalItems"]
	}
	return jsonvalue.Array(layer, "prefixItems"), layer["items"]
}

// item returns the schemas that apply to an item of an array.
func (s shape) item(index int) (nodes []any) {
	for _, layer := range s.layers {
		first, rest := tuple(layer)
		if index < len(first) {
			nodes = append(nodes, first[index])
		} else if rest != nil {
			nodes = append(nodes, rest)
		}
	}
	return nodes
}

// positions is how many items of an array have a schema of their own.
func (s shape) positions() (count int) {
	for _, layer := range s.layers {
		first, _ := tuple(layer)
		count = max(count, len(first))
	}
	return count
}
