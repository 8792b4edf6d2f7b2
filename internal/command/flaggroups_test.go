package command

import (
	"strings"
	"testing"
)

func TestHelpBeginsWithEightFlagsAndLosesNone(t *testing.T) {
	for _, cmd := range fullRoot().Commands() {
		help := cmd.UsageString()
		for _, flag := range visibleFlags(cmd) {
			if !strings.Contains(help, " --"+flag.Name+" ") {
				t.Errorf("the help of %s lacks --%s", cmd.Name(), flag.Name)
			}
		}
		_, rest, _ := strings.Cut(help, helpGroups[0].title+":\n")
		first, _, _ := strings.Cut(rest, "\n\n")
		if cmd.Name() == "run" && (strings.Count(first, "\n") != 7 || !strings.Contains(first, "--all-tools")) {
			t.Errorf("the help of run begins with:\n%s", first)
		}
	}
}
