package http

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var accessRules = []*rule.Rule{originValidated, origin403, httpAuthenticates, corsPreflight}

const (
	// foreignHost is under a name that is reserved never to resolve. It only ever travels in headers.
	foreignHost   = "shakedown.invalid"
	foreignOrigin = "http://" + foreignHost
	localOrigin   = "http://localhost:6274"

	labelForeignOrigin = "foreign origin"
	labelReboundHost   = "foreign origin and host"
	labelAnonymous     = "without credentials"
	labelPreflight     = "preflight"

	originWhy = "A web page that the user visits can call the server, by DNS rebinding if it listens on loopback."
	originFix = "Compare Origin, where present, with a list of allowed origins, and answer 403 to all others. Most SDKs have an option for it."
)

func probeOrigin(s *rule.Session) {
	x := s.Request(probe.HarmlessMethod(s), nil, rule.Header("Origin", foreignOrigin), rule.Label(labelForeignOrigin))
	// After DNS rebinding the two headers agree, which satisfies a check that only compares them.
	if x.Status() >= 400 && guard.Loopback(x.HTTP.Host) {
		s.Request(probe.HarmlessMethod(s), nil, rule.Header("Origin", foreignOrigin), rule.Header("Host", foreignHost), rule.Label(labelReboundHost))
	}
}

// checkOriginRefused reports a foreign origin that is served. The allow-list is the server's own, so
// only on loopback is that a verdict.
func checkOriginRefused(p *rule.Pass) {
	for x := range p.Sent() {
		if x.Step.Label != labelForeignOrigin && x.Step.Label != labelReboundHost || x.Status() == 0 {
			continue
		}
		p.Saw()
		if x.Status()/100 != 2 || x.Reply.IsError() {
			continue
		}
		f := p.Reportf(x, "served", "A request from the origin %s is served.", foreignOrigin).Everywhere().Showing(fmt.Sprintf("HTTP %d", x.Status()))
		if x.Step.Label == labelReboundHost {
			f.Message = "A request from the origin " + foreignOrigin + " is served if Host names it too, as it does after DNS rebinding."
		}
		if !guard.Loopback(x.HTTP.Host) {
			f.At(rule.Info)
		}
	}
}

var originValidated = &rule.Rule{
	ID: "http.origin-validated", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#security-warning",
	Revisions: protocol.Between(protocol.Mar2025, protocol.Jun2025), Transports: check.OnStreamable,
	Title:  "A foreign Origin is served",
	Checks: "A request with an Origin under .invalid is refused in any way, also when Host agrees with it. Beyond loopback, serving it is information.",
	Why:    originWhy, Fix: originFix,
	Probe: func(s *rule.Session) {
		probeOrigin(s)
		if servedUnderLaterRule(s.Trace()) {
			s.Skip("a foreign origin is served, which http.origin-403 reports")
		}
	},
	Check: func(p *rule.Pass) {
		if !servedUnderLaterRule(p.Trace) {
			checkOriginRefused(p)
		}
	},
}

// servedUnderLaterRule keeps one missing check from being two findings, as the rule's id changes in 2025-11-25.
func servedUnderLaterRule(trace *scenario.Trace) bool {
	return slices.Contains(trace.Server.Revisions, protocol.Nov2025) && slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return (x.Step.Label == labelForeignOrigin || x.Step.Label == labelReboundHost) && x.Status()/100 == 2
	})
}

var origin403 = &rule.Rule{
	ID: "http.origin-403", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http#security-%26-endpoint",
	Revisions: protocol.Since(protocol.Nov2025), Transports: check.OnStreamable,
	Title:  "A foreign Origin is served",
	Checks: "A request with an Origin under .invalid gets 403, and is refused also when Host agrees with it. Another refusal is low. Beyond loopback, serving it is information.",
	Why:    originWhy, Fix: originFix,
	Probe: probeOrigin,
	Check: func(p *rule.Pass) {
		checkOriginRefused(p)
		for x := range labelledHTTP(p, labelForeignOrigin) {
			if x.Status() >= 300 && x.Status() != http.StatusNotFound {
				p.Reportf(x, "wrong status", "A request from a foreign origin gets %d, not 403.", x.Status()).
					Everywhere().At(rule.Low).Titled("A foreign Origin is refused, but not with 403")
			}
		}
	},
}

