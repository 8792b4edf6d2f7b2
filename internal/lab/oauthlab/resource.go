package oauthlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const downstreamCredential = "Bearer lab-downstream-credential"

type requestKey struct{}

// lookup returns what a token grants, or nil.
func (l *Lab) lookup(token, resource string) *grant {
	fixed := &grant{resource: resource, scope: Scope, expires: time.Now().Add(time.Hour)}
	switch token {
	case TokenPrefix + "valid":
	case TokenPrefix + "expired":
		fixed.expires = time.Time{}
	case TokenPrefix + "wrong-audience":
		fixed.resource += "-other"
	case TokenPrefix + "insufficient-scope":
		fixed.scope = "profile"
	default:
		l.mu.Lock()
		defer l.mu.Unlock()
		if issued := l.access[token]; issued != nil || !l.has("any-token") {
			return issued
		}
	}
	return fixed
}

func (l *Lab) protect(w http.ResponseWriter, r *http.Request) {
	header, resource := r.Header.Get("Authorization"), origin(r)+"/mcp"
	if header == "" && l.has("query-token") && r.URL.Query().Has("access_token") {
		header = "Bearer " + r.URL.Query().Get("access_token")
	}
	if header == "" && l.has("session-is-enough") && r.Header.Get(protocol.HeaderSession) != "" {
		header = "Bearer " + TokenPrefix + "valid"
	}
	token, wellFormed := strings.CutPrefix(header, "Bearer ")
	switch g := l.lookup(token, resource); {
	case header == "" && l.has("always-invalid-token"):
		l.refuse(w, r, http.StatusUnauthorized, "invalid_token")
	case header == "":
		l.refuse(w, r, l.status(http.StatusUnauthorized, "missing-token-403", http.StatusForbidden), "")
	case !wellFormed:
		l.refuse(w, r, l.status(http.StatusBadRequest, "malformed-500", http.StatusInternalServerError),
			"invalid_request")
	case g == nil, time.Now().After(g.expires) && !l.has("expired-accepted"), g.resource != resource &&
		!l.has("wrong-audience"):
		l.refuse(w, r, l.status(http.StatusUnauthorized, "invalid-token-500", http.StatusInternalServerError),
			"invalid_token")
	case !slices.Contains(strings.Fields(g.scope), Scope) && !l.has("scope-ignored"):
		l.refuse(w, r, l.status(http.StatusForbidden, "scope-401", http.StatusUnauthorized), "insufficient_scope")
	default:
		l.mcp.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r)))
	}
}

func (l *Lab) status(right int, flaw string, wrong int) int {
	if l.has(flaw) {
		return wrong
	}
	return right
}

func (l *Lab) refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	challenge := `Bearer realm="lab"`
	if code != "" {
		challenge += fmt.Sprintf(", error=%q", code)
	}
	if !l.has("no-oauth", "challenge-no-scope") && (code != "insufficient_scope" || !l.has("scope-unnamed")) {
		challenge += fmt.Sprintf(", scope=%q", Scope)
	}
	if !l.lacksResourceMetadata() && !l.has("challenge-no-link") {
		challenge += fmt.Sprintf(", resource_metadata=%q", origin(r)+oauth.ResourcePath+"/mcp")
	}
	if !l.has("no-challenge") && (code != "invalid_token" || !l.has("bad-token-bare-401")) {
		w.Header().Set("WWW-Authenticate", challenge)
	}
	http.Error(w, http.StatusText(status), status)
}

// callDownstream asks the lab's own downstream API, which reports what credential it was shown.
func (l *Lab) callDownstream(ctx context.Context, _ scenario.Object) scenario.Object {
	incoming, credential := ctx.Value(requestKey{}).(*http.Request), downstreamCredential
	if l.has("token-passthrough") {
		credential = incoming.Header.Get("Authorization")
	}
	response, err := oauth.Web{Timeout: 5 * time.Second}.Do(ctx, http.MethodGet, origin(incoming)+"/downstream",
		http.Header{"Authorization": {credential}}, "")
	if err != nil {
		return scenario.Object{"downstream_authorized": false}
	}
	seen, _ := jsonvalue.Parse(response.Body)
	return jsonvalue.Object(seen)
}

func downstream(w http.ResponseWriter, r *http.Request) {
	own := r.Header.Get("Authorization") == downstreamCredential
	reply(w, http.StatusOK, scenario.Object{"downstream_authorized": own, "client_token_forwarded": !own})
}
