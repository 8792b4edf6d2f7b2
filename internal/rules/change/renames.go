package change

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// leastLikeness is what a removed and an added tool need to count as one. Two tools that merely take the same
// arguments, such as get_user and delete_user, stay below it.
const leastLikeness = 0.7

// takeRenamed moves the removed and added tools that are one and the same out of the pairing.
func (p *pairing) takeRenamed() (renamed [][2]scenario.Object) {
	type match struct {
		old, current int
		likeness     float64
	}
	before, after := traitsOf(p.removed), traitsOf(p.added)
	var matches []match
	for i := range before {
		for j := range after {
			if likeness := before[i].likeness(after[j]); likeness >= leastLikeness {
				matches = append(matches, match{i, j, likeness})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, m := range matches {
		if p.removed[m.old] != nil && p.added[m.current] != nil {
			renamed = append(renamed, [2]scenario.Object{p.removed[m.old], p.added[m.current]})
			p.removed[m.old], p.added[m.current] = nil, nil
		}
	}
	taken := func(tool scenario.Object) bool { return tool == nil }
	p.removed, p.added = slices.DeleteFunc(p.removed, taken), slices.DeleteFunc(p.added, taken)
	slices.SortFunc(renamed, func(a, b [2]scenario.Object) int {
		return cmp.Compare(toolinfo.Name(a[0]), toolinfo.Name(b[0]))
	})
	return renamed
}

// traits are the sorted sets of words by which a tool is recognized.
type traits struct{ name, description, arguments []string }

func traitsOf(tools []scenario.Object) (all []traits) {
	set := func(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
	for _, tool := range tools {
		all = append(all, traits{
			name:        set(generate.Words(toolinfo.Name(tool))),
			description: set(strings.Fields(strings.ToLower(jsonvalue.String(tool, "description")))),
			arguments:   jsonvalue.Keys(jsonvalue.Object(toolinfo.InputSchema(tool), "properties")),
		})
	}
	return all
}

// likeness is 1 for equal tools. A trait that both lack has no say.
func (t traits) likeness(other traits) float64 {
	if slices.Equal(t.name, other.name) {
		return 1
	}
	var sum, weights float64
	weigh := func(weight float64, a, b []string) {
		shared := 0
		for _, word := range a {
			if _, found := slices.BinarySearch(b, word); found {
				shared++
			}
		}
		if all := len(a) + len(b) - shared; all > 0 {
			sum += weight * float64(shared) / float64(all)
			weights += weight
		}
	}
	weigh(0.15, t.name, other.name)
	weigh(0.55, t.description, other.description)
	weigh(0.3, t.arguments, other.arguments)
	if len(t.description) == 0 && len(t.arguments) < 2 {
		return 0 // too little to go by
	}
	return sum / weights
}
