package generate

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func TestCombinationsHoldEveryPairOfEdges(t *testing.T) {
	s := For(jsonvalue.Object(jsonvalue.MustParse(`{"type":"object","required":["limit","mode"],"properties":{
		"limit":{"type":"integer","minimum":2,"maximum":5000}, "mode":{"enum":["a","b","c","d"]},
		"offset":{"type":"integer","minimum":0,"maximum":2147483647}, "note":{"type":"string"}, "deep":{"type":"boolean"}},
		"not":{"required":["deep"],"properties":{"mode":{"const":"d"}}}}`)))
	edges := map[string]string{"limit": `2 5000`, "mode": `"a" "b" "c" "d"`, "offset": `0 2147483647 null`,
		"note": `"" null`, "deep": `true false null`}
	values, total := s.Combinations()
	seen := map[string]bool{}
	for _, each := range values {
		if !s.Accepts(each.Value) {
			t.Errorf("%s is invalid", jsonvalue.Text(each.Value))
		}
		total -= each.Pairs
		for a := range edges {
			for b := range edges {
				seen[a+jsonvalue.Text(jsonvalue.Get(each.Value, a))+b+jsonvalue.Text(jsonvalue.Get(each.Value, b))] = true
			}
		}
	}
	for a, first := range edges {
		for b, second := range edges {
			for _, x := range strings.Fields(first) {
				for _, y := range strings.Fields(second) {
					forbidden := a == "deep" && x != "null" && y == `"d"`
					if a < b && seen[a+x+b+y] == forbidden {
						t.Errorf("%s=%s with %s=%s: seen is %v", a, x, b, y, forbidden)
					}
				}
			}
		}
	}
	if total != 0 || len(values) > 30 {
		t.Errorf("%d values leave %d pairs", len(values), total)
	}
}

func TestCombinationsKeepTheWorkSmall(t *testing.T) {
	values, _ := For(jsonvalue.Object(jsonvalue.MustParse(`{"type":"object","properties":{"flag":{"type":"boolean"},
		"count":{"type":"integer","maximum":900000000}, "seconds":{"type":"integer","minimum":0,"maximum":900}}}`))).Combinations()
	for _, each := range values {
		if text := jsonvalue.Text(each.Value); strings.Contains(text, "900") {
			t.Errorf("got %s", text)
		}
	}
	if len(values) == 0 {
		t.Error("there are no combinations")
	}
}
