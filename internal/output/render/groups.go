package render

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/rule"
)

// leastGroup is the number of tools from which one cause is told once.
const leastGroup = 3

// group is a finding, and the other tools that have the same defect.
type group struct {
	*rule.Finding
	likewise []string
}

// grouped joins the findings of many tools that have one cause.
func grouped(findings []*rule.Finding) (groups []group) {
	type cause struct {
		ruleID, cause string
		severity      rule.Severity
	}
	tools := map[cause][]string{}
	for _, f := range findings {
		if key := (cause{f.RuleID, f.Cause, f.Severity}); f.Tool != "" {
			tools[key] = append(tools[key], f.Tool)
		}
	}
	for _, f := range findings {
		alike := tools[cause{f.RuleID, f.Cause, f.Severity}]
		switch {
		case f.Tool == "" || len(alike) < leastGroup:
			groups = append(groups, group{Finding: f})
		case f.Tool == alike[0]:
			groups = append(groups, group{f, slices.Sorted(slices.Values(alike[1:]))})
		}
	}
	return groups
}

// mostLikewise bounds the names in one line; findings.json has them all.
const mostLikewise = 30

func (g group) others() string {
	names := g.likewise
	if len(names) > mostLikewise {
		names = append(slices.Clip(names[:mostLikewise]), "…")
	}
	return "Likewise in " + Count(len(g.likewise), "more tool") + ": " + strings.Join(names, ", ")
}
