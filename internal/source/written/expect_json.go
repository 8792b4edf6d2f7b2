package written

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

var (
	comparisonKeys = strings.Fields("equals notEquals gt gte lt lte contains matches length type exists")
	typeNames      = strings.Fields("string number integer boolean object array null")
	// looseName is a member after a dot that RFC 9535 would want in brackets, such as content-type.
	looseName = regexp.MustCompile(`\.(\w*-[\w-]*|\d\w*)`)
)

func (r *reader) jsonPath(at *node, source string) *jsonpath.Path {
	if !strings.HasPrefix(source, "$") {
		source = "$." + source
	}
	path, err := jsonpath.Parse(source)
	if err != nil {
		path, _ = jsonpath.Parse(looseName.ReplaceAllString(source, `["$1"]`))
	}
	if path == nil {
		r.failf(at, "%q is not a JSON path such as $.items[0].name: %v", source, err)
	}
	return path
}

// pathCheck reads a path with either a value that it must equal, or a map of comparisons.
func (r *reader) pathCheck(entry textfile.Member) check {
	path := r.jsonPath(&node{Place: entry.Place}, entry.Key)
	comparisons := []textfile.Member{{Key: "equals", Value: entry.Value}}
	if entry.Value.Kind == textfile.Map && len(entry.Value.Members) > 0 {
		if err := entry.Value.CheckKeys(comparisonKeys...); err != nil {
			r.keep(fmt.Errorf("%w (to expect an object, put it under equals)", err))
		}
		comparisons = entry.Value.Members
	}
	var tests []func(got any, variables Variables) bool
	for _, m := range comparisons {
		tests = append(tests, r.comparison(m))
	}
	return func(a *Answer) *Mismatch {
		if len(a.documents) == 0 {
			return mismatchf(a.Text, "%s has nothing to look in: no structuredContent, and the text is not JSON", entry.Key)
		}
		values := a.selected(path)
		var got any = values
		if path.Query().Singular() != nil && len(values) > 0 {
			got = values[0]
		}
		for i, m := range comparisons {
			want := a.variables.fill(m.Value.Value())
			switch {
			case m.Key == "exists" && want == false && len(values) > 0:
				return mismatchf(toYAML(got), "expected nothing at %s", entry.Key)
			case m.Key == "exists" && want == false:
			case len(values) == 0 && (m.Key != "length" || path.Query().Singular() != nil):
				return mismatchf(toYAML(a.documents[0]), "there is nothing at %s", entry.Key)
			case tests[i](got, a.variables):
			case m.Key == "equals":
				return differs(entry.Key+" differs", want, got)
			default:
				return mismatchf(toYAML(got), "expected %s: %s %s", entry.Key, m.Key, jsonvalue.Text(want))
			}
		}
		return nil
	}
}

// orders holds, for each comparison of order, the results of cmp.Compare that meet it.
var orders = map[string][]int{"gt": {1}, "gte": {0, 1}, "lt": {-1}, "lte": {-1, 0}}

func (r *reader) comparison(m textfile.Member) func(got any, variables Variables) bool {
	var pattern *regexp.Regexp
	switch m.Key {
	case "matches":
		pattern = r.pattern(m.Value, r.text(m.Value, m.Key))
	case "length":
		r.whole(m.Value, m.Key)
	case "exists":
		r.truth(m.Value, m.Key)
	case "type":
		if name := plain(m.Value.Value()); !slices.Contains(typeNames, name) {
			r.failf(m.Value, "%v", textfile.Unknown("type", name, typeNames))
		}
	case "gt", "gte", "lt", "lte":
		r.text(m.Value, m.Key)
	}
	return func(got any, variables Variables) bool {
		want := variables.fill(m.Value.Value())
		switch m.Key {
		case "equals", "notEquals":
			return jsonvalue.Equal(got, want) == (m.Key == "equals")
		case "contains":
			return contains(got, want)
		case "matches":
			return matches(pattern, plain(got), variables)
		case "length":
			return jsonvalue.Equal(lengthOf(got), want)
		case "type":
			return jsonvalue.Type(got) == plain(want) || want == "number" && jsonvalue.Type(got) == "integer"
		case "exists":
			return true
		}
		order, comparable := compare(got, want)
		return comparable && slices.Contains(orders[m.Key], order)
	}
}

// compare orders two numbers, or two texts such as dates.
func compare(a, b any) (order int, comparable bool) {
	x, aIsNumber := jsonvalue.Float(a)
	y, bIsNumber := jsonvalue.Float(b)
	if aIsNumber && bIsNumber {
		return cmp.Compare(x, y), true
	}
	return cmp.Compare(plain(a), plain(b)), jsonvalue.Type(a) == "string" && jsonvalue.Type(b) == "string"
}

func lengthOf(value any) any {
	switch v := value.(type) {
	case string:
		return utf8.RuneCountInString(v)
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	}
	return nil
}

// contains looks for a part of a text, an item of a list, or some members of an object.
func contains(got, want any) bool {
	switch v := got.(type) {
	case string:
		return strings.Contains(v, plain(want))
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return includes(item, want) })
	}
	return jsonvalue.Object(want) != nil && includes(got, want)
}

// includes is equality, except that an object may have more members than are wanted.
func includes(got, want any) bool {
	switch wanted := want.(type) {
	case []any:
		items, isList := got.([]any)
		return isList && slices.EqualFunc(items, wanted, includes)
	case map[string]any:
		for name, member := range wanted {
			if !jsonvalue.Has(got, name) || !includes(jsonvalue.Get(got, name), member) {
				return false
			}
		}
		return jsonvalue.Object(got) != nil
	}
	return jsonvalue.Equal(got, want)
}

func (r *reader) schemaCheck(n *node) check {
	compiled, err := schema.Compile(r.object(n, "schema"), schema.Options{AssertFormat: true})
	if err != nil {
		r.failf(n, "this is not a usable JSON Schema: %v", err)
	}
	return func(a *Answer) *Mismatch {
		if len(a.documents) == 0 {
			return mismatchf(a.Text, "there is nothing to validate: no structuredContent, and the text is not JSON")
		}
		if err := compiled.Validate(a.documents[0]); err != nil {
			return mismatchf(toYAML(a.documents[0]), "it does not fit the schema: %v", err)
		}
		return nil
	}
}
