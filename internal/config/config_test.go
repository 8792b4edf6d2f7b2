package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/rule"
)

// load reads a file that lies in a folder of its own, under a command line.
func load(t *testing.T, text, line string) (*Config, *pflag.FlagSet, error) {
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.Int("cases", 0, "")
	flags.Bool("allow-non-loopback", false, "")
	flags.String("profile", "quick", "")
	flags.String("report-dir", "", "a `folder`")
	flags.StringArray("env", nil, "`NAME=VALUE`")
	for _, name := range []string{"url", "spec", "cwd"} {
		flags.String(name, "", "")
	}
	for _, name := range []string{"header", "allow-tool", "deny-tool"} {
		flags.StringArray(name, nil, "")
	}
	t.Chdir(t.TempDir())
	_ = os.Mkdir("project", 0o700) // the write fails without it
	path := filepath.Join("project", "shakedown.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := flags.Parse(strings.Fields(line)); err != nil {
		t.Fatal(err)
	}
	url, _ := flags.GetString("url")
	c, err := Load(Request{Keys: Keys(flags), Flags: flags, Path: path, URL: url, Named: url != ""})
	return c, flags, err
}

func TestSourcesSetFlags(t *testing.T) {
	const (
		profiles = "profiles: {night: {profile: deep, cases: 7}}\n"
		granted  = "url: http://127.0.0.1:1/\nheaders: {A: b}\nallowNonLoopback: true"
	)
	for _, c := range []struct{ name, file, variable, line, flag, want string }{
		{"the file", "cases: 1", "", "", "cases", "1"},
		{"a variable over the file", "cases: 1", "SHAKEDOWN_CASES=2", "", "cases", "2"},
		{"a flag over both", "cases: 1", "SHAKEDOWN_CASES=2", "--cases 3", "cases", "3"},
		{"mcp-wringer's variable", "cases: 1", "MCP_WRINGER_CASES=4", "", "cases", "4"},
		{"a profile", profiles, "", "--profile night", "cases", "7"},
		{"and its budget", profiles, "", "--profile night", "profile", "deep"},
		{"the file over a profile", profiles + "cases: 1", "", "--profile night", "cases", "1"},
		{"leading zeros", `cases: "010"`, "", "", "cases", "10"},
		{"an exponent", "cases: 2e3", "", "", "cases", "2000"},
		{"yes", "allowNonLoopback: Yes", "", "", "allow-non-loopback", "true"},
		{"a date stays text", "specRevision: 2025-11-25", "", "", "spec", "2025-11-25"},
		{"paths start at the file", "reportDirectory: out", "", "", "report-dir", filepath.Join("project", "out")},
		{"so does the server", "command: node a.js", "", "", "cwd", "project"},
		{"maps merge by name", "env: {A: 1, B: 1}", "", "--env B=2", "env", "[A=1,B=2]"},
		{"denials add up", "denyTools: a", "", "--deny-tool b", "deny-tool", "[a,b]"},
		{"permissions do not", "allowTools: a", "", "--allow-tool b", "allow-tool", "[b]"},
		{"variables are filled in", `env: {A: "${V}${env:V}$V${V:-x}"}`, "V=1", "", "env", "[A=11$V${V:-x}]"},
		{"its URL gets the header", granted, "", "--url http://127.0.0.1:1/", "header", "[A: b]"},
		{"another does not", granted, "", "--url http://127.0.0.1:2/", "header", "[]"},
		{"nor the permission", granted, "", "--url http://127.0.0.1:2/", "allow-non-loopback", "false"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if name, value, set := strings.Cut(c.variable, "="); set {
				t.Setenv(name, value)
			}
			_, flags, err := load(t, c.file, c.line)
			if got := flags.Lookup(c.flag).Value.String(); err != nil || got != c.want {
				t.Errorf("--%s is %s, want %s; %v", c.flag, got, c.want, err)
			}
		})
	}
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	for file, want := range map[string]string{
		"cases: 1\nalowTools: a":       `shakedown.yaml:2:1: unknown key "alowTools"; did you mean "allowTools"?`,
		"report-dir: out":              `did you mean "reportDirectory"?`,
		"cases: many":                  `shakedown.yaml:1:8: cases must be a whole number`,
		"specRevision: 2025-01-01":     "must be one of",
		"profile: quik":                `did you mean "quick"?`,
		"mcpServers: {}":               "--mcp-config",
		"formatVersion: 2":             "upgrade",
		"env: {A: '${NO_SUCH_NAME}'}":  "NO_SUCH_NAME is not set",
		"generators: {a: -1}":          "a weight must be",
		"links: {a: {does: eat}}":      "use one of read, create",
		"links: {a: {take: {}}}":       `did you mean "takes"?`,
		"links: {a: {takes: {b: []}}}": "TOOL or TOOL.MEMBER",
		"links: {a: read}":             "links: a",
		"severities: {a: awful}":       "or off",
	} {
		if _, _, err := load(t, file, ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", file, err, want)
		}
	}
}

func TestChoicesWithoutAFlagReachTheRun(t *testing.T) {
	c, _, err := load(t, `
command: node "my server.js"
generators: {a: 5, b: 0}
severities: {"x.*": high, x.two: off}
examples: {get: [{id: 1}]}`, "")
	if err != nil {
		t.Fatal(err)
	}
	var options campaign.Options
	options.Generators = []extend.Generator{{Name: "a", Weight: 1}, {Name: "b", Weight: 1}}
	options.Rules = []*rule.Rule{{ID: "x.one"}, {ID: "x.two"}, {ID: "y.one"}}
	if err := c.Apply(&options, nil); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%q %d %d %v %v %v", c.Command, len(options.Generators), options.Generators[0].Weight,
		options.Severities, options.SkipRules, options.Examples)
	if want := `["node" "my server.js"] 1 5 map[x.one:high] [x.two] map[get:[map[id:1]]]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
