package proxy

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/recorder"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxQueued      = 256
	maxQueuedBytes = 4 << 20
	maxFindings    = 200
)

// checker applies the rules to the server's true traffic, off the relay's path. Each request is judged
// with its response alone, so one that is skipped to keep up cannot make another look wrong, and a
// request without a response is never judged at all.
type checker struct {
	Options
	queue       chan sighting
	quit, done  chan struct{}
	queuedBytes atomic.Int64
	skipped     atomic.Int64

	full, basic *judge.Judge
	reported    map[string]bool
}

type sighting struct {
	request, message *scenario.Message
	known            knowledge
	size             int64
}

func newChecker(options Options) *checker {
	among := func(keep func(*rule.Rule) bool) *judge.Judge {
		return judge.New(slices.DeleteFunc(slices.Clone(options.Rules), func(r *rule.Rule) bool { return !keep(r) }), nil)
	}
	c := &checker{Options: options, queue: make(chan sighting, maxQueued), quit: make(chan struct{}), done: make(chan struct{}), reported: map[string]bool{},
		full:  among(func(r *rule.Rule) bool { return !r.Is(rule.OwnClient) }),
		basic: among(func(r *rule.Rule) bool { return r.Is(rule.ContextFree) })}
	go c.run()
	return c
}

// submit never waits. The request is nil for a message that answers none.
func (c *checker) submit(request, m *scenario.Message, known knowledge) {
	stray := request == nil && m.Kind == scenario.ResponseKind
	if c == nil || stray || jsonrpc.TooDeep(m) {
		return
	}
	s := sighting{request, m, known, int64(len(m.Raw))}
	if request != nil {
		s.size += int64(len(request.Raw))
	}
	if c.queuedBytes.Load() < maxQueuedBytes {
		select {
		case c.queue <- s:
			c.queuedBytes.Add(s.size)
			return
		default:
		}
	}
	c.skipped.Add(1)
}

func (c *checker) run() {
	defer close(c.done)
	for {
		select {
		case s := <-c.queue:
			c.judge(s)
		case <-c.quit:
			for range len(c.queue) {
				c.judge(<-c.queue)
			}
			return
		}
	}
}

// stop judges what is queued, and returns how many messages were skipped.
func (c *checker) stop() int {
	close(c.quit)
	<-c.done
	return int(c.skipped.Load())
}

func (c *checker) judge(s sighting) {
	defer c.queuedBytes.Add(-s.size)
	defer func() {
		if recover() != nil {
			c.skipped.Add(1) // a faulty rule must not end someone's session
		}
	}()
	revision := cmp.Or(s.known.revisionOf(s.request), protocol.Nov2025)
	if !protocol.Known(revision) {
		c.skipped.Add(1)
		return
	}
	judging := c.basic
	if s.hasContext() {
		judging = c.full
	}
	for _, f := range judging.Check(s.trace(revision, c.Transport)) {
		if !c.reported[f.ID] && len(c.reported) < maxFindings {
			judge.Steady(f, nil, c.Secrets)
			c.reported[f.ID], f.Occurrences = true, 1
			c.Journal.Write(journal.Entry{Type: journal.TypeFinding, Finding: f})
		}
	}
}

// hasContext says whether all that rules assume of a trace has been seen: the revision, the
// capabilities, and the current definition of the tool called.
func (s sighting) hasContext() bool {
	switch {
	case s.request == nil || s.known.revisionOf(s.request) == "":
		return false
	case s.request.Method == "tools/call":
		return !s.known.stale && s.known.toolOf(s.request) != nil && s.known.server.Capabilities != nil
	}
	return s.known.server.Capabilities != nil
}

func (s sighting) trace(revision, transportName string) *scenario.Trace {
	server := *s.known.server
	server.Revision = revision
	trace := &scenario.Trace{Revision: revision, Transport: transportName, Server: &server, Client: s.known.client}
	if protocol.Modern(revision) {
		trace.Client = jsonvalue.Object(s.request.Get("params", "_meta", protocol.MetaClientCapabilities))
	}
	var record recorder.Recorder
	record.Begin(trace)
	if s.request != nil {
		opening := s.request.Method == "initialize" || s.request.Method == "server/discover"
		request := *s.request
		request.InBatch = false
		record.Sent(scenario.Step{Type: scenario.Send, Opening: opening, Wait: true}, &request, false)
	}
	message := *s.message // the recorder writes to it, while a fault may still be reading
	message.InBatch = false
	record.Received(&message, nil)
	return trace
}
