package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Read loads a stored run whole. A finding whose reproducer was deleted has no Scenario and no Reproducer.
func Read(dir string) (*report.Report, error) {
	if name := filepath.Base(dir); name == runFile || name == findingsFile {
		dir = filepath.Dir(dir)
	}
	if _, err := os.Stat(filepath.Join(dir, readyDir)); err == nil { // its writer was killed, or is at work
		defer lock(dir)()
		if err := finish(dir); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(filepath.Join(dir, runFile)); err != nil {
		return nil, fmt.Errorf("%s holds no %s; name the folder that a run wrote its reports to, such as %s", dir, runFile, DefaultDir)
	}
	r := &report.Report{Dir: dir}
	var findings Findings
	if err := errors.Join(readVersioned(filepath.Join(dir, runFile), r), readVersioned(filepath.Join(dir, findingsFile), &findings)); err != nil {
		return nil, err
	}
	r.Findings = append([]*rule.Finding{}, findings.Findings...)
	if r.Server == nil || len(r.Revisions) == 0 || slices.Contains(AllFindings(r), nil) {
		return nil, fmt.Errorf("%s does not describe a run; run again to write it anew", filepath.Join(dir, runFile))
	}
	if log, err := os.ReadFile(filepath.Join(dir, logFile)); err == nil {
		r.ServerLog = string(log)
	}
	for _, f := range AllFindings(r) {
		var err error
		if f.Severity, err = rule.ParseSeverity(strings.TrimSpace(string(f.Severity))); err != nil {
			return nil, fmt.Errorf("%s: the finding %q: %w", dir, f.ID, err)
		}
		if err := readScenario(dir, f); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func readVersioned(path string, into any) error {
	data, err := textfile.Read(path)
	if err != nil {
		return err
	}
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := textfile.DecodeJSON(path, data, &header, false); err != nil {
		return err
	}
	if header.FormatVersion > report.FormatVersion {
		return fmt.Errorf("%s has format version %d, which is newer than this Shakedown; upgrade it", path, header.FormatVersion)
	}
	return textfile.DecodeJSON(path, data, into, false)
}

func readScenario(dir string, f *rule.Finding) error {
	// The id names the file when the run is stored again.
	if !ownReproducer.MatchString(f.ID + reproducer.Suffix) {
		return fmt.Errorf("%s: %q is not the id of a finding", dir, f.ID)
	}
	if f.Reproducer == "" {
		return nil
	}
	if !filepath.IsLocal(filepath.FromSlash(f.Reproducer)) {
		return fmt.Errorf("%s: the reproducer %q lies outside the report folder", dir, f.Reproducer)
	}
	file, err := reproducer.Read(filepath.Join(dir, f.Reproducer))
	if errors.Is(err, fs.ErrNotExist) {
		f.Reproducer = ""
		return nil
	} else if err == nil {
		f.Scenario = &file.Scenario
	}
	return err
}

// AllFindings lists the confirmed findings, then the unconfirmed ones.
func AllFindings(r *report.Report) []*rule.Finding {
	findings := slices.Clone(r.Findings)
	for _, u := range r.Unconfirmed {
		findings = append(findings, u.Finding)
	}
	return findings
}
