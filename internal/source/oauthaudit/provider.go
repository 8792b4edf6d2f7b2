package oauthaudit

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
)

// elsewhere is a redirect URI that nobody registered, on a host that cannot exist.
const elsewhere = "http://shakedown.invalid/callback"

func (a *audit) providerMetadata() (string, bool, error) {
	switch d := a.Provider; {
	case d.Missing():
		return "no metadata", false, nil
	case d.Value == nil:
		return "", false, a.unreadable(d)
	case !a.IssuerMatches():
		return "metadata of another issuer", false, nil
	case d.Text("authorization_endpoint") == "" || d.Text("token_endpoint") == "":
		return "metadata that lacks an endpoint", false, nil
	case !slices.Contains(d.List("code_challenge_methods_supported"), "S256"):
		return "metadata without S256", false, nil
	}
	return "HTTP 200", true, nil
}

// audiences returns those that a JWT names, unverified; nil for an opaque token.
func audiences(token string) (named []string) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		claims, _ := jsonvalue.Parse(payload)
		for _, audience := range append(jsonvalue.Array(claims, "aud"), jsonvalue.Get(claims, "aud")) {
			if text, ok := audience.(string); ok {
				named = append(named, text)
			}
		}
	}
	return named
}

// boundElsewhere says whether a token visibly names audiences, and shares none with a token for this server.
func (a *audit) boundElsewhere(token string) bool {
	named := audiences(token)
	return named != nil && a.control() == nil && !slices.ContainsFunc(named, func(audience string) bool {
		return oauth.Covers(audience, a.Endpoint) || slices.Contains(audiences(a.usualLogin().token()), audience)
	})
}

// resourceIgnored says whether asking for a resource that does not exist gave a token for this server.
func (a *audit) resourceIgnored() (bool, error) {
	token := a.foreignLogin().token()
	if token == "" || a.boundElsewhere(token) {
		return false, a.foreignLogin().err
	}
	_, works, err := a.accepts(token)
	return works, err
}

func (a *audit) foreignResource() (string, bool, error) {
	if err := a.control(); err != nil {
		return "", false, err
	}
	switch l := a.foreignLogin(); {
	case l.err != nil:
		return "", false, l.err
	case l.reply == nil:
		return l.outcome(), l.response.Get("error") == "invalid_target" &&
			l.response.Get("state") == l.attempt.State, nil
	case l.token() == "":
		return l.outcome(), l.reply.Text("error") == "invalid_target", nil
	}
	ignored, err := a.resourceIgnored()
	if ignored || err != nil {
		return "a token that this server accepts", false, err
	}
	return "a token for that resource alone", true, nil
}

func invalidGrant(reply *oauth.Reply, err error) (string, bool, error) {
	switch {
	case err != nil:
		return "", false, err
	case reply.AccessToken() != "":
		return "a token", false, nil
	}
	return reply.String(), reply.Status == http.StatusBadRequest && reply.Text("error") == "invalid_grant", nil
}

// wrongVerifier uses a code of its own, since a provider may burn one after a bad attempt.
func (a *audit) wrongVerifier() (string, bool, error) {
	if err := a.control(); err != nil {
		return "", false, err
	}
	l := a.authorize(a.begin(nil, nil))
	if l.code == "" {
		return "", false, l.lack("a code")
	}
	return invalidGrant(l.client.Redeem(a.ctx, l.code, l.client.NewAttempt().Verifier))
}

func (a *audit) rightVerifier() (string, bool, error) {
	l := a.usualLogin()
	if l.err != nil || l.token() == "" {
		return l.outcome(), false, l.err
	}
	return a.accepts(l.token())
}

func (a *audit) pkceRequired() (string, bool, error) {
	if err := a.control(); err != nil {
		return "", false, err
	}
	if a.client.Secret != "" {
		return "", false, notTested("it needs a public client, and this one has a secret")
	}
	l := a.authorize(a.begin(nil, func(query url.Values) {
		query.Del("code_challenge")
		query.Del("code_challenge_method")
	}))
	if l.code != "" {
		l.reply, l.err = l.client.Grant(a.ctx, "authorization_code",
			url.Values{"code": {l.code}, "redirect_uri": {l.client.RedirectURI}})
	}
	if l.token() != "" {
		return "a token", false, nil
	}
	if l.reply != nil && l.reply.Status == http.StatusInternalServerError {
		return "", false, noRefusal(l.reply.Status)
	}
	return l.outcome(), true, l.err
}

