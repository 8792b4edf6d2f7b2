package lab

import (
	"bytes"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const regionHeader, shardHeader = protocol.HeaderParamPrefix + "Region", protocol.HeaderParamPrefix + "Shard"

// overlooking puts a header right before the handler checks it, if its value is of some kind.
func overlooking(name string, kind func(value string) bool) func(*Server, http.Handler) http.Handler {
	return func(s *Server, next http.Handler) http.Handler {
		server := &scenario.Server{}
		server.SetTools([]object{s.tool("locate").definition(protocol.Jul2026)})
		return inFront(func(v *visit) {
			right := protocol.Headers(protocol.Jul2026, v.m, server).Get(name)
			if right != "" && v.m.Has("params", "_meta", protocol.MetaProtocolVersion) && kind(v.r.Header.Get(name)) {
				v.r.Header.Set(name, right)
			}
		})(s, next)
	}
}

// misreading spoils a header before the handler checks it, if its value is of some kind.
func misreading(name string, kind func(value string) bool) func(*Server, http.Handler) http.Handler {
	return when(func(v *visit) bool { return kind(v.r.Header.Get(name)) }, func(v *visit) { v.r.Header.Set(name, "misread") })
}

func isMissing(value string) bool { return value == "" }
func isPresent(value string) bool { return value != "" }
func isRawUTF8(value string) bool {
	return strings.ContainsFunc(value, func(r rune) bool { return r > '~' })
}

func containing(part string) func(string) bool {
	return func(value string) bool { return strings.Contains(value, part) }
}

// errorsAs200 sends one JSON-RPC error with status 200.
func errorsAs200(code int) func(*Server, http.Handler) http.Handler {
	return inFront(func(v *visit) {
		w, held := v.w, 0
		v.w = &heldStatus{ResponseWriter: w, held: &held}
		v.onWrite(func(body []byte) []byte {
			if held != 0 && !jsonrpc.Parse(body).HasCode(code) {
				w.WriteHeader(held)
			}
			held = 0
			return body
		})
	})
}

// heldStatus keeps back an error status until the body is known.
type heldStatus struct {
	http.ResponseWriter
	held *int
}

func (h *heldStatus) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *heldStatus) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		*h.held = status
	} else {
		h.ResponseWriter.WriteHeader(status)
	}
}

func speakOnlyModern(s *Server) { s.revisions = protocol.Since(protocol.Jul2026) }

