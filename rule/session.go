package rule

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/driving"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Session is how a probe or a generated case talks to the server. What it sends is recorded, and
// the recording is the scenario. The handshake happens by itself before the first message. No method
// returns a nil exchange: after a crash they return ones with the outcome Refused.
type Session struct {
	// Skipped is the reason given to Skip.
	//
	// Deprecated: it is for Shakedown's own use. Call Skip.
	Skipped string

	driver       driving.Driver
	capabilities scenario.Object
	bare         bool
	refs         []scenario.Reference
}

// NewSession returns a session for one case.
//
// Deprecated: it is for Shakedown's own use. Probes and cases are given their session.
func NewSession(driver driving.Driver) *Session {
	return &Session{driver: driver, capabilities: protocol.DefaultCapabilities(driver.Trace().Revision)}
}

// Trace returns what has happened so far in this case.
func (s *Session) Trace() *scenario.Trace { return s.driver.Trace() }

// Revision returns the revision in force.
func (s *Session) Revision() string { return s.Trace().Revision }

// Server returns what is known of the server.
func (s *Session) Server() *scenario.Server { return s.Trace().Server }

// Skip says why the probe cannot test this server. The probe should then return.
func (s *Session) Skip(reason string) { s.Skipped = reason }

// Allowed says whether the guard lets a tool run.
func (s *Session) Allowed(tool string) bool { return s.driver.Allowed(tool) }

// Costly says whether a tool's simplest call was slow, hung or ended the server earlier in the run.
// A probe that merely needs some tool should then take another.
func (s *Session) Costly(tool string) bool { return s.driver.Costly(tool) }

// AllowedTools returns the listed tools that may run.
func (s *Session) AllowedTools() []scenario.Object {
	return slices.DeleteFunc(slices.Clone(s.Server().Tools), func(tool scenario.Object) bool {
		return !s.Allowed(jsonvalue.String(tool, "name"))
	})
}

// Option adjusts a step before it is played.
type Option func(*scenario.Step)

// Label marks a step, so that a Check can find it.
func Label(label string) Option { return func(step *scenario.Step) { step.Label = label } }

// NoWait goes on to the next step at once.
func NoWait(step *scenario.Step) { step.Wait = false }

// Header sets an HTTP header, with its name as written.
func Header(name, value string) Option { return setHeader(name, &value) }

// WithoutHeader removes an HTTP header.
func WithoutHeader(name string) Option { return setHeader(name, nil) }

func setHeader(name string, value *string) Option {
	return func(step *scenario.Step) {
		changes := scenario.HTTP{Headers: map[string]*string{}}
		if step.HTTP != nil {
			changes.Method, changes.Query = step.HTTP.Method, step.HTTP.Query
			maps.Copy(changes.Headers, step.HTTP.Headers)
		}
		changes.Headers[name], step.HTTP = value, &changes
	}
}

func opening(step *scenario.Step) { step.Opening = true }

// Do plays any step.
func (s *Session) Do(step scenario.Step, options ...Option) *scenario.Exchange {
	s.ensureOpen()
	for _, option := range options {
		option(&step)
	}
	for _, ref := range s.refs {
		if usesPlaceholder(step, scenario.Placeholder(ref.Name)) {
			step.Refs = append(step.Refs, ref)
		}
	}
	return s.driver.Do(step)
}

func usesPlaceholder(step scenario.Step, placeholder string) bool {
	holds := func(data []byte) bool { return bytes.Contains(data, []byte(placeholder)) }
	inHTTP := step.HTTP != nil && holds(jsonvalue.Encode(step.HTTP))
	return inHTTP || holds(step.Message) || holds(step.Bytes)
}

func (s *Session) ensureOpen() {
	if !s.bare && !s.driver.Connected() {
		s.Handshake(s.capabilities)
	}
}

// Fresh switches to a new connection without a handshake. On stdio that costs a server start.
// The connection is dropped after the case.
func (s *Session) Fresh() {
	s.bare = true
	s.driver.Do(scenario.Step{Type: scenario.Transport, Operation: scenario.Reconnect})
}

// Declare makes the client's capabilities these for the rest of the case: in each request from
// 2026-07-28, and before that by a handshake on a fresh connection. Roots always get a fresh one,
// as a server may keep them.
func (s *Session) Declare(capabilities scenario.Object) {
	s.capabilities = capabilities
	if !protocol.Modern(s.Revision()) || capabilities["roots"] != nil {
		s.Fresh()
		s.Handshake(capabilities)
	}
}

