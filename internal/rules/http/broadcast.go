package http

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// drainTime bounds the wait for a GET stream that stays open after its session has ended.
const drainTime = 500 * time.Millisecond

// drainListeners ends the session, and reads its GET streams to their end. No fence can show that
// all has arrived on them, as each has a connection of its own.
func drainListeners(s *rule.Session) {
	exchanges := s.Trace().Exchanges
	if !slices.ContainsFunc(exchanges, func(x *scenario.Exchange) bool { return issuedSession(x) != "" }) {
		return
	}
	end := s.HTTP(http.MethodDelete)
	if end.Status()/100 != 2 {
		return
	}
	for _, x := range exchanges {
		if isListener(x) && !x.Automatic {
			s.AwaitMessage("", x, drainTime)
		}
	}
}

// probeBroadcast has tools make the server speak while two GET streams are open.
func probeBroadcast(s *rule.Session) {
	probe.OpenSession(s)
	s.HTTP(http.MethodGet, rule.NoWait)
	s.AwaitMessage("", s.Request(probe.HarmlessMethod(s), nil), replayTime)
	if probe.NewestOfEra(s) && listening(s.Trace()) {
		for _, params := range probe.TalkativeCalls(s) {
			x := probe.CallWatching(s, params)
			if x.Reply == nil {
				break
			}
		}
	}
	s.Fence()
	drainListeners(s)
}

// isTwin says whether two messages on different streams are one. Notifications have no id, and a server may send
// two alike: one for the request that it serves, and one unasked. Only progress never repeats itself.
func isTwin(m, other *scenario.Message) bool {
	elsewhere := other.Stream != nil && other.Stream != m.Stream && other.Stream.Connection == m.Stream.Connection
	if !elsewhere || resumes(other.Stream) || other.Answers != m.Answers {
		return false
	}
	unique := m.ID != nil || m.Method == check.ProgressMethod
	return (unique || isListener(other.Stream)) && bytes.Equal(bytes.TrimSpace(other.Raw), bytes.TrimSpace(m.Raw))
}

// mirrored says whether every notification on a stream is on another too. A server that picks its stream anew
// for each message may send two alike on different streams, but also sends some that are not.
func mirrored(trace *scenario.Trace, stream *scenario.Exchange) bool {
	return !slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		return m.Stream == stream && !hasTwin(trace, m)
	})
}

func hasTwin(trace *scenario.Trace, m *scenario.Message) bool {
	return slices.ContainsFunc(trace.Received, func(other *scenario.Message) bool { return isTwin(m, other) })
}

// hadChoice says whether the server could have sent a message of its own on a GET stream and on another.
func hadChoice(trace *scenario.Trace, m *scenario.Message) bool {
	if m.Method == "" || m.Stream == nil {
		return false
	}
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x != m.Stream && isListener(x) && isEventStream(x) && x.After < m.Order
	})
}

var noBroadcast = &rule.Rule{
	ID: "http.no-broadcast", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#multiple-connections",
	Revisions: withSessions, Transports: check.OnStreamable,
	Supersedes: []string{"http.get-no-responses", "http.get-messages-unrelated", "jsonrpc.request-answered"},
	Title:      "One message is sent on several streams",
	Checks:     "With two GET streams open, no response, request or notification of the server arrives on more than one stream.",
	Why:        "The client handles the message twice: it asks its user twice, or logs a response that it did not expect.",
	Fix:        "Choose one stream for each message.",
	Needs:      "a request or notification from the server while it has several streams to choose from",
	Probe:      probeBroadcast,
	Check: func(p *rule.Pass) {
		if !listening(p.Trace) {
			return
		}
		for _, m := range p.Trace.Received {
			if hadChoice(p.Trace, m) {
				p.Saw()
			}
			if m.Raw == nil || !isListener(m.Stream) || !hasTwin(p.Trace, m) {
				continue
			}
			if m.ID != nil || mirrored(p.Trace, m.Stream) {
				p.ReportMessagef(m, "on two streams", "The same message came on a GET stream and on another stream.").Everywhere()
			}
		}
	},
}
