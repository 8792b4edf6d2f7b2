// Package subschema tells whether one JSON Schema accepts all that another does, and proves it where it does not.
//
// Three conventions keep a mere rewrite from counting: nobody sends a member that an object with declared
// members leaves undeclared, integers stay within ±2^53, and a pattern may spell out a format.
package subschema

import (
	"slices"
	"strings"
)

// Kind is the way in which the second schema falls short of the first.
type Kind uint8

// The kinds of gap.
const (
	Types      Kind = iota // it lacks the types in Values
	Literals               // it lacks the values in Values
	Keyword                // Keyword is First in the first schema, and Second in the second
	Required               // it requires the member at Path
	Declared               // it does not declare the member at Path
	Undeclared             // it refuses members that neither declares
	Unclear                // Keyword differs in a way that cannot be compared
)

// AnyItem and AnyMember stand in a path for the items of an array and the undeclared members of an object.
const (
	AnyItem   = "[]"
	AnyMember = "*"
)

// Gap is one place where the first schema may accept what the second refuses.
type Gap struct {
	Kind Kind
	// Path leads to the place in a value.
	Path          []string
	Keyword       string
	First, Second string
	Values        []string
	// Proof is a whole value that a validator accepts under the first schema and refuses under the second,
	// and Refusal is what it says. Refusal is empty if no proof was found.
	Proof   any
	Refusal string

	// candidates may be proofs. They are values of the schemas being compared, and grow as those return.
	candidates []any
}

// Proven says whether the gap has a proof.
func (g *Gap) Proven() bool { return g.Refusal != "" }

// Place writes a path as a programmer would, as in edits[].text.
func Place(path []string) string {
	var text strings.Builder
	for i, step := range path {
		if i > 0 && !strings.HasPrefix(step, "[") {
			text.WriteByte('.')
		}
		text.WriteString(step)
	}
	return text.String()
}

// Gaps lists where the second schema may refuse what the first accepts. With none, it accepts all of that.
func Gaps(first, second any) []Gap {
	c := &comparison{first: newDocument(first), second: newDocument(second), open: map[string]bool{}}
	gaps := merged(c.compare([]any{first}, []any{second}, nil))
	if c.exhausted() {
		gaps = append(gaps, Gap{Kind: Unclear, Keyword: "a schema of this size"})
	}
	if len(gaps) == 0 {
		return nil
	}
	return prove(gaps, first, second)
}

// merged joins the gaps that several branches of a union have at one place.
func merged(gaps []Gap) []Gap {
	var distinct []Gap
	for _, gap := range gaps {
		at := slices.IndexFunc(distinct, func(other Gap) bool {
			return other.Kind == gap.Kind && other.Keyword == gap.Keyword && slices.Equal(other.Path, gap.Path)
		})
		if at < 0 {
			distinct = append(distinct, gap)
			continue
		}
		kept := &distinct[at]
		kept.candidates = slices.Concat(kept.candidates, gap.candidates)
		for _, value := range gap.Values {
			if !slices.Contains(kept.Values, value) {
				kept.Values = append(slices.Clip(kept.Values), value)
			}
		}
	}
	return distinct
}
