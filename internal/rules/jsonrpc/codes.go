package jsonrpc

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var codeRules = []*rule.Rule{
	errorMessageConcise, reservedCodeMeaning,
	forbidsCodes(&rule.Rule{
		ID: "jsonrpc.reserved-code-undefined", Level: rule.Must, Severity: rule.Low,
		Title:  "An error has a code that MCP reserves and does not define",
		Checks: "From -32020 to -32099, only -32020, -32021 and -32022 are sent.",
		Why:    "A later revision may give the code a meaning, and clients will then act on that.",
	}, func(code int) bool { return code < jsonrpc.UnsupportedVersion && code >= -32099 }),
	forbidsCodes(&rule.Rule{
		ID: "jsonrpc.retired-codes", Level: rule.Must, Severity: rule.Low, ProbedBy: "resources.not-found-32602",
		Title:  "An error has a retired code",
		Checks: "-32002 and -32042 are never sent.",
		Why:    "Clients of this revision need not know them, and miss what the error means.",
		Fix:    "Use -32602 for a missing resource, and an input_required result to send the user to a URL.",
	}, func(code int) bool { return code == jsonrpc.ResourceNotFound || code == jsonrpc.URLElicitation }),
	forbidsCodes(&rule.Rule{
		ID: "jsonrpc.legacy-code-avoided", Level: rule.Should, Severity: rule.Info,
		Title:  "An error has a code from the legacy range",
		Checks: "Codes from -32000 to -32019 are avoided. Those that SDKs already had may stay, so this is advice.",
		Why:    "SDKs have used them for different things, so a client can read nothing from one.",
	}, func(code int) bool {
		return code <= -32000 && code > jsonrpc.HeaderMismatch && code != jsonrpc.ResourceNotFound
	}),
	forbidsCodes(&rule.Rule{
		ID: "jsonrpc.app-code-outside-reserved", Level: rule.Should, Severity: rule.Low,
		Title:  "An error has a code that JSON-RPC reserves and does not define",
		Checks: "From -32100 to -32768, only the five codes of JSON-RPC are sent.",
		Why:    "A client takes such a code for a failure of the protocol, not of the application.",
	}, func(code int) bool {
		return code < -32099 && code >= -32768 && code != jsonrpc.ParseError && (code > jsonrpc.InvalidRequest || code < jsonrpc.InternalError)
	}),
}

func forbidsCodes(r *rule.Rule, forbidden func(code int) bool) *rule.Rule {
	r.Cite, r.Revisions, r.Needs = "basic#error-codes", check.Modern, "an error response"
	if r.Fix == "" {
		r.Fix = "Use a standard code, or one of your own outside -32768 to -32000."
	}
	r.Check = func(p *rule.Pass) {
		for _, x := range check.RefusedInRevision(p) {
			code, _ := x.Reply.Code()
			p.Saw()
			if forbidden(code) {
				p.Reportf(x, "forbidden code", "The error for %s has code %d.", check.Describe(x), code).Everywhere()
			}
		}
	}
	return r
}

var reservedCodeMeaning = &rule.Rule{
	ID: "jsonrpc.reserved-code-meaning", Level: rule.Must, Severity: rule.Low, Cite: "basic#error-codes", Revisions: check.Modern,
	Title:  "One of MCP's error codes is used for something else",
	Checks: "A correct request does not get -32020 (headers), -32022 (version), or -32021 for a capability that it declared.",
	Why:    "The client changes its headers, version or capabilities and retries, which cannot help.",
	Fix:    "Keep these three codes for their defined meanings.",
	Needs:  "an error in answer to a correct request",
	Check: func(p *rule.Pass) {
		for _, x := range check.RefusedInRevision(p) {
			if !x.Sound() || x.Step.Opening {
				continue
			}
			p.Saw()
			if misusesCode(p.Trace, x) {
				p.Reportf(x, check.CodeOf(x.Reply), "The error for %s has code %s, though the request is in order in that respect.", check.Describe(x), check.CodeOf(x.Reply)).Everywhere()
			}
		}
	},
}

func misusesCode(trace *scenario.Trace, x *scenario.Exchange) bool {
	switch code, _ := x.Reply.Code(); code {
	case jsonrpc.UnsupportedVersion:
		return x.Method != "initialize"
	case jsonrpc.HeaderMismatch:
		// Odd values may not survive the trip through a header.
		_, mirrored := protocol.MirroredName(x.Sent)
		tool := trace.Server.Tool(x.Tool)
		return trace.Transport == transport.Stdio || protocol.Exists(x.Method) && !mirrored || tool != nil && protocol.HeaderToken(x.Tool) && protocol.HeaderParams(tool) == nil
	case jsonrpc.MissingCapability:
		required, missing := jsonvalue.Object(x.Reply.Get("error", "data", "requiredCapabilities")), false
		jsonvalue.Walk(required, func(path []string, _ any) {
			missing = missing || !x.Sent.Has(slices.Concat([]string{"params", "_meta", protocol.MetaClientCapabilities}, path)...)
		})
		return len(required) > 0 && !missing
	}
	return false
}

// dumpLines is the length from which an error's message is no sentence, however it is wrapped.
const dumpLines = 6

var errorMessageConcise = &rule.Rule{
	ID: "jsonrpc.error-message-concise", Level: rule.Should, Severity: rule.Info, Cite: "schema#error",
	Title:  "An error's message is a dump of many lines",
	Checks: "The message of an error to a correct request is under six lines long. Stack traces are left to error-leak.sensitive-detail.",
	Why:    "Clients show the message to people, as one line.",
	Fix:    "Say what went wrong in a sentence, and put the detail under data.",
	Needs:  "an error in answer to a correct request",
	Check: func(p *rule.Pass) {
		for _, x := range check.RefusedInRevision(p) {
			if !x.Sound() {
				continue
			}
			text := x.Reply.Text("error", "message")
			p.Saw()
			if strings.Count(text, "\n") >= dumpLines-1 && !bytes.Contains(x.Sent.Raw, []byte(`\n`)) && !signs.StackTrace(text[:min(len(text), 1<<16)]) {
				p.Reportf(x, "dump", "The error for %s has a message of many lines.", check.Describe(x)).Everywhere()
			}
		}
	},
}
