package typed

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

var input = jsonvalue.Object(jsonvalue.MustParse(`{"type":"object","required":["query"],"properties":{
	"query":{"type":"string","description":"What to find"},
	"limit":{"anyOf":[{"type":"integer"},{"type":"null"}],"default":10},
	"exact":{"type":"boolean"}, "ids":{"type":"array","items":{"type":"number"}},
	"key":{"type":["string","integer"]}, "level":{"enum":["1",2]}, "free":{}, "a.b":{"type":"integer"},
	"filter":{"$ref":"#/$defs/F"}},
	"$defs":{"F":{"type":"object","properties":{"zip":{"type":"string"},"and":{"$ref":"#/$defs/F"}}}}}`))

func TestValuesTakeTheirTypesFromTheSchema(t *testing.T) {
	for words, want := range map[string]string{
		`query=3 limit=3`:               `{"limit":3,"query":"3"}`,
		`query= limit=null`:             `{"limit":null,"query":""}`,
		`query=a=b exact=Yes`:           `{"exact":true,"query":"a=b"}`,
		`query={"a":1} free={"a":1}`:    `{"free":{"a":1},"query":"{\"a\":1}"}`,
		`query="q" free=text`:           `{"free":"text","query":"\"q\""}`,
		`ids=1 ids=2.5 ids=[3]`:         `{"ids":[1,2.5,3]}`,
		`key=007 level=1`:               `{"key":"007","level":"1"}`,
		`key=+47 level=2`:               `{"key":"+47","level":2}`,
		`key=9007199254740993 a.b=1`:    `{"a.b":1,"key":9007199254740993}`,
		`filter.zip=0150 filter.and={}`: `{"filter":{"and":{},"zip":"0150"}}`,
		`query:=3`:                      `{"query":3}`,
		`limit=many`:                    `limit takes integer | null, not "many"`,
		`limit=1.5`:                     `limit takes integer | null, not "1.5"`,
		`query=a query=b`:               `query is given twice, but is no list`,
		`oslo`:                          `"oslo" is not an argument; write NAME=VALUE, in quotes if the value has spaces`,
	} {
		arguments, err := Parse(input, strings.Fields(words))
		got := jsonvalue.Text(arguments)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", words, got, want)
		}
	}
}

func TestCheckNamesTheSlip(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"qeury":"a"}`: `unknown argument "qeury"; did you mean "query"?`,
		`{"limit":1}`:   `missing query`,
	} {
		if err := Check(input, jsonvalue.Object(jsonvalue.MustParse(arguments))); err == nil || err.Error() != want {
			t.Errorf("%s: got %v", arguments, err)
		}
	}
	if err := Check(input, map[string]any{"query": "a", "something": 1}); err != nil {
		t.Errorf("an open schema takes any name: %v", err)
	}
}

func TestSignature(t *testing.T) {
	got := Signature("search", input)
	for _, want := range []string{"search(query: string, ", "ids?: [number]", `level?: "1" | 2`,
		"limit?: integer | null = 10)", "\n    query: What to find"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}
