package proxy

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxPending bounds the requests that a lane awaits. Beyond it, the oldest are forgotten.
const maxPending = 4096

// connection is what the proxy knows of one client's session.
type connection struct {
	*Proxy
	id int

	mu      sync.Mutex
	known   knowledge
	expired bool
	// overtaken is closed by the next response, while one is held back for it.
	overtaken chan struct{}
}

// knowledge is what the traffic has shown so far. Its parts are replaced, never changed.
type knowledge struct {
	revision string
	client   scenario.Object
	server   *scenario.Server
	// stale is true from a notice that the tools have changed until they are listed again.
	stale bool
}

func (p *Proxy) newConnection() *connection {
	return &connection{Proxy: p, id: int(p.connections.Add(1)), known: knowledge{server: &scenario.Server{}}}
}

// revisionOf returns the revision in force for a request.
func (k *knowledge) revisionOf(request *scenario.Message) string {
	if named := request.Text("params", "_meta", protocol.MetaProtocolVersion); named != "" {
		return named
	}
	return k.revision
}

// toolOf returns the definition of the tool that a request calls, if it has been listed.
func (k *knowledge) toolOf(request *scenario.Message) scenario.Object {
	if request.Method != "tools/call" {
		return nil
	}
	return k.server.Tool(request.Text("params", "name"))
}

func (k *knowledge) learn(request, reply *scenario.Message) {
	server, result := *k.server, reply.Result()
	switch {
	case result == nil:
		return
	case request.Method == "initialize":
		k.revision, k.client = jsonvalue.String(result, "protocolVersion"), jsonvalue.Object(request.Params(), "capabilities")
		server.Capabilities = jsonvalue.Object(result, "capabilities")
	case request.Method == "server/discover":
		server.Capabilities = jsonvalue.Object(result, "capabilities")
	case request.Method == "tools/list":
		tools := protocol.Tools.Items(&scenario.Exchange{Sent: request, Reply: reply})
		if request.Get("params", "cursor") != nil {
			tools = append(tools, slices.DeleteFunc(slices.Clone(server.Tools), func(known scenario.Object) bool {
				return slices.ContainsFunc(tools, func(tool scenario.Object) bool { return toolinfo.Name(tool) == toolinfo.Name(known) })
			})...)
		}
		server.SetTools(tools)
		k.stale = false
	default:
		return
	}
	k.server = &server
}

// call is a request on its way.
type call struct {
	request   *scenario.Message
	seq       int
	order     int
	injection *fault.Injection
}

// lane pairs requests with the responses that come back on the same channel: a pipe, or one POST.
type lane struct {
	*connection
	// pending and sent are guarded by the connection's lock.
	pending map[string]*call
	sent    int
}

func (c *connection) newLane() *lane { return &lane{connection: c, pending: map[string]*call{}} }

// fromClient notes a frame before it is relayed, and returns its requests.
func (l *lane) fromClient(frame []byte) (calls []*call) {
	m := jsonrpc.Parse(frame)
	seq := l.Journal.Message(journal.Client, l.id, m, 0)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, each := range append([]*scenario.Message{m}, m.Members...) {
		if each.Kind != scenario.RequestKind {
			continue
		}
		l.sent++
		if len(l.pending) == maxPending {
			for key, old := range l.pending {
				if old.order < l.sent-maxPending/2 {
					delete(l.pending, key)
				}
			}
		}
		c := &call{request: each, seq: seq, order: l.sent, injection: l.Plan.Draw(each)}
		l.pending[jsonrpc.Key(each.ID)], calls = c, append(calls, c)
	}
	return calls
}

// delivery is what the client gets for one message of the server.
type delivery struct {
	fault.Effect
	// incident is nil if the message passes as it is.
	incident  *journal.Incident
	response  bool
	overtaken <-chan struct{}
}

