// Package recorder turns the frames of one connection into a trace: it grades what was sent and
// works out what each response answers. It does no I/O, so a proxy can use it as the player does.
package recorder

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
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

	connection int
	order      int
	last       *scenario.Exchange
	// provoker is the last thing sent that could rightly or wrongly draw a response without an id,
	// until a later request has been answered.
	provoker       *scenario.Exchange
	recent, former map[string]*scenario.Exchange
	// held maps each exchange that may yet be answered to the earlier trace that still waits for it.
	held       map[*scenario.Exchange]*scenario.Trace
	toolsStale bool
	tokens     progressTokens
}

// Begin starts a new trace on the same connection.
func (r *Recorder) Begin(trace *scenario.Trace) { r.Trace = trace }

// Reconnect forgets the ids of the last connection.
func (r *Recorder) Reconnect() {
	r.tokens = progressTokens{}
	r.recent, r.former, r.held, r.last, r.provoker, r.toolsStale = nil, nil, nil, nil, nil, false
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
	if m != nil && (!x.IsRequest() || x.Validity >= scenario.InvalidMCP || !x.Plain) {
		r.provoker = x
	}
	return x
}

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
	if m.Kind == scenario.ResponseKind && x.Validity == scenario.Valid && !automatic && !r.asked(m.ID) {
		x.Validity, x.Flaw = scenario.InvalidMCP, "it answers no request"
	}
	if m.Method == "notifications/roots/list_changed" && x.Validity <= scenario.InvalidParams && !jsonvalue.True(r.Trace.Client, "roots", "listChanged") {
		x.Validity, x.Flaw = scenario.InvalidMCP, "the client did not declare that its roots may change"
	}
	if m.HasID && (m.Kind != scenario.ResponseKind || !m.Has("result") && !m.Has("error")) {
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
	} else if m.Kind == scenario.NotificationKind {
		m.Concerns = r.concerned(m)
	}
	trace := r.Trace
	if earlier := r.held[m.Answers]; earlier != nil {
		trace = earlier
	}
	trace.Received = append(trace.Received, m)
	if m.Method == "notifications/tools/list_changed" {
		r.toolsStale = true
	}
	for _, member := range m.Members {
		r.Received(member, stream)
	}
}

func (r *Recorder) pair(m *scenario.Message) {
	x := r.addressee(m)
	if m.Answers = x; x == nil {
		return
	}
	if x.Reply != nil {
		x.Extra = append(x.Extra, m)
		return
	}
	x.Reply, x.Outcome, x.Hasty, x.Latency = m, scenario.Answered, false, time.Since(x.SentAt)
	if r.provoker != nil && m.ID != nil && !x.Automatic && x.SentAt.After(r.provoker.SentAt) && x.Batch == nil {
		r.provoker = nil
	}
	if x.Batch != nil {
		x.Batch.Outcome, x.Batch.Hasty = scenario.Answered, false
	}
	r.learn(x)
}

func (r *Recorder) addressee(m *scenario.Message) *scenario.Exchange {
	var byID *scenario.Exchange
	if m.ID != nil {
		byID = r.Request(m.ID)
	}
	if post := m.Stream; post != nil && post.Sent != nil && (byID == nil || post.Sent.HasID && jsonvalue.Equal(post.Sent.ID, m.ID)) {
		return post
	}
	if m.ID != nil && (byID == nil || byID.Reply != nil) {
		fits := func(x *scenario.Exchange) bool { return x.Sent.HasID && resembles(x.Sent.ID, m.ID) }
		if x := cmp.Or(r.unanswered(fits), r.newestHeld(fits)); x != nil {
			return x
		}
	}
	if byID != nil {
		return byID
	}
	// What is left has no usable id. The worse a message was, the likelier it drew this.
	if x := r.unanswered(func(x *scenario.Exchange) bool { return x.Validity >= scenario.InvalidMCP || !x.Plain }); x != nil {
		return x
	}
	if x := cmp.Or(r.heldInvalid(), r.provoker); x != nil && m.ID == nil {
		return x
	}
	return r.unanswered(func(x *scenario.Exchange) bool { return x.IsRequest() })
}

