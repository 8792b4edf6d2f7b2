package campaign_test

import (
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

func TestAProbeConfirmsWhatOtherTrafficShowedByLuck(t *testing.T) {
	var lucky atomic.Bool
	options := labtest.Options(labtest.Target(t, transport.Stdio, lab.Options{}))
	options.Revision, options.Generators = "2025-11-25", nil
	options.Rules = []*rule.Rule{{
		ID: "test.lucky", Level: rule.Must, Severity: rule.Medium,
		Probe: func(s *rule.Session) { s.Request("tools/list", nil, rule.Label("probe")) },
		Check: func(p *rule.Pass) {
			for x := range p.Answered("tools/list") {
				if !lucky.Swap(true) || x.Step.Label == "probe" {
					p.Reportf(x, "seen", "It showed.")
				}
			}
		},
	}}
	if r := labtest.Run(t, options); len(r.Findings) != 1 || len(r.Unconfirmed) != 0 {
		t.Errorf("got %d findings and %d unconfirmed, want one finding", len(r.Findings), len(r.Unconfirmed))
	}
}
