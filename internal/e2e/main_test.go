//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcp-shakedown/shakedown/cli"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/rule"
)

// The test binary is also the program under test, the lab and the hostile servers.
func TestMain(m *testing.M) {
	labtest.ServeIfAsked()
	switch {
	case len(os.Args) == 3 && os.Args[1] == "hostile":
		serveHostile(os.Args[2])
	case len(os.Args) == 2 && os.Args[1] == "either-era":
		serveEitherEra()
	case len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test."):
		cli.Main()
	default:
		os.Exit(m.Run())
	}
}

// workdir is a folder to run the program in, which is also its home.
type workdir struct {
	*testing.T
	dir string
}

func newWorkdir(t *testing.T) workdir {
	t.Parallel()
	return workdir{t, t.TempDir()}
}

func (w workdir) command(args ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], args...)
	command.Dir, command.Env = w.dir, []string{"HOME=" + w.dir, "TMPDIR=" + w.dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	return command
}

type ended struct {
	code           int
	stdout, stderr string
	peakMB         int64
}

func (w workdir) run(args ...string) ended {
	var stdout, stderr bytes.Buffer
	command := w.command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		w.Fatal(err)
	}
	return ended{command.ProcessState.ExitCode(), stdout.String(), stderr.String(), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10}
}

// expect runs the program, and checks its exit code and that its output says something.
func (w workdir) expect(code int, says string, args ...string) ended {
	w.Helper()
	e := w.run(args...)
	if e.code != code || !strings.Contains(e.stdout+e.stderr, says) {
		w.Errorf("shakedown %q: exit %d, want %d and %q in:\n%s%s", args, e.code, code, says, e.stdout, e.stderr)
	}
	return e
}

func (w workdir) read(name string) []byte {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.Fatal(err)
	}
	return data
}

func (w workdir) write(name string, data []byte) {
	w.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name), data, 0o644); err != nil {
		w.Fatal(err)
	}
}

func (w workdir) findings(dir string) []*rule.Finding {
	w.Helper()
	var file store.Findings
	if err := json.Unmarshal(w.read(filepath.Join(dir, "findings.json")), &file); err != nil {
		w.Fatal(err)
	}
	return file.Findings
}

// onLab appends the command line of a lab with these defects.
func onLab(args string, defects ...string) []string {
	return append(append(strings.Fields(args), "--"), labtest.Command(lab.Options{Defects: defects})...)
}
