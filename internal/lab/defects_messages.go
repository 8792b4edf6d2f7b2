package lab

import (
	"bytes"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// duringEcho makes an Intercept hook that sends messages before the echo tool answers.
func duringEcho(messages ...object) func(*Call) bool {
	return onCall("echo", func(c *Call) bool {
		for _, message := range messages {
			c.Send(message)
		}
		return false
	})
}

// rewriting makes an Intercept hook that changes the frames written for the messages that fit.
func rewriting(fits func(*Call) bool, change func(frame []byte) []byte) func(*Call) bool {
	return func(c *Call) bool {
		if write := c.Write; fits(c) {
			c.Write = func(frame []byte) { write(change(frame)) }
		}
		return false
	}
}

// failing makes an Intercept hook that answers the requests that fit with an error.
func failing(fits func(*Call) bool, code int) func(*Call) bool {
	return func(c *Call) bool {
		if c.Message.Kind != scenario.RequestKind || !fits(c) {
			return false
		}
		c.Fail(&failure{code: code, message: "Refused"})
		return true
	}
}

// replying makes an Intercept hook that answers the requests that fit with a result.
func replying(fits func(*Call) bool, result object) func(*Call) bool {
	return func(c *Call) bool {
		if c.Message.Kind != scenario.RequestKind || !fits(c) {
			return false
		}
		c.Reply(cacheable(c, jsonvalue.Object(jsonvalue.Clone(result))))
		return true
	}
}

func forMethod(method string) func(*Call) bool {
	return func(c *Call) bool { return c.Message.Method == method }
}

func logNotice(level string, data any) object {
	return jsonrpc.NewNotification("notifications/message", object{"level": level, "data": data})
}

func batchOf(kind scenario.Kind) func(*Call) bool {
	return func(c *Call) bool {
		return c.Message.Kind == scenario.Batch && !slices.ContainsFunc(c.Message.Members, func(m *scenario.Message) bool { return m.Kind != kind })
	}
}

func withMeta(key string, value any) func(*Call, object) {
	return setResult("prompts/list", jsonvalue.Pointer([]string{"prompts", "0", "_meta"}), object{key: value})
}

func messageDefects() []*Defect {
	unknownMethod := forMethod(protocol.Absent + "method")
	madeUpID := func(_ *Call, message object) {
		if jsonvalue.Get(message, "error", "code") == jsonrpc.ParseError {
			message["id"] = "server-error"
		}
	}
	return []*Defect{
		{Name: "notification-with-id", Rule: "jsonrpc.notification-no-id",
			Intercept: duringEcho(jsonrpc.NewRequest("log", "notifications/message", object{"level": "error", "data": "echo"}))},
		{Name: "server-request-id-null", Rule: "jsonrpc.server-request-id-valid", Intercept: duringEcho(jsonrpc.NewRequest(nil, "ping", nil))},
		{Name: "server-request-id-reused", Rule: "jsonrpc.server-request-id-unique",
			Intercept: duringEcho(jsonrpc.NewRequest("ping", "ping", nil), jsonrpc.NewRequest("ping", "ping", nil))},
		{Name: "result-type-missing", Rule: "jsonrpc.result-type-present", Tamper: setResult("prompts/list", "/resultType", jsonvalue.Remove)},
		{Name: "result-type-ok", Rule: "jsonrpc.result-type-known", Tamper: setResult("prompts/list", "/resultType", "ok")},

		{Name: "batch-dropped", Rule: "jsonrpc.batch-accepted", Intercept: func(c *Call) bool { return c.Message.Kind == scenario.Batch }},
		{Name: "batch-ends-at-notification", Rule: "jsonrpc.batch-each-answered", Intercept: func(c *Call) bool {
			if at := slices.IndexFunc(c.Message.Members, func(m *scenario.Message) bool { return !m.HasID }); at > 0 {
				c.Message.Members = c.Message.Members[:at]
			}
			return false
		}},
		{Name: "empty-batch-error-in-array", Rule: "jsonrpc.batch-empty-single-error", Intercept: rewriting(
			func(c *Call) bool { return c.Message.Kind == scenario.Batch && len(c.Message.Members) == 0 }, inArray)},
		{Name: "batch-of-notifications-answered", Rule: "jsonrpc.batch-no-empty-array", Intercept: func(c *Call) bool {
			if len(c.Message.Members) > 0 && batchOf(scenario.NotificationKind)(c) {
				c.Write([]byte("[]"))
			}
			return false
		}},
		{Name: "response-in-array", Rule: "jsonrpc.no-batch-sent", Intercept: rewriting(unknownMethod, inArray)},

		{Name: "error-message-dump", Rule: "jsonrpc.error-message-concise", Tamper: onError(jsonrpc.MethodNotFound, func(err object) {
			err["message"] = "[\n {\n  \"code\": \"unknown\",\n  \"path\": [\"method\"]\n }\n]"
		})},
		{Name: "code-32050", Rule: "jsonrpc.reserved-code-undefined", Tamper: recode(jsonrpc.MethodNotFound, -32050)},
		{Name: "code-32022-misused", Rule: "jsonrpc.reserved-code-meaning", Tamper: recode(jsonrpc.MethodNotFound, jsonrpc.UnsupportedVersion)},
		{Name: "code-32002-kept", Rule: "jsonrpc.retired-codes", Intercept: failing(forMethod("resources/read"), jsonrpc.ResourceNotFound)},
		{Name: "code-32000", Rule: "jsonrpc.legacy-code-avoided", Tamper: recode(jsonrpc.MethodNotFound, -32000)},
		{Name: "code-32500", Rule: "jsonrpc.app-code-outside-reserved", Tamper: recode(jsonrpc.MethodNotFound, -32500)},

		{Name: "meta-key-with-underscore", Rule: "jsonrpc.meta-key-format", Tamper: withMeta("_lab", true)},
		{Name: "meta-prefix-forward", Rule: "jsonrpc.meta-prefix-reverse-dns", Tamper: withMeta("example.com/lab", true)},
		{Name: "traceparent-ill-formed", Rule: "jsonrpc.meta-trace-context", Tamper: withMeta("traceparent", "trace-1")},

		{Name: "indented-message", Rule: "stdio.one-message-per-line", Intercept: onCall("echo", func(c *Call) bool {
			c.Write(bytes.ReplaceAll(jsonvalue.Encode(logNotice("error", "echo")), []byte(","), []byte(",\n  ")))
			return false
		})},
		{Name: "messages-share-a-line", Rule: "stdio.one-message-per-line", Intercept: onCall("echo", func(c *Call) bool {
			c.Write(bytes.Repeat(jsonvalue.Encode(logNotice("error", "echo")), 2))
			return false
		})},
		{Name: "parse-error-id-made-up", Rule: "jsonrpc.unreadable-id-not-invented", Tamper: madeUpID},
		{Name: "parse-error-id-not-null", Rule: "jsonrpc.unreadable-id-not-invented", Revision: protocol.Jun2025, Tamper: madeUpID},
	}
}

func inArray(frame []byte) []byte { return slices.Concat([]byte("["), frame, []byte("]")) }
