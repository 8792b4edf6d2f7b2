package links

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/signs"
)

const (
	maxPrelude = 4
	// maxPlans bounds how many states an operation is tried on.
	maxPlans = 8
	// promisingPlans is how many of those are tried before anything else is done.
	promisingPlans = 2
)

// plan is a state to try an operation on: the one that the recipes of some others build.
type plan struct {
	suppliers []*Operation
	score     int
}

func (p plan) key() (key string) {
	for _, supplier := range p.suppliers {
		for _, call := range supplier.supply {
			key += call.Name + ","
		}
	}
	return key
}

func (p plan) length() (calls int) {
	for _, supplier := range p.suppliers {
		calls += len(supplier.supply)
	}
	return calls
}

// best returns, for each slot, the best that some facts offer it.
func (m *Model) best(o *Operation, facts []fact) []option {
	options := make([]option, len(o.Slots))
	for i, s := range o.Slots {
		if suiting := m.suiting(o, s, facts); len(suiting) > 0 {
			options[i] = suiting[0]
		}
	}
	return options
}

// wanted says whether an operation is better tried with a fact in this slot than without.
func (m *Model) wanted(o *Operation, s Slot, offered option) bool {
	// Without its id, what is made at an index lands in whichever thing another case left open.
	onExisting := !o.Makes() || o.takesIndex()
	needed := s.Optional == nil || s.Identifies() && offered.affinity > certain && onExisting
	given := s.isFolder() && m.given.folders != nil && (o.Reads() || m.World.Clean)
	return offered.fact != nil && needed && !given && !fresh(o, s)
}

// provides says whether a plan has something for each slot that must name a thing which is there.
func (m *Model) provides(o *Operation, p plan) bool {
	var facts []fact
	for _, supplier := range p.suppliers {
		facts = append(facts, supplier.facts...)
	}
	offers := m.best(o, facts)
	for i, s := range o.Slots {
		names := s.Identifies() || s.Kind == Other && s.Free && s.has(containerWords...)
		given := s.isFolder() && m.given.folders != nil
		if names && s.Optional == nil && !given && !fresh(o, s) && offers[i].fact == nil {
			return false
		}
	}
	return len(p.suppliers) > 0 || !o.takesIndex()
}

func (o *Operation) takesIndex() bool {
	return slices.ContainsFunc(o.Slots, func(s Slot) bool { return s.Optional == nil && s.has("index") })
}

// plans returns the states to try an operation on, the most promising first.
func (m *Model) plans(o *Operation) []plan {
	all := []plan{{}}
	for _, supplier := range m.Operations {
		circular := slices.ContainsFunc(supplier.supply, func(call Call) bool { return call.Operation == o })
		if supplier.supply == nil || supplier.Verb == signs.Deletes || circular || len(supplier.supply) > maxPrelude {
			continue
		}
		offers := m.best(o, supplier.facts)
		if slices.ContainsFunc(offers, func(offer option) bool { return offer.fact != nil }) {
			all = append(all, m.completed(o, supplier, offers))
		}
	}
	// Among equals the shortest wins, unless one more call makes the very thing that the operation is about.
	rank := func(p plan) int {
		makes := len(p.suppliers) > 0 && p.suppliers[0].Makes()
		near := len(p.suppliers) > 0 && o.concerns(p.suppliers[0])
		return 100*p.score - 4*p.length() + when(near && p.score > 0, 6) + when(makes, 2) + when(makes &&
			p.suppliers[0].holdsText(), 1)
	}
	slices.SortStableFunc(all, func(a, b plan) int { return rank(b) - rank(a) })
	return all
}

// concerns says whether an operation works on what another leaves behind.
func (o *Operation) concerns(other *Operation) bool {
	undoes := slices.Contains(signs.Stems(o.Name), "un"+signs.Stems(other.Name + " x")[0])
	indexed := slices.ContainsFunc(o.Slots, func(s Slot) bool {
		return s.Optional == nil && s.has("index") && related(s.words, lastOf(other.Thing))
	})
	cells := related(o.Thing, []string{"range", "chart", "pivot", "table", "csv"}) && other.fillsGrid()
	// What formats a table's cell needs a table.
	named := !o.Makes() && related(o.Thing, lastOf(other.Thing))
	return undoes || cells || other.Makes() && (indexed || named)
}

func (o *Operation) fillsGrid() bool {
	return o.Verb == signs.Puts && slices.ContainsFunc(o.Slots, Slot.opensGrid)
}

func (o *Operation) holdsText() bool {
	return slices.ContainsFunc(o.facts, func(f fact) bool { return f.Kind == Text })
}

// completed adds a second supplier for a slot that the first leaves empty, or fills with what another slot has.
func (m *Model) completed(o *Operation, first *Operation, offers []option) plan {
	p := plan{suppliers: []*Operation{first}}
	var taken []*fact
	for i, s := range o.Slots {
		offer := offers[i]
		shared := offer.fact != nil && slices.Contains(taken, offer.fact)
		if m.wanted(o, s, offer) {
			p.score += offer.affinity
			taken = append(taken, offer.fact)
		}
		lacking := shared || offer.affinity < certain && s.Identifies()
		if !lacking || s.Optional != nil || fresh(o, s) || len(p.suppliers) > 1 {
			continue
		}
		for _, second := range m.Operations {
			other := m.suiting(o, s, second.facts)
			suits := len(other) > 0 && (other[0].affinity > certain || shared && second == first)
			circular := slices.ContainsFunc(second.supply, func(call Call) bool { return call.Operation == o })
			if suits && second.Makes() && !circular && p.length()+len(second.supply) <= maxPrelude &&
				(shared || offer.fact == nil) {
				p.suppliers, p.score = append(p.suppliers, second), p.score+other[0].affinity-offer.affinity
				break
			}
		}
	}
	return p
}

// nextPlan returns a plan that has not been tried, if the operation has no recipe or the plan promises a better one.
func (m *Model) nextPlan(o *Operation) (plan, bool) {
	if o.broken || len(o.tried) >= 2*maxPlans {
		return plan{}, false
	}
	plans := m.plans(o)
	for _, p := range plans[:min(len(plans), maxPlans)] {
		if !o.tried[p.key()] && (o.Recipe == nil || p.score > o.score) {
			return p, true
		}
	}
	return plan{}, o.Recipe == nil && !o.tried[""]
}
