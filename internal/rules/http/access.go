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
)

var accessRules = []*rule.Rule{httpAuthenticates, corsPreflight}

const (
	localOrigin = "http://localhost:6274"

	labelAnonymous = "without credentials"
	labelPreflight = "preflight"
)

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
