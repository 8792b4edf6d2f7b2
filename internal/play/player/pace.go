package player

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// firstBackoff is the pause after a 429 that names none. It doubles with each further one.
const firstBackoff = 100 * time.Millisecond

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

// clock is a player's time, which stands still while we hold frames back.
type clock struct {
	paused time.Duration
	timer  *time.Timer
}

func (c *clock) now() time.Time                         { return time.Now().Add(-c.paused) }
func (c *clock) until(deadline time.Time) time.Duration { return deadline.Sub(c.now()) }

func (c *clock) pause(ctx context.Context, span time.Duration) {
	select {
	case <-time.After(span):
	case <-ctx.Done():
	}
	c.paused += span
}

// longestRetry is how long a rate limit may delay one request.
func longestRetry() time.Duration { return time.Duration(limit.RetrySecs.Get()) * time.Second }

// retryAfter returns the pause that a response asks for, if it asks for one.
func retryAfter(response *scenario.HTTPExchange, waited time.Duration) (time.Duration, bool) {
	value := response.Header.Get("Retry-After")
	unavailableForNow := response.Status == http.StatusServiceUnavailable && value != ""
	if response.Status != http.StatusTooManyRequests && !unavailableForNow {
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
