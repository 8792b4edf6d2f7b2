package compare_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/lab/storelab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/compare"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var judged = []string{"state.*", "concurrency.lost-update", "injection.*", "tools.read-only-writes",
	"tools.not-idempotent",
	"tools.destroys-undeclared", "tools.paging", "tools.missing-as-success", "tools.failure-unmarked", "tools.handler-bug",
	"tools.garbled-result"}

func run(t *testing.T, server *scripted.Server, generator extend.Generator, cases int,
	only ...string) (result *report.Report) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options := campaign.Options{Options: server.Options(t), Revision: "2025-11-25", Seed: 1, Cases: cases,
			Duration: time.Hour,
			Workers:  1, Confirmations: 1, Restart: campaign.OnFailure, FailOn: rule.High, Rules: rules.All(), OnlyRules: only,
			Generators: []extend.Generator{generator}}
		for _, tool := range server.Tools {
			options.AllowTools = append(options.AllowTools, tool.Name)
		}
		var err error
		if result, err = campaign.Run(t.Context(), options); err != nil {
			t.Fatal(err)
		}
	})
	return result
}

// kindsOf holds the trials that each rule judges.
var kindsOf = map[string][]marks.Kind{
	"state.write-lost":    {marks.Create, marks.Update, marks.Untouched, marks.Neighbour},
	"state.value-changed": {marks.Value}, "state.delete-ignored": {marks.Delete},
	"state.failed-call-changed": {marks.Fail},
	"tools.read-only-writes":    {marks.Read}, "tools.not-idempotent": {marks.Repeat}, "tools.paging": {marks.Page},
	"tools.destroys-undeclared": {marks.Keep, marks.Collide}, "concurrency.lost-update": {marks.Race},
	"tools.missing-as-success": {marks.Ghost}, "tools.failure-unmarked": {marks.Ghost}, "tools.handler-bug": {marks.Ghost},
	"injection.sql": {"injection"},
}

// allTrials is a budget in which all but the injections are played, and mostCalls the size of the longest reproducer.
const allTrials, mostCalls = 170, 7

// casesFor is the budget in which the server is learned, and a rule's trials are played.
func casesFor(ruleID string) int {
	if ruleID == "state.value-changed" || ruleID == "injection.sql" {
		return 85
	}
	return 50
}

func recurs(t *testing.T, f *rule.Finding, server *scripted.Server) (found bool) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options := server.Options(t)
		for _, tool := range server.Tools {
			options.AllowTools = append(options.AllowTools, tool.Name)
		}
		r, p := scripted.Open(t, options)
		err := r.Revisions(p, f.Revision, func(described *scenario.Server) bool {
			trace, err := p.Play(*f.Scenario, described)
			if err != nil {
				t.Fatal(err)
			}
			found = slices.ContainsFunc(judge.New(rules.All(), nil).Check(trace), func(g *rule.Finding) bool {
				return g.RuleID == f.RuleID
			})
			return false
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	return found
}

func TestEachFlawIsCaught(t *testing.T) {
	for _, flaw := range slices.Sorted(maps.Keys(storelab.Flaws)) {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			ruleID, tool := storelab.Flaws[flaw][0], storelab.Flaws[flaw][1]
			findings := run(t, storelab.Server(flaw), compare.Only(kindsOf[ruleID]...), casesFor(ruleID), ruleID).Findings
			caught := func(f *rule.Finding) bool { return f.Severity != rule.Info && strings.Contains(f.Message, tool) }
			if !slices.ContainsFunc(findings, caught) {
				t.Errorf("%s did not blame %s; it has %d findings", ruleID, tool, len(findings))
			}
			for _, f := range findings {
				if calls := strings.Count(string(jsonvalue.Encode(f.Scenario.Steps)), "tools/call"); calls > mostCalls {
					t.Errorf("%s takes %d calls", f.Message, calls)
				}
				if f.Is(rule.Comparison) && recurs(t, f, storelab.Server()) {
					t.Errorf("the reproducer of %q fails on the correct server too", f.Message)
				}
			}
		})
	}
}

