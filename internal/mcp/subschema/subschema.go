// Package subschema tells whether one JSON Schema accepts all that another does, and proves it where it does not.
//
// Three conventions keep a mere rewrite from counting: nobody sends a member that an object with declared
// members leaves undeclared, integers stay within ±2^53, and a pattern may spell out a format.
package subschema

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/schema"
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
	if len(gaps) > 0 {
		prove(gaps, first, second)
	}
	return gaps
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

// draws is how many generated values are tried where reasoning found no proof.
const draws = 200

// prove gives the validator the last word on each candidate.
func prove(gaps []Gap, first, second any) {
	accepting, firstErr := schema.Compile(first, schema.Options{})
	refusing, secondErr := schema.Compile(second, schema.Options{})
	if firstErr != nil || secondErr != nil {
		return
	}
	try := func(gap *Gap, value any) {
		if gap.Proven() || !accepting.Accepts(value) {
			return
		}
		if violation, refused := refusing.Validate(value).(*schema.Violation); refused { //nolint:errorlint // never wrapped
			gap.Proof, gap.Refusal = value, violation.Error()
		}
	}
	tryCandidates := func(unclear bool) bool {
		for i := range gaps {
			if (gaps[i].Kind == Unclear) == unclear {
				for _, value := range gaps[i].candidates {
					try(&gaps[i], value)
				}
			}
		}
		return slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.Proven() })
	}
	// The values below are guesses. Beside a proven gap they might be refused for its reason.
	if tryCandidates(false) || tryCandidates(true) {
		return
	}
	at := slices.IndexFunc(gaps, func(gap Gap) bool { return gap.Kind != Declared && gap.Keyword != "format" })
	if at < 0 {
		return
	}
	values := generate.New(first, accepting, false)
	for i := uint64(0); i < draws && !gaps[at].Proven() && values.Obstacle() == ""; i++ {
		try(&gaps[at], concrete(values.Draw(generate.NewChoices(1, i))))
	}
}

// concrete turns a generated value into one as it would be decoded.
func concrete(value any) any {
	decoded, _ := jsonvalue.Parse(jsonvalue.Encode(generate.Concrete(value)))
	return decoded
}
