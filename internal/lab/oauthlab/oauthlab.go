// Package oauthlab is a protected server and its OAuth provider on one origin, with switchable flaws.
package oauthlab

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The lab's public fixtures. Its tokens are TokenPrefix plus valid, expired, wrong-audience or insufficient-scope.
const (
	TokenPrefix   = "mcprift-oauth-"
	Scope         = "mcp:access"
	ClientID      = "mcprift-oauth-lab-client"
	ServiceID     = "lab-service"
	ServiceSecret = "lab-service-secret"
	Tool          = "downstream_probe"
)

// Flaws maps each name that New takes to the rule that catches it; "" where only `auth oauth-test` can.
var Flaws = map[string]string{
	"wrong-audience": "", "token-passthrough": "", "expired-accepted": "", "scope-ignored": "", "resource-ignored": "",
	"pkce-ignored": "", "pkce-optional": "", "code-reuse": "", "open-redirect": "", "bare-errors": "",
	"refresh-not-rotated": "", "revocation-ignored": "", "any-redirect-registered": "",

	"no-oauth":             "auth.follows-framework",
	"missing-token-403":    "auth.missing-token-401",
	"session-is-enough":    "auth.missing-token-401",
	"any-token":            "auth.invalid-token-401",
	"invalid-token-500":    "auth.invalid-token-401",
	"no-challenge":         "auth.challenge-header",
	"bad-token-bare-401":   "auth.challenge-on-bad-token",
	"always-invalid-token": "auth.challenge-error-code",
	"query-token":          "auth.query-token-ignored",
	"scope-401":            "auth.insufficient-permission-403",
	"scope-unnamed":        "auth.insufficient-scope-challenge",
	"malformed-500":        "auth.malformed-400",
	"metadata-broken-link": "auth.resource-metadata-served",
	"metadata-foreign":     "auth.resource-metadata-matches",
	"metadata-no-servers":  "auth.resource-metadata-lists-servers",
	"challenge-no-link":    "auth.challenge-points-to-metadata",
	"metadata-absent":      "auth.metadata-discoverable",
	"challenge-no-scope":   "auth.challenge-scope",
	"offline-access":       "auth.no-offline-access-scope",
	"trailing-slash":       "auth.resource-no-trailing-slash",
	"defaults-only":        "auth.as-metadata-advised",
	"provider-under-path":  "auth.as-metadata-at-root",
	"no-endpoints":         "auth.as-default-endpoints",
	"openid-only":          "auth.as-metadata-rfc8414",
	"provider-absent":      "auth.as-metadata-either",
	"provider-incomplete":  "auth.as-metadata-fields",
	"issuer-mismatch":      "auth.as-issuer-matches",
	"cleartext-endpoint":   "auth.as-https",
	"pkce-unlisted":        "auth.as-oidc-lists-pkce",
	"no-registration":      "auth.as-dynamic-registration",
	"no-client-documents":  "auth.as-client-id-documents",
	"no-iss":               "auth.as-iss-in-response",
}

// Lab serves /mcp, the provider's endpoints and the metadata of both.
type Lab struct {
	http.ServeMux
	// Lifetime is that of the access tokens that the provider issues.
	Lifetime time.Duration

	flaws []string
	mcp   http.Handler

	mu sync.Mutex
	// redirects holds each public client's redirect URI.
	redirects              map[string]string
	codes, access, refresh map[string]*grant
}

