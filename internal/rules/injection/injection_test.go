package injection

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestToolsWhoseJobIsToRunCodeAreToldFromOthers(t *testing.T) {
	for _, c := range []struct {
		name, description, argument, about string
		isJob                              bool
	}{
		{"evaluate", "Evaluate an expression in the current frame.", "expression", "", true},
		{"run_cell", "Execute a cell.", "text", "", true},
		{"compute", "Get a value.", "input", "A Python expression", true},
		{"calculate", "Evaluate a math expression.", "expression", "May use the sqrt function", false},
		{"convert", "Convert money. Written in Python.", "amount", "With a currency code", false},
	} {
		server := &scenario.Server{}
		server.SetTools([]scenario.Object{{"name": c.name, "description": c.description,
			"inputSchema": scenario.Object{"properties": scenario.Object{c.argument: scenario.Object{"description": c.about}}}}})
		if got := runsCode.declared(server, &attempt{tool: c.name, place: "/" + c.argument}); got != c.isJob {
			t.Errorf("%s: running code is its job: %v", c.name, got)
		}
	}
}
