package oauth

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxDocument = 1 << 20

// Web makes single HTTP requests through the guard. It follows no redirect and keeps no cookie.
type Web struct {
	Network guard.Network
	TLS     *tls.Config
	Timeout time.Duration
	// Secrets learns of every token and code that a provider issues.
	Secrets *secret.Set
}

// Do makes one request.
func (w Web) Do(ctx context.Context, method, address string, header http.Header, body string) (*scenario.HTTPExchange,
	error) {
	if err := w.Network.CheckURL(address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	if request.Header.Get("Accept") == "" {
		request.Header.Set("Accept", "application/json")
	}
	client := &http.Transport{DialContext: w.Network.Dial, TLSClientConfig: w.TLS, DisableKeepAlives: true,
		MaxResponseHeaderBytes: maxDocument}
	response, err := client.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", Origin(address), err)
	}
	defer func() { _ = response.Body.Close() }()
	x := &scenario.HTTPExchange{Method: method, Status: response.StatusCode, Header: response.Header, Ended: true}
	if x.MediaType() == "text/event-stream" {
		return x, nil
	}
	x.Body, err = io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the answer of %s: %w", Origin(address), err)
	} else if len(x.Body) > maxDocument {
		return nil, fmt.Errorf("the answer of %s is larger than 1 MiB", Origin(address))
	}
	return x, nil
}

// Discover finds a protected server's provider. It fails, with what it did find, if a client could not go on.
func (w Web) Discover(ctx context.Context, endpoint string, challenge *Challenge) (*Discovery, error) {
	var failure error
	d := Discover(func(address string) *scenario.HTTPExchange {
		response, err := w.Do(ctx, http.MethodGet, address, nil, "")
		if err != nil {
			failure = err
		}
		return response
	}, endpoint, challenge)
	switch {
	case d.Provider.Value == nil && failure != nil:
		return d, failure
	case d.Provider.Value == nil:
		return d, fmt.Errorf("%s publishes no authorization server metadata", d.Issuer)
	case !d.IssuerMatches():
		return d, fmt.Errorf("the metadata of %s names another issuer, %q", d.Issuer, d.Provider.Text("issuer"))
	}
	return d, nil
}

// CheckPrivate refuses an address at which credentials would cross a network in clear text.
func CheckPrivate(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || Origin(address) == "" {
		return fmt.Errorf("%q is not an HTTP URL", address)
	}
	if strings.HasPrefix(Origin(address), "https:") || guard.Loopback(parsed.Hostname()) {
		return nil
	}
	return &guard.Refusal{Reason: fmt.Sprintf("credentials are not sent to %s without TLS; use an https:// address",
		parsed.Hostname())}
}
