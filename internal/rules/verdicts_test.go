package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/recorder"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// judgeTranscript judges lines of a stdio session after its handshake. "> " is the client, "< " the
// server, "EOF" the end of its input, "exit" its own end, and "silence" leaves the last request unanswered.
// "offline" says that its handler found no network. It returns each finding as "severity rule".
func judgeTranscript(lines ...string) []string {
	opening := []string{
		`> {"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`,
		`< {"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}`,
		`> {"method":"notifications/initialized"}`,
		`> {"id":"list","method":"tools/list"}`,
		`< {"id":"list","result":{"tools":[{"name":"look","inputSchema":{"type":"object"}},{"name":"run_script","inputSchema":{"type":"object"}}]}}`,
	}
	return judgeIn(&scenario.Trace{Revision: "2025-11-25", Transport: "stdio", Server: &scenario.Server{}}, opening, lines)
}

func judgeIn(trace *scenario.Trace, opening, lines []string) (verdicts []string) {
	var r recorder.Recorder
	r.Begin(trace)
	for i, line := range slices.Concat(opening, lines) {
		side, text, _ := strings.Cut(line, " ")
		if members, isObject := strings.CutPrefix(text, "{"); isObject {
			text = `{"jsonrpc":"2.0",` + members
		}
		switch m := jsonrpc.Parse([]byte(text)); side {
		case ">":
			r.Sent(scenario.Step{Type: scenario.Send, Wait: true, Opening: i < len(opening), Label: m.Text("params", "cursor")}, m, false)
		case "<":
			r.Received(m, nil)
		case "silence":
			trace.Exchanges[len(trace.Exchanges)-1].Outcome = scenario.Silent
		case "offline":
			trace.Exchanges[len(trace.Exchanges)-1].Offline = true
		case "exit":
			trace.Exit = &scenario.Exit{Status: "exit status 0"}
		default:
			trace.Steps = append(trace.Steps, scenario.Step{Type: scenario.Transport, Operation: scenario.CloseStdin})
		}
	}
	for _, f := range judge.New(rules.All(), nil).Check(trace) {
		verdicts = append(verdicts, string(f.Severity)+" "+f.RuleID)
	}
	return verdicts
}