func httpHeaderDefects() []*Defect {
	return []*Defect{
		{Name: "method-header-unchecked", Rule: "http.method-header-mismatch", Wrap: overlooking(protocol.HeaderMethod, isPresent)},
		{Name: "method-header-optional", Rule: "http.method-header-required", Wrap: overlooking(protocol.HeaderMethod, isMissing)},
		{Name: "version-header-unchecked", Rule: "http.version-header-mismatch", Wrap: overlooking(protocol.HeaderVersion, isPresent)},
		{Name: "version-header-optional", Rule: "http.version-header-required", Setup: speakOnlyModern, Wrap: overlooking(protocol.HeaderVersion, isMissing)},
		{Name: "name-header-unchecked", Rule: "http.name-header-mismatch", Wrap: overlooking(protocol.HeaderName, isPresent)},
		{Name: "name-header-optional", Rule: "http.name-header-required", Wrap: overlooking(protocol.HeaderName, isMissing)},
		{Name: "name-header-not-decoded", Rule: "http.name-header-base64", Wrap: misreading(protocol.HeaderName, containing("=?base64?"))},
		{Name: "name-header-any-marker", Rule: "http.base64-marker-case", Wrap: overlooking(protocol.HeaderName, containing("=?BASE64?"))},
		{Name: "name-header-raw-utf8", Rule: "http.header-invalid-chars", Wrap: overlooking(protocol.HeaderName, isRawUTF8)},
		{Name: "header-names-by-case", Rule: "http.header-names-case-insensitive", Wrap: missLowerCaseHeaders},
		{Name: "param-header-unchecked", Rule: "http.param-header-mismatch", Wrap: overlooking(regionHeader, isPresent)},
		{Name: "param-header-optional", Rule: "http.param-header-required", Wrap: overlooking(regionHeader, isMissing)},
		{Name: "param-header-raw-utf8", Rule: "http.param-header-invalid-chars", Wrap: overlooking(regionHeader, isRawUTF8)},
		{Name: "param-header-always-demanded", Rule: "http.param-header-not-expected", Wrap: misreading(shardHeader, isMissing)},
		{Name: "param-header-not-decoded", Rule: "http.param-header-base64", Wrap: misreading(regionHeader, containing("=?base64?"))},
		{Name: "param-header-as-text", Rule: "http.param-header-numeric", Wrap: misreading(shardHeader, containing("."))},

		{Name: "unsupported-version-200", Rule: "http.unsupported-version-400", Wrap: errorsAs200(jsonrpc.UnsupportedVersion)},
		{Name: "unknown-method-200", Rule: "http.unknown-method-404", Wrap: errorsAs200(jsonrpc.MethodNotFound)},
		{Name: "missing-meta-200", Rule: "http.missing-meta-400", Wrap: errorsAs200(jsonrpc.InvalidParams)},
		{Name: "missing-capability-200", Rule: "http.missing-capability-400", Wrap: errorsAs200(jsonrpc.MissingCapability), Setup: func(s *Server) {
			s.handlers["prompts/list"] = func(*Call) (object, *failure) {
				return nil, &failure{jsonrpc.MissingCapability, "Roots are needed", jsonvalue.MustParse(`{"requiredCapabilities":{"roots":{}}}`)}
			}
		}},
		{Name: "modern-get-404", Rule: "http.legacy-get-delete-405", Setup: speakOnlyModern,
			Wrap: inFront(restating(http.StatusMethodNotAllowed, http.StatusNotFound))},
		{Name: "modern-session-demanded", Rule: "http.legacy-session-ignored", Setup: speakOnlyModern,
			Wrap: when(withHeader(protocol.HeaderSession), answering(http.StatusNotFound))},
		{Name: "modern-last-event-refused", Rule: "http.legacy-last-event-id-ignored", Setup: speakOnlyModern,
			Wrap: when(withHeader(protocol.HeaderLastEvent), answering(http.StatusBadRequest))},
	}
}

// missLowerCaseHeaders overlooks Mcp-Method where it is written in lower case. As net/http hides how a
// name was written, each connection is taken over at its first request, and served again while watched.
func missLowerCaseHeaders(_ *Server, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var first bytes.Buffer
		if err := r.Write(&first); err != nil {
			return
		}
		socket, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		pending, _ := buffered.Peek(buffered.Reader.Buffered())
		first.Write(pending)
		watched := &watchedConn{Conn: socket, source: &first}
		server := &http.Server{ReadHeaderTimeout: time.Minute,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if watched.lowerCase.Swap(false) {
					r.Header.Del(protocol.HeaderMethod)
				}
				next.ServeHTTP(w, r)
			})}
		_ = server.Serve(&onceListener{conn: watched}) // it returns at the second Accept, and the connection lives on
	})
}

// watchedConn notes when a request writes Mcp-Method in lower case.
type watchedConn struct {
	net.Conn
	// source holds what was read before the connection was taken over.
	source    *bytes.Buffer
	lowerCase atomic.Bool
}

func (c *watchedConn) Read(into []byte) (int, error) {
	if c.source.Len() > 0 {
		return c.source.Read(into)
	}
	n, err := c.Conn.Read(into)
	if bytes.Contains(into[:n], []byte("\r\nmcp-method:")) {
		c.lowerCase.Store(true)
	}
	return n, err
}

// onceListener yields one connection.
type onceListener struct {
	conn     net.Conn
	accepted bool
}

func (l *onceListener) Addr() net.Addr { return l.conn.LocalAddr() }
func (l *onceListener) Close() error   { return nil }

func (l *onceListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}
