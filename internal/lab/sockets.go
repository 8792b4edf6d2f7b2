package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// serve handles a frame of a connection whose answers all share one channel.
func (s *Server) serve(ctx context.Context, client *session, m *scenario.Message) {
	if call := s.newCall(ctx, client, m, client.push); s.mayWait(m) {
		s.process.Go(call.handle)
	} else {
		call.handle()
	}
}

func (s *Server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	// The origin has been checked in front of this handler.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}, InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(transport.DefaultMaxFrame)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	client := &session{push: func(frame []byte) { _ = socket.Write(ctx, websocket.MessageText, frame) }}
	for {
		_, frame, err := socket.Read(ctx)
		if err != nil {
			return
		}
		s.serve(ctx, client, jsonrpc.Parse(frame))
	}
}

// sseEndpoints are the two URLs of the HTTP+SSE transport.
type sseEndpoints struct {
	*Server
	// clients maps a session's id to the function that takes its messages.
	clients sync.Map
}

func (e *sseEndpoints) listen(w http.ResponseWriter, r *http.Request) {
	id, events := rand.Text(), &stream{}
	defer events.end()
	client := &session{push: events.send}
	e.clients.Store(id, func(m *scenario.Message) { e.serve(r.Context(), client, m) })
	defer e.clients.Delete(id)
	greeting := fmt.Appendf(nil, "event: %s\ndata: /messages?session=%s\n\n", eventstream.EndpointEvent, id)
	events.kept, events.sent = [][]byte{greeting}, 1
	events.attach(w, 0)
	<-r.Context().Done()
}

func (e *sseEndpoints) post(w http.ResponseWriter, r *http.Request) {
	take, known := e.clients.Load(r.URL.Query().Get("session"))
	if !known {
		http.Error(w, "unknown session", http.StatusNotFound)
	} else if m := readMessage(w, r); m != nil {
		take.(func(*scenario.Message))(m)
		w.WriteHeader(http.StatusAccepted)
	}
}
