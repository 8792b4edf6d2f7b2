package labtest

import (
	"flag"
	"testing"
)

// Long is set by -long, with which .ci/checks/long plays the tests that flood, stall or take thousands of cases.
var Long = flag.Bool("long", false, "also run the tests that take long")

// SkipUnlessLong leaves a test to the run with -long.
func SkipUnlessLong(t *testing.T) {
	if !*Long {
		t.Skip("it takes long; pass -long")
	}
}
