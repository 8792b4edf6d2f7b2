package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxProcesses bounds the servers of sessions that clients never end. The one idle longest makes room.
const maxProcesses = 32

// Bridge makes a server on stdio look like one on Streamable HTTP. Each session gets a process of its
// own, and requests of 2026-07-28, which have no session, share one.
type Bridge struct {
	proxy *Proxy
	spec  target.Spec

	mu       sync.Mutex
	children map[string]*child
	clock    int
	closed   bool
	stopping sync.WaitGroup
}

// NewBridge returns a bridge that has started nothing yet. The caller closes it.
func (p *Proxy) NewBridge(command []string) *Bridge {
	return &Bridge{proxy: p, spec: target.Spec{Command: command, InheritEnv: true}, children: map[string]*child{}}
}

// Close ends every server.
func (b *Bridge) Close() {
	b.mu.Lock()
	for id := range b.children {
		b.end(id)
	}
	b.closed = true
	b.mu.Unlock()
	b.stopping.Wait()
}

func (b *Bridge) end(id string) {
	b.stopping.Go(b.children[id].process.Stop)
	delete(b.children, id)
}

// find returns the living server of a session, or nil. With start, it starts one if need be.
func (b *Bridge) find(id string, start bool) (*child, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.children[id]; c != nil && c.ended() {
		b.end(id)
	}
	if b.children[id] == nil && start && !b.closed {
		if len(b.children) == maxProcesses {
			b.end(b.idlest())
		}
		process, err := target.Start(context.Background(), b.spec, b.proxy.Stderr)
		if err != nil {
			return nil, err
		}
		b.children[id] = newChild(b.proxy, process)
	}
	if c := b.children[id]; c != nil {
		b.clock++
		c.used = b.clock
	}
	return b.children[id], nil
}

func (b *Bridge) idlest() (id string) {
	oldest := b.clock + 1
	for key, c := range b.children {
		if c.used < oldest {
			id, oldest = key, c.used
		}
	}
	return id
}

func plainResponse(status int, text string) *http.Response {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text))}
	if text != "" {
		response.Header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	return response
}

// RoundTrip answers a request as an HTTP server would.
func (b *Bridge) RoundTrip(r *http.Request) (*http.Response, error) {
	id := r.Header.Get(protocol.HeaderSession)
	switch version := r.Header.Get(protocol.HeaderVersion); {
	case r.URL.Path != Path && r.URL.Path != "/":
		return plainResponse(http.StatusNotFound, "the endpoint is "+Path), nil
	case id != "" && version != "" && !protocol.Known(version):
		return plainResponse(http.StatusBadRequest, "unknown "+protocol.HeaderVersion), nil
	case r.Method == http.MethodPost:
		return b.post(r, id)
	case id == "" || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		response := plainResponse(http.StatusMethodNotAllowed, "use POST")
		response.Header.Set("Allow", http.MethodPost)
		return response, nil
	}
	c, _ := b.find(id, false) // only starting can fail
	switch {
	case c == nil:
		return plainResponse(http.StatusNotFound, "unknown session"), nil
	case r.Method == http.MethodGet:
		return eventResponse(c.listen(r.Context())), nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.children[id] != nil {
		b.end(id)
	}
	return plainResponse(http.StatusOK, ""), nil
}

func eventResponse(body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Body: body,
		Header: http.Header{"Content-Type": {eventstream.MediaType}, "Cache-Control": {"no-cache"}, "X-Accel-Buffering": {"no"}}}
}

func jsonResponse(status int, frame []byte) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(frame))}
}

func (b *Bridge) post(r *http.Request, id string) (*http.Response, error) {
	body, whole := readBounded(r.Body)
	m := jsonrpc.Parse(oneLine(body))
	opens, modern := id == "" && m.Method == "initialize", protocol.Modern(r.Header.Get(protocol.HeaderVersion)) || m.Has("params", "_meta", protocol.MetaProtocolVersion)
	switch {
	case !whole:
		return plainResponse(http.StatusRequestEntityTooLarge, "the body is too large"), nil
	case m.Kind == scenario.NotJSON || m.Kind == scenario.NotMessage:
		return plainResponse(http.StatusBadRequest, "the body is no JSON-RPC message"), nil
	case opens:
		id = rand.Text()
	case id == "" && !modern:
		return plainResponse(http.StatusBadRequest, "send initialize first, then its Mcp-Session-Id"), nil
	}
	c, err := b.find(id, opens || id == "")
	if c == nil {
		if err != nil {
			return nil, err
		}
		return plainResponse(http.StatusNotFound, "unknown session"), nil
	}
	// The server never sees the headers, so checking them falls to us.
	if name := protocol.UnmirroredHeader(r.Header, m, c.toolOf(m)); name != "" && id == "" && m.Kind == scenario.RequestKind {
		return jsonResponse(http.StatusBadRequest, jsonvalue.Encode(jsonrpc.NewError(m.ID, jsonrpc.HeaderMismatch, syntheticPrefix+name+" does not match the body"))), nil
	}
	out := c.send(r.Context(), m, id == "")
	if out == nil {
		return plainResponse(http.StatusAccepted, ""), nil
	}
	response := eventResponse(out)
	if id == "" {
		response = modernResponse(out)
	}
	if opens {
		response.Header.Set(protocol.HeaderSession, id)
	}
	return response, nil
}

// modernStatuses are the errors to which 2026-07-28 gives an HTTP status. Clients tell the eras apart by them.
var modernStatuses = map[int]int{jsonrpc.MethodNotFound: http.StatusNotFound, jsonrpc.HeaderMismatch: http.StatusBadRequest,
	jsonrpc.MissingCapability: http.StatusBadRequest, jsonrpc.UnsupportedVersion: http.StatusBadRequest}

func modernResponse(out *outlet) *http.Response {
	first := out.peek()
	code, _ := jsonrpc.Parse(first).Code()
	status := modernStatuses[code]
	if meta := out.sent.Get("params", "_meta"); code == jsonrpc.InvalidParams &&
		(!jsonvalue.Has(meta, protocol.MetaProtocolVersion) || !jsonvalue.Has(meta, protocol.MetaClientCapabilities)) {
		status = http.StatusBadRequest
	}
	if status == 0 {
		return eventResponse(out)
	}
	_ = out.Close()
	return jsonResponse(status, first)
}
