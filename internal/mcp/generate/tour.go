package generate

import (
	"math"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	maxLandmarks = 24
	maxStops     = 160
	maxPairs     = 600
	tourDepth    = 4
)

// tour is the systematic part of a schema's values: examples, then each landmark (a default, a
// boundary, an option or a branch) on its own, then edges in pairs. Those come one at a time, since in a
// combination one edge that is refused hides the others.
type tour struct {
	stops []any
	pairs []pair
}

// TourLength is the number of values that Tour has.
func (s *Schema) TourLength() int { return len(s.tour().stops) + len(s.tour().pairs) }

// Tour returns the nth systematic value. The choices fill in what it leaves open.
func (s *Schema) Tour(n int, c Chooser) any {
	t := s.tour()
	if n < len(t.stops) {
		return t.stops[n]
	}
	// The other members are drawn; where that clashes with the pair, they are left at their simplest.
	for _, value := range []any{s.Draw(c), s.minimal} {
		value = withPoints(value, s.axes(), t.pairs[n-len(t.stops)][:])
		if s.Accepts(value) {
			return value
		}
	}
	return s.Draw(c)
}

func (s *Schema) planTour() *tour {
	t := &tour{}
	if s.obstacle != "" {
		return t
	}
	g := surveyor{schema: s, fuel: 1500}
	t.stops = slices.DeleteFunc(g.landmarks(s.roots, Hint{}, 0), func(value any) bool { return jsonvalue.Equal(value, s.minimal) || !s.Accepts(value) })
	for each := range pairsOf(s.axes()) {
		if len(t.pairs) == maxPairs {
			break
		}
		t.pairs = append(t.pairs, each)
	}
	return t
}

// surveyor lists landmarks, within a budget.
type surveyor struct {
	schema *Schema
	fuel   int
}

func (g *surveyor) simplest(f facts, t types, hint Hint, full bool) []any {
	b := g.schema.builder(Simplest())
	b.lean, b.full, b.reentries, b.depth = !full, full, 1, 1
	value, ok := b.ofType(f, t, hint)
	g.fuel -= (maxFuel - b.fuel) / 8
	if ok {
		return []any{value}
	}
	return nil
}

// variants gathers the nodes once for each branch of each fork, and for pairs of branches.
func variants(nodes []*node) (all []facts) {
	queue := [][]int{nil}
	for ; len(queue) > 0 && len(all) < maxLandmarks; queue = queue[1:] {
		taken, met := queue[0], 0
		all = append(all, facts{}.gather(nodes, func(each fork) *node {
			met++
			if met <= len(taken) {
				return each.branches[taken[met-1]]
			}
			for branch := 1; branch < min(len(each.branches), maxLandmarks); branch++ {
				queue = append(queue, slices.Concat(taken, make([]int, met-1-len(taken)), []int{branch}))
			}
			return each.branches[0]
		}))
	}
	return all
}

func (g *surveyor) landmarks(nodes []*node, hint Hint, depth int) []any {
	g.fuel--
	if g.fuel < 0 || depth > tourDepth {
		return nil
	}
	var examples []any
	var lists [][]any
	for _, f := range variants(nodes) {
		if hint.takesExamples() {
			examples = append(examples, slices.DeleteFunc(f.examples(), func(example any) bool { return !hint.tolerates(example) })...)
		}
		if options := f.enum(); options != nil {
			lists = append(lists, slices.DeleteFunc(slices.Clone(options[:min(len(options), maxStops)]), Foreign))
			continue
		}
		_, preferred := f.types()
		for _, t := range preferred.each() {
			if !hint.Pinned() || t&(stringType|integerType) != 0 {
				lists = append(lists, append(g.simplest(f, t, hint, false), g.boundaries(f, t, hint, depth)...))
			}
		}
	}
	limit := maxLandmarks
	if depth == 0 {
		limit = maxStops
	}
	var found []any
	for _, value := range append(examples, interleave(lists)...) {
		if len(found) < limit && !holds(found, value) && fitAll(nodes, value) {
			found = append(found, value)
		}
	}
	return found
}

func interleave(lists [][]any) (all []any) {
	for i, before := 0, -1; len(all) > before; i++ {
		before = len(all)
		for _, list := range lists {
			if i < len(list) {
				all = append(all, list[i])
			}
		}
	}
	return all
}

func (g *surveyor) boundaries(f facts, t types, hint Hint, depth int) (values []any) {
	switch t {
	case booleanType:
		return []any{true}
	case integerType, fractionType:
		return numberBoundaries(f, t, hint)
	case stringType:
		if hint, declared := f.refine(hint); hint.kind == plain && !declared {
			if length := f.length(); length.least <= maxLength {
				values = append(values, strings.Repeat("a", length.least))
				if length.most <= 10_000 {
					values = append(values, strings.Repeat("a", length.most))
				}
			}
		}
	case arrayType:
		values = g.simplest(f, t, hint, true)
		for _, base := range values[:len(values):len(values)] {
			for _, item := range g.landmarks(f.item(0), hint, depth+1) {
				values = append(values, jsonvalue.With(base, []string{"0"}, item))
			}
		}
		b := g.schema.builder(Simplest())
		b.lean = true
		for _, length := range []int{f.count().most, 2} {
			if items, ok := b.array(f, hint, min(length, 100)); ok && length <= 100 {
				values = slices.Insert(values, min(1, len(values)), items)
			}
		}
	case objectType:
		var lists [][]any
		for _, base := range g.simplest(f, t, hint, false) {
			for _, name := range f.names() {
				list := g.landmarks(f.member(name), f.hint(name), depth+1)
				for i, member := range list {
					list[i] = jsonvalue.With(base, []string{name}, member)
				}
				lists = append(lists, list)
			}
		}
		return append(g.simplest(f, t, hint, true), interleave(lists)...)
	}
	return values
}

func numberBoundaries(f facts, t types, hint Hint) (values []any) {
	if hint.kind == duration || hint.kind == portNumber {
		return nil
	}
	r, limit := f.bounds(), 1e6 // wider bounds are those of a machine type, and left to the aggressive phase
	if hint.kind == quantity {
		limit = maxQuantity
	}
	wanted := []float64{r.low, r.high, 0, 1, -1}
	if t == fractionType {
		wanted = []float64{r.low, r.high, 0.5}
	}
	for _, each := range wanted {
		if number, ok := f.nearest(each, t); ok && math.Abs(each) <= limit {
			values = append(values, number)
		}
	}
	return values
}