// fromServer notes a frame and applies its faults. If touched is false, the frame's own bytes are to be relayed.
// A batch in which one response has a fault is delivered member by member.
func (l *lane) fromServer(frame []byte) (deliveries []delivery, touched bool) {
	m := jsonrpc.Parse(bytes.TrimRight(frame, "\r\n"))
	if len(m.Members) == 0 {
		d := l.receive(m)
		return []delivery{d}, d.incident != nil || d.Prelude
	}
	for _, member := range m.Members {
		d := l.receive(member)
		if d.incident == nil && !d.Prelude {
			d.Frames = [][]byte{jsonvalue.Encode(member.Value)}
		}
		deliveries, touched = append(deliveries, d), touched || d.incident != nil || d.Prelude
	}
	return deliveries, touched
}

func (l *lane) receive(m *scenario.Message) delivery {
	var c *call
	l.mu.Lock()
	if m.Kind == scenario.ResponseKind {
		key := jsonrpc.Key(m.ID)
		if c = l.pending[key]; c != nil {
			delete(l.pending, key)
			l.known.learn(c.request, m)
		}
	}
	l.known.stale = l.known.stale || m.Method == "notifications/tools/list_changed"
	known := l.known
	l.mu.Unlock()
	if c == nil && synthetic(m) {
		l.Journal.Message(journal.Proxy, l.id, m, 0)
		return delivery{}
	}
	if c == nil {
		l.Journal.Message(journal.Server, l.id, m, 0)
		l.checker.submit(nil, m, known)
		return delivery{}
	}
	if synthetic(m) {
		l.Journal.Message(journal.Proxy, l.id, m, c.seq)
		return delivery{response: true}
	}
	l.Journal.Message(journal.Server, l.id, m, c.seq)
	l.checker.submit(c.request, m, known)
	return l.inject(c, m, known)
}

func (l *lane) inject(c *call, reply *scenario.Message, known knowledge) delivery {
	d := delivery{response: true}
	tool := known.toolOf(c.request)
	effect := c.injection.Apply(fault.Response{Request: c.request, Reply: reply, Revision: known.revisionOf(c.request), Tool: tool})
	if effect != nil && effect.Yield {
		d.overtaken = l.awaitOvertaking()
		if d.overtaken == nil {
			return d // this is the response that overtakes the one held
		}
	}
	if effect == nil {
		return d
	}
	d.Effect = *effect
	if !effect.Prelude {
		// A tool that the client has not listed gives no ground to say either way.
		repeatable := tool == nil || jsonvalue.True(tool, "annotations", "readOnlyHint") || jsonvalue.True(tool, "annotations", "idempotentHint")
		d.incident = l.record(c, effect, !repeatable)
	}
	for _, frame := range effect.Frames {
		if l.Journal != nil && !effect.Intact && !effect.Cut {
			l.Journal.Message(journal.Proxy, l.id, jsonrpc.Parse(frame), c.seq)
		}
	}
	return d
}

func (c *connection) record(sent *call, effect *fault.Effect, notIdempotent bool) *journal.Incident {
	incident := &journal.Incident{Fault: sent.injection.Name, Detail: effect.Detail, Connection: c.id, Request: sent.request, Of: sent.seq,
		NotIdempotent: notIdempotent, Planted: effect.Planted}
	c.Journal.Injected(incident)
	return incident
}

// awaitOvertaking returns nil if a response is already held.
func (c *connection) awaitOvertaking() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.overtaken != nil {
		return nil
	}
	c.overtaken = make(chan struct{})
	return c.overtaken
}

// release lets a held response go: any, or only the one that waits on this channel.
func (c *connection) release(only <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.overtaken != nil && (only == nil || only == c.overtaken) {
		close(c.overtaken)
		c.overtaken = nil
	}
}

// await waits out a delivery's delay, and says whether the client is still there to get it.
func (c *connection) await(ctx context.Context, d delivery) bool {
	if d.Delay > 0 {
		timer := time.NewTimer(d.Delay)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-d.overtaken:
		case <-ctx.Done():
		}
	}
	if d.overtaken != nil {
		c.release(d.overtaken)
	}
	if ctx.Err() == nil && d.Intact {
		c.Journal.Delivered(d.incident)
	}
	return ctx.Err() == nil
}

// passed is told of deliveries that have been written.
func (c *connection) passed(deliveries ...delivery) {
	if slices.ContainsFunc(deliveries, func(d delivery) bool { return d.response && d.overtaken == nil }) {
		c.release(nil)
	}
}
