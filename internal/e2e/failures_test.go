//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
)

func TestBadInputGetsOneClearLine(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	w := newWorkdir(t)
	serve := func(status int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = w.Write([]byte("<html>welcome</html>"))
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	w.write("damaged.repro.json", []byte("{\"formatVersion\": 1,\n\"scenario\": {"))
	w.write("a-file", nil)
	w.expect(2, "no server given", "run")
	w.expect(2, "after --", "run", "node", "server.js")
	w.expect(2, "unknown revision", onLab("run --spec 2025-01-01")...)
	w.expect(2, "no rule matches", onLab("run --rule nothing.*")...)
	w.expect(2, "leaves no rule to test", onLab("conform --rule ping.* --skip-rule ping.*")...)
	w.expect(2, "NO_SUCH_TOKEN is not set", "run", "--url", serve(200), "--header", "Authorization: Bearer ${NO_SUCH_TOKEN}")
	w.expect(2, "damaged.repro.json:", "replay", "damaged.repro.json")
	w.expect(2, "not writable", "run", "--report-dir", "a-file/reports", "--", "sh", "-c", "touch started")
	w.expect(3, "was not found", "run", "--", "no-such-server-command")
	w.expect(3, "| the database is missing", "run", "--", "sh", "-c", "echo the database is missing >&2; exit 4")
	w.expect(3, "--startup-timeout", "run", "--startup-timeout", "0.2", "--timeout", "0.2", "--", "sh", "-c", "cat >/dev/null")
	w.expect(3, "cannot reach", "run", "--url", "http://"+listener.Addr().String()+"/mcp")
	w.expect(3, "not an MCP endpoint", "run", "--url", serve(200))
	w.expect(3, "not an MCP endpoint", "run", "--url", serve(404))
	w.expect(3, "redirects", "run", "--url", serve(307))
	w.expect(3, "--header", "inspect", "--url", serve(401))
	w.expect(3, "rejects revision 2024-11-05", append([]string{"run", "--spec", "2024-11-05", "--"}, labtest.Command(lab.Options{Revisions: []string{"2025-06-18"}})...)...)
	if _, err := os.Stat(filepath.Join(w.dir, "started")); err == nil {
		t.Error("the server was started, though its report could not be written")
	}
}

// startStubborn returns a run that is waiting for a server which ignores SIGTERM and has left children.
func (w workdir) startStubborn() *exec.Cmd {
	ready := filepath.Join(w.dir, "ready")
	command := w.command("run", "--spec", "2025-11-25", "--timeout", "60", "--", os.Args[0], "hostile", "stubborn")
	if err := errors.Join(syscall.Mkfifo(ready, 0o600), command.Start()); err != nil {
		w.Fatal(err)
	}
	w.read("ready") // the server opens it when its tool is called
	return command
}

func (w workdir) expectServerGone() {
	w.Helper()
	words := strings.Fields(string(w.read("pids")))
	if len(words) < 3 {
		w.Fatalf("the server left no children: %q", words)
	}
	for _, word := range words {
		pid, _ := strconv.Atoi(word)
		handle, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			continue
		}
		ended, err := 0, error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			ended, err = unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, 20_000)
		}
		if ended == 0 {
			w.Errorf("process %d outlived the run", pid)
			_ = unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0)
		}
		_ = unix.Close(handle)
	}
}

func TestInterruptWritesTheReportAndEndsTheServer(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			if ossignal.Ignored(signal) {
				t.Skip("the program would inherit that it is ignored")
			}
			w := newWorkdir(t)
			command := w.startStubborn()
			_, _ = command.Process.Signal(signal), command.Wait()
			var run struct{ CutShort string }
			if err := json.Unmarshal(w.read(store.DefaultDir+"/run.json"), &run); err != nil || run.CutShort != "interrupted" || command.ProcessState.ExitCode() != 130 {
				t.Errorf("exit %d, cutShort %q, %v", command.ProcessState.ExitCode(), run.CutShort, err)
			}
			if findings := w.findings(store.DefaultDir); len(findings) > 0 {
				t.Errorf("the interruption was blamed on the server: %s", findings[0].Title)
			}
			w.expectServerGone()
			if left, _ := filepath.Glob(filepath.Join(w.dir, "shakedown-*")); left != nil {
				t.Errorf("the scratch folder was left: %v", left)
			}
		})
	}
}

func TestAnInterruptDuringStartUpIsSaid(t *testing.T) {
	w := newWorkdir(t)
	var stderr strings.Builder
	command := w.command("run", "--", "sh", "-c", ": >ready; cat >/dev/null")
	command.Stderr = &stderr
	if err := errors.Join(syscall.Mkfifo(filepath.Join(w.dir, "ready"), 0o600), command.Start()); err != nil {
		t.Fatal(err)
	}
	w.read("ready")
	_, _ = command.Process.Signal(os.Interrupt), command.Wait()
	if code := command.ProcessState.ExitCode(); code != 130 || !strings.Contains(stderr.String(), "interrupted; no report") {
		t.Errorf("exit %d: %q", code, &stderr)
	}
}

func TestKillLeavesNoServerAndNoHalfWrittenFile(t *testing.T) {
	w := newWorkdir(t)
	command := w.startStubborn()
	_, _ = command.Process.Kill(), command.Wait()
	w.expectServerGone()
	if files, _ := filepath.Glob(filepath.Join(w.dir, store.DefaultDir, "[a-z]*.*")); len(files) > 0 {
		t.Errorf("a killed run left %v", files)
	}
}

func TestFullDiskIsSaidAndLosesNeitherTheVerdictNorTheLastRun(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	w := newWorkdir(t)
	w.expect(1, "count_words", onLab("run --spec 2025-11-25 --cases 5 --rule tools.output*", "output-breaks-schema")...)
	// A limit on file size fails a write as a full disk does, and needs no privilege.
	command := w.command(onLab("run --spec 2025-11-25 --cases 20 --rule jsonrpc.method*", "unknown-method-code-zero")...)
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' XFSZ; ulimit -f 8; exec "$@"`, "sh"}, command.Args...)
	output, _ := command.CombinedOutput()
	if text := string(output); command.ProcessState.ExitCode() != 2 || !strings.Contains(text, "cannot write") || !strings.Contains(text, "jsonrpc.method-not-found") {
		t.Errorf("exit %d:\n%s", command.ProcessState.ExitCode(), text)
	}
	if drafts, _ := filepath.Glob(filepath.Join(w.dir, store.DefaultDir, ".writing-*")); len(drafts) > 0 {
		t.Errorf("half-written files were left: %v", drafts)
	}
	if last := w.report().Findings; len(last) != 1 || last[0].Tool != "count_words" || last[0].Scenario == nil {
		t.Errorf("the last run is not whole: %+v", last)
	}
}

func TestTwoRunsInOneFolderLeaveOneWholeReport(t *testing.T) {
	w := newWorkdir(t)
	var running sync.WaitGroup
	for seed, defect := range []string{"unknown-method-code-zero", "resources-null"} {
		running.Go(func() {
			w.expect(0, "seed", onLab("run --spec 2025-11-25 --cases 20 --rule jsonrpc.method* --rule resources.list* --seed "+strconv.Itoa(seed), defect)...)
		})
	}
	running.Wait()
	r, err := store.Read(filepath.Join(w.dir, store.DefaultDir))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"jsonrpc.method-not-found", "resources.list-result-shape"}[r.Seed]
	if len(r.Findings) != 1 || r.Findings[0].RuleID != want || r.Findings[0].Scenario == nil {
		t.Errorf("run.json is of seed %d, but the findings are %+v", r.Seed, r.Findings)
	}
}
