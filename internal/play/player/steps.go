package player

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/footprint"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// firstRepeatedID keeps the ids of repeated requests apart from those of other steps, and of fences.
const firstRepeatedID = 100_000_000

func refused(step scenario.Step) *scenario.Exchange {
	return &scenario.Exchange{Step: step, Outcome: scenario.Refused}
}

// Do plays one step and records it. It never returns nil: a step that sends nothing, or cannot be
// played, gives an exchange that is in no trace.
func (p *Player) Do(step scenario.Step) *scenario.Exchange {
	if p.broken || p.current.ended || p.ctx.Err() != nil {
		p.current.err = cmp.Or(p.Err(), p.ctx.Err())
		return refused(step)
	}
	if step.Operation == scenario.Reconnect {
		p.reconnect(step)
		return &scenario.Exchange{Step: step}
	}
	if step.Operation == scenario.Restart || step.Operation == scenario.Renew {
		return p.restart(step)
	}
	p.rejoin(step)
	trace := p.Trace()
	trace.Steps = append(trace.Steps, step)
	p.history.add(step)
	x := p.play(step)
	if x == nil {
		x = &scenario.Exchange{Step: step}
	}
	if x.Outcome == scenario.Refused {
		// What never went out must not go out on replay either.
		trace.Steps = trace.Steps[:len(trace.Steps)-1]
		p.history.steps = p.history.steps[:max(0, len(p.history.steps)-1)]
	}
	if step.Opening && p.link != nil {
		p.link.opening = append(p.link.opening, step)
	}
	if step.Name != "" {
		p.current.names.add(x)
	}
	return x
}

func (p *Player) reconnect(step scenario.Step) {
	trace := p.Trace()
	if len(trace.Steps) > 0 {
		trace.Steps = append(trace.Steps, step)
	} else {
		p.history.inherited = nil
	}
	p.Disconnect()
	trace.Revision, trace.Client, trace.Server = p.current.revision, nil, p.current.server
	p.spoiled = true
}

func (p *Player) play(step scenario.Step) *scenario.Exchange {
	if step.Type == scenario.Answer {
		p.setPolicy(step.Policy)
		return nil
	}
	if err := p.turnTo(step); err != nil {
		p.current.err = err
		return refused(step)
	}
	p.connect()
	if p.link == nil {
		return refused(step)
	}
	switch step.Type {
	case scenario.Send, scenario.SendRaw, scenario.Request:
		return p.sendWatched(step)
	case scenario.Fetch:
		return p.fetch(step)
	case scenario.AwaitResponse:
		return p.awaitResponse(step)
	case scenario.AwaitMessage:
		p.awaitMessage(step)
	case scenario.Upstream:
		p.collectUpstream(nil)
		p.host.site.Answer(step.Answers)
	case scenario.AwaitUpstream:
		p.awaitUpstream(step)
	case scenario.Link:
		return p.plantLink(step)
	case scenario.Fence:
		return p.fence()
	case scenario.Delay:
		p.pump(milliseconds(step.DurationMs), never)
	case scenario.Transport:
		p.operate(step)
	case scenario.Repeat:
		p.repeat(step)
	case scenario.Sockets:
		p.Trace().Listening = footprint.Listening(p.PIDs())
	case scenario.Measure:
		p.measure()
	default:
		p.current.err = fmt.Errorf("unknown step type %q", step.Type)
	}
	return nil
}

func milliseconds(count int) time.Duration { return time.Duration(count) * time.Millisecond }

func never() bool { return false }

// awaitResponse waits for the request that the step names, or else for the last thing sent.
func (p *Player) awaitResponse(step scenario.Step) *scenario.Exchange {
	x := p.current.names.exchanges[step.Of]
	if id, err := jsonvalue.Parse(step.ID); err == nil {
		x = p.recorder.Request(id)
	} else if step.ID == nil && step.Of == "" {
		x = lastExchange(p.Trace(), func(x *scenario.Exchange) bool { return !x.Automatic })
	}
	if x != nil && x.Outcome == scenario.Open {
		p.settle(x)
	}
	return x
}

func lastExchange(trace *scenario.Trace, fits func(*scenario.Exchange) bool) *scenario.Exchange {
	for _, x := range slices.Backward(trace.Exchanges) {
		if fits(x) {
			return x
		}
	}
	return nil
}

func (p *Player) awaitMessage(step scenario.Step) {
	trace, of, seen, found := p.Trace(), p.current.names.exchanges[step.Of], 0, 0
	p.pump(cmp.Or(milliseconds(max(0, step.TimeoutMs)), p.config.Timeout), func() bool {
		for _, m := range trace.Received[seen:] {
			since := of == nil || m.Order > of.After
			if since && step.Method != "" && m.Method == step.Method {
				found++
			}
		}
		seen = len(trace.Received)
		return found >= max(1, step.Times) || of != nil && finished(of)
	})
}

// finished says whether an exchange can bring no more messages.
func finished(x *scenario.Exchange) bool {
	if x.HTTP != nil {
		return x.HTTP.Ended
	}
	return x.Reply != nil
}

func (p *Player) operate(step scenario.Step) {
	switch step.Operation {
	case scenario.Abort:
		of := p.current.names.exchanges[step.Of]
		p.link.hangUp(func(stream *outgoing) bool { return stream.Exchange == of })
	case scenario.CloseStdin:
		p.closeInput(step.Wait)
	default:
		p.current.err = fmt.Errorf("unknown transport operation %q", step.Operation)
	}
}

func (p *Player) closeInput(awaitExit bool) {
	closer, ok := p.link.conn.(transport.InputCloser)
	if !ok {
		return
	}
	closer.CloseInput()
	p.link.inputClosed, p.spoiled = true, true
	if !awaitExit || p.host.process == nil {
		return
	}
	began, span := time.Now(), p.timing.Exit()
	p.pump(span, never)
	if p.ctx.Err() == nil {
		p.Trace().Shutdown = &scenario.Shutdown{Exited: p.host.exitsWithin(span - time.Since(began)), Waited: span}
	}
}

// repeat keeps only the traffic of the round in which something broke, so that memory stays flat.
func (p *Player) repeat(step scenario.Step) {
	trace := p.Trace()
	steps, history, messages := trace.Steps, p.history, p.Messages
	exchanges, received := len(trace.Exchanges), len(trace.Received)
	for range step.Times {
		trace.Exchanges, trace.Received, p.current.weight = trace.Exchanges[:exchanges], trace.Received[:received], 0
		for _, inner := range step.Steps {
			// A session must not see an id twice.
			if m := jsonrpc.Parse(inner.Message); m.Kind == scenario.RequestKind && !inner.Opening {
				inner.Message = jsonvalue.Encode(jsonvalue.With(m.Value, []string{"id"}, firstRepeatedID+p.NextID()))
			}
			p.Do(inner)
		}
		trace.Steps, p.history, p.Messages = steps, history, messages
		if p.broken || p.Err() != nil {
			return
		}
		p.current.repeats++
	}
}

// measure records the memory of a started server. Of any other, nothing can be known.
func (p *Player) measure() {
	if used, trace := footprint.Of(p.PIDs()), p.Trace(); used.Bytes > 0 {
		sample := scenario.MemorySample{Bytes: used.Bytes, Garbage: used.Garbage, Repeats: p.current.repeats}
		trace.Memory = append(trace.Memory, sample)
	}
}
