package command

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated files under docs/")

// TestMain lets the test binary stand in for shakedown, and so for its lab.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == hostileArgument:
		serveHostile()
	case len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") && os.Args[1] != "-update":
		os.Exit(Execute(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	default:
		os.Exit(m.Run())
	}
}

// project is a user's folder, with a home and variables of its own.
type project struct {
	*testing.T
	dir, home string
	env       []string
}

type ended struct {
	code           int
	stdout, stderr string
}

func newProject(t *testing.T) *project {
	t.Parallel()
	return &project{T: t, dir: t.TempDir(), home: t.TempDir()}
}

func thisProgram() string {
	path, _ := os.Executable()
	return path
}

// labWords is the command line of a lab that speaks one revision.
func labWords(defects ...string) []string {
	words := []string{thisProgram(), "lab", "--spec", "2025-11-25"}
	for _, defect := range defects {
		words = append(words, "--defect", defect)
	}
	return words
}

// smallRun is the arguments of a quick, repeatable run, up to the server's command.
func smallRun(flags ...string) []string {
	return slices.Concat([]string{"run", "--seed", "1", "--cases", "50", "--confirmations", "1"}, flags, []string{"--"})
}

func (p *project) shakedown(args ...string) ended {
	command := exec.CommandContext(p.Context(), thisProgram(), args...)
	var stdout, stderr bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = p.dir, &stdout, &stderr
	command.Env = append([]string{"HOME=" + p.home, "AppData=" + p.home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "GORACE=atexit_sleep_ms=0"}, p.env...)
	_ = command.Run() // the exit code says enough
	return ended{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// expect runs shakedown, and requires an exit code.
func (p *project) expect(code int, args ...string) ended {
	p.Helper()
	e := p.shakedown(args...)
	if e.code != code {
		p.Fatalf("shakedown %s: exit %d, want %d\n%s%s", strings.Join(args, " "), e.code, code, e.stdout, e.stderr)
	}
	return e
}

func (p *project) write(name, text string) {
	p.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		p.Fatal(err)
	}
}

func (p *project) read(name string) string {
	p.Helper()
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.Fatal(err)
	}
	return string(data)
}

// files lists every file under the project's folder.
func (p *project) files() (names []string) {
	_ = filepath.WalkDir(p.dir, func(path string, entry os.DirEntry, err error) error {
		if name, _ := filepath.Rel(p.dir, path); err == nil && !entry.IsDir() {
			names = append(names, filepath.ToSlash(name))
		}
		return err
	})
	return names
}

func (p *project) holds(text string, wanted ...string) {
	p.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			p.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (p *project) lacks(text string, unwanted ...string) {
	p.Helper()
	for _, part := range unwanted {
		if at := strings.Index(text, part); at >= 0 {
			p.Errorf("%q must not be in: …%s…", part, text[max(0, at-200):min(len(text), at+200)])
		}
	}
}
