package player

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	// maxLingering is how many streams may stay open after their response before we hang up on them.
	maxLingering = 32
	// minRetry keeps the polling of an unfinished stream from spinning.
	minRetry = 20 * time.Millisecond
)

// handleStream takes a part of the response to an HTTP request.
func (p *Player) handleStream(event transport.Event, stream *outgoing) {
	h := stream.HTTP
	switch event.Kind {
	case transport.Message:
		p.receive(event, stream.Exchange)
	case transport.Head:
		p.handleHead(event.HTTP, stream)
	case transport.Body:
		h.Body = event.Data
	case transport.StreamEvent:
		keep := len(h.Events) < limit.Messages.Get() && p.weigh(len(event.SSE.Data))
		if keep {
			h.Events = append(h.Events, *event.SSE)
		}
	case transport.End:
		delete(p.link.streams, event.Seq)
		h.Ended = true
		cutShort := !h.Aborted && !p.resume(stream)
		if cutShort && event.Err != nil {
			p.brokeOff(stream.Exchange, event.Err)
		}
	}
}

func (p *Player) handleHead(head *scenario.HTTPExchange, stream *outgoing) {
	if pause, asked := retryAfter(head, stream.waited); asked && !p.config.NoRetry {
		p.sendAgain(stream, pause)
		return
	}
	aborted := stream.HTTP.Aborted || head.Aborted
	*stream.HTTP = *head
	stream.HTTP.Aborted = aborted
	p.hear()
	mayBeAnswered := stream.IsRequest() || stream.Sent != nil && p.link.answersApart
	if !mayBeAnswered || head.Status/100 != 2 || aborted {
		stream.Outcome, stream.Latency = scenario.Answered, time.Since(stream.SentAt)
	}
}

// sendAgain repeats a frame after the pause that the server asked for. No rule sees the refusal.
func (p *Player) sendAgain(stream *outgoing, pause time.Duration) {
	delete(p.link.streams, stream.frame.Seq)
	stream.waited += pause
	if stream.waited > longestRetry() {
		p.limit("the server's rate limit is " + limit.RetrySecs.Reached() + ", or lower --rate")
		return
	}
	p.config.Pace.holdFor(pause)
	p.dispatch(stream)
}

func (p *Player) brokeOff(x *scenario.Exchange, err error) {
	x.HTTP.Err, x.HTTP.Cause = err.Error(), err
	if refusal, refused := errors.AsType[*guard.Refusal](err); refused {
		p.current.err, p.broken, p.link.closed = refusal, true, true
		return
	}
	network, _ := errors.AsType[*net.OpError](err)
	undialled, ofStep := network != nil && network.Op == "dial", !x.Automatic && x.Sent != nil
	if undialled || ofStep && !p.host.listening() {
		p.closed(err)
	}
}

// request returns the exchange whose response a stream is to bring.
func (o *outgoing) request() *scenario.Exchange { return cmp.Or(o.resumes, o.Exchange) }

// resume asks for the rest of a stream that ended before its response, as clients do when its events
// had ids. It says whether it did.
func (p *Player) resume(ended *outgoing) bool {
	request := ended.request()
	awaited := request.IsRequest() && request.Outcome == scenario.Open && !request.HTTP.Aborted
	resumable := ended.Status() == http.StatusOK && !p.link.answersApart && !protocol.Modern(p.Trace().Revision)
	if !awaited || !resumable {
		return false
	}
	lastID, retry := "", minRetry
	if ended.resumes != nil {
		lastID = *ended.Step.HTTP.Headers[protocol.HeaderLastEvent]
	}
	for _, event := range ended.HTTP.Events {
		if event.HasID {
			lastID = event.ID
		}
	}
	if lastID == "" {
		return false
	}
	for _, event := range slices.Concat(request.HTTP.Events, ended.HTTP.Events) {
		if ms, err := strconv.Atoi(event.Retry); err == nil {
			retry = max(minRetry, milliseconds(ms))
		}
	}
	// A retry longer than our patience would make the server look silent.
	wire := &scenario.Wire{Transport: transport.Streamable, DelayMs: int(min(retry, p.config.Timeout/4).Milliseconds())}
	changes := &scenario.HTTP{Method: http.MethodGet, Headers: map[string]*string{protocol.HeaderLastEvent: &lastID}}
	step := scenario.Step{Type: scenario.Request, HTTP: changes, Wire: wire, Actor: request.Step.Actor}
	get := p.transmit(p.recorder.Sent(step, nil, true), nil, changes)
	get.resumes = request
	return true
}

// forPeople says whether a body is no message. Only that of a successful POST has to be one, though a failed
// POST may say so itself. That of a GET, DELETE or OPTIONS answers nothing, even if worded as a JSON-RPC error.
func forPeople(stream *scenario.Exchange, m *scenario.Message) bool {
	if len(stream.HTTP.Events) > 0 {
		return false
	}
	isMessage := stream.Status() == http.StatusOK || m.Has("jsonrpc") || m.Kind == scenario.Batch
	return stream.Sent == nil || !isMessage
}

// redelivered says whether the newest event of a resumed stream has come before, so that its message is no second one.
func redelivered(trace *scenario.Trace, stream *scenario.Exchange) bool {
	events := stream.HTTP.Events
	if stream.Sent != nil || len(events) == 0 || stream.HTTP.RequestHeader.Get(protocol.HeaderLastEvent) == "" {
		return false
	}
	newest := events[len(events)-1]
	same := func(event scenario.Event) bool { return event.ID == newest.ID && bytes.Equal(event.Data, newest.Data) }
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x != stream && x.HTTP != nil && slices.ContainsFunc(x.HTTP.Events, same)
	})
}

// shedStreams hangs up on old streams whose response has come, so that a server that never ends them
// does not use up our sockets or its own.
func (l *link) shedStreams() {
	if len(l.streams) > maxLingering {
		l.hangUp(func(stream *outgoing) bool {
			return stream.request().Reply != nil && !stream.HTTP.Aborted && stream.frame.Seq < l.seq-maxLingering
		})
	}
}

func (l *link) hangUp(fits func(*outgoing) bool) {
	for seq, stream := range l.streams {
		if fits(stream) {
			stream.HTTP.Aborted = true
			l.http.Abort(seq)
		}
	}
}
