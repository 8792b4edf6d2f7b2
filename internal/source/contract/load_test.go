package contract_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
)

func TestMCPRiftsContractsLoad(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "interop/samples/mcprift"), "*.json"))
	if len(paths) < 3 {
		t.Fatalf("found only %q", paths)
	}
	for _, path := range paths {
		c, err := contract.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := os.ReadFile(path); len(c.Cases) != strings.Count(string(text), `"expected"`) {
			t.Errorf("%s gave %d cases", path, len(c.Cases))
		}
	}
}

func labText(t testing.TB, name string) string {
	data, err := contract.LabDocument(contract.LabURL).Encode(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryWayOfSavingGivesTheSameContract(t *testing.T) {
	var first *contract.Contract
	for name, text := range map[string]string{
		"plain.json": labText(t, ""), "plain.yaml": labText(t, ".yaml"),
		"windows.json":   "\ufeff" + strings.ReplaceAll(labText(t, ""), "\n", "\r\n"),
		"windows.yml":    "\ufeff" + strings.ReplaceAll(labText(t, ".yaml"), "\n", "\r\n"),
		"float.json":     strings.Replace(labText(t, ""), `version": 2`, `version": 2.0`, 1),
		"commented.json": "// who may do what\n" + labText(t, ""),
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		c, err := contract.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(text, "\n")
		for _, each := range c.Cases {
			if !strings.Contains(lines[each.Line-1], each.ID) {
				t.Errorf("%s: %s is not on line %d", name, each.ID, each.Line)
			}
			each.Line = 0
		}
		if c.Path = ""; first == nil {
			first = c
		}
		if !reflect.DeepEqual(c, first) || len(c.Cases) != 22 || c.Warnings() != nil {
			t.Errorf("%s is another contract, with the warnings %q", name, c.Warnings())
		}
	}
}

const badContract = `schema_version: 3
target: http://user:pass@127.0.0.1/mcp
denial: {http_statuses: [429]}
actors:
  ann: {kind: authenticated, token_env: "eyJ.the-token-itself"}
  guest: {kind: anonymous, token_env: GUEST}
access:
  - {id: A, title: t, actor: anne, expected: denied, action: {kind: resource-read, target: "a://b"}}
  - {id: A, title: t, actor: ann, expected: allowed, action: {kind: resource-read, target: "a://b"}}
  - {id: B, title: t, actor: ann, expected: allowed, action: {kind: tool-call, target: wipe, safety_justification: j}}
  - {id: C, title: t, actor: ann, expected: allowed, action: {kind: prompt-get, target: p, arguments: {a: [{Password: x}]}}}
  - {id: D, title: t, actor: ann, expected: denyed, action: {kind: prompt-get, target: p}}
  - {id: E, title: t, actor: ann, expected: denied, action: {kind: prompt-get, target: p}, session: {policy: reused}}
visibility:
  - {id: F, title: " ", actor: ann, expected: hidden, kind: tool, capability: x}
concurrent:
  - {id: G, title: t, expected: separate, cases: [B, E]}
protocols: []
`

func TestEveryErrorIsNamedAtOnceWithItsLine(t *testing.T) {
	_, err := contract.Parse("c.yaml", []byte(badContract))
	if err == nil {
		t.Fatal("it loaded")
	}
	want := [][2]string{{"1", "reads version 2"}, {"2", "user info"}, {"3", "rate limit"}, {"5", "name of an environment variable"},
		{"6", "anonymous actor has no credentials"}, {"8", `did you mean "ann"`}, {"9", "also at c.yaml:8"}, {"10", "known_safe"},
		{"11", "suggests a secret"}, {"12", `did you mean "denied"`}, {"13", `"establishing_actor" is missing`}, {"15", "title is blank"},
		{"17", `"E" is not the id of an allowed`}, {"18", `did you mean "protocol"`}}
	got := strings.Split(err.Error(), "\n")
	if len(got) != len(want) || strings.Contains(err.Error(), "the-token-itself") {
		t.Fatal(err)
	}
	for i, line := range got {
		if !strings.HasPrefix(line, "c.yaml:"+want[i][0]+":") || !strings.Contains(line, want[i][1]) {
			t.Errorf("got %s, want %q", line, want[i])
		}
	}
}

func TestADenialWithoutAControlIsWarnedOf(t *testing.T) {
	c := parse(t, "http://127.0.0.1/mcp", `
access:
  - {id: A, title: t, actor: alice, expected: allowed, action: {kind: resource-read, target: "a://right"}}
  - {id: B, title: t, actor: bob, expected: denied, action: {kind: resource-read, target: "a://right"}}
  - {id: C, title: t, actor: bob, expected: denied, action: {kind: resource-read, target: "a://rihgt"}}`)
	if warnings := c.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "C has no control") {
		t.Errorf("got %q", warnings)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{labText(f, ""), labText(f, ".yaml"), badContract, "a: &a [*a]", `{"target": {"command": [[]]}, "actors": [1], "access": [null]}`} {
		f.Add([]byte(text), text[0] == '{')
	}
	f.Fuzz(func(t *testing.T, data []byte, isJSON bool) {
		path := map[bool]string{true: "c.json", false: "c.yaml"}[isJSON]
		c, err := contract.Parse(path, data)
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		c.Warnings()
		if c.Target.URL == "" && !c.Target.Started() {
			t.Error("it has no target")
		}
		for _, each := range c.Cases {
			needsActor := each.Family != access.Protocol && each.Family != access.Concurrent
			if each.ID == "" || each.Expected == "" || needsActor && each.Actor == nil || each.Action.Kind == contract.ToolCall && each.Action.Justification == "" ||
				(each.Family == access.Access || each.Family == access.Session) && each.Action.Target == "" {
				t.Errorf("a case cannot be played: %+v", each)
			}
		}
	})
}
