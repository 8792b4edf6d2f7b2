package subschema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// fit is how a shape fares against the closest branch of a union.
type fit struct {
	shape shape
	// branch counts that one from 1, among those of its type. It is 0 if no branch was picked.
	branch int
	gaps   []Gap
}

// cover compares a shape with a union of shapes of its type.
func (c *comparison) cover(s shape, rivals []shape, path []string) fit {
	best := fit{shape: s}
	values, isFinite := s.finite()
	_, listed := s.enum()
	switch {
	case isFinite && len(values) == 0:
	case len(rivals) == 0 && listed && s.kind != "null":
		best.gaps = []Gap{lacking(values, path)}
	case len(rivals) == 0:
		best.gaps = []Gap{{Kind: Types, Path: path, Values: []string{s.kind}, candidates: s.examples(0)}}
	case isFinite:
		best.gaps = c.coverValues(s, values, rivals, path)
	default:
		return c.closest(s, rivals, path)
	}
	return best
}

func (c *comparison) closest(s shape, rivals []shape, path []string) fit {
	best := fit{shape: s}
	// A branch that can share no value, as when its discriminator differs, is no later form of this one.
	akin := func(rival shape) bool { return !apart(s, rival, 1) }
	anyAkin := slices.ContainsFunc(rivals, akin)
	if !anyAkin && len(rivals) > 1 && s.kind == "object" {
		best.gaps = []Gap{{Kind: Literals, Path: path, Values: []string{s.form()}, candidates: s.examples(0)}}
		return best
	}
	for i, rival := range rivals {
		if anyAkin && !akin(rival) {
			continue
		}
		if next := (fit{s, i + 1, c.within(s, rival, path)}); best.branch == 0 || next.better(best) {
			best = next
		}
		if len(best.gaps) == 0 {
			break
		}
	}
	return best
}

func (f fit) better(other fit) bool {
	return cmp.Or(refusals(f.gaps)-refusals(other.gaps), len(f.gaps)-len(other.gaps)) < 0
}

// refusals counts the gaps through which a value may be refused.
func refusals(gaps []Gap) (count int) {
	for _, gap := range gaps {
		if gap.Kind != Declared || gap.Keyword != "" {
			count++
		}
	}
	return count
}

// among returns the gaps of a fit. Where another object is the better match of its branch, this one is a form
// that the second schema lacks, and its differences from that branch would only mislead.
func (f fit) among(all []fit, path []string) []Gap {
	outdone := slices.ContainsFunc(all, func(other fit) bool {
		return other.shape.kind == "object" && other.branch == f.branch && other.better(f)
	})
	if !outdone || f.branch == 0 || f.shape.kind != "object" || refusals(f.gaps) == 0 {
		return f.gaps
	}
	form := Gap{Kind: Literals, Path: path, Values: []string{f.shape.form()}}
	for _, gap := range f.gaps {
		form.candidates = append(form.candidates, gap.candidates...)
	}
	return []Gap{form}
}

// form words an object by what tells it from the other branches of its union.
func (s shape) form() string {
	required := s.texts("required")
	for _, name := range slices.Concat(required, s.names()) {
		if shapes := s.doc.shapes(s.member(name)); len(shapes) == 1 {
			if values, _ := shapes[0].enum(); len(values) == 1 {
				return fmt.Sprintf("the form with %s %s", name, jsonvalue.Text(values[0]))
			}
		}
	}
	if len(required) == 0 {
		required = s.names()
	}
	return "the form {" + strings.Join(required, ", ") + "}"
}
