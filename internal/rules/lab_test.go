package rules_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rig"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

func TestMain(m *testing.M) { labtest.Main(m) }

func TestEveryRuleHasADefect(t *testing.T) {
	for _, r := range rules.All() {
		if !slices.ContainsFunc(lab.Defects(), func(d *lab.Defect) bool { return d.Rule == r.ID }) &&
			!slices.Contains(slices.Collect(maps.Values(oauthlab.Flaws)), r.ID) {
			t.Errorf("no lab defect shows that %s can fire", r.ID)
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

// shortSample is the number of defects of which a short run tries one.
const shortSample = 30

func TestEachDefectIsCaughtByItsRule(t *testing.T) {
	for i, defect := range lab.Defects() {
		if testing.Short() && (i%shortSample != 0 || defect.Stalls || defect.Cases > 1) {
			continue
		}
		if defect.Smallest != nil {
			continue // the fuzzer's tests ask more of these
		}
		t.Run(defect.Name, func(t *testing.T) {
			t.Parallel()
			at := slices.IndexFunc(rules.All(), func(r *rule.Rule) bool { return r.ID == defect.Rule })
			if at < 0 {
				t.Fatalf("there is no rule %s", defect.Rule)
			}
			r := rules.All()[at]
			revision, transportName := protocol.Nov2025, transport.Stdio
			if r.Revisions != nil && !slices.Contains(r.Revisions, revision) {
				revision = r.Revisions[len(r.Revisions)-1]
			}
			if r.Transports != nil {
				transportName = r.Transports[0]
			}
			options := labtest.Options(labtest.Target(t, cmp.Or(defect.Transport, transportName), lab.Options{Defects: []string{defect.Name}}))
			options.Revision, options.OnlyRules = cmp.Or(defect.Revision, revision), []string{r.ID}
			options.Cases = cmp.Or(defect.Cases, options.Cases)
			if defect.Stalls {
				options.Timeout = time.Second
			}
			if report := labtest.Run(t, options); len(report.Findings) == 0 {
				t.Errorf("%s found nothing; unconfirmed: %d", r.ID, len(report.Unconfirmed))
			}
		})
	}
}

func TestCorrectServerHasNoFinding(t *testing.T) {
	for _, each := range rig.Transports(nil) {
		for _, revisions := range [][]string{protocol.Revisions, protocol.Only(protocol.Jul2026)} {
			if len(revisions) == 1 && each.Name == transport.SSE {
				continue // that transport is older than the revision
			}
			if len(revisions) == 1 && testing.Short() {
				continue // the run on all revisions has this one too
			}
			t.Run(each.Name+"/from-"+revisions[0], func(t *testing.T) {
				t.Parallel()
				options := labtest.Options(labtest.Target(t, each.Name, lab.Options{Revisions: revisions}))
				if options.Cases = 2000; testing.Short() {
					options.Cases = 100
				}
				report := labtest.Run(t, options)
				for _, f := range report.Findings {
					t.Errorf("%s in %s: %s ← %s", f.RuleID, f.Revision, f.Message, f.Evidence)
				}
				for _, u := range report.Unconfirmed {
					t.Errorf("unconfirmed %s in %s: %s ← %s", u.RuleID, u.Revision, u.Message, u.Evidence)
				}
			})
		}
	}
}
