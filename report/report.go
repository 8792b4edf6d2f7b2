// Package report holds the result of a run, as plain data.
package report

import (
	"io"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// FormatVersion is the version of findings.json and run.json.
const FormatVersion = 1

// Reporter renders a report.
type Reporter struct {
	Name string
	// File is the name under which the output is stored in the report folder.
	File   string
	Render func(w io.Writer, r *Report) error
}

// Report is all that a run learned. As JSON it is run.json, which leaves out the findings.
type Report struct {
	FormatVersion int    `json:"formatVersion"`
	Version       string `json:"shakedownVersion"`
	Seed          uint64 `json:"seed"`
	Target        string `json:"target"`
	Transport     string `json:"transport"`
	// Server is the description in the newest revision, and Revisions all that were tested, newest first.
	Server    *scenario.Server `json:"server"`
	Revisions []string         `json:"revisions"`
	FailOn    rule.Severity    `json:"failOn"`
	// Own says that the findings of the SDK do not fail the run. SDK is nil if none was recognized.
	Own bool `json:"own,omitempty"`
	SDK *SDK `json:"sdk,omitempty"`

	// Findings are confirmed, and sorted by id.
	Findings    []*rule.Finding `json:"-"`
	Unconfirmed []Unconfirmed   `json:"unconfirmed"`
	Rules       []RuleOutcome   `json:"rules"`
	NotTested   []Gap           `json:"notTested"`
	Tools       []Statistics    `json:"tools"`
	Types       []Statistics    `json:"types"`
	// Locations are keyed by finding id. Baseline is nil if the run had none.
	Locations map[string]Location `json:"locations,omitempty"`
	Baseline  *Baseline           `json:"baseline,omitempty"`
	// Lacking is nil unless tools failed for want of a network or a key.
	Lacking *Lacking `json:"lacking,omitempty"`
	// Coverage is nil if the run measured none.
	Coverage *Coverage `json:"coverage,omitempty"`
	// Pairs is nil if no tool with two arguments was fuzzed.
	Pairs *Pairs `json:"pairs,omitempty"`
	// Scorecard is nil if the run made none.
	Scorecard *Scorecard `json:"scorecard,omitempty"`

	// Budget is the number of cases asked for, over all shards. Shard is set if this run was one of several.
	Budget int    `json:"budget"`
	Shard  *Shard `json:"shard,omitempty"`
	// Cases counts generated cases; probes come on top. Messages leaves out fences.
	Cases        int       `json:"cases"`
	Probes       int       `json:"probes"`
	SkippedCases int       `json:"skippedCases"`
	Messages     int       `json:"messages"`
	ServerStarts int       `json:"serverStarts"`
	StartedAt    time.Time `json:"startedAt"`
	DurationMs   int64     `json:"durationMs"`
	// TimeLimitMs is the time that the run was given, and ConfirmingMs how much of DurationMs went to confirming.
	TimeLimitMs  int64 `json:"timeLimitMs,omitempty"`
	ConfirmingMs int64 `json:"confirmingMs,omitempty"`
	// CutShort says why the run ended before its cases did, if it did.
	CutShort string `json:"cutShort,omitempty"`

	// ServerLog is the end of the server's stderr.
	ServerLog string `json:"-"`
	// Dir is the folder that the report was stored in or read from.
	Dir string `json:"-"`
}

// Pairs counts the pairs of two arguments' edges: their bounds, options, empty values and absence.
type Pairs struct {
	Covered int `json:"covered"`
	Total   int `json:"total"`
}

// Shard is one of several runs that split the cases between them. Index counts from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Unconfirmed is something seen once that a fresh server did not show every time. It is no verdict.
type Unconfirmed struct {
	*rule.Finding
	Reproduced int `json:"reproduced"`
	Attempts   int `json:"attempts"`
}

// Status is the outcome of a rule.
type Status string

// The outcomes of a rule.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	NotTested Status = "not-tested"
)

// RuleOutcome is how one rule fared, overall and in each revision that it applies to.
type RuleOutcome struct {
	ID        string            `json:"id"`
	Aliases   []string          `json:"aliases,omitempty"`
	Status    Status            `json:"outcome"`
	Reason    string            `json:"reason,omitempty"`
	Revisions map[string]Status `json:"revisions,omitempty"`
}

// Gap is something that was not tested.
type Gap struct {
	// Tool is set if the subject is a tool.
	Tool    bool   `json:"tool,omitempty"`
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	// Flag is what would get it tested, if something would.
	Flag string `json:"flag,omitempty"`
	// Sandbox says that confinement, by --all-tools or --sandbox, could make that safe.
	Sandbox bool `json:"sandbox,omitempty"`
}

// Statistics count the cases of one tool or protocol message in one phase.
type Statistics struct {
	Name  string `json:"name"`
	Phase string `json:"phase"`
	Runs  int    `json:"runs"`
	// Successes drew a result; refusals an orderly error; exceptions an internal error, silence or a crash.
	Successes  int `json:"successes"`
	Refusals   int `json:"refusals"`
	Exceptions int `json:"exceptions"`
	// UpstreamCalls counts the runs that reached the stand-in.
	UpstreamCalls int `json:"upstreamCalls"`
	// Examples holds the first input of each kind, under "success", "refusal" and "exception".
	Examples map[string]string `json:"examples,omitempty"`
	Latency  Histogram         `json:"latency"`
}

// Histogram counts latencies: bucket i holds those under 2^i microseconds that no earlier one holds.
type Histogram []int

// Add counts one latency.
func (h *Histogram) Add(latency time.Duration) {
	bucket := bits.Len64(uint64(max(0, latency.Microseconds())))
	for len(*h) <= bucket {
		*h = append(*h, 0)
	}
	(*h)[bucket]++
}

// Quantile returns the upper edge of the bucket that holds this share of the latencies.
func (h Histogram) Quantile(share float64) time.Duration {
	total, below := 0, 0
	for _, count := range h {
		total += count
	}
	for bucket, count := range h {
		below += count
		if count > 0 && float64(below) >= share*float64(total) {
			return time.Microsecond << bucket
		}
	}
	return 0
}

// Count returns the number of findings of one severity.
func (r *Report) Count(severity rule.Severity) int {
	count := 0
	for _, f := range r.Findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

// Failed says whether a finding is at or above FailOn, and not in the baseline.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, r.Fails)
}

// BrokenOff says whether something other than its budget ended the run.
func (r *Report) BrokenOff() bool {
	return r.CutShort != "" && !strings.Contains(r.CutShort, "time limit")
}

// NotSelected is the reason of a tool that the user left out.
const NotSelected = "not selected"

// NoToolCalled says whether the run was meant to call some of the server's tools, and called none.
func (r *Report) NoToolCalled() bool {
	leftOut := slices.DeleteFunc(slices.Clone(r.NotTested), func(gap Gap) bool { return !gap.Tool || gap.Reason != NotSelected })
	return r.Server != nil && len(r.Server.Tools) > len(leftOut) && len(r.Tools) == 0
}

// BySeverity returns the findings with the most severe first.
func (r *Report) BySeverity() []*rule.Finding {
	return slices.SortedStableFunc(slices.Values(r.Findings), func(a, b *rule.Finding) int {
		return b.Severity.Rank() - a.Severity.Rank()
	})
}

// Lacking names the tools that never succeeded for want of what a stand-in would supply.
type Lacking struct {
	Tools []string `json:"tools"`
	// Variables are those that the tools' errors asked for.
	Variables []string `json:"variables,omitempty"`
}
