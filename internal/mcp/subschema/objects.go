package subschema

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// undeclaredName is the member that proofs add to show that an object was open.
const undeclaredName = "undeclared"

func (c *comparison) objectGaps(s, rival shape, path []string) (gaps []Gap) {
	own, others := s.names(), rival.names()
	for _, name := range rival.texts("required") {
		if !slices.Contains(s.texts("required"), name) {
			gaps = append(gaps, requiredGap(s, name, path))
		}
	}
	// An object that declares nothing is a map, whose keys are data. At the root it is a tool without arguments.
	isMap := len(own) == 0 && len(path) > 0
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, others, s.texts("required"))))) {
		nodes := s.member(name)
		sent := slices.Contains(own, name) || slices.Contains(s.texts("required"), name)
		if !sent && !isMap && !slices.ContainsFunc(nodes, constrains) {
			continue
		}
		place := append(slices.Clip(path), name)
		if slices.Contains(own, name) && !slices.Contains(others, name) && len(s.doc.shapes(nodes)) > 0 {
			gap := Gap{Kind: Declared, Path: place}
			refused := len(rival.doc.shapes(rival.member(name))) == 0
			if refused {
				gap.Keyword, gap.candidates = "additionalProperties", s.withMember(name, s.doc.examples(nodes, 1))
			}
			gaps = append(gaps, gap)
			if refused || !slices.ContainsFunc(rival.member(name), constrains) {
				continue
			}
		}
		gaps = append(gaps, c.memberGaps(s, name, nodes, rival.member(name), place)...)
	}
	return slices.Concat(gaps, c.restGaps(s, rival, path), c.nameGaps(s, rival, path))
}

func constrains(node any) bool { return !acceptsAll(node) }

func requiredGap(s shape, name string, path []string) Gap {
	gap := Gap{Kind: Required, Path: append(slices.Clip(path), name), First: "optional"}
	if !slices.Contains(s.names(), name) {
		gap.First = "absent"
	}
	gap.candidates = slices.DeleteFunc(s.examples(0), func(value any) bool { return jsonvalue.Has(value, name) })
	return gap
}

func (c *comparison) memberGaps(s shape, name string, first, second []any, place []string) []Gap {
	gaps := c.compare(first, second, place)
	for i := range gaps {
		gaps[i].candidates = s.withMember(name, gaps[i].candidates)
	}
	return gaps
}

// rest is what a shape allows under some of the names that it does not declare.
type rest struct {
	// pattern picks the names. If it is empty, they are those that no pattern matches.
	pattern string
	nodes   []any
}

// rests returns rests that together hold all of a shape's undeclared members, and perhaps more.
func (s shape) rests() []rest {
	all := []rest{{}}
	for _, layer := range s.layers {
		patterns := jsonvalue.Object(layer, "patternProperties")
		for _, source := range jsonvalue.Keys(patterns) {
			all = append(all, rest{source, []any{patterns[source]}})
		}
		if node := layer["additionalProperties"]; node != nil {
			all[0].nodes = append(all[0].nodes, node)
		}
	}
	return all
}

// restGaps compares the members that neither shape declares. Any two patterns are taken to share names.
func (c *comparison) restGaps(s, rival shape, path []string) (gaps []Gap) {
	place, own := append(slices.Clip(path), AnyMember), s.rests()
	for _, layer := range rival.layers {
		for _, wanted := range (shape{layers: []object{layer}}).rests() {
			sources := own
			if at := slices.IndexFunc(own, func(r rest) bool { return r.pattern == wanted.pattern }); at > 0 {
				sources = own[at : at+1]
			}
			for _, source := range sources {
				exempt := wanted.pattern == "" && jsonvalue.Has(layer, "patternProperties", source.pattern)
				if exempt || len(wanted.nodes) == 0 {
					continue
				}
				name := s.nameMatching(source.pattern, wanted.pattern)
				if wanted.nodes[0] != false {
					gaps = append(gaps, c.memberGaps(s, name, source.nodes, wanted.nodes, place)...)
				} else if len(s.doc.shapes(source.nodes)) > 0 {
					candidates := s.withMember(name, s.doc.examples(source.nodes, 1))
					gaps = append(gaps, Gap{Kind: Undeclared, Path: path, candidates: candidates})
				}
			}
		}
	}
	return gaps
}

// keys returns the schemas that the names of an object's members must meet.
func (s shape) keys() []any {
	nodes := []any{object{"type": "string"}}
	for _, layer := range s.layers {
		if node := layer["propertyNames"]; node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s shape) nameMatching(patterns ...string) string {
	nodes := s.keys()
	for _, source := range patterns {
		if source != "" {
			nodes = append(nodes, object{"pattern": source})
		}
	}
	for _, name := range append([]any{undeclaredName}, s.doc.examples(nodes, 0)...) {
		if s.doc.admits(nodes, name) && !slices.Contains(s.names(), name.(string)) {
			return name.(string)
		}
	}
	return undeclaredName
}

func (c *comparison) nameGaps(s, rival shape, path []string) []Gap {
	if len(rival.keys()) == 1 {
		return nil
	}
	gaps := c.compare(s.keys(), rival.keys(), path)
	if len(gaps) == 0 {
		return nil
	}
	gap := Gap{Kind: Unclear, Path: path, Keyword: "propertyNames"}
	for _, candidate := range gaps[0].candidates {
		name := jsonvalue.String(candidate)
		gap.candidates = append(gap.candidates, s.withMember(name, s.doc.examples(s.member(name), 1))...)
	}
	return []Gap{gap}
}
