package hosts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func exchange(method, params, result string) *scenario.Exchange {
	sent := jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
	return &scenario.Exchange{Method: method, Plain: true, Sent: sent, Tool: sent.Text("params", "name"),
		Reply: jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`))}
}

// judged words each finding on an exchange with a server that has these tools.
func judged(selection Selection, tools string, x *scenario.Exchange) (found []string) {
	server := &scenario.Server{Name: "s"}
	var listed []scenario.Object
	for _, tool := range jsonvalue.Array(jsonvalue.MustParse("[" + tools + "]")) {
		listed = append(listed, jsonvalue.Object(tool))
	}
	server.SetTools(listed)
	if x == nil {
		x = exchange("tools/list", `{}`, `{"tools":[`+tools+`]}`)
	}
	p := &rule.Pass{Trace: &scenario.Trace{Server: server, Exchanges: []*scenario.Exchange{x}}}
	for _, p.Rule = range For(Rules, selection) {
		p.Rule.Check(p)
	}
	for _, f := range p.Findings {
		found = append(found, fmt.Sprint(f.RuleID, " ", f.Severity, " ", strings.TrimPrefix(f.Evidence, f.Tool+" ")))
	}
	return found
}

func taking(node string) string {
	return `{"name":"t","inputSchema":{"type":"object","properties":{"x":` + node + `}}}`
}

func named(name string) string { return `{"name":"` + name + `"}` }

func described(text string) string { return `{"name":"t","description":"` + text + `"}` }

func manyTools(count int) string {
	var tools []string
	for i := range count {
		tools = append(tools, named(fmt.Sprint("t", i)))
	}
	return strings.Join(tools, ",")
}

// Each row holds tools that a host minds, tools just short of that, and the one finding.
func TestDefinitions(t *testing.T) {
	const at = " at /inputSchema/properties/x"
	long := func(n int) string { return strings.Repeat("a", n) }
	for _, row := range [][3]string{
		{`{"name":"t","inputSchema":{"oneOf":[{}]}}`, taking(`{"oneOf":[{}]}`), "root-combinator medium at /inputSchema/oneOf"},
		{taking(`{"type":"string","pattern":"^(?!a)"}`), taking(`{"type":"string","pattern":"\\(?=[(?!](?:a)(?<n>b)"}`),
			"pattern-unsupported medium" + at + "/pattern"},
		{taking(`{"anyOf":[{"type":"array"}]}`), taking(`{"type":"array","items":{},"default":{"type":"array"}}`),
			"array-without-items medium" + at + "/anyOf/0"},
		{`{"name":"t","inputSchema":{"$ref":"#/$defs/a","$defs":{"a":{"type":"array"}}}}`,
			`{"name":"t","inputSchema":{"$defs":{"unused":{"type":"array"}}}}`, "array-without-items medium at /inputSchema/$defs/a"},
		{taking(`true`), taking(`{"type":"object","additionalProperties":true}`), "boolean-schema medium" + at},
		{`{"name":"t","inputSchema":{"properties":{"a/b[]":{"type":"null"}}}}`,
			taking(`{"properties":{"$nested":{"type":"null"}}}`), "property-name medium at /inputSchema/properties/a~1b[]"},
		{taking(`{"type":"array","items":[{}]}`), taking(`{"properties":{"items":{"type":"null"}}}`), "tuple-items medium" + at + "/items"},
		{named("a.b"), named("a-b_C9"), "tool-name medium at /name"},
		{named(long(58)), named(long(57)), "tool-name low at /name"},
		{described(""), named("t"), "empty-description low at /description"},
		{described(long(2049)), described(strings.Repeat("é", 2048)), "description-cut low at /description"},
		{taking(`{"enum":[1]}`), taking(`{"enum":["1",null]}`), "keyword-unsupported low" + at + "/enum"},
		{taking(`{"description":"a"}`), taking(`{"$ref":"#"}`), "untyped-parameter low" + at},
		{taking(`{"type":"string","description":"` + long(5000) + `"}`), taking(`{"type":"string","pattern":"` + long(5000) + `"}`),
			"schema-trimmed info at /inputSchema"},
		{`{"name":"t","outputSchema":{"$schema":"http://json-schema.org/draft-07/schema#"}}`,
			`{"name":"t","inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#"}}`, "output-schema-dialect info in t"},
		{`{"name":"t","outputSchema":{"prefixItems":[{}],"items":false}}`, `{"name":"t","outputSchema":{"prefixItems":[{}]}}`,
			"output-tuple low at /outputSchema/items"},
		{manyTools(101), manyTools(100), "too-many-tools low at /tools"},
	} {
		want := "host." + row[2]
		if got := judged(nil, row[0], nil); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %s", got, want)
		}
		if got := judged(nil, row[1], nil); got != nil {
			t.Errorf("short of %s: %q", want, got)
		}
	}
}

func TestPagesAndResults(t *testing.T) {
	call := func(arguments, result string) *scenario.Exchange {
		return exchange("tools/call", `{"name":"t","arguments":`+arguments+`}`, result)
	}
	saying := func(text, more string) string {
		return `{"content":[{"type":"text","text":"` + text + `"}]` + more + `}`
	}
	slow := call(`{}`, `{}`)
	slow.Latency, slow.Step.Label = 6*time.Second, toolinfo.MinimalCall
	const story = "one two three four five six seven eight nine"
	for x, want := range map[*scenario.Exchange]string{
		exchange("tools/list", `{}`, `{"tools":[{"name":"t"}],"nextCursor":"2"}`):        "tools-paged low at /tools",
		call(`{}`, saying(strings.Repeat("a", 9000), "")):                                "result-too-large info at /content",
		call(`{}`, saying(strings.Repeat("a", 40001), "")):                               "result-too-large low at /content",
		call(`{"count":5000}`, saying(strings.Repeat("a", 40001), "")):                   "",
		call(`{}`, saying(story, `,"structuredContent":{"size":9}`)):                     "structured-differs low at /content",
		call(`{}`, saying("Done", `,"structuredContent":{"a":"`+story+`"}`)):             "structured-differs low at /structuredContent",
		call(`{}`, saying("It reads: "+story, `,"structuredContent":{"a":"`+story+`"}`)): "",
		call(`{}`, `{"content":[{"type":"image","mimeType":"image/svg+xml"}]}`):          "image-type medium at /content/0/mimeType",
		call(`{}`, `{"content":[{"type":"image","mimeType":"image/png"}]}`):              "",
		slow: "too-slow low in its simplest call",
	} {
		if got := strings.Join(judged(nil, named("t")+","+named("u"), x), "\n"); strings.TrimPrefix(got, "host.") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASelectionNarrowsAndMakesRefusalsHigh(t *testing.T) {
	for name, want := range map[string]string{"OpenAI": "high", "VS Code": "low", "cursor": ""} {
		selection, err := Select([]string{name})
		got := strings.Join(judged(selection, `{"name":"t","inputSchema":{"anyOf":[{}]}}`, nil), "")
		if err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	if _, err := Select([]string{"curser"}); err == nil || !strings.Contains(err.Error(), `"cursor"`) {
		t.Error(err)
	}
}

func TestEachLimitIsWhole(t *testing.T) {
	for _, limit := range Limits() {
		_, dateErr := time.Parse(time.DateOnly, limit.Date)
		known := slices.Contains(Names(), limit.Host) && slices.Contains(Effects, limit.Effect)
		sized := (measureOf(limit).unit != "") == (limit.Most > 0)
		if !known || !sized || dateErr != nil || !strings.HasPrefix(limit.Source, "https://") {
			t.Errorf("%+v", limit)
		}
	}
}

func TestGuess(t *testing.T) {
	for input, want := range map[string]Framework{`{"$schema":"x"}`: Zod, `{"title":"tArguments"}`: Pydantic,
		`{"properties":{"a":true}}`: Go, `{}`: Pydantic} {
		tool := scenario.Object{"inputSchema": jsonvalue.MustParse(input)}
		if got := Guess([]scenario.Object{tool}, []string{".venv/bin/python3.12"}); got != want {
			t.Errorf("%s: %s", input, got)
		}
	}
}
