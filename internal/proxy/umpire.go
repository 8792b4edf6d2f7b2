package proxy

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/journal"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/recorder"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxQueued      = 256
	maxQueuedBytes = 4 << 20
	maxFindings    = 200
)

// umpire applies the rules to the server's true traffic, off the relay's path. Each request is judged
// with its response alone, so one that is skipped to keep up cannot make another look wrong, and a
// request without a response is never judged at all.
type umpire struct {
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

func newUmpire(options Options) *umpire {
	among := func(keep func(*rule.Rule) bool) *judge.Judge {
		return judge.New(slices.DeleteFunc(slices.Clone(options.Rules), func(r *rule.Rule) bool { return !keep(r) }), nil)
	}
	u := &umpire{Options: options, queue: make(chan sighting, maxQueued), quit: make(chan struct{}), done: make(chan struct{}), reported: map[string]bool{},
		full:  among(func(r *rule.Rule) bool { return !r.Is(rule.OwnClient) }),
		basic: among(func(r *rule.Rule) bool { return r.Is(rule.ContextFree) })}
	go u.run()
	return u
}

// submit never waits. The request is nil for a message that answers none.
func (u *umpire) submit(request, m *scenario.Message, known knowledge) {
	if u == nil || request == nil && m.Kind == scenario.ResponseKind || jsonrpc.TooDeep(m) {
		return
	}
	s := sighting{request, m, known, int64(len(m.Raw))}
	if request != nil {
		s.size += int64(len(request.Raw))
	}
	if u.queuedBytes.Load() < maxQueuedBytes {
		select {
		case u.queue <- s:
			u.queuedBytes.Add(s.size)
			return
		default:
		}
	}
	u.skipped.Add(1)
}

func (u *umpire) run() {
	defer close(u.done)
	for {
		select {
		case s := <-u.queue:
			u.judge(s)
		case <-u.quit:
			for range len(u.queue) {
				u.judge(<-u.queue)
			}
			return
		}
	}
}

// stop judges what is queued, and returns how many messages were skipped.
func (u *umpire) stop() int {
	close(u.quit)
	<-u.done
	return int(u.skipped.Load())
}

func (u *umpire) judge(s sighting) {
	defer u.queuedBytes.Add(-s.size)
	defer func() {
		if recover() != nil {
			u.skipped.Add(1) // a faulty rule must not end someone's session
		}
	}()
	revision := cmp.Or(s.known.revisionOf(s.request), protocol.Nov2025)
	if !protocol.Known(revision) {
		u.skipped.Add(1)
		return
	}
	bench := u.basic
	if s.hasContext() {
		bench = u.full
	}
	for _, f := range bench.Check(s.trace(revision, u.Transport)) {
		if !u.reported[f.ID] && len(u.reported) < maxFindings {
			judge.Steady(f, nil, u.Secrets)
			u.reported[f.ID], f.Occurrences = true, 1
			u.Journal.Write(journal.Entry{Type: journal.TypeFinding, Finding: f})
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
