package http

import (
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var statusRules = []*rule.Rule{
	unsupportedVersion400, missingCapability400, unknownMethod404, missingMeta400, legacyGetDelete405, legacySessionIgnored, legacyLastEventIgnored,
}

const (
	versionHeaderCite = "basic/transports/streamable-http#protocol-version-header"
	earlierCite       = "basic/transports/streamable-http#earlier-streamable-http-revisions"
	statusWhy         = "Gateways and clients read the status before the body, and detect the server's era by it."
	needsModernOnly   = "a server that speaks only 2026-07-28"
	futureVersion     = "2099-01-01"

	labelNoCapabilities = "without clientCapabilities, over HTTP"
	labelOldHandshake   = "handshake of an earlier revision"
	labelOldMethod      = "HTTP method of an earlier revision"
	labelOldSession     = "made-up session id"
	labelOldResume      = "made-up last event id"
)

// checkStatusOf demands a status of each error with a code. Once a stream has begun, its status cannot change.
func checkStatusOf(code, status int, applies func(*rule.Pass, *scenario.Exchange) bool) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for x := range p.Sent() {
			if !x.Reply.HasCode(code) || x.Reply.Stream != x || gatekept(x) || !x.IsRequest() || x.Method == "initialize" || !applies(p, x) {
				continue
			}
			if !streamHadBegun(p.Trace, x) {
				p.Expect(x.Status() == status, x, "wrong status", "The error %d comes with status %d, not %d.", code, x.Status(), status).Everywhere()
			}
		}
	}
}

func streamHadBegun(trace *scenario.Trace, x *scenario.Exchange) bool {
	return x.Reply != nil && slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool { return m.Stream == x && m.Order < x.Reply.Order })
}

func correctEnvelope(_ *rule.Pass, x *scenario.Exchange) bool { return x.Ordinary() }

var unsupportedVersion400 = &rule.Rule{
	ID: "http.unsupported-version-400", Level: rule.Must, Severity: rule.Medium, Cite: versionHeaderCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "The error -32022 does not come with 400",
	Checks: "The error for an unsupported protocol version travels with status 400.",
	Why:    statusWhy,
	Fix:    "Set the status to 400 when answering with -32022.",
	Needs:  "the error -32022",
	Probe: func(s *rule.Session) {
		s.Request("server/discover", scenario.Object{"_meta": scenario.Object{protocol.MetaProtocolVersion: futureVersion}})
	},
	Check: checkStatusOf(jsonrpc.UnsupportedVersion, http.StatusBadRequest, correctEnvelope),
}

var missingCapability400 = &rule.Rule{
	ID: "http.missing-capability-400", Level: rule.Must, Severity: rule.Medium, Cite: "basic#meta", Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "The error -32021 does not come with 400",
	Checks: "The error for a missing client capability travels with status 400, unless its stream had already begun.",
	Why:    statusWhy,
	Fix:    "Set the status to 400 when answering with -32021.",
	Needs:  "the error -32021",
	Check:  checkStatusOf(jsonrpc.MissingCapability, http.StatusBadRequest, correctEnvelope),
}

var unknownMethod404 = &rule.Rule{
	ID: "http.unknown-method-404", Level: rule.Must, Severity: rule.Medium, Cite: versionHeaderCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "An unknown method does not get 404 with -32601",
	Checks: "A method that the revision does not have gets status 404, with a JSON-RPC error as its body.",
	Why:    "By that body a client tells an unknown method from a URL that is no MCP endpoint.",
	Fix:    "Answer methods that have no handler with status 404 and error -32601.",
	Probe:  func(s *rule.Session) { s.Request(protocol.Absent+"method", nil) },
	Check: func(p *rule.Pass) {
		checkStatusOf(jsonrpc.MethodNotFound, http.StatusNotFound, func(p *rule.Pass, x *scenario.Exchange) bool {
			return x.Sound() && protocol.Find(p.Trace.Revision, x.Method) == nil
		})(p)
		for x := range soundPosts(p, scenario.RequestKind) {
			if x.Method == protocol.Absent+"method" && x.Ordinary() && x.Reply == nil && x.Status()/100 == 4 && x.HTTP.Ended {
				p.Reportf(x, "no body", "An unknown method gets %s, and no JSON-RPC error.", statusLine(x))
			}
		}
	},
}

