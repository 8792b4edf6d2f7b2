//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
)

func TestACrashThatQuotesASecretHidesItAndReplaysWithAnother(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	w := newWorkdir(t)
	const script = `"$@" 2>/dev/null || printf 'panic: bad key %s\n' "$API_KEY" >&2; exit 2`
	run := func(key, dir string) string {
		w.expect(1, "crash.process-exit", append([]string{"run", "--spec", "2025-11-25", "--cases", "400", "--rule", "crash.*", "--seed", "1",
			"--report-dir", dir, "--env", "API_KEY=" + key, "--", "sh", "-c", script, "sh"}, labtest.Command(lab.Options{Defects: []string{"null-arguments-crash"}})...)...)
		return filepath.Join(dir, w.findings(dir)[0].Reproducer)
	}
	file := run("Zq7PLANTED9x", "a")
	if bytes.Contains(append(w.read("a/findings.json"), w.read(file)...), []byte("PLANTED")) {
		t.Errorf("the key is in the cause %q", w.findings("a")[0].Cause)
	}
	w.expect(1, "recurred", "replay", file, "--env", "API_KEY=another-key-altogether")
}

func TestAFindingWhoseStoredCauseWasMaskedStillRecurs(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	w := newWorkdir(t)
	w.expect(1, "tools.output-schema-honoured", onLab("run --spec 2025-11-25 --cases 20 --rule tools.output-schema-honoured --report-dir r", "output-breaks-schema")...)
	stored := w.read(filepath.Join("r", w.findings("r")[0].Reproducer))
	w.write("masked.json", bytes.Replace(stored, []byte(`"cause": "`), []byte(`"cause": "[redacted]`), 1))
	w.expect(1, "recurred", "replay", "masked.json")
}

func TestAReproducerCannotChangeAnotherLocalService(t *testing.T) {
	w := newWorkdir(t)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other service got a %s", r.Method) }))
	defer other.Close()
	for _, method := range []string{http.MethodDelete, http.MethodPost} {
		w.write("theirs.json", fmt.Appendf(nil, `{"formatVersion": 1, "specRevision": "2025-11-25", "target": {"environmentNames": []},
			"scenario": {"formatVersion": 1, "id": "a", "specRevision": "2025-11-25", "steps": [{"type": "fetch", "method": %q, "url": %q}]}}`, method, other.URL))
		w.expect(2, "a fetch step may GET", onLab("replay theirs.json")...)
	}
}

func TestShardsOfOtherRevisionsAreNotMerged(t *testing.T) {
	w := newWorkdir(t)
	w.expect(0, "No findings", onLab("run --rule crash.* --cases 10 --shard 1/2 --spec 2025-11-25 --report-dir a")...)
	w.expect(0, "No findings", onLab("run --rule crash.* --cases 10 --shard 2/2 --spec 2025-06-18 --report-dir b")...)
	w.expect(2, "b has the revisions 2025-06-18", "merge", "a", "b")
}
