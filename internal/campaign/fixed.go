package campaign

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
)

// mostOlderCalls is how many tools an older revision calls once the cases are spent.
const mostOlderCalls = 50

// fixedJobs returns what a revision gets once: the jobs on the author's own code, then those on the protocol.
func (c *campaign) fixedJobs(p *plan) (own, protocol []job) {
	var realistic, attacks, aggressive []job
	for _, j := range c.fixedCases(p) {
		switch {
		case j.fixed.Phase == extend.Realistic:
			realistic = append(realistic, j)
		case j.fixed.Tool != "":
			attacks = append(attacks, j)
		default:
			aggressive = append(aggressive, j)
		}
	}
	for _, s := range p.sources {
		for i := range s.Probes {
			realistic = append(realistic, job{plan: p, fixed: &s.Probes[i], onTop: true})
		}
	}
	for _, r := range p.probes {
		protocol = append(protocol, job{plan: p, probe: r, essential: true})
	}
	return append(realistic, attacks...), append(protocol, aggressive...)
}

// fixedCases takes the sources' fixed cases as far as the budget goes. The first call of each tool is made
// even beyond it, as a probe.
func (c *campaign) fixedCases(p *plan) (jobs []job) {
	left, called, onTop := max(0, c.budget.casesLeft()), map[string]bool{"": true}, 0
	// Each source has a part of the budget kept for it, or those that extensions add would be the first to go without.
	kept := left / (2 * max(1, len(p.sources)))
	for _, s := range p.sources {
		left -= min(kept, len(s.Fixed))
		if len(s.Fixed) == 0 && s.Draw != nil {
			left -= kept
		}
	}
	for _, s := range p.sources {
		left += min(kept, len(s.Fixed))
		for i := range s.Fixed {
			fixed := &s.Fixed[i]
			j := job{plan: p, fixed: fixed, essential: !called[fixed.Tool]}
			called[fixed.Tool] = true
			switch {
			case left > 0:
				left--
			case !j.essential:
				continue
			case c.budget.cases == 0: // a run without fuzzing is about those calls
			case c.isOlder(p) && onTop == mostOlderCalls:
				p.uncalled++
				continue
			default:
				j.onTop = true
				onTop++
			}
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// isOlder says whether a newer revision has been tested already.
func (c *campaign) isOlder(p *plan) bool {
	return slices.ContainsFunc(c.plans, func(other *plan) bool { return other.server.Revision > p.server.Revision })
}

// countCases counts the jobs that the budget pays for.
func countCases(jobs []job) (count int) {
	for _, j := range jobs {
		if j.probe == nil && !j.onTop {
			count++
		}
	}
	return count
}
