package state

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var failedCallChanged = &rule.Rule{
	ID: "state.failed-call-changed", Level: rule.Practice, Severity: rule.Medium, Cite: citeErrors,
	Title: "A call fails, and has changed something",
	Checks: "Reads show the same before and after a call that fails. A failure that tells which part was done is fine, " +
		"and so " +
		"are logs, times and counters.",
	Why:   "The model takes it that nothing happened, and tries again on top of half the work.",
	Fix:   "Check all the arguments first, or do the work in one transaction and roll it back.",
	Needs: "a tool that writes and can be made to fail, and one that reads it back (try --all-tools)",
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Fail) {
			act := t.Act()
			if marks.Worked(act) || len(act.Upstream) > 0 || signs.Partial(marks.Words(act)+" "+description(p, act)) {
				continue
			}
			if c := changed(p, t); c != nil {
				reportChange(p, t, c, "a call of "+act.Tool+" that failed")
				f := p.Findings[len(p.Findings)-1]
				f.Showing(marks.Sides(marks.Side("the call", act, ""), f.Evidence))
			}
		}
	},
}

var missingAsSuccess = &rule.Rule{
	ID: "tools.missing-as-success", Level: rule.Practice, Severity: rule.Low, Cite: citeErrors,
	Title: "A tool succeeds on something that does not exist",
	Checks: "A tool that changes or deletes a thing does not answer for a made-up id as it does for a real one. A tool " +
		"that is " +
		"marked idempotent, says that it tolerates this, or makes the thing, is exempt.",
	Why:   "A model that has got an id wrong is told that the work is done.",
	Fix:   "Check how many things matched, and return an error with isError if none did.",
	Needs: "a tool that changes or deletes what another has made (try --all-tools)",
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Ghost) {
			act, controls := t.Act(), t.Calls[marks.Control]
			exempt := marks.Noted(act, marks.Unsure) || hint(p, act, "idempotentHint") == true ||
				signs.ToleratesMissing(description(p, act))
			if exempt || len(controls) == 0 || !marks.Done(controls[0]) {
				continue
			}
			p.Saw()
			made := slices.ContainsFunc(t.Calls[marks.After], func(x *scenario.Exchange) bool {
				return slices.ContainsFunc(marks.Shown(x, marks.Sent(act)), func(mark string) bool {
					return !slices.Contains(t.Staged(), mark)
				})
			})
			if marks.Done(act) && !made && marks.Form(act) == marks.Form(controls[0]) {
				report(p, t, "missing", "%s answers for a thing that does not exist as it does for one that does.", act.Tool).
					Showing(marks.Sides(marks.Side("for a real one", controls[0], ""), marks.Side("for a made-up one", act, "")))
			}
		}
	},
}
