package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
	"github.com/mcp-shakedown/shakedown/transport/streamable"
)

// slowServer takes POSTs, and says of them only what a test puts in events.
type slowServer struct {
	events chan transport.Event
	posts  atomic.Int32
}

func (s *slowServer) Send(transport.Frame)           { s.posts.Add(1) }
func (s *slowServer) Events() <-chan transport.Event { return s.events }
func (s *slowServer) Close() error                   { return nil }
func (s *slowServer) Abort(int)                      {}

// relayTo returns when the relay has ended, which it must do even if the server never answers.
func (s *slowServer) relayTo(t *testing.T, frames ...string) {
	via := transport.Transport{Name: transport.SSE, Open: func(context.Context, transport.Endpoint) (transport.Conn, error) { return s, nil }}
	if err := New(options(t, "")).RelayRemote(t.Context(), via, transport.Endpoint{}, strings.NewReader(strings.Join(frames, "\n")), io.Discard); err != nil {
		t.Error(err)
	}
}

func TestFramesWaitForTheOneBeforeToBeTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowServer{events: make(chan transport.Event)}
		go server.relayTo(t, "{", request(1, "ping", ""), `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`, request(2, "ping", ""))
		posted := func(want int32, when string) {
			if synctest.Wait(); server.posts.Load() != want {
				t.Errorf("%s, %d frames were posted and not %d", when, server.posts.Load(), want)
			}
		}
		posted(1, "at first")
		server.events <- transport.Event{Kind: transport.Head, Seq: 1, HTTP: &scenario.HTTPExchange{Status: http.StatusAccepted}}
		posted(2, "once the first was taken")
		time.Sleep(requestWait)
		posted(3, "when the server left the request hanging")
		time.Sleep(receiptWait)
		posted(4, "when the server left the notification hanging")
		time.Sleep(lastAnswers)
	})
}

func TestAnUnansweredHandshakeDoesNotOutlastTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { new(slowServer).relayTo(t, request(1, "initialize", "")) })
}

func TestARefusalReachesTheClientOnce(t *testing.T) {
	const parseError, notification = `{"jsonrpc":"2.0","error":{"code":-32700,"message":"own words"}}`, `{"jsonrpc":"2.0","method":"notifications/x"}`
	for _, each := range []struct{ frame, body, id, message string }{
		{"{", parseError, "null", "own words"},
		{"{", "bad JSON", "null", syntheticPrefix + "the server answered HTTP 400 bad JSON"},
		{"7", "", "null", syntheticPrefix + "the server answered HTTP 400"},
		{"7", parseError, "null", "own words"},
		{"[]", parseError, "null", "own words"},
		{"[7]", parseError, "null", "own words"},
		{`{"jsonrpc":"2.0","method":7}`, parseError, "null", "own words"},
		{request(1, "ping", ""), parseError, "1", "own words"},
		{notification, parseError, "", ""},
		{"[" + notification + "]", parseError, "", ""},
		{response(1, "{}"), parseError, "", ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, each.body, http.StatusBadRequest) }))
		var stdout, stderr strings.Builder
		settings := options(t, "")
		settings.Stderr = &stderr
		endpoint := transport.Endpoint{URL: server.URL, Dial: new(net.Dialer).DialContext}
		if err := New(settings).RelayRemote(t.Context(), streamable.Transport, endpoint, strings.NewReader(each.frame+"\n"), &stdout); err != nil {
			t.Error(err)
		}
		server.Close()
		got := jsonrpc.Parse([]byte(stdout.String()))
		if each.id == "" && (stdout.Len() > 0 || !strings.Contains(stderr.String(), "HTTP 400")) ||
			each.id != "" && (!got.HasID || jsonrpc.Key(got.ID) != each.id || got.Text("error", "message") != each.message) {
			t.Errorf("%s was answered with %q, and %q on stderr", each.frame, &stdout, &stderr)
		}
		if want := map[string]int{"{": jsonrpc.ParseError, "7": jsonrpc.InvalidRequest}[each.frame]; synthetic(got) && !got.HasCode(want) {
			t.Errorf("%s did not get the code %d: %s", each.frame, want, &stdout)
		}
	}
}
