package lab

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

// setResult makes a Tamper hook that sets one place in a method's results, given as a JSON pointer.
func setResult(method, pointer string, value any) func(*Call, object) {
	return func(c *Call, message object) {
		if c.Message.Method == method && message["result"] != nil {
			message["result"] = jsonvalue.With(message["result"], jsonvalue.Path(pointer), value)
		}
	}
}

// echoReturns makes a Setup hook after which the echo tool always gives this result.
func echoReturns(result object) func(*Server) {
	return func(s *Server) {
		s.tool("echo").run = func(*Call, object) (object, *failure) { return jsonvalue.Object(jsonvalue.Clone(result)), nil }
	}
}

func resultDefects() []*Defect {
	return []*Defect{
		{Name: "server-info-without-version", Rule: "lifecycle.initialize-result", Tamper: setResult("initialize", "/serverInfo/version", jsonvalue.Remove)},
		{Name: "discover-without-versions", Rule: "lifecycle.discover-result-shape", Tamper: setResult("server/discover", "/supportedVersions", jsonvalue.Remove)},
		{Name: "tool-description-as-number", Rule: "tools.list-result-shape", Tamper: setResult("tools/list", "/tools/0/description", 1)},
		{Name: "resources-null", Rule: "resources.list-result-shape", Tamper: setResult("resources/list", "/resources", nil)},
		{Name: "template-without-name", Rule: "resources.templates-result-shape",
			Tamper: setResult("resources/templates/list", "/resourceTemplates/0/name", jsonvalue.Remove)},
		{Name: "contents-without-text", Rule: "resources.read-result-shape", Cases: fetchCases,
			Tamper: setResult("resources/read", "/contents/0/text", jsonvalue.Remove)},
		{Name: "prompt-arguments-as-object", Rule: "prompts.list-result-shape", Tamper: setResult("prompts/list", "/prompts/0/arguments", object{})},
		{Name: "system-role", Rule: "prompts.get-result-shape", Cases: fetchCases,
			Tamper: setResult("prompts/get", "/messages/0/role", "system")},
		{Name: "completion-values-null", Rule: "completion.result-shape", Tamper: setResult("completion/complete", "/completion/values", nil)},
		{Name: "blob-content", Rule: "tools.call-result-shape", Setup: echoReturns(object{"content": []any{object{"type": "blob", "data": "AA=="}}})},
		{Name: "link-in-old-revision", Rule: "lifecycle.negotiated-version", Revision: protocol.Mar2025,
			Setup: echoReturns(object{"content": []any{object{"type": "resource_link", "uri": readmeURI, "name": "readme"}}})},
		{Name: "update-without-uri", Rule: "jsonrpc.server-message-shape", Intercept: onCall("echo", func(c *Call) bool {
			c.Send(jsonrpc.NewNotification("notifications/resources/updated", object{}))
			return false
		})},
		{Name: "empty-input-schema", Rule: "tools.input-schema-object", Setup: func(s *Server) { s.tool("echo").input = object{} }},
		{Name: "input-schema-invalid", Rule: "tools.input-schema-valid", Setup: func(s *Server) {
			s.tool("echo").input = schemaOf(`{"type":"object","properties":{"text":{"type":"text"}}}`)
		}},
		{Name: "output-schema-invalid", Rule: "tools.output-schema-valid", Setup: func(s *Server) {
			s.tool("count_words").output = schemaOf(`{"type":"object","properties":{"words":{"$ref":"#/$defs/count"}}}`)
		}},
		{Name: "output-breaks-schema", Rule: "tools.output-schema-honoured", Setup: func(s *Server) {
			s.tool("count_words").run = func(c *Call, _ object) (object, *failure) { return structuredResult(c, object{"words": "many"}), nil }
		}},
		{Name: "sdk-rejects-every-output", Rule: "tools.output-schema-honoured", Setup: func(s *Server) {
			s.tool("count_words").run = func(*Call, object) (object, *failure) {
				return toolError("Output validation error: words must be an integer"), nil
			}
		}},
		{Name: "logging-not-implemented", Rule: "capability.not-implemented", Setup: func(s *Server) { delete(s.handlers, "logging/setLevel") }},
		{Name: "cursor-loop", Rule: "pagination.endless", Setup: func(s *Server) {
			s.handlers["prompts/list"] = func(c *Call) (object, *failure) {
				return cacheable(c, object{"prompts": []any{}, "nextCursor": "again"}), nil
			}
		}},
		{Name: "stack-trace-in-error", Rule: "error-leak.sensitive-detail",
			Setup: echoReturns(toolError("TypeError: text is undefined\n    at echo (/srv/app/tools.js:41:17)"))},
	}
}
