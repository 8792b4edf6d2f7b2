package interop

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var seeds = flag.Int("seeds", 0, "give the notes servers a whole standard run with each of so many seeds")

// notesDefects gives the rule for each switch of the notes servers. Those of one group do not hide each other.
var notesDefects = []map[string]string{
	{},
	{"write-lost": "state.write-lost", "delete-ignored": "state.delete-ignored", "half-done": "state.failed-call-changed",
		"value-changed": "state.value-changed", "not-idempotent": "tools.not-idempotent", "race": "concurrency.lost-update",
		"garbled": "tools.garbled-result", "option": "injection.option"},
	{"read-writes": "tools.read-only-writes", "destroys": "tools.destroys-undeclared", "paging": "tools.paging",
		"unmarked": "tools.failure-unmarked", "uncaught": "tools.handler-bug", "sql-name": "injection.sql"},
}

// mostCalls is four, unless a correct server could answer any four alike. Both exceptions need a note first. Then
// idempotence needs a read after each of two calls, and a race two writes, a read, and a later write which shows
// that the tool adds and does not overwrite.
func mostCalls(ruleID string) int {
	if ruleID == "tools.not-idempotent" || ruleID == "concurrency.lost-update" {
		return 5
	}
	return 4
}

func TestDefectsOfServersThatKeepNotes(t *testing.T) {
	for _, sdk := range peers.NotesSDKs {
		for group, defects := range notesDefects {
			defects = maps.Clone(defects)
			if sdk == "go" {
				delete(defects, "sql-name") // its database has no SQL
			}
			for seed := 1; seed <= max(1, *seeds); seed++ {
				t.Run(fmt.Sprintf("%s/group-%d/seed-%d", sdk, group, seed), func(t *testing.T) { checkNotes(t, sdk, defects, seed) })
			}
		}
	}
}

func checkNotes(t *testing.T, sdk string, defects map[string]string, seed int) {
	jail := newJail(t)
	args := []string{"--all-tools", "--seed", strconv.Itoa(seed), "--profile", "standard"}
	if *seeds == 0 {
		config := filepath.Join(jail.Dir, "only-state.yaml")
		if err := os.WriteFile(config, []byte("generators: [state]\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--config", config, "--spec", "2025-11-25", "--cases", "200", "--confirmations", "1")
		for _, group := range notesDefects {
			for _, ruleID := range group {
				args = append(args, "--rule", ruleID)
			}
		}
	}
	server := append(must(peers.Notes(sdk))(t), filepath.Join(jail.Scratch(), "notes.db"))
	result := campaign(t, jail, "run", slices.Concat(args, []string{"--"}, server, slices.Sorted(maps.Keys(defects)))...)
	for name, ruleID := range defects {
		at := slices.IndexFunc(result.Findings, func(f finding) bool { return f.RuleID == ruleID && f.Severity != "info" })
		if at < 0 {
			t.Errorf("%s did not find %s", ruleID, name)
			continue
		}
		reproducer := must(os.ReadFile(filepath.Join(result.Dir, result.Findings[at].Reproducer)))(t)
		if calls := strings.Count(string(reproducer), `"arguments"`); calls > mostCalls(ruleID) {
			t.Errorf("%s takes %d calls:\n%s", name, calls, reproducer)
		}
	}
	for _, f := range result.Findings {
		expected := slices.Contains(slices.Collect(maps.Values(defects)), f.RuleID)
		if f.Tool != "" && f.Severity != "info" && !expected {
			t.Errorf("false alarm %s: %s ← %s", f.RuleID, f.Message, f.Evidence)
		}
	}
}

func TestCoverageLeadsToAGuardedPythonDefect(t *testing.T) {
	script := filepath.Join(must(peers.Root())(t), "interop", "servers", "quote_python.py")
	server := must(peers.PythonScript(script, peers.PythonPackages...))(t)
	for _, feedback := range []bool{false, true} {
		result := campaign(t, newJail(t), "fuzz", append([]string{"--mode", "tools", "--all-tools", "--spec", "2025-11-25",
			"--cases", "600", "--duration-ms", "240000", "--rule", "crash.*", "--confirmations", "1",
			"--coverage", "python", "--coverage-feedback=" + strconv.FormatBool(feedback), "--"}, server...)...)
		if result.has("crash.process-exit") != feedback {
			t.Errorf("with feedback %v:\n%s", feedback, result.Stdout)
		}
	}
}
