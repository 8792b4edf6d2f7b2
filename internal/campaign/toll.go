package campaign

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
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
	// waited is the time spent on each tool that has only ever been slow; it is negative once it was quick.
	waited map[string]time.Duration
}

// forbids says whether to skip a case. A fixed one is the same in each revision, so once is enough.
func (t *toll) forbids(c extend.Case, fixed bool) bool {
	return fixed && t.costly[c.Class] || t.paid[c.Class] >= classLimit || c.Family != "" && t.paid["family "+c.Family] >= familyLimit
}

// slowCase is the time from which a case counts against its tool, which may take one part in slowShare of a run.
const (
	slowCase  = time.Second
	slowShare = 10
)

// tooSlow says whether a tool has had its share of the run's time.
func (t *toll) tooSlow(tool string, run time.Duration) bool { return t.waited[tool] > run/slowShare }

// clock notes how long the case that has just ended took, from the call of its tool.
func (t *toll) clock(tool string, trace *scenario.Trace) {
	if tool == "" || t.waited[tool] < 0 {
		return
	}
	at := slices.IndexFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return x.Tool == tool && x.Reply != nil })
	if at < 0 {
		return
	}
	if t.waited == nil {
		t.waited = map[string]time.Duration{}
	}
	if took := time.Since(trace.Exchanges[at].SentAt); took >= slowCase {
		t.waited[tool] += took
	} else if toolinfo.Worked(trace.Exchanges[at]) {
		t.waited[tool] = -1
	}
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
