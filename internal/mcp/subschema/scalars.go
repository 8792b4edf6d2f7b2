package subschema

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

func sizeGaps(s, rival shape, path []string) (gaps []Gap) {
	keywords, sized := sizeKeywords[s.kind]
	if !sized {
		return nil
	}
	least, most := s.sizes()
	rivalLeast, rivalMost := rival.sizes()
	written := func(size int) string {
		if size == 0 || size == unlimited {
			return "none"
		}
		return strconv.Itoa(size)
	}
	// What required members alone demand is told of each member.
	byRequired := s.kind == "object" && rivalLeast == len(rival.texts("required"))
	if rivalLeast > least && !byRequired {
		gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: keywords[0], First: written(least),
			Second: written(rivalLeast), candidates: slices.Concat(s.ofSize(rivalLeast-1, 0), s.ofSize(least, 0))})
	}
	if rivalMost < most {
		gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: keywords[1], First: written(most),
			Second: strconv.Itoa(rivalMost), candidates: s.ofSize(max(least, rivalMost+1), 0)})
	}
	return gaps
}

func numberGaps(s, rival shape, path []string) (gaps []Gap) {
	for _, e := range []end{lower, upper} {
		own, other := s.bound(e), rival.bound(e)
		if !e.tighter(other, own) {
			continue
		}
		allowed := func(value any) bool { return e.allows(other, exact(value)) }
		outside := slices.DeleteFunc(s.numbersNear(other.value, s.bound(lower).value, s.bound(upper).value), allowed)
		gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: e.inclusive, First: own.written,
			Second: other.written, candidates: outside})
	}
	for _, step := range rival.steps() {
		if s.onlyMultiplesOf(step) {
			continue
		}
		multiple := func(value any) bool { return divides(step, exact(value)) }
		gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: "multipleOf", First: stepsText(s.steps()),
			Second: string(decimal(step)), candidates: slices.DeleteFunc(s.examples(0), multiple)})
	}
	return gaps
}

func stepsText(steps []*big.Rat) string {
	var texts []string
	for _, step := range steps {
		texts = append(texts, string(decimal(step)))
	}
	return listText(texts)
}

func listText(texts []string) string { return cmp.Or(strings.Join(texts, " and "), "none") }

func stringGaps(s, rival shape, path []string) (gaps []Gap) {
	for _, source := range rival.texts("pattern") {
		if slices.Contains(s.texts("pattern"), source) || spellsOutFormat(s, rival, source) {
			continue
		}
		matched := func(value any) bool { return rival.doc.matches(source, value.(string)) }
		gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: "pattern", First: listText(s.texts("pattern")),
			Second: source, candidates: slices.DeleteFunc(s.strings(), matched)})
	}
	// A format has no proof, since validators need not assert it.
	for _, format := range rival.texts("format") {
		if !slices.Contains(s.texts("format"), format) {
			gaps = append(gaps, Gap{Kind: Keyword, Path: path, Keyword: "format", First: listText(s.texts("format")),
				Second: format})
		}
	}
	return gaps
}

// spellsOutFormat says whether a pattern only restates a format that both shapes have, as Zod 4's do.
func spellsOutFormat(s, rival shape, source string) bool {
	if len(s.texts("pattern")) > 0 {
		return false
	}
	return slices.ContainsFunc(s.texts("format"), func(format string) bool {
		samples := formatSamples[format]
		refused := func(sample any) bool { return !rival.doc.matches(source, sample.(string)) }
		return len(samples) > 0 && slices.Contains(rival.texts("format"), format) && !slices.ContainsFunc(samples, refused)
	})
}
