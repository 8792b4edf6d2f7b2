package auth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	labelRightful     = "with the user's credentials"
	labelNoToken      = "no token"
	labelMadeUpToken  = "made-up token"
	labelGarbledToken = "garbled token"
	labelQueryToken   = "token in the query"
	labelSessionOnly  = "session but no token"
	labelNeither      = "neither session nor token"

	needsOAuth = "a server that asks for an OAuth token"
)

// authRule fills in what the rules of authorization share.
func authRule(r rule.Rule) *rule.Rule {
	if r.Revisions == nil {
		r.Revisions = check.SinceStreamable
	}
	r.Transports, r.Needs = check.OnStreamable, cmp.Or(r.Needs, needsOAuth)
	return &r
}

// ofGate makes a Check that only looks at a server which has taken up OAuth, as no other owes it anything.
func ofGate(check func(*rule.Pass, *gate)) func(*rule.Pass) {
	return func(p *rule.Pass) {
		if g := gateOf(p); g != nil && g.usesOAuth() {
			check(p, g)
		}
	}
}

func demandsCredentials(x *scenario.Exchange) bool {
	return x.Status() == http.StatusUnauthorized || x.Status() == http.StatusForbidden
}

// knocker sends one kind of request without the user's credentials.
type knocker func(label string, options ...rule.Option) *scenario.Exchange

func newKnocker(s *rule.Session, opening *scenario.Exchange, method string, params scenario.Object,
	always ...rule.Option) knocker {
	always = append(always, rule.WithoutHeader("Authorization"))
	// Beside a token, the user's other headers may be what a gateway routes by. Without one, they are the credentials.
	if opening.HTTP.RequestHeader.Get("Authorization") == "" {
		always = append(always, func(step *scenario.Step) { step.Actor = scenario.Anonymous })
	}
	return func(label string, options ...rule.Option) *scenario.Exchange {
		return s.Request(method, params, slices.Concat(always, options, []rule.Option{rule.Label(label)})...)
	}
}

// probeAuthorization serves the whole area. It works with the user's credentials and without any.
func probeAuthorization(s *rule.Session) {
	opening := probe.OpenSession(s)
	usual := opening
	if opening.Result() != nil {
		usual = s.Request(probe.HarmlessMethod(s), nil, rule.Label(labelRightful))
	}
	if usual.Status() == 0 || !demandsCredentials(usual) && !check.HasOwnHeaders(usual) {
		s.Skip("the server asks for no token")
		return
	}
	sessionless := rule.WithoutHeader(protocol.HeaderSession)
	knock := newKnocker(s, opening, opening.Method, jsonvalue.Object(opening.Sent.Params()), sessionless)
	inside := newKnocker(s, opening, probe.HarmlessMethod(s), nil)
	refusal := knock(labelNoToken)
	if refusal.Result() != nil && usual != opening { // the handshake is public
		knock, refusal = inside, inside(labelNoToken)
	} else if usual.HTTP.RequestHeader.Get(protocol.HeaderSession) != "" {
		inside(labelSessionOnly)
		inside(labelNeither, sessionless)
	}
	if refusal.Status() == 0 || refusal.Result() != nil {
		s.Skip("the server asks for no token")
		return
	}
	knock(labelMadeUpToken, rule.Header("Authorization", "Bearer shakedown-made-up-token"))
	knock(labelGarbledToken, rule.Header("Authorization", "Bearer"))
	// URLs get logged, so the token goes into one only on this machine.
	if usual.Result() != nil && guard.Loopback(usual.HTTP.Host) {
		knock(labelQueryToken, func(step *scenario.Step) {
			step.HTTP.Query = "access_token=" + scenario.Placeholder(scenario.VarToken)
		})
	}
	survey(s.Trace(), refusal, func(method, address string) *scenario.HTTPExchange {
		if known := fetched(s.Trace(), method, address); known != nil {
			return known
		}
		s.Do(scenario.Step{Type: scenario.Fetch, Method: method, URL: relative(s.Trace(), address)})
		return fetched(s.Trace(), method, address)
	})
}

