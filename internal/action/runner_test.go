package action

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func TestNoFindingIsLostToGitHubsLimitOfAnnotations(t *testing.T) {
	for _, count := range []int{1, maxAnnotations, maxAnnotations + 1, 25} {
		r := &report.Report{FailOn: rule.High, Findings: []*rule.Finding{{Title: "the lesser", Severity: rule.Medium}}}
		for i := range count {
			r.Findings = append(r.Findings, &rule.Finding{Title: fmt.Sprintf("defect %d.", i), Severity: rule.High})
		}
		var log strings.Builder
		AnnotateFindings(&log, r)
		errors, named := strings.Count(log.String(), "::error "), strings.Count(log.String(), "defect ")
		if errors > 10 || named != count || !strings.Contains(log.String(), "::warning title=the lesser") {
			t.Errorf("of %d findings:\n%s", count, &log)
		}
	}
}
