package fuzz_test

import (
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/source/compare"
	"github.com/mcp-shakedown/shakedown/internal/source/fuzz"
)

func TestComparisonsStayOnlyWhereToolsGetBothPhases(t *testing.T) {
	for _, c := range []struct {
		selection fuzz.Selection
		kept      bool
	}{
		{fuzz.Selection{}, true},
		{fuzz.Selection{Mode: fuzz.Tools, Tools: []string{"echo"}}, true},
		{fuzz.Selection{Phase: extend.Realistic}, false},
		{fuzz.Selection{Phase: extend.Aggressive}, false},
		{fuzz.Selection{Mode: fuzz.Protocol}, false},
		{fuzz.Selection{Runs: 5}, false},
	} {
		selected := c.selection.Apply([]extend.Generator{compare.Generator(nil)})
		if kept := slices.ContainsFunc(selected, func(g extend.Generator) bool { return g.Name == compare.Name }); kept != c.kept {
			t.Errorf("%+v keeps them: %v", c.selection, kept)
		}
	}
}
