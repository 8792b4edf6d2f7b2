package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Client talks to one provider as one registered client. Without a Secret it is a public client.
type Client struct {
	Web
	Provider                Document
	ID, Secret, RedirectURI string
	Scope, Resource         string
}

// Reply is a provider's answer.
type Reply struct {
	*scenario.HTTPExchange
	Value scenario.Object
}

// Text returns a member that is a string.
func (r *Reply) Text(name string) string { return jsonvalue.String(r.Value, name) }

// AccessToken returns the token that was issued, or "".
func (r *Reply) AccessToken() string {
	if r.Status != http.StatusOK {
		return ""
	}
	return r.Text("access_token")
}

// Lifetime returns how long the token lasts, or 0 if the provider does not say.
func (r *Reply) Lifetime() time.Duration {
	seconds, _ := strconv.ParseFloat(strings.Trim(jsonvalue.Text(r.Value["expires_in"]), `"`), 64) // some send a string
	return time.Duration(min(max(seconds, 0), 1e8) * float64(time.Second))
}

// String gives the status and the OAuth error code, and nothing else of the body.
func (r *Reply) String() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.Status, ErrorCode(r.Text("error"))))
}

// ErrorCode returns a provider's error code if it has the form of one, so that no free text is kept.
func ErrorCode(code string) string {
	if len(code) > 40 || strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return "(an unusual error code)"
	}
	return code
}

// Post sends a form to one of the provider's endpoints, named as in its metadata, with the client's authentication.
func (c *Client) Post(ctx context.Context, endpoint string, form url.Values) (*Reply, error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	form.Set("client_id", c.ID)
	switch methods := c.Provider.List("token_endpoint_auth_methods_supported"); {
	case c.Secret == "":
	case slices.Contains(methods, "client_secret_post") && !slices.Contains(methods, "client_secret_basic"):
		form.Set("client_secret", c.Secret)
	default:
		pair := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(c.ID) + ":" + url.QueryEscape(c.Secret)))
		c.Secrets.Add(pair)
		header.Set("Authorization", "Basic "+pair)
	}
	return c.post(ctx, endpoint, header, form.Encode())
}

func (c *Client) post(ctx context.Context, endpoint string, header http.Header, body string) (*Reply, error) {
	address := c.Provider.Text(endpoint)
	if address == "" {
		return nil, fmt.Errorf("the provider's metadata has no %s", endpoint)
	}
	if err := CheckPrivate(address); err != nil {
		return nil, err
	}
	response, err := c.Do(ctx, http.MethodPost, address, header, body)
	if err != nil {
		return nil, err
	}
	if Busy(response.Status) {
		return nil, fmt.Errorf("the provider's %s answered HTTP %d; try again later", endpoint, response.Status)
	}
	value, _ := jsonvalue.Parse(response.Body) // the caller judges a body that is not JSON
	reply := &Reply{response, jsonvalue.Object(value)}
	for _, name := range []string{"access_token", "refresh_token", "id_token", "client_secret",
		"registration_access_token"} {
		c.Secrets.Add(reply.Text(name))
	}
	return reply, nil
}

// Grant asks the token endpoint, and names the resource in every grant.
func (c *Client) Grant(ctx context.Context, grantType string, form url.Values) (*Reply, error) {
	form.Set("grant_type", grantType)
	if c.Resource != "" {
		form.Set("resource", c.Resource)
	}
	return c.Post(ctx, "token_endpoint", form)
}

// OwnToken uses the client credentials grant.
func (c *Client) OwnToken(ctx context.Context) (*Reply, error) {
	form := url.Values{}
	if c.Scope != "" {
		form.Set("scope", c.Scope)
	}
	return c.Grant(ctx, "client_credentials", form)
}

// Redeem exchanges an authorization code.
func (c *Client) Redeem(ctx context.Context, code, verifier string) (*Reply, error) {
	return c.Grant(ctx, "authorization_code",
		url.Values{"code": {code}, "code_verifier": {verifier}, "redirect_uri": {c.RedirectURI}})
}

// Refresh uses a refresh token.
func (c *Client) Refresh(ctx context.Context, token string) (*Reply, error) {
	return c.Grant(ctx, "refresh_token", url.Values{"refresh_token": {token}})
}

// Register creates a public client at the provider (RFC 7591), and becomes it if that succeeds.
func (c *Client) Register(ctx context.Context) (*Reply, error) {
	metadata := scenario.Object{"client_name": "Shakedown", "application_type": "native",
		"redirect_uris":              []any{c.RedirectURI},
		"token_endpoint_auth_method": "none", "grant_types": []any{"authorization_code",
			"refresh_token"}, "response_types": []any{"code"}}
	register := func() (*Reply, error) {
		header := http.Header{"Content-Type": {"application/json"}}
		return c.post(ctx, "registration_endpoint", header, jsonvalue.Text(metadata))
	}
	// Some providers let a client ask only for the scopes that it registered. Others know no resource's scopes here.
	if c.Scope != "" {
		metadata["scope"] = c.Scope
	}
	reply, err := register()
	if err == nil && c.Scope != "" && reply.Status == http.StatusBadRequest {
		delete(metadata, "scope")
		reply, err = register()
	}
	if err == nil && reply.Status/100 == 2 {
		c.ID, c.Secret = reply.Text("client_id"), reply.Text("client_secret")
	}
	return reply, err
}

// Attempt is one authorization request. Its Query may be changed before it is sent.
type Attempt struct {
	Query           url.Values
	State, Verifier string
}

// NewAttempt builds a correct authorization request, with S256 PKCE.
func (c *Client) NewAttempt() *Attempt {
	a := &Attempt{State: rand.Text(), Verifier: rand.Text() + rand.Text()}
	a.Query = url.Values{"response_type": {"code"}, "client_id": {c.ID}, "redirect_uri": {c.RedirectURI},
		"state":          {a.State},
		"code_challenge": {S256(a.Verifier)}, "code_challenge_method": {"S256"}, "resource": {c.Resource}}
	if c.Scope != "" {
		a.Query.Set("scope", c.Scope)
	}
	return a
}

// S256 returns the PKCE challenge of a verifier.
func S256(verifier string) string {
	sum := sha256.Sum256([]byte(verifier))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// AuthorizationURL returns where a user agent takes an attempt.
func (c *Client) AuthorizationURL(a *Attempt) (string, error) {
	address, separator := c.Provider.Text("authorization_endpoint"), "?"
	if address == "" {
		return "", errors.New("the provider's metadata has no authorization_endpoint")
	}
	if err := c.Network.CheckURL(address); err != nil {
		return "", err
	}
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + a.Query.Encode(), CheckPrivate(address)
}

// Code returns the code in the response to an attempt, after the checks that a client owes (state, RFC 9207).
func (c *Client) Code(a *Attempt, response url.Values) (string, error) {
	c.Secrets.Add(response.Get("code"))
	switch {
	case response.Get("state") != a.State:
		return "", errors.New("the authorization response has another state than the request")
	case (response.Has("iss") || jsonvalue.True(c.Provider.Value, "authorization_response_iss_parameter_supported")) &&
		response.Get("iss") != c.Provider.Text("issuer"):
		return "", errors.New("the authorization response does not name the provider as its issuer")
	case response.Get("code") == "":
		return "", fmt.Errorf("the provider gave no code (%s); check the client id, the redirect URI and the scope",
			ErrorCode(response.Get("error")))
	}
	return response.Get("code"), nil
}
