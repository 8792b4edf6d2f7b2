// Package webhook carries each frame as the body of a POST, in both directions. Every request of the
// client has the header Mcp-Callback, whose URL also identifies the connection:
//
//	PUT     the client begins
//	POST    a frame; the server's go to the callback, each after the one before is acknowledged
//	DELETE  the client has gone
//
// The callback listens on loopback only, so the server must run on the same machine.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport serves webhook+http:// and webhook+https:// URLs.
var Transport = transport.Transport{Name: "webhook", Schemes: []string{"webhook+http", "webhook+https"}, Open: open}

// CallbackHeader holds the URL at which the client takes frames.
const CallbackHeader = "Mcp-Callback"

const goodbyeTimeout = time.Second

type conn struct {
	*transport.Feed
	endpoint transport.Endpoint
	// client is a bare http.Transport, which follows no redirect.
	client   *http.Transport
	inbox    *http.Server
	outbox   *transport.Outbox
	callback string
}

func open(ctx context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// Other programs on the machine cannot guess the path, and so cannot speak for the server.
	path, routes := "/"+rand.Text(), http.NewServeMux()
	c := &conn{Feed: transport.NewFeed(), endpoint: endpoint, callback: "http://" + listener.Addr().String() + path,
		client: &http.Transport{DialContext: endpoint.Dial, TLSClientConfig: endpoint.TLS}, inbox: &http.Server{Handler: routes}}
	routes.HandleFunc("POST "+path, c.receive)
	c.Go(func() { _ = c.inbox.Serve(listener) }) // it ends with release
	if err := c.request(ctx, http.MethodPut, nil); err != nil {
		return nil, errors.Join(err, c.release())
	}
	c.outbox = transport.NewOutbox(c.Feed, func(frame transport.Frame) {
		if err := c.request(c.Context, http.MethodPost, frame.Data); err != nil {
			c.Emit(transport.Event{Kind: transport.Closed, Err: err})
		}
	})
	return c, nil
}

func (c *conn) request(ctx context.Context, method string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimPrefix(c.endpoint.URL, "webhook+"), bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.endpoint.Header)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(CallbackHeader, c.callback)
	response, err := c.client.RoundTrip(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode/100 != 2 {
		return fmt.Errorf("the server answered a %s with %s", method, response.Status)
	}
	return nil
}

func (c *conn) Send(frame transport.Frame) { c.outbox.Add(frame) }

// receive acknowledges a frame only once it has been passed on, which keeps the server's frames in order.
func (c *conn) receive(w http.ResponseWriter, r *http.Request) {
	limit := c.endpoint.FrameLimit()
	data, err := io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	switch {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case len(data) > limit:
		c.Emit(transport.Event{Kind: transport.Limit, Err: fmt.Errorf("a message is longer than %d bytes", limit)})
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	case c.Emit(transport.Event{Kind: transport.Message, Data: data}):
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusGone)
	}
}

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	_ = c.request(ctx, http.MethodDelete, nil) // the server may be gone
	return c.release()
}

func (c *conn) release() error {
	err := c.inbox.Close()
	c.Stop()
	c.client.CloseIdleConnections()
	return err
}
