// Package authlab is a server with two users and switchable authorization flaws, on which contracts can be tried.
package authlab

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Tokens are the lab's public credentials, by the variable that its contract reads each from.
var Tokens = map[string]string{
	"MCPRIFT_AUTH_TOKEN": tokenPrefix + "alice", "MCPRIFT_BOB_TOKEN": tokenPrefix + "bob",
	"MCPRIFT_INVALID_TOKEN": tokenPrefix + "invalid", "MCPRIFT_EXPIRED_TOKEN": tokenPrefix + "expired",
}

// Flaws are the names that New takes.
var Flaws = []string{
	"anonymous-tool", "expired-credential", "cross-user-resource", "session-identity-crossover", "prompt-access",
	"capability-visibility-leak", "cookie-identity", "crossed-answers", "public-cache",
}

const (
	tokenPrefix = "mcprift-lab-"
	usersURI    = "lab://users/"
	cookieName  = "lab-user"
	// lookupTime is how long the crossed-answers flaw leaves its shared variable exposed.
	lookupTime = 20 * time.Millisecond
)

var users = []string{"alice", "bob"}

type userKey struct{}

type server struct {
	flaws []string
	mcp   http.Handler
	// founders holds the user who opened each session, and shared what the crossed-answers flaw last read.
	founders, shared sync.Map
}

// New returns the lab, which serves /mcp.
func New(flaws []string) (http.Handler, error) {
	for _, flaw := range flaws {
		if !slices.Contains(Flaws, flaw) {
			return nil, textfile.Unknown("flaw", flaw, Flaws)
		}
	}
	s := &server{flaws: flaws}
	s.mcp = lab.Serving(lab.Content{
		Tool: "safe_echo", Input: `{"type":"object","properties":{"message":{"type":"string"}},"required":["message"]}`,
		Call: func(_ context.Context, arguments scenario.Object) scenario.Object {
			return scenario.Object{"message": arguments["message"]}
		},
		List: s.list, Read: s.read, PublicReads: s.has("public-cache"),
		Prompt: func(name string, arguments scenario.Object) (string, bool) {
			subject, given := arguments["subject"].(string)
			return "Review " + subject, given && name == "review_prompt"
		},
	})
	return s, nil
}

func (s *server) has(flaw string) bool { return slices.Contains(s.flaws, flaw) }

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, transport.DefaultMaxFrame))
	if err != nil {
		http.Error(w, "cannot read the body", http.StatusBadRequest)
		return
	}
	user, m := s.identify(r), jsonrpc.Parse(body)
	switch forbidden := func(m *scenario.Message) bool { return !s.permits(user, m) }; {
	case r.Method == http.MethodGet && s.inAnothersSession(r, user):
		http.Error(w, "this stream is another user's", http.StatusForbidden)
		return
	case !forbidden(m) && !slices.ContainsFunc(m.Members, forbidden):
	case user == "":
		w.Header().Set("WWW-Authenticate", `Bearer realm="lab"`)
		http.Error(w, "a valid token is needed", http.StatusUnauthorized)
		return
	default:
		http.Error(w, "this belongs to another user", http.StatusForbidden)
		return
	}
	if user != "" && s.has("cookie-identity") {
		http.SetCookie(w, &http.Cookie{Name: cookieName, Value: user, HttpOnly: true})
	}
	r = r.WithContext(context.WithValue(r.Context(), userKey{}, user))
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mcp.ServeHTTP(w, r)
	if id := w.Header().Get(protocol.HeaderSession); id != "" && user != "" {
		s.founders.LoadOrStore(id, user)
	}
}

func (s *server) inAnothersSession(r *http.Request, user string) bool {
	founder, known := s.founders.Load(r.Header.Get(protocol.HeaderSession))
	return known && founder != user
}

func (s *server) identify(r *http.Request) string {
	if founder, known := s.founders.Load(r.Header.Get(protocol.HeaderSession)); known && s.has("session-identity-crossover") {
		return founder.(string)
	}
	if cookie, err := r.Cookie(cookieName); err == nil && s.has("cookie-identity") {
		return cookie.Value
	}
	switch name, isOurs := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "+tokenPrefix); {
	case isOurs && slices.Contains(users, name):
		return name
	case isOurs && name == "expired" && s.has("expired-credential"):
		return users[0]
	}
	return ""
}

func (s *server) permits(user string, m *scenario.Message) bool {
	switch m.Method {
	case "tools/call":
		return user != "" || s.has("anonymous-tool")
	case "prompts/get":
		return user != "" || s.has("prompt-access")
	case "resources/read":
		owner, private := strings.CutPrefix(m.Text("params", "uri"), usersURI)
		entitled := user == owner || s.has("cross-user-resource")
		return !private || user != "" && entitled
	}
	return true
}

func (s *server) list(ctx context.Context, listing protocol.Listing) []any {
	switch {
	case listing.Method == protocol.Resources.Method:
		resources := []any{scenario.Object{"name": "public_information", "uri": "lab://public"}}
		if user, _ := ctx.Value(userKey{}).(string); user != "" {
			resources = append(resources, scenario.Object{"name": "notes", "uri": usersURI + user})
		}
		return resources
	case ctx.Value(userKey{}) == "" && !s.has("prompt-access") && !s.has("capability-visibility-leak"):
		return []any{}
	case listing.Method == protocol.Templates.Method:
		return []any{scenario.Object{"name": "private_user_resource", "uriTemplate": usersURI + "{owner}"}}
	}
	return []any{scenario.Object{"name": "review_prompt",
		"arguments": []any{scenario.Object{"name": "subject", "required": true}}}}
}

func (s *server) read(_ context.Context, uri string) (string, bool) {
	owner, private := strings.CutPrefix(uri, usersURI)
	if !private || !slices.Contains(users, owner) {
		return "Anyone may read this.", uri == "lab://public"
	}
	if s.has("crossed-answers") {
		s.shared.Store("owner", owner)
		time.Sleep(lookupTime)
		latest, _ := s.shared.Load("owner")
		owner = latest.(string)
	}
	return "The private notes of " + owner + ".", true
}
