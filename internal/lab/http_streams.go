package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
)

// How much of a session can be resumed.
const keptStreams, keptEvents = 16, 64

// httpSession is a session of Streamable HTTP before 2026-07-28.
type httpSession struct {
	*session
	id       string
	lifetime context.Context
	end      context.CancelFunc
	// standalone carries what belongs to no request, to the newest GET.
	standalone *stream

	streamsMu sync.Mutex
	streams   map[int]*stream
	opened    int
}

func newHTTPSession() *httpSession {
	s := &httpSession{id: rand.Text(), streams: map[int]*stream{}, standalone: &stream{resumable: true}}
	s.lifetime, s.end = context.WithCancel(context.Background())
	s.session = &session{push: s.standalone.send}
	return s
}

// primes says whether the client can take an event without data.
func (s *httpSession) primes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision >= protocol.Nov2025
}

func (s *httpSession) newStream() *stream {
	s.streamsMu.Lock()
	defer s.streamsMu.Unlock()
	s.opened++
	s.streams[s.opened] = &stream{resumable: true, number: s.opened, ended: make(chan struct{})}
	delete(s.streams, s.opened-keptStreams)
	return s.streams[s.opened]
}

// listen serves a GET: the standalone stream, or the rest of the one that Last-Event-ID names.
func (s *httpSession) listen(w http.ResponseWriter, r *http.Request) {
	chosen, number, after := s.standalone, 0, undelivered
	if last := r.Header.Get(protocol.HeaderLastEvent); last != "" {
		_, err := fmt.Sscanf(last, "%d-%d", &number, &after)
		s.streamsMu.Lock()
		if number != 0 {
			chosen = s.streams[number]
		}
		s.streamsMu.Unlock()
		if err != nil || chosen == nil || after < 0 {
			http.Error(w, "unknown event id", http.StatusBadRequest)
			return
		}
	}
	chosen.attach(w, after)
	defer chosen.detach(w)
	select {
	case <-chosen.ended:
	case <-s.lifetime.Done():
	case <-r.Context().Done():
	}
}

// undelivered asks attach for the events that no connection has carried.
const undelivered = -1

// stream is a sequence of events, which may outlive the connection that it began on.
type stream struct {
	resumable bool
	number    int
	ended     chan struct{}

	mu sync.Mutex
	// listeners are the connections that are open; only the newest is written to.
	listeners       []http.ResponseWriter
	kept            [][]byte
	sent, delivered int
}

func beginEvents(w http.ResponseWriter) {
	w.Header().Set("Content-Type", eventstream.MediaType)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
}

func (s *stream) attach(w http.ResponseWriter, after int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if after == undelivered {
		after = s.delivered
	}
	beginEvents(w)
	for _, event := range s.kept[max(0, len(s.kept)-max(0, s.sent-after)):] {
		_, _ = w.Write(event)
	}
	_ = http.NewResponseController(w).Flush()
	s.listeners, s.delivered = append(s.listeners, w), s.sent
}

func (s *stream) detach(w http.ResponseWriter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, listener := range s.listeners {
		if listener == w {
			s.listeners = append(s.listeners[:i], s.listeners[i+1:]...)
			return
		}
	}
}

func (s *stream) send(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent++
	event := dataLines(frame)
	if s.resumable {
		event = fmt.Appendf(nil, "id: %d-%d\n%s", s.number, s.sent, event)
		s.kept = append(s.kept[max(0, len(s.kept)+1-keptEvents):], event)
	}
	if len(s.listeners) > 0 {
		w := s.listeners[len(s.listeners)-1]
		_, _ = w.Write(event) // a client that has gone may resume
		_ = http.NewResponseController(w).Flush()
		s.delivered = s.sent
	}
}

func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = nil
	if s.ended != nil {
		close(s.ended)
	}
}

// dataLines writes the data of an event, and the empty line that ends it.
func dataLines(data []byte) []byte {
	return fmt.Appendf(nil, "data: %s\n\n", bytes.ReplaceAll(data, []byte("\n"), []byte("\ndata: ")))
}
