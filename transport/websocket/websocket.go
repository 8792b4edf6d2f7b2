// Package websocket carries each frame as one WebSocket message, under the subprotocol "mcp".
package websocket

import (
	"context"
	"errors"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport is the WebSocket transport.
var Transport = transport.Transport{Name: transport.WebSocket, Schemes: []string{"ws", "wss"}, Open: open}

const goodbyeTimeout = 200 * time.Millisecond

type conn struct {
	*transport.Feed
	socket *websocket.Conn
	outbox *transport.Outbox
}

func open(ctx context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	client := httpwire.NewClient(endpoint)
	defer client.CloseIdleConnections()
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	socket, response, err := websocket.Dial(ctx, endpoint.URL, &websocket.DialOptions{Subprotocols: []string{"mcp"},
		HTTPClient: &http.Client{Transport: client, CheckRedirect: stay}, HTTPHeader: endpoint.Header, Host: endpoint.Header.Get("Host")})
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, httpwire.Refusal(response, "with a WebSocket")
	}
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(-1) // read applies ours, and can tell it from a failure
	c := &conn{Feed: transport.NewFeed(), socket: socket}
	c.outbox = transport.NewOutbox(c.Feed, c.write)
	c.Go(func() { c.read(endpoint.FrameLimit()) })
	return c, nil
}

func (c *conn) Send(frame transport.Frame) { c.outbox.Add(frame) }

func (c *conn) write(frame transport.Frame) {
	// A text message that is not UTF-8 would be refused by the server's WebSocket library, and test nothing of the server.
	kind := websocket.MessageText
	if !utf8.Valid(frame.Data) {
		kind = websocket.MessageBinary
	}
	_ = c.socket.Write(c.Context, kind, frame.Data) // a failure closes the socket, which read reports
}

func (c *conn) read(limit int) {
	for {
		_, content, err := c.socket.Reader(c.Context)
		var data []byte
		if err == nil {
			data, err = httpwire.ReadAll(content, limit)
		}
		switch {
		case errors.As(err, &lines.TooLongError{}):
			c.Emit(transport.Event{Kind: transport.Limit, Err: err})
		case err != nil:
			c.Emit(transport.Event{Kind: transport.Closed, Err: err})
		case c.Emit(transport.Event{Data: data}):
			continue
		}
		return
	}
}

// Close says goodbye, but does not wait long for a server that has stopped reading.
func (c *conn) Close() error {
	said := make(chan struct{})
	go func() {
		defer close(said)
		_ = c.socket.Close(websocket.StatusNormalClosure, "")
	}()
	select {
	case <-said:
	case <-time.After(goodbyeTimeout):
	}
	c.Stop()
	_ = c.socket.CloseNow()
	<-said
	return nil
}
