package command

import (
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	crashDefect  = "null-arguments-crash"
	schemaDefect = "output-breaks-schema"
	lowDefect    = "unknown-method-code-zero"
)

// onlyTheirRules keeps a run short, and its findings to those of the three defects.
var onlyTheirRules = []string{"--rule", "crash.*", "--rule", "tools.output-schema-honoured", "--rule", "jsonrpc.method-not-found"}

func labRun(defects []string, flags ...string) []string {
	cases := "20"
	if slices.Contains(defects, crashDefect) {
		cases = "300" // no probe finds it
	}
	return append(smallRun(slices.Concat(onlyTheirRules, []string{"--cases", cases}, flags)...), labWords(defects...)...)
}

func validate(schemaText, text string) error {
	schema, _ := jsonschema.UnmarshalJSON(strings.NewReader(schemaText))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("schema.json", schema); err != nil {
		return err
	}
	compiled, err := compiler.Compile("schema.json")
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func requireValidSARIF(t *testing.T, text string) {
	t.Run("SARIF schema", func(t *testing.T) {
		schema, err := os.ReadFile(shareddata.Path(t, "spec/schema/sarif-2.1.0.json"))
		if err == nil {
			err = validate(string(schema), text)
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func TestEveryFormatDescribesTheRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	p := newProject(t)
	p.write("go.mod", "module example.test/server\n")
	p.write("my tools.go", "package main\n\nvar _ = AddTool(\"count_words\")\n")
	first := p.expect(1, labRun([]string{crashDefect, schemaDefect, lowDefect})...)
	for format, file := range map[string]string{"html": "report.html", "sarif": "report.sarif", "junit": "junit.xml", "markdown": "summary.md", "json": "findings.json"} {
		if again := p.expect(0, "report", "--format", format).stdout; again != p.read(".shakedown/reports/"+file) {
			t.Errorf("report --format %s differs from %s:\n%s", format, file, again)
		}
	}
	if again := p.expect(0, "report").stdout; again != first.stdout {
		t.Errorf("report prints\n%s\nbut the run printed\n%s", again, first.stdout)
	}
	p.holds(p.expect(2, "report", "--format", "serif").stderr, `did you mean "sarif"?`)
	p.holds(p.expect(2, "report", ".").stderr, "holds no run.json")

	sarif := p.read(".shakedown/reports/report.sarif")
	requireValidSARIF(t, sarif)
	log, _ := jsonvalue.Parse([]byte(sarif))
	run, places := jsonvalue.Array(log, "runs")[0], map[string]string{}
	for _, result := range jsonvalue.Array(run, "results") {
		at := jsonvalue.Get(jsonvalue.Array(result, "locations")[0], "physicalLocation")
		places[jsonvalue.String(result, "ruleId")] = fmt.Sprint(jsonvalue.String(result, "level"), " ", jsonvalue.String(at, "artifactLocation", "uri"), ":", jsonvalue.Get(at, "region", "startLine"))
	}
	p.holds(places["tools.output-schema-honoured"], "error my%20tools.go:3")
	p.holds(places["jsonrpc.method-not-found"], "note go.mod:1")
	for _, described := range jsonvalue.Array(run, "tool", "driver", "rules") {
		p.holds(jsonvalue.String(described, "help", "text"), "Fix: ")
	}

	var junit struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Failure *struct{} `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(p.read(".shakedown/reports/junit.xml")), &junit); err != nil || junit.Failures != 2 || junit.Tests != len(junit.Cases) {
		t.Errorf("junit.xml has %d failures, and counts %d of %d tests (%v)", junit.Failures, junit.Tests, len(junit.Cases), err)
	}
	p.holds(p.read(".shakedown/reports/summary.md"), "Shakedown: Failed", "2 findings of high severity", "my tools.go:3", "$ shakedown replay ")

	p.write(".shakedown/reports/findings.json", strings.Replace(p.read(".shakedown/reports/findings.json"), `"high"`, `"grave"`, 1))
	p.holds(p.expect(2, "report").stderr, `unknown severity "grave"`)
}

func TestBaseline(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	const file = "shakedown-baseline.json"
	p := newProject(t)
	p.holds(p.expect(2, labRun(nil, "--baseline", file)...).stderr, "add --update-baseline")
	p.expect(1, labRun([]string{schemaDefect})...)
	without := p.read(".shakedown/reports/findings.json")
	p.expect(0, labRun([]string{schemaDefect}, "--update-baseline")...)
	if with := p.read(".shakedown/reports/findings.json"); with != without {
		t.Errorf("the baseline changed findings.json:\n%s\n%s", without, with)
	}
	p.write(file, "\uFEFF// accepted\r\n"+strings.Replace(p.read(file), `"ruleId"`, `"reason": "until v2", "ruleId"`, 1))

	p.holds(p.expect(0, labRun([]string{schemaDefect}, "--baseline", file, "--seed", "2")...).stdout, "Known, in "+file, "until v2", "1 high (1 known)")
	p.holds(p.read(".shakedown/reports/report.sarif"), `"results": []`, "until v2")
	requireValidSARIF(t, p.read(".shakedown/reports/report.sarif"))
	p.expect(1, labRun([]string{schemaDefect, crashDefect}, "--baseline", file)...)
	p.holds(p.expect(0, labRun(nil, "--baseline", file)...).stdout, "Stale: ", "was not found again")
	p.lacks(p.expect(0, labRun(nil, "--baseline", file, "--shard", "1/2")...).stdout, "Stale: ")

	p.holds(p.expect(0, labRun([]string{crashDefect}, "--update-baseline", "--deny-tool", "count_words")...).stderr, "1 finding added, 0 dropped")
	p.holds(p.read(file), "until v2", "crash.process-exit")
	p.holds(p.expect(0, labRun([]string{crashDefect}, "--update-baseline")...).stderr, "0 findings added, 1 dropped", "until v2")
	p.lacks(p.read(file), "until v2")
}

func TestBaselineOfMCPWringer(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	const crash = "6f8236d1e31b15e5a9db0d8b03edcd1249ac3f02ca8247ec09a6057b0ad2b55f"
	p, other := newProject(t), strings.Repeat("ab", 32)
	p.write("old.json", `{"formatVersion": 1, "findingIds": ["`+crash+`", "`+other+`"]}`)
	e := p.expect(0, labRun([]string{crashDefect}, "--baseline", "old.json")...)
	p.holds(e.stdout, "(1 known)", "Not carried over from mcp-wringer: "+other)
	p.lacks(e.stdout, crash)
	p.write("bad.json", "{\"findings\": [\n{\"id\": \"0123456789ab\", \"reasn\": \"\"}]}")
	p.holds(p.expect(2, labRun(nil, "--baseline", "bad.json")...).stderr, `bad.json:2:24: unknown key "reasn"; did you mean "reason"?`)
}
