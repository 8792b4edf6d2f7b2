package subschema

import (
	"errors"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// draws is how many generated values are tried where reasoning found no proof.
const draws = 200

// validators have the last word on each proof.
type validators struct{ first, second *schema.Schema }

// refusal returns why the second schema refuses a value that the first accepts, or "".
func (v validators) refusal(value any) string {
	var violation *schema.Violation
	if v.first.Accepts(value) && errors.As(v.second.Validate(value), &violation) {
		return violation.Error()
	}
	return ""
}

func (v validators) tryCandidates(gaps []Gap, unclear bool) (proven bool) {
	for i, gap := range gaps {
		if (gap.Kind == Unclear) != unclear {
			continue
		}
		for _, value := range gap.candidates {
			if refusal := v.refusal(value); refusal != "" {
				gaps[i].Proof, gaps[i].Refusal, proven = value, refusal, true
				break
			}
		}
	}
	return proven
}

func prove(gaps []Gap, first, second any) []Gap {
	accepting, firstErr := schema.Compile(first, schema.Options{})
	refusing, secondErr := schema.Compile(second, schema.Options{})
	if firstErr != nil || secondErr != nil {
		return gaps
	}
	v := validators{accepting, refusing}
	// The later values are guesses. Beside a proven gap they might be refused for its reason.
	if v.tryCandidates(gaps, false) || v.tryCandidates(gaps, true) {
		return gaps
	}
	if !slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.Kind != Declared && gap.Keyword != "format" }) {
		return gaps
	}
	values := generate.New(first, accepting, false)
	for i := uint64(0); i < draws && values.Obstacle() == ""; i++ {
		if value := concrete(values.Draw(generate.NewChoices(1, i))); v.refusal(value) != "" {
			return v.withDrawn(gaps, v.smallest(value))
		}
	}
	return gaps
}

// withDrawn adds a drawn proof. Nothing ties it to a gap that names a cause, so it goes to one that names none.
func (v validators) withDrawn(gaps []Gap, proof any) []Gap {
	at := slices.IndexFunc(gaps, func(gap Gap) bool { return gap.Kind == Unclear })
	if at < 0 {
		at, gaps = len(gaps), append(gaps, Gap{Kind: Unclear, Keyword: "the schema"})
	}
	gaps[at].Proof, gaps[at].Refusal = proof, v.refusal(proof)
	return gaps
}

// smallest drops each member and item that a proof can do without.
func (v validators) smallest(proof any) any {
	var paths [][]string
	jsonvalue.Walk(proof, func(path []string, _ any) { paths = append(paths, slices.Clone(path)) })
	for _, path := range slices.Backward(paths[1:]) {
		if smaller := jsonvalue.With(proof, path, jsonvalue.Remove); v.refusal(smaller) != "" {
			proof = smaller
		}
	}
	return proof
}

// concrete turns a generated value into one as it would be decoded.
func concrete(value any) any {
	decoded, _ := jsonvalue.Parse(jsonvalue.Encode(generate.Concrete(value)))
	return decoded
}
