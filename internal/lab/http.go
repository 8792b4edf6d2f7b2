package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// ListenAndServe serves HTTP on a loopback port until the context ends.
func (s *Server) ListenAndServe(ctx context.Context, port int, ready func(url string)) error {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("cannot listen; choose another --port: %w", err)
	}
	server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	ready("http://" + listener.Addr().String() + "/mcp")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Handler serves Streamable HTTP at /mcp.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", &endpoint{Server: s})
	var handler http.Handler = mux
	for _, defect := range s.defects {
		if defect.Wrap != nil {
			handler = defect.Wrap(s, handler)
		}
	}
	return handler
}

type endpoint struct {
	*Server
	sessions sync.Map
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := r.Header.Get(protocol.HeaderSession)
	stored, known := e.sessions.Load(id)
	switch {
	case id != "" && !known:
		http.Error(w, "unknown session", http.StatusNotFound)
	case r.Method == http.MethodDelete && known:
		e.sessions.Delete(id)
	case r.Method != http.MethodPost:
		http.Error(w, "use POST", http.StatusMethodNotAllowed)
	case known:
		e.post(w, r, stored.(*session))
	default:
		e.post(w, r, &session{push: func([]byte) {}})
	}
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request, client *session) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, transport.DefaultMaxFrame))
	if err != nil {
		http.Error(w, "cannot read the body", http.StatusBadRequest)
		return
	}
	m, responder := jsonrpc.Parse(body), &responder{w: w}
	call := e.newCall(r.Context(), client, m, responder.write)
	responder.modern = protocol.Modern(call.Revision)
	if m.Method == "initialize" && !responder.modern && r.Header.Get(protocol.HeaderSession) == "" {
		id := rand.Text()
		e.sessions.Store(id, client)
		w.Header().Set(protocol.HeaderSession, id)
	}
	call.handle()
	if !responder.started {
		w.WriteHeader(http.StatusAccepted)
	}
}

// responder answers as JSON if the response comes first, and otherwise as an event stream.
type responder struct {
	w               http.ResponseWriter
	mu              sync.Mutex
	modern, started bool
}

func (r *responder) write(frame []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := jsonrpc.Parse(frame); !r.started && (m.Kind == scenario.ResponseKind || m.Kind == scenario.Batch) {
		r.started = true
		r.w.Header().Set("Content-Type", "application/json")
		r.w.WriteHeader(r.status(m))
		_, _ = r.w.Write(frame)
		return
	}
	if !r.started {
		r.started = true
		r.w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = fmt.Fprintf(r.w, "data: %s\n\n", frame)
	_ = http.NewResponseController(r.w).Flush()
}

func (r *responder) status(response *scenario.Message) int {
	code, _ := response.Code()
	badRequest := []int{jsonrpc.ParseError, jsonrpc.InvalidRequest, jsonrpc.HeaderMismatch, jsonrpc.MissingCapability, jsonrpc.UnsupportedVersion}
	var status int
	if slices.Contains(badRequest, code) {
		status = http.StatusBadRequest
	} else if r.modern && code == jsonrpc.MethodNotFound {
		status = http.StatusNotFound
	}
	return cmp.Or(status, http.StatusOK)
}
