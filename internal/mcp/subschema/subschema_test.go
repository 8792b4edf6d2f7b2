package subschema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// argument puts a schema where a tool's required argument x would have it.
func argument(node string) any {
	return jsonvalue.MustParse(`{"type":"object","required":["x"],"properties":{"x":` + node + `}}`)
}

func TestRewritesHaveNoGap(t *testing.T) {
	const tagged = `[{"type":"object","required":["k"],"properties":{"k":{"const":"a"}}},
		{"type":"object","required":["k"],"properties":{"k":{"const":"b"}}}]`
	for _, pair := range [][2]string{
		{`{"type":["string","null"]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`},
		{`{"enum":["a","b"]}`, `{"oneOf":[{"const":"b"},{"type":"string","const":"a"}]}`},
		{`{"type":"integer"}`, `{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991}`},
		{`{"type":"integer","exclusiveMinimum":0}`, `{"type":"integer","minimum":1}`},
		{`{"type":"integer","minimum":1,"maximum":3}`, `{"enum":[3,2,1.0]}`},
		{`{"type":"boolean"}`, `{"enum":[true,false]}`},
		{`{"type":"string","format":"email"}`, `{"type":"string","format":"email","pattern":"^(?!\\.)[^@]+@[^@]+$"}`},
		{`{"type":"string"}`, `{"anyOf":[{"not":{}},{"type":"string"}]}`},
		{`{"type":"string","minLength":1}`, `{"allOf":[{"type":"string"},{"minLength":1}],"description":"new"}`},
		{`{"type":"object","additionalProperties":{"type":"string"}}`,
			`{"type":"object","propertyNames":{"type":"string"},"additionalProperties":{"type":"string"}}`},
		{`{"type":"array","items":[{"type":"number"}],"minItems":1,"maxItems":1}`,
			`{"type":"array","prefixItems":[{"type":"number"}],"items":false,"minItems":1}`},
		{`{"anyOf":` + tagged + `}`, `{"oneOf":` + tagged + `}`},
		{`true`, `{}`},
	} {
		for _, order := range [][2]int{{0, 1}, {1, 0}} {
			if gaps := Gaps(argument(pair[order[0]]), argument(pair[order[1]])); len(gaps) > 0 {
				t.Errorf("%s → %s: %+v", pair[order[0]], pair[order[1]], gaps)
			}
		}
	}
}

func TestNarrowingsAreProven(t *testing.T) {
	for _, c := range []struct{ first, second, place, proof string }{
		{`{"type":["string","null"]}`, `{"type":"string"}`, "x", `null`},
		{`{"type":"number"}`, `{"type":"integer"}`, "x", `1.5`},
		{`{"enum":["a","b"]}`, `{"enum":["a"]}`, "x", `"b"`},
		{`{"type":"string"}`, `{"enum":["a"]}`, "x", `"b"`},
		{`{"type":"string"}`, `{"type":"string","maxLength":3}`, "x", `"aaaa"`},
		{`{"type":"integer","maximum":100}`, `{"type":"integer","maximum":50}`, "x", `51`},
		{`{"type":"number","minimum":0}`, `{"type":"number","exclusiveMinimum":0}`, "x", `0`},
		{`{"type":"string","format":"email"}`, `{"type":"string","format":"email","pattern":"@corp$"}`,
			"x", `"ada@example.com"`},
		{`{"type":"array","items":{"type":"object","properties":{"a":{}}}}`,
			`{"type":"array","items":{"type":"object","properties":{"a":{}},"required":["a"]}}`, "x[].a", `[{}]`},
		{`{"type":"object"}`, `{"type":"object","properties":{"a":{"type":"null"}}}`, "x.a", `{"a":"a"}`},
		{`{"type":"object"}`, `{"type":"object","additionalProperties":false}`, "x", `{"undeclared":"a"}`},
		{`{"type":"integer"}`, `{"type":"integer","not":{"const":2}}`, "x", `2`},
		{`{"anyOf":[{"type":"integer"},{"type":"number"}]}`, `{"oneOf":[{"type":"integer"},{"type":"number"}]}`, "x", `1`},
	} {
		gaps := Gaps(argument(c.first), argument(c.second))
		if len(gaps) != 1 || Place(gaps[0].Path) != c.place || jsonvalue.Text(gaps[0].Proof) != `{"x":`+c.proof+`}` {
			t.Errorf("%s → %s: %+v", c.first, c.second, gaps)
		}
	}
}

func TestRecursiveSchemas(t *testing.T) {
	tree := func(name, label string) any {
		return jsonvalue.MustParse(strings.NewReplacer("NAME", name, "LABEL", label).Replace(`{"$ref":"#/$defs/NAME",
			"$defs":{"NAME":{"type":"object","properties":{"label":LABEL,"kids":{"items":{"$ref":"#/$defs/NAME"}}}}}}`))
	}
	if gaps := Gaps(tree("A", `{"type":"string"}`), tree("B", `{"type":["string","null"]}`)); len(gaps) > 0 {
		t.Errorf("a widening has gaps: %+v", gaps)
	}
	gaps := Gaps(tree("A", `{"type":["string","null"]}`), tree("B", `{"type":"string"}`))
	if len(gaps) == 0 || !gaps[0].Proven() {
		t.Errorf("a narrowing is not proven: %+v", gaps)
	}
}

func TestAnExplosiveSchemaIsUnclearNotSafe(t *testing.T) {
	unions := strings.Repeat(`{"anyOf":[{"minLength":1},{"maxLength":9}]},`, 30)
	wide := argument(fmt.Sprintf(`{"allOf":[%s{}]}`, unions))
	if gaps := Gaps(wide, argument(`{"type":"string"}`)); len(gaps) == 0 {
		t.Error("no gap")
	}
}

func TestALostBranchIsOneGap(t *testing.T) {
	const byID = `{"type":"object","required":["id"],"properties":{"id":{"type":"string"}}}`
	const byName = `{"type":"object","required":["name"],"properties":{"name":{"type":"string"}}}`
	gaps := Gaps(argument(`{"anyOf":[`+byID+`,`+byName+`]}`), argument(byID))
	if len(gaps) != 1 || gaps[0].Values[0] != "the form {name}" || jsonvalue.Text(gaps[0].Proof) != `{"x":{"name":"a"}}` {
		t.Errorf("%+v", gaps)
	}
}
