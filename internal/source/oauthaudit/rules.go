package oauthaudit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// probe plays the rules' probes in each revision that the server agrees to, or else in the oldest. It returns the
// rules that apply there.
func (a *audit) probe(rules []*rule.Rule) []*rule.Rule {
	token, _ := a.validToken()                       // the probes work without one too
	delete(a.stage.Rig().Actors, scenario.Anonymous) // a probe's anonymous steps stay in the user's session
	a.stage.Rig().User = a.actor(token)
	revisions := slices.DeleteFunc(slices.Sorted(slices.Values(a.stage.Revisions)), func(revision string) bool {
		var opening *scenario.Exchange
		played := a.stage.Alone(revision, func(s *rule.Session) { opening = s.Handshake(scenario.Object{}) })
		return !contract.Agreed(played.Trace, opening)
	})
	if len(revisions) == 0 {
		revisions = []string{slices.Min(a.stage.Revisions)}
	}
	applied := map[*rule.Rule]bool{}
	for _, revision := range revisions {
		played := a.stage.Alone(revision, func(s *rule.Session) {
			for _, r := range rules {
				if r.Probe != nil && r.Applies(revision, s.Trace().Transport) {
					r.Probe(s)
				}
			}
		})
		for _, r := range rules {
			applied[r] = applied[r] || r.Applies(played.Trace.Revision, played.Trace.Transport)
		}
	}
	return slices.DeleteFunc(slices.Clone(rules), func(r *rule.Rule) bool { return !applied[r] })
}

// RuleCheck words what a campaign's report says of a rule. A finding below medium is advice.
func RuleCheck(r *rule.Rule, of *report.Report) Check {
	title, _, _ := strings.Cut(r.Checks, ". ")
	c := Check{ID: r.ID, Title: strings.ToLower(title[:1]) + strings.TrimSuffix(title[1:], ".")}
	var worst *rule.Finding
	for _, f := range of.Findings {
		if f.RuleID == r.ID && (worst == nil || !worst.Severity.AtLeast(f.Severity)) {
			worst = f
		}
	}
	switch {
	case worst != nil && worst.Severity.AtLeast(rule.Medium):
		c.Verdict, c.Observed = access.Fail, worst.Message+" "+r.Fix
	case worst != nil:
		c.Verdict, c.Observed, c.Passed = access.Advice, worst.Message+" "+r.Fix, true
	case slices.ContainsFunc(of.Unconfirmed, func(u report.Unconfirmed) bool { return u.RuleID == r.ID }):
		c.Verdict, c.Observed = access.Error, "a violation was seen, and did not recur"
	case slices.ContainsFunc(of.Rules, func(o report.RuleOutcome) bool {
		return o.ID == r.ID && o.Status == report.Passed
	}):
		c.Verdict, c.Passed = access.Pass, true
	default:
		c.Verdict, c.Observed = access.NotTested, "it needs "+cmp.Or(r.Needs, "its situation")
	}
	return c
}
