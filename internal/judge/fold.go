package judge

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/rule"
)

// Fold drops each finding that one of a more specific rule repeats. Check does that within one
// exchange; this is for one defect that showed in several cases or revisions.
func Fold(findings []*rule.Finding, rules []*rule.Rule) []*rule.Finding {
	general := map[string][]string{}
	for _, r := range rules {
		general[r.ID] = r.Supersedes
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f *rule.Finding) bool {
		return slices.ContainsFunc(findings, func(specific *rule.Finding) bool {
			supersedes := slices.Contains(general[specific.RuleID], f.RuleID) && specific.Severity.AtLeast(f.Severity)
			samePlace := specific.Tool == f.Tool && specific.Method == f.Method
			sameDefect := specific.Cause == f.Cause || f.Tool != "" && f.Severity == rule.Info
			return supersedes && samePlace && sameDefect
		})
	})
}
