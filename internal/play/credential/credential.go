// Package credential turns an auth file, the environment or a login into the headers of each request.
package credential

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
)

// Options say where credentials come from. OAuth wins over the file, and the file over the environment.
type Options struct {
	File    string
	FromEnv bool
	Login   Login
}

// Given says whether the options name any credentials.
func (o Options) Given() bool { return o.File != "" || o.FromEnv || o.Login.Enabled }

// provider gives the headers of one identity.
type provider struct {
	fixed http.Header
	token *token
}

func (p *provider) header() http.Header {
	if p.token != nil {
		return p.token.header()
	}
	return p.fixed
}

// Set holds the providers of a run. It is safe for concurrent use.
type Set struct {
	// usual goes with every request, except the calls of a tool in byTool. It may be nil.
	usual  *provider
	byTool map[string]*provider
}

// Load reads the credentials for an endpoint and registers their secrets. It sends nothing, and
// returns nil if the options name none.
func Load(options Options, endpoint string, web oauth.Web) (*Set, error) {
	switch login := options.Login; {
	case login.Enabled:
		t, err := login.token(endpoint, web)
		return &Set{usual: &provider{token: t}}, err
	case cmp.Or(login.ClientID, login.ClientSecretEnv, login.Grant, login.Scope, login.TokenURL) != "":
		return nil, errors.New("the --oauth-* flags need --oauth")
	case options.File != "":
		return readFile(options.File, web)
	case options.FromEnv:
		return readEnvironment(web)
	}
	return nil, nil
}

func (s *Set) tokens() (tokens []*token) {
	for _, p := range append(slices.Collect(maps.Values(s.byTool)), s.usual) {
		if p != nil && p.token != nil {
			tokens = append(tokens, p.token)
		}
	}
	return tokens
}

// Renew gets each token that is missing or about to expire.
func (s *Set) Renew(ctx context.Context) error {
	for _, t := range s.tokens() {
		if err := t.renew(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Recheck drops each token that the server refuses, as one that keeps its keys in memory does after a restart.
func (s *Set) Recheck(ctx context.Context, endpoint string) {
	for _, t := range s.tokens() {
		t.recheck(ctx, endpoint)
	}
}

// Header returns the base with the credentials for a request; tool is the name in a tools/call.
func (s *Set) Header(base http.Header, tool string) http.Header {
	p := cmp.Or(s.byTool[tool], s.usual)
	if p == nil {
		return base
	}
	header := http.Header{}
	maps.Copy(header, base)
	maps.Copy(header, p.header())
	return header
}
