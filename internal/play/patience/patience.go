// Package patience decides how long to wait for a server, and what its silence means. It does no I/O and reads no clock.
package patience

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Mode says what a trace is played for.
type Mode uint8

// The modes. All but Confirm go on once a fence is answered, and confirm the silence later.
const (
	Confirm     Mode = iota // a verdict rests on it
	ConfirmLong             // the same, but it has too many steps to wait out each silence in turn
	Explore                 // it looks for suspects, and gives up on what has stalled before
	Retry                   // it was given up early while exploring, and now has a fresh server
)

// Exploring says whether a stall may be given up without a verdict.
func (m Mode) Exploring() bool { return m == Explore || m == Retry }

const (
	// minGrace is the least time after which silence is believed.
	minGrace = 250 * time.Millisecond
	// minSuspect is the same for raising a suspect, once silencesToTrust have lasted in full.
	minSuspect      = 25 * time.Millisecond
	silencesToTrust = 8
	// minAbandon is the least wait before a call is given up. It can be short, as no verdict rests on it.
	minAbandon = 50 * time.Millisecond
	// minFirstWait is the least that a call gets before its case is moved to a fresh server.
	minFirstWait = 500 * time.Millisecond
	// minRestart is the least time allowed for a later start, which a busy machine may make much slower than the first.
	minRestart = 2 * time.Second
	// minExit is the least time that a server may take to leave after its input ends.
	minExit = 3 * time.Second
)

// Timing holds the user's timeouts, and learns how quick the server is.
type Timing struct {
	Timeout, StartupTimeout time.Duration

	// These are the usual worst: maxima that fade, so that one hiccup does not slow a whole run.
	protocol, work, startup time.Duration
	// held counts the silences that were waited out, and late is the longest that one lasted before it was broken.
	held int
	late time.Duration
}

// DoesWork says whether a request may rightly take long.
func DoesWork(x *scenario.Exchange) bool {
	isFence := x.Method == "ping" || x.Method == "server/discover"
	return x.IsRequest() && !isFence && protocol.Exists(x.Method)
}

// Answered learns from the latency of a response.
func (t *Timing) Answered(x *scenario.Exchange) {
	small := x.Sent != nil && len(x.Sent.Raw) <= 4096
	switch {
	case DoesWork(x):
		t.work = max(x.Latency, t.work-t.work/16)
	case small && x.Plain:
		t.protocol = max(x.Latency, t.protocol-t.protocol/16)
	}
}

// CameUp learns how long a connection took to its first response.
func (t *Timing) CameUp(after time.Duration) { t.startup = max(t.startup/2, after) }

// Grace is how long after sending a missing response counts as silence, given answered fences. The exchange may be nil.
func (t *Timing) Grace(x *scenario.Exchange) time.Duration {
	grace := max(minGrace, 20*t.protocol)
	if x != nil && DoesWork(x) {
		grace = max(grace, 3*t.work)
	}
	return min(grace, t.Timeout)
}

// AnsweredLate learns from a response that came after the fences behind it.
func (t *Timing) AnsweredLate(x *scenario.Exchange) { t.late = max(t.late, x.Latency) }

// SilenceHeld learns that the silence after an invalid request lasted for its grace.
func (t *Timing) SilenceHeld() { t.held++ }

// GraceToSuspect is Grace for an invalid request, where the run would stand idle for it and no verdict
// rests on it. It is shorter on a server that has shown that it drops such requests.
func (t *Timing) GraceToSuspect(x *scenario.Exchange) time.Duration {
	if t.held < silencesToTrust {
		return t.Grace(x)
	}
	return min(t.Grace(x), max(minSuspect, 20*t.protocol, 10*t.late))
}

// BeforeFence is how long to wait for a response that is likely to come, which saves a fence.
func (t *Timing) BeforeFence() time.Duration { return max(10*time.Millisecond, 4*t.protocol) }

// BetweenFences is how long to wait for a fence before another is sent, given the last such wait or 0.
func (t *Timing) BetweenFences(last time.Duration, heard bool) time.Duration {
	wait := 4 * last
	if last == 0 {
		wait = max(20*time.Millisecond, 10*t.protocol)
	}
	if !heard {
		return max(wait, t.startup, minGrace)
	}
	return wait
}

// Exit is how long a server may take to leave. What is slow to start is slow to shut down too.
func (t *Timing) Exit() time.Duration { return max(minExit, 2*t.startup) }

// AsAClient is how long a call gets before it is said to hang: the minute after which clients give up.
// A user who lowers the timeout below its default says that the server is quick, and shortens this too.
func AsAClient(timeout time.Duration) time.Duration {
	return max(timeout, min(12*timeout, time.Minute))
}

// Situation is all that a wait depends on, beside the exchange.
type Situation struct {
	Mode  Mode
	Trace *scenario.Trace
	// Started is true of a server that we run, and Disposable if a fresh one would have lost nothing.
	Started, Disposable bool
	// Heard is true once the server has shown that it is up.
	Heard bool
	// Premature is true of what was sent before the end of the handshake. A server may hold back all of
	// that, fences too, so its silence then shows no stall.
	Premature bool
	// Stall is what is known of the tool or method.
	Stall health.Stall
}

// Kind says why a wait is as long as it is.
type Kind uint8

// The kinds. With them a hang costs a full timeout twice at most: when it is met, and when it is confirmed.
const (
	Full  Kind = iota
	First      // short, since the timeout is better spent on a fresh server, where it confirms the hang too
	Brief      // short, since a longer one would teach nothing
	Own        // as long as the step says
)

// Wait is the time that an exchange gets.
type Wait struct {
	Kind Kind
	Span time.Duration
}

// For says how long to wait for an exchange.
func (t *Timing) For(x *scenario.Exchange, s Situation) Wait {
	own := time.Duration(x.Step.TimeoutMs) * time.Millisecond
	switch {
	case !s.Heard:
		return Wait{Full, max(own, t.withStartup(s.Started))}
	case own > 0:
		return Wait{Own, own}
	}
	usual := max(20*t.protocol, 5*t.work)
	brief, known := max(minGrace, usual), s.Stall == health.Confirmed
	if s.Mode.Exploring() && !s.Premature {
		brief, known = max(minAbandon, usual), s.Stall >= health.Met
	}
	first := max(minFirstWait, 20*t.startup, usual)
	switch {
	case (known || s.Premature) && brief < t.Timeout:
		return Wait{Brief, brief}
	case first <= t.Timeout/4 && mayRetry(x, s):
		return Wait{First, first}
	}
	return Wait{Full, t.Timeout}
}

// withStartup is the timeout of a server that has said nothing yet.
func (t *Timing) withStartup(started bool) time.Duration {
	switch {
	case !started:
		return t.Timeout + 3*t.startup
	case t.startup == 0:
		return max(t.StartupTimeout, t.Timeout)
	}
	return t.Timeout + max(3*t.startup, minRestart)
}

// mayRetry says whether a call could as well be made on a fresh server.
func mayRetry(x *scenario.Exchange, s Situation) bool {
	if s.Mode != Explore || !s.Disposable {
		return false
	}
	awaitedCall := x.Tool != "" && x.Step.Wait && x.Sound()
	firstStall := !s.Premature && s.Stall == health.NoStall
	return awaitedCall && firstStall && !toolinfo.MaySlowlyWork(s.Trace, x)
}
