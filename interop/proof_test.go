package interop

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

func TestInjectionsOnRealSQLiteShellAndFiles(t *testing.T) {
	t.Parallel()
	jail, server := newJail(t), must(peers.PythonScript("servers/injectable.py", peers.PythonPackages...))(t)
	// The sandbox is on, so this also shows that canaries and the listener can be reached from inside it.
	// The server works in scratch/, so that the canaries lie outside its folder.
	o := campaign(t, jail, "run", slices.Concat([]string{"--rule", "injection.*", "--spec", "2025-11-25", "--cases", "150", "--confirmations", "1", "--sandbox",
		"--cwd", jail.Scratch(), "--"}, server)...)
	got := map[string]string{}
	for _, f := range o.Findings {
		got[f.Tool+" "+f.RuleID] = f.Severity
	}
	want := map[string]string{
		"user_by_name injection.sql": "high", "users_like injection.sql": "high", "user_by_number injection.sql": "high", "users_where injection.sql": "info",
		"page injection.path-traversal": "high", "any_file injection.path-traversal": "info",
		"shout injection.command": "high", "add_up injection.code": "high", "preview injection.ssrf": "high", "fetch injection.ssrf": "info",
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %v\n%s", got, o.Stdout)
	}
	at := slices.IndexFunc(o.Findings, func(f finding) bool { return f.Tool == "page" })
	if replay := inJail(t, jail, "replay", filepath.Join(o.Dir, o.Findings[at].Reproducer)); replay.Code != 1 {
		t.Errorf("a later run's replay exited %d: %s", replay.Code, replay.Stderr)
	}
}

func TestSandboxedServerIsReachedAtItsURL(t *testing.T) {
	o := campaign(t, newJail(t), "run", slices.Concat([]string{"--sandbox", "--cases", "100", "--rule", "crash.*", "--url", jailURL, "--"}, hello(t, "go-sdk"), []string{"http", peers.Port})...)
	var run struct{ Cases int }
	if readJSON(t, filepath.Join(o.Dir, "run.json"), &run); run.Cases == 0 || o.Code != 0 {
		t.Errorf("exit %d\n%s", o.Code, o.Stdout)
	}
}

func TestCoverageIsReported(t *testing.T) {
	for _, provider := range peers.CoverageProviders {
		o := campaign(t, newJail(t), "run", slices.Concat([]string{"--coverage", provider, "--cases", "100", "--rule", "crash.*", "--spec", "2025-11-25", "--"},
			must(peers.Quote(provider))(t))...)
		var run struct {
			Coverage struct {
				LinesReached int
				Files        []struct{ File string }
			}
		}
		if readJSON(t, filepath.Join(o.Dir, "run.json"), &run); run.Coverage.LinesReached < 5 || len(run.Coverage.Files) != 1 {
			t.Errorf("%s: want lines of the server's own file only, got %+v", provider, run.Coverage)
		}
	}
}

func TestJavaScriptPlugin(t *testing.T) {
	plugin := must(peers.NodeScript("../examples/plugin/house-rules.mjs", peers.NodePackages...))(t)[1]
	o := campaign(t, newJail(t), "run", "--plugin", plugin, "--rule", "house.*", "--cases", "100", "--spec", "2025-11-25", "--", shakedown(t), "lab")
	if !o.has("house.blank-result") {
		t.Error(o.Stdout)
	}
}
