package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
)

// DefaultRedirectURI leaves the port open, as RFC 8252 allows on loopback.
const DefaultRedirectURI = "http://127.0.0.1/callback"

const loginPatience = 5 * time.Minute

// Callback is a loopback listener to which a browser brings authorization responses.
type Callback struct {
	// URI is the redirect URI, with the port in use.
	URI     string
	server  *http.Server
	waiting sync.Map // state to chan url.Values
}

// Listen opens the callback of a redirect URI. One without a port gets a free one.
func Listen(redirectURI string) (*Callback, error) {
	address, err := url.Parse(redirectURI)
	if err != nil || address.Scheme != "http" || !guard.Loopback(address.Hostname()) {
		return nil, fmt.Errorf("the redirect URI %q is not on this machine; write it like %s", redirectURI,
			DefaultRedirectURI)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the login's redirect; choose another port in the redirect URI: %w",
			err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address.Host = net.JoinHostPort(address.Hostname(), port)
	c := &Callback{URI: address.String()}
	c.server = &http.Server{Handler: http.HandlerFunc(c.receive), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

func (c *Callback) receive(w http.ResponseWriter, r *http.Request) {
	waiting, known := c.waiting.LoadAndDelete(r.URL.Query().Get("state"))
	if !known {
		http.Error(w, "No login is waiting for this response.", http.StatusBadRequest)
		return
	}
	const page = "Shakedown has the response. You can close this tab.\n"
	w.Header().Set("Content-Length", fmt.Sprint(len(page)))
	_, _ = io.WriteString(w, page)
	_ = http.NewResponseController(w).Flush() // the listener may close as soon as the response is handed over
	waiting.(chan url.Values) <- r.URL.Query()
}

// Await sends the user to an address, and returns the response that comes back with this state.
func (c *Callback) Await(ctx context.Context, address, state string, browse func(address string)) (url.Values, error) {
	response := make(chan url.Values, 1)
	c.waiting.Store(state, response)
	browse(address)
	select {
	case query := <-response:
		return query, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(loginPatience):
		return nil, errors.New("the login was not finished within five minutes")
	}
}

// Close stops listening.
func (c *Callback) Close() { _ = c.server.Close() }
