package scenario

import (
	"mime"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Trace is what happened while a scenario, or one case of a run, was played.
type Trace struct {
	// Revision is the one in force: what the server agreed to, or else what was asked for.
	Revision  string
	Transport string
	// Server is what is known of the server. It is never nil.
	Server *Server
	// Client holds the capabilities that the handshake declared.
	Client Object
	// Steps are the steps played, in order.
	Steps []Step
	// Exchanges are the things sent, in order; each member of a batch follows the batch.
	Exchanges []*Exchange
	// Received is all that the server sent, in order; each member of a batch follows the batch.
	Received []*Message
	// Endpoint is the server's URL, if it has one, and Fetched holds the exchange of each Fetch step.
	Endpoint string
	Fetched  []*Exchange
	// Started is true if the server is a process that the run started.
	Started bool
	// Exit is set if the server's process ended without being told to.
	Exit *Exit
	// Shutdown is set if the server's input was closed and its exit awaited.
	Shutdown *Shutdown
	// Memory holds the result of each Measure step.
	Memory []MemorySample
	// Listening holds the result of the last Sockets step.
	Listening []netip.AddrPort
	// Canaries are the run's canaries that the server reached.
	Canaries []CanaryHit
	// Limit names a limit of ours that cut the trace short. It is not the server's violation.
	Limit string
	// World is what was supplied around the server.
	World World
	// Upstream holds the requests that the server made of the stand-in while no handler was running.
	Upstream []*UpstreamCall
	// Vars are the values of the run's variables.
	Vars map[string]string
	// Credentials are the secrets that the client supplied. An extension from Version 2 gets them only if it
	// asks; see HoldsCredential.
	Credentials []string

	withheld []string
}

// Validity grades what was sent, from the point of view of the revision in force.
type Validity uint8

// The grades, from best to worst.
const (
	Valid          Validity = iota // a correct message, though its method may be unknown
	InvalidParams                  // a correct envelope whose params do not fit the method
	InvalidMCP                     // legal JSON-RPC that MCP forbids: a null or fractional id, array params
	InvalidRequest                 // JSON, but no JSON-RPC message
	Unparsable                     // not JSON
)

// Outcome is how an exchange ended.
type Outcome uint8

// The outcomes.
const (
	Open      Outcome = iota // nobody waited for it
	Answered                 // a response came, or over HTTP at least a status
	Silent                   // nothing came, though the server answered later requests
	Stalled                  // nothing came, and the server answers nothing else either
	Dropped                  // the connection or the process ended first
	Refused                  // never sent: the guard or a limit of ours forbade it
	Abandoned                // given up without a verdict: like an earlier timeout, before the handshake, or waiting for a network or for us
)

// Exchange is one thing sent, and what came of it.
type Exchange struct {
	Step Step
	// Connection counts the reconnections before this exchange.
	Connection int
	// Sent is nil for a bodiless HTTP request.
	Sent   *Message
	Method string
	// Tool is the name in a tools/call.
	Tool     string
	Validity Validity
	// Flaw says what made the message less than Valid.
	Flaw string
	// Plain is true if nothing about the framing or the HTTP request was bent.
	Plain bool
	// Batch is the exchange of the batch that this one was a member of.
	Batch *Exchange
	// Automatic is true of fences and of answers to the server's requests, which are no steps.
	Automatic bool

	Outcome Outcome
	// Reply is the first response, and Extra holds any more.
	Reply *Message
	Extra []*Message
	HTTP  *HTTPExchange
	// Upstream holds the requests that the server made of the stand-in while this was the last request in flight.
	Upstream []*UpstreamCall
	// Secrets names the server's variables and options whose secret values the reply holds, and the request did not.
	Secrets []string
	// Files holds what changed in the stored state, if the step has Watch.
	Files []FileChange
	// After is the Order of the last message that had arrived when this one was sent.
	After   int
	SentAt  time.Time
	Latency time.Duration
	// Redefined is true of a call whose tool the server went on to change or remove within the trace. Which
	// definition its response follows cannot be known.
	Redefined bool
	// Offline is true if its handler has been seen to ask for a network, or a service, that is not there.
	Offline bool
	// Hasty is true while Silent rests on a fence alone, without the wait that confirms it.
	//
	// Deprecated: it is for Shakedown's own use. A trace is judged only after that wait.
	Hasty bool
}

// IsRequest says whether a request was sent.
func (x *Exchange) IsRequest() bool { return x.Sent != nil && x.Sent.Kind == RequestKind }

// IsNotification says whether a notification was sent.
func (x *Exchange) IsNotification() bool { return x.Sent != nil && x.Sent.Kind == NotificationKind }

// Sound says whether a correct message was sent in the ordinary way.
func (x *Exchange) Sound() bool { return x.Validity == Valid && x.Plain && x.Sent != nil }

// Ordinary says whether an ordinary client could have sent this: a correct envelope in plain
// framing, under 1 MiB and under 64 deep.
func (x *Exchange) Ordinary() bool {
	if x.Sent == nil || x.Sent.Kind == Batch || x.Batch != nil {
		return false
	}
	modest := len(x.Sent.Raw) < 1<<20 && x.Sent.Depth < 64
	return x.Validity <= InvalidParams && x.Plain && modest
}

// Result returns the reply's result, or nil.
func (x *Exchange) Result() Object { return x.Reply.Result() }

// Succeeded says whether a result came that is not a tool's error.
func (x *Exchange) Succeeded() bool {
	result := x.Result()
	return result != nil && !jsonvalue.True(result, "isError")
}

// Status returns the HTTP status, or 0.
func (x *Exchange) Status() int {
	if x.HTTP == nil {
		return 0
	}
	return x.HTTP.Status
}

// HTTPExchange is the HTTP side of an exchange.
type HTTPExchange struct {
	Method string
	// Host is the name or address in the URL.
	Host          string
	RequestHeader http.Header
	Status        int
	Header        http.Header
	// Body is the body of a response that is not an event stream.
	Body   []byte
	Events []Event
	// Ended is true once the response is over; Err says why if it broke off.
	Ended bool
	Err   string
	// Cause is the error behind Err. It is set only in the process that made the request.
	Cause error `json:"-"`
	// Aborted is true if the client hung up.
	Aborted bool
}

// MediaType returns the response's Content-Type in lower case, without parameters.
func (h *HTTPExchange) MediaType() string { return MediaType(h.Header) }

// MediaType returns a header's Content-Type in lower case, without parameters.
func MediaType(header http.Header) string {
	value := header.Get("Content-Type")
	if !strings.Contains(value, ";") {
		return strings.ToLower(strings.TrimSpace(value))
	}
	mediaType, _, _ := mime.ParseMediaType(value)
	return mediaType
}

// Event is one block of a server-sent event stream.
type Event struct {
	Type    string
	ID      string
	HasID   bool
	Retry   string
	Comment bool
	Data    []byte
	HasData bool
}

// Exit is how a server's process ended.
type Exit struct {
	// Status reads like "exit status 1" or "signal: killed".
	Status string
	Code   int
	// Stderr is the end of what it wrote there. If it had come up, its start-up messages are left out.
	Stderr string
}

// Shutdown is what followed the end of a server's input.
type Shutdown struct {
	Exited bool
	Waited time.Duration
}

// MemorySample is the memory of the server's process tree at one point.
type MemorySample struct {
	Bytes int64
	// Garbage is how much its runtime is known to let pile up uncollected, if that is known.
	Garbage int64
	// Repeats is how many rounds of Repeat steps came before it.
	Repeats int
}

// HoldsCredential says whether a text holds a secret that the client supplied, even one that is withheld.
func (t *Trace) HoldsCredential(text string) bool {
	holds := func(secret string) bool { return strings.Contains(text, secret) }
	return slices.ContainsFunc(t.Credentials, holds) || slices.ContainsFunc(t.withheld, holds)
}

// WithoutCredentials calls a function, and keeps Credentials empty meanwhile.
func (t *Trace) WithoutCredentials(call func()) {
	if len(t.Credentials) > 0 {
		t.Credentials, t.withheld = nil, t.Credentials
		defer func() { t.Credentials, t.withheld = t.withheld, nil }()
	}
	call()
}

// Labelled returns the last exchange whose step has this label, or nil.
func (t *Trace) Labelled(label string) *Exchange {
	for i := len(t.Exchanges) - 1; i >= 0; i-- {
		if x := t.Exchanges[i]; x.Step.Label == label && x.Batch == nil && !x.Automatic {
			return x
		}
	}
	return nil
}
