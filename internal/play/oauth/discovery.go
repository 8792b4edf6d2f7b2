package oauth

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The well-known paths.
const (
	ResourcePath = "/.well-known/oauth-protected-resource"
	ProviderPath = "/.well-known/oauth-authorization-server"
	OpenIDPath   = "/.well-known/openid-configuration"
)

// Fetch gets a document without credentials. It returns nil where there is no answer to judge.
type Fetch func(address string) *scenario.HTTPExchange

// Document is the result of looking for metadata.
type Document struct {
	// URL is where Response came from: the place where the document was found, or else the first one tried.
	URL      string
	Response *scenario.HTTPExchange
	// Value is nil unless a JSON object was served.
	Value scenario.Object
	// Unknown means that none was found, but that a place gave no clear answer.
	Unknown bool
}

// Missing says whether every place clearly lacked the document.
func (d Document) Missing() bool { return d.Value == nil && !d.Unknown }

// Text returns a member that is a string.
func (d Document) Text(name string) string { return jsonvalue.String(d.Value, name) }

// List returns the strings of a member that is an array.
func (d Document) List(name string) (texts []string) {
	for _, item := range jsonvalue.Array(d.Value, name) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Busy says whether a status comes of load or a gateway, and so says nothing of the request.
func Busy(status int) bool {
	return status == http.StatusTooManyRequests || status > http.StatusInternalServerError
}

// Find tries addresses in order, until one serves a JSON object.
func Find(fetch Fetch, addresses ...string) (first Document) {
	for i, address := range addresses {
		response := fetch(address)
		if i == 0 {
			first.URL, first.Response = address, response
		}
		switch {
		// A client may follow a redirect, or come back later.
		case response == nil, response.Status/100 == 3, Busy(response.Status):
			first.Unknown = true
		case response.Status == http.StatusOK:
			if value, _ := jsonvalue.Parse(response.Body); jsonvalue.Object(value) != nil {
				return Document{URL: address, Response: response, Value: jsonvalue.Object(value)}
			}
		}
	}
	return first
}

// Origin returns a URL's scheme and host in lower case, without a default port; "" if it is no HTTP URL.
func Origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	switch host := strings.ToLower(parsed.Host); parsed.Scheme {
	case "http", "ws":
		return "http://" + strings.TrimSuffix(host, ":80")
	case "https", "wss":
		return "https://" + strings.TrimSuffix(host, ":443")
	}
	return ""
}

// Path returns a URL's path without a trailing slash.
func Path(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(parsed.EscapedPath(), "/")
}

// Identifier returns an endpoint as the name of a resource. A trailing slash and the query are part of that name;
// only parameters that hold a secret are left out, since the name is sent to the provider.
func Identifier(endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	query := slices.DeleteFunc(strings.Split(parsed.RawQuery, "&"), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return signs.SecretParameter(name) || signs.SecretValue(value)
	})
	return Origin(endpoint) + strings.TrimSuffix(parsed.EscapedPath()+"?"+strings.Join(query, "&"), "?")
}

// Covers says whether a resource identifier stands for an endpoint: it is the endpoint, or a path above it.
func Covers(resource, endpoint string) bool {
	return Origin(resource) != "" && Origin(resource) == Origin(endpoint) &&
		strings.HasPrefix(Path(endpoint)+"/", Path(resource)+"/")
}

// FindResource looks for RFC 9728 metadata as a client does: where the challenge says, or else at the well-known paths.
func FindResource(fetch Fetch, endpoint string, challenge *Challenge) Document {
	if named := challenge.Param("resource_metadata"); Origin(named) != "" {
		return Find(fetch, named)
	}
	root := Origin(endpoint) + ResourcePath
	rest := strings.TrimPrefix(Identifier(endpoint), Origin(endpoint))
	if Path(endpoint) == "" {
		rest = strings.TrimPrefix(rest, "/") // RFC 9728 drops only the slash that follows the host
	}
	return Find(fetch, slices.Compact([]string{root + rest, root + Path(endpoint), root})...)
}

// FindProvider looks for an issuer's RFC 8414 metadata, and then for its OpenID Connect discovery document.
func FindProvider(fetch Fetch, issuer string) Document {
	origin, path := Origin(issuer), Path(issuer)
	if origin == "" {
		return Document{URL: issuer}
	}
	return Find(fetch, slices.Compact([]string{origin + ProviderPath + path, origin + OpenIDPath + path,
		origin + path + OpenIDPath})...)
}

// Discovery is what a protected server says of how to get a token.
type Discovery struct {
	Endpoint  string
	Challenge *Challenge
	Resource  Document
	// Issuer is the first authorization server named, or else the endpoint's origin, as in 2025-03-26.
	Issuer   string
	Provider Document
}

// Discover follows a challenge, which may be nil, to the provider's metadata.
func Discover(fetch Fetch, endpoint string, challenge *Challenge) *Discovery {
	d := &Discovery{Endpoint: endpoint, Challenge: challenge, Resource: FindResource(fetch, endpoint, challenge),
		Issuer: Origin(endpoint)}
	if issuers := d.Resource.List("authorization_servers"); len(issuers) > 0 {
		d.Issuer = issuers[0]
	}
	d.Provider = FindProvider(fetch, d.Issuer)
	return d
}

// ResourceID is what to send as the resource parameter. It never names another server, whatever the metadata says.
func (d *Discovery) ResourceID() string {
	if resource := d.Resource.Text("resource"); Covers(resource, d.Endpoint) {
		return resource
	}
	return Identifier(d.Endpoint)
}

// Scope is what to ask for when the user names none.
func (d *Discovery) Scope() string {
	if scope := d.Challenge.Param("scope"); scope != "" {
		return scope
	}
	return strings.Join(d.Resource.List("scopes_supported"), " ")
}

// IssuerMatches says whether the provider's metadata is the issuer's own, a trailing slash aside.
func (d *Discovery) IssuerMatches() bool {
	return strings.TrimSuffix(d.Provider.Text("issuer"), "/") == strings.TrimSuffix(d.Issuer, "/")
}