// codeReuse logs in afresh, since a provider should revoke what a reused code gave.
func (a *audit) codeReuse() (string, bool, error) {
	l := a.logIn(nil, nil)
	if l.token() == "" {
		return "", false, l.lack("a login that works")
	}
	return invalidGrant(l.client.Redeem(a.ctx, l.code, l.attempt.Verifier))
}

// redirectMatch stays out of the browser, which would follow the redirect.
func (a *audit) redirectMatch() (string, bool, error) {
	if err := a.control(); err != nil {
		return "", false, err
	}
	var l *login
	for _, uri := range []string{elsewhere, a.client.RedirectURI + "/shakedown"} {
		l = a.begin(func(c *oauth.Client) { c.RedirectURI = uri }, nil)
		a.follow(l)
		if l.response != nil {
			return "a redirect to a URI that was not registered", false, nil
		} else if l.err == needsPerson { //nolint:errorlint // follow sets it bare
			return "", false, notTested("the provider showed a page, and may check the URI only after a login")
		} else if l.err != nil {
			break
		}
	}
	return l.outcome(), true, l.err
}

func (a *audit) errorReply() (string, bool, error) {
	if err := a.needProvider(); err != nil {
		return "", false, err
	}
	client := a.client
	if client == nil {
		client = a.newClient("")
		client.ID = a.madeUp
	}
	reply, err := client.Grant(a.ctx, "shakedown_no_such_grant", url.Values{})
	if err != nil {
		return "", false, err
	}
	return reply.String(), (reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnauthorized) &&
		reply.Text("error") != "", nil
}

func (a *audit) registration() (string, bool, error) {
	switch err := a.needProvider(); {
	case err != nil:
		return "", false, err
	case a.Provider.Text("registration_endpoint") == "":
		return "", false, notTested("the provider offers no dynamic registration")
	case !a.Register:
		return "", false, notTested("it creates clients at the provider; allow that with --register")
	}
	good, bad := a.newClient(cmp.Or(a.RedirectURI, oauth.DefaultRedirectURI)), a.newClient(elsewhere)
	reply, err := a.register(good)
	switch {
	case err != nil:
		return "", false, err
	case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
		return "", false, notTested("registration needs an initial access token")
	case good.ID == "":
		return reply.String(), false, nil
	}
	refusal, err := a.register(bad)
	if bad.ID != "" || err != nil {
		return "a client that redirects to another host without TLS", false, err
	} else if refusal.Status == http.StatusInternalServerError {
		return "", false, noRefusal(refusal.Status)
	}
	return reply.String(), true, nil
}

func (a *audit) refresh() (string, bool, error) {
	l := a.logIn(nil, nil)
	if l.token() == "" {
		return "", false, l.lack("a login that works")
	}
	old := l.reply.Text("refresh_token")
	if old == "" {
		return "", false, notTested("the provider issued no refresh token")
	}
	next, err := l.client.Refresh(a.ctx, old)
	if err != nil {
		return "", false, err
	} else if next.AccessToken() == "" {
		return next.String(), false, nil
	}
	observed, works, err := a.accepts(next.AccessToken())
	if !works || l.client.Secret != "" {
		return observed, works, err
	}
	if cmp.Or(next.Text("refresh_token"), old) == old {
		return "the same refresh token again", false, nil
	}
	// A provider may forgive a retry until the new token has been used.
	if _, err := l.client.Refresh(a.ctx, next.Text("refresh_token")); err != nil {
		return "", false, err
	}
	return invalidGrant(l.client.Refresh(a.ctx, old))
}

func (a *audit) revocation() (string, bool, error) {
	if a.discoveryErr == nil && a.Provider.Text("revocation_endpoint") == "" {
		return "", false, notTested("the provider offers no revocation")
	}
	l := a.logIn(nil, nil)
	if l.token() == "" {
		return "", false, l.lack("a login that works")
	}
	refresh := l.reply.Text("refresh_token")
	if refresh == "" && audiences(l.token()) != nil {
		return "", false, notTested("it needs a refresh token, since a signed access token may outlive its revocation")
	}
	reply, err := l.client.Post(a.ctx, "revocation_endpoint", url.Values{"token": {cmp.Or(refresh, l.token())}})
	switch {
	case err != nil:
		return "", false, err
	case reply.Status/100 != 2:
		return "revoking got " + reply.String(), false, nil
	case refresh == "":
		return a.refuses(l.token(), http.StatusUnauthorized, "invalid_token")
	}
	return invalidGrant(l.client.Refresh(a.ctx, refresh))
}
