package baseline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	crashID = "aaaaaaaaaaaa"
	otherID = "bbbbbbbbbbbb"
)

// run found one crash. It called the tool "called", and did not call "left".
func run() *report.Report {
	return &report.Report{
		FailOn:   rule.High,
		Server:   &scenario.Server{Tools: []scenario.Object{{"name": "called"}, {"name": "left"}}},
		Tools:    []report.Statistics{{Name: "called"}},
		Rules:    []report.RuleOutcome{{ID: "skipped.rule", Status: report.NotTested}},
		Findings: []*rule.Finding{{ID: crashID, RuleID: "crash.process-exit", Severity: rule.High}},
	}
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "baseline.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, path string) *File {
	file, err := Read(path, true)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEveryFormAcceptsAFinding(t *testing.T) {
	for _, text := range []string{
		`{"findings": [{"id": "` + crashID + `"}]}`,
		`{"findings": [" AAAAAAAAAAAA "], /* by hand */}`,
		`{"seed": 1, "findings": [{"id": "` + crashID + `", "evidence": "of a findings.json"}]}`,
		`{"findingIds": ["` + wringerIDs(run().Findings[0])[0] + `"]}`,
	} {
		r := run()
		open(t, saved(t, text)).Compare(r)
		if r.Failed() || len(r.Baseline.Known) != 1 {
			t.Errorf("%s: %+v", text, r.Baseline)
		}
	}
}

func TestAnEntryIsStaleOnlyIfTheRunLookedForIt(t *testing.T) {
	for name, c := range map[string]struct {
		entry  string
		change func(*report.Report)
		stale  bool
	}{
		"its tool was called":     {entry: `"tool": "called"`, stale: true},
		"its tool is gone":        {entry: `"tool": "removed"`, stale: true},
		"its tool was not called": {entry: `"tool": "left"`},
		"its rule was not tested": {entry: `"ruleId": "skipped.rule"`},
		"the run was interrupted": {change: func(r *report.Report) { r.CutShort = "interrupted" }},
		"the run was a shard":     {change: func(r *report.Report) { r.Shard = &report.Shard{Index: 1, Count: 2} }},
		"it was seen once": {change: func(r *report.Report) {
			r.Unconfirmed = []report.Unconfirmed{{Finding: &rule.Finding{ID: otherID}}}
		}},
	} {
		r := run()
		if c.change != nil {
			c.change(r)
		}
		open(t, saved(t, fmt.Sprintf(`{"findings": [{"id": %q, %s}]}`, otherID, c.entry))).Compare(r)
		stale, unchecked := len(r.Baseline.Stale) == 1, len(r.Baseline.Unchecked) == 1
		if stale != c.stale || unchecked == c.stale || !r.Failed() {
			t.Errorf("%s: %+v", name, r.Baseline)
		}
	}
}

func TestUpdateKeepsReasonsAndWhatItCouldNotCheck(t *testing.T) {
	path := saved(t, `{"findings": [{"id": "`+crashID+`", "reason": "agreed"}, "`+otherID+`", {"id": "cccccccccccc", "tool": "left"}]}`)
	r := run()
	r.Findings = append(r.Findings, &rule.Finding{ID: "dddddddddddd", Severity: rule.High})
	added, dropped, err := open(t, path).Update(r)
	if err != nil || added != 1 || len(dropped) != 1 {
		t.Fatalf("added %d, dropped %v, %v", added, dropped, err)
	}
	var got []string
	for _, entry := range open(t, path).entries {
		got = append(got, entry.ID[:1]+entry.Reason)
	}
	if strings.Join(got, " ") != "aagreed c d" || r.Failed() {
		t.Errorf("the entries are %q", got)
	}
}

func TestUpdateLeavesACurrentFileAlone(t *testing.T) {
	const text = `{"findings": ["` + crashID + `"]} // ours`
	path := saved(t, text)
	_, _, err := open(t, path).Update(run())
	if after, _ := os.ReadFile(path); err != nil || string(after) != text {
		t.Errorf("%v: %s", err, after)
	}
}

func TestBadFilesAreNamedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"findings": ["crash"]}`:         "baseline.json:1:15: \"crash\" is not a finding's id",
		`{"finding": []}`:                 `did you mean "findings"?`,
		`{"findings": [{"reson": "x"}]}`:  `did you mean "reason"?`,
		`{"formatVersion": 2}`:            "upgrade",
		`{"findings": {"id": "` + `ab"}}`: "list",
	} {
		if _, err := Read(saved(t, text), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
	if _, err := Read(filepath.Join(t.TempDir(), "none.json"), false); !strings.Contains(fmt.Sprint(err), "--update-baseline") {
		t.Errorf("a missing file: %v", err)
	}
}

func TestAnUnwritableBaselineIsToldBeforeTheRun(t *testing.T) {
	path := saved(t, `{}`)
	dir := filepath.Dir(path)
	_ = os.Chmod(dir, 0o500)
	defer func() { _ = os.Chmod(dir, 0o700) }()
	if os.WriteFile(filepath.Join(dir, "probe"), nil, 0o600) == nil {
		t.Skip("this user can write anywhere")
	}
	if _, err := Read(path, true); !strings.Contains(fmt.Sprint(err), "cannot be updated") {
		t.Errorf("to update: %v", err)
	}
	if _, err := Read(path, false); err != nil {
		t.Errorf("to compare: %v", err)
	}
}

func TestAnEntryUnderAMergedRulesFormerIDStillHolds(t *testing.T) {
	r := run()
	r.Findings[0].FormerIDs, r.Rules[0].Aliases = &rule.Texts{otherID}, []string{"skipped.alias"}
	path := saved(t, `{"formatVersion":1,"findings":[{"id":"`+otherID+`","reason":"accepted"},{"id":"cccccccccccc","ruleId":"skipped.alias"}]}`)
	open(t, path).Compare(r)
	if known := r.Known(r.Findings[0]); known == nil || known.Reason != "accepted" || len(r.Baseline.Stale) > 0 {
		t.Errorf("known as %v, with the stale entries %v", known, r.Baseline.Stale)
	}
}
