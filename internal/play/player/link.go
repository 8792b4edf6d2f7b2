package player

import (
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// link is the state of one connection.
type link struct {
	conn transport.Conn
	http transport.HTTPConn // nil unless frames are HTTP requests
	// answersApart is true if a POST is only acknowledged, and its response comes on a shared stream.
	answersApart bool
	frames       guard.Frames
	// streams holds the HTTP requests whose responses have not ended, by their number.
	streams     map[int]*outgoing
	seq, fences int
	openedAt    time.Time
	opening     []scenario.Step
	// answeredAt is when the server last got an answer that it may have been waiting for.
	answeredAt time.Time
	// ignored holds the requests of the server that the policy has left open.
	ignored []*scenario.Message

	// heard is false until the server has shown that it is up, which it did at upAt.
	heard bool
	upAt  time.Time
	// eraSettled is true once the server has had a request that shows which era the client speaks.
	eraSettled bool
	// initialized is true once the client has completed a handshake.
	initialized         bool
	closed, inputClosed bool
	// shared is true if the process has had an earlier handshake.
	shared bool
	// unsettled is true if the server may still be working on a request.
	unsettled bool
}

// outgoing is a frame and its exchange.
type outgoing struct {
	*scenario.Exchange
	frame transport.Frame
	// waited is how long a rate limit has held it back.
	waited time.Duration
	// resumes is the request whose stream this GET continues.
	resumes *scenario.Exchange
}

func newLink(conn transport.Conn, config *Config, openedAt time.Time) *link {
	l := &link{conn: conn, answersApart: config.Transport.Name == transport.SSE, openedAt: openedAt,
		frames: guard.Frames{Tools: config.Tools}, streams: map[int]*outgoing{}}
	l.http, _ = conn.(transport.HTTPConn)
	return l
}

func (l *link) declaredRoots() bool { return slices.ContainsFunc(l.opening, declaresRoots) }

func declaresRoots(step scenario.Step) bool {
	m := jsonrpc.Parse(step.Message)
	return m.Has("params", "capabilities", "roots") || m.Has("params", "_meta", protocol.MetaClientCapabilities, "roots")
}

// opens says whether an exchange is the one that must be answered before a handshake is complete.
func opens(trace *scenario.Trace, x *scenario.Exchange) bool {
	return x.Method == "initialize" && x.Validity == scenario.Valid && trace.Client == nil
}

// premature says whether something was sent before the end of the handshake.
func (l *link) premature(trace *scenario.Trace, x *scenario.Exchange) bool {
	return !l.initialized && !protocol.Modern(trace.Revision) && !opens(trace, x)
}

// over says whether nothing more is awaited for an exchange.
func (l *link) over(trace *scenario.Trace, x *scenario.Exchange) bool {
	if x.Reply != nil || x.HTTP != nil && l.overHTTP(x) {
		return true
	}
	if !isBatch(x) {
		return false
	}
	requests := 0
	for _, member := range trace.Exchanges {
		if member.Batch != x || !member.IsRequest() {
			continue
		}
		if member.Reply == nil {
			return false
		}
		requests++
	}
	acknowledged := x.HTTP != nil && x.HTTP.Ended && !l.answersApart
	return requests > 0 || acknowledged
}

// overHTTP says whether the HTTP response rules out an answer. Only a request that was accepted
// can still get one, perhaps on another stream.
func (l *link) overHTTP(x *scenario.Exchange) bool {
	h := x.HTTP
	accepted := x.Sent != nil && h.Status/100 == 2
	switch {
	case l.answersApart:
		return h.Ended && !accepted
	case h.Status != 0 && h.Aborted:
		return true
	case !h.Ended:
		return h.Status != 0 && x.Sent == nil && h.MediaType() == "text/event-stream"
	}
	expectsMessage := accepted && (x.IsRequest() || isBatch(x))
	gaveBody := len(h.Body) > 0 && h.Status != http.StatusAccepted
	return !expectsMessage || h.Err != "" || gaveBody
}

func isBatch(x *scenario.Exchange) bool { return x.Sent != nil && x.Sent.Kind == scenario.Batch }

// subscribed says whether a subscription has begun. It stays open, and has no response to wait for.
func subscribed(trace *scenario.Trace, x *scenario.Exchange) bool {
	return x.Method == "subscriptions/listen" && slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		its := m.Stream == x || m.Concerns == x
		likelyIts := m.During == x && m.Concerns == nil && m.Method == "notifications/subscriptions/acknowledged"
		return m.Kind == scenario.NotificationKind && (its || likelyIts)
	})
}
