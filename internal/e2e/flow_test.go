//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var historyless = []string{"null-arguments-crash", "output-breaks-schema", "unknown-method-code-zero", "resources-null", "notification-answered"}

func (w workdir) ids(dir string) (ids []string) {
	for _, f := range w.findings(dir) {
		ids = append(ids, f.RuleID+" "+f.ID)
	}
	return ids
}

func TestSeedFixesTheRunAndIDsSurviveSeedsWorkersAndShards(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	w := newWorkdir(t)
	run := func(dir, flags string) {
		if !*labtest.Long {
			flags += " --cases 300 --rule crash.* --rule tools.output* --rule jsonrpc.method* --rule jsonrpc.notif* --rule resources.list*"
		}
		w.run(onLab("run --spec 2025-11-25 --cases 600 --confirmations 1 --report-dir "+dir+" "+flags, historyless...)...)
	}
	run("first", "--seed 1")
	run("again", "--seed 1")
	if !bytes.Equal(w.read("first/findings.json"), w.read("again/findings.json")) {
		t.Errorf("one seed gave two results:\n%s\n%s", w.read("first/findings.json"), w.read("again/findings.json"))
	}
	run("other-seed", "--seed 2")
	run("two-workers", "--seed 1 --workers 2")
	for shard := 1; shard <= 4; shard++ {
		run(fmt.Sprint("s", shard), fmt.Sprintf("--seed 1 --shard %d/4 --corpus-dir s%[1]d/corpus", shard))
	}
	w.expect(1, "crash.process-exit", "merge", "s1", "s2", "s3", "s4", "--report-dir", "merged")
	kept, _ := filepath.Glob(filepath.Join(w.dir, "s[1-4]", "corpus", "*.json"))
	for _, entry := range kept {
		_, name, _ := strings.Cut(entry, "/corpus/")
		w.read(filepath.Join("merged", "corpus", name))
	}
	if len(kept) == 0 {
		t.Error("no shard kept a corpus")
	}
	want := w.ids("first")
	if len(want) != len(historyless) {
		t.Errorf("%d defects gave the findings %q", len(historyless), want)
	}
	for _, dir := range []string{"other-seed", "two-workers", "merged"} {
		if got := w.ids(dir); !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", dir, got, want)
		}
	}
	w.expect(1, "recurred", "replay", filepath.Join("merged", w.findings("merged")[0].Reproducer))
	w.expect(2, "shard 3/4 is missing", "merge", "s1", "s2", "s4")
	w.expect(2, "is not a shard", "merge", "first")
	run("s3", "--seed 9 --shard 3/4")
	w.expect(2, "s3 has seed 9", "merge", "s1", "s2", "s3", "s4")
}

func TestReplayTellsRecurringFromGoneOnAnyTarget(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	w := newWorkdir(t)
	w.expect(1, "tools.output-schema-honoured", onLab("run --spec 2025-11-25 --cases 20 --report-dir r", "output-breaks-schema")...)
	file := filepath.Join("r", w.findings("r")[0].Reproducer)
	var trace struct {
		Events []struct{ Channel, Data string }
	}
	if err := json.Unmarshal([]byte(w.expect(1, "recurred", "replay", file).stdout), &trace); err != nil || len(trace.Events) < 4 {
		t.Errorf("stdout is not the trace: %v, %v", err, trace)
	}
	w.expect(0, "did not recur", onLab("replay "+file)...)
	w.expect(1, "recurred", "replay", file, "--url", labtest.Target(t, transport.Streamable, lab.Options{Defects: []string{"output-breaks-schema"}}).URL)
	w.expect(2, "denied by --deny-tool", "replay", file, "--deny-tool", "count_*")

	stranger := workdir{t, t.TempDir()}
	stranger.write("theirs.json", w.read(file))
	stranger.expect(2, "--trust", "replay", "theirs.json")
	stranger.expect(1, "recurred", "replay", "theirs.json", "--trust")
	w.write("edited.json", bytes.Replace(w.read(file), []byte("serve-lab"), []byte("other"), 1))
	w.expect(2, "--trust", "replay", "edited.json")
}

