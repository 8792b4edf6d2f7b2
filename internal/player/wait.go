package player

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// minGrace is the least time after which silence is believed.
	minGrace = 250 * time.Millisecond
	// minRestart is the least time allowed for a later start, which a busy machine may make much slower than the first.
	minRestart = 2 * time.Second
	// firstFenceID keeps fences apart from the ids of steps, and within 32 bits.
	firstFenceID = 900_000_000
)

// latencies are the usual worst: maxima that fade, so that one hiccup does not slow a whole run.
type latencies struct{ protocol, work, startup time.Duration }

func (l *latencies) observe(x *scenario.Exchange) {
	worst := &l.protocol
	if doesWork(x) {
		worst = &l.work
	} else if x.Sent == nil || len(x.Sent.Raw) > 4096 || !x.Plain {
		return
	}
	*worst = max(x.Latency, *worst-*worst/16)
}

// doesWork says whether a request may rightly take long.
func doesWork(x *scenario.Exchange) bool {
	return x.IsRequest() && x.Method != "ping" && x.Method != "server/discover" && protocol.Exists(x.Method)
}

// grace is how long after sending a missing response counts as silence, given answered fences.
func (p *Player) grace(x *scenario.Exchange) time.Duration {
	grace := max(minGrace, 20*p.latency.protocol)
	if x != nil && doesWork(x) {
		grace = max(grace, 3*p.latency.work)
	}
	return min(grace, p.config.Timeout)
}

// patience is the full timeout, which a server that has said nothing yet gets on top of its start-up.
func (p *Player) patience() time.Duration {
	switch {
	case p.link.heard:
		return p.config.Timeout
	case p.latency.startup == 0 && p.process != nil:
		return max(p.config.StartupTimeout, p.config.Timeout)
	case p.process != nil:
		return p.config.Timeout + max(3*p.latency.startup, minRestart)
	}
	return p.config.Timeout + 3*p.latency.startup
}

// over says whether nothing more is awaited for an exchange.
func (p *Player) over(x *scenario.Exchange) bool {
	if h := x.HTTP; h != nil && p.answersApart() {
		if h.Ended && (x.Sent == nil || h.Status/100 != 2) {
			return true
		}
	} else if h != nil {
		// Only a request that was accepted can still be answered, perhaps on another stream.
		expectsMessage := x.Sent != nil && (x.IsRequest() || x.Sent.Kind == scenario.Batch) && h.Status/100 == 2
		if h.Aborted && h.Status != 0 || h.Ended && (!expectsMessage || h.Err != "") || x.Sent == nil && h.Status != 0 && h.MediaType() == "text/event-stream" {
			return true
		}
		if h.Ended && len(h.Body) > 0 && h.Status != 202 {
			return true
		}
	}
	if x.Reply != nil || x.Sent == nil || x.Sent.Kind != scenario.Batch {
		return x.Reply != nil
	}
	requests := 0
	for _, member := range p.Trace().Exchanges {
		if member.Batch == x && member.IsRequest() {
			if requests++; member.Reply == nil {
				return false
			}
		}
	}
	return requests > 0 || x.HTTP != nil && x.HTTP.Ended && !p.answersApart()
}

// settle waits until an exchange is answered or known not to be, and gives it its outcome.
func (p *Player) settle(x *scenario.Exchange) {
	over := func() bool { return p.over(x) || p.subscribed(x) }
	patience, brief := p.patienceFor(x)
	firstWait := p.firstWait(x)
	patience = cmp.Or(firstWait, patience)
	alive := true
	switch {
	case p.opens(x):
		alive = p.pump(patience, over)
	case doesWork(x) && x.Validity == scenario.Valid && x.Plain:
		if p.Idle != nil {
			p.Idle()
		}
		if deadline := p.now().Add(patience); !p.pump(patience/2, over) {
			alive = p.fenceUntil(deadline, over)
			p.pump(deadline.Sub(p.now()), over)
		}
	default:
		alive = p.settleByFence(x, patience, over)
	}
	if p.answersApart() && x.Step.HTTP != nil && x.HTTP != nil && x.Reply != nil {
		// The response may overtake the status of its POST, which is what a probe of headers asks about.
		p.pump(p.config.Timeout, func() bool { return x.HTTP.Status != 0 || x.HTTP.Ended })
	}
	if !p.subscribed(x) {
		p.conclude(x, alive)
		p.noteStall(x, brief, firstWait)
		p.excuseOutreach(x)
		p.broken = p.broken || protocol.FailsHandshake(p.Trace(), x)
	}
}

// subscribed says whether a subscription has begun. It stays open, and has no response to wait for.
func (p *Player) subscribed(x *scenario.Exchange) bool {
	return x.Method == "subscriptions/listen" && slices.ContainsFunc(p.Trace().Received, func(m *scenario.Message) bool {
		return m.Kind == scenario.NotificationKind && (m.Stream == x || m.Concerns == x ||
			m.During == x && m.Concerns == nil && m.Method == "notifications/subscriptions/acknowledged")
	})
}

