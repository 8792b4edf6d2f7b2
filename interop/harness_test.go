// Package interop tests the built binary against other people's servers, each in a jail.
// It needs Linux, node, npm, uv and a python3 that every user can read; .ci/run installs them.
package interop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const jailURL = "http://127.0.0.1:" + peers.Port + "/mcp"

var buildShakedown = sync.OnceValues(peers.Shakedown)

// must turns a (value, error) pair into the value, as in must(peers.NPM("a@1"))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func shakedown(t *testing.T) string { return must(buildShakedown())(t) }

func hello(t *testing.T, sdk string) []string { return must(peers.Hello(sdk))(t) }

// reference returns the program of a reference server: everything, filesystem, memory or time.
func reference(t *testing.T, name string) string {
	if name == "time" {
		return filepath.Join(must(peers.PyPI(peers.PythonPackages...))(t), "bin", "mcp-server-time")
	}
	return filepath.Join(must(peers.NPM(peers.NodePackages...))(t), "node_modules", ".bin", "mcp-server-"+name)
}

func newJail(t *testing.T) *peers.Jail {
	jail := must(peers.NewJail())(t)
	t.Cleanup(func() { _ = jail.Close() })
	return jail
}

// inJail runs shakedown with these arguments.
func inJail(t *testing.T, jail *peers.Jail, args ...string) peers.Result {
	t.Helper()
	return must(jail.Run(5*time.Minute, append([]string{shakedown(t)}, args...)...))(t)
}

type finding struct{ ID, RuleID, Severity, Message, Method, Tool, Evidence, Reproducer string }

// outcome is a finished run, with its stored report.
type outcome struct {
	peers.Result
	Dir      string
	Findings []finding
}

// campaign runs a command such as run or conform with seed 1, and reads its findings.
func campaign(t *testing.T, jail *peers.Jail, command string, args ...string) outcome {
	t.Helper()
	o := outcome{Dir: filepath.Join(jail.Dir, "report")}
	if command == "run" {
		args = append([]string{"--duration-ms", "240000"}, args...) // cases end the run, however busy the machine
	}
	o.Result = inJail(t, jail, slices.Concat([]string{command, "--seed", "1", "--report-dir", o.Dir}, args)...)
	if o.Code > 1 {
		t.Fatalf("exit %d\n%s%s", o.Code, o.Stdout, o.Stderr)
	}
	var file struct{ Findings []finding }
	readJSON(t, filepath.Join(o.Dir, "findings.json"), &file)
	o.Findings = file.Findings
	return o
}

func (o outcome) has(ruleID string) bool {
	return slices.ContainsFunc(o.Findings, func(f finding) bool { return f.RuleID == ruleID })
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path))(t), into); err != nil {
		t.Fatal(err)
	}
}
