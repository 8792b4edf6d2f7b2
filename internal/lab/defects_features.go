package lab

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

// KeyVariable is the environment variable whose value the defect key-in-log leaks.
const KeyVariable = "LAB_API_KEY"

// Budgets of cases: one that reaches the first read of each resource and prompt, and one that reaches malformed messages.
const fetchCases, smallRun = 200, 400

func echoBlock(block object) func(*Server) { return echoReturns(object{"content": []any{block}}) }

func promptBlock(block object) func(*Call, object) {
	return setResult("prompts/get", "/messages/0/content", block)
}

func echoTakes(properties string) func(*Server) {
	return func(s *Server) { s.tool("echo").input = schemaOf(`{"type":"object","properties":` + properties + `}`) }
}

func toolRenamed(from, to string) func(*Server) { return func(s *Server) { s.tool(from).name = to } }

func inTurn(setups ...func(*Server)) func(*Server) {
	return func(s *Server) {
		for _, setup := range setups {
			setup(s)
		}
	}
}

// where narrows a method's messages to those with a value, or with none, at a place in their params.
func where(method, pointer string, value any) func(*Call) bool {
	return func(c *Call) bool {
		return c.Message.Method == method && jsonvalue.Equal(jsonvalue.Get(c.Message.Params(), jsonvalue.Path(pointer)...), value)
	}
}

func readsUnlisted(c *Call) bool {
	return c.Message.Method == "resources/read" && strings.HasPrefix(c.Message.Text("params", "uri"), protocol.Absent)
}

