package schema

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func verdict(document, value string, options Options) string {
	compiled, err := Compile(jsonvalue.MustParse(document), options)
	if err != nil && !errors.Is(err, ErrUndecided) {
		return "bad schema"
	}
	if err == nil {
		err = compiled.Validate(jsonvalue.MustParse(value))
		if compiled.Accepts(jsonvalue.MustParse(value)) != (err == nil) {
			return "Accepts and Validate disagree"
		}
	}
	if violation, is := errors.AsType[*Violation](err); is {
		return jsonvalue.Pointer(violation.Path) + " " + violation.Keyword
	}
	if errors.Is(err, ErrUndecided) {
		return "undecided"
	}
	return fmt.Sprint(err)
}

func TestVerdicts(t *testing.T) {
	const (
		valid  = "<nil>"
		tuple  = `{"items":[{"type":"string"}]}`
		draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#","format":"email"}`
	)
	for _, c := range []struct {
		name, schema, value, want string
		options                   Options
	}{
		{"the first of two faults", `{"additionalProperties":{"type":"string"}}`, `{"b":1,"a":1}`, "/a type", Options{}},
		{"exact beyond 2^53", `{"maximum":9007199254740992}`, `9007199254740993`, " maximum", Options{}},
		{"an unknown type", `{"type":"text"}`, `1`, "bad schema", Options{}},
		{"a dangling reference", `{"$ref":"#/$defs/none"}`, `1`, "bad schema", Options{}},
		{"draft-07 where only it fits", tuple, `[1]`, "/0 type", Options{}},
		{"unless the dialect is fixed", tuple, `[1]`, "bad schema", Options{Dialect: Draft2020}},
		{"format is a note", draft7, `"x"`, valid, Options{}},
		{"unless it is asserted", draft7, `"x"`, " format", Options{AssertFormat: true}},
		{"lookahead", `{"pattern":"^(?!a)"}`, `"a"`, " pattern", Options{}},
		{"a class that needs no Unicode mode", `{"pattern":"^[\\w-.]+$"}`, `"a-b.c"`, valid, Options{}},
		{"a pattern that no engine reads", `{"pattern":"("}`, `"a"`, "undecided", Options{}},
		{"which does not touch other values", `{"pattern":"("}`, `1`, valid, Options{}},
		{"an unknown dialect", `{"$schema":"https://dialect.invalid/"}`, `1`, "undecided", Options{}},
		{"an enormous bound", `{"maximum":1e9999999}`, `1`, "undecided", Options{}},
		{"an enormous value", `{"maximum":1}`, `1e9999999`, "undecided", Options{}},
		{"a loop", `{"$ref":"#"}`, `1`, "undecided", Options{}},
		{"recursion", `{"type":"array","items":{"$ref":"#"}}`, `[[[1]]]`, "/0/0/0 type", Options{}},
	} {
		if got := verdict(c.schema, c.value, c.options); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAReferenceIsNeverRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(path, []byte(`{"type":"string"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	document := jsonvalue.Text(map[string]any{"$ref": "file://" + filepath.ToSlash(path)})
	if got := verdict(document, `1`, Options{}); got != "undecided" {
		t.Errorf("%q, want undecided", got)
	}
}

func TestReferencesThatDoubleAreRefused(t *testing.T) {
	var definitions []string
	for i := range 40 {
		definitions = append(definitions, fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1))
	}
	_, err := Compile(jsonvalue.MustParse(`{"$ref":"#/$defs/0","$defs":{"40":{},`+strings.Join(definitions, ",")+`}}`), Options{})
	if !errors.Is(err, ErrUndecided) || !strings.Contains(err.Error(), "--limit schema-steps") {
		t.Errorf("got %v", err)
	}
}

func TestResolveFollowsOnlyLocalPointers(t *testing.T) {
	root := jsonvalue.MustParse(`{"$defs":{"a b/c":1}}`)
	for ref, want := range map[string]string{"#/$defs/a%20b~1c": "1", "#anchor": "null", "x.json#/$defs": "null", "#/%": "null"} {
		if got := jsonvalue.Text(Resolve(root, ref)); got != want {
			t.Errorf("%s: %s, want %s", ref, got, want)
		}
	}
}

func TestCachedSharesEqualSchemasButNotAcrossOptions(t *testing.T) {
	compile := func(options Options) *Schema {
		compiled, _ := Cached(map[string]any{"format": "email"}, options)
		return compiled
	}
	first, second, asserting := compile(Options{}), compile(Options{}), compile(Options{AssertFormat: true})
	if first != second || !first.Accepts("x") || asserting.Accepts("x") {
		t.Errorf("got %p, %p and %p", first, second, asserting)
	}
}
