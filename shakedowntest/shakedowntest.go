// Package shakedowntest runs Shakedown from a Go test. Each finding is a subtest, named after its
// rule and id, which fails if the finding is at or above Options.FailOn and otherwise only logs it.
package shakedowntest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Command tests the server that a command starts on stdio.
func Command(t *testing.T, command []string, options shakedown.Options) *report.Report {
	t.Helper()
	return Run(t, shakedown.Target{Command: command}, options)
}

// URL tests a running server.
func URL(t *testing.T, url string, options shakedown.Options) *report.Report {
	t.Helper()
	return Run(t, shakedown.Target{URL: url}, options)
}

// Handler serves a handler on a loopback port, and tests it at the path /mcp.
func Handler(t *testing.T, handler http.Handler, options shakedown.Options) *report.Report {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	defer server.CloseClientConnections() // Close waits for any stream that the handler still holds open
	return URL(t, server.URL+"/mcp", options)
}

// Run tests any target. It stops the test if the run could not be completed.
func Run(t *testing.T, target shakedown.Target, options shakedown.Options) *report.Report {
	t.Helper()
	r, err := shakedown.Run(t.Context(), target, options)
	if r != nil {
		show(t, r)
	}
	if err != nil {
		t.Fatal("shakedown: " + render.InertLines(err.Error()))
	}
	return r
}

func show(t *testing.T, r *report.Report) {
	t.Helper()
	for _, f := range r.BySeverity() {
		t.Run(f.RuleID+"/"+f.ID, func(t *testing.T) {
			if t.Log(describe(r, f)); f.Severity.AtLeast(r.FailOn) {
				t.Fail()
			}
		})
	}
	for _, gap := range r.NotTested {
		t.Log(render.Inert("not tested: " + gap.Subject + ": " + gap.Reason))
	}
	t.Log(render.Summary(r))
}

func describe(r *report.Report, f *rule.Finding) string {
	lines := []string{strings.ToUpper(string(f.Severity)) + " " + f.Title, f.Message}
	for _, step := range render.Steps(f) {
		lines = append(lines, "→ "+step)
	}
	lines = append(lines, "← "+f.Evidence, render.ReplayCommand(r, f))
	for i := range lines {
		lines[i] = render.Inert(lines[i])
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
