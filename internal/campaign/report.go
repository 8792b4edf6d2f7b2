package campaign

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/version"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func (c *campaign) report() *report.Report {
	secrets, server := c.rig.Secrets, *c.plans[0].server
	server.Revisions = c.revisions()
	r := &report.Report{
		FormatVersion: report.FormatVersion, Version: version.Version, Seed: c.Seed, Shard: c.Shard, FailOn: c.FailOn,
		Target: secrets.Redact(c.Target.String()), Transport: c.rig.Transport.Name, ServerLog: c.rig.ServerLog(),
		Server: &server, Revisions: server.Revisions, Unconfirmed: c.closeSuspects(), Findings: []*rule.Finding{},
		Tools: c.tally.tools.rows(secrets.Redact), Types: c.tally.types.rows(secrets.Redact),
		Budget: c.budget.cases, Cases: c.tally.cases, Probes: c.tally.probes, SkippedCases: c.tally.skipped,
		StartedAt: c.began.UTC().Truncate(time.Second), DurationMs: time.Since(c.began).Milliseconds(),
		TimeLimitMs: c.Duration.Milliseconds(), ConfirmingMs: c.budget.confirming.Milliseconds(), CutShort: c.budget.cutShort,
	}
	for _, w := range c.workers {
		r.Messages += w.player.Messages
		r.ServerStarts += w.player.Starts
	}
	for _, id := range slices.Sorted(maps.Keys(c.suspects.findings)) {
		r.Findings = append(r.Findings, c.suspects.findings[id])
	}
	r.Findings = judge.Fold(r.Findings, c.Rules)
	for _, each := range c.Rules {
		r.Rules = append(r.Rules, c.outcome(each, r))
	}
	r.NotTested = c.gaps(r)
	r.Lacking = c.lacking(r)
	r.Pairs = c.pairs()
	c.reportCoverage(r)
	secret.Scrub(secrets, &r.NotTested)
	secret.Scrub(secrets, &r.Tools)
	changed := secret.Scrub(secrets, &r.Server)
	if changed {
		r.Server.SetTools(r.Server.Tools)
	}
	if c.scoring() {
		r.Scorecard = c.scorer.Card(c.Target, r.Transport, r.Server)
		secret.Scrub(secrets, &r.Scorecard)
	}
	return r
}

// pairs are those of the revision that covered the most.
func (c *campaign) pairs() (best *report.Pairs) {
	for _, p := range c.plans {
		var sum report.Pairs
		for _, s := range p.sources {
			if s.Pairs != nil {
				covered, total := s.Pairs()
				sum.Covered, sum.Total = sum.Covered+covered, sum.Total+total
			}
		}
		if sum.Total > 0 && (best == nil || sum.Covered > best.Covered) {
			best = &sum
		}
	}
	return best
}

func (c *campaign) revisions() (all []string) {
	for _, p := range c.plans {
		all = append(all, p.server.Revision)
	}
	return all
}

func (c *campaign) outcome(each *rule.Rule, r *report.Report) report.RuleOutcome {
	outcome := report.RuleOutcome{ID: each.ID, Aliases: each.Aliases, Status: report.NotTested, Revisions: map[string]report.Status{}}
	unconfirmed := slices.ContainsFunc(r.Unconfirmed, func(u report.Unconfirmed) bool { return u.RuleID == each.ID })
	for _, revision := range r.Revisions {
		saw := slices.ContainsFunc(c.workers, func(w *worker) bool { return w.judge.Saw(each, revision) })
		switch {
		case !each.Applies(revision, r.Transport) || !c.selected(each):
		case c.failed(each, revision):
			outcome.Revisions[revision], outcome.Status = report.Failed, report.Failed
		case saw && !unconfirmed:
			outcome.Revisions[revision] = report.Passed
			if outcome.Status != report.Failed {
				outcome.Status = report.Passed
			}
		default:
			outcome.Revisions[revision] = report.NotTested
		}
	}
	switch {
	case outcome.Status != report.NotTested:
	case !c.selected(each):
		outcome.Reason = "not selected"
	case c.lockedOut && needsHandshake(each):
		outcome.Reason = lockedOut
	case each.Transports != nil && !slices.Contains(each.Transports, r.Transport):
		outcome.Reason = "applies only to " + strings.Join(each.Transports, " and ")
	case len(outcome.Revisions) == 0:
		outcome.Reason = "applies only to revision " + strings.Join(each.Revisions, ", ")
	case unconfirmed:
		outcome.Reason = "a violation was seen, but not confirmed on a fresh server"
	default:
		outcome.Reason = cmp.Or(c.tally.skippedProbes[each.ID], "the run never saw "+cmp.Or(each.Needs, "its situation"))
	}
	return outcome
}

// failed says whether a confirmed finding of a rule was seen in a revision.
func (c *campaign) failed(each *rule.Rule, revision string) bool {
	for _, e := range c.suspects.entries {
		if e.confirmed() && e.verdict.Finding.RuleID == each.ID && e.revisions[revision] {
			return true
		}
	}
	return false
}
