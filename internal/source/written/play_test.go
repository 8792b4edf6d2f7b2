package written

import (
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// play runs the first test of a file on a server whose tool give returns the result that it is handed.
func play(t *testing.T, path, text string, setting Setting) (outcome *Outcome) {
	t.Helper()
	tests, err := Parse(path, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"kept": "one", "edited": "one"}
	server := &scripted.Server{Tools: []scripted.Tool{
		{Name: "give", Call: func(c *scripted.Call) { c.Result(jsonvalue.Object(c.Get("params", "arguments"))) }},
		{Name: "say", Call: func(c *scripted.Call) { c.Say(plain(c.Argument("text"))) }},
		{Name: "fail", Call: func(c *scripted.Call) { c.Fail("no such city") }},
		{Name: "refuse", Call: func(c *scripted.Call) { c.Error(-32602, "bad") }},
		{Name: "crash", Call: func(c *scripted.Call) { c.Crash("boom") }},
		{Name: "work", Call: func(c *scripted.Call) {
			files["edited"] = "two"
			token := c.Get("params", "_meta", "progressToken")
			for method, params := range map[string]scenario.Object{"progress": {"progressToken": token, "progress": 1},
				"message": {"level": "info", "data": "working hard"}} {
				c.Send(scenario.Object{"jsonrpc": "2.0", "method": "notifications/" + method, "params": params})
			}
			c.Say("done")
		}},
	}}
	setting.Redact = strings.NewReplacer("hunter2", "[redacted]").Replace
	setting.ReadFile = func(path string) ([]byte, error) {
		if content, exists := files[path]; exists {
			return []byte(content), nil
		}
		return nil, fs.ErrNotExist
	}
	synctest.Test(t, func(t *testing.T) {
		r, p := scripted.Open(t, server.Options(t))
		described, err := r.First(p, "")
		if err != nil {
			t.Fatal(err)
		}
		p.Begin(described.Revision, described)
		outcome = tests[0].Play(rule.NewSession(p), setting)
	})
	return outcome
}

func oneTest(steps string) string { return "tests:\n- name: t\n  steps: [" + steps + "]\n" }

const (
	hello = `call: say, args: {text: "Hello, big world"}`
	data  = `call: give, args: {content: [], structuredContent: {n: 3, big: 9007199254740993, day: 2025-11-25,
		list: [{id: a, x: 1}, {id: b}], a-b: true}}`
)

// Each row holds a step, an expectation that holds of it, and one that differs a little and does not.
func TestEachExpectationCanPassAndFail(t *testing.T) {
	for _, row := range [][3]string{
		{hello, `error: false`, `error: true`},
		{`call: fail`, `error: true`, `error: false`},
		{`call: fail`, `error: such city`, `error: such town`},
		{`call: refuse`, `error: -32602`, `error: -32603`},
		{`call: fail`, `error: true, notContains: x`, `notContains: x`},
		{hello, `equals: "Hello, big world"`, `equals: Hello`},
		{hello, `contains: [world, Hello]`, `contains: [world, hello]`},
		{hello, `containsAny: [x, big]`, `containsAny: [x, y]`},
		{hello, `notContains: small`, `notContains: [small, big]`},
		{hello, `inOrder: [Hello, world]`, `inOrder: [world, Hello]`},
		{hello, `matches: "^H.+d$"`, `matches: "^big"`},
		{hello, `answer: {text: "Hello, <any>"}`, `answer: {text: "Bye, <any>"}`},
		{data, `contains: 2025-11-25`, `notContains: 2025-11-25`},
		{data, `json: {$.n: 3.0}`, `json: {$.n: "3"}`},
		{data, `json: {big: 9007199254740993}`, `json: {big: 9007199254740992}`},
		{data, `json: {$.n: {gt: 2, lte: 3}}`, `json: {$.n: {gt: 2, lt: 3}}`},
		{data, `json: {$.day: {gte: 2025-01-01}}`, `json: {$.day: {gte: 1}}`},
		{data, `json: {"$.list[*].id": [a, b]}`, `json: {"$.list[*].id": {length: 1}}`},
		{data, `json: {"$.list[?@.x == 1].id": [a]}`, `json: {"$.list[?@.x == 2].id": {notEquals: 1}}`},
		{data, `json: {$.list: {contains: {id: a}}}`, `json: {$.list: {contains: {id: c}}}`},
		{data, `json: {$.a-b: {type: boolean}}`, `json: {$.a-b: {type: string}}`},
		{data, `json: {$.m: {exists: false}}`, `json: {$.n: {exists: false}}`},
		{data, `schema: {required: [n]}`, `schema: {required: [m]}`},
		{`call: say, args: {text: {a: [1]}}`, `equals: {a: [1]}`, `equals: {a: [2]}`},
		{`call: work`, `progress: 1`, `progress: 2`},
		{`call: work`, `logs: hard`, `logs: soft`},
		{`call: work`, `files: {edited: two}`, `files: {edited: {contains: one}}`},
		{`call: work`, `files: {kept: {unchanged: true}}`, `files: {edited: {unchanged: true}}`},
		{`call: work`, `files: {absent: {exists: false}}`, `files: {absent: {notContains: x}}`},
		{`call: work`, `requests: []`, `requests: [{method: GET}]`},
		{`list: tools`, `json: {"$.tools[0].name": give}`, `json: {"$.tools": {length: 0}}`},
	} {
		for failures, expect := range row[1:] {
			text := strings.ReplaceAll(oneTest("{"+row[0]+", expect: {"+expect+"}}"), "\n\t\t", " ")
			if got := play(t, "t.yaml", text, Setting{}).Failures; len(got) != failures {
				t.Errorf("%s, expecting %s: %+v", row[0], expect, got)
			}
		}
	}
}

func TestMcpAssertKeepsItsMeanings(t *testing.T) {
	const list = `tool: say, args: {text: {items: [{n: 1}, {n: 2}], net_delta: 0}}`
	for _, row := range [][3]string{
		{`tool: say, args: {text: "a b"}`, `not_error: true, not_empty: true, equals: " a b"`, `is_error: true`},
		{`tool: say, args: {text: "a b"}`, `contains: [a], contains_any: [x, b], in_order: [a, b]`, `not_contains: [b]`},
		{`tool: say, args: {text: "[]"}`, `matches_regex: ['^\[']`, `not_empty: true`},
		{`tool: fail`, `contains: [city]`, `not_error: true`},
		{list, `json_path: {"$.items[1].n": "2"}`, `json_path: {"$.items[1].n": 1}`},
		{list, `min_results: 2, max_results: 2`, `min_results: 3`},
		{list, `net_delta: 0`, `net_delta: 1`},
		{`tool: work`, `min_progress: 1, file_contains: {edited: tw}`, `file_not_contains: {edited: tw}`},
		{`tool: work`, `file_unchanged: [kept], file_not_exists: [absent]`, `file_not_exists: [kept]`},
	} {
		for failures, expect := range row[1:] {
			if got := play(t, "t.yaml", "assert: {"+row[0]+", expect: {"+expect+"}}", Setting{}).Failures; len(got) != failures {
				t.Errorf("%s, expecting %s: %+v", row[0], expect, got)
			}
		}
	}
	if play(t, "t.yaml", "assert: {tool: refuse, expect: {is_error: true}}", Setting{}).Failures == nil {
		t.Error("an error response passes for isError")
	}
}

func TestCaptures(t *testing.T) {
	const give = `{call: give, args: {content: [], structuredContent: {n: "{{n}}", s: "{{fixture}}/{{word}} {{other}}"}}`
	text := oneTest(`{call: say, args: {text: {n: 7}}, capture: {n: $.n}}, ` +
		`{call: say, args: {text: "id a.b"}, capture: {word: {matches: "id (.*)"}}}, ` +
		give + `, expect: {equals: {n: 7, s: "/f/a.b {{other}}"}}}`)
	if failures := play(t, "t.yaml", text, Setting{Fixture: "/f"}).Failures; failures != nil {
		t.Errorf("%+v", failures)
	}
	foreign := "setup: [{tool: say, args: {text: {n: 7}}, capture: {n: $.n}}]\n" +
		`assert: {tool: say, args: {text: {n: "{{n}}"}}, expect: {equals: '{"n":"7"}'}}`
	if failures := play(t, "t.yaml", foreign, Setting{}).Failures; failures != nil {
		t.Errorf("%+v", failures)
	}
}

func TestFailuresSayWhereAndWhy(t *testing.T) {
	for steps, want := range map[string]string{
		`{call: crash, expect: {error: true}}`:                         "t.yaml:3:12: the server ended",
		`{call: say, capture: {x: $.x}, expect: {error: false}}`:       "t.yaml:3:33: there is nothing to capture as x",
		`{call: fail}, {call: crash, expect: {error: true}}`:           "t.yaml:3:12: the tool answered with isError",
		`{call: say, args: {text: a}, expect: {answer: null}}`:         "t.yaml:3:49: no answer is stored yet",
		`{call: say, args: {text: hunter2}, expect: {contains: hunt}}`: `t.yaml:3:55: expected it to contain "hunt"`,
	} {
		failures := play(t, "t.yaml", oneTest(steps), Setting{}).Failures
		if len(failures) != 1 || !strings.HasPrefix(failures[0].Place+": "+failures[0].Message, want) {
			t.Errorf("%s: %+v", steps, failures)
		}
	}
}

func TestRequestsAreDescribedAsAsked(t *testing.T) {
	call := &scenario.UpstreamCall{Method: "POST", URL: "https://api.test/v1/a?n=1&m=2", Body: []byte(`{"a":1,"b":2}`)}
	for want, fits := range map[string]bool{
		`{"method":"post","url":"api.test/v1/*","query":{"n":"1"},"body":{"a":1}}`: true,
		`{"url":"api.test/v2/*"}`: false, `{"query":{"n":"2"}}`: false, `{"body":{"a":2}}`: false,
		`{"headers":{"X-Key":"k"}}`: false,
	} {
		wanted := jsonvalue.Object(jsonvalue.MustParse(want))
		if got := asAsked(call, wanted); jsonvalue.Equal(got, wanted) != fits {
			t.Errorf("%s: %v", want, got)
		}
	}
}
