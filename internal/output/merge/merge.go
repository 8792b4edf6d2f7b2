// Package merge joins the reports of a run's shards into one.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Reports joins one report of each shard. A missing, repeated or mismatched shard is an error that names it.
// The rules say which findings repeat others.
func Reports(shards []*report.Report, rules []*rule.Rule) (*report.Report, error) {
	if err := check(shards); err != nil {
		return nil, err
	}
	shards = slices.SortedFunc(slices.Values(shards), func(a, b *report.Report) int { return a.Shard.Index - b.Shard.Index })
	whole := *shards[0]
	whole.Shard, whole.Baseline, whole.Locations = nil, nil, maps.Clone(whole.Locations)
	whole.Rules, whole.Tools, whole.Types = slices.Clone(whole.Rules), slices.Clone(whole.Tools), slices.Clone(whole.Types)
	for _, shard := range shards[1:] {
		add(&whole, shard)
	}
	whole.Findings, whole.Unconfirmed = findings(shards)
	whole.Findings = judge.Fold(whole.Findings, rules)
	whole.NotTested = gaps(&whole, shards)
	return &whole, nil
}

func check(shards []*report.Report) error {
	var problems []error
	first, dirs := shards[0], map[int]string{}
	for _, r := range shards {
		if r.Shard == nil {
			return fmt.Errorf("%s is not a shard; run each part with --shard I/N", r.Dir)
		}
		if other, repeated := dirs[r.Shard.Index]; repeated {
			problems = append(problems, fmt.Errorf("%s and %s are both shard %d; pass each shard once", other, r.Dir, r.Shard.Index))
		}
		dirs[r.Shard.Index] = r.Dir
		theirs, ours := identity(r), identity(first)
		for i := range theirs {
			if theirs[i] != ours[i] {
				problems = append(problems, fmt.Errorf("%s has %s, but %s has %s; run all shards alike", r.Dir, theirs[i], first.Dir, ours[i]))
			}
		}
	}
	for index := 1; index <= min(first.Shard.Count, 10_000); index++ {
		if _, present := dirs[index]; !present {
			problems = append(problems, fmt.Errorf("shard %d/%d is missing; run it, and add its folder", index, first.Shard.Count))
		}
	}
	return errors.Join(problems...)
}

// identity leaves out the target, whose paths and ports differ between machines.
func identity(r *report.Report) [7]string {
	return [...]string{fmt.Sprint(r.Shard.Count, " shards"), fmt.Sprint("seed ", r.Seed), fmt.Sprint("a budget of ", r.Budget, " cases"),
		"Shakedown " + r.Version, "the transport " + r.Transport, fmt.Sprintf("the server %q", r.Server.Name+" "+r.Server.Version),
		"the revisions " + strings.Join(r.Revisions, ", ")}
}

func add(whole, shard *report.Report) {
	whole.Cases, whole.Probes, whole.SkippedCases = whole.Cases+shard.Cases, whole.Probes+shard.Probes, whole.SkippedCases+shard.SkippedCases
	whole.Messages, whole.ServerStarts = whole.Messages+shard.Messages, whole.ServerStarts+shard.ServerStarts
	if shard.DurationMs > whole.DurationMs {
		whole.ConfirmingMs = shard.ConfirmingMs
	}
	whole.DurationMs, whole.CutShort = max(whole.DurationMs, shard.DurationMs), cmp.Or(whole.CutShort, shard.CutShort)
	whole.ServerLog += shard.ServerLog
	if shard.Pairs != nil {
		before := cmp.Or(whole.Pairs, &report.Pairs{})
		total := max(before.Total, shard.Pairs.Total)
		whole.Pairs = &report.Pairs{Covered: min(total, before.Covered+shard.Pairs.Covered), Total: total}
	}
	whole.Tools, whole.Types = addStatistics(whole.Tools, shard.Tools), addStatistics(whole.Types, shard.Types)
	if whole.Locations == nil {
		whole.Locations = map[string]report.Location{}
	}
	maps.Copy(whole.Locations, shard.Locations)
	if whole.SDK != nil && shard.SDK != nil {
		sdk := *whole.SDK
		sdk.Mended = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sdk.Mended, shard.SDK.Mended))))
		sdk.MendedIn = cmp.Or(sdk.MendedIn, shard.SDK.MendedIn)
		whole.SDK = &sdk
	}
	for _, outcome := range shard.Rules {
		at := slices.IndexFunc(whole.Rules, func(o report.RuleOutcome) bool { return o.ID == outcome.ID })
		if at < 0 {
			whole.Rules = append(whole.Rules, outcome)
		} else {
			whole.Rules[at] = joinOutcomes(whole.Rules[at], outcome)
		}
	}
	if a, b := whole.Scorecard, shard.Scorecard; a != nil && b != nil && a.ErrorHandlingScore == nil {
		whole.Scorecard = b
	}
}

