package oauthaudit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// ruleChecks applies the specification's rules of authorization, as conform does. A finding below medium is advice.
func (a *audit) ruleChecks() (checks []evidence.Check) {
	area := slices.DeleteFunc(rules.All(), func(r *rule.Rule) bool { return !r.Is(rule.BeforeLogin) })
	var who contract.Identity
	if token, err := a.validToken(); err == nil {
		who = contract.Bearer(token)
	}
	traces := a.stage.Probe(who, area)
	if a.narrow != nil {
		alone := *traces[0]
		alone.Exchanges = []*scenario.Exchange{a.narrow}
		traces = append(traces, &alone)
	}
	bench, worst := judge.New(area, nil), map[string]*rule.Finding{}
	for _, trace := range traces {
		for _, f := range bench.Check(trace) {
			if known := worst[f.RuleID]; known == nil || !known.Severity.AtLeast(f.Severity) {
				worst[f.RuleID] = f
			}
		}
	}
	for _, r := range area {
		title, _, _ := strings.Cut(r.Checks, ". ")
		c := evidence.Check{ID: r.ID, Title: strings.ToLower(title[:1]) + strings.TrimSuffix(title[1:], ".")}
		switch f := worst[r.ID]; {
		case f != nil && f.Severity.AtLeast(rule.Medium):
			c.Verdict, c.Observed = evidence.Fail, f.Message+" "+r.Fix
		case f != nil:
			c.Verdict, c.Observed, c.Passed = evidence.Advice, f.Message+" "+r.Fix, true
		case slices.ContainsFunc(traces, func(trace *scenario.Trace) bool { return bench.Saw(r, trace.Revision) }):
			c.Verdict, c.Passed = evidence.Pass, true
		case slices.ContainsFunc(traces, func(trace *scenario.Trace) bool { return r.Applies(trace.Revision, trace.Transport) }):
			c.Verdict, c.Observed = evidence.NotTested, "it needs "+cmp.Or(r.Needs, "its situation")
		default:
			continue
		}
		checks = append(checks, c)
	}
	return checks
}