// New builds the lab.
func New(flaws []string) (*Lab, error) {
	for _, flaw := range flaws {
		if _, known := Flaws[flaw]; !known {
			return nil, textfile.Unknown("flaw", flaw, slices.Sorted(maps.Keys(Flaws)))
		}
	}
	l := &Lab{Lifetime: time.Hour, flaws: flaws, redirects: map[string]string{ClientID: oauth.DefaultRedirectURI},
		codes: map[string]*grant{}, access: map[string]*grant{}, refresh: map[string]*grant{}}
	l.mcp = lab.Serving(lab.Content{Tool: Tool, Input: `{"type":"object"}`, Call: l.callDownstream})
	l.HandleFunc("/mcp", l.protect)
	l.HandleFunc("GET /downstream", downstream)
	if !l.has("no-oauth", "no-endpoints") {
		l.HandleFunc("GET /authorize", l.locked(l.authorize))
		l.HandleFunc("POST /token", l.locked(l.token))
		l.HandleFunc("POST /register", l.locked(l.register))
		l.HandleFunc("POST /revoke", l.locked(l.revoke))
	}
	if !l.lacksResourceMetadata() && !l.has("metadata-broken-link") {
		l.HandleFunc("GET "+oauth.ResourcePath+"/mcp", l.resourceMetadata)
	}
	switch {
	case l.has("openid-only"):
		l.HandleFunc("GET "+oauth.OpenIDPath, l.providerMetadata)
	case l.has("provider-under-path"):
		l.HandleFunc("GET /mcp"+oauth.ProviderPath, l.providerMetadata)
	case !l.has("no-oauth", "provider-absent", "defaults-only", "no-endpoints"):
		l.HandleFunc("GET "+oauth.ProviderPath, l.providerMetadata)
	}
	return l, nil
}

// has says whether any of these flaws is on.
func (l *Lab) has(flaws ...string) bool {
	return slices.ContainsFunc(flaws, func(flaw string) bool { return slices.Contains(l.flaws, flaw) })
}

func (l *Lab) lacksResourceMetadata() bool {
	return l.has("no-oauth", "metadata-absent", "defaults-only", "provider-under-path", "no-endpoints")
}

func (l *Lab) locked(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		defer l.mu.Unlock()
		handle(w, r)
	}
}

// origin is the address that the request arrived at, which no header can change.
func origin(r *http.Request) string {
	return "http://" + r.Context().Value(http.LocalAddrContextKey).(interface{ String() string }).String()
}

func reply(w http.ResponseWriter, status int, value scenario.Object) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(jsonvalue.Encode(value))
}

// change is what a flaw does to a member of a document; nil removes it.
type change struct {
	flaw, member string
	value        any
}

func (l *Lab) publish(w http.ResponseWriter, document scenario.Object, changes ...change) {
	for _, c := range changes {
		if l.has(c.flaw) {
			document[c.member] = c.value
			if c.value == nil {
				delete(document, c.member)
			}
		}
	}
	reply(w, http.StatusOK, document)
}

func (l *Lab) resourceMetadata(w http.ResponseWriter, r *http.Request) {
	base := origin(r)
	l.publish(w, scenario.Object{"resource": base + "/mcp", "authorization_servers": []any{base},
		"scopes_supported": []any{Scope}},
		change{"metadata-foreign", "resource", base + "/other"},
		change{"trailing-slash", "resource", base + "/mcp/"},
		change{"metadata-no-servers", "authorization_servers", []any{}},
		change{"offline-access", "scopes_supported", []any{Scope, "offline_access"}})
}

func (l *Lab) providerMetadata(w http.ResponseWriter, r *http.Request) {
	base := origin(r)
	l.publish(w, scenario.Object{
		"issuer": base, "authorization_endpoint": base + "/authorize", "token_endpoint": base + "/token",
		"registration_endpoint": base + "/register", "revocation_endpoint": base + "/revoke",
		"response_types_supported": []any{"code"}, "code_challenge_methods_supported": []any{"S256"},
		"grant_types_supported":                 []any{"authorization_code", "refresh_token", "client_credentials"},
		"token_endpoint_auth_methods_supported": []any{"none", "client_secret_basic"},
		"client_id_metadata_document_supported": true, "authorization_response_iss_parameter_supported": true},
		change{"provider-incomplete", "response_types_supported", nil},
		change{"issuer-mismatch", "issuer", base + "/other"},
		change{"cleartext-endpoint", "introspection_endpoint", "http://provider.invalid/introspect"},
		change{"pkce-unlisted", "code_challenge_methods_supported", nil},
		change{"no-registration", "registration_endpoint", nil},
		change{"no-client-documents", "client_id_metadata_document_supported", nil},
		change{"no-iss", "authorization_response_iss_parameter_supported", nil})
}
