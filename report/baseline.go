package report

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/rule"
)

// Baseline is how a run compares with a file of accepted findings.
type Baseline struct {
	Path string `json:"path"`
	// Known entries were found again, and do not fail the run.
	Known []BaselineEntry `json:"known"`
	// Stale entries were looked for and not found. Unchecked ones lie outside what this run tested.
	Stale     []BaselineEntry `json:"stale"`
	Unchecked []BaselineEntry `json:"unchecked"`
	// NotCarriedOver are ids from an mcp-wringer baseline that stand for no finding of this run.
	NotCarriedOver []string `json:"notCarriedOver,omitempty"`
}

// BaselineEntry is an accepted finding. Only its id is compared; the rest is for people.
type BaselineEntry struct {
	ID     string `json:"id"`
	RuleID string `json:"ruleId,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Title  string `json:"title,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Known returns the baseline's entry for a finding, or nil.
func (r *Report) Known(f *rule.Finding) *BaselineEntry {
	if r.Baseline == nil {
		return nil
	}
	if at := slices.IndexFunc(r.Baseline.Known, func(e BaselineEntry) bool { return e.ID == f.ID }); at >= 0 {
		return &r.Baseline.Known[at]
	}
	return nil
}

// Fails says whether a finding fails the run: it is at or above FailOn, not in the baseline,
// and under Own not the SDK's.
func (r *Report) Fails(f *rule.Finding) bool {
	excused := r.Own && f.SDK != ""
	return f.Severity.AtLeast(r.FailOn) && r.Known(f) == nil && !excused
}
