package campaign

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// What a case costs when it kills or stalls the server without teaching anything new, and how much
// a class and a family may run up.
const (
	crashToll   = 1
	timeoutToll = 3
	classLimit  = 3
	familyLimit = 9
)

// toll keeps a run from paying again and again for a cause that it knows.
type toll struct {
	known  map[string]bool
	costly map[string]bool
	paid   map[string]int
}

// forbids says whether to skip a case. A fixed one is the same in each revision, so once is enough.
func (t *toll) forbids(c extend.Case, fixed bool) bool {
	return fixed && t.costly[c.Class] || t.paid[c.Class] >= classLimit || c.Family != "" && t.paid["family "+c.Family] >= familyLimit
}

func (t *toll) charge(c extend.Case, r result) {
	price := price(r.trace)
	if price == 0 {
		return
	}
	if t.known == nil {
		t.known, t.costly, t.paid = map[string]bool{}, map[string]bool{}, map[string]int{}
	}
	t.costly[c.Class] = true
	novel := false
	for _, f := range r.findings {
		novel, t.known[f.ID] = novel || !t.known[f.ID], true
	}
	if !novel || price == timeoutToll {
		t.paid[c.Class] += price
		t.paid["family "+c.Family] += price
	}
}

func price(trace *scenario.Trace) int {
	for _, x := range trace.Exchanges {
		if x.Outcome == scenario.Stalled || x.Outcome == scenario.Abandoned || x.Outcome == scenario.Silent && !x.Hasty && x.Sound() && x.IsRequest() {
			return timeoutToll
		}
	}
	switch {
	case trace.Limit != "" || trace.Shutdown != nil && !trace.Shutdown.Exited:
		return timeoutToll
	case trace.Exit != nil:
		return crashToll
	}
	return 0
}
