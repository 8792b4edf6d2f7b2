package lab

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// ListenAndServe serves HTTP on a loopback port until the context ends.
func (s *Server) ListenAndServe(ctx context.Context, port int, ready func(url string)) error {
	return Serve(ctx, s.Handler(), port, ready)
}

// Handler serves Streamable HTTP at /mcp, HTTP+SSE at /sse and WebSocket at /ws.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", &endpoint{Server: s})
	older := &sseEndpoints{Server: s}
	mux.HandleFunc("GET /sse", older.listen)
	mux.HandleFunc("POST /messages", older.post)
	mux.HandleFunc("GET /ws", s.serveWebSocket)
	handler := localOriginsOnly(mux)
	for _, defect := range s.defects {
		if defect.Wrap != nil {
			handler = defect.Wrap(s, handler)
		}
	}
	return handler
}

func localOriginsOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" {
			if parsed, err := url.Parse(origin); err != nil || !guard.Loopback(parsed.Hostname()) {
				http.Error(w, "foreign origin", http.StatusForbidden)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// readMessage reads a POST's body, or refuses it and returns nil.
func readMessage(w http.ResponseWriter, r *http.Request) *scenario.Message {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, transport.DefaultMaxFrame))
	if err != nil {
		http.Error(w, "cannot read the body", http.StatusBadRequest)
		return nil
	}
	return jsonrpc.Parse(body)
}

// endpoint is the one URL of Streamable HTTP, in both eras.
type endpoint struct {
	*Server
	sessions sync.Map
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	modernOnly := e.newestLegacy() == ""
	switch {
	case r.Method == http.MethodPost:
		if m := readMessage(w, r); m != nil {
			e.post(w, r, m, modernOnly)
		}
	case modernOnly || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "use POST", http.StatusMethodNotAllowed)
	default:
		if client := e.sessionOf(w, r); client != nil && r.Method == http.MethodGet {
			client.listen(w, r)
		} else if client != nil {
			e.sessions.Delete(r.Header.Get(protocol.HeaderSession))
			client.end()
		}
	}
}

// sessionOf finds a request's session, or refuses the request and returns nil.
func (e *endpoint) sessionOf(w http.ResponseWriter, r *http.Request) *httpSession {
	id, version := r.Header.Get(protocol.HeaderSession), r.Header.Get(protocol.HeaderVersion)
	stored, known := e.sessions.Load(id)
	switch {
	case id == "":
		http.Error(w, "no session id", http.StatusBadRequest)
	case !known:
		http.Error(w, "unknown session", http.StatusNotFound)
	case version != "" && (protocol.Modern(version) || !slices.Contains(e.revisions, version)):
		http.Error(w, "unsupported protocol version", http.StatusBadRequest)
	default:
		return stored.(*httpSession)
	}
	return nil
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request, m *scenario.Message, modernOnly bool) {
	sessionless := r.Header.Get(protocol.HeaderSession) == ""
	claimsModern := protocol.Modern(r.Header.Get(protocol.HeaderVersion)) || m.Has("params", "_meta", protocol.MetaProtocolVersion)
	switch {
	case modernOnly, sessionless && m.Method != "initialize" && claimsModern && slices.ContainsFunc(e.revisions, protocol.Modern):
		e.postModern(w, r, m)
	case sessionless && m.Method == "initialize":
		client := newHTTPSession()
		reply := &responder{w: w, request: m, client: client}
		reply.onResult = func() {
			e.sessions.Store(client.id, client)
			w.Header().Set(protocol.HeaderSession, client.id)
		}
		e.newCall(r.Context(), client.session, m, reply.write).handle()
		reply.finish()
	default:
		if client := e.sessionOf(w, r); client != nil {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(client.lifetime, cancel)()
			reply := &responder{w: w, request: m, client: client}
			e.newCall(ctx, client.session, m, reply.write).handle()
			reply.finish()
		}
	}
}

func (e *endpoint) postModern(w http.ResponseWriter, r *http.Request, m *scenario.Message) {
	reply := &responder{w: w, request: m}
	defer reply.finish()
	call := e.newCall(r.Context(), &session{push: func([]byte) {}}, m, reply.write)
	if validity, _ := jsonrpc.Grade(m); validity == scenario.Valid && m.Kind == scenario.RequestKind && m.Method != "initialize" {
		if flaw := e.headerFlaw(r.Header, m); flaw != "" {
			call.Fail(&failure{code: jsonrpc.HeaderMismatch, message: "Header mismatch: " + flaw})
			return
		}
	}
	call.handle()
}
