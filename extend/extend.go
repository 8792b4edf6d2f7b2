// Package extend says what a source of test cases implements.
package extend

import (
	"encoding/json"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Generator makes cases for a server.
type Generator struct {
	Name        string
	Description string
	// Weight is the generator's share of the drawn cases, relative to the others.
	Weight int
	// Plan is called once for each revision that the server agrees to.
	Plan func(Setting) Source
}

// Setting is what a generator may know.
type Setting struct {
	Revision  string
	Transport string
	Server    *scenario.Server
	World     scenario.World
	// Tools are those of the server that the guard lets run.
	Tools []scenario.Object
	// Examples are arguments that are known to make sense, by tool name.
	Examples map[string][]scenario.Object
	// Corpus is what this generator's Kept returned in earlier runs, if the user named a corpus.
	Corpus []json.RawMessage
}

// Source gives the cases of one generator in one revision.
type Source struct {
	// Fixed cases are played once, before any is drawn.
	Fixed []Case
	// Probes are played once, after the realistic fixed cases, as far as the time goes. Like those of
	// rules, they come on top of the number of cases.
	Probes []Case
	// Draw, if set, makes a case from choices alone, so that a seed fixes a run. The argument n counts
	// this source's draws. Workers call it, and play its cases, concurrently.
	Draw func(n int, choices Choices) Case
	// Learn, if set, sees each of the run's traces in this revision, in order, between rounds.
	// It and Covered are the only places where a source may change.
	Learn func(played Case, trace *scenario.Trace)
	// Primer, if set, returns the steps of a trace that may have left something in the server which its tools need
	// to get as far as their API, such as a login. The run's first are put before suspects that do not show alone.
	Primer func(trace *scenario.Trace) []scenario.Step
	// Covered, if set, is called after each round of a run that measures coverage. It hears whether
	// the cases that Learn saw since the last call reached new code.
	Covered func(reached bool)
	// Kept, if set, returns at the end of a run the entries to add to the corpus.
	Kept func() []json.RawMessage
	// Pairs, if set, returns at the end of a run how many pairs of two arguments' edges were sent, and how many there are.
	Pairs func() (covered, total int)
	// Ready, if set, returns before each round the most draws that are of use in it, or 0 for any number.
	// Those draws come before the protocol is probed, and the source goes on where it was if a newer revision is found.
	// Shards do not ask, since they must agree on the order of cases.
	Ready func() int
	// MaxDraws, if positive, is how often Draw may be called.
	MaxDraws int
	// MaxCases is what all those draws count as, if some hold several inputs.
	MaxCases int
	// Untested says, by tool name, why the source cannot make valid calls.
	Untested map[string]string
}

// Choices is a stream of random numbers. Zero should be the simplest choice.
type Choices interface {
	// Intn returns a number from 0 to n-1.
	Intn(n int) int
}

// Phase says whether a case's input is meant to be accepted.
type Phase string

// The phases.
const (
	Realistic  Phase = "realistic"
	Aggressive Phase = "aggressive"
)

// Case is one test.
type Case struct {
	// Class names the kind of input, and Family a wider kind. Once a class or family keeps killing or
	// stalling the server for a known cause, its cases are skipped.
	Class, Family string
	Phase         Phase
	// Tool or Type says under which tool or protocol message the case is counted.
	Tool, Type string
	Play       func(*rule.Session)
	// Worth is how many cases it counts as, if it holds several independent inputs.
	//
	// Deprecated: Return a case for each input.
	Worth int
	// Note is the source's own, for Learn to read.
	Note any
}