// These are exchanges with real servers that are easy to misjudge.
func TestVerdictsOnTranscripts(t *testing.T) {
	const noisyPing = `< handling a ping`
	call := func(tool, arguments, text string, isError bool) []string {
		return []string{fmt.Sprintf(`> {"id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments),
			fmt.Sprintf(`< {"id":1,"result":{"content":[{"type":"text","text":%q}],"isError":%v}}`, text, isError)}
	}
	junkCursor := func(message string) []string {
		return []string{`> {"id":1,"method":"tools/list","params":{"cursor":"shakedown-no-such-cursor"}}`,
			fmt.Sprintf(`< {"id":1,"error":{"code":-32603,"message":%q}}`, message)}
	}
	for name, c := range map[string]struct{ lines, want []string }{
		"a cursor that cannot be decoded":       {junkCursor("bad base64"), []string{"low pagination.invalid-cursor"}},
		"a cursor while the database is absent": {junkCursor("connect ECONNREFUSED 127.0.0.1:5432"), nil},
		"roots asked for unprompted": {
			[]string{`< {"id":"a","method":"roots/list"}`},
			[]string{"medium roots.capability-checked"}},
		"roots asked for after the client announced a change": {
			[]string{`> {"method":"notifications/roots/list_changed"}`, `< {"id":"a","method":"roots/list"}`}, nil},
		"a type error of the handler":              {call("look", `{}`, "list.push is not a function", true), []string{"low tools.handler-bug"}},
		"a masked exception":                       {call("look", `{}`, "Error executing tool look", true), []string{"low tools.handler-bug"}},
		"a masked exception for want of a network": {append(call("look", `{}`, "Error executing tool look", true), "offline"), nil},
		"a type error of the caller's code":        {call("run_script", `{}`, "a is not a function", true), nil},
		"a type error where the schema is lost": {append([]string{`> {"id":2,"method":"tools/list"}`, `< {"id":2,"result":{"tools":[{"name":"lost","inputSchema":{}}]}}`},
			call("lost", `{}`, "list.push is not a function", true)...), []string{"high tools.input-schema-object"}},
		"a failure in words alone": {call("look", `{}`, "Error reading file: no such file", false), []string{"medium tools.failure-unmarked"}},
		"a failure beside an empty content": {
			[]string{call("look", `{}`, "", false)[0], `< {"id":1,"result":{"content":[],"status":"error","message":"no"}}`},
			[]string{"medium tools.failure-unmarked"}},
		"an answer beside an empty content": {
			[]string{call("look", `{}`, "", false)[0], `< {"id":1,"result":{"content":[],"rows":[1]}}`}, []string{"low tools.garbled-result"}},
		"an empty content with nothing beside it": {
			[]string{call("look", `{}`, "", false)[0], `< {"id":1,"result":{"content":[],"isError":false,"_meta":{"a":1},"b":null}}`}, nil},
		"a structured result alone": {
			[]string{call("look", `{}`, "", false)[0], `< {"id":1,"result":{"content":[],"structuredContent":{},"b":1}}`}, []string{}},
		"a result about errors":        {call("look", `{}`, "Error rate: 0.1%", false), nil},
		"NaN from a text":              {call("look", `{"date":"a"}`, "The month has NaN days.", false), []string{"info tools.garbled-result"}},
		"NaN from a number":            {call("look", `{"a":0}`, "The ratio is NaN.", false), nil},
		"NaN echoed":                   {call("look", `{"a":"NaN"}`, "No entry for NaN.", false), nil},
		"a banner flushed at the exit": {[]string{"EOF", "< Loading"}, []string{"medium stdio.stdout-only-messages"}},
		"a log message drawn by a response to nothing": {
			[]string{`> {"id":"none","result":{}}`, `< {"method":"notifications/message","params":{"level":"error","data":"?"}}`},
			[]string{"low logging.capability-declared"}},
		"a result that the SDK rejects": {
			[]string{call("look", `{}`, "", false)[0], `< {"id":1,"error":{"code":-32602,"message":"Invalid tools/call result: bad content"}}`},
			[]string{"high tools.call-result-shape"}},
		"a result that lost its id, after a notification": {
			[]string{`> {"method":"notifications/other"}`, `> {"id":"é","method":"ping"}`, `< {"id":null,"result":{}}`, "silence"},
			[]string{"medium jsonrpc.request-answered"}},
		"an id of false taken for zero": {[]string{`> {"id":false,"method":"ping"}`, `< {"id":0,"result":{}}`}, nil},
		"a dropped request":             {[]string{`> {"id":1,"method":"ping"}`, "silence"}, []string{"medium jsonrpc.request-answered"}},
		"a dropped request for a client's method, with a null token": {
			[]string{`> {"id":1,"method":"roots/list","params":{"_meta":{"progressToken":null}}}`, "silence"}, []string{"low jsonrpc.invalid-request"}},
		"two dropped requests for methods of clients": {
			[]string{`> {"id":1,"method":"roots/list"}`, "silence", `> {"id":2,"method":"other"}`, "silence"}, []string{"medium jsonrpc.request-answered"}},
		"a request dropped after a second initialize": {
			[]string{`> {"id":1,"method":"initialize"}`, `< {"id":1,"error":{"code":-32602,"message":"no"}}`, `> {"id":2,"method":"ping"}`, "silence"}, nil},
		"an error for a notification with a number beyond a double": {
			[]string{`> {"method":"notifications/other","params":{"a":1e999}}`, `< {"id":null,"error":{"code":-32700,"message":"no"}}`}, []string{"low jsonrpc.notification-no-reply"}},
		"a dropped request with an enormous token": {
			[]string{`> {"id":1,"method":"ping","params":{"_meta":{"progressToken":1e308}}}`, "silence"}, []string{"low jsonrpc.request-answered"}},
		"a dropped request with a number beyond a double": {
			[]string{`> {"id":1,"method":"ping","params":{"a":1e999}}`, "silence"}, []string{"low jsonrpc.request-answered"}},
		"a dropped request with a lone surrogate": {
			[]string{call("look", `{"a":"\ud800"}`, "", false)[0], "silence"}, []string{"low jsonrpc.request-answered"}},
		"a dropped request with a whole pair": {
			[]string{call("look", `{"a":"\ud83d\ude00 \\ud800"}`, "", false)[0], "silence"}, []string{"medium jsonrpc.request-answered"}},
		"an exit on a change of roots that were never declared": {
			[]string{`> {"method":"notifications/roots/list_changed"}`, "exit"}, []string{"medium crash.process-exit"}},
		"one logger on stdout, whatever the input": {
			[]string{`> {"id":1,"method":"ping"}`, noisyPing, `< {"id":1,"result":{}}`, `> {"id":2,"method":"ping","params":[]}`, noisyPing},
			[]string{"high stdio.stdout-only-messages"}},
	} {
		if got := judgeTranscript(c.lines...); !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestARequestOfAnotherRevisionIsNotJudgedByThisOne(t *testing.T) {
	for version, judged := range map[string]bool{"2026-07-28": true, "": false, "2025-11-25": false} {
		server := &scenario.Server{Capabilities: scenario.Object{"tools": scenario.Object{"listChanged": true}}}
		got := judgeIn(&scenario.Trace{Revision: "2026-07-28", Transport: "stdio", Server: server}, nil, []string{
			fmt.Sprintf(`> {"id":1,"method":"subscriptions/listen","params":{"notifications":{},"_meta":{`+
				`"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/protocolVersion":%q}}}`, version),
			`< {"id":1,"error":{"code":-32601,"message":"Method not found"}}`})
		if slices.Contains(got, "medium subscriptions.pattern-supported") != judged || !judged && got != nil {
			t.Errorf("with the version %q: %q", version, got)
		}
	}
}

func TestOneUnguardedFunctionIsOneCrashForAllMethods(t *testing.T) {
	id := func(method, function string) string {
		var r recorder.Recorder
		trace := &scenario.Trace{Revision: "2025-11-25", Transport: "stdio", Server: &scenario.Server{}, Exit: &scenario.Exit{Status: "exit status 1",
			Stderr: "Traceback (most recent call last):\n  File \"/sdk/session.py\", line 9, in " + function + "\nValueError: bad request\n"}}
		r.Begin(trace)
		r.Sent(scenario.Step{Type: scenario.Send, Wait: true}, jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"method":"`+method+`"}`)), false)
		f := judge.New(rules.All(), nil).Check(trace)[0]
		if f.Method != method {
			t.Errorf("the finding names %q, not %s", f.Method, method)
		}
		return f.ID
	}
	if a := id("prompts/get", "receive"); a != id("resources/read", "receive") || a == id("resources/read", "read") {
		t.Error("the id must follow the function that failed, and not the method")
	}
}

