//go:build linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
)

const hostileFlags = "run --spec 2025-11-25 --cases 12 --confirmations 1 --rule crash.* --rule hang.* --rule tools.output-schema-honoured --rule pagination.endless"

// hostileRun is the command line of a run. A flood gets all the time that a busy machine needs to reach
// the limit that ends it; only a stall has to be waited out.
func hostileRun(stalls bool, target ...string) []string {
	times := "--timeout 120 --duration-ms 600000"
	if stalls {
		times = "--timeout 2"
	}
	return slices.Concat(strings.Fields(hostileFlags), strings.Fields(times), target)
}

func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func (w workdir) expectSurvival(code int, says string, args ...string) {
	w.Helper()
	if e := w.expect(code, says, args...); e.peakMB > 300 && !raceDetector() {
		w.Errorf("the run took %d MB", e.peakMB)
	}
}

func TestHostileServerOnStdio(t *testing.T) {
	floods := []string{"notification-flood", "many-small-objects", "large-results", "stderr-flood", "branching-recursion"}
	for kind, want := range map[string]struct {
		code int
		says string
	}{
		"endless-line":        {0, "--max-message-bytes"},
		"notification-flood":  {0, "--limit messages"},
		"deep-nesting":        {0, "--limit"},
		"nesting-past-limit":  {0, "--limit depth"},
		"many-small-objects":  {0, "--limit case-mib"},
		"endless-pages":       {0, "--limit pages"},
		"large-results":       {0, "No findings"},
		"stderr-flood":        {0, "No findings"},
		"byte-a-minute":       {1, "hang.request-timeout"},
		"not-reading":         {1, "hang.request-timeout"},
		"needs-network":       {0, "needs a network"},
		"doubling-schema":     {0, "No findings"},
		"self-reference":      {0, "No findings"},
		"branching-recursion": {0, "No findings"},
		"explosive-pattern":   {0, "No findings"},
		"enormous-bound":      {0, "No findings"},
		"enormous-value":      {0, "No findings"},
	} {
		t.Run(kind, func(t *testing.T) {
			stalls := want.says == "hang.request-timeout" || kind == "needs-network"
			if stalls || slices.Contains(floods, kind) {
				labtest.SkipUnlessLong(t)
			}
			newWorkdir(t).expectSurvival(want.code, want.says, hostileRun(stalls, "--", os.Args[0], "hostile", kind)...)
		})
	}
}

// A server that starts at once has a stalled call moved to a fresh server long before the timeout.
func TestAnEarlyRestartChangesNoVerdict(t *testing.T) {
	for kind, want := range map[string]struct {
		code int
		says string
	}{
		"slow-tool":   {0, "No findings"},
		"mute-tool":   {1, "hang.request-timeout"},
		"stall-later": {1, "hang.request-timeout"},
	} {
		t.Run(kind, func(t *testing.T) {
			labtest.SkipUnlessLong(t)
			w := newWorkdir(t)
			e := w.expect(want.code, want.says, append(strings.Fields("fuzz --mode tools --phase realistic --runs 3 --timeout 4 --rule hang.* --"), os.Args[0], "hostile", kind)...)
			if strings.Contains(e.stdout, "no call") {
				t.Errorf("the tool is called untested:\n%s", e.stdout)
			}
		})
	}
}

const burstFlags = "fuzz --mode tools --phase realistic --runs 30 --timeout 1 --confirmations 1 --limit retry-seconds=4 --rule hang.* --rule jsonrpc.request-answered"

func TestSleepingToKeepARateIsNoHang(t *testing.T) {
	labtest.SkipUnlessLong(t)
	for kind, want := range map[string]struct {
		code int
		says string
	}{"sleeps-after-burst": {0, "pass --rate"}, "stall-after-burst": {1, "hang.request-timeout"}} {
		t.Run(kind, func(t *testing.T) {
			newWorkdir(t).expect(want.code, want.says, append(strings.Fields(burstFlags), "--", os.Args[0], "hostile", kind)...)
		})
	}
	t.Run("on a server that cannot be restarted", func(t *testing.T) {
		var calls atomic.Int64
		url := labBehind(t, func(_ http.ResponseWriter, body []byte) bool {
			if bytes.Contains(body, []byte(`"tools/call"`)) && calls.Add(1) >= 8 {
				<-time.After(2500 * time.Millisecond)
			}
			return false
		})
		newWorkdir(t).expect(0, "pass --rate", append(strings.Fields(burstFlags), "--tool", "echo", "--fail-on", "low", "--url", url)...)
	})
}

