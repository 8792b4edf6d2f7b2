package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/secret"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/version"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func (c *campaign) report(began time.Time) *report.Report {
	redact := c.rig.Secrets.Redact
	r := &report.Report{FormatVersion: report.FormatVersion, Version: version.Version, Seed: c.Seed, Shard: c.Shard, Budget: c.Cases, FailOn: c.FailOn,
		Target: redact(c.Target.String()), Transport: c.rig.Transport.Name, ServerLog: c.rig.ServerLog(),
		Unconfirmed: append([]report.Unconfirmed{}, c.closeDocket()...), Findings: []*rule.Finding{},
		Tools: c.tally.tools.rows(redact), Types: c.tally.types.rows(redact), CutShort: c.cutShort,
		Cases: c.tally.cases, Probes: c.tally.probes, SkippedCases: c.tally.skipped,
		StartedAt: began.UTC().Truncate(time.Second), DurationMs: time.Since(began).Milliseconds()}
	for _, p := range c.plans {
		r.Revisions = append(r.Revisions, p.server.Revision)
	}
	server := *c.plans[0].server
	server.Revisions, r.Server = r.Revisions, &server
	for _, w := range c.workers {
		r.Messages, r.ServerStarts = r.Messages+w.player.Messages, r.ServerStarts+w.player.Starts
	}
	for _, id := range slices.Sorted(maps.Keys(c.docket.findings)) {
		r.Findings = append(r.Findings, c.docket.findings[id])
	}
	r.Findings = judge.Fold(r.Findings, c.Rules)
	slices.SortFunc(r.Unconfirmed, func(a, b report.Unconfirmed) int { return strings.Compare(a.ID, b.ID) })
	failedIn := map[[2]string]bool{}
	for _, e := range c.docket.entries {
		for revision := range e.revisions {
			if e.verdict != nil && e.verdict.Confirmed {
				failedIn[[2]string{e.verdict.Finding.RuleID, revision}] = true
			}
		}
	}
	for _, each := range c.Rules {
		r.Rules = append(r.Rules, c.outcome(each, r, failedIn))
	}
	r.NotTested = c.gaps(r)
	c.reportCoverage(r)
	secret.Scrub(c.rig.Secrets, &r.NotTested)
	secret.Scrub(c.rig.Secrets, &r.Tools)
	if secret.Scrub(c.rig.Secrets, &r.Server) {
		r.Server.SetTools(r.Server.Tools)
	}
	if c.scoring() {
		r.Scorecard = c.scorer.Card(c.Target, r.Transport, r.Server)
		secret.Scrub(c.rig.Secrets, &r.Scorecard)
	}
	return r
}

func (c *campaign) outcome(each *rule.Rule, r *report.Report, failedIn map[[2]string]bool) report.RuleOutcome {
	outcome := report.RuleOutcome{ID: each.ID, Status: report.NotTested, Revisions: map[string]report.Status{}}
	unconfirmed := slices.ContainsFunc(r.Unconfirmed, func(u report.Unconfirmed) bool { return u.RuleID == each.ID })
	for _, revision := range r.Revisions {
		switch {
		case !each.Applies(revision, r.Transport) || !c.selected(each):
		case failedIn[[2]string{each.ID, revision}]:
			outcome.Revisions[revision], outcome.Status = report.Failed, report.Failed
		case !unconfirmed && slices.ContainsFunc(c.workers, func(w *worker) bool { return w.judge.Saw(each, revision) }):
			if outcome.Revisions[revision] = report.Passed; outcome.Status != report.Failed {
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
	case c.tally.skippedProbes[each.ID] != "":
		outcome.Reason = c.tally.skippedProbes[each.ID]
	default:
		outcome.Reason = "the run never saw " + cmp.Or(each.Needs, "its situation")
	}
	return outcome
}

func (c *campaign) gaps(r *report.Report) []report.Gap {
	gaps := []report.Gap{}
	called, succeeded := map[string]bool{}, map[string]bool{}
	for _, row := range r.Tools {
		called[row.Name], succeeded[row.Name] = true, succeeded[row.Name] || row.Successes > 0
	}
	for _, f := range r.Findings {
		succeeded[f.Tool] = true // its finding says enough
	}
	untested := c.untested()
	for _, tool := range r.Server.Tools {
		gap := report.Gap{Tool: true, Subject: toolinfo.Name(tool)}
		switch verdict := c.rig.Tools.Judge(gap.Subject); {
		case c.ToolSelected != nil && !c.ToolSelected(gap.Subject):
			gap.Reason = report.NotSelected
		case !verdict.Allowed:
			gap.Reason, gap.Flag = verdict.Reason, verdict.Flag
			gap.Sandbox = gap.Flag != "" && runtime.GOOS == "linux" && c.Target.Started() && !c.Target.Sandbox
		case untested[gap.Subject] != "":
			gap.Reason = untested[gap.Subject]
		case !called[gap.Subject] || succeeded[gap.Subject]:
			continue
		case c.needsNetwork(gap.Subject):
			gap.Reason = "no call succeeded, as it needs a network that the server cannot reach"
		case c.tally.timedOut[gap.Subject]:
			gap.Reason = fmt.Sprintf("no call finished within %s; raise --timeout if it is slow", c.rig.Timeout)
		default:
			gap.Reason = "no call succeeded, so only its error paths were tested"
		}
		gaps = append(gaps, gap)
	}
	if r.Server.Declares("tools") && r.Server.Tools == nil {
		gaps = append(gaps, report.Gap{Subject: "the tools", Reason: "tools/list failed"})
	}
	if c.docket.heldBack {
		gaps = append(gaps, report.Gap{Subject: "some calls", Reason: "after many others they were answered only long after the timeout; if the server limits its rate, pass --rate"})
	}
	for _, limit := range slices.Sorted(maps.Keys(c.tally.limits)) {
		gaps = append(gaps, report.Gap{Subject: "some responses", Reason: limit})
	}
	return gaps
}

func (c *campaign) needsNetwork(tool string) bool {
	return slices.ContainsFunc(c.workers, func(w *worker) bool { return w.player.Health().Tool(tool).Offline })
}
