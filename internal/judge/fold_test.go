package judge

import (
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/rule"
)

func TestFoldKeepsOtherPlacesCausesAndWorseFindings(t *testing.T) {
	rules := []*rule.Rule{{ID: "a.must", Supersedes: []string{"a.should"}}, {ID: "a.should"}}
	specific := &rule.Finding{RuleID: "a.must", Severity: rule.Medium, Cause: "x"}
	repeat := &rule.Finding{RuleID: "a.should", Severity: rule.Low, Cause: "x"}
	others := []*rule.Finding{
		{RuleID: "a.should", Severity: rule.Low, Cause: "y"},
		{RuleID: "a.should", Severity: rule.Low, Cause: "x", Tool: "echo"},
		{RuleID: "a.should", Severity: rule.High, Cause: "x"},
		specific,
	}
	if got := Fold(append([]*rule.Finding{repeat}, others...), rules); !slices.Equal(got, others) {
		t.Errorf("kept %d findings, want all but the first", len(got))
	}
}
