//go:build linux

package verdicts

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const demandsOutput = `,"outputSchema":{"type":"object"}`

var (
	oneBrokenTool     = started(script{tools: manyTools(1, demandsOutput)})
	twelveBrokenTools = started(script{tools: manyTools(12, demandsOutput)})
)

const findBroken = "run --seed 1 --cases 12 --rule tools.output-schema-honoured --spec " + usual

// GitHub opens an alert for each result, whatever its suppressions say.
func TestAKnownFindingIsNoSARIFResult(t *testing.T) {
	h := newHome(t)
	h.expect(0, h.command(findBroken+" --update-baseline", oneBrokenTool.target(t)...))
	h.expect(0, h.command(findBroken+" --baseline shakedown-baseline.json", oneBrokenTool.target(t)...))
	var sarif struct{ Runs [1]struct{ Results []any } }
	h.check(json.Unmarshal([]byte(h.read(reports+"report.sarif")), &sarif))
	if known, results := len(h.report().Findings), len(sarif.Runs[0].Results); known != 1 || results != 0 {
		t.Errorf("%d known findings give %d results", known, results)
	}
}

// GitHub shows the first ten annotations of a level.
func TestEveryFindingIsNamedInTenAnnotations(t *testing.T) {
	h := newHome(t)
	h.write("shakedown.yaml", "formatVersion: 1\ncases: 12\nspecRevision: "+usual+"\nrules: [tools.output-schema-honoured]")
	h.env = append(h.env, fmt.Sprintf("INPUT_SERVER='%s' serve %s", self, twelveBrokenTools), "INPUT_SEED=1")
	var shown []string
	for line := range strings.Lines(h.expect(1, h.command("action"))) {
		if strings.HasPrefix(line, "::error") && len(shown) < 10 {
			shown = append(shown, line)
		}
	}
	named := strings.Count(strings.Join(shown, ""), "(tools.output-schema-honoured)")
	if found := len(h.report().Findings); found != 12 || named != found {
		t.Errorf("of %d findings, %d are shown", found, named)
	}
}
