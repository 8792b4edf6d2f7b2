package http

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var sessionRules = []*rule.Rule{
	sessionIDASCII, sessionIDSecure, sessionMissing400, sessionEnded404, versionHeaderInvalid400, versionHeaderDefault,
}

const (
	labelNoSession    = "without the session id"
	labelEndSession   = "end the session"
	labelEndedSession = "in the ended session"
	labelBadVersion   = "unsupported version header"
	labelNoVersion    = "without the version header"
	labelOlderClient  = "as a client of 2025-03-26"

	noSessions    = "the server issues no session ids"
	sessionsCite  = "basic/transports#session-management"
	needsSessions = "a server that issues session ids"
	// An id shorter than this can be guessed, and so can ids that differ in fewer places than that.
	shortSessionID, fewDifferences = 10, 6
)

var withVersionHeader = protocol.Between(protocol.Jun2025, protocol.Nov2025)

// issuedSession returns the session id that an initialize was given, or "".
func issuedSession(x *scenario.Exchange) string {
	if x.Method != "initialize" || x.HTTP == nil || x.Result() == nil || x.HTTP.RequestHeader.Get(protocol.HeaderSession) != "" {
		return ""
	}
	return x.HTTP.Header.Get(protocol.HeaderSession)
}

// inSession makes a probe that runs in a session of its own, if the server has sessions.
func inSession(play func(*rule.Session)) func(*rule.Session) {
	return func(s *rule.Session) {
		opening := probe.OpenSession(s)
		if issuedSession(opening) == "" {
			s.Skip(noSessions)
			return
		}
		play(s)
	}
}

var sessionIDASCII = &rule.Rule{
	ID: "http.session-id-ascii", Level: rule.Must, Severity: rule.Medium, Cite: sessionsCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "A session id has characters outside visible ASCII",
	Checks: "The Mcp-Session-Id that initialize returns holds only the characters 0x21 to 0x7E.",
	Why:    "Clients and proxies refuse or alter the header, and the session is lost.",
	Fix:    "Use a UUID, or random bytes in hexadecimal or URL-safe Base64.",
	Needs:  needsSessions,
	Probe:  inSession(func(*rule.Session) {}),
	Check: func(p *rule.Pass) {
		for _, x := range p.Trace.Exchanges {
			if id := issuedSession(x); id != "" {
				p.Expect(!strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }), x, "bad character",
					"The session id holds a space, a control character or a character beyond ASCII.").Showing(statusLine(x))
			}
		}
	},
}

var sessionIDSecure = &rule.Rule{
	ID: "http.session-id-secure", Level: rule.Should, Severity: rule.Low, Cite: sessionsCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "Session ids can be guessed",
	Checks: "The ids of successive sessions have at least 10 characters, and differ in at least 6 places, which counters and clocks do not.",
	Why:    "Whoever guesses an id can read and act in another client's session.",
	Fix:    "Draw each id from a cryptographic random source, as crypto.randomUUID() does.",
	Needs:  needsSessions,
	Probe:  inSession(func(s *rule.Session) { probe.OpenSession(s) }),
	Check: func(p *rule.Pass) {
		previous := ""
		for _, x := range p.Trace.Exchanges {
			id := issuedSession(x)
			if id == "" {
				continue
			}
			if previous != "" {
				p.Expect(len(id) >= shortSessionID && differences(previous, id) >= fewDifferences, x, "guessable",
					"The ids of two sessions are very short, equal, or nearly equal.").Showing(statusLine(x))
			}
			previous = id
		}
	},
}

func differences(a, b string) int {
	count := max(len(a), len(b))
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			count--
		}
	}
	return count
}

var sessionMissing400 = &rule.Rule{
	ID: "http.session-missing-400", Level: rule.Should, Severity: rule.Low, Cite: sessionsCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "A missing session id does not get 400",
	Checks: "A server that issued a session id either serves a request that lacks it, or answers 400.",
	Why:    "A 404 tells the client that its session expired, and a 200 hides its mistake.",
	Fix:    "Answer 400 when a request other than initialize has no Mcp-Session-Id.",
	Needs:  needsSessions,
	Probe: inSession(func(s *rule.Session) {
		s.Request(probe.HarmlessMethod(s), nil, rule.WithoutHeader(protocol.HeaderSession), rule.Label(labelNoSession))
	}),
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelNoSession) {
			p.Expect(x.Status() == http.StatusBadRequest || x.Result() != nil, x, "wrong status",
				"A request without the session id is refused with status %d, not 400.", x.Status()).Everywhere()
		}
	},
}

