package player

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// exitTime is how long a server may take to leave after its input ends.
const exitTime = 3 * time.Second

// Do plays one step and records it. It never returns nil: a step that sends nothing, or cannot be
// played, gives an exchange that is in no trace.
func (p *Player) Do(step scenario.Step) *scenario.Exchange {
	if p.broken || p.abandoned || p.ctx.Err() != nil {
		p.err = cmp.Or(p.err, p.ctx.Err())
		return &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	}
	trace := p.Trace()
	if step.Operation == scenario.Reconnect {
		p.reconnect(step)
		return &scenario.Exchange{Step: step}
	}
	trace.Steps = append(trace.Steps, step)
	p.history.add(step)
	x := p.play(step)
	if x == nil {
		x = &scenario.Exchange{Step: step}
	}
	if x.Outcome == scenario.Refused {
		// What never went out must not go out on replay either.
		trace.Steps, p.history.steps = trace.Steps[:len(trace.Steps)-1], p.history.steps[:max(0, len(p.history.steps)-1)]
	}
	if step.Opening && p.link != nil {
		p.link.opening = append(p.link.opening, step)
	}
	if step.Name != "" {
		p.name(x)
	}
	return x
}

// Name makes sure that the step of an exchange has a name, and returns it.
func (p *Player) Name(x *scenario.Exchange) string {
	if x.Step.Name != "" {
		return x.Step.Name
	}
	p.nextName++
	x.Step.Name = fmt.Sprintf("s%d", p.nextName)
	for _, steps := range [][]scenario.Step{p.Trace().Steps, p.history.steps} {
		for i := len(steps) - 1; i >= 0; i-- {
			if sameStep(&steps[i], &x.Step) {
				steps[i].Name = x.Step.Name
				break
			}
		}
	}
	p.name(x)
	return x.Step.Name
}

func sameStep(a, b *scenario.Step) bool {
	return a.Name == "" && a.Type == b.Type && a.HTTP == b.HTTP && bytes.Equal(a.Message, b.Message) && bytes.Equal(a.Bytes, b.Bytes)
}

func (p *Player) name(x *scenario.Exchange) {
	if p.named == nil {
		p.named = map[string]*scenario.Exchange{}
	}
	p.named[x.Step.Name] = x
}

func (p *Player) reconnect(step scenario.Step) {
	trace := p.Trace()
	if len(trace.Steps) > 0 {
		trace.Steps = append(trace.Steps, step)
	} else {
		p.history.inherited = nil
	}
	p.Disconnect()
	trace.Revision, trace.Client, trace.Server = p.revision, nil, p.server
	p.spoiled = true
}

func (p *Player) play(step scenario.Step) *scenario.Exchange {
	if step.Type == scenario.Answer {
		p.setPolicy(step.Policy)
		return nil
	}
	if !p.connect() {
		return &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	}
	timeout := p.config.Timeout
	if step.TimeoutMs > 0 {
		timeout = time.Duration(step.TimeoutMs) * time.Millisecond
	}
	switch step.Type {
	case scenario.Send, scenario.SendRaw, scenario.Request:
		return p.sendWatched(step)
	case scenario.Fetch:
		return p.fetch(step)
	case scenario.AwaitResponse:
		return p.awaitResponse(step)
	case scenario.AwaitMessage:
		p.awaitMessage(step, timeout)
	case scenario.Fence:
		return p.fence(nil)
	case scenario.Delay:
		p.pump(time.Duration(step.DurationMs)*time.Millisecond, func() bool { return false })
	case scenario.Transport:
		p.operate(step)
	case scenario.Repeat:
		p.repeat(step)
	case scenario.Measure:
		p.measure()
	default:
		p.err = fmt.Errorf("unknown step type %q", step.Type)
	}
	return nil
}

func (p *Player) send(step scenario.Step) *scenario.Exchange {
	refused := &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	if step.Type == scenario.Request && p.link.http == nil || p.link.inputClosed {
		return refused
	}
	var message *scenario.Message
	data, changes, resolved := p.resolve(step)
	changes, hasToken := p.withToken(changes)
	if !resolved || !hasToken {
		return refused
	}
	if err := p.authorize(false); err != nil {
		p.err, p.broken = err, true
		return refused
	}
	if step.Type != scenario.Request {
		message = jsonrpc.Parse(data)
	}
	if err := p.link.frames.Check(message, changes); err != nil {
		p.err = err
		return refused
	}
	p.settleEra(message)
	if p.banner < 0 && p.process != nil && p.link.heard {
		p.banner = p.process.LoggedByNow()
	}
	if step.Type == scenario.SendRaw && p.config.Transport.Name == transport.Stdio {
		return p.sendRawLines(step, message)
	}
	x := p.recorder.Sent(step, message, false)
	p.history.wrote = p.history.wrote || p.Trace().Server.Tool(x.Tool) != nil && !p.config.Tools.ReadOnly(x.Tool)
	p.watchOutreach(x)
	p.transmit(x, data, changes)
	// Over HTTP, order holds only if what is not a request is acknowledged before the next frame.
	ordered := p.link.http != nil && step.Type != scenario.Request && !x.IsRequest() && x.Sent.Kind != scenario.Batch
	switch {
	case step.Wait || ordered && !p.answersApart():
		p.settle(x)
	case ordered:
		p.pump(p.config.Timeout, func() bool { return x.HTTP.Ended })
	case step.Type == scenario.Request && step.Opening:
		p.awaitListener(x)
	}
	if changes != nil && changes.Method == http.MethodDelete {
		p.spoiled = true
	}
	return x
}

