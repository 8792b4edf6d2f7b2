package rules_test

import (
	"cmp"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

func TestMain(m *testing.M) {
	labtest.ServeIfAsked()
	debug.SetGCPercent(800) // hundreds of short runs keep little, and would spend a quarter of their time collecting
	m.Run()
}

func TestEveryRuleHasADefect(t *testing.T) {
	shown := slices.Collect(maps.Values(oauthlab.Flaws))
	for _, defect := range lab.Defects() {
		shown = append(shown, defect.Rule)
	}
	for _, r := range rules.All() {
		if !slices.Contains(shown, r.ID) && !isTestedElsewhere(r) {
			t.Errorf("no lab defect shows that %s can fire; add one, or say in testedElsewhere why not", r.ID)
		}
	}
}

func TestNoTwoDefectsShareAName(t *testing.T) {
	defects := lab.Defects()
	for i, defect := range defects[1:] {
		if defect.Name == defects[i].Name {
			t.Errorf("%s is registered twice", defect.Name)
		}
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	seen := map[string]bool{}
	for _, r := range rules.All() {
		if slices.Contains([]string{r.Title, r.Checks, r.Why, r.Fix, r.Cite, string(r.Level)}, "") || r.Severity.Rank() < 0 || r.Check == nil {
			t.Errorf("%s lacks a text, a level, a severity or a check", r.ID)
		}
		if seen[r.ID] {
			t.Errorf("%s is registered twice", r.ID)
		}
		seen[r.ID] = true
	}
}

var byID = sync.OnceValue(rulesByID)

// runOnDefect plays the probes of the area of a defect's rule, and lets every rule judge.
func runOnDefect(t *testing.T, defect *lab.Defect) *report.Report {
	r := byID()[defect.Rule]
	if r == nil {
		t.Fatalf("there is no rule %s", defect.Rule)
	}
	revision, transportName := protocol.Nov2025, transport.Stdio
	if r.Revisions != nil && !slices.Contains(r.Revisions, revision) {
		revision = r.Revisions[len(r.Revisions)-1]
	}
	if r.Transports != nil {
		transportName = r.Transports[0]
	}
	transportName = cmp.Or(defect.Transport, transportName)
	served := lab.Options{Defects: strings.Fields(defect.Name)}
	options := labtest.Options(target.Spec{})
	options.Revision, options.Cases = cmp.Or(defect.Revision, revision), cmp.Or(defect.Cases, 1)
	options.Rules = focusedOn(r)
	if slices.Contains([]string{"http", "sse", "tasks"}, r.Area()) {
		options.Generators = nil // their probes make all the calls that they need
	}
	if r.Soak != nil { // it measures a process, and makes its own calls
		options.Generators = []extend.Generator{{Name: "none", Plan: func(extend.Setting) extend.Source { return extend.Source{} }}}
		options.Target = labtest.Target(t, transportName, served)
		return labtest.Run(t, options)
	}
	found := labtest.RunInMemory(t, transportName, served, options)
	for _, f := range found.Findings {
		if f.RuleID == r.ID {
			labtest.RequireMinimal(t, transportName, served, options, f)
		}
	}
	return found
}

// focusedOn returns all rules, with only the probe of one, or if it has none, those that --rule would play for it.
// Those that would speak in its place are silenced.
func focusedOn(chosen *rule.Rule) (all []*rule.Rule) {
	lender, _, _ := strings.Cut(chosen.ProbedBy, ".")
	for _, r := range rules.All() {
		copied := *r
		neighbour := r.Area() == chosen.Area() || r.Area() == lender
		if r != chosen && (chosen.Probe != nil && !slices.Contains(borrowsProbes, chosen.ID) || !neighbour) {
			copied.Probe, copied.Soak = nil, nil
		}
		if slices.Contains(r.Supersedes, chosen.ID) {
			copied.Check = func(*rule.Pass) {}
		}
		all = append(all, &copied)
	}
	return all
}

// brokenRules returns the ids of the rules that a run found broken, confirmed or not.
func brokenRules(r *report.Report) (ids []string) {
	for _, f := range r.Findings {
		ids = append(ids, f.RuleID)
	}
	for _, u := range r.Unconfirmed {
		ids = append(ids, "unconfirmed "+u.RuleID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// shortSample is the number of defects of which a short run tries one.
const shortSample = 10

func TestEachDefectBreaksItsRuleAndNoOther(t *testing.T) {
	for i, defect := range lab.Defects() {
		if testing.Short() && i%shortSample != 0 {
			continue
		}
		if defect.Smallest != nil || isTestedElsewhere(byID()[defect.Rule]) {
			continue // the fuzzer's tests ask more of the first kind
		}
		t.Run(defect.Name, func(t *testing.T) {
			t.Parallel()
			got := brokenRules(runOnDefect(t, defect))
			want := append(strings.Fields(alsoBreaks[defect.Name]), defect.Rule)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				t.Errorf("%s: found %v, want %v (see alsoBreaks)", defect.Name, got, want)
			}
		})
	}
}
