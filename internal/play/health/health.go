// Package health is the record of how each tool has behaved in a run: whether it works, is slow, stalls or lacks a network.
package health

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// SlowCall is the latency from which a call counts as slow.
const SlowCall = 900 * time.Millisecond

// Stall says how sure it is that calls go unanswered.
type Stall uint8

// The degrees.
const (
	NoStall   Stall = iota
	Suspected       // a wait far shorter than the timeout has run out
	Met             // a full timeout has
	Confirmed       // that was on a fresh server
)

// Record is what is known of one tool, or of a method that names none.
type Record struct {
	// Calls counts the correct calls.
	Calls int
	// Worked is true once a call has succeeded, and Quick once one did so without being slow.
	Worked, Quick bool
	// Waited is the time spent on its slow calls.
	Waited time.Duration
	// Costly is true if its simplest call was slow or unanswered.
	Costly bool
	// TimedOut is true once a correct call went unanswered.
	TimedOut bool
	Stall    Stall
	// Offline is true if it was seen to try a network that is not there.
	Offline bool
	// Complained is true if the server logged, while it failed, that a service could not be reached.
	Complained bool
	// Throttled is true if the server keeps it to a rate by answering late.
	Throttled bool
}

// Observe notes whether a call worked, and how long it took.
func (r *Record) Observe(x *scenario.Exchange) { r.ObserveTaking(x, x.Latency) }

// ObserveTaking is Observe for a call that took longer than its response, as one that makes a task does.
func (r *Record) ObserveTaking(x *scenario.Exchange, took time.Duration) {
	slow, worked := took >= SlowCall, toolinfo.Worked(x)
	if slow {
		r.Waited += took
	}
	r.Worked = r.Worked || worked
	// Any other request, such as one for a task's result, is quick however long the tool took.
	if worked && !slow && x.Tool != "" {
		r.Quick = true
	}
}

// Slow says whether the tool has been slow, and never quick.
func (r *Record) Slow() bool { return r.Waited > 0 && !r.Quick }

// Subject is what a record is about. The zero value stands for all malformed messages.
type Subject struct{ Method, Tool string }

// Records holds the records of one player. Workers do not share them, so that equal runs agree.
type Records map[Subject]*Record

// Tool returns the record of a tool.
func (rs Records) Tool(name string) *Record { return rs.of(Subject{"tools/call", name}) }

// Of returns the record of what an exchange asked for.
func (rs Records) Of(x *scenario.Exchange) *Record { return rs.of(subjectOf(x)) }

// Known is Of for reading. It makes no record, since a run makes up methods without end.
func (rs Records) Known(x *scenario.Exchange) Record {
	if record := rs[subjectOf(x)]; record != nil {
		return *record
	}
	return Record{}
}

// NoteCostly marks the tools whose simplest call in a trace was slow or unanswered.
func (rs Records) NoteCostly(trace *scenario.Trace) {
	for _, x := range trace.Exchanges {
		simplest := x.Step.Label == toolinfo.MinimalCall && x.Tool != ""
		if simplest && (x.Outcome != scenario.Answered || x.Latency >= SlowCall) {
			rs.Tool(x.Tool).Costly = true
		}
	}
}

func subjectOf(x *scenario.Exchange) Subject {
	if x.Validity >= scenario.InvalidMCP || !x.Plain {
		return Subject{}
	}
	return Subject{x.Method, x.Tool}
}

func (rs Records) of(subject Subject) *Record {
	if rs[subject] == nil {
		rs[subject] = &Record{}
	}
	return rs[subject]
}
