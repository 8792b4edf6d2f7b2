package labtest

import (
	"slices"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// RequireMinimal fails unless a finding's reproducer shows it on a new lab in memory, and no longer does
// without any one of its steps. A control is needed, since its rule says nothing without it, and so are
// handshakes and waits.
func RequireMinimal(t *testing.T, transportName string, served lab.Options, options campaign.Options, f *rule.Finding) {
	t.Helper()
	var took time.Duration
	shows := func(steps []scenario.Step) (shown bool) {
		underFakeClock(t, options, inMemory(transportName, served), func(t *testing.T, options campaign.Options) {
			began := time.Now()
			shown = replay(t, options, f, steps)
			took = time.Since(began)
		})
		return shown
	}
	steps := f.Scenario.Steps
	if !shows(steps) {
		t.Errorf("the reproducer of %s does not show it", f.RuleID)
	}
	if took >= rig.DefaultTimeout {
		return // a run pays for few attempts that cost a timeout
	}
	opening := shrink.Opening(steps)
	for i := opening; i < len(steps) && len(steps) > opening+1; i++ {
		frames := steps[i].Opening || steps[i].Operation == scenario.Reconnect || steps[i].Type == scenario.AwaitMessage
		if !frames && shows(slices.Delete(slices.Clone(steps), i, i+1)) {
			t.Errorf("the reproducer of %s can do without step %d of %d: %s %s",
				f.RuleID, i+1, len(steps), steps[i].Type, steps[i].Message)
		}
	}
}

func replay(t *testing.T, options campaign.Options, f *rule.Finding, steps []scenario.Step) bool {
	r, err := rig.Open(options.Options)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := r.Player(t.Context())
	defer p.Stop()
	server, err := r.Describe(p, f.Scenario.Revision)
	if err != nil {
		t.Fatal(err)
	}
	trace, err := p.Play(scenario.Scenario{Revision: f.Scenario.Revision, Steps: steps}, server)
	return err == nil && slices.ContainsFunc(judge.New(options.Rules, nil).Check(trace), func(again *rule.Finding) bool {
		return again.ID == f.ID && again.Severity.AtLeast(f.Severity)
	})
}