func TestMinimizeDropsWhatDoesNotMatter(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	w := newWorkdir(t)
	w.expect(1, "crash.process-exit", onLab("run --spec 2025-11-25 --cases 400 --rule crash.* --report-dir r", "null-arguments-crash")...)
	padded, err := reproducer.Read(filepath.Join(w.dir, "r", w.findings("r")[0].Reproducer))
	if err != nil {
		t.Fatal(err)
	}
	want := len(padded.Scenario.Steps)
	for id := range 9 {
		ping := scenario.Step{Type: scenario.Send, Wait: true, Message: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":"p%d","method":"ping"}`, id)}
		padded.Scenario.Steps = slices.Insert(padded.Scenario.Steps, 2, ping)
	}
	if err := padded.Write(filepath.Join(w.dir, "long.repro.json")); err != nil {
		t.Fatal(err)
	}
	w.expect(0, fmt.Sprintf("%d steps, down from %d", want, want+9), "minimize", "long.repro.json")
	w.expect(1, "recurred", "replay", "long.minimized.repro.json")
	w.expect(1, "could not be reproduced", onLab("minimize long.repro.json")...)
}

func TestServerGetsOnlyWhatItIsGiven(t *testing.T) {
	w := newWorkdir(t)
	command := w.command(append([]string{"inspect", "--spec", "2025-11-25", "--env", "GIVEN=yes", "--reset", "echo reset >>log", "--",
		"sh", "-c", `env >>log; exec "$@"`, "sh"}, labtest.Command(lab.Options{})...)...)
	command.Env = append(command.Env, "WITHHELD=yes")
	output, err := command.Output()
	if log := string(w.read("log")); err != nil || !strings.HasPrefix(log, "reset\n") || !strings.Contains(log, "GIVEN=yes") || strings.Contains(log, "WITHHELD") {
		t.Errorf("%v\n%s", err, log)
	}
	if !strings.Contains(string(output), "marked destructive") {
		t.Errorf("inspect does not say what would be called:\n%s", output)
	}
}

func TestRestartPolicies(t *testing.T) {
	labtest.SkipUnlessLong(t)
	w := newWorkdir(t)
	starts := func(flags string, defects ...string) (int, string) {
		w.run(onLab("run --spec 2025-11-25 --rule crash.* --confirmations 1 "+flags, defects...)...)
		r, err := store.Read(filepath.Join(w.dir, store.DefaultDir))
		if err != nil {
			t.Fatal(err)
		}
		return r.ServerStarts, r.CutShort
	}
	reused, _ := starts("--cases 20")
	if fresh, _ := starts("--cases 20 --restart per-case"); fresh < 20 || reused > 5 {
		t.Errorf("%d starts per case, and %d on failure", fresh, reused)
	}
	if _, cutShort := starts("--restart never", "null-arguments-crash"); !strings.Contains(cutShort, "never") {
		t.Errorf("the run went on after the server died: %q", cutShort)
	}
	if paid, _ := starts("--cases 2000", "malformed-line-exit"); paid > 40 {
		t.Errorf("one known cause cost %d starts", paid)
	}
}

func TestNoCallableToolIsSaidFirst(t *testing.T) {
	w := newWorkdir(t)
	e := w.expect(2, "No tool was called", onLab("run --spec 2025-11-25 --cases 10 --deny-tool * --fail-if-no-tools", "unknown-method-code-zero")...)
	if strings.Index(e.stdout, "No tool was called") > strings.Index(e.stdout, "jsonrpc.method-not-found") {
		t.Errorf("the gap comes after the findings:\n%s", e.stdout)
	}
}

func TestDemoShowsFindingsAndSucceeds(t *testing.T) {
	labtest.SkipUnlessLong(t)
	newWorkdir(t).expect(0, `get_note {"note_id":‹note_id from step 1›}`, "demo", "--seed", "1", "--duration-ms", "300000")
}
