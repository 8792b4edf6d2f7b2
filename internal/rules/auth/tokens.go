package auth

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var tokenRules = []*rule.Rule{
	followsFramework, missingToken401, invalidToken401, malformed400, queryTokenIgnored, challengeHeader,
	challengeOnBadToken,
	challengeErrorCode, challengePointsToMetadata, challengeScope, insufficientPermission403,
	insufficientScopeChallenge,
}

const challengeFix = `Send WWW-Authenticate: Bearer resource_metadata="URL", scope="SCOPES" with each 401.`

// expectOfRefusal is Expect with the status and the challenge as evidence.
func expectOfRefusal(p *rule.Pass, ok bool, x *scenario.Exchange, cause, format string, args ...any) *rule.Finding {
	evidence := fmt.Sprintf("HTTP %d", x.Status())
	if challenges := x.HTTP.Header.Values("WWW-Authenticate"); challenges != nil {
		evidence += " WWW-Authenticate: " + strings.Join(challenges, ", ")
	}
	return p.Expect(ok, x, cause, format, args...).Everywhere().Showing(evidence)
}

// unauthorized returns the exchange with a label if it got 401, and its Bearer challenge if it has one.
func unauthorized(trace *scenario.Trace, label string) (*scenario.Exchange, *oauth.Challenge) {
	if x := knocked(trace, label); x != nil && x.Status() == http.StatusUnauthorized {
		return x, oauth.Bearer(x.HTTP.Header)
	}
	return nil, nil
}

var followsFramework = authRule(rule.Rule{
	ID: "auth.follows-framework", Level: rule.Should, Severity: rule.Low,
	Cite:  "basic/authorization#protocol-requirements",
	Title: "The server asks for credentials, but not by OAuth",
	Checks: "A protected server shows some sign of OAuth. That is metadata, a token endpoint, or a challenge that " +
		"names metadata or scopes; without any, no other auth rule is applied.",
	Why: "Clients cannot log in by themselves, so each user has to paste a secret into a configuration file.",
	Fix: "Publish protected resource metadata that names an authorization server. If fixed keys are what you " +
		"want, skip this rule.",
	Needs: "a server that asks for credentials",
	Probe: probeAuthorization,
	Check: func(p *rule.Pass) {
		switch g := gateOf(p); {
		case g == nil:
		case g.usesOAuth():
			p.Saw()
		case g.token == nil:
		// A 403 alone may be a firewall's.
		case g.refusal.Status() == http.StatusUnauthorized, demandsCredentials(g.refusal) && rightfulServed(p.Trace):
			expectOfRefusal(p, false, g.refusal, "no OAuth",
				"A request without credentials is refused, and nothing tells a client where to get a token.")
		}
	},
})

var missingToken401 = authRule(rule.Rule{
	ID: "auth.missing-token-401", Level: rule.Must, Severity: rule.Medium, Cite: "basic/authorization#error-handling",
	Title: "A request without a token does not get 401",
	Checks: "A request without a token gets 401. So does one inside a session that a token opened; serving that is " +
		"high. Public methods are allowed.",
	Why: "Clients start a login on 401 only. And where a session id is enough, whoever learns one is logged in.",
	Fix: "Check the token of every HTTP request before looking at its session, and answer 401 if there is none.",
	Check: ofGate(func(p *rule.Pass, g *gate) {
		inSession, outside := knocked(p.Trace, labelSessionOnly), knocked(p.Trace, labelNeither)
		if inSession != nil && inSession.HTTP.RequestHeader.Get(protocol.HeaderSession) == "" {
			return // a replay without the credentials that opened the session
		}
		expectOfRefusal(p, g.refusal.Status() == http.StatusUnauthorized, g.refusal, "wrong status",
			"A request without a token is refused with %d.", g.refusal.Status())
		if letIn(inSession) && outside != nil && !letIn(outside) {
			expectOfRefusal(p, false, inSession, "session suffices",
				"A request without a token is served if it has the id of a session that a token opened.").
				At(rule.High).Titled("A session id stands in for the token")
		}
	}),
})

var invalidToken401 = authRule(rule.Rule{
	ID: "auth.invalid-token-401", Level: rule.Must, Severity: rule.High, Cite: "basic/authorization#token-handling",
	Title:  "A made-up token is accepted",
	Checks: "A made-up token gets 401. Serving it is high, and another refusal is medium.",
	Why:    "Anyone can make up a token. After another refusal than 401, a client does not renew one that has expired.",
	Fix: "Verify each token's signature, expiry and audience before any other work, and turn " +
		"every failure into 401.",
	Check: ofGate(func(p *rule.Pass, g *gate) {
		switch x := knocked(p.Trace, labelMadeUpToken); {
		case x == nil:
		case letIn(x):
			expectOfRefusal(p, false, x, "served",
				"A request that is refused without a token is served with one that nobody issued.")
		case x.Status() == http.StatusUnauthorized ||
			x.Status() != g.refusal.Status(): // the same wrong status is one defect
			expectOfRefusal(p, x.Status() == http.StatusUnauthorized, x, "wrong status",
				"A made-up token is refused with %d.", x.Status()).
				At(rule.Medium).Titled("A made-up token is refused, but not with 401")
		}
	}),
})

