// Package store keeps a report in its folder.
package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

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
		err = cmp.Or(atomicfile.CheckFolder(dir), atomicfile.CheckFolder(filepath.Join(dir, reproducersDir)))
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
// If it fails, the folder still holds the last run, whole.
func Write(dir string, r *report.Report, target reproducer.Target, secrets *secret.Set, reporters []report.Reporter) error {
	r.Dir = dir
	if r.Locations == nil {
		r.Locations = locate.Findings(r.Findings, target.Dir, append([]string{target.Command}, target.Args...))
	}
	err := Prepare(dir)
	if err == nil {
		err = replace(dir, func(draft string) error {
			if err := writeReproducers(draft, r, target); err != nil {
				return err
			}
			return writeReports(draft, r, secrets, reporters)
		})
	}
	if err != nil {
		for _, f := range AllFindings(r) {
			f.Reproducer = "" // so that nobody is told to replay it
		}
	}
	return err
}

func writeReports(draft string, r *report.Report, secrets *secret.Set, reporters []report.Reporter) error {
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
		if err := atomicfile.Write(filepath.Join(draft, name), []byte(secrets.Redact(string(data))), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var ownReproducer = regexp.MustCompile(`^[0-9a-f]{12}\.repro\.json$`)

func writeReproducers(draft string, r *report.Report, target reproducer.Target) error {
	var kept []string
	for _, f := range AllFindings(r) {
		name := f.ID + reproducer.Suffix
		kept = append(kept, name)
		if f.Scenario == nil {
			continue
		}
		f.Reproducer = path.Join(reproducersDir, name)
		if err := reproducer.New(f, target, r.Seed).Write(filepath.Join(draft, f.Reproducer)); err != nil {
			return err
		}
	}
	return atomicfile.Write(filepath.Join(draft, keptFile), []byte(strings.Join(kept, "\n")), 0o644)
}
