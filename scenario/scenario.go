// Package scenario holds the plain data that flows through Shakedown:
// what to send (Scenario) and what came of it (Trace).
package scenario

import (
	"encoding/json"
)

// FormatVersion is the version of the scenario and reproducer formats.
const FormatVersion = 1

// Object is a JSON object. Numbers that were read from the wire are json.Number.
type Object = map[string]any

// Scenario is everything that a client does on one server, the handshake included.
type Scenario struct {
	FormatVersion int    `json:"formatVersion"`
	ID            string `json:"id"`
	Revision      string `json:"specRevision"`
	Description   string `json:"description,omitempty"`
	Steps         []Step `json:"steps"`
}

// StepType names what a step does.
type StepType string

// The step types.
const (
	Send          StepType = "send"           // send Message as one frame
	SendRaw       StepType = "send-raw"       // send exactly Bytes
	AwaitResponse StepType = "await-response" // wait for the response to ID, or for any message
	AwaitMessage  StepType = "await-message"  // wait for a message with Method, or for the end of the stream of the step named Of
	Fence         StepType = "fence"          // send a request that must be answered, and wait for it
	Request       StepType = "http"           // make the bodiless HTTP request in HTTP; skipped on other transports
	Fetch         StepType = "fetch"          // request URL with Method, or GET, without credentials or a session
	Transport     StepType = "transport"      // apply Operation
	Delay         StepType = "delay"          // keep receiving for DurationMs
	Answer        StepType = "answer"         // answer the server's own requests by Policy from here on
	Repeat        StepType = "repeat"         // play Steps Times times, keeping none of their traffic
	Measure       StepType = "measure"        // record the memory that the server holds
	AwaitUpstream StepType = "await-upstream" // wait until the last request has reached the stand-in, or is answered
	Link          StepType = "link"           // in a confined server's layer, link Path To the run's own folder; without To, make a folder
	Sockets       StepType = "sockets"        // record the addresses at which the server listens
	Upstream      StepType = "upstream"       // the stand-in answers by Answers, the first that fits, until the next such step or the case's end
)

// The operations of a Transport step.
const (
	CloseStdin = "close-stdin" // end the server's input; with Wait, see whether it exits
	Reconnect  = "reconnect"   // drop the connection and open another; on stdio that is a new process
	Abort      = "abort"       // hang up on the HTTP response to the step named Of
	Restart    = "restart"     // start the server again on the state that it has stored
	Renew      = "renew"       // start a fresh server, whatever the transport; in a clean world its stored state is put back
)

// Step is one action of the client. Its Type says which fields apply.
type Step struct {
	Type StepType `json:"type"`
	// Name lets later steps refer to this one.
	Name string `json:"name,omitempty"`
	// Label tells rules what the step was meant to show, where its bytes cannot.
	Label string `json:"label,omitempty"`
	// Opening marks the handshake, which minimizing leaves alone.
	Opening bool            `json:"opening,omitempty"`
	Message json.RawMessage `json:"message,omitempty"`
	Bytes   []byte          `json:"bytesBase64,omitempty"`
	// Wait holds the next step until this one is answered or known not to be.
	Wait bool        `json:"wait,omitempty"`
	Refs []Reference `json:"refs,omitempty"`
	Wire *Wire       `json:"wire,omitempty"`
	HTTP *HTTP       `json:"http,omitempty"`
	// Actor names the identity whose credentials the step carries, in place of the target's own.
	// Each actor of the target has a connection of their own.
	Actor string `json:"actor,omitempty"`
	// SessionOf sends the step on another actor's connection, and CookiesOf on a new one with another's cookies.
	SessionOf string `json:"sessionOf,omitempty"`
	CookiesOf string `json:"cookiesOf,omitempty"`
	// Fresh is a word of the step that gets other letters each time that the scenario is played, the same in all
	// its steps. So a marker is new even to a server that remembers the last time.
	Fresh string `json:"fresh,omitempty"`
	// Watch asks which stored files change between sending and the response.
	Watch bool `json:"watch,omitempty"`

	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	URL    string          `json:"url,omitempty"`
	Of     string          `json:"of,omitempty"`
	// TimeoutMs replaces the timeout for what the step sends or awaits.
	TimeoutMs  int    `json:"timeoutMs,omitempty"`
	DurationMs int    `json:"durationMs,omitempty"`
	Operation  string `json:"operation,omitempty"`
	Policy     Policy `json:"policy,omitempty"`
	Times      int    `json:"times,omitempty"`
	Steps      []Step `json:"steps,omitempty"`

	Answers []UpstreamAnswer `json:"answers,omitempty"`
	Path    string           `json:"path,omitempty"`
	To      string           `json:"to,omitempty"`
}

// ByActor says whether the step is sent as one of several users, and not as the run's own.
func (s Step) ByActor() bool { return s.Actor != "" && s.Actor != Anonymous }

// Anonymous is the Actor who has no credentials.
const Anonymous = "anonymous"

// Reference fills the placeholder of its Name from the response to an earlier step.
type Reference struct {
	Name    string `json:"name"`
	Step    string `json:"step"`
	Pointer string `json:"pointer"`
	// Pattern picks a part of a text, or of an object's JSON: its first group, or else the whole match.
	// A group named "number" gives a number.
	Pattern string `json:"pattern,omitempty"`
}

// Placeholder is the text that stands for a reference or a run's variable inside a JSON string.
// Where it is the whole string, a value of another type replaces the quotes too.
func Placeholder(name string) string { return "‹" + name + "›" }

// Variables that every run defines, so that a reproducer holds no path or port of one run.
const (
	VarRoots    = "roots"    // a folder in the run's scratch folder, for roots
	VarCanaries = "canaries" // the folder of the run's canary files
	VarToken    = "token"    // the user's bearer token, in the query of an HTTP request only
	VarListener = "listener" // host:port of the run's own loopback listener
	VarPort     = "port"     // the port of that listener, as a number
)

// Wire bends how a frame travels. A transport ignores a Wire that names another.
type Wire struct {
	Transport string `json:"transport"`
	// Chunks are the sizes of separate writes; the remainder goes in one.
	Chunks  []int  `json:"chunks,omitempty"`
	DelayMs int    `json:"delayMs,omitempty"`
	Fault   string `json:"fault,omitempty"`
	Options Object `json:"options,omitempty"`
}

// HTTP changes the request that an ordinary client would make.
type HTTP struct {
	Method string `json:"method,omitempty"`
	// Headers are sent with their names as written; nil removes one.
	Headers map[string]*string `json:"headers,omitempty"`
	Query   string             `json:"query,omitempty"`
}

// Policy says how the server's own requests are answered, by method.
// A method that it lacks gets the answer of a cooperative client.
type Policy map[string]Response

// Response is a fixed answer to a request of the server.
type Response struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  json.RawMessage `json:"error,omitempty"`
	// Ignore sends nothing, until a later Answer step lets the request be answered.
	Ignore bool `json:"ignore,omitempty"`
}
