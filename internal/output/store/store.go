// Package store keeps a report in its folder.
package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/locate"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// DefaultDir is where reports go unless --report-dir says otherwise.
const DefaultDir = ".shakedown/reports"

// The entries of a report folder.
const (
	reproducersDir = "reproducers"
	findingsFile   = "findings.json"
	runFile        = "run.json"
	logFile        = "server.log"
)

// Findings is the content of findings.json.
type Findings struct {
	FormatVersion int             `json:"formatVersion"`
	Seed          uint64          `json:"seed"`
	Findings      []*rule.Finding `json:"findings"`
}

// Prepare makes the folder and proves that it can be written, so that no run is wasted.
func Prepare(dir string) error {
	_, statErr := os.Stat(dir)
	err := os.MkdirAll(filepath.Join(dir, reproducersDir), 0o755)
	if err == nil {
		probe := filepath.Join(dir, fmt.Sprintf(".writable-%d", os.Getpid()))
		err = atomicfile.Write(probe, []byte("\n"), 0o644)
		_ = os.Remove(probe)
	}
	// A folder that was there already may hold the user's own files, which must not be hidden from git.
	if err == nil && statErr != nil {
		err = atomicfile.Write(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
	}
	if err != nil {
		return fmt.Errorf("the report folder is not writable; choose another with --report-dir: %w", err)
	}
	return nil
}

// Write stores a report with its reproducers and the output of the reporters, and sets the paths in it.
func Write(dir string, r *report.Report, target reproducer.Target, secrets *secret.Set, reporters []report.Reporter) error {
	if err := Prepare(dir); err != nil {
		return err
	}
	// Two runs that end together take turns, so the folder always describes one of them. Where the
	// file system has no locks, each file is still whole.
	if lock := flock.New(filepath.Join(dir, ".lock")); lock.Lock() == nil {
		defer func() { _ = lock.Unlock() }()
	}
	r.Dir = dir
	if err := writeReproducers(r, target); err != nil {
		return err
	}
	if r.Locations == nil {
		r.Locations = locate.Findings(r.Findings, target.Dir, append([]string{target.Command}, target.Args...))
	}
	files := map[string][]byte{logFile: []byte(r.ServerLog)}
	var err error
	if files[findingsFile], err = jsonvalue.Indent(Findings{report.FormatVersion, r.Seed, r.Findings}); err != nil {
		return err
	}
	if files[runFile], err = jsonvalue.Indent(r); err != nil {
		return err
	}
	// A reporter's escaping would hide a secret from the redaction of its output.
	shown := r
	if run := string(files[runFile]); secrets.Within(run) {
		shown = &report.Report{Findings: r.Findings, ServerLog: r.ServerLog, Dir: r.Dir}
		if err := json.Unmarshal([]byte(secrets.Redact(run)), shown); err != nil {
			shown = r // the secret was a number, which no reporter escapes
		}
	}
	for _, reporter := range reporters {
		var text bytes.Buffer
		if err := reporter.Render(&text, shown); err != nil {
			return fmt.Errorf("reporter %s: %w", reporter.Name, err)
		}
		files[reporter.File] = text.Bytes()
	}
	for name, data := range files {
		if err := atomicfile.Write(filepath.Join(dir, name), []byte(secrets.Redact(string(data))), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var ownReproducer = regexp.MustCompile(`^[0-9a-f]{12}\.repro\.json$`)

// writeReproducers also removes those of earlier runs, but no file that the user named.
func writeReproducers(r *report.Report, target reproducer.Target) error {
	current := map[string]bool{}
	for _, f := range AllFindings(r) {
		name := f.ID + reproducer.Suffix
		current[name] = true
		if f.Scenario == nil {
			continue
		}
		f.Reproducer = path.Join(reproducersDir, name)
		if err := reproducer.New(f, target, r.Seed).Write(filepath.Join(r.Dir, f.Reproducer)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(filepath.Join(r.Dir, reproducersDir))
	for _, entry := range entries {
		if ownReproducer.MatchString(entry.Name()) && !current[entry.Name()] {
			_ = os.Remove(filepath.Join(r.Dir, reproducersDir, entry.Name())) // a stale file misleads nobody who reads findings.json
		}
	}
	return err
}
