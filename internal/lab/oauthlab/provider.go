package oauthlab

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// grant is what a code or a token stands for.
type grant struct {
	client, resource, scope string
	redirectURI, challenge  string
	expires                 time.Time
}

// sameRedirect compares exactly, but for the port on loopback (RFC 8252).
func sameRedirect(registered, given string) bool {
	portless := func(uri string) string {
		parsed, err := url.Parse(uri)
		if err != nil || !guard.Loopback(parsed.Hostname()) {
			return uri
		}
		parsed.Host = parsed.Hostname()
		return parsed.String()
	}
	return portless(registered) == portless(given)
}

// authorize approves every correct request at once, as if the user had logged in and agreed.
func (l *Lab) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	g := &grant{client: query.Get("client_id"), resource: origin(r) + "/mcp", scope: cmp.Or(query.Get("scope"), Scope),
		redirectURI: query.Get("redirect_uri"), challenge: query.Get("code_challenge")}
	if registered, known := l.redirects[g.client]; !known || !sameRedirect(registered, g.redirectURI) &&
		!l.has("open-redirect") {
		l.fail(w, "invalid_request")
		return
	}
	response := url.Values{"state": {query.Get("state")}, "iss": {origin(r)}}
	switch {
	case query.Get("response_type") != "code":
		response.Set("error", "unsupported_response_type")
	case (g.challenge == "" || query.Get("code_challenge_method") != "S256") && !l.has("pkce-optional"):
		response.Set("error", "invalid_request")
	case cmp.Or(query.Get("resource"), g.resource) != g.resource && !l.has("resource-ignored"):
		response.Set("error", "invalid_target")
	default:
		response.Set("code", rand.Text())
		l.codes[response.Get("code")] = g
	}
	w.Header().Set("Location", g.redirectURI+"?"+response.Encode())
	w.WriteHeader(http.StatusFound)
}

func (l *Lab) fail(w http.ResponseWriter, code string) {
	if code == "unsupported_grant_type" && l.has("bare-errors") {
		http.Error(w, "something went wrong", http.StatusInternalServerError)
		return
	}
	reply(w, http.StatusBadRequest, scenario.Object{"error": code})
}

func (l *Lab) token(w http.ResponseWriter, r *http.Request) {
	field := r.PostFormValue
	switch field("grant_type") {
	case "authorization_code":
		g := l.codes[field("code")]
		issued := g != nil && g.client == field("client_id") && g.redirectURI == field("redirect_uri")
		verified := func() bool { return g.challenge == "" || g.challenge == oauth.S256(field("code_verifier")) }
		if !issued || !verified() && !l.has("pkce-ignored") {
			l.fail(w, "invalid_grant")
			return
		}
		if !l.has("code-reuse") {
			delete(l.codes, field("code"))
		}
		l.issue(w, *g, rand.Text())
	case "refresh_token":
		g, next := l.refresh[field("refresh_token")], field("refresh_token")
		if g == nil || g.client != field("client_id") {
			l.fail(w, "invalid_grant")
			return
		}
		if !l.has("refresh-not-rotated") {
			delete(l.refresh, next)
			next = rand.Text()
		}
		l.issue(w, *g, next)
	case "client_credentials":
		if id, secret, _ := r.BasicAuth(); id != ServiceID || secret != ServiceSecret {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			reply(w, http.StatusUnauthorized, scenario.Object{"error": "invalid_client"})
			return
		}
		l.issue(w, grant{client: ServiceID, resource: cmp.Or(field("resource"), origin(r)+"/mcp"),
			scope: cmp.Or(field("scope"), Scope)}, "")
	default:
		l.fail(w, "unsupported_grant_type")
	}
}

func (l *Lab) issue(w http.ResponseWriter, g grant, refresh string) {
	access := rand.Text()
	g.expires, l.access[access] = time.Now().Add(l.Lifetime), &g
	tokens := scenario.Object{"access_token": access, "token_type": "Bearer", "expires_in": l.Lifetime.Seconds(),
		"scope": g.scope}
	if refresh != "" {
		tokens["refresh_token"], l.refresh[refresh] = refresh, &g
	}
	reply(w, http.StatusOK, tokens)
}

func (l *Lab) register(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<16))
	metadata, _ := jsonvalue.Parse(body)
	uris := jsonvalue.Array(metadata, "redirect_uris")
	if len(uris) != 1 || oauth.CheckPrivate(jsonvalue.String(uris[0])) != nil && !l.has("any-redirect-registered") {
		l.fail(w, "invalid_redirect_uri")
		return
	}
	id := rand.Text()
	l.redirects[id] = jsonvalue.String(uris[0])
	reply(w, http.StatusCreated,
		scenario.Object{"client_id": id, "redirect_uris": uris, "token_endpoint_auth_method": "none"})
}

func (l *Lab) revoke(_ http.ResponseWriter, r *http.Request) {
	if !l.has("revocation-ignored") {
		delete(l.refresh, r.PostFormValue("token"))
		delete(l.access, r.PostFormValue("token"))
	}
}
