package lab

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// trafficDefects show only when a client does something legal that few do.
func trafficDefects() []*Defect {
	dying := func(of func(*Call) bool) func(*Call) bool {
		return func(c *Call) bool {
			if of(c) {
				c.Server.process.Exit(1, "invalid trailing data")
			}
			return false
		}
	}
	holding := func(text string) func(*Call) bool {
		return func(c *Call) bool { return bytes.Contains(c.Message.Raw, []byte(text)) }
	}
	falsy := func(id any) bool { return id == json.Number("0") || id == "" }
	return []*Defect{
		{Name: "crlf-exit", Rule: crashRule, Cases: smallRun, Intercept: dying(holding("}\r"))},
		{Name: "escaped-key-unread", Rule: "jsonrpc.any-spelling", Intercept: failing(holding(`"\u006d`), jsonrpc.InvalidRequest)},
		{Name: "batch-ends-at-error", Rule: "jsonrpc.batch-each-answered", Intercept: func(c *Call) bool {
			at := slices.IndexFunc(c.Message.Members, func(m *scenario.Message) bool { return !protocol.Exists(m.Method) })
			if at >= 0 {
				c.Message.Members = c.Message.Members[:at+1]
			}
			return false
		}},
		{Name: "numeric-method-succeeds", Rule: "jsonrpc.invalid-request", Intercept: replying(holding(`"method":1`), object{})},
		{Name: "falsy-token-ignored", Rule: "progress.falsy-token", Intercept: ahead("tools/call", func(c *Call) {
			if falsy(c.progressToken()) {
				delete(c.Message.Params(), "_meta")
			}
		})},
		{Name: "falsy-id-not-cancelled", Rule: "cancellation.falsy-id",
			Intercept: func(c *Call) bool { return falsy(c.Message.Get("params", "requestId")) }},
		{Name: "cancellation-ignored", Rule: "stdio.silent-after-cancel", Setup: Rich, Intercept: forMethod(cancelMethod)},
		{Name: "falsy-subscription-untagged", Rule: "subscriptions.id-tagged", Tamper: func(c *Call, message object) {
			if falsy(c.Message.ID) {
				delete(jsonvalue.Object(message, "params"), "_meta")
			}
		}},
		{Name: "prompt-samples-anyone", Rule: "lifecycle.negotiated-capabilities", Intercept: ahead("prompts/get", func(c *Call) {
			c.Send(jsonrpc.NewRequest(rand.Text(), sampleMethod, samplingParams("a topic")))
		})},
		{Name: "read-samples-anyone", Rule: "lifecycle.undeclared-capability-unused", Setup: func(s *Server) {
			s.handlers["resources/read"] = func(c *Call) (object, *failure) {
				return inputRequired(c, sampleMethod, samplingParams("a resource")), nil
			}
		}},
		{Name: "old-completions-unbounded", Rule: "completion.max-100-values", Revision: protocol.Nov2024, Tamper: tooManyCompletions},
		{Name: "unknown-tool-succeeds", Rule: "tools.unknown-name",
			Intercept: replying(where("tools/call", "/name", protocol.Absent+"tool"), textResult("Done."))},
		{Name: "view-not-registered", Rule: "tools.ui-resource-exists", Setup: func(s *Server) { s.tool("echo").extra = viewAt("ui://lab/echo") }},
		{Name: "unchecked-and-talks-of-errors", Rule: "tools.input-validated",
			Intercept: replying(where("tools/call", "/name", "echo"), textResult("Provided by the lab, with no errors."))},
		{Name: "argument-type-unchecked", Rule: "tools.input-validated",
			Intercept: onCall("echo", replying(where("tools/call", "/arguments/text", object{}), textResult("Done.")))},
		{Name: "foreign-origin-error-in-200", Rule: "http.origin-403", Wrap: when(withHeader("Origin"), func(v *visit) {
			v.w.Header().Set("Content-Type", "application/json")
			v.answer(http.StatusOK, jsonvalue.Text(jsonrpc.NewError(v.m.ID, 1, "Foreign origin")))
		})},
		{Name: "foreign-origin-401", Rule: "http.origin-403", Wrap: inFront(restating(http.StatusForbidden, http.StatusUnauthorized))},
		{Name: "foreign-origin-404", Rule: "http.origin-403", Wrap: inFront(restating(http.StatusForbidden, http.StatusNotFound))},
		{Name: "oldest-revision-any-origin", Rule: "http.origin-403", Revision: protocol.Nov2024, Wrap: ignoringHeader("Origin")},
		{Name: "progress-on-all-streams", Rule: "http.no-broadcast", Intercept: onCall("reindex", func(c *Call) bool {
			write := c.Write
			c.Write = func(frame []byte) {
				if jsonrpc.Parse(frame).Method == progressMethod {
					c.session.push(frame)
				}
				write(frame)
			}
			return false
		})},
	}
}

var tooManyCompletions = setResult("completion/complete", "/completion/values", slices.Repeat([]any{"notes"}, 101))
