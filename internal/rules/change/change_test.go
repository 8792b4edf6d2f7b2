package change

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
)

func parse(t *testing.T, members string) *snapshot.Snapshot {
	t.Helper()
	if !strings.Contains(members, `"tools":[`) {
		members += `,"tools":[]`
	}
	s, err := snapshot.Parse("s.json", []byte(`{"formatVersion":1,`+members+`}`))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func tool(members string) string { return `"tools":[{"name":"t",` + members + `}]` }

func input(members string) string { return tool(`"inputSchema":{"type":"object",` + members + `}`) }

func output(members string) string { return tool(`"outputSchema":{"type":"object",` + members + `}`) }

func TestChanges(t *testing.T) {
	const a, closed = `"properties":{"a":{"type":"string"}}`, `,"additionalProperties":false`
	const ab = `"properties":{"a":{"type":"string"},"b":{"type":"null"}}`
	for name, c := range map[string]struct {
		old, current string
		want         []string
	}{
		"Zod 3 to 4": {
			input(`"properties":{"n":{"type":["integer","null"],"description":"A  count"}}` + closed),
			input(`"properties":{"n":{"description":"A count",
				"anyOf":[{"type":"integer","maximum":9007199254740991},{"type":"null"}]}}`), nil},
		"optional argument": {input(a), input(ab), []string{"safe argument b was added"}},
		"required argument": {input(a), input(ab + `,"required":["b"]`),
			[]string{"breaking argument b is new and required now refuses {}"}},
		"argument refused": {input(ab + closed), input(a + closed),
			[]string{`breaking argument b was removed now refuses {"b":null}`}},
		"argument ignored": {input(ab), input(a), []string{"risky argument b was removed"}},
		"format": {input(a), input(`"properties":{"a":{"type":"string","format":"uri"}}`),
			[]string{"risky argument a: format none → uri"}},
		"default": {input(`"properties":{"a":{"default":1}}`), input(`"properties":{"a":{"default":2}}`),
			[]string{"risky argument a: default 1 → 2"}},
		"output member added":    {output(a), output(ab + `,"required":["b"]`), []string{"safe output b was added"}},
		"closed output extended": {output(a + closed), output(ab + closed), []string{"risky output b was added"}},
		"output member removed": {output(ab + `,"required":["b"]`), output(a),
			[]string{"breaking output b was removed may now return {}"}},
		"output may be null": {output(a), output(`"properties":{"a":{"type":["string","null"]}}`),
			[]string{`breaking output a may now be null may now return {"a":null}`}},
		"output no longer null": {output(`"properties":{"a":{"type":["string","null"]}}`), output(a),
			[]string{"safe output a is no longer null"}},
		"weakened hint": {tool(`"annotations":{"readOnlyHint":true,"idempotentHint":true}`), tool(`"annotations":{}`),
			[]string{"risky readOnlyHint: true → none"}},
		"default hint written out": {tool(`"annotations":{}`), tool(`"annotations":{"destructiveHint":true}`), nil},
		"task": {tool(`"title":""`), tool(`"execution":{"taskSupport":"required"}`),
			[]string{"breaking must now be called as a task"}},
		"renamed": {`"tools":[{"name":"printEnv","description":"Shows all variables"}]`,
			`"tools":[{"name":"add","description":"Adds"},{"name":"get-env","description":"Shows all variables"}]`,
			[]string{"breaking was renamed to get-env", "safe was added"}},
		"replaced": {`"tools":[{"name":"get_user","description":"Get a user","inputSchema":{` + a + `}}]`,
			`"tools":[{"name":"delete_user","description":"Delete a user","inputSchema":{` + a + `}}]`,
			[]string{"breaking was removed", "safe was added"}},
		"resources": {`"resources":[{"uri":"a://1"},{"uri":"b://1"}]`, `"resourceTemplates":[{"uriTemplate":"a://{id}"}]`,
			[]string{"breaking was removed", "risky is no longer listed", "safe was added"}},
		"prompt": {`"prompts":[{"name":"p","arguments":[{"name":"a"}]}]`,
			`"prompts":[{"name":"p","arguments":[{"name":"a","required":true}]}]`,
			[]string{"breaking argument a is now required now refuses {}"}},
		"capabilities": {`"capabilities":{"logging":{},"experimental":{},"prompts":{"listChanged":true}}`,
			`"capabilities":{"prompts":{"listChanged":false}}`,
			[]string{"breaking the capability logging was removed", "risky the capability prompts.listChanged"}},
	} {
		var got []string
		for _, change := range Compare(parse(t, c.old), parse(t, c.current)) {
			got = append(got, string(change.Class)+" "+change.Message+" "+change.Evidence())
		}
		if !slices.EqualFunc(got, c.want, strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWordDiff(t *testing.T) {
	want := []Words{{Kept, "Reads a"}, {Removed, "file"}, {Added, "text file,"}, {Kept, "from disk"}}
	if got := diffWords("Reads a file from\ndisk", "Reads a text file, from disk"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
