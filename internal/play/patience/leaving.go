package patience

import "time"

const (
	// maxLeave is what the official clients wait between closing a server's input and signalling it.
	maxLeave = 2 * time.Second
	// minLeave is the least for a server that has left before, and lastLeave for one that never has.
	minLeave  = 250 * time.Millisecond
	lastLeave = 20 * time.Millisecond
)

// Leaving learns how long a server takes to exit once its input has ended. A run stops it many times,
// and must not wait each time for one that never does.
type Leaving struct {
	// stayed counts the waits that ran out, and needs is what it gets in spite of them.
	stayed int
	needs  time.Duration
}

// Wait returns the time that the server gets before it is signalled.
func (l *Leaving) Wait() time.Duration {
	return min(maxLeave, max(maxLeave>>(3*l.stayed), l.needs, lastLeave))
}

// Observe notes whether the server left in that time.
func (l *Leaving) Observe(left bool, after time.Duration) {
	if !left {
		l.stayed++
		return
	}
	l.needs = max(l.needs, minLeave, 4*after)
}