// authenticatesRule is the same advice on both transports over HTTP.
func authenticatesRule(r rule.Rule) *rule.Rule {
	r.Level, r.Severity = rule.Should, rule.Info
	r.Title = "Requests are served without credentials"
	r.Checks = "A request without credentials is not served by a server that is beyond loopback, was given an Authorization header, or demands credentials of other requests."
	r.Why = "Whoever can reach the port can use the server. Authorization is optional, so this is no verdict."
	r.Fix = "Demand credentials on every route, unless the server is meant to be public."
	r.Needs = "a server beyond loopback, or one that uses credentials"
	r.Probe = func(s *rule.Session) {
		probe.OpenSession(s)
		s.Request(probe.HarmlessMethod(s), nil)
		s.Request(check.CheapMethod(s.Revision()), nil, rule.WithoutHeader("Authorization"), rule.Label(labelAnonymous))
	}
	r.Check = func(p *rule.Pass) {
		for x := range p.Labelled(labelAnonymous) {
			bearer, challenged := false, false
			for _, y := range p.Trace.Exchanges {
				bearer = bearer || y.HTTP != nil && y.HTTP.RequestHeader.Get("Authorization") != ""
				challenged = challenged || y.Status() == http.StatusUnauthorized
			}
			// Credentials in a header of another name were not taken away.
			if x.Status() != 0 && (bearer || !check.HasOwnHeaders(x) && (challenged || !guard.Loopback(x.HTTP.Host))) {
				p.Expect(x.Result() == nil, x, "served", "A request without an Authorization header is served.").
					Everywhere().Showing(fmt.Sprintf("HTTP %d", x.Status()))
			}
		}
	}
	return &r
}

var httpAuthenticates = authenticatesRule(rule.Rule{ID: "http.authenticates", Cite: "basic/transports/streamable-http#security-%26-endpoint",
	Revisions: check.SinceStreamable, Transports: check.OnStreamable})

var corsPreflight = &rule.Rule{
	ID: "http.cors-preflight", Level: rule.Practice, Severity: rule.Info, Cite: "https://fetch.spec.whatwg.org/#http-cors-protocol",
	Revisions: check.SinceStreamable, Transports: check.OnStreamable,
	Title:  "CORS lets any web page in",
	Checks: "A preflight from a foreign origin is not granted, and one that is granted to localhost allows the headers that MCP needs. A server without CORS passes.",
	Why:    "The preflight decides which pages may use the server from a browser. The specification says nothing of it, so this is no verdict.",
	Fix:    "Grant only the origins of your own clients, and allow them Content-Type and the Mcp-* headers.",
	Probe: func(s *rule.Session) {
		needed := []string{"content-type"}
		if s.Revision() >= protocol.Jun2025 {
			needed = append(needed, "mcp-protocol-version")
		}
		if protocol.Modern(s.Revision()) {
			needed = append(needed, "mcp-method", "mcp-name")
		}
		for _, origin := range []string{foreignOrigin, localOrigin} {
			s.HTTP(http.MethodOptions, rule.Label(labelPreflight), rule.Header("Origin", origin),
				rule.Header("Access-Control-Request-Method", http.MethodPost), rule.Header("Access-Control-Request-Headers", strings.Join(needed, ",")),
				rule.WithoutHeader("Authorization"), rule.WithoutHeader(protocol.HeaderSession), rule.WithoutHeader(protocol.HeaderVersion))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(labelPreflight) {
			if x.Status() == 0 {
				continue
			}
			origin, granted := x.HTTP.RequestHeader.Get("Origin"), x.HTTP.Header.Get("Access-Control-Allow-Origin")
			p.Saw()
			if x.Status()/100 != 2 || granted != "*" && granted != origin {
				continue
			}
			allowed := strings.ToLower(strings.Join(x.HTTP.Header.Values("Access-Control-Allow-Headers"), ","))
			missing := slices.DeleteFunc(strings.Split(x.HTTP.RequestHeader.Get("Access-Control-Request-Headers"), ","),
				func(name string) bool { return strings.Contains(allowed, name) || strings.Contains(allowed, "*") })
			if origin == foreignOrigin {
				p.Reportf(x, "any origin", "A preflight from %s is granted.", origin).Showing("Access-Control-Allow-Origin: " + granted)
			} else if len(missing) > 0 {
				p.Reportf(x, "missing headers", "A preflight is granted, but not for %s, so a client in a browser cannot connect.", strings.Join(missing, ", ")).
					Titled("CORS does not allow the headers of MCP").Showing("Access-Control-Allow-Headers: " + allowed)
			}
		}
	},
}
