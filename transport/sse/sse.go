// Package sse carries frames over the HTTP+SSE transport of 2024-11-05: the server's on one event
// stream, and the client's as POSTs to the address that the stream names.
package sse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport is the HTTP+SSE transport. No scheme selects it: it is named, or found by fall-back.
var Transport = transport.Transport{Name: transport.SSE, Open: open}

// greetingTime is how long a further stream, which a step opens, is read for its endpoint event.
const greetingTime = 2 * time.Second

type conn struct {
	httpwire.Requests
	endpoint transport.Endpoint
	client   *http.Transport
	postURL  string
}

func open(ctx context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	c := &conn{Requests: httpwire.Requests{Feed: transport.NewFeed()}, endpoint: endpoint, client: httpwire.NewClient(endpoint)}
	greeted := make(chan error, 1)
	c.Go(func() { c.listen(greeted) })
	var err error
	select {
	case err = <-greeted:
	case <-ctx.Done():
		err = errors.New("no endpoint event came in time; check the path, which is often /sse, and that events are flushed")
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// listen reads the connection's stream, and says once whether it named an address to POST to.
func (c *conn) listen(greeted chan<- error) {
	request, err := c.request(c.Context, transport.Frame{Header: c.endpoint.Header, HTTP: &scenario.HTTP{Method: http.MethodGet}})
	var response *http.Response
	if err == nil {
		response, err = httpwire.RoundTrip(c.client, request)
	}
	if err != nil {
		greeted <- err
		return
	}
	defer func() { _ = response.Body.Close() }()
	events, err := c.readGreeting(response)
	greeted <- err
	if err != nil {
		return
	}
	for err == nil {
		var event *scenario.Event
		event, err = events.Next()
		if err == nil && eventstream.CarriesMessage(event) {
			c.Emit(transport.Event{Data: event.Data})
		}
	}
	if errors.As(err, &lines.TooLongError{}) {
		c.Emit(transport.Event{Kind: transport.Limit, Err: err})
		return
	}
	c.Emit(transport.Event{Kind: transport.Closed, Err: fmt.Errorf("the event stream ended: %w", err)})
}

func (c *conn) readGreeting(response *http.Response) (*eventstream.Reader, error) {
	if response.StatusCode != http.StatusOK || scenario.MediaType(response.Header) != eventstream.MediaType {
		return nil, httpwire.Refusal(response, "with an event stream")
	}
	content, err := httpwire.Content(response)
	if err != nil {
		return nil, err
	}
	for events := eventstream.NewReader(content, c.endpoint.FrameLimit()); ; {
		event, err := events.Next()
		if err != nil {
			return nil, fmt.Errorf("the stream ended without an endpoint event: %w", err)
		}
		if event.Type == eventstream.EndpointEvent {
			c.postURL, err = resolve(response.Request.URL, string(event.Data))
			return events, err
		}
	}
}

// resolve reads the address that the server named. Credentials go there, so it must be of the stream's own origin.
func resolve(stream *url.URL, named string) (string, error) {
	address, err := stream.Parse(strings.TrimSpace(named))
	if err != nil {
		return "", fmt.Errorf("the endpoint event holds %.80q, which is no URI", named)
	}
	if origin(address) != origin(stream) {
		return "", &guard.Refusal{Reason: fmt.Sprintf("the server at %s wants messages sent to another origin, %.80q; "+
			"if that is the same server, use that origin in --url", origin(stream), origin(address))}
	}
	return address.String(), nil
}

func origin(address *url.URL) string {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return address.Scheme + "://" + strings.ToLower(address.Hostname()) + ":" + port
}

// request builds a POST of the frame, or without data a request to the stream's own URL.
func (c *conn) request(ctx context.Context, frame transport.Frame) (*http.Request, error) {
	address := c.endpoint.URL
	if frame.Data != nil {
		address = c.postURL
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(frame.Data))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, frame.Header)
	if frame.Data != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	httpwire.Override(request, frame.HTTP)
	return request, nil
}

func (c *conn) Send(frame transport.Frame) {
	c.Start(frame.Seq, func(ctx context.Context) error { return c.exchange(ctx, frame) })
}

func (c *conn) exchange(ctx context.Context, frame transport.Frame) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	request, err := c.request(ctx, frame)
	if err != nil {
		return err
	}
	response, err := httpwire.RoundTrip(c.client, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	c.Emit(transport.Event{Kind: transport.Head, Seq: frame.Seq, HTTP: httpwire.Head(request, response)})
	content, err := httpwire.Content(response)
	if err != nil {
		return err
	}
	if scenario.MediaType(response.Header) == eventstream.MediaType {
		defer time.AfterFunc(greetingTime, hangUp).Stop()
		c.relayGreeting(content, frame.Seq)
		return nil
	}
	body, err := httpwire.ReadAll(content, c.endpoint.FrameLimit())
	c.Emit(transport.Event{Kind: transport.Body, Seq: frame.Seq, Data: body})
	// Clients ignore the body of an accepted POST, but that of a refusal may hold a JSON-RPC error.
	if err == nil && response.StatusCode >= http.StatusBadRequest && len(bytes.TrimSpace(body)) > 0 {
		c.Emit(transport.Event{Seq: frame.Seq, Data: body})
	}
	return err
}

// relayGreeting shows how a further stream begins. That stream is another session, so its messages are not ours.
func (c *conn) relayGreeting(content io.Reader, seq int) {
	for events := eventstream.NewReader(content, c.endpoint.FrameLimit()); ; {
		event, err := events.Next()
		if err != nil || !c.Emit(transport.Event{Kind: transport.StreamEvent, Seq: seq, SSE: event}) || event.Type == eventstream.EndpointEvent {
			return
		}
	}
}

func (c *conn) Close() error {
	c.Stop()
	c.client.CloseIdleConnections()
	return nil
}
