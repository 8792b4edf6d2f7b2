package lab

import (
	"bytes"
	"encoding/json"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// onResponse makes a Tamper hook that changes the whole response to one method.
func onResponse(method string, change func(response object)) func(*Call, object) {
	return func(c *Call, message object) {
		if c.Message.Method == method && message["method"] == nil {
			change(message)
		}
	}
}

func recode(from, to int) func(*Call, object) {
	return onError(from, func(err object) { err["code"] = to })
}

func jsonrpcDefects() []*Defect {
	return []*Defect{
		{Name: "no-version-field", Rule: "jsonrpc.version-field",
			Tamper: onResponse("prompts/list", func(response object) { delete(response, "jsonrpc") })},
		{Name: "latin-1-output", Rule: "jsonrpc.utf8", Intercept: func(c *Call) bool {
			write := c.Write
			c.Write = func(frame []byte) { write(bytes.ReplaceAll(frame, []byte("readme"), []byte("r\xe9adme"))) }
			return false
		}},
		{Name: "id-zero-ignored", Rule: "jsonrpc.request-answered", Intercept: func(c *Call) bool { return c.Message.ID == json.Number("0") }},
		{Name: "answers-twice", Rule: "jsonrpc.request-answered", Intercept: func(c *Call) bool {
			if c.Message.Method == "prompts/list" && c.Message.HasID {
				c.Reply(object{"prompts": []any{}})
			}
			return false
		}},
		{Name: "large-id-rounded", Rule: "jsonrpc.response-id-matches", Tamper: func(_ *Call, message object) {
			if number, ok := jsonvalue.Float(message["id"]); ok {
				message["id"] = int(number)
			}
		}},
		{Name: "null-error-beside-result", Rule: "jsonrpc.result-xor-error",
			Tamper: onResponse("prompts/list", func(response object) { response["error"] = jsonvalue.Get(response, "error") })},
		{Name: "null-result", Rule: "jsonrpc.result-is-object", Tamper: onResponse("resources/templates/list", func(response object) {
			if response["result"] != nil {
				response["result"] = nil
			}
		})},
		{Name: "error-code-as-text", Rule: "jsonrpc.error-object-shape",
			Tamper: onError(jsonrpc.MethodNotFound, func(err object) { err["code"] = "METHOD_NOT_FOUND" })},
		{Name: "notification-answered", Rule: "jsonrpc.notification-no-reply", Intercept: func(c *Call) bool {
			if c.Message.Kind == scenario.NotificationKind && c.Message.Method != "notifications/initialized" {
				c.Fail(&failure{code: jsonrpc.MethodNotFound, message: "Method not found"})
			}
			return false
		}},
		{Name: "unknown-method-code-zero", Rule: "jsonrpc.method-not-found", Tamper: func(c *Call, message object) {
			if c.Message.Method != "tools/call" { // its -32601 is about tasks, and has rules of its own
				recode(jsonrpc.MethodNotFound, 0)(c, message)
			}
		}},
		{Name: "parse-error-as-internal", Rule: "jsonrpc.parse-error", Tamper: recode(jsonrpc.ParseError, jsonrpc.InternalError)},
		{Name: "invalid-params-as-internal", Rule: "jsonrpc.invalid-params", Tamper: recode(jsonrpc.InvalidParams, jsonrpc.InternalError)},
		{Name: "invalid-request-dropped", Rule: "jsonrpc.invalid-request", Intercept: func(c *Call) bool {
			validity, _ := jsonrpc.Grade(c.Message)
			return validity == scenario.InvalidRequest && c.Message.Kind != scenario.Batch
		}},
		{Name: "any-version-accepted", Rule: "accepted-malformed.success-response", Cases: smallRun, Intercept: func(c *Call) bool {
			if members := jsonvalue.Object(c.Message.Value); members != nil {
				members["jsonrpc"] = "2.0"
			}
			return false
		}},
		{Name: "stdout-banner", Rule: "stdio.stdout-only-messages", Intercept: func(c *Call) bool {
			if c.Message.Method == "initialize" {
				c.Write([]byte("Lab server ready"))
			}
			return false
		}},
	}
}
