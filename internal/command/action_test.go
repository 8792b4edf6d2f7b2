package command

import (
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/action"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

func actionFile(t *testing.T) (file, lastStep *textfile.Node) {
	file, err := textfile.ReadTree("../../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	steps := file.Get("runs", "steps").Items
	return file, steps[len(steps)-1]
}

// asRunner sets the variables that a runner would make of action.yml and these inputs.
func (p *project) asRunner(inputs map[string]string) {
	file, step := actionFile(p.T)
	p.write("output", "")
	p.write("summary", "")
	p.env = []string{"GITHUB_OUTPUT=" + filepath.Join(p.dir, "output"), "GITHUB_STEP_SUMMARY=" + filepath.Join(p.dir, "summary")}
	for _, variable := range step.Get("env").Members {
		p.env = append(p.env, variable.Key+"="+inputs[strings.TrimSuffix(strings.TrimPrefix(variable.Value.Text, "${{ inputs."), " }}")])
	}
	for name := range inputs {
		if file.Get("inputs", name) == nil {
			p.Fatalf("action.yml has no input %s", name)
		}
	}
}

func TestActionFilePassesInputsOnlyAsVariables(t *testing.T) {
	file, step := actionFile(t)
	for _, input := range file.Get("inputs").Members {
		if got := step.Get("env", action.Variable(input.Key)).Value(); got != "${{ inputs."+input.Key+" }}" {
			t.Errorf("the input %s is passed as %v", input.Key, got)
		}
	}
	for _, each := range file.Get("runs", "steps").Items {
		if script := each.Get("run"); script != nil && strings.Contains(script.Text, "${{") {
			t.Errorf("%s: an expression reaches the shell", script.Place)
		}
	}
}

func TestActionReportsToTheRunner(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	p := newProject(t)
	p.write("server.py", "@mcp.tool()\ndef count_words(text):\n")
	p.write("ci.yaml", "cases: 50\nconfirmations: 1\nreporters: []\nrules: [tools.output-schema-honoured, jsonrpc.method-not-found]\n")
	words := labWords(schemaDefect, lowDefect)
	p.asRunner(map[string]string{"command": words[0], "args": jsonvalue.Text(words[1:]), "config_path": "ci.yaml", "seed": "18446744073709551615",
		"report_directory": "my reports", "env": `{"A": "$(touch injected); x"}`, "allow_non_loopback": "false", "min-output-schema": "0.01"})
	p.holds(p.expect(1, "action").stdout, "\n::error title=", ",file=server.py,line=2::", "\n::notice title=")
	outputs := p.read("output")
	p.holds(outputs, "finding_count=2\n", "high_count=1\n", "medium_count=0\n", "low_count=1\n", "seed=18446744073709551615\n", filepath.Join("my reports", "report.sarif")+"\n")
	file, _ := actionFile(t)
	for _, output := range file.Get("outputs").Members {
		p.holds("\n"+outputs, "\n"+output.Key+"=")
	}
	p.holds(p.read("summary"), "Shakedown: Failed", "### Scorecard")
	p.holds(p.read("my reports/report.sarif"), "server.py")
	p.holds(p.read("my reports/scorecard.json"), `"handshake_ok": true`)
	if slices.Contains(p.files(), "injected") {
		t.Error("an input reached a shell")
	}
}

func TestActionThresholdsAndErrors(t *testing.T) {
	p := newProject(t)
	server := target.Spec{Command: labWords()}.String()
	for _, c := range []struct {
		inputs  map[string]string
		code    int
		summary string
	}{
		{map[string]string{"server": server, "mode": "scan", "timeout": "30", "min-error-handling": "1"}, 0, "| 100% |"},
		{map[string]string{"server": server, "mode": "scan", "min-output-schema": "1"}, 1, "below its threshold"},
		{map[string]string{"server": server + " ; touch injected"}, 2, "only to a shell"},
		{map[string]string{"server": server, "seed": "1 --inherit-env"}, 2, "--seed"},
		{map[string]string{"server": server, "env": `{"TOKEN": hunter22}`}, 2, "the input env: it is not valid JSON"},
		{map[string]string{"server": "./absent"}, 3, "could not finish"},
	} {
		p.asRunner(c.inputs)
		e := p.expect(c.code, "action")
		p.holds(p.read("summary"), c.summary)
		p.lacks(e.stdout+e.stderr+p.read("summary"), "hunter22")
		if annotated := strings.Contains(e.stdout, "::error "); annotated != (c.code != 0) {
			t.Errorf("with %v, exit %d, but the log is:\n%s", c.inputs, c.code, e.stdout)
		}
	}
}

func TestActionPlaysAContract(t *testing.T) {
	p := newProject(t)
	p.expect(0, "auth", "init", "contract.json", "--lab")
	for _, c := range []struct {
		flaws, acknowledged string
		code                int
		summary             string
	}{{"", "true", 0, "contract holds"}, {"anonymous-tool", "true", 1, "MCPRIFT-AUTH-001"}, {"", "", 2, "acknowledge"}} {
		handler, err := authlab.New(strings.Fields(c.flaws))
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		p.asRunner(map[string]string{"mode": "auth", "contract": "contract.json", "url": server.URL + "/mcp", "acknowledge_safe_actions": c.acknowledged})
		for name, token := range authlab.Tokens {
			p.env = append(p.env, name+"="+token)
		}
		p.expect(c.code, "action")
		p.holds(p.read("summary"), c.summary)
	}
}
