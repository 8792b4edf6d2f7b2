package generate

import (
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// facts are the nodes that one value must fit together, once a branch of each fork is chosen.
type facts []*node

// gather adds nodes, all that they include, and the branch that choose picks of each fork.
func (f facts) gather(nodes []*node, choose func(fork) *node) facts {
	for _, n := range nodes {
		if n == nil || len(f) > 256 || slices.Contains(f, n) {
			continue
		}
		f = append(f, n).gather(n.all, choose)
		for _, each := range n.forks {
			f = f.gather([]*node{choose(each)}, choose)
		}
	}
	return f
}

// factsOf gathers with the branches that a value takes.
func factsOf(nodes []*node, value any) facts {
	return facts{}.gather(nodes, func(each fork) *node {
		return each.branches[max(0, slices.IndexFunc(each.branches, func(branch *node) bool { return fitAll([]*node{branch}, value) }))]
	})
}

// types returns those that are allowed, and among them those that the keywords suggest.
func (f facts) types() (allowed, preferred types) {
	allowed = anyType
	for _, n := range f {
		allowed, preferred = allowed&n.types, preferred|n.suggested
	}
	if allowed != anyType || preferred == 0 {
		return allowed, allowed
	}
	return allowed, preferred
}

func (f facts) enum() []any {
	for _, n := range f {
		if n.enum != nil {
			return n.enum
		}
	}
	return nil
}

func (f facts) examples() (all []any) {
	for _, n := range f {
		all = append(all, n.examples...)
	}
	return all
}

func (f facts) span(of func(*node) span) span {
	all := anyCount
	for _, n := range f {
		all = all.and(of(n))
	}
	return all
}

func (f facts) length() span { return f.span(func(n *node) span { return n.length }) }
func (f facts) count() span  { return f.span(func(n *node) span { return n.count }) }

func (f facts) required() (names []string) {
	for _, n := range f {
		names = append(names, n.required...)
	}
	return names
}

// names returns the declared members, the required ones too, in order.
func (f facts) names() []string {
	names := f.required()
	for _, n := range f {
		names = append(names, n.names...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f facts) member(name string) (nodes []*node) {
	for _, n := range f {
		nodes = append(nodes, n.member(name)...)
	}
	return f.orUnevaluated(nodes, func(n *node) *node { return n.unevaluatedMembers })
}

func (f facts) item(index int) (nodes []*node) {
	for _, n := range f {
		if item := n.item(index); item != nil {
			nodes = append(nodes, item)
		}
	}
	return f.orUnevaluated(nodes, func(n *node) *node { return n.unevaluatedItems })
}

func (f facts) orUnevaluated(nodes []*node, of func(*node) *node) []*node {
	for _, n := range f {
		if nodes == nil && of(n) != nil {
			return []*node{of(n)}
		}
	}
	return nodes
}

func (f facts) hint(name string) Hint {
	for _, n := range f {
		if hint, found := n.hints[name]; found {
			return hint
		}
	}
	return hintOf(name, newNode())
}

// subtle says whether a value built from the facts may still miss them.
func (f facts) subtle() bool {
	return slices.ContainsFunc(f, func(n *node) bool {
		return n.not != nil || n.contains != nil || slices.ContainsFunc(n.forks, func(each fork) bool { return each.exclusive })
	})
}

// fitter is a quick check of parts of a value, so that a miss costs only that part another try.
// It leaves out the unevaluated keywords: the independent validator has the last word.
type fitter struct{ steps, depth int }

func fitAll(nodes []*node, value any) bool {
	c := fitter{steps: 50_000}
	return c.all(nodes, Concrete(value))
}

func (c *fitter) all(nodes []*node, value any) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !c.fits(n, value) })
}

func (c *fitter) fits(n *node, value any) bool {
	if n == nil {
		return true
	}
	c.steps--
	if c.steps < 0 || c.depth > 200 || n.types&typeOf(value) == 0 ||
		n.enum != nil && !slices.ContainsFunc(n.enum, func(option any) bool { return jsonvalue.Equal(option, value) }) {
		return false
	}
	c.depth++
	defer func() { c.depth-- }()
	if !c.fitsItsType(n, value) || !c.all(n.all, value) || n.not != nil && c.fits(n.not, value) {
		return false
	}
	for _, each := range n.forks {
		fitting := 0
		for _, branch := range each.branches {
			if (fitting == 0 || each.exclusive) && c.fits(branch, value) {
				fitting++
			}
		}
		if fitting != 1 {
			return false
		}
	}
	return true
}

func (c *fitter) fitsItsType(n *node, value any) bool {
	switch v := value.(type) {
	case string:
		return n.length.holds(utf8.RuneCountInString(v)) && !slices.ContainsFunc(n.patterns, func(p *pattern) bool { return !p.matches(v) })
	case []any:
		return c.fitsArray(n, v)
	case map[string]any:
		for name, member := range v {
			if !c.all(n.member(name), member) || !c.fits(n.keys, name) {
				return false
			}
		}
		return n.members.holds(len(v)) && !slices.ContainsFunc(n.required, func(name string) bool { return !jsonvalue.Has(v, name) })
	}
	number, isNumber := jsonvalue.Float(value)
	return !isNumber || n.bounds.holds(number) && !slices.ContainsFunc(n.multiples, func(step *big.Rat) bool {
		ratio := exact(value)
		return ratio == nil || !ratio.Quo(ratio, step).IsInt()
	})
}

func (c *fitter) fitsArray(n *node, items []any) bool {
	matches := 0
	for i, item := range items {
		if !c.fits(n.item(i), item) || n.unique && holds(items[:i], item) {
			return false
		}
		if n.contains != nil && c.fits(n.contains, item) {
			matches++
		}
	}
	return n.count.holds(len(items)) && (n.contains == nil || n.matches.holds(matches))
}

func holds(items []any, value any) bool {
	return slices.ContainsFunc(items, func(item any) bool { return jsonvalue.Equal(item, value) })
}