func featureDefects() []*Defect {
	var listings atomic.Int64
	return []*Defect{
		{Name: "tool-name-long", Rule: "tools.name-length", Setup: toolRenamed("echo", strings.Repeat("echo", 33))},
		{Name: "tool-name-with-space", Rule: "tools.name-charset", Setup: toolRenamed("echo", "say back")},
		{Name: "tool-name-twice", Rule: "tools.name-unique", Setup: toolRenamed("get_note", "echo")},
		{Name: "tool-name-any-case", Rule: "tools.name-case-sensitive", Intercept: func(c *Call) bool {
			if name := c.Message.Text("params", "name"); name != "" {
				c.Message.Params()["name"] = strings.ToLower(name)
			}
			return false
		}},
		{Name: "tools-reordered", Rule: "tools.list-order-stable", Tamper: onResult("tools/list", func(result object) {
			listing := listings.Add(1)
			if listing%2 == 0 {
				slices.Reverse(jsonvalue.Array(result, "tools"))
			}
		})},
		{Name: "output-schema-of-array", Rule: "tools.output-schema-object", Setup: func(s *Server) { s.tool("count_words").output = object{"type": "array"} }},
		{Name: "image-as-data-url", Rule: "tools.content-base64", Setup: echoBlock(object{"type": "image", "mimeType": "image/png", "data": "data:image/png;base64,AA=="})},
		{Name: "structured-array", Rule: "tools.structured-content-object", Setup: echoReturns(object{"content": []any{textBlock("[]")}, "structuredContent": []any{}})},
		{Name: "structured-without-text", Rule: "tools.structured-text-fallback", Setup: echoReturns(object{"content": []any{}, "structuredContent": object{"said": "it"}})},
		{Name: "embeds-without-resources", Rule: "tools.embedded-resource-capability", Setup: inTurn(declaring("/resources", jsonvalue.Remove),
			echoBlock(object{"type": "resource", "resource": object{"uri": readmeURI, "text": "Read me."}}))},
		{Name: "failure-as-protocol-error", Rule: "tools.failure-as-is-error", Intercept: failing(where("tools/call", "/name", "get_note"), jsonrpc.InternalError)},
		{Name: "arguments-unchecked", Rule: "tools.input-validated", Intercept: replying(where("tools/call", "/name", "echo"), textResult("undefined"))},
		{Name: "failure-unmarked", Rule: "tools.failure-unmarked", Setup: echoReturns(textResult("Database error: no such table"))},
		{Name: "reserved-word-trips-handler", Rule: "tools.handler-bug", Cases: 2000,
			Intercept: replying(passesReservedWord, toolError("this.seen[text].push is not a function"))},
		{Name: "date-unparsed", Rule: "tools.garbled-result", Setup: echoReturns(textResult("It is Invalid Date."))},
		{Name: "tool-always-broken", Rule: "tools.never-succeeds", Setup: echoReturns(toolError("store.say is not a function"))},

		{Name: "header-mark-with-space", Rule: "tools.header-annotation-token", Setup: echoTakes(`{"text":{"type":"string","x-mcp-header":"The Text"}}`)},
		{Name: "header-mark-twice", Rule: "tools.header-annotation-unique",
			Setup: echoTakes(`{"text":{"type":"string","x-mcp-header":"Text"},"more":{"type":"string","x-mcp-header":"text"}}`)},
		{Name: "header-mark-on-number", Rule: "tools.header-annotation-type", Setup: echoTakes(`{"volume":{"type":"number","x-mcp-header":"Volume"}}`)},
		{Name: "header-mark-in-items", Rule: "tools.header-annotation-reachable",
			Setup: echoTakes(`{"texts":{"type":"array","items":{"type":"string","x-mcp-header":"Text"}}}`)},
		{Name: "header-mark-on-password", Rule: "tools.header-annotation-not-secret", Setup: echoTakes(`{"password":{"type":"string","x-mcp-header":"Word"}}`)},

		{Name: "uri-with-space", Rule: "resources.uri-rfc3986", Tamper: setResult("resources/list", "/resources/0/uri", "lab://read me")},
		{Name: "template-unclosed", Rule: "resources.templates-result-shape",
			Tamper: setResult("resources/templates/list", "/resourceTemplates/0/uriTemplate", "lab://notes/{note_id")},
		{Name: "blob-not-base64", Rule: "resources.blob-base64", Setup: echoBlock(object{"type": "resource", "resource": object{"uri": readmeURI, "blob": "raw bytes!"}})},
		{Name: "priority-of-five", Rule: "resources.annotations-valid", Tamper: setResult("resources/list", "/resources/0/annotations", object{"priority": 5})},
		{Name: "missing-resource-as-internal", Rule: "resources.not-found-32002", Intercept: failing(readsUnlisted, jsonrpc.InternalError)},
		{Name: "missing-resource-as-32002", Rule: "resources.not-found-32602", Intercept: failing(readsUnlisted, jsonrpc.ResourceNotFound)},
		{Name: "missing-resource-empty", Rule: "resources.not-found-no-empty-contents", Intercept: replying(readsUnlisted, object{"contents": []any{}})},
		{Name: "any-path-read", Rule: "resources.uri-validated", Intercept: replying(
			func(c *Call) bool { return readsUnlisted(c) && !protocol.ValidURI(c.Message.Text("params", "uri")) },
			object{"contents": []any{object{"uri": readmeURI, "text": ""}}})},

		{Name: "prompt-image-type", Rule: "prompts.image-content", Cases: fetchCases, Tamper: promptBlock(object{"type": "image", "mimeType": "png", "data": "AA=="})},
		{Name: "prompt-audio-raw", Rule: "prompts.audio-content", Cases: fetchCases, Tamper: promptBlock(object{"type": "audio", "mimeType": "audio/wav", "data": "RIFF?"})},
		{Name: "prompt-resource-empty", Rule: "prompts.embedded-resource", Cases: fetchCases, Tamper: promptBlock(object{"type": "resource", "resource": object{"uri": readmeURI}})},
		{Name: "unknown-prompt-as-internal", Rule: "prompts.unknown-name", Intercept: failing(where("prompts/get", "/name", protocol.Absent+"prompt"), jsonrpc.InternalError)},
		{Name: "prompt-argument-optional", Rule: "prompts.missing-argument", Intercept: replying(where("prompts/get", "/arguments", object{}), object{"messages": []any{}})},
		{Name: "prompt-wants-empty-arguments", Rule: "prompts.arguments-optional", Setup: func(s *Server) {
			s.handlers["prompts/list"] = lister(protocol.Prompts, object{"name": "summarize"})
		}, Intercept: func(c *Call) bool {
			return failing(where("prompts/get", "/arguments", nil), jsonrpc.InvalidParams)(c) ||
				replying(where("prompts/get", "/name", "summarize"), object{"messages": []any{}})(c)
		}},
		{Name: "tool-wants-empty-arguments", Rule: "tools.arguments-optional", Intercept: failing(where("tools/call", "/arguments", nil), jsonrpc.InvalidParams)},
		{Name: "prompt-argument-unchecked", Rule: "prompts.arguments-validated", Intercept: replying(where("prompts/get", "/arguments/topic", object{}), object{"messages": []any{}})},

		{Name: "completions-undeclared", Rule: "completion.capability-declared", Setup: declaring("/completions", jsonvalue.Remove)},
		{Name: "completions-unbounded", Rule: "completion.max-100-values", Revision: protocol.Jul2026, Tamper: tooManyCompletions},
		{Name: "no-completions-as-internal", Rule: "completion.unsupported-32601", Setup: declaring("/completions", jsonvalue.Remove),
			Intercept: failing(forMethod("completion/complete"), jsonrpc.InternalError)},
		{Name: "completes-unknown-prompt", Rule: "completion.unknown-prompt", Intercept: suggesting("/ref/name", protocol.Absent+"prompt")},
		{Name: "completes-no-argument", Rule: "completion.missing-argument", Intercept: suggesting("/argument", nil)},
		{Name: "completes-any-ref", Rule: "completion.input-validated", Intercept: suggesting("/ref/type", "ref/"+protocol.Absent+"type")},

		{Name: "logging-undeclared", Rule: "logging.capability-declared", Setup: declaring("/logging", jsonvalue.Remove), Intercept: duringEcho(logNotice("error", "echo"))},
		{Name: "log-level-warn", Rule: "logging.message-shape", Intercept: duringEcho(logNotice("warn", "echo"))},
		{Name: "bad-level-as-internal", Rule: "logging.set-level-invalid", Intercept: failing(where("logging/setLevel", "/level", "loud"), jsonrpc.InternalError)},
		{Name: "bad-meta-level-ignored", Rule: "logging.meta-level-invalid", Intercept: func(c *Call) bool {
			delete(jsonvalue.Object(c.Message.Params(), "_meta"), protocol.MetaLogLevel)
			return false
		}},
		{Name: "logs-unasked", Rule: "logging.only-when-requested", Intercept: duringEcho(logNotice("error", "echo"))},
		{Name: "logs-to-subscription", Rule: "logging.request-stream-only", Intercept: onCall("echo", func(c *Call) bool {
			c.Send(c.subscriptionNotice("notifications/message", object{"level": "error", "data": "echo"}))
			return false
		})},
		{Name: "key-in-log", Rule: "logging.no-secrets", Intercept: onCall("echo", func(c *Call) bool {
			c.Send(logNotice("error", "calling upstream with "+c.Server.process.Getenv(KeyVariable)))
			return false
		})},

		{Name: "next-cursor-null", Rule: "pagination.next-cursor-string", Tamper: setResult("prompts/list", "/nextCursor", nil)},
		{Name: "own-cursor-refused", Rule: "pagination.stable-cursors", Tamper: setResult("prompts/list", "/nextCursor", "page-2")},
		{Name: "any-cursor-accepted", Rule: "pagination.invalid-cursor", Intercept: func(c *Call) bool {
			if strings.HasPrefix(c.Message.Text("params", "cursor"), protocol.Absent) {
				delete(c.Message.Params(), "cursor")
			}
			return false
		}},
	}
}

func suggesting(pointer string, value any) func(*Call) bool {
	return replying(where("completion/complete", pointer, value), object{"completion": object{"values": []any{"notes"}}})
}

func passesReservedWord(c *Call) bool {
	text := c.Message.Text("params", "arguments", "text")
	return text == "constructor" || text == "__proto__" || text == "null" || text == "nan"
}