// unanswered returns the oldest fitting exchange that is still awaited, or else the newest that was given up.
func (r *Recorder) unanswered(fits func(*scenario.Exchange) bool) *scenario.Exchange {
	var givenUp *scenario.Exchange
	for _, x := range r.Trace.Exchanges {
		if x.Reply != nil || x.Sent == nil || x.Connection != r.connection || x.Outcome == scenario.Refused || !fits(x) {
			continue
		}
		if x.Outcome == scenario.Open {
			return x
		}
		givenUp = x
	}
	return givenUp
}

// newestHeld is unanswered for the exchanges of earlier traces.
func (r *Recorder) newestHeld(fits func(*scenario.Exchange) bool) (newest *scenario.Exchange) {
	for x := range r.held {
		if x.Reply == nil && x.Sent != nil && fits(x) && (newest == nil || x.SentAt.After(newest.SentAt)) {
			newest = x
		}
	}
	return newest
}

func (r *Recorder) heldInvalid() *scenario.Exchange {
	// Only while the current case has sent nothing that could as well have drawn it.
	if slices.ContainsFunc(r.Trace.Exchanges, func(x *scenario.Exchange) bool { return x.IsNotification() && !x.Step.Opening }) {
		return nil
	}
	return r.newestHeld(func(x *scenario.Exchange) bool { return x.Validity >= scenario.InvalidMCP })
}

// resembles says whether one id could be the other after a trip through a number or a string.
func resembles(sent, got any) bool {
	if truth, isBool := sent.(bool); isBool && jsonvalue.Text(got) == map[bool]string{true: "1", false: "0"}[truth] {
		return true
	}
	a, sentNumber := jsonvalue.Float(sent)
	b, gotNumber := jsonvalue.Float(got)
	if sentNumber && gotNumber {
		return a == b || a != float64(int64(a)) || a > 1<<31 || a < -1<<31
	}
	return strings.Trim(jsonvalue.Text(sent), `"`) == strings.Trim(jsonvalue.Text(got), `"`)
}

// learn keeps the trace's picture of the server up to date. The picture is shared, so it is copied to change.
func (r *Recorder) learn(x *scenario.Exchange) {
	result, trace := x.Result(), r.Trace
	if result == nil {
		return
	}
	server := *trace.Server
	switch x.Method {
	case "initialize":
		if trace.Client != nil {
			return // a second initialize is undefined, and changes nothing for us
		}
		trace.Client = jsonvalue.Object(x.Sent.Params(), "capabilities")
		if agreed := jsonvalue.String(result, "protocolVersion"); protocol.Known(agreed) && !protocol.Modern(agreed) {
			trace.Revision = agreed
		}
		describe(&server, result, jsonvalue.Object(result, "serverInfo"))
	case "server/discover":
		if server.Capabilities != nil || !protocol.Modern(trace.Revision) {
			return
		}
		describe(&server, result, jsonvalue.Object(result, "_meta", protocol.MetaServerInfo))
	case "tools/list":
		tools := protocol.Tools.Items(x)
		if r.OnTools != nil {
			r.OnTools(tools)
		}
		if !r.toolsStale && !slices.ContainsFunc(tools, func(tool scenario.Object) bool { return server.Tool(jsonvalue.String(tool, "name")) == nil }) {
			return
		}
		if x.Sent.Has("params", "cursor") {
			tools = slices.Concat(server.Tools, tools)
		}
		server.SetTools(tools)
		r.toolsStale = r.toolsStale && result["nextCursor"] != nil
	default:
		return
	}
	trace.Server = &server
}

func describe(server *scenario.Server, result, info scenario.Object) {
	server.Info, server.Name, server.Version = info, jsonvalue.String(info, "name"), jsonvalue.String(info, "version")
	server.Instructions = jsonvalue.String(result, "instructions")
	if server.Capabilities = jsonvalue.Object(result, "capabilities"); server.Capabilities == nil {
		server.Capabilities = scenario.Object{}
	}
}