// Handshake opens the connection as an ordinary client does, and returns the exchange of initialize
// or server/discover. It is only needed after Fresh.
func (s *Session) Handshake(capabilities scenario.Object, options ...Option) *scenario.Exchange {
	s.bare, s.capabilities = true, capabilities
	options = append(options[:len(options):len(options)], opening)
	if protocol.Modern(s.Revision()) {
		return s.Request("server/discover", nil, options...)
	}
	x := s.Request("initialize", protocol.InitializeParams(s.Revision(), capabilities), options...)
	if x.Result() != nil {
		s.Notify("notifications/initialized", nil, append(options, NoWait)...)
		if s.Trace().Transport == transport.Streamable {
			s.HTTP(http.MethodGet, append(options, NoWait)...) // some servers send their own requests only here
		}
	}
	return x
}

// NewRequest builds a correct request with an unused id, for changing before Send.
func (s *Session) NewRequest(method string, params scenario.Object) scenario.Object {
	s.ensureOpen()
	return jsonrpc.NewRequest(s.driver.NextID(), method, protocol.WithMeta(s.Revision(), s.capabilities, params))
}

// Send sends any JSON value as one frame, and waits until it is answered or known not to be.
func (s *Session) Send(message any, options ...Option) *scenario.Exchange {
	return s.Do(scenario.Step{Type: scenario.Send, Message: jsonvalue.Encode(message), Wait: true}, options...)
}

// SendRaw sends exactly these bytes; on stdio they need a newline of their own.
func (s *Session) SendRaw(data []byte, options ...Option) *scenario.Exchange {
	return s.Do(scenario.Step{Type: scenario.SendRaw, Bytes: data, Wait: true}, options...)
}

// Request sends a correct request and waits for its response.
func (s *Session) Request(method string, params scenario.Object, options ...Option) *scenario.Exchange {
	return s.Send(s.NewRequest(method, params), options...)
}

// Notify sends a notification, and a fence after it.
func (s *Session) Notify(method string, params scenario.Object, options ...Option) *scenario.Exchange {
	return s.Send(jsonrpc.NewNotification(method, params), options...)
}

// HTTP makes a bodiless request of the endpoint, such as GET or DELETE.
func (s *Session) HTTP(method string, options ...Option) *scenario.Exchange {
	return s.Do(scenario.Step{Type: scenario.Request, HTTP: &scenario.HTTP{Method: method}, Wait: true}, options...)
}

// Fence sends a request that must be answered, and waits for it.
func (s *Session) Fence() *scenario.Exchange { return s.Do(scenario.Step{Type: scenario.Fence}) }

// Await waits for the response to something sent with NoWait.
func (s *Session) Await(x *scenario.Exchange) *scenario.Exchange {
	s.Do(scenario.Step{Type: scenario.AwaitResponse, Of: s.driver.Name(x)})
	return x
}

// AwaitMessage waits until a message with this method has arrived since an exchange was sent, or
// that exchange is over. With no method it waits for the end alone.
func (s *Session) AwaitMessage(method string, since *scenario.Exchange, limit time.Duration) {
	s.Do(scenario.Step{Type: scenario.AwaitMessage, Method: method, Of: s.driver.Name(since), TimeoutMs: int(limit.Milliseconds())})
}

// Abort hangs up on the HTTP response of an exchange.
func (s *Session) Abort(x *scenario.Exchange) {
	s.Do(scenario.Step{Type: scenario.Transport, Operation: scenario.Abort, Of: s.driver.Name(x)})
}

// Answer sets how the server's own requests are answered for the rest of the case.
func (s *Session) Answer(policy scenario.Policy) {
	s.Do(scenario.Step{Type: scenario.Answer, Policy: policy})
}

// Ref returns a placeholder for a part of an earlier response, such as "/result/nextCursor", to use
// in or as a string of later messages. The pattern, if any, picks a part of a text. The pointers
// /http/header/NAME, /http/lastEventId and /request/... reach the rest of the exchange.
func (s *Session) Ref(x *scenario.Exchange, pointer, pattern string) string {
	ref := scenario.Reference{Name: fmt.Sprintf("r%d", len(s.refs)+1), Step: s.driver.Name(x), Pointer: pointer, Pattern: pattern}
	s.refs = append(s.refs, ref)
	return scenario.Placeholder(ref.Name)
}

// Restart starts the server again on the state that it has stored, and shakes hands.
func (s *Session) Restart() { s.startAgain(scenario.Restart) }

// Renew switches to a fresh server, and shakes hands. In a clean world its stored state is put back.
func (s *Session) Renew() { s.startAgain(scenario.Renew) }

func (s *Session) startAgain(operation string) {
	x := s.driver.Do(scenario.Step{Type: scenario.Transport, Operation: operation})
	if x.Outcome != scenario.Refused {
		s.Handshake(s.capabilities)
	}
}
