package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// outletRoom is how many messages wait for a slow client, or for one that has no stream open.
const outletRoom = 256

// child is one process behind a Bridge. It sorts what the process writes onto HTTP responses.
type child struct {
	proxy   *Proxy
	process *target.Process
	// used is guarded by the bridge's lock.
	used    int
	done    chan struct{}
	writing sync.Mutex

	mu       sync.Mutex
	awaited  map[string]*outlet
	posts    []*outlet
	listener *outlet
	backlog  [][]byte
	known    knowledge
}

// outlet is the body of one HTTP response.
type outlet struct {
	ctx    context.Context
	hangUp context.CancelFunc
	// frames ends with nil.
	frames chan []byte
	next   []byte
	peeked bool
	unread bytes.Buffer

	// sent is the request as the process got it, and id the client's own id if that had to be replaced.
	sent    *scenario.Message
	id      any
	missing int
}

func newOutlet(ctx context.Context) *outlet {
	o := &outlet{frames: make(chan []byte, outletRoom+1)}
	o.ctx, o.hangUp = context.WithCancel(ctx)
	return o
}

func (o *outlet) put(frame []byte) {
	select {
	case o.frames <- frame:
	case <-o.ctx.Done():
	}
}

// peek waits for the next frame, which is nil at the end.
func (o *outlet) peek() []byte {
	if !o.peeked {
		select {
		case o.next = <-o.frames:
		case <-o.ctx.Done():
			o.next = nil
		}
	}
	o.peeked = true
	return o.next
}

func (o *outlet) Read(into []byte) (int, error) {
	if o.unread.Len() == 0 {
		if o.peek() == nil {
			return 0, io.EOF
		}
		o.unread.Write(eventOf(o.next))
		o.peeked = false
	}
	return o.unread.Read(into)
}

func (o *outlet) Close() error {
	o.hangUp()
	return nil
}

func newChild(p *Proxy, process *target.Process) *child {
	c := &child{proxy: p, process: process, done: make(chan struct{}), awaited: map[string]*outlet{}, known: knowledge{server: &scenario.Server{}}}
	go func() {
		_ = eachLine(process.Stdout, c.sort, func(_ []byte, rest func(io.Writer) error) error { return rest(io.Discard) })
		c.mu.Lock()
		close(c.done)
		open := append(slices.Clone(c.posts), c.listener)
		c.mu.Unlock()
		for _, o := range open {
			if o != nil && o.sent != nil && o.sent.HasID {
				o.put(o.restore(jsonrpc.Parse(syntheticError(o.sent.ID, "the server ended"))))
			}
			if o != nil {
				o.put(nil)
			}
		}
	}()
	return c
}

func (c *child) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *child) toolOf(request *scenario.Message) scenario.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known.toolOf(request)
}

func (c *child) write(frame []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.process.Stdin.Write(append(slices.Clip(frame), '\n')) // if the server has ended, its output shows it
}

// listen opens the stream for messages that belong to no request. It replaces an earlier one.
func (c *child) listen(ctx context.Context) *outlet {
	o := newOutlet(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listener != nil {
		c.listener.hangUp()
	}
	for _, frame := range c.backlog {
		o.put(frame)
	}
	c.listener, c.backlog = o, nil
	if c.ended() {
		o.put(nil)
	}
	return o
}

// send relays a frame, and returns the outlet of its responses if it holds requests.
// On a shared process, two clients may use one id at once, and hanging up cancels.
func (c *child) send(ctx context.Context, m *scenario.Message, shared bool) *outlet {
	o := newOutlet(ctx)
	c.mu.Lock()
	if m.Kind == scenario.RequestKind && shared && c.awaited[jsonrpc.Key(m.ID)] != nil {
		o.id, m = m.ID, jsonrpc.Parse(jsonvalue.Encode(jsonvalue.With(m.Value, []string{"id"}, rand.Text())))
	}
	for _, each := range append([]*scenario.Message{m}, m.Members...) {
		if each.Kind == scenario.RequestKind {
			c.awaited[jsonrpc.Key(each.ID)] = o
			o.missing++
		}
	}
	o.sent = m
	requests := o.missing > 0
	if requests && c.ended() {
		o.put(nil)
	} else if requests {
		c.posts = append(c.posts, o)
	}
	c.mu.Unlock()
	c.write(m.Raw)
	if !requests {
		o.hangUp()
		return nil
	}
	context.AfterFunc(o.ctx, func() {
		if unanswered := c.forget(o); unanswered && shared {
			c.write(jsonvalue.Encode(jsonrpc.NewNotification("notifications/cancelled", scenario.Object{"requestId": m.ID})))
		}
	})
	return o
}

func (c *child) forget(o *outlet) (unanswered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.posts = slices.DeleteFunc(c.posts, func(each *outlet) bool { return each == o })
	if o.missing > 0 {
		maps.DeleteFunc(c.awaited, func(_ string, each *outlet) bool { return each == o })
	}
	return o.missing > 0
}

func (c *child) sort(line []byte) error {
	m := jsonrpc.Parse(bytes.TrimSpace(line))
	if m.Kind == scenario.NotJSON || m.Kind == scenario.NotMessage {
		// HTTP has no place for it, but the journal and the rules have.
		c.proxy.newConnection().newLane().fromServer(line)
		_, _ = c.proxy.Stderr.Write(line)
		return nil
	}
	if o, last := c.route(m); o != nil {
		o.put(o.restore(m))
		if last {
			o.put(nil)
		}
	}
	return nil
}

// route finds a message's outlet, and says whether the message is the last for it.
func (c *child) route(m *scenario.Message) (o *outlet, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.Kind == scenario.ResponseKind || m.Kind == scenario.Batch {
		for _, each := range append([]*scenario.Message{m}, m.Members...) {
			if key := jsonrpc.Key(each.ID); each.Kind == scenario.ResponseKind && c.awaited[key] != nil {
				o = c.awaited[key]
				o.missing--
				c.known.learn(o.sent, each)
				delete(c.awaited, key)
			}
		}
		return o, o != nil && o.missing == 0
	}
	if subscription := m.Get("params", "_meta", protocol.MetaSubscriptionID); subscription != nil {
		return c.awaited[jsonrpc.Key(subscription)], false
	}
	token := m.Get("params", "progressToken")
	for _, post := range slices.Backward(c.posts) {
		switch {
		case post.missing == 0 || post.sent.Method == "subscriptions/listen":
		case token != nil && jsonvalue.Equal(post.sent.Get("params", "_meta", "progressToken"), token):
			return post, false
		case o == nil:
			o = post
		}
	}
	if c.listener != nil && c.listener.ctx.Err() == nil {
		return c.listener, false
	}
	if o == nil {
		c.backlog = append(c.backlog[max(0, len(c.backlog)-outletRoom+1):], m.Raw)
	}
	return o, false
}

// restore puts the client's own id back into a message.
func (o *outlet) restore(m *scenario.Message) []byte {
	if o.id == nil {
		return m.Raw
	}
	value := m.Value
	for _, path := range [][]string{{"id"}, {"params", "_meta", protocol.MetaSubscriptionID}, {"result", "_meta", protocol.MetaSubscriptionID}} {
		if jsonvalue.Equal(m.Get(path...), o.sent.ID) {
			value = jsonvalue.With(value, path, o.id)
		}
	}
	return jsonvalue.Encode(value)
}
