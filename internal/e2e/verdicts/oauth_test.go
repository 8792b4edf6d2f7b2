//go:build linux

package verdicts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
)

const token = "the-right-token"

// provider is a protected server and its own OAuth provider, which logs in whoever asks.
type provider struct {
	// endpoint is the server's path and query. Its metadata is only where RFC 9728 puts it for that.
	endpoint string
	// strict says that a client gets only the scopes that it registered.
	strict bool

	sync.Mutex
	registered []string
	bearers    []string
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Lock()
	defer p.Unlock()
	origin := "http://" + r.Host
	switch path := r.URL.Path; {
	case r.URL.RequestURI() == "/.well-known/oauth-protected-resource"+p.endpoint:
		reply(w, http.StatusOK, fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q],"scopes_supported":["notes"]}`,
			origin+p.endpoint, origin+"/id"))
	case path == "/.well-known/oauth-authorization-server/id":
		reply(w, http.StatusOK, strings.ReplaceAll(`{"issuer":"@","authorization_endpoint":"@/authorize",
			"token_endpoint":"@/token","registration_endpoint":"@/register","response_types_supported":["code"],
			"code_challenge_methods_supported":["S256"]}`, "@", origin+"/id"))
	case path == "/id/register":
		var client struct{ Scope string }
		_ = json.NewDecoder(r.Body).Decode(&client)
		p.registered = append(p.registered, client.Scope)
		reply(w, http.StatusCreated, `{"client_id":"made"}`)
	case path == "/id/authorize":
		p.authorize(w, r)
	case path == "/id/token" && r.FormValue("resource") == origin+p.endpoint:
		reply(w, http.StatusOK, `{"token_type":"Bearer","access_token":"`+token+`"}`)
	case path == "/id/token":
		reply(w, http.StatusBadRequest, `{"error":"invalid_target"}`)
	case !strings.HasPrefix(path, "/mcp"):
		http.NotFound(w, r)
	case r.Header.Get("Authorization") == "Bearer "+token:
		(&script{tools: tool("protected_tool", "", "")}).ServeHTTP(w, r)
	default:
		p.bearers = append(p.bearers, r.Header.Get("Authorization"))
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (p *provider) authorize(w http.ResponseWriter, r *http.Request) {
	back := r.FormValue("redirect_uri")
	if !strings.HasPrefix(back, "http://127.0.0.1") {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	answer := url.Values{"state": {r.FormValue("state")}, "code": {"a-code"}}
	if p.strict && r.FormValue("scope") != strings.Join(p.registered, " ") {
		answer = url.Values{"state": answer["state"], "error": {"invalid_scope"}}
	}
	http.Redirect(w, r, back+"?"+answer.Encode(), http.StatusFound)
}

func TestOAuthGetsAToken(t *testing.T) {
	t.Parallel()
	for name, p := range map[string]*provider{
		"only for a registered scope":         {endpoint: "/mcp", strict: true},
		"for a resource that ends in a slash": {endpoint: "/mcp/"},
		"for a resource with a query":         {endpoint: "/mcp?tenant=a"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			output := h.expect(0, h.command("inspect --oauth --url", listening(t, p)+p.endpoint))
			if !strings.Contains(output, "protected_tool") {
				t.Errorf("the tool is not listed:\n%s", output)
			}
		})
	}
}

// audit runs oauth-test, and leaves the provider to be looked at.
func (h *home) audit(flags string) *provider {
	p := &provider{endpoint: "/mcp"}
	h.env = append(h.env, "TOKEN="+token)
	output, _ := h.command("auth oauth-test "+flags, listening(h.T, p)+p.endpoint).CombinedOutput()
	p.Lock()
	defer p.Unlock()
	if !strings.Contains(string(output), "SHAKEDOWN-REGISTRATION") {
		h.Fatalf("the checks were not made:\n%s", output)
	}
	return p
}

func TestTheLabsTokenGoesToNoOtherServer(t *testing.T) {
	if sent := strings.Join(newHome(t).audit("").bearers, " "); strings.Contains(sent, "mcprift") {
		t.Errorf("the server got %s", strings.Join(strings.Fields(sent), " "))
	}
}
