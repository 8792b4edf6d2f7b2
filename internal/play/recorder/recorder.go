// Package recorder turns the frames of one connection into a trace: it grades what was sent and
// works out what each response answers. It does no I/O, so a proxy can use it as the player does.
package recorder

import (
	"maps"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// remembered is how many request ids are kept, at least, to place late and repeated responses.
const remembered = 256

// Recorder records one connection at a time.
type Recorder struct {
	// Trace is the one being written.
	Trace *scenario.Trace
	// OnTools hears of every page of tools.
	OnTools func([]scenario.Object)
	// OnLate hears of every response that comes after its request had been passed over.
	OnLate func(*scenario.Exchange)

	connection int
	order      int
	last       *scenario.Exchange
	// provoker is the last thing sent that could rightly or wrongly draw a response without an id,
	// until a later request has been answered.
	provoker       *scenario.Exchange
	recent, former map[string]*scenario.Exchange
	// held maps each exchange that may yet be answered to the earlier trace that still waits for it.
	held map[*scenario.Exchange]*scenario.Trace
	// stale holds the lists that must be read again, and changing those that ever changed.
	stale, changing map[protocol.Listing]bool
	tokens          progressTokens
	bulk            bulk
}

// Begin starts a new trace on the same connection.
func (r *Recorder) Begin(trace *scenario.Trace) { r.Trace = trace }

// Reconnect forgets the ids of the last connection.
func (r *Recorder) Reconnect() {
	r.recent, r.former, r.held, r.bulk = nil, nil, nil, bulk{}
	r.Rejoin()
}

// Rejoin begins a new session on the same connection, where a late response may still come.
func (r *Recorder) Rejoin() {
	r.tokens, r.last, r.provoker = progressTokens{}, nil, nil
	r.stale = maps.Clone(r.changing) // a change may outlast its session, and a new one is not told
	if r.Trace != nil && len(r.Trace.Exchanges) > 0 {
		r.connection++
	}
}

// Hold sends a late response to the current trace, even after another has begun.
func (r *Recorder) Hold(x *scenario.Exchange) {
	if r.held == nil {
		r.held = map[*scenario.Exchange]*scenario.Trace{}
	}
	r.held[x] = r.Trace
}

// Release undoes Hold.
func (r *Recorder) Release(x *scenario.Exchange) { delete(r.held, x) }

// Sent records a frame, or with a nil message a bodiless HTTP request.
func (r *Recorder) Sent(step scenario.Step, m *scenario.Message, automatic bool) *scenario.Exchange {
	x := r.add(step, m, automatic)
	if m != nil {
		for _, member := range m.Members {
			r.add(step, member, automatic).Batch = x
		}
	}
	if !automatic {
		r.last = x
	}
	if m != nil && (!x.IsRequest() || malformed(x)) {
		r.provoker = x
	}
	return x
}

func malformed(x *scenario.Exchange) bool { return x.Validity >= scenario.InvalidMCP || !x.Plain }

func (r *Recorder) add(step scenario.Step, m *scenario.Message, automatic bool) *scenario.Exchange {
	x := &scenario.Exchange{Step: step, Connection: r.connection, Sent: m, Automatic: automatic, After: r.order, SentAt: time.Now(),
		Plain: step.Type != scenario.SendRaw && step.Wire == nil && step.HTTP == nil}
	r.Trace.Exchanges = append(r.Trace.Exchanges, x)
	if m == nil {
		return x
	}
	x.Method = m.Method
	r.tokens.note(x)
	if m.Method == "tools/call" {
		x.Tool = m.Text("params", "name")
	}
	x.Validity, x.Flaw = protocol.Grade(r.Trace.Revision, m)
	correctResponse := m.Kind == scenario.ResponseKind && x.Validity == scenario.Valid
	if correctResponse && !automatic && !r.asked(m.ID) {
		x.Validity, x.Flaw = scenario.InvalidMCP, "it answers no request"
	}
	if m.Method == "notifications/roots/list_changed" && x.Validity <= scenario.InvalidParams && !jsonvalue.True(r.Trace.Client, "roots", "listChanged") {
		x.Validity, x.Flaw = scenario.InvalidMCP, "the client did not declare that its roots may change"
	}
	responds := m.Kind == scenario.ResponseKind && (m.Has("result") || m.Has("error"))
	if m.HasID && !responds {
		if len(r.recent) == remembered || r.recent == nil {
			r.former, r.recent = r.retain(), map[string]*scenario.Exchange{}
		}
		r.recent[jsonrpc.Key(m.ID)] = x
	}
	return x
}

// asked says whether the server has sent a request with this id in the current trace.
func (r *Recorder) asked(id any) bool {
	return slices.ContainsFunc(r.Trace.Received, func(m *scenario.Message) bool { return m.Kind == scenario.RequestKind && jsonvalue.Equal(m.ID, id) })
}

// retain returns the newer generation of ids, with those of the older that are still awaited.
func (r *Recorder) retain() map[string]*scenario.Exchange {
	for key, x := range r.former {
		awaited := x.Reply == nil && (x.Outcome == scenario.Open || r.held[x] != nil)
		if awaited && r.recent[key] == nil && len(r.recent) < 16*remembered {
			r.recent[key] = x
		}
	}
	return r.recent
}

// Request returns the last exchange sent with this id, or nil.
func (r *Recorder) Request(id any) *scenario.Exchange {
	key := jsonrpc.Key(id)
	if x := r.recent[key]; x != nil {
		return x
	}
	return r.former[key]
}

// Received records a frame from the server. The stream is the exchange whose HTTP response
// carried it, or nil.
func (r *Recorder) Received(m *scenario.Message, stream *scenario.Exchange) {
	r.order++
	m.Order, m.Stream, m.During = r.order, stream, r.last
	if m.Kind == scenario.ResponseKind || m.Kind == scenario.Batch && len(m.Members) == 0 {
		r.pair(m)
		if m.Answers != nil && m.Answers.Reply == m {
			r.noteReply(m.Answers)
		}
	} else if m.Kind == scenario.NotificationKind {
		m.Concerns = r.concerned(m)
		r.noteChange(m)
	}
	trace := r.Trace
	if earlier := r.held[m.Answers]; earlier != nil {
		trace = earlier
	}
	trace.Received = append(trace.Received, m)
	for _, member := range m.Members {
		r.Received(member, stream)
	}
}
