package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// renewEarly is how long before its end a token is replaced; one that is short-lived goes at half-time.
const renewEarly = time.Minute

// token is an access token that is fetched when first needed, and again before it expires.
type token struct {
	scheme string
	client *oauth.Client
	obtain func(context.Context) (*oauth.Reply, error)
	// attended is true if obtain needs a person.
	attended bool

	mu              sync.Mutex
	access, refresh string
	// due is zero if the provider gave no lifetime.
	due time.Time
	// failure is kept, so that nobody is asked to log in again for each request.
	failure error
	// forgotten is true if a restarted server refused the last token.
	forgotten bool
}

var errForgotten = errors.New("the server forgot the login when it was restarted; start it " +
	"yourself, and pass only --url")

func (t *token) header() http.Header {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.access == "" {
		return nil
	}
	return http.Header{"Authorization": {t.scheme + " " + t.access}}
}

func (t *token) recheck(ctx context.Context, endpoint string) {
	header := t.header()
	if header == nil {
		return
	}
	response, err := ping(ctx, t.client.Web, endpoint, header)
	if err == nil && response.Status == http.StatusUnauthorized {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.access, t.forgotten = "", true
	}
}

// ping asks the least of a server, to see what its authorization says.
func ping(ctx context.Context, web oauth.Web, endpoint string, header http.Header) (*scenario.HTTPExchange, error) {
	address, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	return web.Do(ctx, http.MethodPost, oauth.Origin(endpoint)+address.RequestURI(), header,
		`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
}

func (t *token) renew(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.due.IsZero() || time.Now().Before(t.due)
	if t.failure != nil || t.access != "" && current {
		return t.failure
	}
	var reply *oauth.Reply
	var err error
	if t.refresh != "" {
		reply, err = t.client.Refresh(ctx, t.refresh)
	}
	switch {
	case reply != nil && reply.AccessToken() != "":
	case t.forgotten && t.attended: // a run restarts its server too often to ask each time
		err = errForgotten
	default:
		reply, err = t.obtain(ctx)
	}
	t.forgotten = false
	if err == nil && reply.AccessToken() == "" {
		err = fmt.Errorf("the provider answered %s; check the client id, its secret and the scope", reply)
	}
	if err != nil {
		t.failure = fmt.Errorf("cannot get an access token: %w", err)
		return t.failure
	}
	t.access, t.refresh, t.due = reply.AccessToken(), cmp.Or(reply.Text("refresh_token"), t.refresh), time.Time{}
	if lifetime := reply.Lifetime(); lifetime > 0 {
		t.due = time.Now().Add(lifetime - min(renewEarly, lifetime/2))
	}
	return nil
}

func clientCredentials(client *oauth.Client, tokenURL, scheme string) *token {
	client.Provider.Value = scenario.Object{"token_endpoint": tokenURL}
	return &token{scheme: scheme, client: client, obtain: client.OwnToken}
}

// Login describes how to get a token from the provider that the server names.
type Login struct {
	Enabled bool
	// Grant is authorization_code, the default, or client_credentials.
	Grant string
	// ClientID may be empty for the first, and a client is then registered.
	ClientID, ClientSecretEnv string
	Scope, RedirectURI        string
	// TokenURL replaces discovery for client credentials.
	TokenURL string
	// Hint, if set, names who is to log in, so that a browser's session is not taken for theirs.
	Hint string
	// Browse shows the user the page at which to log in.
	Browse func(address string)
}

func (l Login) token(endpoint string, web oauth.Web) (*token, error) {
	client := &oauth.Client{Web: web, ID: l.ClientID, Scope: l.Scope}
	if l.ClientSecretEnv != "" {
		client.Secret = strings.TrimSpace(os.Getenv(l.ClientSecretEnv))
		if client.Secret == "" {
			return nil, fmt.Errorf("the environment variable %s is not set; export the client's secret in it",
				l.ClientSecretEnv)
		}
		web.Secrets.Add(client.Secret)
	}
	grant := strings.ReplaceAll(l.Grant, "-", "_")
	own := grant == "client_credentials"
	switch {
	case !own && grant != "" && grant != "authorization_code":
		return nil, fmt.Errorf("unknown --oauth-grant %q; use authorization_code or client_credentials", l.Grant)
	case own && (client.ID == "" || client.Secret == ""):
		return nil, errors.New("client credentials need --oauth-client-id and --oauth-client-secret-env")
	case own && l.TokenURL != "":
		client.Resource = oauth.Identifier(endpoint)
		return clientCredentials(client, l.TokenURL, "Bearer"), nil
	case l.TokenURL != "":
		return nil, errors.New("--oauth-token-url needs --oauth-grant client_credentials")
	}
	return &token{scheme: "Bearer", client: client, attended: !own,
		obtain: func(ctx context.Context) (*oauth.Reply, error) {
			if err := discover(ctx, client, endpoint); err != nil {
				return nil, err
			}
			if own {
				return client.OwnToken(ctx)
			}
			return l.inBrowser(ctx, client)
		}}, nil
}

func discover(ctx context.Context, client *oauth.Client, endpoint string) error {
	if client.Provider.Value != nil {
		return nil
	}
	refusal, err := ping(ctx, client.Web, endpoint, http.Header{})
	if err != nil {
		return err
	}
	found, err := client.Discover(ctx, endpoint, oauth.Bearer(refusal.Header))
	if err != nil {
		return err
	}
	client.Provider, client.Resource, client.Scope = found.Provider, found.ResourceID(), cmp.Or(client.Scope,
		found.Scope())
	return nil
}

func (l Login) inBrowser(ctx context.Context, client *oauth.Client) (*oauth.Reply, error) {
	if !slices.Contains(client.Provider.List("code_challenge_methods_supported"), "S256") {
		return nil, errors.New("the provider does not advertise S256 PKCE; get a token another way, and " +
			"pass it with --header")
	}
	callback, err := oauth.Listen(cmp.Or(l.RedirectURI, oauth.DefaultRedirectURI))
	if err != nil {
		return nil, err
	}
	defer callback.Close()
	client.RedirectURI = callback.URI
	if client.ID == "" {
		reply, err := client.Register(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w; register a client yourself, and pass --oauth-client-id", err)
		} else if client.ID == "" {
			return nil, fmt.Errorf("registration was answered with %s; register a client yourself, and pass "+
				"--oauth-client-id", reply)
		}
	}
	attempt := client.NewAttempt()
	if l.Hint != "" {
		attempt.Query.Set("login_hint", l.Hint)
		attempt.Query.Set("prompt", "login")
	}
	address, err := client.AuthorizationURL(attempt)
	if err != nil {
		return nil, err
	}
	response, err := callback.Await(ctx, address, attempt.State, l.Browse)
	if err != nil {
		return nil, err
	}
	code, err := client.Code(attempt, response)
	if err != nil {
		return nil, err
	}
	return client.Redeem(ctx, code, attempt.Verifier)
}
