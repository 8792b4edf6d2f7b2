package http

import (
	"net/url"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var bindingRules = []*rule.Rule{
	bindRule("http.bind-localhost", "basic/transports/streamable-http#security-%26-endpoint", protocol.Revisions, check.OnStreamable),
	bindRule("sse.bind-localhost", "basic/transports#security-warning", protocol.Legacy, onSSE),
}

// bindRule reads the sockets of the server's own process, and so never connects to another interface.
func bindRule(id, cite string, revisions, transports []string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Should, Severity: rule.Low, Cite: cite, Revisions: revisions, Transports: transports,
		Title:  "A local server listens on all interfaces",
		Checks: "A server that the run starts, and reaches on loopback, has not bound that port to 0.0.0.0 or ::.",
		Why:    "Every machine on the user's network can call the server's tools.",
		Fix:    "Listen on 127.0.0.1 unless told otherwise. In Node, pass the host to listen; in Go, put it before the colon.",
		Needs:  "a listening socket of a server that it started",
		Probe: func(s *rule.Session) {
			if s.Trace().Started && probe.InFirstRevision(s) {
				s.Do(scenario.Step{Type: scenario.Sockets})
			}
		},
		Check: checkBinding,
	}
}

func checkBinding(p *rule.Pass) {
	if p.Trace.Listening == nil {
		return
	}
	endpoint, err := url.Parse(p.Trace.Endpoint)
	if err != nil || !guard.Loopback(endpoint.Hostname()) {
		return
	}
	for _, socket := range p.Trace.Listening {
		if strconv.Itoa(int(socket.Port())) == endpoint.Port() {
			p.Expect(!socket.Addr().IsUnspecified(), nil, "all interfaces", "The server's port is bound to every interface of the machine.").
				Showing("listening on " + socket.Addr().String())
		}
	}
}
