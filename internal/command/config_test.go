package command

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/config"
	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// shown is the output of --show-config, without its padding.
func (p *project) shown(command string, args ...string) string {
	p.Helper()
	return regexp.MustCompile(` +#`).ReplaceAllString(p.expect(0, append([]string{command, "--show-config"}, args...)...).stdout, " #")
}

func TestPrecedenceAndOrigins(t *testing.T) {
	p := newProject(t)
	p.write("shakedown.yaml", `profile: night
profiles:
  night: {profile: deep, workers: 2, confirmations: 3, failOn: info, seed: 1}
confirmations: 4
failOn: Low
seed: 2
specRevision: 2025-11-25
timeoutMs: 9e2
allowTools: [a]
denyTools: b
env: {A: 1, B: 2}
coverageFeedback: no
`)
	p.env = []string{"MCP_WRINGER_FAIL_ON=high", "SHAKEDOWN_FAIL_ON=medium", "SHAKEDOWN_SEED=3", `MCP_WRINGER_SKIP_RULES=["ping.*"]`}
	p.holds(p.shown("run", "--seed", "18446744073709551615", "--timeout", "2", "--allow-tool", "c", "--deny-tool", "d", "--env", "B=hidden"),
		`restartPolicy: "on-failure" # default`, "cases: 200000 # profile deep", "workers: 2 # shakedown.yaml:3:26", "confirmations: 4 # shakedown.yaml:4:1",
		`failOn: "medium" # SHAKEDOWN_FAIL_ON`, "seed: 18446744073709551615 # --seed", `specRevision: "2025-11-25" # shakedown.yaml:7:1`,
		`skipRules: ["ping.*"] # MCP_WRINGER_SKIP_RULES`, "timeout: 2 # --timeout", "timeoutMs: null", "coverageFeedback: false # shakedown.yaml:12:1",
		`allowTools: ["c"] # --allow-tool`, `denyTools: ["b","d"]`, `env: ["A=[redacted]","B=[redacted]"]`)
	p.holds(p.shown("run", "--profile", "standard"), "cases: 20000 # profile standard", "workers: 1 # default", "timeoutMs: 900 #")
	p.holds(p.shown("run", "--config", "none"), "confirmations: 2 # default")
}

func TestAMisspeltVariableIsNamed(t *testing.T) {
	p := newProject(t)
	p.env = []string{"SHAKEDOWN_FAILON=low", "SHAKEDOWN_SEED=3", "SHAKEDOWN_CONFIG=none", "SHAKEDOWN_TEAM_NAME=ours"}
	notes := p.expect(0, "run", "--show-config").stderr
	p.holds(notes, "SHAKEDOWN_FAILON is not used; did you mean SHAKEDOWN_FAIL_ON?")
	p.lacks(notes, "SEED", "CONFIG", "TEAM_NAME")
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	p := newProject(t)
	p.write("shakedown.yaml", "url: http://127.0.0.1:1/mcp\nallowNonLoopback: true\nallowTools: wipe\nheaders: {Authorization: Bearer abcdefgh}\n")
	p.holds(p.shown("run"), `headers: ["Authorization: [redacted]"]`, "allowNonLoopback: true")
	p.holds(p.shown("run", "--url", "http://127.0.0.1:2/mcp"), "headers: null", "allowNonLoopback: false")
	p.holds(p.shown("run", "--", "server"), "url: null", `command: ["server"] # the command line`)

	p.write("shakedown.yaml", "allowNonLoopback: true\nallowTools: wipe\nheaders: {Authorization: Bearer abcdefgh}\n")
	p.write("r.json", `{"formatVersion": 1, "specRevision": "2025-11-25", "target": {"url": "http://127.0.0.1:2/mcp", "environmentNames": []},
		"scenario": {"formatVersion": 1, "id": "x", "specRevision": "2025-11-25", "steps": [{"type": "send", "message": {}}]}}`)
	p.holds(p.shown("replay", "r.json"), "headers: null", "allowNonLoopback: false", "allowTools: null")
	p.holds(p.shown("replay", "r.json", "--trust"), "allowNonLoopback: true")
}

