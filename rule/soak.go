package rule

import "time"

// Soak is the budget of a probe that repeats something until a slow effect shows.
//
// Deprecated: it is for Shakedown's own use. Write a Probe with a Repeat step.
type Soak struct {
	// Revisions are those that the server agrees to, newest first.
	Revisions []string
	Transport string
	// Troubled are the tools that have crashed, stalled or timed out in this run.
	Troubled []string
	// Rounds bounds the repeats of one thing, and Deadline the whole.
	Rounds   int
	Deadline time.Time
	// Play runs a probe on a newly started server. Without a revision the probe only picks suspects, and may get
	// a server that has had a few messages.
	Play func(revision string, probe func(*Session))
}
