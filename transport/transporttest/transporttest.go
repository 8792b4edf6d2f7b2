// Package transporttest is the contract that every transport must keep, as a test suite.
package transporttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/transport"
)

// patience bounds each wait. A transport that keeps the contract never uses it up.
const patience = 20 * time.Second

// Peer stands for an MCP server: it takes one frame, and returns the frames that answer it. It may
// block, and may be called from several goroutines.
type Peer func(frame []byte) [][]byte

// Serve starts the server's side of a transport, which hands each frame to the peer and sends back
// what that returns, in order. It returns where the server is, and a function that ends the server
// and its connections at once. The suite calls that function exactly once.
type Serve func(t *testing.T, peer Peer) (endpoint transport.Endpoint, stop func())

// Run tests a transport against servers that serve starts. It counts goroutines, so it must not run
// in parallel with other tests.
func Run(t *testing.T, subject transport.Transport, serve Serve) {
	t.Helper()
	if subject.Name == "" || subject.Open == nil {
		t.Fatal("a transport needs a Name and an Open")
	}
	for _, clause := range []struct {
		name string
		test func(*fixture)
	}{
		{"carries frames unchanged", carriesFramesUnchanged},
		{"keeps the order of one frame's answers", keepsOrder},
		{"loses nothing that is sent without waiting", losesNothing},
		{"outlives the context of Open", outlivesOpening},
		{"does not block Send on a stalled server", neverBlocksSend},
		{"reports a frame beyond the limit", reportsLimit},
		{"reports a server that has gone", reportsLoss},
		{"dials only through the endpoint", dialsThroughGuard},
		{"closes with events unread and leaves no goroutine", closesCleanly},
	} {
		t.Run(clause.name, func(t *testing.T) { clause.test(&fixture{T: t, subject: subject, serve: serve}) })
	}
}

type fixture struct {
	*testing.T
	subject transport.Transport
	serve   Serve

	endpoint transport.Endpoint
	conn     transport.Conn
	seq      int
	// stop ends the server, and hangUp the connection. Both may be called again.
	stop, hangUp func()
}

func echo(frame []byte) [][]byte { return [][]byte{frame} }

