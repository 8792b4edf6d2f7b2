package player

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/limit"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	// exitLag is how long after a connection ends its process may still be leaving.
	exitLag = time.Second
)

// halted says whether nothing more can arrive.
func (p *Player) halted() bool {
	return p.link == nil || p.link.closed || p.ctx.Err() != nil || p.Trace().Limit != ""
}

// pump receives until done is true or the time is up, and returns done.
func (p *Player) pump(span time.Duration, done func() bool) bool {
	paused := p.paused
	var exited <-chan struct{}
	if p.process != nil {
		exited = p.process.Exited()
	}
	p.timer.Reset(span)
	defer p.timer.Stop()
	for !done() {
		if p.halted() {
			return false
		}
		select {
		case event := <-p.link.conn.Events():
			p.handle(event)
		case <-exited:
			p.drain()
			p.closed(nil)
		case <-p.ctx.Done():
		case <-p.timer.C:
			if owed := p.paused - paused; owed > 0 {
				paused = p.paused
				p.timer.Reset(min(owed, span))
				continue
			}
			// If it was we who were not scheduled, the answer is already here.
			for range len(p.link.conn.Events()) {
				p.handle(<-p.link.conn.Events())
			}
			return done()
		}
	}
	return true
}

// drain takes the last words of a process that has ended.
func (p *Player) drain() {
	deadline := time.After(100 * time.Millisecond)
	for !p.halted() && (p.link.http == nil || len(p.link.streams) > 0) {
		select {
		case event := <-p.link.conn.Events():
			p.handle(event)
		case <-deadline:
			return
		}
	}
}

func (p *Player) handle(event transport.Event) {
	link, trace := p.link, p.Trace()
	stream := link.streams[event.Seq]
	p.debugReceived(event)
	switch {
	case event.Seq != 0 && stream == nil && link.http != nil:
	case event.Kind == transport.Message:
		p.receive(event, stream)
	case event.Kind == transport.Closed:
		p.closed(event.Err)
	case event.Kind == transport.Limit:
		p.limit(event.Err.Error())
	case stream == nil:
	case event.Kind == transport.Head && p.throttled(event.Seq, stream, event.HTTP):
	case event.Kind == transport.Head:
		aborted := stream.HTTP.Aborted
		*stream.HTTP = *event.HTTP
		stream.HTTP.Aborted = stream.HTTP.Aborted || aborted
		p.hear()
		if !stream.IsRequest() && (stream.Sent == nil || !p.answersApart()) || stream.HTTP.Status/100 != 2 || stream.HTTP.Aborted {
			stream.Outcome, stream.Latency = scenario.Answered, time.Since(stream.SentAt)
		}
	case event.Kind == transport.Body:
		stream.HTTP.Body = event.Data
	case event.Kind == transport.StreamEvent && len(stream.HTTP.Events) < limit.Messages.Get() && p.weigh(len(event.SSE.Data)):
		stream.HTTP.Events = append(stream.HTTP.Events, *event.SSE)
	case event.Kind == transport.End:
		delete(link.streams, event.Seq)
		delete(link.sent, event.Seq)
		p.ended(stream, event.Err)
	}
	if len(trace.Received) > limit.Messages.Get()+2*len(trace.Steps) {
		p.limit("the server's output is " + limit.Messages.Reached())
	}
}

// weigh charges the trace for memory, and says whether it may still have that much.
func (p *Player) weigh(bytes int) bool {
	if p.weight += bytes; p.weight>>20 >= limit.CaseMiB.Get() {
		p.limit("the server's output is " + limit.CaseMiB.Reached())
	}
	return p.Trace().Limit == ""
}

// parsedSize estimates what a frame takes once parsed, which for many small objects is far more than its length.
func parsedSize(frame []byte) int {
	size := 2*len(frame) + 512
	if len(frame) < 4096 {
		return 8 * len(frame)
	}
	for i, inText := 0, false; i < len(frame); i++ {
		switch c := frame[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case inText:
		case c == '{':
			size += 320
		case c == ',' || c == '[':
			size += 48
		}
	}
	return size
}

func (p *Player) limit(reason string) { p.Trace().Limit, p.broken = reason, true }

func (p *Player) hear() {
	if !p.link.heard {
		p.link.heard = true
		p.latency.startup = max(p.latency.startup/2, time.Since(p.link.openedAt))
	}
}

func (p *Player) receive(event transport.Event, stream *scenario.Exchange) {
	if !p.weigh(parsedSize(event.Data)) {
		return
	}
	m := jsonrpc.Parse(event.Data)
	m.Unterminated = event.Unterminated
	if jsonrpc.TooDeep(m) {
		p.limit("the server's output is " + limit.Depth.Reached())
		return
	}
	// Only the body of a successful POST has to be MCP; others are for people, unless they say otherwise.
	// The body of a GET, DELETE or OPTIONS answers no message, even if it is worded as a JSON-RPC error.
	if stream != nil && len(stream.HTTP.Events) == 0 && (stream.Sent == nil || stream.Status() != 200 && !m.Has("jsonrpc") && m.Kind != scenario.Batch) {
		return
	}
	if p.redelivered(stream) {
		return
	}
	wasUp := p.link.heard
	if m.Kind == scenario.ResponseKind || m.Kind == scenario.Batch {
		p.hear()
	}
	p.recorder.Received(m, stream)
	if x := m.Answers; x != nil && x.Reply == m && wasUp && x.Method != "initialize" {
		p.latency.observe(x)
	}
	if m.Kind == scenario.RequestKind {
		p.answer(m)
	}
	for _, member := range m.Members {
		if member.Kind == scenario.RequestKind {
			p.answer(member)
		}
	}
}

func (p *Player) ended(x *scenario.Exchange, err error) {
	if x.HTTP.Ended = true; x.HTTP.Aborted || p.resume(x) || err == nil {
		return
	}
	x.HTTP.Err, x.HTTP.Cause = err.Error(), err
	var refusal *guard.Refusal
	var network *net.OpError
	switch {
	case errors.As(err, &refusal):
		p.err, p.broken, p.link.closed = refusal, true, true
	case errors.As(err, &network) && network.Op == "dial":
		p.closed(err)
	case !x.Automatic && x.Sent != nil && !p.listening():
		p.closed(err)
	}
}

// closed notes that the connection is over, and whether the process went with it.
func (p *Player) closed(cause error) {
	link, trace := p.link, p.Trace()
	if link.closed {
		return
	}
	link.closed = true
	if link.inputClosed {
		return
	}
	p.broken = true
	switch {
	case p.process != nil && p.exitsWithin(exitLag):
		trace.Exit = p.process.Exit(max(0, p.banner)) // what it said at its start explains no later death
	case p.ctx.Err() != nil:
	case p.config.Target.URL == "":
		trace.Exit = &scenario.Exit{Status: fmt.Sprint(cause), Code: -1, Stderr: p.Stderr()}
	case !p.listening():
		trace.Exit = &scenario.Exit{Status: "it no longer accepts connections", Code: -1, Stderr: p.Stderr()}
	}
	for _, x := range trace.Exchanges {
		if x.Outcome == scenario.Open && x.IsRequest() {
			x.Outcome = scenario.Dropped
		}
	}
}

func (p *Player) exitsWithin(span time.Duration) bool {
	select {
	case <-p.process.Exited():
		return true
	default:
	}
	select {
	case <-p.process.Exited():
		return true
	case <-time.After(span):
	case <-p.ctx.Done():
	}
	return false
}
