package compare

import (
	"path"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/inject"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
)

const (
	injection marks.Kind = "injection"
	// anyText is as free as a payload.
	anyText = `-a; "b" (c)/'d'`
	// maxInjected is how many texts of one tool get the proofs.
	maxInjected = 4
)

// escapes plays the short proofs, which mostly need a call that works.
func escapes(m *links.Model, o *links.Operation) []comparison {
	if !m.World.Confined {
		return proofs(o, inject.ShortProofs, nil)
	}
	return proofs(o, inject.ShortProofs, m.Given())
}

// injections plays the proofs that made-up arguments have had too. Those often fail before a payload is reached.
func injections(_ *links.Model, o *links.Operation) []comparison {
	return proofs(o, inject.LongProofs, nil)
}

// proofs puts payloads in each text of a call that works, and for a path also tries to leave the server's folders.
func proofs(o *links.Operation, chosen []inject.Proof, folders []string) (all []comparison) {
	slots := 0
	for _, s := range o.Slots {
		call := o.Recipe.Last()
		if !call.Has(s) {
			call = call.Set(s, o.Usual(s))
		}
		if !s.Fits(anyText) || s.IsAddress() || s.Kind == links.Statement || slots == maxInjected {
			continue
		}
		slots++
		prove := func(proof func(t *trial, place inject.Proven)) {
			all = append(all, comparison{injection, func(t *trial) {
				if place, staged := t.proven(o, call, s); staged {
					proof(t, place)
				}
			}})
		}
		for _, proof := range chosen {
			prove(func(t *trial, place inject.Proven) { proof(t.session, place) })
		}
		value := jsonvalue.String(call.Arguments, s.Path...)
		extension := path.Ext(value)
		if links.LinkedSteps(value) != nil {
			extension = ""
		}
		for _, folder := range folders {
			spelling := "."
			if path.IsAbs(value) {
				spelling = folder
			}
			inFolder := s.Kind == links.Path && (!path.IsAbs(value) || strings.HasPrefix(value, folder))
			if !inFolder {
				continue
			}
			prove(func(t *trial, place inject.Proven) { place.ProveLink(t.session, folder, spelling, t.series.Next()) })
			name := ""
			if !o.Reads() {
				name = generate.OwnPrefix + "new" + extension
			}
			prove(func(t *trial, place inject.Proven) { place.ProveSibling(t.session, folder, t.series.Next(), name) })
		}
	}
	return all
}

func (t *trial) proven(o *links.Operation, call links.Call, s links.Slot) (place inject.Proven, staged bool) {
	prelude, take := o.Recipe.Prelude(), t.newTake()
	place = inject.Proven{Tool: o.Definition, Place: s.Pointer(), Arguments: func() any {
		actor := take
		if !o.Reads() {
			actor = take.Fork(len(prelude), prelude.Marks())
		}
		arguments, _ := actor.Arguments(call)
		return arguments
	}}
	return place, take.Play(prelude, rule.Label("stage"))
}
