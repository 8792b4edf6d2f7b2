package scorecard

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// maxNodes bounds the walk of one schema.
const maxNodes = 5000

var strict = schema.Options{AssertFormat: true}

// wrongScalar is a value of a type that hardly any tool would return. The integer lies within the
// bounds that converters put on every integer, as those protect nobody.
func wrongScalar(typeName string) any {
	switch typeName {
	case "integer":
		return json.Number("-999999999")
	case "number":
		return json.Number("-1.5e308")
	case "boolean":
		return false
	case "null":
		return nil
	}
	return "shakedown-corruption"
}

// enforceable says whether a schema rejects a result of the right shape in which every value is wrong.
func enforceable(document map[string]any) (bool, error) {
	compiled, err := schema.Cached(document, strict)
	if err != nil {
		return false, err
	}
	w := walker{root: document}
	value, built := w.wrong(document, nil)
	if !built {
		return false, errors.New("it allows no value of modest size")
	}
	err = compiled.Validate(value)
	if errors.Is(err, schema.ErrUndecided) {
		return false, err
	}
	return err != nil, nil
}

type walker struct {
	root  any
	nodes int
}

// forms lists what a node allows, null last, without the forms that lead back to a reference being followed.
func (w *walker) forms(node any, open []string) []schema.Alternative {
	w.nodes++
	if w.nodes > maxNodes {
		return nil
	}
	var forms, nulls []schema.Alternative
	for _, form := range schema.Alternatives(w.root, node) {
		switch {
		case slices.ContainsFunc(form.Refs, func(ref string) bool { return slices.Contains(open, ref) }):
		case form.Type() == "null":
			nulls = append(nulls, form)
		default:
			forms = append(forms, form)
		}
	}
	return append(forms, nulls...)
}

func (w *walker) wrong(node any, open []string) (any, bool) {
	for _, form := range w.forms(node, open) {
		inner := slices.Concat(open, form.Refs)
		switch form.Type() {
		case "object":
			if members, built := w.wrongObject(form, inner); built {
				return members, true
			}
		case "array":
			return w.wrongArray(form, inner), true
		default:
			return wrongScalar(form.Type()), true
		}
	}
	return nil, false
}

func (w *walker) wrongObject(form schema.Alternative, open []string) (any, bool) {
	members, required := map[string]any{}, jsonvalue.Array(form.Keywords, "required")
	for _, name := range required {
		value, built := w.wrong(form.Member(jsonvalue.String(name)), open)
		members[jsonvalue.String(name)] = value
		if !built {
			return nil, false
		}
	}
	if len(required) == 0 {
		for _, name := range jsonvalue.Keys(jsonvalue.Object(form.Keywords, "properties")) {
			if value, built := w.wrong(form.Member(name), open); built {
				members[name] = value
			}
		}
	}
	return members, true
}

func tupleLength(form schema.Alternative) int {
	return max(len(jsonvalue.Array(form.Keywords, "prefixItems")), len(jsonvalue.Array(form.Keywords, "items")))
}

func (w *walker) wrongArray(form schema.Alternative, open []string) []any {
	items := []any{}
	for i := range max(1, tupleLength(form)) {
		item, built := w.wrong(form.Item(i), open)
		if !built || jsonvalue.Object(form.Item(i)) == nil {
			break
		}
		items = append(items, item)
	}
	return items
}

// looseFields counts a schema's leaves, and names those that accept a wrong value of their type.
func looseFields(document map[string]any) (int, []string) {
	w, looseByName := walker{root: document}, map[string]bool{}
	w.leaves(document, "", nil, looseByName)
	loose := []string{}
	for _, name := range slices.Sorted(maps.Keys(looseByName)) {
		if looseByName[name] {
			loose = append(loose, cmp.Or(name, "(the whole result)"))
		}
	}
	return len(looseByName), loose
}

func (w *walker) leaves(node any, name string, open []string, loose map[string]bool) {
	member := func(key string) string {
		if name == "" {
			return key
		}
		return name + "." + key
	}
	for _, form := range w.forms(node, open) {
		inner, properties := slices.Concat(open, form.Refs), jsonvalue.Object(form.Keywords, "properties")
		extra := jsonvalue.Object(form.Keywords, "additionalProperties")
		switch form.Type() {
		case "null":
		case "object":
			for _, key := range jsonvalue.Keys(properties) {
				w.leaves(properties[key], member(key), inner, loose)
			}
			if len(extra) > 0 {
				w.leaves(extra, member("*"), inner, loose)
			} else if len(properties) == 0 && form.Keywords["additionalProperties"] != false {
				loose[name] = true
			}
		case "array":
			for i := range tupleLength(form) {
				w.leaves(form.Item(i), name+"["+strconv.Itoa(i)+"]", inner, loose)
			}
			if tupleLength(form) == 0 {
				w.leaves(form.Item(0), name+"[]", inner, loose)
			}
		default:
			loose[name] = loose[name] || acceptsWrong(form)
		}
	}
}

var scalarConstraints = []string{"enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "not"}

func acceptsWrong(form schema.Alternative) bool {
	constraints := map[string]any{}
	for _, keyword := range scalarConstraints {
		if value, present := form.Keywords[keyword]; present {
			constraints[keyword] = value
		}
	}
	if len(constraints) == 0 {
		return true
	}
	compiled, err := schema.Compile(constraints, strict)
	var violation *schema.Violation
	return err != nil || !errors.As(compiled.Validate(wrongScalar(form.Type())), &violation)
}
