//go:build linux

package verdicts

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var formerlyBroken = started(script{tools: tool("former", "", demandsOutput)})

func TestAFailedWriteLeavesTheLastRunWhole(t *testing.T) {
	h := newHome(t)
	h.expect(1, h.command(findBroken, formerlyBroken.target(t)...))
	// A limit on file size fails a write as a full disk does.
	command := h.command(findBroken, twelveBrokenTools.target(t)...)
	limited := []string{"sh", "-c", `trap '' XFSZ; ulimit -f 8; exec "$@"`, "sh"}
	command.Path, command.Args = "/bin/sh", append(limited, command.Args...)
	h.expect(2, command)
	if last := h.report().Findings; len(last) != 1 || h.read(reports+last[0].Reproducer) == "" {
		t.Errorf("the last run's findings lack their reproducers: %v", last)
	}
}

var notesCalls = started(script{tools: manyTools(1, demandsOutput), on: calls(func(*request) string {
	note("called")
	return text("Fine")
})})

func TestWhatCannotBeWrittenIsToldBeforeTheRun(t *testing.T) {
	t.Parallel()
	for folder, flags := range map[string]string{
		"locked": " --update-baseline --baseline locked/baseline.json", reports + "reproducers": "",
	} {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			h := newHome(t)
			h.check(errors.Join(os.MkdirAll(h.path(folder), 0o755), os.Chmod(h.path(folder), 0o555)))
			command := h.command(findBroken+flags, notesCalls.target(t)...)
			if os.Getuid() == 0 { // who may write anywhere
				command.SysProcAttr = asUser(1000, 0)
				skipUnlessAllowed(t, command.SysProcAttr)
			}
			if output := h.expect(2, command); h.read("notes") != "" || !strings.Contains(output, filepath.Base(folder)) {
				t.Errorf("the tool was %q before:\n%s", h.read("notes"), output)
			}
		})
	}
}

// stall tells the test that the run has come so far, and answers nothing.
func stall(*request) string {
	if ready, err := os.OpenFile("ready", os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		_, _ = ready.WriteString("!")
	}
	return ""
}

var (
	stallsInACall = started(script{tools: tool("stall", "", ""), on: calls(stall)})
	stallsAtStart = started(script{on: map[string]handler{"initialize": stall}})
)

// interrupt signals a run once its server has stalled, and returns what it printed from then on.
func (h *home) interrupt(with syscall.Signal, server process) string {
	h.check(syscall.Mkfifo(h.path("ready"), 0o600))
	ready, output := must(os.OpenFile(h.path("ready"), os.O_RDWR, 0)), must(os.Create(h.path("output")))
	defer func() { _, _ = ready.Close(), output.Close() }()
	command := h.command("run --rule hang.* --spec "+usual, server.target(h.T)...)
	command.Stdout, command.Stderr = output, output
	h.check(errors.Join(command.Start(), ready.SetDeadline(time.Now().Add(time.Minute))))
	must(ready.Read(make([]byte, 1)))
	before := h.read("output")
	h.check(command.Process.Signal(with))
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 {
		h.Errorf("%v, want exit 130", err)
	}
	return strings.TrimPrefix(h.read("output"), before)
}

func TestAHangUpLeavesAReportAndNoScratchFolder(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the program would inherit that it is ignored")
	}
	h := newHome(t)
	h.interrupt(syscall.SIGHUP, stallsInACall)
	if left := must(filepath.Glob(h.path("shakedown-*"))); left != nil {
		t.Errorf("the scratch folder was left: %v", left)
	}
	if h.report().CutShort == "" {
		t.Error("the report is not marked as cut short")
	}
}

func TestAnInterruptDuringStartUpIsSaid(t *testing.T) {
	if output := newHome(t).interrupt(syscall.SIGINT, stallsAtStart); !strings.Contains(output, "interrupted") {
		t.Errorf("it printed %q", output)
	}
}

var large = started(script{tools: manyTools(300, ""), revisions: []string{usual, "2025-06-18", "2025-03-26", "2024-11-05"}})

func TestManyToolsKeepToTheCases(t *testing.T) {
	if cases := newHome(t).judge("run --cases 200 --rule crash.*", large.target(t)...).Cases; cases != 200 {
		t.Errorf("%d cases ran", cases)
	}
}

var sluggish = started(script{tools: manyTools(1, ""),
	on: calls(func(r *request) string { return after(r, 1, 1100*time.Millisecond, nil) })})

func TestARunThatTimeCutShortSaysSo(t *testing.T) {
	skipUnlessLong(t)
	h := newHome(t)
	h.write("shakedown.yaml", "formatVersion: 1\ngenerators: [tool-args]")
	r := h.judge("run --cases 200 --duration-ms 20000 --rule crash.* --spec "+usual, sluggish.target(t)...)
	if r.Cases >= 200 || r.CutShort == "" {
		t.Errorf("%d of 200 cases ran, and it is marked %q", r.Cases, r.CutShort)
	}
}