func TestBadConfigsNameThePlace(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	p := newProject(t)
	for text, want := range map[string]string{
		"seed: 1\nalowTools: [a]":       `shakedown.yaml:2:1: unknown key "alowTools"; did you mean "allowTools"?`,
		"report-dir: x":                 `did you mean "reportDirectory"?`,
		"cases: many":                   `shakedown.yaml:1:8: cases must be a whole number`,
		"seed: 18446744073709551616":    `seed must be a whole number`,
		"failOn: severe":                `shakedown.yaml:1:9: failOn must be one of high, medium, low, info, not "severe"`,
		"timeout: soon":                 `shakedown.yaml:1:1: timeout: write a positive number`,
		"profile: quik":                 `shakedown.yaml:1:1: unknown profile "quik"; did you mean "quick"?`,
		"url: [a]":                      `url must be text, not a list`,
		"env: {A: '${NOT_SET}'}":        `NOT_SET is not set`,
		"generators: {tool-arg: 5}":     `shakedown.yaml:1:14: unknown generator "tool-arg"; did you mean "tool-args"?`,
		"generators: {tool-args: lots}": `a weight must be a whole number`,
		"reporters: [htm]":              `unknown reporter "htm"; did you mean "html"?`,
		"severities: {crash.*: worst}":  `unknown severity "worst"`,
		"severities: {crash.exit: low}": `unknown rule "crash.exit"`,
		"examples: {echo: [hello]}":     `the arguments of echo must be a map`,
		"formatVersion: 2":              `upgrade it`,
		"formatVersion: one":            `formatVersion must be 1`,
		"mcpServers: {}":                `pass it with --mcp-config`,
		"- a":                           `a config must be a map`,
	} {
		p.write("shakedown.yaml", text)
		p.holds(p.expect(2, append([]string{"run", "--"}, labWords()...)...).stderr, want)
	}
}

func TestConfigDrivesARun(t *testing.T) {
	p := newProject(t)
	p.write("service/shakedown.yaml", "command: "+jsonvalue.Text(labWords(schemaDefect, lowDefect, crashDefect))+`
seed: 1
cases: 100
confirmations: 1
reportDirectory: out
rules: [tools.output-schema-honoured, jsonrpc.method-not-found]
severities: {"tools.*": low, jsonrpc: off}
reporters: [junit]
generators: [{name: tool-args, weight: 3}]
`)
	p.holds(p.expect(0, "run", "-c", "service/shakedown.yaml").stdout, "\n1 low · ")
	p.lacks(p.read("service/out/run.json"), "ListResourcesRequest")
	if files := p.files(); !slices.Contains(files, "service/out/junit.xml") || slices.Contains(files, "service/out/report.html") {
		t.Errorf("only junit.xml was chosen, but the files are %v", files)
	}
}

func TestExamplesReachTheServer(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	p := newProject(t)
	p.write("shakedown.yaml", "rules: [crash.*]\ngenerators: [tool-args]\nexamples:\n  echo: {text: from the config}\n  ecko: {text: lost}\n")
	e := p.expect(0, slices.Concat(smallRun(), []string{thisProgram(), "wrap", "--journal", "seen.jsonl", "--"}, labWords())...)
	p.holds(p.read("seen.jsonl"), "from the config")
	p.holds(e.stderr, `shakedown.yaml:5:3: examples: unknown tool "ecko"; did you mean "echo"?`)
}

func TestMisspeltFlagsAndTools(t *testing.T) {
	p := newProject(t)
	p.holds(p.expect(2, "run", "--alow-tool", "x").stderr, "did you mean --allow-tool?")
	e := p.expect(0, append([]string{"run", "--dry-run", "--deny-tool", "ecko", "--deny-tool", "other_servers_tool", "--allow-tool", "wipe", "--"}, labWords()...)...)
	p.holds(e.stderr, `--deny-tool ecko matches no tool; did you mean "echo"?`)
	p.lacks(e.stderr, "other_servers_tool", "wipe")
}

func TestInit(t *testing.T) {
	p := newProject(t)
	p.expect(0, append([]string{"init", "--"}, labWords()...)...)
	p.holds(p.expect(0, "inspect").stdout, "shakedown-lab")
	starter := p.read("shakedown.yaml")
	p.holds(p.expect(2, "init").stderr, "exists already")
	p.holds(p.expect(2, "init", "--out", "shakedown.yaml").stderr, "exists already")
	if p.read("shakedown.yaml") != starter {
		t.Error("init overwrote the config")
	}
	p.expect(0, "init", "--out", "ci/shakedown.json", "--url", "http://127.0.0.1:1/mcp")
	p.write("all.yaml", regexp.MustCompile(`(?m)^# ( .*|\w+:.*)$`).ReplaceAllString(starter, "$1"))
	p.env = []string{"API_KEY=k"}
	p.holds(p.shown("run", "-c", "all.yaml"), "get_weather", "shakedown-baseline.json")
	for _, name := range []string{"all.yaml", "ci/shakedown.json"} {
		p.requireFitsSchema(filepath.Join(p.dir, name))
	}
	if validate(p.read(localSchema), `{"alowTools": []}`) == nil || validate(p.read(localSchema), `{"cases": "many"}`) == nil {
		t.Error("the schema accepts a bad config")
	}
}

