package http

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var headerRules = []*rule.Rule{
	methodHeaderMismatch, methodHeaderRequired, versionHeaderMismatch, versionHeaderRequired, nameHeaderMismatch, nameHeaderRequired,
	nameHeaderBase64, base64MarkerCase, headerInvalidChars, headerNamesAnyCase,
}

const nonASCIIName = protocol.Absent + "café"

// discoverWith sends server/discover once for each option.
func discoverWith(options ...rule.Option) func(*rule.Session, rule.Option) {
	return func(s *rule.Session, label rule.Option) {
		for _, option := range options {
			s.Request("server/discover", nil, option, label)
		}
	}
}

var wrongMethodHeader = &headerCase{what: "a request whose Mcp-Method differs from its method",
	send: discoverWith(rule.Header(protocol.HeaderMethod, "SERVER/DISCOVER"), rule.Header(protocol.HeaderMethod, "prompts/list"))}

var methodHeaderMismatch = wrongMethodHeader.rule(rule.Rule{
	ID: "http.method-header-mismatch", Level: rule.Must, Severity: rule.Medium, Cite: validationCite,
	Title:  "Mcp-Method is not checked against the body",
	Checks: "A request whose Mcp-Method names another method, or the same in upper case, gets 400 and -32020. Other headers that go unchecked in the same way are part of this finding.",
	Why:    mismatchWhy,
	Fix:    "Compare Mcp-Method, and the other mirrored headers, with the body before handling the request.",
})

var methodHeaderRequired = (&headerCase{what: "a request without Mcp-Method", basis: wrongMethodHeader,
	send: discoverWith(rule.WithoutHeader(protocol.HeaderMethod))}).rule(rule.Rule{
	ID: "http.method-header-required", Level: rule.Must, Severity: rule.Medium, Cite: validationCite,
	Title:  "Mcp-Method is not required",
	Checks: "A request without Mcp-Method gets 400 and -32020.",
	Why:    mismatchWhy,
	Fix:    "Refuse a request that lacks the header.",
})

var wrongVersionHeader = &headerCase{what: "a request whose version header differs from its _meta", basis: wrongMethodHeader,
	send:      discoverWith(rule.Header(protocol.HeaderVersion, futureVersion)),
	tolerated: func(x *scenario.Exchange) bool { return x.Reply.HasCode(jsonrpc.UnsupportedVersion) }}

var versionHeaderMismatch = wrongVersionHeader.rule(rule.Rule{
	ID: "http.version-header-mismatch", Level: rule.Must, Severity: rule.Medium, Cite: versionHeaderCite,
	Title:  "The version header is not checked against the body",
	Checks: "A request whose MCP-Protocol-Version differs from the version in _meta gets 400 and -32020, or -32022 for the header's version.",
	Why:    "A gateway trusts the other headers only for versions that check them, and reads that version from this header.",
	Fix:    "Compare MCP-Protocol-Version with the version in _meta.",
})

var versionHeaderRequired = onlyOfModernServers((&headerCase{what: "a request without MCP-Protocol-Version", basis: wrongVersionHeader,
	send: discoverWith(rule.WithoutHeader(protocol.HeaderVersion))}).rule(rule.Rule{
	ID: "http.version-header-required", Level: rule.Must, Severity: rule.Medium, Cite: versionHeaderCite,
	Title:  "The version header is not required",
	Checks: "A server that speaks only 2026-07-28 answers a request without MCP-Protocol-Version with 400 and -32020.",
	Why:    mismatchWhy,
	Fix:    "Refuse a request that lacks the header.",
	Needs:  needsModernOnly,
}))

func onlyOfModernServers(r *rule.Rule) *rule.Rule {
	check := r.Check
	r.Probe, r.Check = ifModernOnly(r.Probe), func(p *rule.Pass) {
		if refusesHandshake(p.Trace) {
			check(p)
		}
	}
	return r
}

// askByName asks for something that the server lists, with the header that its name leads to. It
// prefers a resource or a prompt, so that a server that skips the check runs no tool.
func askByName(header func(name string) rule.Option) func(*rule.Session, rule.Option) {
	return func(s *rule.Session, label rule.Option) {
		server, tools := s.Server(), s.AllowedTools()
		switch {
		case len(server.Resources) > 0:
			uri := jsonvalue.String(server.Resources[0], "uri")
			s.Request("resources/read", scenario.Object{"uri": uri}, header(uri), label)
		case len(server.Prompts) > 0:
			name, arguments := jsonvalue.String(server.Prompts[0], "name"), scenario.Object{}
			for _, argument := range jsonvalue.Array(server.Prompts[0], "arguments") {
				arguments[jsonvalue.String(argument, "name")] = "1"
			}
			s.Request("prompts/get", scenario.Object{"name": name, "arguments": arguments}, header(name), label)
		case len(tools) > 0:
			name := toolinfo.Name(tools[0])
			s.Request("tools/call", scenario.Object{"name": name, "arguments": generate.MinimalObject(toolinfo.InputSchema(tools[0]))}, header(name), label)
		default:
			s.Skip("the server lists no resource, prompt or allowed tool")
		}
	}
}

