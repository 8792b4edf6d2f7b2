// Package standin plays the web APIs behind a server: it answers the server's own HTTP, HTTPS and DNS
// requests, and keeps a note of them.
package standin

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// These bound what a server that floods the stand-in can cost.
const (
	maxConnections = 256
	maxStreams     = 8 // of one HTTP/2 connection
	maxHeaderBytes = 64 << 10
	maxReadBody    = 256 << 10 // the rest of a request's body is read and dropped
	maxKeptBody    = 64 << 10
	maxCalls       = 1000    // between two calls of Take
	maxCallBytes   = 8 << 20 // likewise
)

// StandIn answers the requests of one running server. It is safe for concurrent use.
type StandIn struct {
	source    *Source
	authority *Authority
	server    *http.Server
	accepted  *handover
	start     sync.Once

	mu          sync.Mutex
	closed      bool
	sockets     map[io.Closer]bool // the listeners and the DNS sockets
	connections map[*connection]bool
	answers     []*inForce
	pins        []*inForce
	replaced    chan struct{} // closed when the answers are replaced
	holding     int
	calls       []*scenario.UpstreamCall
	callBytes   int
}

// New returns a stand-in that listens nowhere yet.
func New(source *Source, authority *Authority) *StandIn {
	s := &StandIn{
		source:      source,
		authority:   authority,
		accepted:    newHandover(),
		sockets:     map[io.Closer]bool{},
		connections: map[*connection]bool{},
		pins:        putInForce(source.pins),
		replaced:    make(chan struct{}),
	}
	s.server = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: time.Minute,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
		ErrorLog:          log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, underlying(c))
		},
	}
	return s
}

// Set puts answers in force, before the pins and the source. Requests that earlier answers hold get
// their response at once, and those that met silence get a 400, which no client retries.
func (s *StandIn) Set(answers []scenario.UpstreamAnswer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = putInForce(answers)
	close(s.replaced)
	s.replaced = make(chan struct{})
}

// Take returns the requests since the last Take, in order of arrival. One that is still held has
// the status that it is going to get.
func (s *StandIn) Take() []*scenario.UpstreamCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls, s.callBytes = nil, 0
	return calls
}

// Holding returns how many requests wait because of a delay or silence.
func (s *StandIn) Holding() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holding
}

// Close closes every listener, socket and connection.
func (s *StandIn) Close() {
	s.mu.Lock()
	s.closed = true
	var open []io.Closer
	for socket := range s.sockets {
		open = append(open, socket)
	}
	for c := range s.connections {
		open = append(open, c)
	}
	s.mu.Unlock()

	for _, closer := range open {
		_ = closer.Close()
	}
	_ = s.accepted.Close()
	_ = s.server.Close()
	s.Set(nil)
}

// adopt makes Close close a socket. If it is too late for that, it closes it now and returns false.
func (s *StandIn) adopt(socket io.Closer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = socket.Close()
		return false
	}
	s.sockets[socket] = true
	return true
}

// note keeps a call for Take, within the bounds.
func (s *StandIn) note(call *scenario.UpstreamCall) {
	size := len(call.URL) + len(call.Body) + len(call.AnswerBody)
	for name, values := range call.Header {
		for _, value := range values {
			size += len(name) + len(value) + 64 // a map entry costs more than its text
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) < maxCalls && s.callBytes+size <= maxCallBytes {
		s.calls = append(s.calls, call)
		s.callBytes += size
	}
}
