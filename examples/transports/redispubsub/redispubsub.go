// Package redispubsub carries frames through a Redis broker. A server called NAME subscribes to the
// pattern NAME:*, and each connection makes up an ID:
//
//	NAME:open:ID    the client begins, with an empty message
//	NAME:frame:ID   a frame from the client
//	NAME:close:ID   the client has gone
//	NAME.reply:ID   a frame from the server
package redispubsub

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport serves redis://[user:password@]host:port/NAME, and rediss:// over TLS.
var Transport = transport.Transport{Name: "redis", Schemes: []string{"redis", "rediss"}, Open: open}

const goodbyeTimeout = time.Second

type conn struct {
	*transport.Feed
	broker   *redis.Client
	replies  *redis.PubSub
	outbox   *transport.Outbox
	name, id string
}

func open(ctx context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	name := strings.Trim(address.Path, "/")
	if name == "" {
		return nil, errors.New("the URL names no server; write it like redis://127.0.0.1:6379/notes")
	}
	password, _ := address.User.Password()
	c := &conn{Feed: transport.NewFeed(), name: name, id: rand.Text()}
	c.broker = redis.NewClient(&redis.Options{Addr: net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "6379")),
		Username: address.User.Username(), Password: password, Dialer: dialer(endpoint, address), Protocol: 2, ContextTimeoutEnabled: true,
		MaxRetries: -1, DialerRetries: 1}) // a retry could deliver a frame twice
	c.replies = c.broker.Subscribe(ctx, name+".reply:"+c.id)
	// Redis keeps nothing, so the subscription must be confirmed before the server hears of us.
	if _, err = c.replies.Receive(ctx); err == nil {
		err = c.publish(ctx, "open", nil)
	}
	if err != nil {
		return nil, errors.Join(err, c.release())
	}
	c.outbox = transport.NewOutbox(c.Feed, func(frame transport.Frame) {
		if err := c.publish(c.Context, "frame", frame.Data); err != nil {
			c.Emit(transport.Event{Kind: transport.Closed, Err: err})
		}
	})
	c.Go(func() { c.read(endpoint.FrameLimit()) })
	return c, nil
}

func dialer(endpoint transport.Endpoint, address *url.URL) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, host string) (net.Conn, error) {
		plain, err := endpoint.Dial(ctx, network, host)
		if err != nil || address.Scheme != "rediss" {
			return plain, err
		}
		config := cmp.Or(endpoint.TLS, &tls.Config{}).Clone()
		config.ServerName = address.Hostname()
		return tls.Client(plain, config), nil
	}
}

// publish fails if nobody hears the message, which is how a server that has gone shows.
func (c *conn) publish(ctx context.Context, kind string, data []byte) error {
	heard, err := c.broker.Publish(ctx, c.name+":"+kind+":"+c.id, data).Result()
	if err == nil && heard == 0 {
		return fmt.Errorf("no server is subscribed to %s:*", c.name)
	}
	return err
}

func (c *conn) Send(frame transport.Frame) { c.outbox.Add(frame) }

func (c *conn) read(limit int) {
	for {
		message, err := c.replies.ReceiveMessage(c.Context)
		switch {
		case err != nil:
			c.Emit(transport.Event{Kind: transport.Closed, Err: err})
		case len(message.Payload) > limit:
			c.Emit(transport.Event{Kind: transport.Limit, Err: fmt.Errorf("a message is longer than %d bytes", limit)})
		case c.Emit(transport.Event{Kind: transport.Message, Data: []byte(message.Payload)}):
			continue
		}
		return
	}
}

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	_ = c.publish(ctx, "close", nil) // the server may be gone
	return c.release()
}

// release closes the sockets first, since a cancelled context does not end a read of them.
func (c *conn) release() error {
	defer c.Stop()
	return errors.Join(c.replies.Close(), c.broker.Close())
}
