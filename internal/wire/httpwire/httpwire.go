// Package httpwire holds what the transports over HTTP share: a client that only dials through the
// guard, requests in flight, and bodies read within a limit.
package httpwire

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// NewClient returns a bare round tripper, which follows no redirect, keeps no cookie and leaves
// proxies to the endpoint's Dial. It speaks HTTP/1.1, where header names travel as written.
func NewClient(endpoint transport.Endpoint) *http.Transport {
	return &http.Transport{DialContext: endpoint.Dial, TLSClientConfig: endpoint.TLS,
		DisableCompression: true, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: 1 << 20}
}

// Requests runs a connection's HTTP requests, and ends each with its End event.
type Requests struct {
	*transport.Feed
	cancels sync.Map
}

// Start runs the exchange of one frame, until it returns, is aborted, or the feed stops.
func (r *Requests) Start(seq int, exchange func(ctx context.Context) error) {
	ctx, cancel := context.WithCancel(r.Context)
	r.cancels.Store(seq, cancel)
	r.Go(func() {
		err := exchange(ctx)
		r.Abort(seq)
		if errors.As(err, &lines.TooLongError{}) {
			r.Emit(transport.Event{Kind: transport.Limit, Seq: seq, Err: err})
		}
		r.Emit(transport.Event{Kind: transport.End, Seq: seq, Err: err})
	})
}

// Abort hangs up on the response to a frame.
func (r *Requests) Abort(seq int) {
	if cancel, running := r.cancels.LoadAndDelete(seq); running {
		cancel.(context.CancelFunc)()
	}
}

// Override applies a step's changes, which may be nil, to the request of an ordinary client.
func Override(request *http.Request, changes *scenario.HTTP) {
	if changes == nil {
		return
	}
	if changes.Method != "" {
		request.Method = changes.Method
	}
	if changes.Method == http.MethodGet {
		request.Header.Set("Accept", eventstream.MediaType)
	}
	if changes.Query != "" {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+changes.Query, "&")
	}
	for name := range changes.Headers {
		request.Header.Del(name)
	}
	for name, value := range changes.Headers {
		if value != nil {
			request.Header[name] = []string{*value}
		}
	}
}

// RoundTrip sends a request, under the Host that its header names, if it names one.
func RoundTrip(client *http.Transport, request *http.Request) (*http.Response, error) {
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return client.RoundTrip(request)
}

// Head describes a request and the start of its response.
func Head(request *http.Request, response *http.Response) *scenario.HTTPExchange {
	return &scenario.HTTPExchange{Method: request.Method, Host: request.URL.Hostname(), RequestHeader: request.Header,
		Status: response.StatusCode, Header: response.Header}
}

// Content returns a response's body without its gzip coding. We ask for none, but a request without
// Accept-Encoding permits any, and some gateways compress regardless.
func Content(response *http.Response) (io.Reader, error) {
	if !strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		return response.Body, nil
	}
	content, err := gzip.NewReader(response.Body)
	if errors.Is(err, io.EOF) {
		return http.NoBody, nil
	}
	return content, err
}

// ReadAll reads content of at most limit bytes. If the content breaks off, it returns what came.
func ReadAll(content io.Reader, limit int) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(content, int64(limit)+1))
	if len(body) > limit {
		return nil, lines.TooLongError{Limit: limit}
	}
	return body, err
}

// Refusal words a status that kept a connection from opening, with the way out.
func Refusal(response *http.Response, expected string) error {
	status := "it answered HTTP " + response.Status
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return errors.New(status + "; pass credentials with --header 'Authorization: Bearer ${TOKEN}'")
	case code/100 == 3:
		return errors.New(status + ", and redirects are not followed; pass " + response.Header.Get("Location") + " as --url")
	}
	return errors.New(status + " and not " + expected + "; check the path and --transport")
}