// sendRawLines records each message of a write that holds several, so that their responses are placed.
func (p *Player) sendRawLines(step scenario.Step, whole *scenario.Message) *scenario.Exchange {
	var exchanges []*scenario.Exchange
	for line := range bytes.Lines(whole.Raw) {
		if len(bytes.TrimSpace(line)) > 0 {
			exchanges = append(exchanges, p.recorder.Sent(step, jsonrpc.Parse(line), false))
		}
	}
	if exchanges == nil {
		exchanges = append(exchanges, p.recorder.Sent(step, whole, false))
	}
	p.transmit(exchanges[0], whole.Raw, nil)
	for _, x := range exchanges {
		if step.Wait {
			p.settle(x)
		}
	}
	return exchanges[0]
}

func (p *Player) transmit(x *scenario.Exchange, data []byte, changes *scenario.HTTP) {
	frame := transport.Frame{Data: data, Raw: x.Step.Type == scenario.SendRaw, HTTP: changes, Wire: x.Step.Wire}
	if p.link.http != nil {
		trace := p.Trace()
		frame.Header = protocol.Headers(trace.Revision, x.Sent, trace.Server)
		maps.Copy(frame.Header, p.config.Credentials(x.Step.Actor, x.Tool))
		x.HTTP = &scenario.HTTPExchange{}
		p.shedStreams()
	}
	if !x.Automatic {
		p.Messages++
	}
	if x.Method == "notifications/initialized" && x.Sound() && p.Trace().Client != nil {
		p.link.initialized = true
	}
	p.dispatch(x, outgoing{frame: frame})
}

// outgoing is a frame that may have to be sent again, and how long the server has had it wait.
type outgoing struct {
	frame  transport.Frame
	waited time.Duration
}

func (p *Player) dispatch(x *scenario.Exchange, out outgoing) {
	link := p.link
	p.pace(x)
	link.seq++
	out.frame.Seq = link.seq
	if link.http != nil {
		link.streams[link.seq], link.sent[link.seq] = x, out
	}
	p.debugSent(out.frame)
	link.conn.Send(out.frame)
}

func (p *Player) awaitResponse(step scenario.Step) *scenario.Exchange {
	x := p.named[step.Of]
	if id, err := jsonvalue.Parse(step.ID); err == nil {
		x = p.recorder.Request(id)
	}
	if x == nil && step.ID == nil && step.Of == "" {
		exchanges := p.Trace().Exchanges
		for i := len(exchanges) - 1; i >= 0 && x == nil; i-- {
			if !exchanges[i].Automatic {
				x = exchanges[i]
			}
		}
	}
	if x != nil && x.Outcome == scenario.Open {
		p.settle(x)
	}
	return x
}

func (p *Player) awaitMessage(step scenario.Step, timeout time.Duration) {
	trace, of, seen, found := p.Trace(), p.named[step.Of], 0, 0
	p.pump(timeout, func() bool {
		for ; seen < len(trace.Received); seen++ {
			if m := trace.Received[seen]; step.Method != "" && m.Method == step.Method && (of == nil || m.Order > of.After) {
				found++
			}
		}
		over := of != nil && (of.HTTP != nil && of.HTTP.Ended || of.HTTP == nil && of.Reply != nil)
		return over || found >= max(1, step.Times)
	})
}

func (p *Player) operate(step scenario.Step) {
	link := p.link
	switch step.Operation {
	case scenario.Abort:
		for seq, x := range link.streams {
			if x == p.named[step.Of] {
				x.HTTP.Aborted = true
				link.http.Abort(seq)
			}
		}
	case scenario.CloseStdin:
		closer, ok := link.conn.(transport.InputCloser)
		if !ok {
			return
		}
		closer.CloseInput()
		link.inputClosed, p.spoiled = true, true
		if began := time.Now(); step.Wait && p.process != nil {
			// A runtime that is slow to start, or a busy machine, is slow to shut down too.
			patience := max(exitTime, 2*p.latency.startup)
			p.pump(patience, func() bool { return false })
			if p.ctx.Err() == nil {
				p.Trace().Shutdown = &scenario.Shutdown{Exited: p.exitsWithin(patience - time.Since(began)), Waited: patience}
			}
		}
	default:
		p.err = fmt.Errorf("unknown transport operation %q", step.Operation)
	}
}

// repeat keeps only the traffic of the round in which something broke, so that memory stays flat.
func (p *Player) repeat(step scenario.Step) {
	trace := p.Trace()
	steps, history, messages := trace.Steps, p.history, p.Messages
	exchanges, received := len(trace.Exchanges), len(trace.Received)
	for range step.Times {
		trace.Exchanges, trace.Received, p.weight = trace.Exchanges[:exchanges], trace.Received[:received], 0
		for _, inner := range step.Steps {
			p.Do(p.withNewID(inner))
		}
		trace.Steps, p.history, p.Messages = steps, history, messages
		if p.broken || p.err != nil {
			return
		}
		p.repeats++
	}
}
