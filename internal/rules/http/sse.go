package http

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var sseRules = []*rule.Rule{
	sseTwoEndpoints, sseEndpointEvent, sseAuthenticates,
}

const labelSecondStream = "second stream"

var (
	onSSE   = []string{transport.SSE}
	withSSE = protocol.Only(protocol.Nov2024)
)

var sseTwoEndpoints = &rule.Rule{
	ID: "sse.two-endpoints", Level: rule.Must, Severity: rule.High, Cite: "basic/transports#http-with-sse",
	Revisions: withSSE, Transports: onSSE, Supersedes: []string{"jsonrpc.request-answered", "hang.request-timeout"},
	Title:  "A response comes in the POST's body, not on the stream",
	Checks: "The response to an accepted POST arrives as a message event on the stream. The POST's status is free.",
	Why:    "Clients of this transport ignore the body of a POST, so the request times out.",
	Fix:    "Acknowledge the POST, and write the response to the client's event stream.",
	Probe:  func(s *rule.Session) { s.Request(probe.HarmlessMethod(s), nil) },
	Check: func(p *rule.Pass) {
		for x := range soundPosts(p, scenario.RequestKind) {
			p.Saw()
			if x.Outcome != scenario.Silent || x.Status()/100 != 2 {
				continue
			}
			if m := jsonrpc.Parse(x.HTTP.Body); m.Kind == scenario.ResponseKind && m.HasID {
				p.Reportf(x, "in the body", "The response to %s came only in the body of the POST.", check.Describe(x)).Everywhere()
			}
		}
	},
}

var sseEndpointEvent = &rule.Rule{
	ID: "sse.endpoint-event", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#http-with-sse",
	Revisions: withSSE, Transports: onSSE,
	Title:  "A new stream gets no endpoint event",
	Checks: "A second client's stream, if it is accepted, brings an endpoint event with a URI within two seconds. Without one on the first stream, no run can start.",
	Why:    "The client does not learn where to POST, and never finishes connecting.",
	Fix:    "Send and flush `event: endpoint`, with the URI as its data, on every new stream.",
	Needs:  "a second stream that the server accepts",
	Probe: func(s *rule.Session) {
		probe.OpenSession(s)
		s.HTTP(http.MethodGet, rule.Label(labelSecondStream))
	},
	Check: func(p *rule.Pass) {
		for x := range labelledHTTP(p, labelSecondStream) {
			if !isEventStream(x) || !x.HTTP.Ended {
				continue
			}
			named := slices.ContainsFunc(x.HTTP.Events, func(event scenario.Event) bool {
				_, err := url.Parse(strings.TrimSpace(string(event.Data)))
				return event.Type == eventstream.EndpointEvent && len(event.Data) > 0 && err == nil
			})
			p.Expect(named, x, "no endpoint", "A second stream was opened, but no event on it named a URI to POST to.").Showing(statusLine(x))
		}
	},
}

var sseAuthenticates = authenticatesRule(rule.Rule{ID: "sse.authenticates", Cite: "basic/transports#security-warning", Revisions: withSSE, Transports: onSSE})
