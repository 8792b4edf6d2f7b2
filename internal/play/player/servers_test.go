package player_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// servers are those that a transcript can name.
var servers = map[string]func(*testing.T) rig.Options{
	"usual":      stdio(func(c *scripted.Call) { c.Log("listening") }),
	"slow-start": stdio(func(c *scripted.Call) { c.Sleep(8 * time.Second) }),
	"mute":       stdio((*scripted.Call).Freeze),
	"stillborn":  stdio(func(c *scripted.Call) { c.Crash("no such module") }),
	"http":       overHTTP,
}

func milliseconds(c *scripted.Call) time.Duration {
	n, _ := jsonvalue.Int(c.Argument("n"))
	return time.Duration(n) * time.Millisecond
}

var tools = []scripted.Tool{
	{Name: "ok"},
	{Name: "denied"},
	{Name: "write", Writes: true},
	{Name: "never", Call: func(*scripted.Call) {}},
	{Name: "freeze", Call: (*scripted.Call).Freeze},
	{Name: "hangup", Call: (*scripted.Call).CloseStdout},
	{Name: "crash", Call: func(c *scripted.Call) { c.Crash("boom") }},
	{Name: "later", Call: func(c *scripted.Call) { c.After(milliseconds(c), func() { c.Say("done") }) }},
	{Name: "offline", Call: func(c *scripted.Call) { c.Log("getaddrinfo EAI_AGAIN api.test") }},
	{Name: "linger", Call: func(c *scripted.Call) { c.Memory["linger"] = true; c.Say("ok") }},
	{Name: "deep", Call: func(c *scripted.Call) { c.Print(strings.Repeat("[", 3000) + strings.Repeat("]", 3000)) }},
	{Name: "make", Call: func(c *scripted.Call) { c.Say(fmt.Sprintf("made note %d", 40+c.Start)) }},
	{Name: "read", Call: func(c *scripted.Call) {
		content, _ := os.ReadFile(jsonvalue.String(c.Argument("path")))
		c.Say(strings.Repeat(" ", 130) + string(content)) // the secret is random, so it lies beyond what is shown
	}},
	{Name: "third", Call: func(c *scripted.Call) {
		c.Memory[jsonvalue.Text(c.ID)] = true
		if len(c.Memory) == 3 {
			c.Crash("three ids")
		}
		c.Say("ok")
	}},
	{Name: "ponder", Call: func(c *scripted.Call) {
		c.After(4*time.Second, func() { c.Send(jsonrpc.NewRequest("q", "roots/list", nil)) })
		c.After(8*time.Second, func() { c.Say("done") })
	}},
	{Name: "announce", Call: func(c *scripted.Call) {
		c.Send(jsonrpc.NewNotification("notifications/tools/list_changed", nil))
		c.Say("ok")
	}},
	{Name: "tidy", Call: func(c *scripted.Call) { c.Memory["tidy"] = milliseconds(c); c.Say("ok") }},
	{Name: "ask", Call: func(c *scripted.Call) {
		c.Memory["asking"] = c
		c.Send(jsonrpc.NewRequest("q", jsonvalue.String(c.Argument("method")), nil))
	}},
}

// oddities are what the servers do with some messages that are no calls.
func oddities(c *scripted.Call) bool {
	asking, _ := c.Memory["asking"].(*scripted.Call)
	switch {
	case c.Kind == scenario.ResponseKind && asking != nil:
		asking.Say("thanks")
	case c.Kind == scenario.Batch:
		c.Send([]any{jsonrpc.NewResult(c.Members[0].ID, scenario.Object{})})
	case c.Method == "curious":
		c.Send(jsonrpc.NewRequest("q", "ping", nil))
	case c.Method == "ignored":
	case c.Method == "overtaken":
		c.After(100*time.Millisecond, func() { c.Result(scenario.Object{}) })
	case c.Method == "deafening":
		c.Freeze()
	case c.Method == "swallowing":
		c.Memory["swallow"] = true
	case c.Memory["swallow"] != nil:
		delete(c.Memory, "swallow")
	case c.Method == "subscriptions/listen":
		c.Send(jsonrpc.NewNotification("notifications/subscriptions/acknowledged", nil))
	default:
		return false
	}
	return true
}

func stdio(onStart func(*scripted.Call)) func(*testing.T) rig.Options {
	return func(t *testing.T) rig.Options {
		server := &scripted.Server{Revisions: []string{protocol.Nov2025, protocol.Mar2025, protocol.Jul2026},
			Tools: tools, Handle: oddities, OnStart: onStart,
			OnEOF: func(c *scripted.Call) {
				if span, busy := c.Memory["tidy"].(time.Duration); busy {
					c.Sleep(span)
				}
				if c.Memory["linger"] != nil {
					c.Freeze()
				}
			}}
		return server.Options(t)
	}
}

// pipes is a listener in memory.
type pipes struct {
	accepted chan net.Conn
	closed   context.Context
	close    func()
}

func (l *pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (l *pipes) Close() error   { l.close(); return nil }

func (l *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.accepted <- far:
		return near, nil
	case <-l.closed.Done():
		return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
	}
}

// webServer speaks Streamable HTTP. The name in a call says how it answers.
type webServer struct {
	http.Server
	refusals atomic.Int32
	resumed  atomic.Value
}

func overHTTP(t *testing.T) rig.Options {
	listener, server := &pipes{accepted: make(chan net.Conn)}, &webServer{}
	listener.closed, listener.close = context.WithCancel(context.Background())
	server.Handler = server
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Minute) // in the bubble's time, for handlers to end
	})
	options := new(scripted.Server).Options(t)
	options.Target, options.Dialer = target.Spec{URL: "http://127.0.0.1:1/mcp"}, listener.dial
	return options
}

func (s *webServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m := jsonrpc.Parse(body)
	result := func(result scenario.Object) []byte { return jsonvalue.Encode(jsonrpc.NewResult(m.ID, result)) }
	time.Sleep(time.Millisecond)
	if r.Method == http.MethodGet {
		time.Sleep(time.Millisecond)
	}
	w.Header().Set("Content-Type", "application/json")
	switch tool := m.Text("params", "name"); {
	case r.Header.Get(protocol.HeaderLastEvent) == "e1":
		event(w, "id: e2\ndata: %s\n\n", s.resumed.Load())
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.Kind == scenario.NotJSON:
		http.Error(w, "unreadable", http.StatusBadRequest)
	case m.Kind != scenario.RequestKind:
		w.WriteHeader(http.StatusAccepted)
	case m.Method == "initialize":
		w.Header().Set(protocol.HeaderSession, "s1")
		_, _ = w.Write(result(scenario.Object{"protocolVersion": protocol.Nov2025}))
	case tool == "limited" && s.refusals.Add(1) <= 2, tool == "barred":
		w.Header().Set("Retry-After", map[string]string{"limited": "7", "barred": "70"}[tool])
		w.WriteHeader(http.StatusTooManyRequests)
	case tool == "resumable":
		s.resumed.Store(result(scenario.Object{}))
		event(w, "id: e1\nretry: 300\ndata:\n\n")
	case tool == "never":
		event(w, ": working\n\n")
		<-r.Context().Done()
	case tool == "crash":
		_ = s.Close()
	default:
		_, _ = w.Write(result(scenario.Object{"session": r.Header.Get("Echo")}))
	}
}

func event(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, format, args...)
	w.(http.Flusher).Flush()
}
