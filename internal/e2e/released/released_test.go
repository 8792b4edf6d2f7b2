// Package released checks that the files which the first release wrote still open whole. Those in
// testdata are its own output, but for the paths in them. They are never written anew.
package released

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/campaign/corpus"
	"github.com/mcp-shakedown/shakedown/internal/command"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/baseline"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// whole fails for each value of the file that is not in what was read from it.
func whole(t *testing.T, path string, read any) {
	t.Helper()
	kept := must(jsonvalue.Parse(must(json.Marshal(read))))
	jsonvalue.Walk(must(jsonvalue.Parse(must(os.ReadFile(path)))), func(place []string, value any) {
		if kind := jsonvalue.Type(value); kind == "object" || kind == "array" {
			return
		}
		if got := jsonvalue.Get(kept, place...); !jsonvalue.Equal(got, value) {
			t.Errorf("%s: %s was read as %v, not %v", path, jsonvalue.Pointer(place), got, value)
		}
	})
}

func shakedown(t *testing.T, line string) (code int, output string) {
	var text bytes.Buffer
	code = command.Execute(t.Context(), strings.Fields(line), strings.NewReader(""), &text, &text)
	return code, text.String()
}

func TestReport(t *testing.T) {
	r := must(store.Read("testdata/report"))
	whole(t, "testdata/report/run.json", r)
	whole(t, "testdata/report/findings.json", store.Findings{FormatVersion: 1, Seed: r.Seed, Findings: r.Findings})
	for _, f := range r.Findings {
		if f.Scenario == nil {
			t.Errorf("%s has lost its scenario", f.ID)
		}
	}
	if !strings.Contains(r.ServerLog, "panic") {
		t.Errorf("the log is %q", r.ServerLog)
	}
}

func TestReproducers(t *testing.T) {
	for _, f := range must(store.Read("testdata/report")).Findings {
		path := filepath.Join("testdata/report", f.Reproducer)
		whole(t, path, must(reproducer.Read(path)))
	}
}

func TestBaseline(t *testing.T) {
	r := must(store.Read("testdata/report"))
	r.Baseline = nil
	must(baseline.Read("testdata/shakedown-baseline.json", false)).Compare(r)
	whole(t, "testdata/shakedown-baseline.json", map[string]any{"formatVersion": 1, "findings": r.Baseline.Known})
}

func TestCorpus(t *testing.T) {
	entries := must(corpus.Read("testdata/corpus"))["tool-args"]
	files := must(filepath.Glob("testdata/corpus/*"))
	if len(entries) != 2 {
		t.Fatalf("%d entries of %d files", len(entries), len(files))
	}
	for i, path := range files {
		whole(t, path, map[string]any{"formatVersion": 1, "generator": "tool-args", "entry": entries[i]})
	}
}

func TestEvidence(t *testing.T) {
	_, output := shakedown(t, "auth report testdata/evidence.json --format json")
	whole(t, "testdata/evidence.json", json.RawMessage(output))
}

func TestCommandsReadThem(t *testing.T) {
	for _, c := range []struct {
		line string
		code int
		says []string
	}{
		{"run --show-config --config testdata/shakedown.yaml", 0, []string{"output-breaks-schema", "shakedown.yaml:29"}},
		{"auth validate testdata/contract.yaml", 0, []string{"5 actors, 22 cases"}},
		{"report testdata/journal.jsonl", 1, []string{
			"18 messages · 2 faults", "476095 in arguments.body of create_note", "cancelled, retried (not idempotent)",
		}},
		{"report testdata/report --format markdown", 0, []string{"echo crashes the server", "In the baseline"}},
	} {
		code, output := shakedown(t, c.line)
		for _, part := range c.says {
			if code != c.code || !strings.Contains(output, part) {
				t.Errorf("%s: exit %d, want %d and %q in:\n%s", c.line, code, c.code, part, output)
			}
		}
	}
}
