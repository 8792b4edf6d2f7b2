package command

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/report"
)

func TestRuleReferenceIsCurrent(t *testing.T) {
	requireCurrent(t, "rules.md", "# Rules\n\n<!-- Generated: go test ./internal/command -run IsCurrent -update -->\n\n"+
		"`shakedown explain RULE` prints the same text. The level is the specification's, or PRACTICE for a rule of Shakedown's own. The severity is the\n"+
		"usual one; a finding may have another. A rule that does not see what it needs is [not tested](conformance.md#outcomes).\n\n"+
		render.RuleReference(rules.All()))
}

func TestConformShowsFindingsAndTheMatrix(t *testing.T) {
	p := newProject(t)
	out := p.expect(1, slices.Concat([]string{"conform", "--rule", "tools.*", "--rule", "ping.*", "--fail-on", "medium", "--"}, labWords("tools-undeclared"))...).stdout
	p.holds(out, "tools.capability-declared", "Rules passed, of those tested", "✗ ", " probes in ")
	p.lacks(out, "Scorecard")
}

func TestADeclaredCapabilityIsTheAuthorsOwn(t *testing.T) {
	p := newProject(t)
	args := slices.Concat([]string{"conform", "--rule", "capability.*", "--"}, labWords("logging-not-implemented"))
	p.holds(p.expect(0, args...).stdout, "In your tools", "capability.not-implemented", "d0a2f5a4784b.repro.json")
}

func TestConformGivesEachRulesOutcome(t *testing.T) {
	p := newProject(t)
	out := p.expect(0, slices.Concat([]string{"conform", "--json", "--rule", "tools.*", "--rule", "http.*", "--skip-rule", "tools.name-*", "--"}, labWords())...).stdout
	var got struct {
		report.Report
		Findings []any
		Matrix   report.Matrix
	}
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	if len(got.Rules) != len(rules.All()) || got.Findings == nil || len(got.Findings) > 0 || len(got.Matrix.Rows) != 1 || got.NoToolCalled() {
		t.Errorf("%d rules, findings %v, matrix %v, tools %v", len(got.Rules), got.Findings, got.Matrix, got.Tools)
	}
	outcomes := map[string]string{}
	for _, outcome := range got.Rules {
		if outcomes[outcome.ID] = string(outcome.Status) + " " + outcome.Reason; (outcome.Status == report.NotTested) != (outcome.Reason != "") {
			t.Errorf("a reason must come with not-tested, and only with it: %+v", outcome)
		}
	}
	for id, want := range map[string]string{
		"tools.call-result-shape": "passed ",
		"tools.name-length":       "not-tested not selected",
		"http.session-ended-404":  "not-tested applies only to streamable-http",
		"tools.list-answers":      "not-tested applies only to revision 2026-07-28",
		"tools.list-changed-sent": "not-tested the run never saw an allowed tool that changes the list of tools",
	} {
		if outcomes[id] != want {
			t.Errorf("%s: %q, want %q", id, outcomes[id], want)
		}
	}
}

func TestConformTakesTheValidatorsCommandLine(t *testing.T) {
	p := newProject(t)
	server, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var requests atomic.Int64
	handler := server.Handler()
	slowToStart := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer slowToStart.Close()
	const secret = "tok-0123456789abcdef"
	args := []string{"conform", "--server-url", slowToStart.URL, "--protocol-version", "2025-06-18", "--rule", "ping.*", "--header", "Authorization: Bearer " + secret}
	p.expect(3, args...)
	requests.Store(0)
	e := p.expect(0, append(args, "--debug", "--max-retries", "1", "--retry-interval", "0.01")...)
	p.holds(e.stdout, "streamable-http · 2025-06-18 · ")
	p.holds(e.stderr, "trying again", `→ #1 POST {`, "← #1 HTTP 200")
	p.lacks(e.stderr, secret)
	p.holds(p.expect(2, "conform", "--server-url", slowToStart.URL, "--protocol-version", "2025").stderr, "2025-06-18")
}

func TestExplain(t *testing.T) {
	p := newProject(t)
	p.holds(p.expect(0, "explain", "http.session-ended-404").stdout, "MUST · ", "2025-03-26 to 2025-11-25", "streamable-http", "Checks", "Why", "Fix",
		"https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#session-management")
	if out := p.expect(0, "explain", "tools.name-*").stdout; strings.Count(out, "  Fix ") < 3 {
		t.Errorf("a glob must explain each rule that it matches:\n%s", out)
	}
	p.holds(p.expect(2, "explain", "stdio.exit-on-efo").stderr, `did you mean "stdio.exit-on-eof"?`)
	p.holds(p.expect(2, "explain").stderr, "list rules")
}

func TestRulesAreListedAsJSON(t *testing.T) {
	p := newProject(t)
	var listed []struct {
		ID, Level, Severity, Cite string
		Revisions                 []string
	}
	if err := json.Unmarshal([]byte(p.expect(0, "list", "rules", "--json").stdout), &listed); err != nil || len(listed) != len(rules.All()) {
		t.Fatalf("%d rules: %v", len(listed), err)
	}
	for _, r := range listed {
		if slices.Contains([]string{r.ID, r.Level, r.Severity, r.Cite}, "") || len(r.Revisions) == 0 {
			t.Errorf("incomplete: %+v", r)
		}
	}
}
