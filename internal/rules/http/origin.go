package http

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	// foreignHost is under a name that is reserved never to resolve. It only ever travels in headers.
	foreignHost   = "shakedown.invalid"
	foreignOrigin = "http://" + foreignHost

	labelNoOrigin      = "without an origin"
	labelForeignOrigin = "foreign origin"
	labelReboundHost   = "foreign origin and host"

	originWhy = "A web page that the user visits can call the server, by DNS rebinding if it listens on loopback."
	originFix = "Compare Origin, where present, with a list of allowed origins, and answer 403 to all others. Most SDKs have an option for it."
)

var originRules = []*rule.Rule{
	check.Merge("A request that succeeds is refused once it has an Origin under .invalid, also when Host agrees with it. "+
		"From 2025-11-25 a refusal other than 403 is low. Beyond loopback, serving it is information.",
		originRule("http.origin-403", "basic/transports/streamable-http#security-%26-endpoint", protocol.Since(protocol.Nov2025)),
		originRule("http.origin-validated", "basic/transports#security-warning", protocol.Until(protocol.Jun2025))),
	sseOriginValidated,
}

func originRule(id, cite string, revisions []string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: cite, Revisions: revisions, Transports: check.OnStreamable,
		Title: "A foreign Origin is served", Why: originWhy, Fix: originFix, Needs: "a request that succeeds without an Origin",
		Probe: probeOrigin, Check: checkOrigin,
	}
}

var sseOriginValidated = &rule.Rule{
	ID: "sse.origin-validated", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#security-warning",
	Revisions: protocol.Legacy, Transports: onSSE,
	Title:  "A foreign Origin is served",
	Checks: "A POST and a GET with an Origin under .invalid are refused in any way. Beyond loopback, serving them is information.",
	Why:    originWhy,
	Fix:    originFix,
	Needs:  "a request that succeeds without an Origin",
	Probe: func(s *rule.Session) {
		probe.OpenSession(s)
		probeOrigin(s)
		s.HTTP(http.MethodGet, rule.Header("Origin", foreignOrigin), rule.Label(labelForeignOrigin))
	},
	Check: checkOrigin,
}

func probeOrigin(s *rule.Session) {
	method, origin := probe.HarmlessMethod(s), rule.Header("Origin", foreignOrigin)
	s.Request(method, nil, rule.Label(labelNoOrigin))
	x := s.Request(method, nil, origin, rule.Label(labelForeignOrigin))
	// After DNS rebinding the two headers agree, which satisfies a check that only compares them.
	if x.Status() != 0 && !servedTo(x) && guard.Loopback(x.HTTP.Host) {
		s.Request(method, nil, origin, rule.Header("Host", foreignHost), rule.Label(labelReboundHost))
	}
}

func servedTo(x *scenario.Exchange) bool { return x.Status()/100 == 2 && !x.Reply.IsError() }

// overloaded says whether a status comes from a limit or a gateway, whatever the request was.
func overloaded(x *scenario.Exchange) bool {
	return slices.Contains([]int{0, 408, 429, 502, 503, 504}, x.Status())
}

// checkOrigin takes a refusal for the Origin's doing only if the same request succeeded without it.
func checkOrigin(p *rule.Pass) {
	control := p.Trace.Labelled(labelNoOrigin)
	controlled := control != nil && control.Result() != nil
	demands403 := p.Trace.Transport == transport.Streamable && p.Trace.Revision >= protocol.Nov2025
	for x := range p.Sent() {
		foreign := x.Step.Label == labelForeignOrigin
		switch {
		case !foreign && x.Step.Label != labelReboundHost || overloaded(x):
		case servedTo(x):
			reportServed(p, x)
		case !controlled:
		case foreign && demands403:
			p.Expect(x.Status() == http.StatusForbidden, x, "wrong status", "A request from a foreign origin gets %d, not 403.", x.Status()).
				Everywhere().At(rule.Low).Titled("A foreign Origin is refused, but not with 403")
		default:
			p.Saw()
		}
	}
}

// reportServed gives a verdict only on loopback, as the list of allowed origins is the server's own.
func reportServed(p *rule.Pass, x *scenario.Exchange) {
	f := p.Reportf(x, "served", "A request from the origin %s is served.", foreignOrigin)
	f.Everywhere().Showing(fmt.Sprintf("HTTP %d", x.Status()))
	if x.Step.Label == labelReboundHost {
		f.Message = "A request from the origin " + foreignOrigin + " is served if Host names it too, as it does after DNS rebinding."
	}
	if !guard.Loopback(x.HTTP.Host) {
		f.At(rule.Info)
	}
}
