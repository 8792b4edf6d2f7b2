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
	"github.com/mcp-shakedown/shakedown/internal/lab/storelab"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/source/compare"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

var judged = []string{"state.*", "concurrency.lost-update", "injection.*", "tools.read-only-writes", "tools.not-idempotent",
	"tools.destroys-undeclared", "tools.paging", "tools.missing-as-success", "tools.failure-unmarked", "tools.handler-bug",
	"tools.garbled-result"}

func run(t *testing.T, server *scripted.Server, only ...string) (result *report.Report) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options := campaign.Options{Options: server.Options(t), Revision: "2025-11-25", Seed: 1, Cases: 330, Duration: time.Hour,
			Workers: 1, Confirmations: 1, Restart: campaign.OnFailure, FailOn: rule.High, Rules: rules.All(), OnlyRules: only,
			Generators: []extend.Generator{compare.Generator(nil)}}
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

func TestEachFlawIsCaught(t *testing.T) {
	for _, flaw := range slices.Sorted(maps.Keys(storelab.Flaws)) {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			ruleID, tool := storelab.Flaws[flaw][0], storelab.Flaws[flaw][1]
			findings := run(t, storelab.Server(flaw), ruleID).Findings
			caught := func(f *rule.Finding) bool { return f.Severity != rule.Info && strings.Contains(f.Message, tool) }
			if !slices.ContainsFunc(findings, caught) {
				t.Errorf("%s did not blame %s; it has %d findings", ruleID, tool, len(findings))
			}
			for _, f := range findings {
				t.Logf("%s %s (%d steps)\n%s", f.Severity, f.Message, len(f.Scenario.Steps)-2, f.Evidence)
			}
		})
	}
}

func TestWhatOnlyLooksGuiltyIsNotEvenSuspected(t *testing.T) {
	for _, quirk := range storelab.Quirks {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			result := run(t, storelab.Server(quirk), judged...)
			for _, suspect := range result.Unconfirmed {
				result.Findings = append(result.Findings, suspect.Finding)
			}
			for _, f := range result.Findings {
				t.Errorf("%s %s: %s\n%s", f.Severity, f.RuleID, f.Message, f.Evidence)
			}
		})
	}
}

func TestACorrectServerPassesEachRuleWithEveryToolWorking(t *testing.T) {
	server := storelab.Server()
	result := run(t, server, judged...)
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
		if !slices.ContainsFunc(result.Tools, func(row report.Statistics) bool { return row.Name == tool.Name && row.Successes > 0 }) {
			t.Errorf("%s never succeeded", tool.Name)
		}
	}
}
