package player

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// firstFenceID keeps fences apart from the ids of steps, and within 32 bits.
const firstFenceID = 900_000_000

// maxQuestions bounds how often the requests of a server renew the wait for one of ours.
const maxQuestions = 4

func (p *Player) situation(x *scenario.Exchange) patience.Situation {
	started, mayRestart := p.host.process != nil, p.explorer != nil && p.explorer.mayRestart
	return patience.Situation{Mode: p.current.mode, Trace: p.Trace(), Started: started,
		Disposable: started && mayRestart && !p.history.wrote,
		Heard:      p.link.heard, Premature: p.link.premature(p.Trace(), x), Stall: p.health.Known(x).Stall}
}

// settle waits until an exchange is answered or known not to be, and gives it its outcome.
func (p *Player) settle(x *scenario.Exchange) {
	trace := p.Trace()
	over := func() bool { return p.link.over(trace, x) || subscribed(trace, x) }
	wait := p.timing.For(x, p.situation(x))
	var alive bool
	switch {
	case opens(trace, x):
		alive = p.pump(wait.Span, over)
	case patience.DoesWork(x) && x.Sound():
		alive = p.awaitWork(wait.Span, over)
	default:
		alive = p.awaitByFence(x, wait.Span, over)
	}
	if p.link.answersApart && x.Step.HTTP != nil && x.Reply != nil {
		// The response may overtake the status of its POST, which is what a probe of headers asks about.
		p.pump(p.config.Timeout, func() bool { return x.HTTP == nil || x.HTTP.Status != 0 || x.HTTP.Ended })
	}
	if subscribed(trace, x) {
		return
	}
	p.conclude(x, alive)
	if patience.TimedOut(x) {
		p.timedOut(x, wait)
	}
	p.excuseUpstream(x)
	p.network.end(x, &p.host, p.health)
	p.broken = p.broken || protocol.FailsHandshake(trace, x)
}

// awaitWork waits in full. Fences in the second half tell a silent request from a stalled server.
func (p *Player) awaitWork(span time.Duration, over func() bool) (alive bool) {
	if p.explorer != nil && p.explorer.idle != nil {
		p.explorer.idle()
	}
	start := p.clock.now()
	for range maxQuestions {
		deadline := start.Add(span)
		p.pump(p.clock.until(deadline)-span/2, over)
		alive = p.fenceUntil(deadline, over)
		p.pump(p.clock.until(deadline), over)
		// Until the server had our answer, it was waiting for us.
		if over() || !p.link.answeredAt.After(start) {
			break
		}
		start = p.link.answeredAt
	}
	return alive
}

// awaitByFence waits only until the server has answered what was sent later.
func (p *Player) awaitByFence(x *scenario.Exchange, span time.Duration, over func() bool) (alive bool) {
	acknowledgedApart := x.HTTP != nil && p.link.answersApart
	expectsResponse := x.IsRequest() && x.Validity <= scenario.InvalidParams
	expectsStatus := x.HTTP != nil && (x.Sent == nil || !acknowledgedApart)
	if expectsResponse || expectsStatus {
		p.pump(p.timing.BeforeFence(), over)
		if over() {
			return true
		}
	}
	deadline := p.clock.now().Add(span)
	if acknowledgedApart {
		// POSTs may overtake each other, so the fence follows the acknowledgment.
		p.pump(p.timing.Grace(nil), func() bool { return x.HTTP.Ended })
	}
	alive = p.fenceUntil(deadline, over)
	if alive && x.HTTP != nil {
		p.pump(p.clock.until(deadline), func() bool { return over() || x.HTTP.Status != 0 && x.Sent != nil })
	}
	if alive && x.IsRequest() {
		alive = p.fenceUntil(deadline, over)
	}
	switch {
	case !alive || over():
	case p.current.mode == patience.Confirm:
		p.pump(time.Until(x.SentAt.Add(p.timing.Grace(x))), over)
	default:
		x.Hasty = true
	}
	return alive
}

// fenceUntil sends fences until one is answered or done is true. It sends more than one because a
// broken frame may swallow the next.
func (p *Player) fenceUntil(deadline time.Time, done func() bool) bool {
	var fences []*scenario.Exchange
	answered := func(fence *scenario.Exchange) bool { return fence.Outcome == scenario.Answered }
	finished := func() bool { return slices.ContainsFunc(fences, answered) || done() }
	var wait time.Duration
	for !finished() {
		if p.halted() || p.link.inputClosed || p.clock.until(deadline) <= 0 {
			return false
		}
		wait = p.timing.BetweenFences(wait, p.link.heard)
		fences = append(fences, p.sendFence("", nil))
		p.pump(min(wait, p.clock.until(deadline)), finished)
	}
	return true
}

// sendFence sends the revision's usual fence, or a request for another method in its place, with a cursor or nil.
func (p *Player) sendFence(method string, cursor any) *scenario.Exchange {
	p.link.fences++
	request := protocol.FenceRequest(p.Trace().Revision, firstFenceID+p.link.fences)
	if method != "" {
		request["method"] = method
	}
	if cursor != nil {
		request = jsonvalue.Object(jsonvalue.With(request, []string{"params", "cursor"}, cursor))
	}
	data := jsonvalue.Encode(request)
	fence := p.recorder.Sent(scenario.Step{Type: scenario.Fence, Actor: lastActor(p.Trace())}, jsonrpc.Parse(data), true)
	p.transmit(fence, data, nil)
	return fence
}

// fence checks that the server still answers. The exchange returned is the last fence sent.
func (p *Player) fence() *scenario.Exchange {
	unsent := &scenario.Exchange{}
	situation := p.situation(unsent)
	situation.Stall = health.NoStall
	alive := p.fenceUntil(p.clock.now().Add(p.timing.For(unsent, situation).Span), never)
	last := lastExchange(p.Trace(), func(x *scenario.Exchange) bool { return x.Step.Type == scenario.Fence })
	if last != nil && !alive {
		p.conclude(last, false)
	}
	return last
}

// lastActor lets fences and answers travel as whoever sent the last step.
func lastActor(trace *scenario.Trace) string {
	if len(trace.Steps) == 0 {
		return ""
	}
	return trace.Steps[len(trace.Steps)-1].Actor
}
