package player

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestALongHistoryKeepsItsHandshakeAndItsNewestSteps(t *testing.T) {
	var h history
	h.add(scenario.Step{Name: "handshake", Opening: true})
	for i := range 100 {
		h.begin()
		h.add(scenario.Step{Times: i, Bytes: make([]byte, historyBytes/10)})
	}
	first, last := h.steps[0], h.steps[len(h.steps)-1]
	if first.Name != "handshake" || last.Times != 99 || len(h.steps) > 12 {
		t.Errorf("%d steps are kept, from %q to %d", len(h.steps), first.Name, last.Times)
	}
}
