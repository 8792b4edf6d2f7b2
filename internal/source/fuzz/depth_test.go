package fuzz_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m) }

// One server has all the defects, so they share the budget of one standard run. bench/depth tries more seeds.
func TestDeepDefectsAreFoundAndShrunkToTheirMinimum(t *testing.T) {
	labtest.SkipUnlessLong(t)
	t.Parallel()
	// The profile's count of cases is the budget here. Its time would end the run early on a busy machine.
	catches, strays, err := labtest.Hunt(t.Context(), 1, time.Hour, labtest.DeepDefects()...)
	if err != nil {
		t.Fatal(err)
	}
	for _, defect := range labtest.DeepDefects() {
		if got := catches[defect.Name].Steps; !slices.Equal(got, defect.Smallest) {
			t.Errorf("%s: got\n%s\nwant\n%s", defect.Name, strings.Join(got[:min(len(got), 10)], "\n"), strings.Join(defect.Smallest, "\n"))
		}
		t.Logf("%s: found within %d cases", defect.Name, catches[defect.Name].Cases)
	}
	for _, f := range strays {
		t.Errorf("also found %s: %s", f.RuleID, f.Message)
	}
}