// firmer picks failed over passed over not tested.
func firmer(a, b report.Status) report.Status {
	weakestFirst := []report.Status{report.NotTested, report.Passed, report.Failed}
	if slices.Index(weakestFirst, a) > slices.Index(weakestFirst, b) {
		return a
	}
	return b
}

func joinOutcomes(a, b report.RuleOutcome) report.RuleOutcome {
	revisions := map[string]report.Status{}
	maps.Copy(revisions, a.Revisions)
	for revision, status := range b.Revisions {
		revisions[revision] = firmer(revisions[revision], status)
	}
	a.Status, a.Revisions = firmer(a.Status, b.Status), revisions
	if a.Status != report.NotTested {
		a.Reason = ""
	}
	return a
}

func addStatistics(rows, more []report.Statistics) []report.Statistics {
	for _, row := range more {
		at := slices.IndexFunc(rows, func(r report.Statistics) bool { return r.Name == row.Name && r.Phase == row.Phase })
		if at < 0 {
			rows = append(rows, row)
			continue
		}
		sum := &rows[at]
		sum.UpstreamCalls += row.UpstreamCalls
		sum.Runs, sum.Successes = sum.Runs+row.Runs, sum.Successes+row.Successes
		sum.Refusals, sum.Exceptions = sum.Refusals+row.Refusals, sum.Exceptions+row.Exceptions
		examples := map[string]string{}
		maps.Copy(examples, row.Examples)
		maps.Copy(examples, sum.Examples)
		latency := make(report.Histogram, max(len(sum.Latency), len(row.Latency)))
		copy(latency, sum.Latency)
		for bucket, count := range row.Latency {
			latency[bucket] += count
		}
		sum.Examples, sum.Latency = examples, latency
	}
	slices.SortStableFunc(rows, func(a, b report.Statistics) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Phase, a.Phase))
	})
	return rows
}

// findings keeps, of each defect, the showing that is most severe, and then the shortest.
func findings(shards []*report.Report) ([]*rule.Finding, []report.Unconfirmed) {
	best, occurrences := map[string]*rule.Finding{}, map[string]int{}
	for _, shard := range shards {
		for _, f := range shard.Findings {
			occurrences[f.ID] += f.Occurrences
			if kept := best[f.ID]; kept == nil || cmp.Or(f.Severity.Rank()-kept.Severity.Rank(), length(kept)-length(f)) > 0 {
				best[f.ID] = f
			}
		}
	}
	confirmed, unconfirmed := []*rule.Finding{}, []report.Unconfirmed{}
	for _, id := range slices.Sorted(maps.Keys(best)) {
		best[id].Occurrences = occurrences[id]
		confirmed = append(confirmed, best[id])
	}
	for _, shard := range shards {
		for _, u := range shard.Unconfirmed {
			if best[u.ID] == nil {
				best[u.ID], unconfirmed = u.Finding, append(unconfirmed, u)
			}
		}
	}
	slices.SortFunc(unconfirmed, func(a, b report.Unconfirmed) int { return strings.Compare(a.ID, b.ID) })
	return confirmed, unconfirmed
}

func length(f *rule.Finding) int {
	if f.Scenario == nil {
		return 1 << 30
	}
	return len(f.Scenario.Steps)
}

// gaps drops the tools that some shard got to succeed.
func gaps(whole *report.Report, shards []*report.Report) []report.Gap {
	joined := []report.Gap{}
	for _, shard := range shards {
		for _, gap := range shard.NotTested {
			succeeded := gap.Tool && slices.ContainsFunc(whole.Tools, func(row report.Statistics) bool { return row.Name == gap.Subject && row.Successes > 0 })
			if !succeeded && !slices.Contains(joined, gap) {
				joined = append(joined, gap)
			}
		}
	}
	return joined
}
