// Package oauthaudit checks a protected server and its OAuth provider, starting from discovery alone.
package oauthaudit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Tokens are those that the user supplies. Any may be empty.
type Tokens struct{ Valid, Expired, WrongAudience, InsufficientScope string }

// Options are what the checks may use. A ClientID, or Register, is the permission to have codes and tokens issued.
type Options struct {
	Tokens                              Tokens
	ClientID, ClientSecret, RedirectURI string
	Register                            bool
	// Scope is enough for the server and NarrowScope too little; OtherResource is another server of the provider.
	Scope, NarrowScope, OtherResource string
	// Browse, if set, takes a person to a login page.
	Browse func(address string)
	// OnLab, if set, hears that the server is the OAuth lab, and that its public fixtures are used.
	OnLab func()
	// Protected is the call that needs a token, if listing the tools does not. Canary is one that calls downstream.
	Protected, Canary contract.Action
	CanaryPort        int
}

type check struct {
	id, title, expected string
	// run returns what was observed and whether that is right. A notTested error says what it lacks.
	run func(*audit) (observed string, passed bool, err error)
}

// notTested is why a check could not be made.
type notTested string

func (n notTested) Error() string { return string(n) }

var checks = []check{
	{"MCPRIFT-OAUTH-001", "the resource metadata describes this server", "its resource and an authorization server", (*audit).resourceMetadata},
	{"MCPRIFT-OAUTH-009", "the provider's metadata lets a client log in", "its issuer, both endpoints and S256", (*audit).providerMetadata},
	{"MCPRIFT-OAUTH-002", "no token is refused", "401 with a Bearer challenge", (*audit).noToken},
	{"MCPRIFT-OAUTH-003", "a made-up token is refused", "401 with a Bearer challenge", (*audit).invalidToken},
	{"MCPRIFT-OAUTH-004", "an expired token is refused", "401 with a Bearer challenge", (*audit).expiredToken},
	{"MCPRIFT-OAUTH-005", "a token for another server is refused", "401 with a Bearer challenge", (*audit).wrongAudience},
	{"MCPRIFT-OAUTH-006", "a token with too little scope is refused", "403 with a Bearer challenge", (*audit).insufficientScope},
	{"MCPRIFT-OAUTH-007", "a valid token is accepted", "a result", (*audit).validAccepted},
	{"MCPRIFT-OAUTH-010", "the provider heeds the resource parameter", "invalid_target, or a token for that resource alone", (*audit).foreignResource},
	{"MCPRIFT-PKCE-001", "a wrong PKCE verifier gets no token", "400 invalid_grant", (*audit).wrongVerifier},
	{"MCPRIFT-PKCE-002", "the right PKCE verifier gets a token that works", "a token that the server accepts", (*audit).rightVerifier},
	{"MCPRIFT-OAUTH-008", "the client's token stays with the server", "a downstream request without it", (*audit).passthrough},
	{"SHAKEDOWN-PKCE-REQUIRED", "a public client cannot leave out PKCE", "no token", (*audit).pkceRequired},
	{"SHAKEDOWN-CODE-REUSE", "a code works once", "400 invalid_grant", (*audit).codeReuse},
	{"SHAKEDOWN-REDIRECT-MATCH", "only the registered redirect URI is used", "an error page, and no redirect", (*audit).redirectMatch},
	{"SHAKEDOWN-ERROR-REPLY", "the token endpoint words its errors as OAuth does", "400 or 401 with a JSON error code", (*audit).errorReply},
	{"SHAKEDOWN-REGISTRATION", "a client can register, with safe redirect URIs only", "a client id, but none for a clear-text URI", (*audit).registration},
	{"SHAKEDOWN-REFRESH", "refreshing works, and rotates a public client's token", "a token that works, and the old refresh token refused", (*audit).refresh},
	{"SHAKEDOWN-REVOCATION", "a revoked token is dead", "a refusal after revoking", (*audit).revocation},
}

type audit struct {
	Options
	ctx       context.Context
	stage     *contract.Stage
	anonymous contract.Observation
	madeUp    string
	*oauth.Discovery
	discoveryErr error

	// client is made on first use, and usual and foreign are the logins that several checks share.
	client         *oauth.Client
	clientErr      error
	callback       *oauth.Callback
	usual, foreign *login
	cleanups       []func()
	// narrow is the exchange of a token with too little scope, if there was one.
	narrow *scenario.Exchange
}

// Run makes every check. It fails only if the server cannot be asked at all.
func Run(ctx context.Context, stage *contract.Stage, options Options) ([]evidence.Check, error) {
	a := &audit{Options: options, ctx: ctx, stage: stage, madeUp: "shakedown-" + rand.Text()}
	defer func() {
		for _, cleanup := range a.cleanups {
			cleanup()
		}
	}()
	if a.anonymous = a.knock(""); a.anonymous.Exchange.Status() == 0 {
		return nil, cmp.Or(a.anonymous.Err, fmt.Errorf("%s gave no HTTP response: %s", stage.Target.URL, a.anonymous.Detail))
	}
	a.Discovery, a.discoveryErr = stage.Web().Discover(ctx, stage.Target.URL, oauth.Bearer(a.anonymous.Exchange.HTTP.Header))
	a.useLabFixtures()
	var results []evidence.Check
	for _, c := range checks {
		observed, passed, err := c.run(a)
		result := evidence.Check{ID: c.id, Title: c.title, Expected: c.expected, Observed: observed, Verdict: evidence.Fail}
		switch {
		case errors.As(err, new(notTested)), errors.As(err, new(*guard.Refusal)):
			result.Verdict, result.Observed = evidence.NotTested, err.Error()
		case err != nil:
			result.Verdict, result.Observed = evidence.Error, err.Error()
		case passed:
			result.Verdict, result.Passed = evidence.Pass, true
		}
		results = append(results, result)
	}
	return append(results, a.ruleChecks()...), ctx.Err()
}

// useLabFixtures supplies the OAuth lab's public client and tokens, which MCPRift's command line takes for
// granted, if the user gave none and a loopback server proves to be that lab. It never allows registration.
func (a *audit) useLabFixtures() {
	const prefix = oauthlab.TokenPrefix
	address, _ := url.Parse(a.Endpoint)
	if a.Tokens != (Tokens{}) || a.ClientID != "" || !guard.Loopback(address.Hostname()) || a.knock(prefix+"valid").Outcome != contract.Allowed {
		return
	}
	// The control has the same shape and must get a 401, or a lax check or an outage would pass for the lab.
	if a.knock(prefix+"vapid").Exchange.Status() != http.StatusUnauthorized {
		return
	}
	if a.OnLab != nil {
		a.OnLab()
	}
	a.Tokens = Tokens{prefix + "valid", prefix + "expired", prefix + "wrong-audience", prefix + "insufficient-scope"}
	a.ClientID = oauthlab.ClientID
	if a.Canary.Target == "" {
		a.Canary = contract.Action{Kind: contract.ToolCall, Target: oauthlab.Tool}
	}
}

// knock makes the protected request with a token, or with none.
func (a *audit) knock(token string) contract.Observation {
	var who contract.Identity
	if token != "" {
		who = contract.Bearer(token)
	}
	if a.Protected.Target != "" {
		return a.stage.Try(who, a.Protected, contract.Denial{})
	}
	v := a.stage.Visit(who)
	defer v.Close()
	_, seen := v.List("tool")
	return seen
}
