package player

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// lastWords is how long the output of a process that has ended is still read.
const lastWords = 100 * time.Millisecond

// halted says whether nothing more can arrive.
func (p *Player) halted() bool {
	disconnected := p.link == nil || p.link.closed
	return disconnected || p.ctx.Err() != nil || p.Trace().Limit != ""
}

// pump receives until done is true or the time is up, and returns done.
func (p *Player) pump(span time.Duration, done func() bool) bool {
	timer, paused := p.clock.timer, p.clock.paused
	timer.Reset(span)
	defer timer.Stop()
	for !done() {
		if p.halted() {
			return false
		}
		events := p.link.conn.Events()
		select {
		case event := <-events:
			p.handle(event)
		case <-p.host.exited():
			p.drain()
			p.closed(nil)
		case <-p.ctx.Done():
		case <-timer.C:
			if owed := p.clock.paused - paused; owed > 0 {
				paused = p.clock.paused
				timer.Reset(min(owed, span))
				continue
			}
			// If it was we who were not scheduled, the answer is already here.
			for range len(events) {
				p.handle(<-events)
			}
			return done()
		}
	}
	return true
}

func (p *Player) drain() {
	deadline := time.After(lastWords)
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
	p.config.debugReceived(event, stream)
	switch {
	case event.Seq != 0 && stream == nil && link.http != nil: // it was sent again, or is over
	case event.Kind == transport.Closed:
		p.closed(event.Err)
	case event.Kind == transport.Limit:
		p.limit(event.Err.Error())
	case stream != nil:
		p.handleStream(event, stream)
	case event.Kind == transport.Message:
		p.receive(event, nil)
	}
	if len(trace.Received) > limit.Messages.Get()+2*len(trace.Steps) {
		p.limit("the server's output is " + limit.Messages.Reached())
	}
}

func (p *Player) limit(reason string) { p.Trace().Limit, p.broken = reason, true }

// weigh charges the trace for memory, and says whether it may still have that much.
func (p *Player) weigh(bytes int) bool {
	p.current.weight += bytes
	if p.current.weight>>20 >= limit.CaseMiB.Get() {
		p.limit("the server's output is " + limit.CaseMiB.Reached())
	}
	return p.Trace().Limit == ""
}

// parsedSize estimates what a frame takes once parsed, which for many small objects is far more than its length.
func parsedSize(frame []byte) int {
	if len(frame) < 4096 {
		return 8 * len(frame)
	}
	size := 2*len(frame) + 512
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

func (p *Player) hear() {
	if !p.link.heard {
		p.link.heard, p.link.upAt = true, time.Now()
		p.timing.CameUp(time.Since(p.link.openedAt))
	}
}

func (p *Player) receive(event transport.Event, stream *scenario.Exchange) {
	affordable := p.weigh(parsedSize(event.Data))
	if !affordable {
		return
	}
	m := jsonrpc.Parse(event.Data)
	m.Unterminated = event.Unterminated
	if jsonrpc.TooDeep(m) {
		p.limit("the server's output is " + limit.Depth.Reached())
		return
	}
	if stream != nil && (forPeople(stream, m) || redelivered(p.Trace(), stream)) {
		return
	}
	if m.Kind == scenario.ResponseKind || m.Kind == scenario.Batch {
		p.hear()
	}
	p.recorder.Received(m, stream)
	if p.config.Heard != nil {
		p.config.Heard(m)
	}
	firstReply := m.Answers != nil && m.Answers.Reply == m
	if firstReply {
		p.afterReply(m.Answers)
	}
	// The wait for a start says nothing of the server's speed, nor does a delay that the stand-in was told to make.
	typical := firstReply && m.Answers.SentAt.After(p.link.upAt) && !p.host.site.Answering()
	if typical && m.Answers.Method != "initialize" {
		p.timing.Answered(m.Answers)
	}
	p.answer(m)
	for _, member := range m.Members {
		p.answer(member)
	}
}

// closed notes that the connection is over, and whether the process went with it.
func (p *Player) closed(cause error) {
	link, trace := p.link, p.Trace()
	expected := link.closed || link.inputClosed
	link.closed = true
	if expected {
		return
	}
	p.broken, trace.Exit = true, p.host.death(cause)
	for _, x := range trace.Exchanges {
		if x.Outcome == scenario.Open && x.IsRequest() {
			x.Outcome = scenario.Dropped
		}
	}
}
