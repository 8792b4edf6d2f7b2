package campaign

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The points for a case that kills or stalls the server without teaching anything new, and how many a
// class and a family may run up.
const (
	crashPenalty   = 1
	timeoutPenalty = 3
	classLimit     = 3
	familyLimit    = 9
)

// penalties keep a run from paying again and again for a cause that it knows.
type penalties struct {
	// known holds the ids of findings, and costly the classes that have ever killed or stalled the server.
	known, costly     map[string]bool
	classes, families map[string]int
}

func newPenalties() penalties {
	return penalties{map[string]bool{}, map[string]bool{}, map[string]int{}, map[string]int{}}
}

// forbid says whether to skip a case. A fixed one is the same in each revision, so once is enough.
func (p penalties) forbid(c extend.Case, fixed bool) bool {
	classIsOut := fixed && p.costly[c.Class] || p.classes[c.Class] >= classLimit
	return classIsOut || c.Family != "" && p.families[c.Family] >= familyLimit
}

func (p penalties) charge(r result) {
	points := penalty(r.trace)
	if points == 0 {
		return
	}
	p.costly[r.played.Class] = true
	before := len(p.known)
	for _, f := range r.findings {
		p.known[f.ID] = true
	}
	if len(p.known) == before || points == timeoutPenalty {
		p.classes[r.played.Class] += points
		p.families[r.played.Family] += points
	}
}

func penalty(trace *scenario.Trace) int {
	lingered := trace.Shutdown != nil && !trace.Shutdown.Exited
	switch {
	case slices.ContainsFunc(trace.Exchanges, waitedOut) || trace.Limit != "" || lingered:
		return timeoutPenalty
	case trace.Exit != nil:
		return crashPenalty
	}
	return 0
}

func waitedOut(x *scenario.Exchange) bool {
	if x.Outcome == scenario.Silent {
		return x.Sound() && x.IsRequest() && !x.Hasty
	}
	return x.Outcome == scenario.Stalled || x.Outcome == scenario.Abandoned
}