func expectNoSuspect(t *testing.T, quirk string, generator extend.Generator, cases int) {
	t.Run(quirk, func(t *testing.T) {
		t.Parallel()
		result := run(t, storelab.Server(quirk), generator, cases, judged...)
		for _, suspect := range result.Unconfirmed {
			result.Findings = append(result.Findings, suspect.Finding)
		}
		for _, f := range result.Findings {
			t.Errorf("%s %s: %s\n%s", f.Severity, f.RuleID, f.Message, f.Evidence)
		}
	})
}

func TestWhatOnlyLooksGuiltyIsNotEvenSuspected(t *testing.T) {
	misleads := map[string][]marks.Kind{
		"times-and-counters": {marks.Read, marks.Repeat}, "random-results": {marks.Read, marks.Repeat, marks.Fail},
		"eventual": {marks.Create, marks.Race}, "soft-delete": {marks.Delete}, "ranking": {marks.Read, marks.Keep},
		"upsert": {marks.Collide, marks.Repeat, marks.Fail}, "rate-limit": {marks.Create, marks.Keep, marks.Page},
		"normalizing": {marks.Value}, "escaping": {marks.Value}, "stated-limit": {marks.Value},
		"short-listing": {marks.Neighbour, marks.Race, marks.Page}, "slow-writes": {marks.Race},
	}
	for _, quirk := range storelab.Quirks {
		expectNoSuspect(t, quirk, compare.Only(misleads[quirk]...), 85)
	}
}

func TestADeletionGetsTheArgumentThatIsNamedAfterItsThing(t *testing.T) {
	const schema = `{"type":"object","properties":{"text":{"type":"string"},"comment":{"type":"string"}},"required":["text"]}`
	for _, deletes := range []bool{true, false} {
		stored := func(c *scripted.Call) string { return jsonvalue.String(c.Memory["texts"]) }
		server := &scripted.Server{Tools: []scripted.Tool{
			{Name: "add_comment", Writes: true, Schema: schema, Call: func(c *scripted.Call) {
				c.Memory["texts"] = stored(c) + jsonvalue.String(c.Argument("text")) + "\n"
				c.Say("Added.")
			}},
			{Name: "list_comments", Call: func(c *scripted.Call) { c.Say("All:\n" + stored(c)) }},
			{Name: "delete_comment", Writes: true, Schema: schema, Call: func(c *scripted.Call) {
				if deletes {
					c.Memory["texts"] = strings.ReplaceAll(stored(c), jsonvalue.String(c.Argument("comment")), "")
				}
				c.Say("Done.")
			}},
		}}
		findings := run(t, server, compare.Only(marks.Delete), 40, "state.delete-ignored").Findings
		if (len(findings) == 0) != deletes {
			t.Errorf("deletes %v: %d findings", deletes, len(findings))
		}
	}
}

func TestNoQuirkMisleadsAnyComparison(t *testing.T) {
	labtest.SkipUnlessLong(t)
	for _, quirk := range storelab.Quirks {
		expectNoSuspect(t, quirk, compare.Generator(nil), 2*allTrials)
	}
}

func TestACorrectServerPassesEachRuleWithEveryToolWorking(t *testing.T) {
	server := storelab.Server()
	result := run(t, server, compare.Generator(nil), allTrials+100, judged...)
	for _, f := range result.Findings {
		t.Errorf("%s: %s\n%s", f.RuleID, f.Message, f.Evidence)
	}
	for _, flaw := range storelab.Flaws {
		at := slices.IndexFunc(result.Rules, func(outcome report.RuleOutcome) bool { return outcome.ID == flaw[0] })
		if result.Rules[at].Status != report.Passed {
			t.Errorf("%s: %s", flaw[0], result.Rules[at].Reason)
		}
	}
	for _, tool := range server.Tools {
		if !slices.ContainsFunc(result.Tools, func(row report.Statistics) bool {
			return row.Name == tool.Name && row.Successes > 0
		}) {
			t.Errorf("%s never succeeded", tool.Name)
		}
	}
}