// relative leaves out the server's own origin, so that a reproducer works at another port.
func relative(trace *scenario.Trace, address string) string {
	if path, own := strings.CutPrefix(address, oauth.Origin(trace.Endpoint)+"/"); own {
		return "/" + path
	}
	return address
}

func fetched(trace *scenario.Trace, method, address string) *scenario.HTTPExchange {
	for _, x := range trace.Fetched {
		if x.Step.Method == method && x.Step.URL == relative(trace, address) && x.Status() != 0 {
			return x.HTTP
		}
	}
	return nil
}

// gate is what a client without a token can learn of a protected server.
type gate struct {
	*oauth.Discovery
	refusal *scenario.Exchange
	// underPath, authorize and token are looked for only where no metadata was found.
	underPath        oauth.Document
	authorize, token *scenario.HTTPExchange
}

// survey is run twice over: by the probe with a fetch that asks, and by the checks with one that reads the trace.
func survey(trace *scenario.Trace, refusal *scenario.Exchange,
	fetch func(method, address string) *scenario.HTTPExchange) *gate {
	get := func(address string) *scenario.HTTPExchange { return fetch(http.MethodGet, address) }
	g := &gate{refusal: refusal, Discovery: oauth.Discover(get, trace.Endpoint, oauth.Bearer(refusal.HTTP.Header))}
	if origin := oauth.Origin(trace.Endpoint); g.Resource.Missing() && g.Provider.Missing() {
		g.underPath = oauth.Find(get, origin+oauth.Path(trace.Endpoint)+oauth.ProviderPath)
		g.authorize, g.token = get(origin+"/authorize"), fetch(http.MethodPost, origin+"/token")
	}
	return g
}

type gateKey struct{}

// gateOf returns nil unless the trace shows a request that was refused for want of a token.
func gateOf(p *rule.Pass) *gate {
	return rule.Shared(p, gateKey{}, func(trace *scenario.Trace) *gate {
		refusal := knocked(trace, labelNoToken)
		if refusal == nil || letIn(refusal) {
			return nil
		}
		if !demandsCredentials(refusal) && !rightfulServed(trace) {
			return nil
		}
		return survey(trace, refusal, func(method, address string) *scenario.HTTPExchange {
			return fetched(trace, method, address)
		})
	})
}

// knocked returns the exchange with a label, unless its response says nothing of authorization.
func knocked(trace *scenario.Trace, label string) *scenario.Exchange {
	x := trace.Labelled(label)
	if x == nil || x.Status() == 0 || x.Status() == http.StatusTooManyRequests {
		return nil
	}
	if x.Status() > http.StatusNotImplemented { // a gateway's
		return nil
	}
	return x
}

func letIn(x *scenario.Exchange) bool { return x != nil && x.Result() != nil }

func rightfulServed(trace *scenario.Trace) bool { return letIn(trace.Labelled(labelRightful)) }

// usesOAuth asks for more than a Bearer challenge, which a server with one fixed token sends too.
func (g *gate) usesOAuth() bool {
	if g.Challenge.Param("resource_metadata") != "" || g.Challenge.Param("scope") != "" ||
		g.Resource.Text("resource") != "" || g.Provider.Text("issuer") != "" || g.underPath.Text("issuer") != "" {
		return true
	}
	if g.token == nil || g.token.Status != http.StatusBadRequest {
		return false
	}
	reply, _ := jsonvalue.Parse(g.token.Body)
	return slices.Contains([]string{"invalid_request", "invalid_client", "unsupported_grant_type"},
		jsonvalue.String(reply, "error"))
}

// speaksLater says whether a server that is judged in an older revision also agrees to 2025-11-25,
// which asks less or asks it under another rule.
func speaksLater(trace *scenario.Trace) bool {
	return trace.Revision < protocol.Nov2025 && slices.Contains(trace.Server.Revisions, protocol.Nov2025)
}

// excusedLater makes information of what the server's newest revision allows.
func excusedLater(trace *scenario.Trace, f *rule.Finding) {
	if speaksLater(trace) {
		f.At(rule.Info).Message += " From 2025-11-25 that is allowed."
	}
}
