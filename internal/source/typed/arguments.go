// Package typed turns the words typed after a tool's name into its arguments, by the tool's schema.
package typed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// forms is all that one place in the arguments may be.
type forms struct {
	root any
	all  []schema.Alternative
}

func formsOf(root any, nodes ...any) forms {
	f := forms{root: root}
	for _, node := range nodes {
		f.all = append(f.all, schema.Alternatives(root, node)...)
	}
	return f
}

func (f forms) names() (names []string) {
	for _, form := range f.all {
		names = append(names, jsonvalue.Keys(jsonvalue.Object(form.Keywords, "properties"))...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// inner returns the forms of a member or an item. With none, anything goes.
func (f forms) inner(pick func(schema.Alternative) any) forms {
	var nodes []any
	for _, form := range f.all {
		if node := pick(form); node != nil {
			nodes = append(nodes, node)
		}
	}
	return formsOf(f.root, nodes...)
}

func (f forms) member(name string) forms {
	return f.inner(func(form schema.Alternative) any { return form.Member(name) })
}

func (f forms) item(index int) forms {
	return f.inner(func(form schema.Alternative) any { return form.Item(index) })
}

func (f forms) literals() (values []any) {
	for _, form := range f.all {
		values = append(values, jsonvalue.Array(form.Keywords, "enum")...)
		if constant, present := form.Keywords["const"]; present {
			values = append(values, constant)
		}
	}
	return values
}

// types returns the names of the types allowed, or nil if any is.
func (f forms) types() (names []string) {
	for _, form := range f.all {
		literals := forms{all: []schema.Alternative{form}}.literals()
		switch {
		case form.Type() != "":
			names = append(names, form.Type())
		case literals == nil:
			return nil
		default:
			for _, value := range literals {
				names = append(names, jsonvalue.Type(value))
			}
		}
	}
	return slices.Compact(names)
}

// Parse reads words such as limit=3, filter.kind=note or raw:='[1]'. A name that comes again adds to its list.
func Parse(input scenario.Object, words []string) (scenario.Object, error) {
	var arguments any = scenario.Object{}
	for _, word := range words {
		name, text, found := strings.Cut(word, "=")
		name, raw := strings.CutSuffix(name, ":")
		if !found || name == "" {
			return nil, fmt.Errorf("%q is not an argument; write NAME=VALUE, in quotes if the value has spaces", word)
		}
		path, place := locate(formsOf(input, input), name)
		earlier, repeated := jsonvalue.Lookup(arguments, path...)
		value, err := place.value(text, len(jsonvalue.Array(earlier)))
		if raw {
			value, err = jsonvalue.Parse([]byte(text))
		}
		switch {
		case err != nil && raw:
			return nil, fmt.Errorf("%s:= takes JSON, and %q is not", name, text)
		case err != nil:
			return nil, fmt.Errorf("%s %w", name, err)
		case repeated && (jsonvalue.Array(earlier) == nil || jsonvalue.Array(value) == nil):
			return nil, fmt.Errorf("%s is given twice, but is no list", name)
		case repeated:
			value = slices.Concat(jsonvalue.Array(earlier), jsonvalue.Array(value))
		}
		arguments = jsonvalue.With(arguments, path, value)
	}
	return jsonvalue.Object(arguments), nil
}

// locate takes a dot as the way into an object, unless it is part of a declared name.
func locate(f forms, name string) (path []string, place forms) {
	head, rest, nested := strings.Cut(name, ".")
	if !nested || slices.Contains(f.names(), name) || !slices.Contains(f.names(), head) {
		return []string{name}, f.member(name)
	}
	path, place = locate(f.member(head), rest)
	return append([]string{head}, path...), place
}

var truths = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}

// value reads a text as the place allows. If it becomes an item of a list, that is the one at index.
func (f forms) value(text string, index int) (any, error) {
	types := f.types()
	allows := func(name string) bool { return slices.Contains(types, name) }
	parsed, err := jsonvalue.Parse([]byte(strings.TrimPrefix(text, "+")))
	kind := jsonvalue.Type(parsed)
	fits := types == nil || allows(kind) || kind == "integer" && allows("number")
	truth, isTruth := truths[strings.ToLower(text)]
	switch {
	case slices.ContainsFunc(f.literals(), func(value any) bool { return jsonvalue.Equal(value, text) }):
		return text, nil
	case err == nil && fits && kind != "string" && (text[0] != '+' || !allows("string")):
		return parsed, nil
	case types == nil || allows("string"):
		return text, nil
	case isTruth && allows("boolean"):
		return truth, nil
	case allows("array") && text == "":
		return []any{}, nil
	case allows("array") && text[0] != '[':
		item, err := f.item(index).value(text, 0)
		return []any{item}, err
	}
	return nil, fmt.Errorf("takes %s, not %q", f.describe(0), text)
}

// Check returns an error for the slips of a person: a misspelt name, or a missing argument.
func Check(input, arguments scenario.Object) error {
	f := formsOf(input, input)
	names := f.names()
	for _, name := range jsonvalue.Keys(arguments) {
		near := textfile.Suggest(name, names)
		misspelt := near != "" && !jsonvalue.Has(arguments, near)
		refused := input["additionalProperties"] == false && len(f.member(name).all) == 0
		if !slices.Contains(names, name) && (misspelt || refused) {
			return textfile.Unknown("argument", name, names)
		}
	}
	missing := slices.DeleteFunc(f.required(), func(name string) bool { return jsonvalue.Has(arguments, name) })
	if len(missing) > 0 {
		return fmt.Errorf("missing %s", strings.Join(missing, ", "))
	}
	return nil
}

// required returns the members that every form requires.
func (f forms) required() (names []string) {
	if len(f.all) == 0 {
		return nil
	}
	for _, value := range jsonvalue.Array(f.all[0].Keywords, "required") {
		name := jsonvalue.String(value)
		optionalIn := func(form schema.Alternative) bool {
			return !slices.Contains(jsonvalue.Array(form.Keywords, "required"), any(name))
		}
		if !slices.ContainsFunc(f.all, optionalIn) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
