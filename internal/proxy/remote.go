package proxy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	// syntheticPrefix begins the errors with which an adapter answers for a server that did not.
	syntheticPrefix = "shakedown wrap: "
	// lastAnswers is how long requests may still be answered after the client's input has ended.
	lastAnswers  = 10 * time.Second
	defaultRetry = time.Second
	// handshakeWait, receiptWait and requestWait are the longest that a gate stays shut.
	handshakeWait = time.Minute
	receiptWait   = 2 * time.Second
	requestWait   = 250 * time.Millisecond
)

func syntheticError(id any, reason string) []byte {
	return jsonvalue.Encode(jsonrpc.NewError(id, jsonrpc.InternalError, syntheticPrefix+reason))
}

func synthetic(m *scenario.Message) bool {
	return strings.HasPrefix(m.Text("error", "message"), syntheticPrefix)
}

// RelayRemote serves a client on stdio from a server at a URL, until the client or the session ends.
func (p *Proxy) RelayRemote(ctx context.Context, via transport.Transport, endpoint transport.Endpoint, stdin io.Reader, stdout io.Writer) error {
	endpoint.MaxFrame = maxFrame
	conn, err := via.Open(ctx, endpoint)
	if err != nil {
		return &target.UnavailableError{Reason: fmt.Sprintf("cannot reach %s (%v); check that the server is running there", endpoint.URL, err)}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests, input := io.Pipe()
	output, responses := io.Pipe()
	r := &remote{conn: conn, endpoint: endpoint, streamable: via.Name == transport.Streamable, output: responses, stderr: p.Stderr,
		known: knowledge{server: &scenario.Server{}}, streams: map[int]*stream{}, awaited: map[string]*stream{}, reopen: make(chan *stream)}
	ended := make(chan error, 1)
	go func() {
		err := r.run(ctx, readFrames(ctx, requests))
		_, _, _ = conn.Close(), requests.Close(), responses.Close()
		ended <- err
	}()
	err = p.Relay(ctx, stdin, stdout, Pipes{input, output})
	cancel()
	return cmp.Or(err, <-ended)
}

func readFrames(ctx context.Context, source io.Reader) <-chan []byte {
	frames := make(chan []byte)
	go func() {
		defer close(frames)
		_ = eachLine(source, func(line []byte) error { // it fails only when the relay is over
			select {
			case frames <- bytes.TrimSpace(line):
			case <-ctx.Done():
			}
			return ctx.Err()
		}, func(_ []byte, rest func(io.Writer) error) error { return rest(io.Discard) })
	}()
	return frames
}

// remote makes a server at a URL look like one on stdio. One goroutine owns it.
type remote struct {
	conn       transport.Conn
	endpoint   transport.Endpoint
	streamable bool
	output     io.Writer
	stderr     io.Writer
	known      knowledge
	seq        int
	streams    map[int]*stream
	awaited    map[string]*stream
	// gate holds back what follows, as HTTP keeps no order: until a part of the handshake is over, or
	// until the server has acknowledged a frame. Streamable HTTP acknowledges no request.
	gate     *stream
	gateEnds <-chan time.Time
	reopen   chan *stream
	reached  bool
	err      error
}

// stream is one HTTP response: to a frame, or with none, to the GET for the server's own messages.
type stream struct {
	seq         int
	sent        *scenario.Message
	status      int
	inSession   bool
	body        []byte
	lastEventID string
	retry       time.Duration
	// listingFor is the call for whose sake the adapter lists the tools, and pages is how many that call has cost.
	listingFor *stream
	pages      int
}

func (r *remote) run(ctx context.Context, frames <-chan []byte) error {
	var overdue <-chan time.Time
	busy := func() bool { return frames != nil || len(r.awaited) > 0 || r.posting() }
	for r.err == nil && busy() {
		next, gateEnds := frames, (<-chan time.Time)(nil)
		if r.gate != nil {
			next, gateEnds = nil, r.gateEnds
		}
		select {
		case <-gateEnds:
			r.gate = nil
		case frame, open := <-next:
			if !open {
				frames, overdue = nil, time.After(lastAnswers)
				maps.DeleteFunc(r.awaited, func(_ string, s *stream) bool { return s.sent.Method == "subscriptions/listen" })
			} else if len(frame) > 0 {
				r.send(jsonrpc.Parse(frame))
			}
		case event := <-r.conn.Events():
			r.handle(ctx, event)
		case s := <-r.reopen:
			r.get(s)
		case <-overdue:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return r.err
}

// posting says whether a notification or a response is still on its way.
func (r *remote) posting() bool {
	for _, s := range r.streams {
		if s.sent != nil && s.sent.Kind != scenario.RequestKind {
			return true
		}
	}
	return false
}

func (r *remote) start(s *stream, frame transport.Frame, m *scenario.Message) {
	frame.Header = protocol.Headers(r.known.revisionOf(m), m, r.known.server)
	maps.Copy(frame.Header, r.endpoint.Header)
	if s.lastEventID != "" {
		frame.Header.Set("Last-Event-ID", s.lastEventID)
	}
	r.seq++
	frame.Seq, s.seq, s.status, s.body = r.seq, r.seq, 0, nil
	if _, ends := r.conn.(transport.HTTPConn); ends {
		r.streams[s.seq] = s
	}
	r.conn.Send(frame)
}

func (r *remote) get(s *stream) {
	r.start(s, transport.Frame{HTTP: &scenario.HTTP{Method: http.MethodGet}}, nil)
}

func (r *remote) send(m *scenario.Message) {
	if key := jsonrpc.Key(m.Get("params", "requestId")); m.Method == "notifications/cancelled" && r.awaited[key] != nil {
		s := r.awaited[key]
		delete(r.awaited, key)
		// From 2026-07-28, hanging up is how a request is cancelled over HTTP.
		if conn, ok := r.conn.(transport.HTTPConn); ok && r.streamable && protocol.Modern(r.known.revisionOf(s.sent)) {
			conn.Abort(s.seq)
			return
		}
	}
	r.post(&stream{sent: m, retry: defaultRetry})
}

func (r *remote) post(s *stream) {
	m, asks := s.sent, false
	for _, each := range append([]*scenario.Message{m}, m.Members...) {
		if each.Kind == scenario.RequestKind {
			r.awaited[jsonrpc.Key(each.ID)], asks = s, true
		}
	}
	r.start(s, transport.Frame{Data: m.Raw}, m)
	switch {
	case r.streams[s.seq] == nil: // a socket keeps the order itself
	case s.inHandshake():
		r.gate, r.gateEnds = s, time.After(handshakeWait)
	case !asks:
		r.gate, r.gateEnds = s, time.After(receiptWait)
	case !r.streamable: // HTTP+SSE acknowledges a request too, though some servers only once they have done it
		r.gate, r.gateEnds = s, time.After(requestWait)
	}
}

func (s *stream) inHandshake() bool {
	return s.sent.Method == "initialize" || s.sent.Method == "notifications/initialized"
}

func (r *remote) handle(ctx context.Context, event transport.Event) {
	switch s := r.streams[event.Seq]; {
	case event.Kind == transport.Message:
		r.receive(s, event.Data)
	case event.Kind == transport.Closed || event.Kind == transport.Limit:
		r.err = &target.UnavailableError{Reason: fmt.Sprintf("the connection to %s ended (%v)", r.endpoint.URL, cmp.Or(event.Err, io.EOF))}
	case s == nil:
	case event.Kind == transport.Head:
		s.status, s.inSession, r.reached = event.HTTP.Status, event.HTTP.RequestHeader.Get(protocol.HeaderSession) != "", true
		if r.gate == s && !s.inHandshake() {
			r.gate = nil
		}
	case event.Kind == transport.Body:
		s.body = event.Data
	case event.Kind == transport.StreamEvent:
		if event.SSE.HasID {
			s.lastEventID = event.SSE.ID
		}
		if ms, err := strconv.Atoi(event.SSE.Retry); err == nil && ms > 0 {
			s.retry = time.Duration(ms) * time.Millisecond
		}
	case event.Kind == transport.End:
		delete(r.streams, event.Seq)
		r.end(ctx, s, event.Err)
	}
}

func (r *remote) receive(s *stream, data []byte) {
	m := jsonrpc.Parse(data)
	// The body of a refusal, or of a mere acknowledgment, is no message unless it answers its own request; end deals with the rest.
	stray := s != nil && s.status != http.StatusOK && r.awaited[jsonrpc.Key(m.ID)] != s
	if stray || r.relist(m) {
		return
	}
	for _, each := range append([]*scenario.Message{m}, m.Members...) {
		if key := jsonrpc.Key(each.ID); each.Kind == scenario.ResponseKind && r.awaited[key] != nil {
			r.known.learn(r.awaited[key].sent, each)
			if r.gate == r.awaited[key] {
				r.gate = nil
			}
			delete(r.awaited, key)
		}
	}
	r.write(data)
}

func (r *remote) write(frame []byte) {
	_, _ = r.output.Write(append(oneLine(frame), '\n')) // it fails only when the relay is over
}

// oneLine returns a copy without line breaks, which in JSON can only be white space.
func oneLine(frame []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(bytes.TrimSpace(frame), []byte("\r"), nil), []byte("\n"), []byte(" "))
}

func (r *remote) end(ctx context.Context, s *stream, err error) {
	var unanswered []*scenario.Message
	if s.sent != nil {
		for _, each := range append([]*scenario.Message{s.sent}, s.sent.Members...) {
			if each.Kind == scenario.RequestKind && r.awaited[jsonrpc.Key(each.ID)] == s {
				unanswered = append(unanswered, each)
			}
		}
	}
	resumable := s.sent == nil || unanswered != nil && s.lastEventID != ""
	switch streamed := s.status == http.StatusOK && s.body == nil; {
	case !r.streamable && s.status/100 == 2:
		if s.sent == nil || s.sent.Method == "initialize" {
			return // the response comes on the shared stream
		}
		unanswered = nil
	case streamed && resumable:
		time.AfterFunc(s.retry, func() {
			select {
			case r.reopen <- s:
			case <-ctx.Done():
			}
		})
		return
	case s.sent != nil && s.sent.Method == "notifications/initialized" && s.status/100 == 2:
		r.get(&stream{retry: defaultRetry})
	}
	if r.gate == s {
		r.gate = nil
	}
	if s.sent != nil && s.status >= http.StatusMultipleChoices {
		r.refused(s)
	}
	for _, request := range unanswered {
		if frame := failure(request.ID, jsonrpc.InternalError, s, err); !r.relist(jsonrpc.Parse(frame)) {
			delete(r.awaited, jsonrpc.Key(request.ID))
			r.write(frame)
		}
	}
	switch {
	case !r.reached && err != nil && unanswered != nil:
		r.err = &target.UnavailableError{Reason: fmt.Sprintf("cannot reach %s (%v); check that the server is running there", r.endpoint.URL, err)}
	case s.status == http.StatusNotFound && s.inSession && unanswered != nil:
		// On stdio the process is the session, so a client starts another by starting us again.
		r.err = &target.UnavailableError{Reason: r.endpoint.URL + " has ended the session; start the client's connection again"}
	}
}

// refused passes on the refusal of a frame that holds no request. A broken one gets an error without an
// id, as on stdio. A sound notification or response must not be answered, so only stderr hears of it.
func (r *remote) refused(s *stream) {
	parts, broken := s.sent.Members, false
	if len(parts) == 0 {
		parts = []*scenario.Message{s.sent}
	}
	for _, each := range parts {
		if each.Kind == scenario.RequestKind {
			return
		}
		validity, _ := jsonrpc.Grade(each)
		broken = broken || validity >= scenario.InvalidRequest
	}
	switch {
	case s.sent.Kind == scenario.NotJSON:
		r.write(failure(nil, jsonrpc.ParseError, s, nil))
	case broken:
		r.write(failure(nil, jsonrpc.InvalidRequest, s, nil))
	case r.stderr != nil:
		_, _ = fmt.Fprintf(r.stderr, "%sthe server answered HTTP %d to a notification or response, which is lost\n", syntheticPrefix, s.status)
	}
}

// failure words, as a response, what HTTP had to say in place of one. The code serves if the server gave none.
func failure(id any, code int, s *stream, err error) []byte {
	reason := "the server ended its response without an answer"
	if s.status >= 300 {
		reason = strings.TrimSpace(fmt.Sprintf("the server answered HTTP %d %s", s.status, jsonvalue.Clip(string(s.body), 300)))
	} else if err != nil {
		reason = "the request failed: " + err.Error()
	}
	if refusal := jsonrpc.Parse(s.body); jsonvalue.Object(refusal.Get("error")) != nil && refusal.Has("jsonrpc") {
		return jsonvalue.Encode(jsonvalue.With(refusal.Value, []string{"id"}, id))
	}
	return jsonvalue.Encode(jsonrpc.NewError(id, code, syntheticPrefix+reason))
}
