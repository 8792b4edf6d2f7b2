package subschema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// maxCandidates is how many values of one gap go to the validator.
const maxCandidates = 12

type comparison struct {
	first, second *document
	// open holds the pairs being compared. One that comes round again adds nothing.
	open map[string]bool
}

func (c *comparison) exhausted() bool { return c.first.cut || c.second.cut }

// compare lists the gaps between two conjunctions of schemas.
func (c *comparison) compare(first, second []any, path []string) (gaps []Gap) {
	key := keyOf(first) + "|" + keyOf(second)
	if c.open[key] || c.exhausted() || c.same(first, second, map[[2]string]bool{}) {
		return nil
	}
	if len(path) > maxDepth {
		return []Gap{{Kind: Unclear, Path: path, Keyword: "a schema of this depth"}}
	}
	c.open[key] = true
	defer delete(c.open, key)
	targets := c.second.shapes(second)
	var fits []fit
	for _, s := range c.first.shapes(first) {
		rivals := slices.DeleteFunc(slices.Clone(targets), func(target shape) bool { return target.kind != s.kind })
		fits = append(fits, c.cover(s, rivals, path))
	}
	for _, f := range fits {
		gaps = append(gaps, f.among(fits, path)...)
	}
	for i := range gaps {
		gaps[i].candidates = gaps[i].candidates[:min(len(gaps[i].candidates), maxCandidates)]
	}
	return merged(gaps)
}

func keyOf(nodes []any) string {
	var key strings.Builder
	for _, node := range nodes {
		fmt.Fprint(&key, identity(jsonvalue.Object(node)), node == false, " ")
	}
	return key.String()
}

func lacking(values []any, path []string) Gap {
	gap := Gap{Kind: Literals, Path: path, candidates: values}
	for _, value := range values {
		gap.Values = append(gap.Values, jsonvalue.Text(value))
	}
	return gap
}

// coverValues takes the values one by one, since different branches may accept them.
func (c *comparison) coverValues(s shape, values []any, rivals []shape, path []string) (gaps []Gap) {
	var refused []any
	for _, value := range values {
		takers := slices.DeleteFunc(slices.Clone(rivals), func(rival shape) bool { return !rival.admits(value) })
		if len(takers) == 0 {
			refused = append(refused, value)
			continue
		}
		certain := func(rival shape) bool { return len(c.unmatchedConditions(s, rival, path)) == 0 }
		if !slices.ContainsFunc(takers, certain) {
			gaps = append(gaps, c.unmatchedConditions(s, takers[0], path)...)
		}
	}
	if len(refused) == 0 {
		return gaps
	}
	if _, listed := s.enum(); !listed && s.kind == "integer" && len(rivals) == 1 {
		return append(gaps, c.within(s, rivals[0], path)...) // a range reads better as its bounds
	}
	return append(gaps, lacking(refused, path))
}

// within lists the gaps between two shapes of one type.
func (c *comparison) within(s, rival shape, path []string) []Gap {
	if values, listed := rival.enum(); listed {
		outside := slices.DeleteFunc(s.examples(0), rival.admits)
		return []Gap{{Kind: Keyword, Path: path, Keyword: "enum", First: "none", Second: jsonvalue.Text(values),
			candidates: outside}}
	}
	gaps := slices.Concat(c.unmatchedConditions(s, rival, path), sizeGaps(s, rival, path))
	switch s.kind {
	case "string":
		return append(gaps, stringGaps(s, rival, path)...)
	case "array":
		return append(gaps, c.arrayGaps(s, rival, path)...)
	case "object":
		return append(gaps, c.objectGaps(s, rival, path)...)
	}
	return append(gaps, numberGaps(s, rival, path)...)
}

func (c *comparison) unmatchedConditions(s, rival shape, path []string) (gaps []Gap) {
	for _, wanted := range rival.conditions() {
		met := slices.ContainsFunc(s.conditions(), func(own condition) bool {
			return c.same(own.node, wanted.node, map[[2]string]bool{})
		})
		if met {
			continue
		}
		gap := Gap{Kind: Unclear, Path: path, Keyword: wanted.keyword, candidates: s.examples(0)}
		if s.kind == "object" {
			for _, name := range s.names() {
				values := s.doc.examples(s.member(name), 1)
				gap.candidates = append(gap.candidates, s.withMember(name, values[:min(len(values), 2)])...)
			}
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

func (c *comparison) arrayGaps(s, rival shape, path []string) (gaps []Gap) {
	_, most := s.sizes()
	_, rivalMost := rival.sizes()
	positions := max(s.positions(), rival.positions())
	for index := range min(positions+1, most, rivalMost) {
		step := AnyItem
		if index < positions {
			step = "[" + strconv.Itoa(index) + "]"
		}
		for _, gap := range c.compare(s.item(index), rival.item(index), append(slices.Clip(path), step)) {
			gap.candidates = s.withItem(index, gap.candidates)
			gaps = append(gaps, gap)
		}
	}
	if rival.unique() && !s.unique() && most > 1 {
		least, _ := s.sizes()
		gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: "uniqueItems", First: "false", Second: "true",
			candidates: s.ofSize(max(least, 2), 0)})
	}
	return gaps
}