func (p *project) requireFitsSchema(path string) {
	tree, err := textfile.ReadTree(path)
	if err == nil {
		err = validate(p.expect(0, "init", "--schema").stdout, jsonvalue.Text(tree.Value()))
	}
	if err != nil {
		p.Errorf("%s: %v", path, err)
	}
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	schema, err := config.Schema(configKeys(fullRoot()))
	if err != nil {
		t.Fatal(err)
	}
	requireCurrent(t, config.SchemaFile, string(schema))
}

func TestOtherToolsFilesLoadAsTheyAre(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	samples := shareddata.Path(t, "interop/samples")
	p := newProject(t)
	for name, want := range map[string]string{
		"mcp-wringer.config.json": `profile: "quick"`, "readme-coverage.config.json": `coverage: "node-v8"`, "doc-plugin.config.json": "my-plugin.mjs",
	} {
		path := filepath.Join(samples, "mcp-wringer", name)
		p.holds(p.shown("run", "--config", path), want)
		p.requireFitsSchema(path)
	}
	p.expect(0, "replay", filepath.Join(samples, "mcp-wringer", "tools-list-2026.repro.json"), "--", thisProgram(), "lab")

	sample, err := os.ReadFile(filepath.Join(samples, "mcp-fuzzer", "mcp-fuzzer.yml"))
	if err != nil {
		t.Fatal(err)
	}
	p.write("mcp-fuzzer.yml", string(sample))
	p.holds(p.shown("fuzz"), `url: "http://localhost:8000/mcp/"`, `phase: "aggressive"`, "runsPerType: 5 # mcp-fuzzer.yml")
	p.write("mcp-fuzzer.yml", strings.Replace(string(sample), "http://localhost:8000/mcp/", labURL(t), 1))
	p.holds(p.expect(0, "fuzz", "--runs", "1", "--runs-per-type", "1", "--spec", "2025-11-25").stderr, "have no effect here: log_level")
}

func TestRulesAndGeneratorsOfMCPWringer(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	p := newProject(t)
	words := labWords(schemaDefect, lowDefect)
	p.write("mcp-wringer.config.json", jsonvalue.Text(map[string]any{"command": words[0], "args": words[1:], "seed": "7", "cases": 18, "transport": "stdio",
		"generators": []any{map[string]any{"name": "schema-valid", "weight": 2}, map[string]any{"name": "tool-args", "options": map[string]any{}}},
		"reporters":  []any{map[string]any{"name": "console"}, map[string]any{"name": "sarif", "enabled": true}},
		"oracles":    []any{map[string]any{"name": "error-code", "severityOverrides": map[string]any{"error-code.unexpected-code": "high"}}}}))
	e := p.expect(1, "run")
	p.holds(e.stdout, "jsonrpc.method-not-found", "seed 7")
	p.lacks(e.stdout, "tools.output-schema-honoured")
}

func TestServerFromAClientsFile(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	const inFile, asked = "written-in-the-file", "typed-at-the-prompt"
	p := newProject(t)
	p.write(".vscode/mcp.json", `{ // servers
		"inputs": [{"id": "lab-word", "password": true}],
		"servers": {"other": {"url": "http://127.0.0.1:1"}, "lab": {"type": "stdio", "command": "${env:PROGRAM}", "args": `+jsonvalue.Text(labWords(schemaDefect)[1:])+`,
			"env": {"API_KEY": "`+inFile+`", "WORD": "${input:lab-word}"},},}}`)
	p.holds(p.expect(2, "inspect", "--mcp-config", ".vscode/mcp.json").stderr, "choose one with --server: other, lab")
	p.holds(p.expect(2, "inspect", "--server", "lab").stderr, "mcp.json:3:", "PROGRAM is not set", "export LAB_WORD")
	p.env = []string{"PROGRAM=" + thisProgram(), "LAB_WORD=" + asked}
	p.holds(p.expect(2, "inspect", "--server", "lab", "--", "x").stderr, "two servers")
	p.expect(1, smallRun("--server", "lab", "--rule", "tools.output-schema-honoured")...)
	replayed := 0
	for _, name := range p.files() {
		if strings.HasPrefix(name, ".shakedown") {
			p.lacks(p.read(name), inFile, asked)
		}
		if strings.HasSuffix(name, ".repro.json") {
			replayed++
			p.holds(p.expect(1, "replay", name).stderr, "recurred")
			stranger := &project{T: t, dir: p.dir, home: t.TempDir(), env: p.env}
			p.holds(stranger.expect(2, "replay", name).stderr, "--trust")
		}
	}
	if replayed == 0 {
		t.Error("no reproducer was written")
	}
}
