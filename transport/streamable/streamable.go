// Package streamable carries frames over Streamable HTTP: one POST each, answered as JSON or as events.
package streamable

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/lines"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport is the Streamable HTTP transport.
var Transport = transport.Transport{Name: transport.Streamable, Schemes: []string{"http", "https"}, Open: open}

const goodbyeTimeout = 500 * time.Millisecond

type conn struct {
	*transport.Feed
	endpoint transport.Endpoint
	// A bare round tripper follows no redirect and keeps no cookie.
	client *http.Transport

	mu        sync.Mutex
	sessionID string
	ended     bool
	version   string
	cancels   map[int]context.CancelFunc
}

func open(_ context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	client := &http.Transport{DialContext: endpoint.Dial, TLSClientConfig: endpoint.TLS,
		DisableCompression: true, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: 1 << 20}
	return &conn{Feed: transport.NewFeed(), endpoint: endpoint, client: client, cancels: map[int]context.CancelFunc{}}, nil
}

func (c *conn) Send(frame transport.Frame) {
	ctx, cancel := context.WithCancel(c.Context)
	request, err := c.request(ctx, frame)
	c.mu.Lock()
	c.cancels[frame.Seq] = cancel
	c.mu.Unlock()
	c.Go(func() {
		if err == nil {
			err = c.exchange(request, frame)
		}
		c.Abort(frame.Seq)
		if errors.As(err, &lines.TooLongError{}) {
			c.Emit(transport.Event{Kind: transport.Limit, Seq: frame.Seq, Err: err})
		}
		c.Emit(transport.Event{Kind: transport.End, Seq: frame.Seq, Err: err})
	})
}

func (c *conn) Abort(seq int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.cancels[seq]; cancel != nil {
		cancel()
		delete(c.cancels, seq)
	}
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
	response, err := c.client.RoundTrip(request)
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
	if frame.HTTP != nil {
		override(request, frame.HTTP)
	}
	if err := applyFault(request, frame); err != nil {
		return nil, err
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return request, nil
}

func override(request *http.Request, changes *scenario.HTTP) {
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

func (c *conn) exchange(request *http.Request, frame transport.Frame) error {
	response, err := c.roundTrip(request, frame)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	c.trackSession(request, response)
	c.Emit(transport.Event{Kind: transport.Head, Seq: frame.Seq, HTTP: &scenario.HTTPExchange{
		Method: request.Method, RequestHeader: request.Header, Status: response.StatusCode, Header: response.Header,
		Aborted: faultOf(frame) == faultAbortResponse}})
	switch {
	case faultOf(frame) == faultAbortResponse:
		return nil
	case scenario.MediaType(response.Header) == eventstream.MediaType:
		return c.readEvents(response.Body, frame.Seq)
	}
	limit := c.endpoint.FrameLimit()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(body) > limit {
		return lines.TooLongError{Limit: limit}
	}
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