var missingMeta400 = &rule.Rule{
	ID: "http.missing-meta-400", Level: rule.Must, Severity: rule.Medium, Cite: "basic#meta", Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "A request with incomplete _meta does not get 400",
	Checks: "The refusal of a request without clientCapabilities travels with status 400.",
	Why:    statusWhy,
	Fix:    "Set the status to 400 when a required field of _meta is missing.",
	Needs:  "a refusal of a request without clientCapabilities",
	Probe: func(s *rule.Session) {
		request := s.NewRequest(probe.HarmlessMethod(s), nil)
		s.Send(jsonvalue.With(request, []string{"params", "_meta", protocol.MetaClientCapabilities}, jsonvalue.Remove), rule.Label(labelNoCapabilities))
	},
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelNoCapabilities) {
			refused := x.Reply.IsError() || x.Status() >= http.StatusBadRequest
			if refused && !streamHadBegun(p.Trace, x) {
				p.Expect(x.Status() == http.StatusBadRequest, x, "wrong status", "A request without clientCapabilities is refused with status %d, not 400.", x.Status()).Everywhere()
			}
		}
	},
}

// ifModernOnly makes a probe that first shows, in its own trace, that the server refuses a handshake.
func ifModernOnly(probe func(*rule.Session)) func(*rule.Session) {
	return func(s *rule.Session) {
		if !slices.ContainsFunc(s.Server().Revisions, func(revision string) bool { return !protocol.Modern(revision) }) {
			s.Fresh()
			s.Send(jsonrpc.NewRequest("old-1", "initialize", protocol.InitializeParams(protocol.Nov2025, scenario.Object{})), rule.Label(labelOldHandshake))
		}
		if !refusesHandshake(s.Trace()) {
			s.Skip("the server also speaks earlier revisions")
			return
		}
		probe(s)
	}
}

func refusesHandshake(trace *scenario.Trace) bool {
	x := trace.Labelled(labelOldHandshake)
	return x != nil && !gatekept(x) && x.Result() == nil && (x.Reply != nil || x.Status() >= 400)
}

var legacyGetDelete405 = &rule.Rule{
	ID: "http.legacy-get-delete-405", Level: rule.Should, Severity: rule.Low, Cite: earlierCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "GET or DELETE does not get 405",
	Checks: "A server that speaks only 2026-07-28 answers GET and DELETE with 405.",
	Why:    "An older client takes 405 to mean that there is no stream or session, and anything else for a failure.",
	Fix:    "Answer every HTTP method but POST with 405.",
	Needs:  needsModernOnly,
	Probe: ifModernOnly(func(s *rule.Session) {
		s.HTTP(http.MethodGet, rule.Label(labelOldMethod))
		s.HTTP(http.MethodDelete, rule.Label(labelOldMethod))
	}),
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelOldMethod) {
			if refusesHandshake(p.Trace) {
				p.Expect(x.Status() == http.StatusMethodNotAllowed, x, "wrong status", "%s gets %d, not 405.", x.HTTP.Method, x.Status()).Showing(statusLine(x))
			}
		}
	},
}

var legacySessionIgnored = &rule.Rule{
	ID: "http.legacy-session-ignored", Level: rule.Should, Severity: rule.Low, Cite: earlierCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "Mcp-Session-Id is not ignored",
	Checks: "A server that speaks only 2026-07-28 serves a request with a made-up session id, and neither issues nor echoes one.",
	Why:    "Clients and gateways that still send the header are refused, or believe in a session that does not exist.",
	Fix:    "Neither read nor write Mcp-Session-Id.",
	Needs:  needsModernOnly,
	Probe: ifModernOnly(func(s *rule.Session) {
		s.Request("server/discover", nil, rule.Header(protocol.HeaderSession, protocol.Absent+"session"), rule.Label(labelOldSession))
	}),
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelOldSession) {
			if refusesHandshake(p.Trace) {
				p.Expect(x.Result() != nil, x, "refused", "A request with a made-up session id is refused.").Everywhere()
				p.Expect(x.HTTP.Header.Get(protocol.HeaderSession) == "", x, "issued", "A response has an Mcp-Session-Id.").Everywhere().Showing(statusLine(x))
			}
		}
	},
}

var legacyLastEventIgnored = &rule.Rule{
	ID: "http.legacy-last-event-id-ignored", Level: rule.Should, Severity: rule.Low, Cite: earlierCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "Last-Event-ID is not ignored",
	Checks: "A server that speaks only 2026-07-28 serves a request with Last-Event-ID like any other.",
	Why:    "A client library that adds the header after a broken stream can never retry.",
	Fix:    "Do not read Last-Event-ID; streams cannot be resumed.",
	Needs:  needsModernOnly,
	Probe: ifModernOnly(func(s *rule.Session) {
		s.Request("server/discover", nil, rule.Header(protocol.HeaderLastEvent, protocol.Absent+"event"), rule.Label(labelOldResume))
	}),
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelOldResume) {
			if refusesHandshake(p.Trace) {
				p.Expect(x.Result() != nil, x, "refused", "A request with Last-Event-ID is refused.").Everywhere()
			}
		}
	},
}
