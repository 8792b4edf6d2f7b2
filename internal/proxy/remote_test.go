package proxy

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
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
