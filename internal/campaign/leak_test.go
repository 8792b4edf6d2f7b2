package campaign_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
)

func TestMain(m *testing.M) { labtest.Main(m) }

func TestARunLeavesNoGoroutine(t *testing.T) {
	labtest.SkipUnlessLong(t)
	// The pattern library keeps one clock running for a moment after its last match.
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
	for _, each := range rig.Transports(nil) {
		t.Run(each.Name, func(t *testing.T) {
			options := labtest.Options(labtest.Target(t, each.Name, lab.Options{Defects: []string{"resources-null"}}))
			options.Revision, options.Workers = "2025-11-25", 2
			if testing.Short() {
				options.Cases = 100
			}
			if r := labtest.Run(t, options); len(r.Findings) != 1 {
				t.Errorf("one defect gave %d findings", len(r.Findings))
			}
		})
	}
}