var sessionEnded404 = &rule.Rule{
	ID: "http.session-ended-404", Level: rule.Must, Severity: rule.Medium, Cite: sessionsCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "An ended session does not get 404",
	Checks: "After the server has accepted a DELETE of the session, a request with that session's id gets 404.",
	Why:    "Only a 404 makes a client start a new session; on anything else it stays broken, or goes on in a session that it ended.",
	Fix:    "Answer 404 to a session id that is not, or no longer, in your table; keep 400 for a missing one.",
	Needs:  "a session that the server lets the client end",
	Probe: inSession(func(s *rule.Session) {
		end := s.HTTP(http.MethodDelete, rule.Label(labelEndSession))
		if end.Status()/100 != 2 {
			s.Skip("the server does not let clients end sessions")
			return
		}
		// The explicit method marks the request as no ordinary one, so that other rules expect nothing of it.
		s.Request("ping", nil, rule.Label(labelEndedSession), func(step *scenario.Step) { step.HTTP = &scenario.HTTP{Method: http.MethodPost} })
	}),
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelEndedSession) {
			id, end := x.HTTP.RequestHeader.Get(protocol.HeaderSession), p.Trace.Labelled(labelEndSession)
			if id != "" && end != nil && end.Status()/100 == 2 && end.HTTP.RequestHeader.Get(protocol.HeaderSession) == id {
				p.Expect(x.Status() == http.StatusNotFound, x, "wrong status",
					"After DELETE ended the session, a request with its id gets %d, not 404.", x.Status()).Everywhere()
			}
		}
	},
}

var versionHeaderInvalid400 = &rule.Rule{
	ID: "http.version-header-invalid-400", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#protocol-version-header",
	Revisions: withVersionHeader, Transports: check.OnStreamable,
	Title:  "An unsupported version header does not get 400",
	Checks: "After initialize, a request whose MCP-Protocol-Version is malformed or unknown gets 400.",
	Why:    "A client that speaks another version is served as if it did not, and misreads the answers.",
	Fix:    "Compare the header with the versions that you support, and answer 400 to any other.",
	Probe: func(s *rule.Session) {
		for _, version := range []string{"1999-01-01", "not-a-version"} {
			s.Request(probe.HarmlessMethod(s), nil, rule.Header(protocol.HeaderVersion, version), rule.Label(labelBadVersion))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelBadVersion) {
			p.Expect(x.Status() == http.StatusBadRequest, x, "wrong status", "A request with the version header %q gets %d, not 400.",
				x.HTTP.RequestHeader.Get(protocol.HeaderVersion), x.Status()).Everywhere().Showing(statusLine(x))
		}
	},
}

var versionHeaderDefault = &rule.Rule{
	ID: "http.version-header-default", Level: rule.Should, Severity: rule.Low, Cite: "basic/transports#protocol-version-header",
	Revisions: withVersionHeader, Transports: check.OnStreamable,
	Title:  "A request without the version header is refused",
	Checks: "A server that agrees to 2025-03-26 serves a request that has no MCP-Protocol-Version.",
	Why:    "Clients of 2025-03-26 never send the header.",
	Fix:    "Without the header, use the session's version, or else assume 2025-03-26.",
	Needs:  "a server that agrees to 2025-03-26",
	Probe: func(s *rule.Session) {
		omit := func() *scenario.Exchange {
			return s.Request("ping", nil, rule.WithoutHeader(protocol.HeaderVersion), rule.Label(labelNoVersion))
		}
		first := omit()
		if first.Status() != http.StatusBadRequest {
			return
		}
		s.Fresh()
		s.Request("initialize", protocol.InitializeParams(protocol.Mar2025, scenario.Object{}), rule.Label(labelOlderClient))
		probe.OpenSession(s)
		omit()
	},
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelNoVersion) {
			agrees := slices.ContainsFunc(p.Trace.Exchanges, func(y *scenario.Exchange) bool {
				return y.Step.Label == labelOlderClient && y.Reply.Text("result", "protocolVersion") == protocol.Mar2025
			})
			refused := x.Status() == http.StatusBadRequest
			if x.Result() != nil || refused && agrees && check.Established(p.Trace, x) {
				p.Expect(!refused, x, "refused", "The server agrees to 2025-03-26, yet a request without the version header gets 400.").Everywhere()
			}
		}
	},
}
