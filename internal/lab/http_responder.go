package lab

import (
	"net/http"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// responder answers one POST: as JSON if the response comes first, and otherwise as an event stream.
// In a session the tools' methods always get a stream, so that both forms are exercised.
type responder struct {
	w       http.ResponseWriter
	request *scenario.Message
	// client is nil from 2026-07-28.
	client *httpSession
	// onResult runs before a result is sent as JSON.
	onResult func()

	mu     sync.Mutex
	stream *stream
	over   bool
}

func (r *responder) write(frame []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.over && r.client != nil:
		r.client.push(frame)
		return
	case r.over:
		return
	case r.stream == nil:
		m := jsonrpc.Parse(frame)
		status, prefersStream := r.status(m), r.client != nil && strings.HasPrefix(r.request.Method, "tools/")
		if m.Kind == scenario.Batch || m.Kind == scenario.ResponseKind && (status != http.StatusOK || !prefersStream) {
			if r.onResult != nil && !m.IsError() {
				r.onResult()
			}
			r.over = true
			r.w.Header().Set("Content-Type", "application/json")
			r.w.WriteHeader(status)
			_, _ = r.w.Write(frame)
			return
		}
		r.openStream()
	}
	r.stream.send(frame)
}

func (r *responder) openStream() {
	r.stream = (&stream{})
	if r.client != nil {
		r.stream = r.client.newStream()
	}
	r.stream.attach(r.w, 0)
	if r.client != nil && r.client.primes() {
		r.stream.send(nil)
	}
}

func (r *responder) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.over || r.stream != nil:
	case r.request.Kind == scenario.RequestKind:
		r.openStream() // a cancelled request has no response, yet its POST needs one of the two content types
	default:
		r.w.WriteHeader(http.StatusAccepted)
	}
	r.over = true
	if r.stream != nil {
		r.stream.end()
	}
}

func (r *responder) status(response *scenario.Message) int {
	code, _ := response.Code()
	meta := r.request.Get("params", "_meta")
	metaComplete := jsonvalue.String(meta, protocol.MetaProtocolVersion) != "" && jsonvalue.Object(meta, protocol.MetaClientCapabilities) != nil
	switch code {
	case jsonrpc.ParseError, jsonrpc.InvalidRequest, jsonrpc.HeaderMismatch, jsonrpc.MissingCapability, jsonrpc.UnsupportedVersion:
		return http.StatusBadRequest
	case jsonrpc.MethodNotFound:
		if r.client == nil {
			return http.StatusNotFound
		}
	case jsonrpc.InvalidParams:
		if r.client == nil && !metaComplete {
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}
