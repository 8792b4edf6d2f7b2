package lab

import (
	"bytes"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Defects of elicitation, sampling, roots and multi round-trip requests.

// setQuestion makes a Tamper hook that sets one place in the params of what a tool asks of the client,
// as a request or among inputRequests.
func setQuestion(tool, pointer string, value any) func(*Call, object) {
	return func(c *Call, message object) {
		question := jsonvalue.Object(message, "result", "inputRequests", questionKey)
		if message["method"] != nil && message["id"] != nil {
			question = message
		}
		if question != nil && c.Message.Text("params", "name") == tool {
			question["params"] = jsonvalue.With(question["params"], jsonvalue.Path(pointer), value)
		}
	}
}

func withField(name, schema string) func(*Call, object) {
	return setQuestion("greet_user", "/requestedSchema/properties/"+name, schemaOf(schema))
}

func withURL(address string) func(*Call, object) { return setQuestion("link_account", "/url", address) }

// afterToolUse makes a Tamper hook after which a sampling request has a tool use, and then this content from the user.
func afterToolUse(content string) func(*Call, object) {
	return setQuestion("suggest_title", "/messages", afterUseOfTool(content))
}

func afterUseOfTool(content string) any {
	return jsonvalue.MustParse(`[
		{"role":"assistant","content":[{"type":"tool_use","id":"use-1","name":"count","input":{}}]},
		{"role":"user","content":` + content + `}]`)
}

// onInputRequired makes a Tamper hook that changes each input_required result.
func onInputRequired(change func(result object)) func(*Call, object) {
	return onResult("tools/call", func(result object) {
		if result["resultType"] == "input_required" {
			change(result)
		}
	})
}

// onRetry makes an Intercept hook for the retries of greet_user, which it deals with if it returns true.
func onRetry(intercept func(c *Call, responses object) bool) func(*Call) bool {
	return onCall("greet_user", func(c *Call) bool {
		return c.Message.Has("params", "requestState") && intercept(c, jsonvalue.Object(c.Message.Params(), "inputResponses"))
	})
}

func refuseRetries(unless func(responses object) bool) func(*Call) bool {
	return onRetry(func(c *Call, responses object) bool {
		if !unless(responses) {
			c.Fail(invalidParams("The inputResponses are not those that were asked for"))
		}
		return !unless(responses)
	})
}

// awaitRetry leaves the server busy from an input_required result until the next call.
func awaitRetry(s *Server) {
	var busy atomic.Bool
	s.handlers["tools/call"] = func(c *Call) (object, *failure) {
		result, err := callTool(c)
		busy.Store(result["resultType"] == "input_required")
		return result, err
	}
	s.handlers["server/discover"] = func(c *Call) (object, *failure) {
		if busy.Load() {
			return nil, &failure{code: jsonrpc.InternalError, message: "Another request awaits its retry"}
		}
		return discover(c)
	}
}

func questionDefects() []*Defect {
	const countTool = `[{"name":"count","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["words"]}}]`
	offerTools := setQuestion("suggest_title", "/tools", jsonvalue.MustParse(countTool))
	return []*Defect{
		{Name: "form-without-message", Rule: "elicitation.request-shape", Tamper: setQuestion("greet_user", "/message", jsonvalue.Remove)},
		{Name: "input-request-form-without-message", Rule: "elicitation.request-shape", Revision: protocol.Jul2026,
			Tamper: setQuestion("greet_user", "/message", jsonvalue.Remove)},
		{Name: "multiple-choice-too-early", Rule: "elicitation.schema-flat", Revision: protocol.Jun2025, Tamper: withField("tags", `{"type":"array","items":{"type":"string","enum":["a"]}}`)},
		{Name: "nested-form", Rule: "elicitation.schema-flat", Tamper: withField("address", `{"type":"object"}`)},
		{Name: "form-asks-for-password", Rule: "elicitation.secrets-by-url-only", Revision: protocol.Jun2025, Tamper: withField("password", `{"type":"string"}`)},
		{Name: "form-asks-for-api-key", Rule: "elicitation.secrets-by-url-only", Tamper: withField("apiKey", `{"type":"string"}`)},
		{Name: "url-mode-undeclared", Rule: "elicitation.mode-declared"},
		{Name: "url-elicitation-without-id", Rule: "elicitation.url-request", Tamper: setQuestion("link_account", "/elicitationId", jsonvalue.Remove)},
		{Name: "relative-elicitation-url", Rule: "elicitation.url-request", Revision: protocol.Jul2026, Tamper: withURL("/link")},
		{Name: "password-in-elicitation-url", Rule: "elicitation.url-no-user-data", Tamper: withURL("https://zoe:made-up@notes.example.invalid/link")},
		{Name: "plain-elicitation-url", Rule: "elicitation.url-https", Tamper: withURL("http://notes.example.invalid/link")},
		{Name: "link-in-form", Rule: "elicitation.form-no-links", Tamper: setQuestion("greet_user", "/message", "Open https://notes.example.invalid/link first.")},
		{Name: "completion-for-another-client", Rule: "elicitation.complete-notification", Setup: runningAs("link_account", func(c *Call) (object, *failure) {
			c.Send(jsonrpc.NewNotification("notifications/elicitation/complete", object{"elicitationId": "of-another-client"}))
			return textResult("No account was linked."), nil
		})},
		{Name: "url-required-without-list", Rule: "elicitation.required-error-shape", Setup: runningAs("link_account", func(*Call) (object, *failure) {
			return nil, &failure{code: jsonrpc.URLElicitation, message: "Sign in first"}
		})},
		{Name: "declined-form-crash", Rule: "elicitation.decline-handled", Transport: transport.Stdio, Intercept: onRetry(func(_ *Call, responses object) bool {
			if jsonvalue.String(responses, questionKey, "action") == "decline" {
				panic("the form has no content")
			}
			return false
		})},
		{Name: "form-content-unchecked", Rule: "elicitation.content-validated", Setup: runningAs("greet_user", func(c *Call) (object, *failure) {
			return c.consult(elicitMethod, nameForm(), func(answer object) object {
				return textResult("Hello " + jsonvalue.Text(jsonvalue.Get(answer, "content", "name")))
			})
		})},

		{Name: "sampling-without-max-tokens", Rule: "sampling.request-shape", Tamper: setQuestion("suggest_title", "/maxTokens", jsonvalue.Remove)},
		{Name: "input-request-with-system-role", Rule: "sampling.request-shape", Revision: protocol.Jul2026,
			Tamper: setQuestion("suggest_title", "/messages/0/role", "system")},
		{Name: "sampling-tools-undeclared", Rule: "sampling.tools-need-capability", Tamper: offerTools},
		{Name: "sampling-includes-context", Rule: "sampling.include-context-avoided", Tamper: setQuestion("suggest_title", "/includeContext", "allServers")},
		{Name: "tool-result-beside-text", Rule: "sampling.tool-results-unmixed",
			Tamper: afterToolUse(`[{"type":"tool_result","toolUseId":"use-1","content":[]},{"type":"text","text":"Go on."}]`)},
		{Name: "tool-use-unanswered", Rule: "sampling.tool-uses-answered", Tamper: afterToolUse(`{"type":"text","text":"Go on."}`)},
		{Name: "sampled-tool-result-breaks-schema", Rule: "sampling.tool-result-schema", Tamper: func(c *Call, message object) {
			offerTools(c, message)
			afterToolUse(`[{"type":"tool_result","toolUseId":"use-1","content":[],"structuredContent":{}}]`)(c, message)
		}},
		{Name: "sampling-result-unchecked", Rule: "sampling.content-validated", Setup: runningAs("suggest_title", func(c *Call) (object, *failure) {
			return textResult("Title: " + jsonvalue.Text(c.Ask(sampleMethod, samplingParams("a note")).Get("result", "content", "text"))), nil
		})},

		{Name: "roots-asked-of-anyone", Rule: "roots.capability-checked", Setup: runningAs("count_roots", func(c *Call) (object, *failure) {
			return textResult(jsonvalue.Text(c.Ask(rootsMethod, object{}).Result())), nil
		})},
		{Name: "roots-change-crash", Rule: "roots.list-change-tolerated", Transport: transport.Stdio, Intercept: ahead("notifications/roots/list_changed", func(*Call) {
			panic("no handler is registered for a change of roots")
		})},
		{Name: "empty-roots-crash", Rule: "roots.unavailable-tolerated", Transport: transport.Stdio},

		{Name: "request-in-stateless-revision", Rule: "mrtr.no-server-requests", Setup: runningAs("greet_user", func(c *Call) (object, *failure) {
			c.Ask(elicitMethod, nameForm())
			return textResult("Hello."), nil
		})},
		{Name: "list-asks-for-input", Rule: "mrtr.supported-methods-only", Tamper: func(c *Call, message object) {
			if c.Message.Method == "prompts/list" && jsonvalue.Has(c.clientCapabilities(), "elicitation", "form") {
				message["result"] = inputRequired(c, elicitMethod, nameForm())
			}
		}},
		{Name: "input-required-is-bare", Rule: "mrtr.requests-or-state", Tamper: onInputRequired(func(result object) {
			delete(result, "inputRequests")
			delete(result, "requestState")
		})},
		{Name: "input-request-key-twice", Rule: "mrtr.request-keys-unique", Intercept: onCall("greet_user", func(c *Call) bool {
			write, opening := c.Write, `"inputRequests":{`
			c.Write = func(frame []byte) {
				write(bytes.Replace(frame, []byte(opening), []byte(opening+`"`+questionKey+`":{"method":"roots/list"},`), 1))
			}
			return false
		})},
		{Name: "input-request-of-unknown-kind", Rule: "mrtr.request-kinds", Tamper: onInputRequired(func(result object) {
			result["inputRequests"] = object{questionKey: object{"method": "ping", "params": object{}}}
		})},
		{Name: "input-request-undeclared", Rule: "mrtr.declared-capabilities-only", Intercept: onCall("greet_user", func(c *Call) bool {
			c.assume("elicitation")
			return false
		})},
		{Name: "state-fits-any-call", Rule: "mrtr.state-bound"},
		{Name: "busy-until-retried", Rule: "mrtr.retry-not-assumed", Transport: transport.Stdio, Setup: awaitRetry},
		{Name: "input-response-unchecked", Rule: "mrtr.responses-validated", Intercept: onRetry(func(c *Call, responses object) bool {
			if responses[questionKey] != nil {
				c.Reply(textResult("Hello."))
			}
			return responses[questionKey] != nil
		})},
		{Name: "extra-input-response-refused", Rule: "mrtr.extra-responses-ignored", Intercept: refuseRetries(func(responses object) bool { return len(responses) < 2 })},
		{Name: "missing-input-response-refused", Rule: "mrtr.missing-responses-reasked", Intercept: refuseRetries(func(responses object) bool { return len(responses) > 0 })},
	}
}

// assume treats a request from 2026-07-28 as if it had declared the capability at a path.
func (c *Call) assume(path ...string) {
	if protocol.Modern(c.Revision) && c.clientCapabilities() != nil {
		c.Message.Value = jsonvalue.With(c.Message.Value, append([]string{"params", "_meta", protocol.MetaClientCapabilities}, path...), object{})
	}
}
