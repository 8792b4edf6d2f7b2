package campaign

import (
	"context"
	"errors"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// wrapUpTime is the most that is kept back from a deadline, for stopping the server and writing the report.
const wrapUpTime = time.Second

var errDeadline = errors.New("the deadline was reached")

// withDeadline returns the context that ends all playing in time for a deadline, which may be zero.
func withDeadline(ctx context.Context, deadline time.Time) (context.Context, time.Time, context.CancelFunc) {
	if deadline.IsZero() {
		return ctx, deadline, func() {}
	}
	end := deadline.Add(-min(wrapUpTime, time.Until(deadline)/10))
	ctx, cancel := context.WithDeadlineCause(ctx, end, errDeadline)
	return ctx, end, cancel
}

// noteEnd records that the context has ended, if it has.
func (c *campaign) noteEnd() {
	switch {
	case c.ctx.Err() == nil:
	case !errors.Is(context.Cause(c.ctx), errDeadline):
		c.budget.cutShort, c.err = "interrupted", c.ctx.Err()
	case len(c.plans) == 0:
		c.err = &target.UnavailableError{Stderr: c.rig.ServerLog(),
			Reason: "the server had not described itself when the deadline came; raise --deadline"}
	default:
		c.budget.cutShort = errDeadline.Error()
	}
}
