package command

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/version"
	"github.com/mcp-shakedown/shakedown/internal/output/locate"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// keep adds one server's findings to the suite's report. A reproducer can name only the first server, and
// only if that is still there afterwards.
func (s *suite) keep(r *report.Report, spec target.Spec, lasting bool) {
	if r == nil {
		return
	}
	findings, first := r.Findings, s.report == nil
	if first {
		s.report, s.recorded = r, reproducer.Record(spec, r.Transport)
		r.Findings = nil
	}
	for _, f := range findings {
		if !first || !lasting {
			f.Scenario = nil
		}
		if !slices.ContainsFunc(s.report.Findings, func(other *rule.Finding) bool { return other.ID == f.ID }) {
			s.report.Findings = append(s.report.Findings, f)
		}
	}
}

// finish prints the summary and writes the reports, in which each failure is a finding at its line.
func (s *suite) finish(err error) error {
	r := s.report
	if r == nil {
		r = &report.Report{FormatVersion: report.FormatVersion, Version: version.Version, Server: &scenario.Server{},
			FailOn: s.options.FailOn, StartedAt: s.started}
	}
	seen, failing := atLeast(r.Findings, lowestShown(r.FailOn)), atLeast(r.Findings, r.FailOn)
	text := "\n" + render.TestSummary(s.outcomes, time.Since(s.started)) + "\n"
	if len(seen) > 0 {
		text = "\nBeside the tests, the rules found\n" + render.BriefFindings(s.stdout, seen) + text
	}
	r.DurationMs = time.Since(s.started).Milliseconds()
	r.Locations = locate.Findings(r.Findings, s.recorded.Dir, append([]string{s.recorded.Command}, s.recorded.Args...))
	failed := s.addFailures(r)
	switch err := errors.Join(err, s.print(text), s.store(r, failing)); {
	case err != nil:
		return err
	case failed || len(failing) > 0:
		return exitCode(exitFindings)
	}
	return nil
}

func atLeast(findings []*rule.Finding, severity rule.Severity) []*rule.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f *rule.Finding) bool { return !f.Severity.AtLeast(severity) })
}

// lowestShown leaves mere information out of the daily commands, unless it is to fail them.
func lowestShown(failOn rule.Severity) rule.Severity {
	if failOn == rule.Info {
		return rule.Info
	}
	return rule.Low
}

func (s *suite) addFailures(r *report.Report) (added bool) {
	if r.Locations == nil {
		r.Locations = map[string]report.Location{}
	}
	r.Findings = append([]*rule.Finding{}, r.Findings...)
	here, _ := os.Getwd()
	for _, outcome := range s.outcomes {
		file := outcome.Test.File
		if relative, err := filepath.Rel(here, file); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
		for i, failure := range outcome.Failures {
			f := failure.Finding(outcome.Test, i)
			f.Evidence = strings.Join(render.FailureDetail(failure), "\n")
			line, _ := written.Position(failure.Place)
			r.Locations[f.ID] = report.Location{File: filepath.ToSlash(file), Line: line, Basis: report.Expectation}
			r.Findings, added = append(r.Findings, f), true
		}
	}
	slices.SortFunc(r.Findings, func(a, b *rule.Finding) int { return cmp.Compare(a.ID, b.ID) })
	return added
}

func (s *suite) store(r *report.Report, failing []*rule.Finding) error {
	junit := func(w io.Writer, _ *report.Report) error { return render.TestJUnit(w, s.outcomes, failing) }
	withTests := func(reporters []report.Reporter) []report.Reporter {
		reporters = slices.Clone(reporters)
		for i := range reporters {
			if reporters[i].Name == "junit" {
				reporters[i].Render = junit
			}
		}
		return reporters
	}
	err := store.Write(s.flags.reportDir, r, s.recorded, s.secrets, withTests(s.reporters))
	for _, reporter := range withTests(s.registry.Reporters) {
		path := map[string]string{"junit": s.flags.junit, "sarif": s.flags.sarif}[reporter.Name]
		if path != "" {
			var text bytes.Buffer
			err = errors.Join(err, reporter.Render(&text, r), writeFile(path, s.secrets.Redact(text.String())))
		}
	}
	return err
}
