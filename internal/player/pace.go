package player

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/limit"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// firstBackoff is the pause after a 429 that names none. It doubles with each further one.
const firstBackoff = 100 * time.Millisecond

// rateWindow is the minute in which most rate limits count.
const rateWindow = time.Minute

// Pace spaces the frames of all of a run's players. Its zero value sets no limit.
type Pace struct {
	// Interval is the least time between two frames.
	Interval time.Duration

	mu   sync.Mutex
	next time.Time
}

// reserve returns how long to wait before sending.
func (p *Pace) reserve() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next.IsZero() && p.Interval == 0 {
		return 0
	}
	wait := max(0, time.Until(p.next))
	p.next = time.Now().Add(wait + p.Interval)
	return wait
}

func (p *Pace) holdFor(pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(pause); until.After(p.next) {
		p.next = until
	}
}

// pace waits for the player's turn. That time is ours, so it is not counted against the server.
func (p *Player) pace(x *scenario.Exchange) {
	wait := p.config.Pace.reserve()
	if wait <= 0 {
		return
	}
	select {
	case <-time.After(wait):
	case <-p.ctx.Done():
	}
	p.paused += wait
	x.SentAt = time.Now()
}

// retryAfter returns the pause that a response asks for, if it asks for one.
func retryAfter(response *scenario.HTTPExchange, waited time.Duration) (time.Duration, bool) {
	value := response.Header.Get("Retry-After")
	if response.Status != http.StatusTooManyRequests && (response.Status != http.StatusServiceUnavailable || value == "") {
		return 0, false
	}
	backoff := max(firstBackoff, waited)
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second)), true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), backoff), true
	}
	return backoff, true
}

// throttled sends a frame again, later, if the server asked for that. No rule sees the refusal.
func (p *Player) throttled(seq int, x *scenario.Exchange, response *scenario.HTTPExchange) bool {
	sent := p.link.sent[seq]
	pause, asked := retryAfter(response, sent.waited)
	if !asked || p.config.NoRetry {
		return false
	}
	delete(p.link.streams, seq)
	delete(p.link.sent, seq)
	if sent.waited += pause; sent.waited > time.Duration(limit.RetrySecs.Get())*time.Second {
		p.limit("the server's rate limit is " + limit.RetrySecs.Reached() + ", or lower --rate")
		return true
	}
	p.config.Pace.holdFor(pause)
	p.dispatch(x, sent)
	return true
}

// now is a clock that stands still while we hold frames back.
func (p *Player) now() time.Time { return time.Now().Add(-p.paused) }

// AnswersLate waits out a rate limit's window for a request of the current trace. That is not done
// twice for one tool, nor once two have shown that the limit is the whole server's.
func (p *Player) AnswersLate(x *scenario.Exchange) bool {
	if slices.Contains(p.delayed, stallSubject(x)) || len(p.delayed) >= 2 {
		return true
	}
	late := p.pump(min(rateWindow, time.Duration(limit.RetrySecs.Get())*time.Second), func() bool { return x.Reply != nil })
	if late {
		p.delayed = append(p.delayed, stallSubject(x))
	}
	return late
}
