package patience

import (
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Ending is the state of things when a wait is over.
type Ending struct {
	// Interrupted is true if the run was cancelled, or a limit of ours was reached.
	Interrupted bool
	// Closed is true if the connection is over, and InputClosed if we ended our half of it.
	Closed, InputClosed bool
	// Alive is true if the server answered the exchange or a fence after it.
	Alive     bool
	Premature bool
	// Asking is true if the server has a request of its own that we have left open.
	Asking bool
}

// Outcome says what it means if an exchange has no response by then.
func (e Ending) Outcome(x *scenario.Exchange) scenario.Outcome {
	brokeOff := x.HTTP != nil && x.HTTP.Err != "" && !x.HTTP.Aborted
	waitsForUs := e.Asking && x.IsRequest()
	switch {
	case e.Interrupted:
		return scenario.Refused
	case e.Closed && e.InputClosed:
		return scenario.Open
	case e.Closed || brokeOff:
		return scenario.Dropped
	case e.Alive && !waitsForUs:
		return scenario.Silent
	case e.InputClosed:
		return scenario.Open
	case e.Premature || e.Asking:
		return scenario.Abandoned
	}
	return scenario.Stalled
}

// LeftWorking says whether correct work went unanswered on a server that still answers. It may still be running.
func LeftWorking(x *scenario.Exchange) bool {
	return x.Outcome == scenario.Silent && DoesWork(x) && x.Sound()
}

// TimedOut says whether an exchange used up its wait.
func TimedOut(x *scenario.Exchange) bool { return x.Outcome == scenario.Stalled || LeftWorking(x) }

// Timeout is what follows from a wait that ran out.
type Timeout struct {
	// Stall is what is now known of the tool or method.
	Stall health.Stall
	// Abandon is true if the exchange proves nothing, and EndCase if further calls would only stall too.
	Abandon, EndCase bool
}

// RanOut says what follows if this wait runs out.
func (w Wait) RanOut(s Situation) Timeout {
	switch {
	case w.Kind == Brief && s.Mode != Confirm:
		return Timeout{Stall: s.Stall, Abandon: s.Mode.Exploring() || s.Premature, EndCase: true}
	case w.Kind == Own:
		return Timeout{Stall: s.Stall}
	case w.Kind == First:
		return Timeout{Stall: health.Suspected, EndCase: true}
	case s.Mode == Explore:
		return Timeout{Stall: health.Met}
	}
	return Timeout{Stall: health.Confirmed}
}
