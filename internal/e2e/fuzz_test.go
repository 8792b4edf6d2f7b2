//go:build linux

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/transport"
)

func (w workdir) report() *report.Report {
	w.Helper()
	r, err := store.Read(filepath.Join(w.dir, store.DefaultDir))
	if err != nil {
		w.Fatal(err)
	}
	return r
}

func TestFuzzPlaysTheNumbersOfAnMCPFuzzerCommandLine(t *testing.T) {
	w := newWorkdir(t)
	var words []string
	for _, word := range labtest.Command(lab.Options{}) {
		words = append(words, shellwords.Quote(word))
	}
	e := w.expect(0, "No findings", "fuzz", "--mode", "both", "--protocol", "stdio", "--endpoint", strings.Join(words, " "),
		"--runs", "7", "--runs-per-type", "2", "--timeout", "20.5", "--allow-tool", "*", "--verbose")
	r := w.report()
	for _, table := range []struct {
		rows       []report.Statistics
		runs, size int
	}{{r.Tools, 7, 2 * (len(r.Server.Tools) - 1)}, {r.Types, 2, 2 * 14}} {
		for _, row := range table.rows {
			if row.Runs != table.runs || row.Successes+row.Refusals+row.Exceptions != row.Runs {
				t.Errorf("want %d runs: %+v", table.runs, row)
			}
		}
		if len(table.rows) < table.size {
			t.Errorf("%d rows, want at least %d", len(table.rows), table.size)
		}
	}
	if !regexp.MustCompile(`(?s)Tool +Phase +Runs +Success +Refusals +Exceptions\n.*\necho +realistic +7 +100\.0% +0 +0\n +success +\{"text":"a"\}\n.*\nTotal .*\nProtocol type .*\nTotal `).MatchString(e.stdout) {
		t.Errorf("the tables are wrong:\n%s", e.stdout)
	}
}

func TestFuzzSelectsOneToolOrType(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	w := newWorkdir(t)
	address := labtest.Target(t, transport.Streamable, lab.Options{}).URL
	for _, name := range strings.Fields(`InitializeRequest ProgressNotification CancelNotification ListResourcesRequest ReadResourceRequest SubscribeRequest
		UnsubscribeRequest SetLevelRequest CreateMessageRequest ListPromptsRequest GetPromptRequest ListRootsRequest CompleteRequest GenericJSONRPCRequest SamplingMessage`) {
		e := w.expect(0, "5 cases", "fuzz", "--mode", "protocol", "--protocol-type", name, "--phase", "realistic", "--protocol", "http", "--endpoint", address)
		if r := w.report(); len(r.Types) != 1 || len(r.Tools) != 0 || strings.Contains(e.stdout, "No tool was called") {
			t.Errorf("%s:\n%s", name, e.stdout)
		}
	}
	w.expect(1, "make_banner crashes", onLab("fuzz --tool make_* --phase aggressive --cases 200 --spec 2025-11-25", "long-text-crash")...)
	if r := w.report(); len(r.Tools) != 1 || r.Tools[0].Exceptions == 0 || r.Tools[0].Examples["exception"] == "" || len(r.Types) != 0 {
		t.Errorf("want one row, with an exception: %+v %+v", r.Tools, r.Types)
	}
}

func TestFuzzRefusesWhatMakesNoSense(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	w := newWorkdir(t)
	for flags, says := range map[string]string{
		"--mode everything": "use tools, protocol", "--phase gentle": "use realistic", "--runs 0": "from 1", "--protocol pigeon": "use stdio",
		"--protocol-type Nope": "CompleteRequest", "--mode tools --protocol-type PingRequest": "--mode protocol", "--mode prompts --tool a": "--mode tools",
		"--protocol http --endpoint server": "does not fit", "--endpoint server": "named twice", "--tool nope --runs 1": "no tool matches",
		"--tool wipe --runs 1": "--allow-tool wipe", "--protocol-type PingRequest --spec 2026-07-28": "has no PingRequest",
	} {
		w.expect(2, says, onLab("fuzz "+flags)...)
	}
	w.expect(0, "--sandbox", onLab("fuzz --tool echo --runs 1 --no-network --stateful --log-level INFO")...)
}
