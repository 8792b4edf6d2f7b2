package http

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var resumingRules = []*rule.Rule{
	ssePrimingEvent, sseNoEarlyClose, sseRetryBeforeClose, eventIDUnique, replaySameStream,
}

const (
	resumingCite = "basic/transports#resumability-and-redelivery"
	needsEventID = "events with ids"
	labelResume  = "resume the first stream"
	// replayTime is how long a resumed stream is watched. It may rightly stay open and empty.
	replayTime = 100 * time.Millisecond
)

func hasEventID(event scenario.Event) bool { return event.ID != "" }

var ssePrimingEvent = &rule.Rule{
	ID: "http.sse-priming-event", Level: rule.Should, Severity: rule.Info, Cite: postingCite, Revisions: protocol.Only(protocol.Nov2025), Transports: check.OnStreamable,
	Title:  "A resumable stream has no priming event",
	Checks: "A POST's stream whose events have ids begins with one that has an id and no data. Streams without ids cannot be resumed, and are not judged.",
	Why:    "If the connection drops before the first message, the client has no id to resume from.",
	Fix:    "Send an event with an id and an empty data field as soon as the stream opens.",
	Needs:  needsEventID,
	Probe:  probeHarmless,
	Check: func(p *rule.Pass) {
		for x := range postStreams(p) {
			if x.Method == "initialize" || !slices.ContainsFunc(x.HTTP.Events, hasEventID) {
				continue
			}
			first := x.HTTP.Events[slices.IndexFunc(x.HTTP.Events, func(event scenario.Event) bool { return event.HasID || event.HasData })]
			p.Expect(hasEventID(first) && len(first.Data) == 0, x, "not primed", "The events have ids, but the stream begins with a message.").
				Everywhere().Showing(statusLine(x))
		}
	},
}

// closedEarly says whether a request's response came only after its stream had to be resumed.
func closedEarly(x *scenario.Exchange) bool {
	return x.Reply != nil && resumes(x.Reply.Stream) && x.Reply.Stream.Automatic
}

var sseNoEarlyClose = &rule.Rule{
	ID: "http.sse-no-early-close", Level: rule.Should, Severity: rule.Low, Cite: postingCite,
	Revisions: protocol.Between(protocol.Mar2025, protocol.Jun2025), Transports: check.OnStreamable,
	Title:  "A stream is closed before its response",
	Checks: "A POST's stream does not have to be resumed to get the response.",
	Why:    "Clients before 2025-11-25 need not resume, and lose the response.",
	Fix:    "Close a stream early only for clients that agreed to 2025-11-25.",
	Needs:  needsStream,
	Probe:  probeHarmless,
	Check: func(p *rule.Pass) {
		for x := range postStreams(p) {
			if x.Reply != nil && (x.Reply.Stream == x || closedEarly(x)) {
				p.Expect(!closedEarly(x), x, "closed early", "A stream ended before its response, which came only on resuming.").Everywhere().Showing(statusLine(x))
			}
		}
	},
}

var sseRetryBeforeClose = &rule.Rule{
	ID: "http.sse-retry-before-close", Level: rule.Should, Severity: rule.Low, Cite: postingCite, Revisions: protocol.Only(protocol.Nov2025), Transports: check.OnStreamable,
	Title:  "A stream is closed early without a retry field",
	Checks: "A stream that the server closes before its response has sent a retry field.",
	Why:    "The client does not know when to come back, so it polls too often or too late.",
	Fix:    "Send `retry: MILLISECONDS` before closing the connection.",
	Needs:  "a stream that the server closes before its response",
	Probe:  probeHarmless,
	Check: func(p *rule.Pass) {
		for x := range postStreams(p) {
			if closedEarly(x) {
				p.Expect(slices.ContainsFunc(x.HTTP.Events, func(event scenario.Event) bool { return event.Retry != "" }), x, "no retry",
					"A stream was closed before its response, without a retry field.").Everywhere().Showing(statusLine(x))
			}
		}
	},
}

var eventIDUnique = &rule.Rule{
	ID: "http.event-id-unique", Level: rule.Must, Severity: rule.Medium, Cite: resumingCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "An event id is used twice in a session",
	Checks: "No two events of a session have the same id, on one stream or on several. Replayed events are exempt.",
	Why:    "Last-Event-ID no longer says where to resume, so messages are lost or repeated.",
	Fix:    "Make each id of the stream's id and a counter, or leave ids out.",
	Needs:  "two events with ids",
	Probe:  probeWhileListening,
	Check: func(p *rule.Pass) {
		type sighting struct {
			connection  int
			session, id string
		}
		var seen map[sighting]bool
		for _, x := range p.Trace.Exchanges {
			if x.HTTP == nil || resumes(x) || !slices.ContainsFunc(x.HTTP.Events, hasEventID) {
				continue
			}
			if seen == nil {
				seen = map[sighting]bool{}
			}
			session := cmp.Or(x.HTTP.RequestHeader.Get(protocol.HeaderSession), x.HTTP.Header.Get(protocol.HeaderSession))
			for _, event := range x.HTTP.Events {
				if key := (sighting{x.Connection, session, event.ID}); hasEventID(event) {
					if len(seen) > 0 {
						p.Saw()
					}
					if seen[key] {
						p.Reportf(x, "repeated", "Two events of one session have the same id.").Everywhere().Showing(statusLine(x))
					}
					seen[key] = true
				}
			}
		}
	},
}

var replaySameStream = &rule.Rule{
	ID: "http.replay-same-stream", Level: rule.Must, Severity: rule.Medium, Cite: resumingCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "Resuming replays another stream's messages",
	Checks: "After two requests, a GET with the last event id of the first brings none of the events of the second.",
	Why:    "The client gets messages twice, and on a stream where it does not expect them.",
	Fix:    "Keep events by stream, and replay only those of the stream that the id belongs to.",
	Needs:  "a stream that can be resumed",
	Probe: func(s *rule.Session) {
		probe.OpenSession(s)
		first := s.Request(probe.HarmlessMethod(s), nil)
		if first.HTTP == nil || !slices.ContainsFunc(first.HTTP.Events, hasEventID) {
			s.Skip("the server's events have no ids, so its streams cannot be resumed")
			return
		}
		s.Request(probe.HarmlessMethod(s), nil)
		resumed := s.HTTP(http.MethodGet, rule.Header(protocol.HeaderLastEvent, s.Ref(first, "/http/lastEventId", "")), rule.Label(labelResume), rule.NoWait)
		s.Fence()
		s.AwaitMessage("", resumed, replayTime)
	},
	Check: func(p *rule.Pass) {
		for resumed := range p.Labelled(labelResume) {
			if !isEventStream(resumed) {
				continue
			}
			p.Saw()
			last := resumed.HTTP.RequestHeader.Get(protocol.HeaderLastEvent)
			for other := range postStreams(p) {
				if slices.ContainsFunc(other.HTTP.Events, func(event scenario.Event) bool { return event.ID == last }) {
					continue
				}
				for _, event := range resumed.HTTP.Events {
					if len(event.Data) > 0 && slices.ContainsFunc(other.HTTP.Events, func(earlier scenario.Event) bool {
						return earlier.ID == event.ID && bytes.Equal(earlier.Data, event.Data)
					}) {
						p.Reportf(resumed, "foreign event", "Resuming the stream of one request replayed an event of another's.").Showing(statusLine(resumed))
					}
				}
			}
		}
	},
}
