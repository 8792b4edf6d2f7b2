//go:build linux

package verdicts

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/cli"
)

var (
	binary = flag.String("binary", "", "test the program at this absolute `path`, not the checkout's")
	long   = flag.Bool("long", false, "also run the tests that take long")
	self   = must(os.Executable())
)

const reports = ".shakedown/reports/"

// The test binary is also the checkout's program, the servers and a browser.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) < 2 || strings.HasPrefix(os.Args[1], "-test."):
		os.Exit(m.Run())
	case os.Args[1] == "serve":
		serve(os.Args[2], os.Args[3:])
	case os.Args[1] == "browse":
		must(http.Get(os.Args[2]))
	default:
		cli.Main()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func skipUnlessLong(t *testing.T) {
	if !*long {
		t.Skip("it takes long; pass -long")
	}
}

// home is a folder to run the program in.
type home struct {
	*testing.T
	dir string
	env []string
}

func newHome(t *testing.T) *home {
	t.Parallel()
	dir := t.TempDir()
	return &home{t, dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + dir + "/bin:/usr/bin:/bin",
		"BROWSER=" + self + " browse", "GORACE=atexit_sleep_ms=0"}}
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// read returns "" for a file that is not there.
func (h *home) read(name string) string {
	data, _ := os.ReadFile(h.path(name))
	return string(data)
}

func (h *home) write(name, text string) {
	h.check(errors.Join(os.MkdirAll(filepath.Dir(h.path(name)), 0o755), os.WriteFile(h.path(name), []byte(text), 0o755)))
}

// command joins a line of plain words and what names the server.
func (h *home) command(line string, server ...string) *exec.Cmd {
	command := exec.CommandContext(h.Context(), cmp.Or(*binary, self), append(strings.Fields(line), server...)...)
	command.Dir, command.Env = h.dir, h.env
	return command
}

// expect runs a command to its end, and returns all that it printed.
func (h *home) expect(code int, command *exec.Cmd) string {
	h.Helper()
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		h.Fatalf("%v, want exit %d:\n%s", err, code, output)
	}
	return string(output)
}

type finding struct{ RuleID, Severity, Tool, Message, Reproducer string }

// report is the part of run.json and findings.json that every release has.
type report struct {
	Findings []finding
	Rules    []struct{ ID, Outcome string }
	Cases    int
	CutShort string
}

// judge runs a command that writes a report, and reads that.
func (h *home) judge(line string, server ...string) report {
	h.Helper()
	command := h.command(line+" --seed 1", server...)
	output, err := command.CombinedOutput()
	if code := command.ProcessState.ExitCode(); code != 0 && code != 1 {
		h.Fatalf("%v:\n%s", err, output)
	}
	return h.report()
}

func (h *home) report() (r report) {
	h.Helper()
	for _, name := range []string{"run.json", "findings.json"} {
		if err := json.Unmarshal([]byte(h.read(reports+name)), &r); err != nil {
			h.Fatalf("no %s: %v", name, err)
		}
	}
	return r
}

// verdict is the severity of a rule's finding, or else "passed" or "not-tested".
func (r report) verdict(rule string) string {
	if at := slices.IndexFunc(r.Findings, func(f finding) bool { return f.RuleID == rule }); at >= 0 {
		return r.Findings[at].Severity
	}
	for _, outcome := range r.Rules {
		if outcome.ID == rule {
			return outcome.Outcome
		}
	}
	return "not checked"
}

func (h *home) want(r report, rule, verdict string) {
	h.Helper()
	if got := r.verdict(rule); got != verdict {
		h.Errorf("%s: %s, want %s; the findings are %v", rule, got, verdict, r.Findings)
	}
}

// row is a server, a command line that is narrowed to the rule's area, and the right verdict.
type row struct {
	name, line, rule, verdict string
	server                    server
}

// server gives the arguments that name it.
type server interface{ target(*testing.T) []string }

func judgeRows(t *testing.T, rows []row) {
	t.Parallel()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			h := newHome(t)
			area, _, _ := strings.Cut(r.rule, ".")
			line := fmt.Sprintf("%s --rule %s.*", r.line, area)
			h.want(h.judge(line, r.server.target(t)...), r.rule, r.verdict)
		})
	}
}
