// Package fault says what can be done to a server's response, and to which responses it is done.
package fault

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	callTool  = "tools/call"
	listTools = "tools/list"
)

// Kind is one sort of fault.
type Kind struct {
	Name, Summary string
	Params        []Param
	// Listing is true of a fault that changes tools/list and nothing else.
	Listing bool

	// A kind either changes the response, or turns the HTTP request away before the server sees it.
	apply  func(f *Fault, r *Response) *Effect
	refuse func(f *Fault) *Effect
}

// NeedsHTTP says whether the client must speak HTTP to meet the fault.
func (k *Kind) NeedsHTTP() bool { return k.refuse != nil }

// Param is a parameter of a kind.
type Param struct {
	Name, Default string
	check         func(text string) error
}

// Fault is a kind with its parameters, and the calls that it is limited to.
type Fault struct {
	*Kind
	values map[string]string
	// tool is a glob, and first to last a range of calls, in which 0 is open.
	tool        string
	first, last int
}

func (f *Fault) integer(name string) int {
	number, _ := strconv.Atoi(f.values[name]) // checked by Parse
	return number
}

func (f *Fault) duration(name string) time.Duration {
	seconds, _ := strconv.ParseFloat(f.values[name], 64) // checked by Parse
	return time.Duration(seconds * float64(time.Second))
}

// Response is what a fault works on.
type Response struct {
	Request, Reply *scenario.Message
	Revision       string
	// Tool is the definition of the tool called, if the client has listed it.
	Tool scenario.Object

	// listing counts the times that the client has begun to list the tools.
	listing int
	random  *rand.Rand
}

// Effect is what the client gets in place of the response.
type Effect struct {
	// Frames are sent in order. With none, the response is withheld.
	Frames [][]byte
	Delay  time.Duration
	// Yield ends the delay once another response has overtaken this one.
	Yield bool
	// Cut ends the connection after the last frame, which is incomplete.
	Cut bool
	// Intact is true if the client gets the true response in the end.
	Intact bool
	// Prelude is true if this only prepares a fault, and is none itself.
	Prelude bool

	// Status is the HTTP status with which the request is turned away.
	Status        int
	RetryAfter    string
	ExpireSession bool

	Detail string
	// Planted are the wrong values that could be recognized in a later request.
	Planted []any
}

// Injection is a fault drawn for one request.
type Injection struct {
	*Fault
	listing int
	random  *rand.Rand
}

// Refusal returns the effect of a fault that keeps the request from the server, or else nil.
func (i *Injection) Refusal() *Effect {
	if i == nil || i.refuse == nil {
		return nil
	}
	return i.refuse(i.Fault)
}

// Apply returns nil if the response offers nothing for the fault to change.
func (i *Injection) Apply(r Response) *Effect {
	if i == nil || i.apply == nil {
		return nil
	}
	r.listing, r.random = i.listing, i.random
	return i.apply(i.Fault, &r)
}

// Kinds lists every sort of fault.
func Kinds() []*Kind { return slices.Concat(deliveryKinds, contentKinds, listingKinds, statusKinds) }