func request(id int, padding int) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"ping","params":{"pad":"%s"}}`, id, strings.Repeat("x", padding))
}

func (f *fixture) start(peer Peer) {
	endpoint, stop := f.serve(f.T, peer)
	f.endpoint, f.stop = endpoint, sync.OnceFunc(stop)
	if endpoint.Dial == nil {
		f.endpoint.Dial = new(net.Dialer).DialContext
	}
	f.Cleanup(f.stop)
}

func (f *fixture) open(ctx context.Context) {
	f.Helper()
	conn, err := f.subject.Open(ctx, f.endpoint)
	if err != nil {
		f.Fatalf("Open: %v", err)
	}
	f.conn, f.hangUp = conn, sync.OnceFunc(func() { f.within("Close", func() { _ = conn.Close() }) })
	f.Cleanup(f.hangUp)
}

func (f *fixture) connect(peer Peer) {
	f.Helper()
	f.start(peer)
	f.open(f.Context())
}

func (f *fixture) within(what string, run func()) {
	f.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	select {
	case <-done:
	case <-time.After(patience):
		f.Errorf("%s did not return", what)
	}
}

func (f *fixture) send(data []byte) {
	f.seq++
	f.conn.Send(transport.Frame{Seq: f.seq, Data: data})
}

// next returns the next message, or the next event that says why none will come.
func (f *fixture) next() transport.Event {
	f.Helper()
	deadline := time.After(patience)
	for {
		select {
		case event := <-f.conn.Events():
			if event.Seq < 0 || event.Seq > f.seq {
				f.Fatalf("an event has the Seq %d, which no frame had", event.Seq)
			}
			if event.Kind == transport.Message || event.Kind == transport.Closed || event.Err != nil {
				return event
			}
		case <-deadline:
			f.Fatal("no message came, and no event that says why")
		}
	}
}

func (f *fixture) message() []byte {
	f.Helper()
	event := f.next()
	if event.Kind != transport.Message {
		f.Fatalf("in place of a message came an event of kind %d: %v", event.Kind, event.Err)
	}
	return event.Data
}

func (f *fixture) expect(want []byte) {
	f.Helper()
	if got := f.message(); !bytes.Equal(got, want) {
		f.Fatalf("got %.80q (%d bytes), want %.80q (%d bytes)", got, len(got), want, len(want))
	}
}

func carriesFramesUnchanged(f *fixture) {
	f.connect(echo)
	for _, frame := range [][]byte{
		request(1, 0), request(2, 5<<20), []byte(`{"id":9007199254740993,  "id":"zoë-雪"}`),
		[]byte(`{"jsonrpc":"2.0","id":`), []byte("not JSON"), []byte("\"\xff\xfe\x00\""),
	} {
		f.send(frame)
		f.expect(frame)
	}
}

func keepsOrder(f *fixture) {
	var answers [][]byte
	for id := range 50 {
		answers = append(answers, request(id, 0))
	}
	f.connect(func([]byte) [][]byte { return answers })
	f.send(request(1, 0))
	for _, want := range answers {
		f.expect(want)
	}
}

func losesNothing(f *fixture) {
	f.connect(echo)
	var sent, got []string
	for id := range 40 {
		sent = append(sent, string(request(id, 0)))
		f.send(request(id, 0))
	}
	for range sent {
		got = append(got, string(f.message()))
	}
	slices.Sort(sent)
	slices.Sort(got)
	if !slices.Equal(got, sent) {
		f.Errorf("got %q, want %q", got, sent)
	}
}

func outlivesOpening(f *fixture) {
	f.start(echo)
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	f.open(ctx)
	cancel()
	for id := range 3 {
		f.send(request(id, 0))
		f.expect(request(id, 0))
	}
}

func neverBlocksSend(f *fixture) {
	stall := make(chan struct{})
	defer close(stall)
	f.connect(func([]byte) [][]byte {
		<-stall
		return nil
	})
	large := request(1, 1<<20)
	f.within("Send", func() {
		for range 24 {
			f.send(large)
		}
	})
	f.hangUp()
}

func reportsLimit(f *fixture) {
	const limit = 4096
	fitting := request(1, limit-len(request(1, 0)))
	f.start(func(frame []byte) [][]byte {
		if bytes.Equal(frame, request(1, 0)) {
			return [][]byte{fitting}
		}
		return [][]byte{request(2, 2*limit)}
	})
	f.endpoint.MaxFrame = limit
	f.open(f.Context())
	f.send(request(1, 0))
	f.expect(fitting)
	f.send(request(2, 0))
	if event := f.next(); event.Kind != transport.Limit || event.Err == nil {
		f.Errorf("got an event of kind %d with the error %v, want Limit with an error", event.Kind, event.Err)
	}
}

func reportsLoss(f *fixture) {
	f.connect(echo)
	f.send(request(1, 0))
	f.expect(request(1, 0))
	f.stop()
	f.send(request(2, 0))
	if event := f.next(); event.Kind != transport.Closed && event.Kind != transport.End {
		f.Errorf("got an event of kind %d, want Closed, or End with an error", event.Kind)
	}
}

func dialsThroughGuard(f *fixture) {
	var reached atomic.Bool
	f.start(func(frame []byte) [][]byte {
		reached.Store(true)
		return echo(frame)
	})
	if f.endpoint.URL == "" {
		f.Skip("the transport dials nothing")
	}
	f.endpoint.Dial = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("refused by the guard")
	}
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	if conn, err := f.subject.Open(ctx, f.endpoint); err == nil {
		defer func() { _ = conn.Close() }()
		f.conn = conn
		f.send(request(1, 0))
		f.next()
	}
	if reached.Load() {
		f.Error("a frame reached the server, though Endpoint.Dial refused every connection")
	}
}

func closesCleanly(f *fixture) {
	before := runtime.NumGoroutine()
	f.connect(func(frame []byte) [][]byte { return slices.Repeat(echo(frame), 200) })
	f.send(request(1, 0))
	f.message()
	f.hangUp()
	f.stop()
	// No event says that a goroutine has returned.
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(patience); runtime.NumGoroutine() > before; <-poll.C {
		if time.Now().After(deadline) {
			stacks := make([]byte, 1<<16)
			f.Fatalf("goroutines are left:\n%s", stacks[:runtime.Stack(stacks, true)])
		}
	}
}
