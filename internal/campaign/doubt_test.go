package campaign

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func hang(index int, doubtful bool) result {
	return result{job: job{plan: &plan{server: &scenario.Server{}}, index: index}, trace: &scenario.Trace{}, doubtful: doubtful,
		findings: []*rule.Finding{{ID: "hang", Severity: rule.High}}}
}

func TestAHiccupDoesNotHideALaterHang(t *testing.T) {
	var d docket
	d.add(hang(1, true))
	d.entries["hang"].verdict, d.waiting = &triage.Verdict{}, nil
	if d.add(hang(2, false)); len(d.waiting) != 1 || d.waiting[0].index != 2 || d.waiting[0].doubtful {
		t.Errorf("%d suspects wait; the entry is %+v", len(d.waiting), d.entries["hang"])
	}
}

func TestARateLimitDoesNotHideALaterHang(t *testing.T) {
	var d docket
	for index := range maxReopened + 2 {
		d.add(hang(index, false))
		if reopened := len(d.waiting) == 1; reopened != (index <= maxReopened) {
			t.Errorf("occurrence %d waits: %v", index, reopened)
		}
		d.entries["hang"].verdict, d.waiting = &triage.Verdict{RateLimited: true}, nil
	}
}
