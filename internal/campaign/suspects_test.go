package campaign

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func hang(index int, doubtful bool) result {
	return result{job: job{plan: &plan{server: &scenario.Server{}}, index: index}, trace: &scenario.Trace{},
		doubtful: doubtful, findings: []*rule.Finding{{ID: "hang", Severity: rule.High}}}
}

func TestAHiccupDoesNotHideALaterHang(t *testing.T) {
	s := newSuspects()
	s.add(hang(1, true))
	s.entries["hang"].verdict, s.waiting = &triage.Verdict{}, nil
	s.add(hang(2, false))
	if len(s.waiting) != 1 || s.waiting[0].index != 2 || s.waiting[0].doubtful {
		t.Errorf("%d suspects wait; the entry is %+v", len(s.waiting), s.entries["hang"])
	}
}

func TestARateLimitDoesNotHideALaterHang(t *testing.T) {
	s := newSuspects()
	for index := range maxReopened + 2 {
		s.add(hang(index, false))
		if reopened := len(s.waiting) == 1; reopened != (index <= maxReopened) {
			t.Errorf("occurrence %d waits: %v", index, reopened)
		}
		s.entries["hang"].verdict, s.waiting = &triage.Verdict{RateLimited: true}, nil
	}
}
