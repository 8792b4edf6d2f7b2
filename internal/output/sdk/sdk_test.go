package sdk

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func TestTheInstallationTellsTheSDK(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its programs are scripts")
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"bin/node": "", "bin/npx": "", "bin/uv": "", "bin/go": "", "bin/other": "",
		"one/dist/index.js": "#!/usr/bin/env node\n",
		"one/node_modules/@modelcontextprotocol/sdk/package.json":     `{"version": "1.32.3"}`,
		"both/node_modules/@modelcontextprotocol/sdk/package.json":    `{"version": "1.26.0"}`,
		"both/node_modules/@modelcontextprotocol/server/package.json": `{"version": "2.6.0"}`,
		"both/app/package.json": `{"dependencies": {"@modelcontextprotocol/server": "^2"}}`,
		"both/app/a.js":         "", "both/a.js": "", "both/app/node_modules/old/a.js": "",
		"both/app/node_modules/old/package.json": `{"dependencies": {"@modelcontextprotocol/sdk": "^1"}}`,
		"py/a.py":                                "", "py/.venv/bin/python3.12": "", "py/.venv/bin/notes": "#!/py/.venv/bin/python\n",
		"py/.venv/lib/python3.12/site-packages/mcp-2.4.1.dist-info/METADATA":       "",
		"py/.venv/lib/python3.12/site-packages/mcp_types-9.0.0.dist-info/METADATA": "",
		"go/go.mod": "require " + goModule + " v1.9.1\n", "go/cmd/main.go": "",
	} {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // the write fails without it
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	for line, want := range map[string]string{
		"node --no-warnings one/dist/index.js": "TypeScript 1.32.3", "one/dist/index.js": "TypeScript 1.32.3",
		"node both/app/a.js": "TypeScript 2.6.0", "node both/a.js": "", "npx -y notes": "",
		"node both/app/node_modules/old/a.js": "TypeScript 1.26.0",
		"py/.venv/bin/python3.12 -m notes":    "Python 2.4.1", "py/.venv/bin/notes": "Python 2.4.1", "uv run py/a.py": "Python 2.4.1",
		"go run ./go/cmd": "Go 1.9.1", "other one/dist/index.js": "", "missing": "",
	} {
		got := ""
		if sdk := recognize(target.Spec{Command: strings.Fields(line), Dir: dir}); sdk != nil {
			got = sdk.Name + " " + sdk.Version
		}
		if got != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}

func TestAFindingIsTheSDKsOnlyWhereAHelloServerShowedIt(t *testing.T) {
	releases := []release{
		{SDK: "A", Version: "1.9.0", Findings: map[string]string{"old": "r.old", "lasting": "r.lasting"}},
		{SDK: "A", Version: "1.12.3", Findings: map[string]string{"lasting": "r.lasting"}, Passed: []string{"r.old"}},
		{SDK: "B", Version: "1.10.0", Findings: map[string]string{"own": "r.own"}},
	}
	for version, want := range map[string]string{
		"1.9.4": "[old lasting] [old] 1.12.3", "1.10.0": "[lasting] [] ", "1.12.0": "[lasting] [] ",
		"1.8.0": "[] [] ", "1.13.0": "[] [] ", "nonsense": "[] [] ",
	} {
		r := &report.Report{SDK: &report.SDK{Name: "A", Version: version}, FailOn: rule.Low, Own: true}
		for _, id := range []string{"old", "lasting", "own"} {
			r.Findings = append(r.Findings, &rule.Finding{ID: id, RuleID: "r." + id, Severity: rule.Low})
		}
		attribute(r, releases)
		var excused []string
		for _, f := range r.Findings {
			if !r.Fails(f) {
				excused = append(excused, f.ID)
			}
		}
		if got := fmt.Sprint(excused, r.SDK.Mended, " ", r.SDK.MendedIn); got != want {
			t.Errorf("%s: %q, want %q", version, got, want)
		}
	}
}

func TestTheTableIsInOrder(t *testing.T) {
	var releases []release
	if err := json.Unmarshal(releasesText, &releases); err != nil || len(releases) == 0 {
		t.Fatalf("%d releases, %v", len(releases), err)
	}
	for i, r := range releases[1:] {
		if before := releases[i]; before.SDK == r.SDK && semver.Compare("v"+before.Version, "v"+r.Version) >= 0 {
			t.Errorf("%s %s comes after %s", r.SDK, r.Version, before.Version)
		}
	}
}
