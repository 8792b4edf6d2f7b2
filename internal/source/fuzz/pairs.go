package fuzz

import "github.com/mcp-shakedown/shakedown/extend"

// firstCombinations is how many combinations the tools get between them before any other draw. Later ones
// take every second turn, so that a server with many arguments is still attacked.
const firstCombinations = 600

// combination returns the case for a visit of a tool that is due for its next combination of edges.
// Otherwise it returns the number of the visit among the tool's other ones.
func (x *explorer) combination(t *tool, visit int) (played *extend.Case, other int) {
	if !x.combines {
		return nil, visit
	}
	values, _ := t.schema.Combinations()
	first := max(4, firstCombinations/len(x.tools))
	nth := min(visit, first) + (max(0, visit-first)+1)/2
	due := visit < first || (visit-first)%2 == 0
	if !due || nth >= len(values) {
		return nil, visit - min(nth, len(values))
	}
	return new(x.newCase(t, "combination", extend.Realistic, func(e *episode) {
		if e.perform(call{t.name, values[nth].Value}) {
			e.pairs = values[nth].Pairs
		}
	})), 0
}

// pairs counts over the tools that have had a draw.
func (x *explorer) pairs() (covered, total int) {
	for _, t := range x.tools {
		if t.pairs > 0 {
			_, all := t.schema.Combinations()
			covered, total = covered+t.pairs, total+all
		}
	}
	return covered, total
}
