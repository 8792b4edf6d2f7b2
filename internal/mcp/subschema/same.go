package subschema

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// The keywords that constrain a value, by what they hold. All others are annotations.
var (
	schemaKeywords = strings.Fields(`items additionalItems prefixItems unevaluatedItems contains additionalProperties
		unevaluatedProperties propertyNames allOf anyOf oneOf not if then else`)
	schemaMapKeywords = strings.Fields("properties patternProperties dependentSchemas dependencies")
	valueKeywords     = strings.Fields(`type enum const minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
		minLength maxLength pattern format minItems maxItems uniqueItems minContains maxContains required
		minProperties maxProperties dependentRequired $ref $dynamicRef $recursiveRef`)
	constraintKeywords = slices.Concat(schemaKeywords, schemaMapKeywords, valueKeywords)
)

func only(layer object, keywords ...string) object {
	kept := object{}
	for keyword, value := range layer {
		if slices.Contains(keywords, keyword) {
			kept[keyword] = value
		}
	}
	return kept
}

func constraintsOf(layer object) object { return only(layer, constraintKeywords...) }

func annotationsOf(layer object) object { return only(layer, "description", "default") }

func identity(layer object) uintptr { return reflect.ValueOf(layer).Pointer() }

// same says whether a schema of the first document and one of the second are written alike, annotations
// and the names of definitions aside. The pairs of references being followed are taken to be.
func (c *comparison) same(first, second any, following map[[2]string]bool) bool {
	if list, isList := first.([]any); isList {
		other, isList := second.([]any)
		return isList && slices.EqualFunc(list, other, func(a, b any) bool { return c.same(a, b, following) })
	}
	if jsonvalue.Object(first) == nil || jsonvalue.Object(second) == nil {
		return jsonvalue.Equal(first, second)
	}
	a, b := constraintsOf(jsonvalue.Object(first)), constraintsOf(jsonvalue.Object(second))
	if len(a) != len(b) || !c.first.spend() {
		return false
	}
	if a["$ref"] != nil && len(a) > 1 && c.first.bareRefs != c.second.bareRefs {
		return false
	}
	for _, keyword := range jsonvalue.Keys(a) {
		if !jsonvalue.Has(b, keyword) || !c.sameKeyword(keyword, a[keyword], b[keyword], following) {
			return false
		}
	}
	return true
}

func (c *comparison) sameKeyword(keyword string, first, second any, following map[[2]string]bool) bool {
	switch {
	case slices.Contains(schemaKeywords, keyword):
		return c.same(first, second, following)
	case slices.Contains(schemaMapKeywords, keyword):
		alike := func(a, b any) bool { return c.same(a, b, following) }
		return maps.EqualFunc(jsonvalue.Object(first), jsonvalue.Object(second), alike)
	case !strings.HasPrefix(keyword, "$"):
		return jsonvalue.Equal(first, second)
	}
	refs := [2]string{jsonvalue.String(first), jsonvalue.String(second)}
	a, b := schema.Resolve(c.first.root, refs[0]), schema.Resolve(c.second.root, refs[1])
	if keyword != "$ref" || a == nil || b == nil {
		return jsonvalue.Equal(c.first.root, c.second.root)
	}
	if following[refs] {
		return true
	}
	following[refs] = true
	return c.same(a, b, following)
}

// condition is a part of a shape that is not reasoned about, only recognized when it comes again.
type condition struct {
	keyword string
	node    object
}

// conditionKeywords lists each such keyword first, then those that it works with.
var conditionKeywords = map[string][][]string{
	"":      {{"not"}, {"if", "then", "else"}, {"$dynamicRef"}, {"$recursiveRef"}},
	"array": {{"contains", "minContains", "maxContains"}, append([]string{"unevaluatedItems"}, constraintKeywords...)},
	"object": {{"dependentRequired"}, {"dependentSchemas"}, {"dependencies"},
		append([]string{"unevaluatedProperties"}, constraintKeywords...)},
}

func (s shape) conditions() (all []condition) {
	for _, layer := range s.layers {
		for _, keywords := range slices.Concat(conditionKeywords[""], conditionKeywords[s.kind]) {
			if jsonvalue.Has(layer, keywords[0]) {
				all = append(all, condition{keywords[0], only(layer, keywords...)})
			}
		}
		if ref, refers := layer["$ref"].(string); refers && schema.Resolve(s.doc.root, ref) == nil {
			all = append(all, condition{"$ref", only(layer, "$ref")})
		}
		if s.doc.overlap(jsonvalue.Array(layer, "oneOf"), s.kind) {
			all = append(all, condition{"oneOf", only(layer, "oneOf")})
		}
	}
	return all
}

// overlap says whether a value of a type might fit two of the options. If none can, oneOf is a plain union.
func (d *document) overlap(options []any, kind string) bool {
	var earlier []shape
	for _, option := range options {
		shapes := slices.DeleteFunc(d.shapes([]any{option}), func(s shape) bool { return s.kind != kind })
		if mayMeet(earlier, shapes, 2) {
			return true
		}
		earlier = append(earlier, shapes...)
	}
	return false
}

func mayMeet(some, others []shape, depth int) bool {
	return slices.ContainsFunc(some, func(a shape) bool {
		return slices.ContainsFunc(others, func(b shape) bool { return !apart(a, b, depth) })
	})
}

// apart says whether no value fits both shapes, as far as types, literals and required members tell.
func apart(a, b shape, depth int) bool {
	if a.kind != b.kind {
		return true
	}
	for _, pair := range [][2]shape{{a, b}, {b, a}} {
		if values, isFinite := pair[0].finite(); isFinite {
			return len(pair[1].admitted(values)) == 0
		}
	}
	if a.kind != "object" || depth == 0 {
		return false
	}
	return slices.ContainsFunc(slices.Concat(a.texts("required"), b.texts("required")), func(name string) bool {
		return !mayMeet(a.doc.shapes(a.member(name)), b.doc.shapes(b.member(name)), depth-1)
	})
}
