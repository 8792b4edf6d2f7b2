package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
)

// Path is where the proxy serves MCP.
const Path = "/mcp"

// Listen opens a port, or host:port, on loopback.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("--listen is %q; write a port, such as 3000 or 127.0.0.1:3000", address)
	}
	host = cmp.Or(host, "127.0.0.1")
	if !guard.Loopback(host) {
		return nil, fmt.Errorf("--listen takes only loopback addresses, as the proxy checks no credentials; use 127.0.0.1:%s", port)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot listen; choose another --listen: %w", err)
	}
	return listener, nil
}

// Serve relays Streamable HTTP to a server, from Upstream or Bridge, until the context ends.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener, server http.RoundTripper) error {
	relay := &httpRelay{Proxy: p, lifetime: ctx, server: server, sessions: map[string]*connection{}}
	var serving sync.RWMutex
	front := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serving.RLock()
		defer serving.RUnlock()
		if !local(r) {
			http.Error(w, "shakedown wrap serves only clients on this machine", http.StatusForbidden)
			return
		}
		relay.ServeHTTP(w, r)
	})}
	defer context.AfterFunc(ctx, func() { _ = front.Close() })()
	if err := front.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	serving.Lock() // the handlers' last entries belong in the journal
	defer serving.Unlock()
	return nil
}

// local keeps web pages from reaching the server through us, by DNS rebinding or otherwise.
func local(r *http.Request) bool {
	origin, err := url.Parse(cmp.Or(r.Header.Get("Origin"), "http://localhost"))
	return err == nil && guard.Loopback(origin.Hostname()) && guard.Loopback((&url.URL{Host: r.Host}).Hostname())
}

// Upstream is a server at a URL, as a RoundTripper for the requests that the proxy has received.
type Upstream struct {
	URL *url.URL
	// Header replaces the client's headers of the same names.
	Header http.Header
	Client http.RoundTripper
}

// RoundTrip sends the proxy's own path to the URL, and any other to that path on the same host.
func (u Upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	address := *u.URL
	if r.URL.Path != Path && r.URL.Path != "/" {
		address.Path, address.RawPath, address.RawQuery = r.URL.Path, r.URL.RawPath, ""
	}
	address.RawQuery = strings.Trim(address.RawQuery+"&"+r.URL.RawQuery, "&")
	r = r.Clone(r.Context())
	r.URL, r.Host, r.RequestURI = &address, "", ""
	for name, values := range u.Header {
		r.Header[name] = values
	}
	return u.Client.RoundTrip(r)
}