// askForAbsent asks for something whose name is not ASCII, and which does not exist.
func askForAbsent(header string) func(*rule.Session, rule.Option) {
	return func(s *rule.Session, label rule.Option) {
		for _, feature := range [][2]string{{"prompts", "prompts/get"}, {"tools", "tools/call"}} {
			if s.Server().Declares(feature[0]) {
				s.Request(feature[1], scenario.Object{"name": nonASCIIName}, rule.Header(protocol.HeaderName, header), label)
				return
			}
		}
		s.Skip("the server declares neither prompts nor tools")
	}
}

var wrongNameHeader = &headerCase{what: "a request whose Mcp-Name differs from its params", basis: wrongMethodHeader,
	send: askByName(func(string) rule.Option { return rule.Header(protocol.HeaderName, protocol.Absent+"name") })}

var nameHeaderMismatch = wrongNameHeader.rule(rule.Rule{
	ID: "http.name-header-mismatch", Level: rule.Must, Severity: rule.Medium, Cite: validationCite,
	Title:  "Mcp-Name is not checked against the body",
	Checks: "A request for a listed resource, prompt or tool whose Mcp-Name names another gets 400 and -32020.",
	Why:    mismatchWhy,
	Fix:    "Compare Mcp-Name with params.name or params.uri.",
})

var nameHeaderRequired = (&headerCase{what: "a request without Mcp-Name", basis: wrongNameHeader,
	send: askByName(func(string) rule.Option { return rule.WithoutHeader(protocol.HeaderName) })}).rule(rule.Rule{
	ID: "http.name-header-required", Level: rule.Must, Severity: rule.Medium, Cite: validationCite,
	Title:  "Mcp-Name is not required",
	Checks: "resources/read, prompts/get or tools/call without Mcp-Name gets 400 and -32020.",
	Why:    mismatchWhy,
	Fix:    "Refuse these three methods when the header is missing.",
})

var base64MarkerCase = (&headerCase{what: "a request whose Mcp-Name is wrapped in =?BASE64?", basis: wrongNameHeader,
	send: askByName(func(name string) rule.Option { return rule.Header(protocol.HeaderName, wrapped("BASE64", name)) })}).rule(rule.Rule{
	ID: "http.base64-marker-case", Level: rule.Must, Severity: rule.Medium, Cite: encodingCite,
	Title:  "An upper-case Base64 marker is decoded",
	Checks: "An Mcp-Name written as =?BASE64?…?= is taken literally, and so gets 400 and -32020.",
	Why:    "A gateway reads the value literally while the server decodes it, so the two disagree on the name.",
	Fix:    "Match =?base64? case-sensitively.",
})

var nameHeaderBase64 = (&headerCase{what: "a request whose Mcp-Name is rightly in Base64", control: wrongNameHeader,
	send: askForAbsent(wrapped("base64", nonASCIIName))}).rule(rule.Rule{
	ID: "http.name-header-base64", Level: rule.Must, Severity: rule.Medium, Cite: encodingCite,
	Title:  "An Mcp-Name in Base64 is not decoded",
	Checks: "A request for a name beyond ASCII, with Mcp-Name as =?base64?…?=, gets anything but -32020.",
	Why:    "No client can ask for a name or URI that is not plain ASCII.",
	Fix:    "Decode the value before comparing it with the body.",
})

// The basis shows that headers are checked before the name is looked up, as no order is prescribed.
var headerInvalidChars = (&headerCase{what: "a request with raw UTF-8 in Mcp-Name", send: askForAbsent(nonASCIIName), tolerated: bare400,
	basis: &headerCase{what: "an unknown name whose Mcp-Name differs", send: askForAbsent(protocol.Absent + "name")}}).rule(rule.Rule{
	ID: "http.header-invalid-chars", Level: rule.Must, Severity: rule.Low, Cite: validationCite,
	Title:  "Raw UTF-8 in Mcp-Name is accepted",
	Checks: "An Mcp-Name with bytes beyond ASCII gets 400 and -32020, or a bare 400, even if it equals the name in the body.",
	Why:    "Gateways decode such bytes in different ways, and may see another name than the server.",
	Fix:    "Refuse header values with characters outside visible ASCII, space and tab.",
})

var headerNamesAnyCase = (&headerCase{what: "a request whose header names are all in lower or upper case", control: wrongMethodHeader,
	send: func(s *rule.Session, label rule.Option) {
		for _, recase := range []func(string) string{strings.ToLower, strings.ToUpper} {
			s.Request("server/discover", nil, label, rule.Header(recase(protocol.HeaderMethod), "server/discover"), rule.Header(recase(protocol.HeaderVersion), s.Revision()))
		}
	}}).rule(rule.Rule{
	ID: "http.header-names-case-insensitive", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http#case-sensitivity",
	Title:  "Header names are matched by case",
	Checks: "server/discover is served with the MCP headers' names in lower case, and in upper case.",
	Why:    "HTTP/2 and many libraries change the case of names, and those clients are refused.",
	Fix:    "Look headers up without regard to case.",
})
