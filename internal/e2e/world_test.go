//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
)

func needsConfinement(t *testing.T) {
	if err := sandbox.Check(sandbox.Rules{}); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
}

const briefRun = "run --seed 1 --cases 40 --spec 2025-11-25 --duration-ms 60000 "

func TestReplayBringsItsWorldAlong(t *testing.T) {
	w := newWorkdir(t)
	w.expect(1, "⇢ GET api.weather.test/forecast?city=", onLab(briefRun+"--rule upstream.* --upstream fake", "failed-request-hidden")...)
	reproducer := filepath.Join(store.DefaultDir, w.findings(store.DefaultDir)[0].Reproducer)
	w.expect(1, "recurred: get_forecast hides a failed request", "replay", reproducer)
	w.expect(1, "recurred", onLab("replay "+reproducer, "failed-request-hidden")...)
}

func TestTheLabsArgumentsThatGetLost(t *testing.T) {
	w := newWorkdir(t)
	for defect, title := range map[string]string{
		"argument-ignored": "get_local_forecast seems to ignore district",
		"false-dropped":    "get_sea_forecast drops false for tides",
	} {
		w.expect(1, title, onLab(briefRun+"--rule upstream.* --upstream fake --fail-on info", defect)...)
	}
}

func TestConfigPinsAnAnswer(t *testing.T) {
	w := newWorkdir(t)
	w.write("shakedown.yaml", []byte("upstream: fake\nupstreamAnswers:\n  - {url: api.weather.test/*, status: 418}\n"))
	w.expect(0, "⇠ 418", onLab(briefRun+"--rule crash.* --debug", "failed-request-hidden")...)
	w.write("shakedown.yaml", []byte("upstreamAnswers:\n  - {url: a, staus: 418}\n"))
	w.expect(2, `shakedown.yaml:2:14: unknown key "staus"; did you mean "status"?`, onLab("run")...)
}

func TestConfinedCopiesShareAPort(t *testing.T) {
	needsConfinement(t)
	w := newWorkdir(t)
	args := strings.Fields(briefRun + "--rule crash.* --all-tools --workers 2 --url http://127.0.0.1:3911/mcp --")
	e := w.expect(0, "No findings", append(args, os.Args[0], "lab", "--port", "3911")...)
	if strings.Contains(e.stdout, "marked destructive") {
		t.Errorf("a tool was left out:\n%s", e.stdout)
	}
}