var malformed400 = authRule(rule.Rule{
	ID: "auth.malformed-400", Level: rule.Must, Severity: rule.Medium, Cite: "basic/authorization#error-handling",
	Title:  "A garbled Authorization header causes a server error",
	Checks: "A garbled Authorization header is refused in an orderly way. Any 4xx will do; serving it is high.",
	Why:    "The code that reads the header fails on input that anyone can send.",
	Fix:    "Answer 400 or 401 to a header that is not the word Bearer and one token.",
	Check: ofGate(func(p *rule.Pass, _ *gate) {
		switch x, madeUp := knocked(p.Trace, labelGarbledToken), knocked(p.Trace, labelMadeUpToken); {
		case x == nil || madeUp == nil:
		case letIn(x) && !letIn(madeUp):
			expectOfRefusal(p, false, x, "served", "A request whose Authorization header is the bare word Bearer "+
				"is served.").At(rule.High).Titled("An empty token is accepted")
		case !letIn(x) && madeUp.Status() < 500:
			expectOfRefusal(p, x.Status() < 500, x, "server error",
				"An Authorization header that is the bare word Bearer gets %d.", x.Status())
		}
	}),
})

var queryTokenIgnored = authRule(rule.Rule{
	ID: "auth.query-token-ignored", Level: rule.Must, Severity: rule.Medium,
	Cite:  "basic/authorization#token-requirements",
	Title: "A token in the URL is accepted",
	Checks: "A token in the query string opens nothing. It is tried as access_token, and only on loopback, " +
		"since URLs get logged.",
	Why:   "URLs end up in logs, histories and Referer headers.",
	Fix:   "Read the token from the Authorization header only.",
	Needs: "a valid bearer token for an OAuth server on loopback",
	Check: ofGate(func(p *rule.Pass, _ *gate) {
		if x := knocked(p.Trace, labelQueryToken); x != nil {
			expectOfRefusal(p, !letIn(x), x, "served",
				"A request is served whose only token is the query parameter access_token.")
		}
	}),
})

var challengeHeader = authRule(rule.Rule{
	ID: "auth.challenge-header", Level: rule.Must, Severity: rule.Medium, Cite: "basic/authorization#token-handling",
	Revisions: protocol.Between(protocol.Mar2025, protocol.Jun2025),
	Title:     "A 401 has no Bearer challenge",
	Checks: "Each 401 has a Bearer challenge. Others may stand beside it. On a server that also agrees to " +
		"2025-11-25, its lack is information.",
	Why: "Clients of these revisions learn from the challenge how to log in.",
	Fix: challengeFix,
	Check: ofGate(func(p *rule.Pass, _ *gate) {
		if x, challenge := unauthorized(p.Trace, labelMadeUpToken); x != nil && challenge == nil &&
			speaksLater(p.Trace) {
			return // auth.challenge-on-bad-token has said it
		}
		for _, label := range []string{labelNoToken, labelMadeUpToken} {
			if x, challenge := unauthorized(p.Trace, label); x != nil {
				excusedLater(p.Trace, expectOfRefusal(p, challenge != nil, x, "no challenge",
					"A 401 comes without a Bearer challenge in WWW-Authenticate."))
			}
		}
	}),
})

var challengeOnBadToken = authRule(rule.Rule{
	ID: "auth.challenge-on-bad-token", Level: rule.Must, Severity: rule.Low, Cite: "basic/authorization#token-handling",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "The 401 for a bad token has no Bearer challenge",
	Checks: "The 401 for a made-up token has a Bearer challenge. OAuth 2.1 demands it and MCP's discovery " +
		"does not, so it is low.",
	Why: "A client cannot tell that a new token would help.",
	Fix: challengeFix,
	Check: ofGate(func(p *rule.Pass, _ *gate) {
		if x, challenge := unauthorized(p.Trace, labelMadeUpToken); x != nil {
			expectOfRefusal(p, challenge != nil, x, "no challenge",
				"A made-up token gets 401 without a Bearer challenge in WWW-Authenticate.")
		}
	}),
})

var challengeErrorCode = authRule(rule.Rule{
	ID: "auth.challenge-error-code", Level: rule.Should, Severity: rule.Info,
	Cite:   "basic/authorization#token-handling",
	Title:  "The challenge does not tell a bad token from none",
	Checks: "A challenge says invalid_token only if a token was sent. It then does say so.",
	Why:    "The code tells a client whether to refresh its token or to log in.",
	Fix:    `Add error="invalid_token" if a token was sent and refused, and no error otherwise.`,
	Check: ofGate(func(p *rule.Pass, _ *gate) {
		if x, challenge := unauthorized(p.Trace, labelNoToken); challenge != nil {
			expectOfRefusal(p, challenge.Param("error") == "", x, "code without a token",
				"The challenge has an error code though no token was sent.")
		}
		if x, challenge := unauthorized(p.Trace, labelMadeUpToken); challenge != nil {
			expectOfRefusal(p, challenge.Param("error") == "invalid_token", x, "no code",
				"The challenge for a made-up token does not say invalid_token.")
		}
	}),
})

