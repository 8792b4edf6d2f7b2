package generate

import (
	"math"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	maxAxes         = 64
	maxOptions      = 64
	maxCombinations = 600
	// maxDeclaredQuantity is the most that is asked for of a count or a size whose schema names it as its limit.
	maxDeclaredQuantity = 100_000
	// maxSafeInteger is the bound that some libraries give every integer.
	maxSafeInteger = 1<<53 - 1
)

// axis holds the edges of one member: its landmarks, its own bounds and its absence.
type axis struct {
	name   string
	values []any
}

type point struct{ axis, value uint8 }

type pair [2]point

// Combination is a valid value that holds many pairs of edges at once.
type Combination struct {
	Value any
	// Pairs counts those that no earlier combination holds.
	Pairs int
}

// Combinations returns few values that together hold every pair of two members' edges, as far as the schema
// allows the pair. The total counts those pairs, and is more than the values hold only for a huge schema.
func (s *Schema) Combinations() (values []Combination, total int) { return s.combinations() }

func (s *Schema) findAxes() (axes []axis) {
	if s.obstacle != "" {
		return nil
	}
	f := factsOf(s.roots, s.minimal)
	for _, name := range f.names()[:min(len(f.names()), maxAxes)] {
		g, nodes, hint := surveyor{schema: s, fuel: 100}, f.member(name), f.hint(name)
		a := axis{name, g.landmarks(nodes, hint, 1)}
		for _, edge := range declaredEdges(nodes, hint) {
			if !holds(a.values, edge) && fitAll(nodes, edge) && len(a.values) < maxOptions {
				a.values = append(a.values, edge)
			}
		}
		if !slices.Contains(f.required(), name) && !hint.pinned {
			a.values = append(a.values, jsonvalue.Remove)
		}
		if len(a.values) > 1 {
			axes = append(axes, a)
		}
	}
	return axes
}

// declaredEdges are the options and the bounds that the author wrote down, which landmarks may leave out.
func declaredEdges(nodes []*node, hint Hint) (edges []any) {
	limit := float64(maxSafeInteger - 1)
	if hint.kind == quantity {
		limit = maxDeclaredQuantity
	}
	for _, f := range variants(nodes) {
		edges = append(edges, slices.DeleteFunc(slices.Clone(f.enum()), Foreign)...)
		if hint.kind == duration || hint.kind == portNumber {
			continue
		}
		for _, bound := range []float64{f.bounds().low, f.bounds().high} {
			if number, ok := f.nearest(bound, integerType); ok && math.Abs(bound) <= limit {
				edges = append(edges, number)
			}
		}
	}
	return edges
}

// pairsOf yields diagonal by diagonal, so that a cut takes from every two members alike.
func pairsOf(axes []axis) func(yield func(pair) bool) {
	return func(yield func(pair) bool) {
		for sum := range 2*maxOptions + 1 {
			for i, a := range axes {
				for j := i + 1; j < len(axes); j++ {
					for x := max(0, sum-len(axes[j].values)+1); x <= min(sum, len(a.values)-1); x++ {
						if !yield(pair{{uint8(i), uint8(x)}, {uint8(j), uint8(sum - x)}}) {
							return
						}
					}
				}
			}
		}
	}
}

func withPoints(value any, axes []axis, points []point) any {
	for _, p := range points {
		value = jsonvalue.With(value, []string{axes[p.axis].name}, axes[p.axis].values[p.value])
	}
	return value
}

// combine starts each value from a pair that is still missing, and fills it greedily.
func (s *Schema) combine() (values []Combination, total int) {
	axes, covered := s.axes(), coveredPairs{}
	for wanted := range pairsOf(axes) {
		if covered[wanted] {
			continue
		}
		if len(values) == maxCombinations {
			total++
			continue
		}
		for _, points := range [][]point{covered.fill(wanted, axes), wanted[:]} {
			if value := withPoints(s.minimal, axes, points); s.Accepts(value) {
				values = append(values, Combination{value, covered.add(points)})
				break
			}
		}
	}
	return values, total + len(covered)
}

type coveredPairs map[pair]bool

func pairOf(a, b point) pair {
	if a.axis > b.axis {
		return pair{b, a}
	}
	return pair{a, b}
}

// fill gives each other member the edge that makes the most new pairs.
func (c coveredPairs) fill(first pair, axes []axis) []point {
	points := first[:]
	for i, a := range axes {
		if uint8(i) == first[0].axis || uint8(i) == first[1].axis {
			continue
		}
		best, most := point{}, -1
		for value := range a.values {
			candidate, gain := point{uint8(i), uint8(value)}, 0
			for _, other := range points {
				if !c[pairOf(candidate, other)] {
					gain++
				}
			}
			if gain > most {
				best, most = candidate, gain
			}
		}
		points = append(points, best)
	}
	return points
}

// add notes the pairs among some points, and counts the new ones.
func (c coveredPairs) add(points []point) int {
	before := len(c)
	for i, a := range points {
		for _, b := range points[:i] {
			c[pairOf(a, b)] = true
		}
	}
	return len(c) - before
}
