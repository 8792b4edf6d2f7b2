package lab

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// visit is one HTTP request, as a defect in front of the handler sees it.
type visit struct {
	w http.ResponseWriter
	r *http.Request
	// m is the body, which is not JSON if there is none.
	m    *scenario.Message
	next http.Handler
}

// inFront makes a Wrap hook. The request is passed on afterwards, unless bend has answered it.
func inFront(bend func(v *visit)) func(*Server, http.Handler) http.Handler {
	return func(_ *Server, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			v := &visit{w: w, r: r, m: readMessage(w, r), next: next}
			if v.m == nil {
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(v.m.Raw))
			bend(v)
			v.pass()
		})
	}
}

// stateful makes a Wrap hook whose bend has variables of its own in each server.
func stateful(newBend func() func(*visit)) func(*Server, http.Handler) http.Handler {
	return func(s *Server, next http.Handler) http.Handler { return inFront(newBend())(s, next) }
}

func (v *visit) pass() {
	if next := v.next; next != nil {
		v.next = nil
		next.ServeHTTP(v.w, v.r)
	}
}

func (v *visit) answer(status int, body string) {
	v.next = nil
	v.w.WriteHeader(status)
	_, _ = io.WriteString(v.w, body)
}

// onHead lets change alter the response's header, and return its status.
func (v *visit) onHead(change func(status int, header http.Header) int) {
	v.w = &alteredResponse{ResponseWriter: v.w, head: change}
}

// onWrite lets change alter each write, which is a whole JSON body or one event.
func (v *visit) onWrite(change func([]byte) []byte) {
	v.w = &alteredResponse{ResponseWriter: v.w, write: change}
}

func (v *visit) restatus(from, to int) {
	v.onHead(func(status int, _ http.Header) int {
		if status == from {
			return to
		}
		return status
	})
}

type alteredResponse struct {
	http.ResponseWriter
	head  func(int, http.Header) int
	write func([]byte) []byte
}

