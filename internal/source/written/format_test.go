package written

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
)

func TestErrorsNameThePlaceAndTheWayOut(t *testing.T) {
	expecting := func(expect string) string { return oneTest("{call: a, expect: {" + expect + "}}") }
	for text, want := range map[string]string{
		"":                                                   "t.yaml holds no test",
		"tests: []":                                          "t.yaml:1:1: this file holds no test",
		"formatVersion: 2\nnew: 1":                           "t.yaml:1:16: this Shakedown reads format version 1, not 2",
		"test: []":                                           `t.yaml:1:1: unknown key "test"; did you mean "tests"?`,
		"tests: [a]":                                         "t.yaml:1:9: a test must be a map, not text",
		"tests: [null]":                                      "name is missing",
		oneTest("{call: a}"):                                 `t.yaml:2:3: the test "t" expects nothing`,
		oneTest("{call: a, read: b}"):                        "exactly one of call, read, get, list",
		oneTest("{call: a, args: [1]}"):                      "args must be a map, not a list",
		oneTest("{list: tool}"):                              `did you mean "tools"?`,
		expecting("not_contains: a"):                         `t.yaml:3:30: unknown key "not_contains"; did you mean "notContains"?`,
		expecting("contains: []"):                            "contains is empty, so it could not fail",
		expecting(`contains: [""]`):                          "could not fail",
		expecting("progress: 0"):                             "could not fail",
		expecting(`matches: "("`):                            "missing closing )",
		expecting("json: {$.a: {b: 1}}"):                     "to expect an object, put it under equals",
		expecting(`json: {"$[": 1}`):                         "is not a JSON path",
		expecting("schema: {type: text}"):                    "not a usable JSON Schema",
		expecting(`equals: "{{fixtrue}}"`):                   "did you mean {{fixture}}?",
		"assert: {tool: a, expect: {contain: [x]}}":          `did you mean "contains"?`,
		"assert: {tool: a, expect: {not_error: false}}":      "expects nothing",
		"server: {command: a, docker: b}\nassert: {tool: a}": "mcp-assert's docker is not supported",
		"trace: []\ntrajectory: [{type: order}]":             "mcp-assert's trajectory is not supported",
		oneTest("{call: a, upstream: [{fault: explode}]}"):   "explode",
		oneTest("{call: a, elicitation: declined}"):          `did you mean "decline"?`,
	} {
		if _, err := Parse("t.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheSchemaHasTheKeysThatAreRead(t *testing.T) {
	schema := jsonvalue.MustParse(Schema)
	for name, keys := range map[string][]string{"": fileKeys, "server": serverKeys, "test": testKeys, "step": stepKeys,
		"upstream": standin.AnswerKeys, "expect": expectKeys, "comparison": comparisonKeys, "file": fileCheckKeys,
		"request": requestKeys, "answer": storedKeys} {
		described := schema
		if name != "" {
			described = jsonvalue.Get(schema, "$defs", name)
		}
		if got := jsonvalue.Keys(jsonvalue.Object(described, "properties")); !slices.Equal(got, slices.Sorted(slices.Values(keys))) {
			t.Errorf("%s: the schema has %v, the reader %v", name, got, keys)
		}
	}
}

func TestAFolderWithoutTestsIsAnError(t *testing.T) {
	dir := t.TempDir()
	_ = os.Mkdir(filepath.Join(dir, "fixtures"), 0o700)
	_ = os.WriteFile(filepath.Join(dir, "fixtures", "data.yaml"), nil, 0o600)
	if _, err := Load([]string{dir}); err == nil || !strings.Contains(err.Error(), "holds no test: no .yaml") {
		t.Error(err)
	}
}

func TestExamplesStandOnTheirOwn(t *testing.T) {
	tests, err := Parse("t.yaml", []byte(oneTest(`{call: a, args: {n: 1}, capture: {x: $.x}}, {call: a, args: {n: 1}}, `+
		`{call: a, args: {n: "{{x}}"}}, {call: a, args: {n: -1}, expect: {error: true}}`)))
	if got := jsonvalue.Text(Examples(tests)); err != nil || got != `{"a":[{"n":1}]}` {
		t.Error(got, err)
	}
}