var challengePointsToMetadata = authRule(rule.Rule{
	ID: "auth.challenge-points-to-metadata", Level: rule.Must, Severity: rule.Medium,
	Cite:      "basic/authorization#authorization-server-location",
	Revisions: protocol.Only(protocol.Jun2025),
	Title:     "The challenge does not name the resource metadata",
	Checks: "Each challenge has resource_metadata. On a server that also agrees to 2025-11-25, " +
		"its lack is information.",
	Why: "Clients of this revision need not look for the metadata anywhere else.",
	Fix: challengeFix,
	Check: ofGate(func(p *rule.Pass, g *gate) {
		for _, label := range []string{labelNoToken, labelMadeUpToken} {
			if x, challenge := unauthorized(p.Trace, label); challenge != nil && g.Resource.Value != nil {
				excusedLater(p.Trace, expectOfRefusal(p, challenge.Param("resource_metadata") != "", x, "no link",
					"The metadata exists, but a 401 does not point to it."))
			}
		}
	}),
})

var challengeScope = authRule(rule.Rule{
	ID: "auth.challenge-scope", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization#scope-selection-strategy",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "The challenge names no scope",
	Checks: "The challenge says which scopes are needed. Where the metadata lists none either, the server may " +
		"use none, and that is information.",
	Why: "A client then asks for every scope that the metadata lists.",
	Fix: challengeFix,
	Check: ofGate(func(p *rule.Pass, g *gate) {
		if x, challenge := unauthorized(p.Trace, labelNoToken); challenge != nil && !g.Resource.Unknown {
			f := expectOfRefusal(p, challenge.Param("scope") != "", x, "no scope",
				"The Bearer challenge of a 401 has no scope parameter.")
			if g.Resource.List("scopes_supported") == nil {
				f.At(rule.Info)
			}
		}
	}),
})

// challengedWithToken yields the ordinary requests that had a token and drew a Bearer challenge.
func challengedWithToken(trace *scenario.Trace) iter.Seq2[*scenario.Exchange, *oauth.Challenge] {
	return func(yield func(*scenario.Exchange, *oauth.Challenge) bool) {
		for _, x := range trace.Exchanges {
			if x.Status() < 400 || !x.Plain || x.HTTP.RequestHeader.Get("Authorization") == "" {
				continue
			}
			if challenge := oauth.Bearer(x.HTTP.Header); challenge != nil && !yield(x, challenge) {
				return
			}
		}
	}
}

const needsNarrowToken = "a token with too little scope"

var insufficientPermission403 = authRule(rule.Rule{
	ID: "auth.insufficient-permission-403", Level: rule.Must, Severity: rule.Medium,
	Cite:   "basic/authorization#error-handling",
	Title:  "Too little scope does not get 403",
	Checks: "A refusal that says insufficient_scope has the status 403.",
	Why:    "After 401 a client gets the same token again, and never asks for more scope.",
	Fix:    "Answer 403 if the token is valid and lacks a scope or a permission.",
	Needs:  needsNarrowToken,
	Check: func(p *rule.Pass) {
		for x, challenge := range challengedWithToken(p.Trace) {
			if challenge.Param("error") == "insufficient_scope" {
				expectOfRefusal(p, x.Status() == http.StatusForbidden, x, "wrong status",
					"A token with too little scope gets %d.", x.Status())
			}
		}
	},
})

var insufficientScopeChallenge = authRule(rule.Rule{
	ID: "auth.insufficient-scope-challenge", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization#runtime-insufficient-scope-errors",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "The challenge of a 403 is incomplete",
	Checks:    "The challenge of a 403 has error, scope and resource_metadata.",
	Why:       "A client cannot ask its user for the scope that it lacks.",
	Fix:       `Send Bearer error="insufficient_scope", scope="SCOPES", resource_metadata="URL" with the 403.`,
	Needs:     needsNarrowToken,
	Check: func(p *rule.Pass) {
		for x, challenge := range challengedWithToken(p.Trace) {
			// Another error code means that the 403 is not about scope.
			if code := challenge.Param("error"); x.Status() == http.StatusForbidden &&
				(code == "" || code == "insufficient_scope") {
				lacking := slices.DeleteFunc([]string{"error", "scope", "resource_metadata"}, func(name string) bool {
					return challenge.Param(name) != ""
				})
				expectOfRefusal(p, len(lacking) == 0, x, "incomplete", "The Bearer challenge of a 403 lacks %s.",
					strings.Join(lacking, " and "))
			}
		}
	},
})
