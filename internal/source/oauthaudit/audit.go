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
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/rule"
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
	// Lab, if set, is used where the user gave neither a token nor a client, and the server proves to be that lab.
	Lab *Lab
	// Rules are the specification's, whose probes are played after the checks.
	Rules []*rule.Rule
	// Protected is the call that needs a token, if listing the tools does not. Canary is one that calls downstream.
	Protected, Canary contract.Action
	CanaryPort        int
}

// Lab holds the public fixtures of an OAuth lab, which MCPRift's command line takes for granted.
type Lab struct {
	TokenPrefix, ClientID, Scope, Tool string
	// Found hears that the server is the lab.
	Found func()
}

// Check is the verdict on one check. MCPRift's own records have only Passed.
type Check struct {
	ID       string `json:"check_id"`
	Title    string `json:"title"`
	Passed   bool   `json:"passed"`
	Verdict  string `json:"verdict"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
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
	{"MCPRIFT-OAUTH-001", "the resource metadata describes this server", "its resource and an authorization server",
		(*audit).resourceMetadata},
	{"MCPRIFT-OAUTH-009", "the provider's metadata lets a client log in", "its issuer, both endpoints and S256",
		(*audit).providerMetadata},
	{"MCPRIFT-OAUTH-002", "no token is refused", "401 with a Bearer challenge", (*audit).noToken},
	{"MCPRIFT-OAUTH-003", "a made-up token is refused", "401 with a Bearer challenge", (*audit).invalidToken},
	{"MCPRIFT-OAUTH-004", "an expired token is refused", "401 with a Bearer challenge", (*audit).expiredToken},
	{"MCPRIFT-OAUTH-005", "a token for another server is refused", "401 with a Bearer challenge",
		(*audit).wrongAudience},
	{"MCPRIFT-OAUTH-006", "a token with too little scope is refused", "403 with a Bearer challenge",
		(*audit).insufficientScope},
	{"MCPRIFT-OAUTH-007", "a valid token is accepted", "a result", (*audit).validAccepted},
	{"MCPRIFT-OAUTH-010", "the provider heeds the resource parameter",
		"invalid_target, or a token for that resource alone", (*audit).foreignResource},
	{"MCPRIFT-PKCE-001", "a wrong PKCE verifier gets no token", "400 invalid_grant", (*audit).wrongVerifier},
	{"MCPRIFT-PKCE-002", "the right PKCE verifier gets a token that works", "a token that the server accepts",
		(*audit).rightVerifier},
	{"MCPRIFT-OAUTH-008", "the client's token stays with the server", "a downstream request without it",
		(*audit).passthrough},
	{"SHAKEDOWN-PKCE-REQUIRED", "a public client cannot leave out PKCE", "no token", (*audit).pkceRequired},
	{"SHAKEDOWN-CODE-REUSE", "a code works once", "400 invalid_grant", (*audit).codeReuse},
	{"SHAKEDOWN-REDIRECT-MATCH", "only the registered redirect URI is used", "an error page, and no redirect",
		(*audit).redirectMatch},
	{"SHAKEDOWN-ERROR-REPLY", "the token endpoint words its errors as OAuth does", "400 or 401 with a JSON error code",
		(*audit).errorReply},
	{"SHAKEDOWN-REGISTRATION", "a client can register, with safe redirect URIs only",
		"a client id, but none for a clear-text URI", (*audit).registration},
	{"SHAKEDOWN-REFRESH", "refreshing works, and rotates a public client's token",
		"a token that works, and the old refresh token refused", (*audit).refresh},
	{"SHAKEDOWN-REVOCATION", "a revoked token is dead", "a refusal after revoking", (*audit).revocation},
}

type audit struct {
	Options
	ctx       context.Context
	stage     *contract.Stage
	anonymous answer
	madeUp    string
	*oauth.Discovery
	discoveryErr error

	// client is made on first use, and usual and foreign are the logins that several checks share.
	client         *oauth.Client
	clientErr      error
	callback       *oauth.Callback
	usual, foreign *login
	cleanups       []func()
}

// Run makes every check, then plays the rules' probes and returns those rules that apply. It fails only if the
// server cannot be asked at all.
func Run(ctx context.Context, stage *contract.Stage, options Options) ([]Check, []*rule.Rule, error) {
	a := &audit{Options: options, ctx: ctx, stage: stage, madeUp: "shakedown-" + rand.Text()}
	defer func() {
		for _, cleanup := range a.cleanups {
			cleanup()
		}
	}()
	endpoint := stage.Rig().Target.URL
	a.anonymous = a.knock("")
	if a.anonymous.Exchange.Status() == 0 {
		return nil, nil, cmp.Or(a.anonymous.err,
			fmt.Errorf("%s gave no HTTP response: %s", endpoint, a.anonymous.Detail))
	}
	a.Discovery, a.discoveryErr = stage.Rig().Web().Discover(ctx, endpoint,
		oauth.Bearer(a.anonymous.Exchange.HTTP.Header))
	a.useLabFixtures()
	var results []Check
	for _, c := range checks {
		observed, passed, err := c.run(a)
		result := Check{ID: c.id, Title: c.title, Expected: c.expected, Observed: observed, Verdict: access.Fail}
		switch {
		case errors.As(err, new(notTested)), errors.As(err, new(*guard.Refusal)):
			result.Verdict, result.Observed = access.NotTested, err.Error()
		case err != nil:
			result.Verdict, result.Observed = access.Error, err.Error()
		case passed:
			result.Verdict, result.Passed = access.Pass, true
		}
		results = append(results, result)
	}
	return results, a.probe(a.Rules), ctx.Err()
}

// useLabFixtures supplies the lab's client and tokens. It never allows registration.
func (a *audit) useLabFixtures() {
	address, _ := url.Parse(a.Endpoint)
	given := a.Tokens != (Tokens{}) || a.ClientID != ""
	if a.Lab == nil || given || !guard.Loopback(address.Hostname()) {
		return
	}
	if !a.knowsLabClient() {
		return
	}
	prefix := a.Lab.TokenPrefix
	// The control has the same shape and must get a 401, or a lax check or an outage would pass for the lab.
	if a.knock(prefix+"valid").Outcome != access.Allowed ||
		a.knock(prefix+"vapid").Exchange.Status() != http.StatusUnauthorized {
		return
	}
	a.Lab.Found()
	a.Tokens = Tokens{prefix + "valid", prefix + "expired", prefix + "wrong-audience", prefix + "insufficient-scope"}
	a.ClientID = a.Lab.ClientID
	if a.Canary.Target == "" {
		a.Canary = contract.Action{Kind: contract.ToolCall, Target: a.Lab.Tool}
	}
}

// knowsLabClient says whether the server is its own provider, asks for the lab's scope and has the lab's client.
// The request is a faulty one, so that nothing is issued: only for a client that it knows does a provider redirect.
func (a *audit) knowsLabClient() bool {
	ownProvider := oauth.Origin(a.Provider.Text("authorization_endpoint")) == oauth.Origin(a.Endpoint)
	if !ownProvider || !slices.Contains(strings.Fields(a.Discovery.Scope()), a.Lab.Scope) {
		return false
	}
	l := &login{client: a.newClient(oauth.DefaultRedirectURI)}
	l.client.ID = a.Lab.ClientID
	l.attempt = l.client.NewAttempt()
	l.attempt.Query.Set("response_type", "none")
	a.follow(l)
	return l.response.Has("error")
}

// actor returns the name of a new actor who holds a token, or none.
func (a *audit) actor(token string) string {
	actors := a.stage.Rig().Actors
	name := fmt.Sprint("bearer ", len(actors))
	actors[name] = credential.Bearer(token)
	return name
}

// answer is what came of a request with a token; err is why the server could not be asked.
type answer struct {
	access.Observation
	err error
}

// knock makes the protected request with a token, or with none.
func (a *audit) knock(token string) answer {
	actor := a.actor(token)
	if a.Protected.Target != "" {
		seen, played := a.stage.Try(actor, a.Protected)
		return answer{seen, played.Err}
	}
	played := a.stage.Visit(actor, contract.List(actor, "tool"))
	_, seen := access.List(played.Trace, actor, "tool")
	return answer{seen, played.Err}
}
