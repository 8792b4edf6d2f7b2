package render

import (
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// embedded matches the page's style and script and the script's hash, which have files of their own.
var embedded = regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|sha256-.*?=`)

func text(word func(*report.Report) string) func(io.Writer, *report.Report) error {
	return func(w io.Writer, r *report.Report) error {
		_, err := io.WriteString(w, word(r))
		return err
	}
}

func renderers() []report.Reporter {
	return append(Reporters(sampleRules), []report.Reporter{
		{File: "terminal.txt", Render: Terminal},
		{File: "verbose.txt", Render: Verbose},
		{File: "agent.md", Render: Agent(sampleRules()).Render},
		{File: "conformance.txt", Render: Conformance},
		{File: "fuzzing.txt", Render: func(w io.Writer, r *report.Report) error { return Fuzzing(w, r, false) }},
		{File: "scan.txt", Render: text(func(r *report.Report) string { return Scan(r.Scorecard, false) })},
		{File: "explanation.txt", Render: text(func(*report.Report) string { return Explanation(sampleRules()[0]) })},
		{File: "rules.md", Render: text(func(*report.Report) string { return RuleReference(sampleRules()) })},
		{File: "replay.json", Render: text(func(*report.Report) string {
			events, _ := jsonvalue.Indent(ReplayEvents(sampleTrace(), "last words", strings.Clone))
			return string(events)
		})},
	}...)
}

func rendered(t *testing.T, render func(io.Writer, *report.Report) error, r *report.Report) string {
	t.Helper()
	t.Setenv("NO_COLOR", "1")
	var out bytes.Buffer
	if err := render(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	for _, renderer := range renderers() {
		t.Run(renderer.File, func(t *testing.T) {
			got := embedded.ReplaceAllString(rendered(t, renderer.Render, sampleReport()), "…")
			path := filepath.Join("testdata", renderer.File+".golden")
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || got != string(want) {
				t.Errorf("it differs from %s (%v); run with -update, and read the diff:\n%s", path, err, got)
			}
		})
	}
}

func TestVerdict(t *testing.T) {
	for want, change := range map[string]func(*report.Report){
		"Failed: 1 new finding of high severity.":                  func(*report.Report) {},
		"Failed: 2 findings of medium severity or worse.":          func(r *report.Report) { r.FailOn, r.Baseline = rule.Medium, nil },
		"Passed: No new finding of high severity outside the SDK.": func(r *report.Report) { r.Own, r.Findings[0].SDK = true, "Go" },
		"Passed: No new finding of high severity.":                 func(r *report.Report) { r.Findings = nil },
		"Incomplete: The run was cut short: it was too late.":      func(r *report.Report) { r.Findings, r.CutShort = nil, "it was too late" },
	} {
		r := sampleReport()
		change(r)
		if v := VerdictOf(r); v.Word+": "+v.Reason != want {
			t.Errorf("%+v, want %q", v, want)
		}
	}
}

func TestAnIssueOfTheSDKIsFoldedUnlessItIsHighOrFailsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*report.Report)
		shown  bool
	}{
		"a low one":         {func(*report.Report) {}, false},
		"a failing one":     {func(r *report.Report) { r.FailOn = rule.Low }, true},
		"that under --own":  {func(r *report.Report) { r.FailOn, r.Own = rule.Low, true }, false},
		"a high one, --own": {func(r *report.Report) { r.Findings[3].Severity, r.Own = rule.High, true }, true},
	} {
		r := sampleReport()
		c.change(r)
		text := rendered(t, Terminal, r)
		if strings.Contains(text, "A batch is dropped") != c.shown || strings.Contains(text, "1 known issue of") == c.shown {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestARunOverItsTimeSaysWhatConfirmingTook(t *testing.T) {
	for limit, want := range map[int64]bool{3000: true, 30_000: false} {
		r := sampleReport()
		r.TimeLimitMs, r.ConfirmingMs = limit, 1900
		if got := Summary(r); strings.Contains(got, "3.1 s, 2 s of it to confirm findings") != want {
			t.Errorf("with %d ms: %s", limit, got)
		}
	}
}
