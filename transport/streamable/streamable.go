// Package streamable carries frames over Streamable HTTP: one POST each, answered as JSON or as events.
package streamable

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport is the Streamable HTTP transport.
var Transport = transport.Transport{Name: transport.Streamable, Schemes: []string{"http", "https"}, Open: open}

const goodbyeTimeout = 500 * time.Millisecond

type conn struct {
	httpwire.Requests
	endpoint transport.Endpoint
	client   *http.Transport

	mu        sync.Mutex
	sessionID string
	ended     bool
	version   string
}

func open(_ context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	return &conn{Requests: httpwire.Requests{Feed: transport.NewFeed()}, endpoint: endpoint, client: httpwire.NewClient(endpoint)}, nil
}

func (c *conn) Send(frame transport.Frame) {
	request, err := c.request(c.Context, frame)
	c.Start(frame.Seq, func(ctx context.Context) error {
		if err != nil {
			return err
		}
		if wire := frame.Wire; wire != nil && wire.Transport == transport.Streamable && wire.DelayMs > 0 {
			select {
			case <-time.After(time.Duration(wire.DelayMs) * time.Millisecond):
			case <-ctx.Done():
			}
		}
		return c.exchange(request.WithContext(ctx), frame)
	})
}

// Close ends the session as a polite client does, so that a run leaves none behind.
func (c *conn) Close() error {
	c.Stop()
	defer c.client.CloseIdleConnections()
	if c.sessionID == "" || c.ended {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	header := c.endpoint.Header.Clone()
	if header == nil {
		header = http.Header{}
	}
	if c.version != "" {
		header.Set(protocol.HeaderVersion, c.version)
	}
	request, err := c.request(ctx, transport.Frame{Header: header, HTTP: &scenario.HTTP{Method: http.MethodDelete}})
	if err != nil {
		return err
	}
	response, err := httpwire.RoundTrip(c.client, request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (c *conn) request(ctx context.Context, frame transport.Frame) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.URL, bytes.NewReader(frame.Data))
	if err != nil {
		return nil, err
	}
	if frame.Header != nil {
		request.Header = frame.Header
	}
	request.Header["Accept"] = []string{"application/json, " + eventstream.MediaType}
	if frame.Data != nil {
		request.Header["Content-Type"] = []string{"application/json"}
	}
	c.mu.Lock()
	if c.sessionID != "" {
		request.Header[protocol.HeaderSession] = []string{c.sessionID}
	}
	if version := request.Header.Get(protocol.HeaderVersion); c.version == "" {
		c.version = version
	}
	c.mu.Unlock()
	httpwire.Override(request, frame.HTTP)
	return request, applyFault(request, frame)
}

func (c *conn) exchange(request *http.Request, frame transport.Frame) error {
	response, err := c.roundTrip(request, frame)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	c.trackSession(request, response)
	head := httpwire.Head(request, response)
	head.Aborted = faultOf(frame) == faultAbortResponse
	c.Emit(transport.Event{Kind: transport.Head, Seq: frame.Seq, HTTP: head})
	if faultOf(frame) == faultAbortResponse {
		return nil
	}
	content, err := httpwire.Content(response)
	if err != nil {
		return err
	}
	if scenario.MediaType(response.Header) == eventstream.MediaType {
		return c.readEvents(content, frame.Seq)
	}
	body, err := httpwire.ReadAll(content, c.endpoint.FrameLimit())
	c.Emit(transport.Event{Kind: transport.Body, Seq: frame.Seq, Data: body})
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		c.Emit(transport.Event{Seq: frame.Seq, Data: body})
	}
	return err
}

func (c *conn) trackSession(request *http.Request, response *http.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessionID == "" && response.StatusCode < 300 && request.Method == http.MethodPost {
		c.sessionID = response.Header.Get(protocol.HeaderSession)
	}
	if request.Method == http.MethodDelete && response.StatusCode < 300 && request.Header.Get(protocol.HeaderSession) == c.sessionID {
		c.ended = true
	}
}

func (c *conn) readEvents(body io.Reader, seq int) error {
	reader := eventstream.NewReader(body, c.endpoint.FrameLimit())
	for {
		event, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		c.Emit(transport.Event{Kind: transport.StreamEvent, Seq: seq, SSE: event})
		if eventstream.CarriesMessage(event) {
			c.Emit(transport.Event{Seq: seq, Data: event.Data})
		}
	}
}
