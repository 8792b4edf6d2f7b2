package command

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/rule"
)

func TestOneCauseInManyToolsIsAnnouncedTwice(t *testing.T) {
	var out strings.Builder
	p := newProgress(&out)
	for _, tool := range []string{"a", "b", "c", "d"} {
		p.found(&rule.Finding{RuleID: "test.common", Cause: "same", Tool: tool, Severity: rule.High})
	}
	p.found(&rule.Finding{RuleID: "test.rare", Cause: "same", Severity: rule.High})
	p.found(&rule.Finding{RuleID: "test.mild", Severity: rule.Medium, Layer: rule.ServerLayer})
	for id, want := range map[string]int{"test.common": 2, "test.rare": 1, "test.mild": 0} {
		if got := strings.Count(out.String(), id); got != want {
			t.Errorf("%s is announced %d times, want %d:\n%s", id, got, want, out.String())
		}
	}
}