func (a *alteredResponse) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *alteredResponse) WriteHeader(status int) {
	if a.head != nil {
		status = a.head(status, a.Header())
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *alteredResponse) Write(data []byte) (int, error) {
	altered := data
	if a.write != nil {
		altered = a.write(data)
	}
	_, err := a.ResponseWriter.Write(altered)
	return len(data), err
}

// when makes a Wrap hook that bends only some requests.
func when(applies func(*visit) bool, bend func(*visit)) func(*Server, http.Handler) http.Handler {
	return inFront(func(v *visit) {
		if applies(v) {
			bend(v)
		}
	})
}

func byHTTPMethod(method string) func(*visit) bool {
	return func(v *visit) bool { return v.r.Method == method }
}
func byMethod(method string) func(*visit) bool {
	return func(v *visit) bool { return v.m.Method == method }
}
func byKind(kind scenario.Kind) func(*visit) bool {
	return func(v *visit) bool { return v.m.Kind == kind }
}
func withHeader(name string) func(*visit) bool {
	return func(v *visit) bool { return v.r.Header.Get(name) != "" }
}

func answering(status int) func(*visit)   { return func(v *visit) { v.answer(status, "") } }
func restating(from, to int) func(*visit) { return func(v *visit) { v.restatus(from, to) } }

func ignoringHeader(name string) func(*Server, http.Handler) http.Handler {
	return inFront(func(v *visit) { v.r.Header.Del(name) })
}

// renamingSessions shows clients other session ids than the handler's own.
func renamingSessions(rename func(id string, count int64) string) func(*Server, http.Handler) http.Handler {
	return stateful(func() func(*visit) {
		var hidden sync.Map
		var count atomic.Int64
		return func(v *visit) {
			if id, known := hidden.Load(v.r.Header.Get(protocol.HeaderSession)); known {
				v.r.Header.Set(protocol.HeaderSession, id.(string))
			}
			v.onHead(func(status int, header http.Header) int {
				if id := header.Get(protocol.HeaderSession); id != "" {
					shown := rename(id, count.Add(1))
					hidden.Store(shown, id)
					header.Set(protocol.HeaderSession, shown)
				}
				return status
			})
		}
	})
}

func httpDefects() []*Defect {
	return []*Defect{
		{Name: "get-not-routed", Rule: "http.endpoint-post-get", Wrap: when(byHTTPMethod(http.MethodGet), answering(http.StatusNotFound))},
		{Name: "get-serves-a-page", Rule: "http.get-sse-or-405",
			Wrap: when(byHTTPMethod(http.MethodGet), func(v *visit) { v.answer(http.StatusOK, "<html>Lab</html>") })},
		{Name: "tools-on-another-path", Rule: "http.endpoint-post", Wrap: when(byMethod("tools/list"), func(v *visit) {
			v.w.Header().Set("Location", "/mcp/tools")
			v.answer(http.StatusTemporaryRedirect, "")
		})},
		{Name: "notification-204", Rule: "http.notification-202", Wrap: inFront(restating(http.StatusAccepted, http.StatusNoContent))},
		{Name: "response-200", Rule: "http.response-202", Wrap: when(byKind(scenario.ResponseKind), restating(http.StatusAccepted, http.StatusOK))},
		{Name: "notification-refused-with-200", Rule: "http.rejected-input-status", Intercept: func(c *Call) bool {
			if c.Message.Kind == scenario.NotificationKind && strings.Contains(c.Message.Method, protocol.Absent) {
				c.Fail(&failure{code: jsonrpc.MethodNotFound, message: "Method not found"})
			}
			return false
		}},
		{Name: "json-as-plain-text", Rule: "http.request-content-type", Wrap: when(byMethod("prompts/list"), func(v *visit) {
			v.onHead(func(status int, header http.Header) int {
				header.Set("Content-Type", "text/plain")
				return status
			})
		})},
		{Name: "response-in-an-array", Rule: "http.json-body-single", Wrap: when(byMethod("prompts/list"), func(v *visit) {
			v.onWrite(func(body []byte) []byte { return []byte("[" + string(body) + "]") })
		})},

		{Name: "any-origin-served", Rule: "http.origin-403", Wrap: ignoringHeader("Origin")},
		{Name: "origin-compared-with-host", Rule: "http.origin-403", Revision: protocol.Jun2025, Wrap: inFront(func(v *visit) {
			if v.r.Header.Get("Origin") == "http://"+v.r.Host {
				v.r.Header.Del("Origin")
			}
		})},
		{Name: "foreign-origin-400", Rule: "http.origin-403", Wrap: inFront(restating(http.StatusForbidden, http.StatusBadRequest))},
		{Name: "only-get-authenticated", Rule: "http.authenticates", Wrap: when(byHTTPMethod(http.MethodGet), answering(http.StatusUnauthorized))},
		{Name: "cors-for-all", Rule: "http.cors-preflight", Wrap: when(byHTTPMethod(http.MethodOptions), func(v *visit) {
			v.w.Header().Set("Access-Control-Allow-Origin", "*")
			v.answer(http.StatusNoContent, "")
		})},

		{Name: "ended-session-breaks-all", Rule: "liveness.probe-failed", Transport: transport.Streamable, Cases: 60, Wrap: stateful(failAfterDelete)},
		{Name: "session-id-with-space", Rule: "http.session-id-ascii", Wrap: renamingSessions(func(id string, _ int64) string { return "session " + id })},
		{Name: "session-id-counter", Rule: "http.session-id-secure",
			Wrap: renamingSessions(func(_ string, count int64) string { return "lab-session-" + strconv.FormatInt(count, 10) })},
		{Name: "missing-session-404", Rule: "http.session-missing-400",
			Wrap: when(func(v *visit) bool { return !withHeader(protocol.HeaderSession)(v) }, restating(http.StatusBadRequest, http.StatusNotFound))},
		{Name: "ended-session-400", Rule: "http.session-ended-404",
			Wrap: when(withHeader(protocol.HeaderSession), restating(http.StatusNotFound, http.StatusBadRequest))},
		{Name: "any-version-header-served", Rule: "http.version-header-invalid-400",
			Wrap: when(withHeader(protocol.HeaderSession), func(v *visit) { v.r.Header.Del(protocol.HeaderVersion) })},
		{Name: "version-header-demanded", Rule: "http.version-header-default", Wrap: when(func(v *visit) bool {
			return withHeader(protocol.HeaderSession)(v) && !withHeader(protocol.HeaderVersion)(v)
		}, answering(http.StatusBadRequest))},

		{Name: "sse-answer-in-post", Rule: "sse.two-endpoints", Wrap: when(byMethod("prompts/list"), func(v *visit) {
			v.answer(http.StatusOK, jsonvalue.Text(jsonrpc.NewResult(v.m.ID, object{"prompts": []any{}})))
		})},
		{Name: "sse-second-client-not-greeted", Rule: "sse.endpoint-event", Wrap: stateful(greetOneClient)},
		{Name: "sse-any-origin-served", Rule: "sse.origin-validated", Wrap: ignoringHeader("Origin")},
		{Name: "sse-only-tools-authenticated", Rule: "sse.authenticates", Wrap: when(byMethod("tools/list"), answering(http.StatusUnauthorized))},
	}
}

// greetOneClient ends a stream without an event if another client does not leave soon.
func greetOneClient() func(*visit) {
	seat := make(chan struct{}, 1)
	return func(v *visit) {
		if v.r.Method != http.MethodGet {
			return
		}
		select {
		case seat <- struct{}{}:
			v.pass()
			<-seat
		case <-time.After(500 * time.Millisecond):
			v.next = nil
			beginEvents(v.w)
		}
	}
}

// failAfterDelete mimics a session manager that dies with the first session to end.
func failAfterDelete() func(*visit) {
	var ended atomic.Bool
	return func(v *visit) {
		if ended.Load() {
			v.answer(http.StatusInternalServerError, "")
		}
		ended.CompareAndSwap(false, v.r.Method == http.MethodDelete)
	}
}
