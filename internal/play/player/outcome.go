package player

import (
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// rateWindow is the minute in which most rate limits count.
const rateWindow = time.Minute

// conclude gives an exchange, and the members of a batch, the outcome of a wait that is over.
func (p *Player) conclude(x *scenario.Exchange, alive bool) {
	trace := p.Trace()
	outcome := patience.Ending{Interrupted: p.ctx.Err() != nil || trace.Limit != "", Alive: alive, Asking: asking(trace),
		Closed: p.link.closed, InputClosed: p.link.inputClosed, Premature: p.link.premature(trace, x)}.Outcome(x)
	switch outcome {
	case scenario.Refused:
		p.broken = true
	case scenario.Stalled:
		p.broken, p.host.stalled = true, true
	case scenario.Abandoned:
		p.spoiled, p.link.unsettled = true, true
	}
	concerned := []*scenario.Exchange{x}
	if isBatch(x) {
		concerned = trace.Exchanges
	}
	for _, y := range concerned {
		belongs := y == x || y.Batch == x
		if !belongs || y.Outcome != scenario.Open {
			continue
		}
		y.Outcome, y.Hasty = outcome, x.Hasty && outcome == scenario.Silent
		if y.Batch != nil && y.Batch.Status() >= http.StatusMultipleChoices {
			y.Outcome = scenario.Answered
		}
		if y.Hasty {
			p.recorder.Hold(y)
		} else if patience.LeftWorking(y) {
			p.spoiled, p.link.unsettled = true, true // the work would slow or disturb what follows
		}
	}
	x.Hasty = x.Hasty && x.Outcome == scenario.Silent
}

// asking says whether a request of the server is still open on this connection.
func asking(trace *scenario.Trace) bool {
	newest := lastExchange(trace, func(*scenario.Exchange) bool { return true })
	return slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		earlier := m.During != nil && newest != nil && m.During.Connection < newest.Connection
		if m.Kind != scenario.RequestKind || earlier {
			return false
		}
		return !slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
			responds := x.Sent != nil && x.Sent.Kind == scenario.ResponseKind
			return responds && x.After >= m.Order && jsonvalue.Equal(x.Sent.ID, m.ID)
		})
	})
}

func (p *Player) timedOut(x *scenario.Exchange, wait patience.Wait) {
	timeout := wait.RanOut(p.situation(x))
	p.health.Of(x).Stall = timeout.Stall
	p.current.ended = p.current.ended || timeout.EndCase
	if timeout.Abandon {
		x.Outcome = scenario.Abandoned
	}
	if wait.Kind == patience.First {
		p.current.gaveUpAfter, p.host.stalled = wait.Span, false // so short a wait shows no stall
	}
}

// ConfirmSilences says whether time has confirmed every silence in a trace. With wait, it receives until that is so.
func (p *Player) ConfirmSilences(trace *scenario.Trace, wait bool) bool {
	for _, x := range trace.Exchanges {
		if !x.Hasty {
			continue
		}
		left := time.Until(x.SentAt.Add(p.timing.Grace(x)))
		if left > 0 && !wait {
			return false
		}
		switch {
		case !x.IsRequest() || x.Sound():
		case left <= 0:
			p.timing.SilenceHeld()
		case p.rejoining.wanted && p.current.mode.Exploring():
			left = time.Until(x.SentAt.Add(p.timing.GraceToSuspect(x)))
		}
		if left > 0 && x.IsRequest() {
			p.pump(left, func() bool { return !x.Hasty })
		}
		disconnected := p.link == nil || p.link.closed
		x.Hasty = x.Hasty && disconnected
	}
	for _, x := range trace.Exchanges {
		p.recorder.Release(x)
	}
	return true
}

// AnswersLate waits out a rate limit's window for a request of the current trace. That is not done
// twice for one tool, nor once two have shown that the limit is the whole server's.
func (p *Player) AnswersLate(x *scenario.Exchange) bool {
	record, throttled := p.health.Of(x), 0
	for _, other := range p.health {
		if other.Throttled {
			throttled++
		}
	}
	if record.Throttled || throttled >= 2 {
		return true
	}
	record.Throttled = p.pump(min(rateWindow, longestRetry()), func() bool { return x.Reply != nil })
	return record.Throttled
}