func TestAGetIsNotJudgedOnceItsSessionWasEnded(t *testing.T) {
	for _, methods := range [][]string{{"GET"}, {"GET", "DELETE"}} {
		var r recorder.Recorder
		trace := &scenario.Trace{Revision: "2025-11-25", Transport: "streamable-http", Server: &scenario.Server{}}
		r.Begin(trace)
		for _, method := range methods {
			x := r.Sent(scenario.Step{Type: scenario.Request, Opening: method == "GET", HTTP: &scenario.HTTP{Method: method}}, nil, false)
			x.Outcome, x.HTTP = scenario.Answered, &scenario.HTTPExchange{Method: method, Status: 410}
		}
		if found := reports(trace, "http.get-sse-or-405"); found != (len(methods) == 1) {
			t.Errorf("after %v: reported is %v", methods, found)
		}
	}
}

func TestOnlyAHandshakeInTheAgreedRevisionShowsThatSessionsFail(t *testing.T) {
	for version, want := range map[string]bool{"2025-11-25": true, "1900-01-01": false} {
		var r recorder.Recorder
		trace := &scenario.Trace{Revision: "2025-11-25", Transport: "streamable-http", Server: &scenario.Server{Capabilities: scenario.Object{}}}
		r.Begin(trace)
		x := r.Sent(scenario.Step{Type: scenario.Send, Opening: true}, jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"initialize",`+
			`"params":{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`, version)), false)
		x.Outcome, x.HTTP = scenario.Answered, &scenario.HTTPExchange{Method: "POST", Status: 500}
		if got := reports(trace, "liveness.probe-failed"); got != want {
			t.Errorf("HTTP 500 for the version %s: reported is %v", version, got)
		}
	}
}

func reports(trace *scenario.Trace, ruleID string) bool {
	return slices.ContainsFunc(judge.New(rules.All(), nil).Check(trace), func(f *rule.Finding) bool { return f.RuleID == ruleID })
}