func (p *Player) settleByFence(x *scenario.Exchange, patience time.Duration, over func() bool) (alive bool) {
	// A response is to be expected of these, so a fence would mostly be padding.
	if x.IsRequest() && x.Validity <= scenario.InvalidParams || x.HTTP != nil && (x.Sent == nil || !p.answersApart()) {
		if p.pump(max(10*time.Millisecond, 4*p.latency.protocol), over) {
			return true
		}
	}
	deadline := p.now().Add(patience)
	if x.HTTP != nil && p.answersApart() {
		// POSTs may overtake each other, so the fence follows the acknowledgment.
		p.pump(p.grace(nil), func() bool { return x.HTTP.Ended })
	}
	if !p.fenceUntil(deadline, over) {
		return false
	}
	if x.HTTP != nil && (x.HTTP.Status == 0 || x.Sent == nil) {
		p.pump(deadline.Sub(p.now()), func() bool { return over() || x.HTTP.Status != 0 && x.Sent != nil })
	}
	if over() || x.IsRequest() && !p.fenceUntil(deadline, over) {
		return over()
	}
	if x.Hasty = p.Hasty; !p.Hasty {
		p.pump(time.Until(x.SentAt.Add(p.grace(x))), over)
	}
	return true
}

// fenceUntil sends fences until one is answered or done is true. It sends more than one because a
// broken frame may swallow the next.
func (p *Player) fenceUntil(deadline time.Time, done func() bool) bool {
	var fences []*scenario.Exchange
	finished := func() bool {
		for _, fence := range fences {
			if fence.Outcome == scenario.Answered {
				return true
			}
		}
		return done != nil && done()
	}
	for wait := max(20*time.Millisecond, 10*p.latency.protocol); !finished(); wait *= 4 {
		if p.halted() || p.link.inputClosed || !p.now().Before(deadline) {
			return false
		}
		if !p.link.heard {
			wait = max(wait, p.latency.startup, minGrace)
		}
		fences = append(fences, p.sendFence(""))
		p.pump(min(wait, deadline.Sub(p.now())), finished)
	}
	return true
}

// sendFence sends the revision's usual fence, or a request for another method in its place.
func (p *Player) sendFence(method string) *scenario.Exchange {
	p.link.fences++
	var request any = protocol.FenceRequest(p.Trace().Revision, firstFenceID+p.link.fences)
	if method != "" {
		request = jsonvalue.With(request, []string{"method"}, method)
	}
	data := jsonvalue.Encode(request)
	fence := p.recorder.Sent(scenario.Step{Type: scenario.Fence, Actor: p.lastActor()}, jsonrpc.Parse(data), true)
	p.transmit(fence, data, nil)
	return fence
}

// fence checks that the server still answers. The exchange returned is the last fence sent.
func (p *Player) fence(done func() bool) *scenario.Exchange {
	patience := p.patience()
	if fence := (&scenario.Exchange{}); p.premature(fence) {
		patience, _ = p.patienceFor(fence)
	}
	alive := p.fenceUntil(p.now().Add(patience), done)
	exchanges := p.Trace().Exchanges
	for i := len(exchanges) - 1; i >= 0; i-- {
		if x := exchanges[i]; x.Step.Type == scenario.Fence {
			if !alive {
				p.conclude(x, false)
			}
			return x
		}
	}
	return nil
}

// lastActor lets fences and answers travel as whoever sent the last step.
func (p *Player) lastActor() string {
	if steps := p.Trace().Steps; len(steps) > 0 {
		return steps[len(steps)-1].Actor
	}
	return ""
}

func (p *Player) conclude(x *scenario.Exchange, alive bool) {
	trace := p.Trace()
	outcome := scenario.Silent
	switch {
	case p.ctx.Err() != nil || trace.Limit != "":
		outcome, p.broken = scenario.Refused, true
	case p.link.closed && p.link.inputClosed:
		outcome = scenario.Open
	case p.link.closed || x.HTTP != nil && x.HTTP.Err != "" && !x.HTTP.Aborted:
		outcome = scenario.Dropped
	case !alive && p.link.inputClosed:
		outcome = scenario.Open
	case !alive && p.premature(x):
		outcome, p.spoiled = scenario.Abandoned, true
	case !alive:
		outcome, p.broken = scenario.Stalled, true
	}
	concerned := []*scenario.Exchange{x}
	if x.Sent != nil && x.Sent.Kind == scenario.Batch {
		concerned = trace.Exchanges
	}
	for _, y := range concerned {
		if y != x && y.Batch != x || y.Outcome != scenario.Open {
			continue
		}
		y.Outcome, y.Hasty = outcome, x.Hasty && outcome == scenario.Silent
		if y.Batch != nil && y.Batch.Status() >= 300 {
			y.Outcome = scenario.Answered
		}
		if y.Hasty {
			p.recorder.Hold(y)
		} else if y.Outcome == scenario.Silent && doesWork(y) && y.Sound() {
			p.spoiled = true // the work may still be running, and would slow or disturb what follows
		}
	}
	x.Hasty = x.Hasty && x.Outcome == scenario.Silent
}

// Ripen says whether every silence in a trace is now confirmed by time. With wait, it receives
// until that is so.
func (p *Player) Ripen(trace *scenario.Trace, wait bool) bool {
	for _, x := range trace.Exchanges {
		if x.Hasty {
			left := time.Until(x.SentAt.Add(p.grace(x)))
			if left > 0 && wait && x.IsRequest() && p.link != nil {
				p.pump(left, func() bool { return !x.Hasty })
			} else if left > 0 && !wait {
				return false
			}
			x.Hasty = x.Hasty && (p.link == nil || p.link.closed)
		}
	}
	for _, x := range trace.Exchanges {
		p.recorder.Release(x)
	}
	return true
}