func TestAStartUpMessageIsNoEvidenceOfACrash(t *testing.T) {
	e := newWorkdir(t).expect(1, "crash.process-exit", hostileRun(false, "--", os.Args[0], "hostile", "leaves-quietly")...)
	if strings.Contains(e.stdout, "no logger") {
		t.Errorf("the warning is shown as the cause:\n%s", e.stdout)
	}
}

func TestHoldingRequestsUntilTheHandshakeEndsIsNoStall(t *testing.T) {
	flags := "conform --spec 2025-11-25 --timeout 2 --rule hang.* --rule liveness.* --rule versioning.* --"
	newWorkdir(t).expect(0, "passed", append(strings.Fields(flags), os.Args[0], "hostile", "awaits-initialized")...)
}

func TestToolThatNoArgumentsFitIsNotTested(t *testing.T) {
	for _, kind := range []string{"endless-value", "two-billion-items"} {
		t.Run(kind, func(t *testing.T) {
			newWorkdir(t).expectSurvival(0, "trap", append(strings.Fields("run --spec 2025-11-25 --cases 12 --rule crash.*"), "--", os.Args[0], "hostile", kind)...)
		})
	}
}

// labBehind serves the lab over HTTP, except for the requests that trap takes.
func labBehind(t *testing.T, trap func(w http.ResponseWriter, body []byte) bool) string {
	server, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	handler := server.Handler()
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !trap(w, body) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

var gzipBomb = sync.OnceValue(func() []byte {
	var member bytes.Buffer
	writer := gzip.NewWriter(&member)
	_, _ = writer.Write(bytes.Repeat([]byte(" "), 1<<20))
	_ = writer.Close()
	return bytes.Repeat(member.Bytes(), 2000)
})

func TestHostileServerOverHTTP(t *testing.T) {
	if testing.Short() {
		t.Skip("floods take long")
	}
	pour := func(mediaType, start, filler string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			w.Header().Set("Content-Type", mediaType)
			block := []byte(strings.Repeat(filler, 1<<14))
			for _, err := io.WriteString(w, start); err == nil; {
				_, err = w.Write(block)
			}
		}
	}
	for name, respond := range map[string]func(http.ResponseWriter){
		"endless-body":  pour("application/json", `{"result":"`, "x"),
		"endless-event": pour("text/event-stream", "data: ", "x"),
		"endless-data":  pour("text/event-stream", "", "data: "+strings.Repeat("x", 100)+"\n"),
		"gzip-bomb": func(w http.ResponseWriter) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(gzipBomb())
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := labBehind(t, func(w http.ResponseWriter, body []byte) bool {
				trapped := bytes.Contains(body, []byte(`"name":"echo"`))
				if trapped {
					respond(w)
				}
				return trapped
			})
			newWorkdir(t).expectSurvival(0, "--max-message-bytes", hostileRun(false, "--url", url)...)
		})
	}
}

func TestRateLimitsAreHonouredAndAreNoFindings(t *testing.T) {
	var mu sync.Mutex
	requests, refused := 0, map[string]int{}
	url := labBehind(t, func(w http.ResponseWriter, body []byte) bool {
		mu.Lock()
		defer mu.Unlock()
		if refused[string(body)] > 0 {
			refused[string(body)]--
			return false
		}
		if requests++; requests%7 != 1 || !bytes.Contains(body, []byte(`"tools/`)) {
			return false
		}
		refused[string(body)]++
		w.Header().Set("Retry-After", "0.01")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	newWorkdir(t).expect(0, "No findings", "run", "--spec", "2025-11-25", "--cases", "60", "--rate", "2000", "--rule", "jsonrpc.*", "--rule", "hang.*", "--url", url)
	if len(refused) == 0 {
		t.Error("no request was refused, so nothing was tested")
	}
	for body, owed := range refused {
		if owed > 0 {
			t.Errorf("never sent again: %s", body)
		}
	}
}
