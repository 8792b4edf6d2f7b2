package http

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var streamRules = []*rule.Rule{
	sseHasResponse, sseEndsAfterResponse, sseNoBufferingHeader,
	check.Merge("A request's stream carries no progress of another request; before 2026-07-28 that is a SHOULD, and low. "+
		"From then it also carries no change notice, unless the request is subscriptions/listen.", sseNotificationsRelated, sseMessagesRelated),
	getNoResponses, getMessagesUnrelated, noBroadcast,
}

const (
	postingCite   = "basic/transports#sending-messages-to-the-server"
	listeningCite = "basic/transports#listening-for-messages-from-the-server"
	receivingCite = "basic/transports/streamable-http#receiving-messages"
	needsStream   = "a request that is answered with an event stream"
	labelStreamed = "watch the stream end"
	// streamEndTime is how long after its response a stream may take to end.
	streamEndTime = time.Second
)

// postStreams yields the correct requests that were answered with an event stream.
func postStreams(p *rule.Pass) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for x := range soundPosts(p, scenario.RequestKind) {
			if isEventStream(x) && !yield(x) {
				return
			}
		}
	}
}

// resumes says whether an exchange asks for the rest of another's stream.
func resumes(x *scenario.Exchange) bool {
	return x != nil && x.Sent == nil && x.HTTP != nil && x.HTTP.RequestHeader.Get(protocol.HeaderLastEvent) != ""
}

func probeHarmless(s *rule.Session) { s.Request(probe.HarmlessMethod(s), nil) }

// probeWhileListening makes requests, each with a progress token, while a GET stream is open.
func probeWhileListening(s *rule.Session) {
	probe.OpenSession(s)
	for _, token := range []string{"first-stream", "second-stream"} {
		s.Request(probe.HarmlessMethod(s), scenario.Object{"_meta": scenario.Object{"progressToken": token}})
	}
	s.Fence()
}

var sseHasResponse = &rule.Rule{
	ID: "http.sse-has-response", Level: rule.Should, Severity: rule.Low, Cite: postingCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "A request's stream ends without its response",
	Checks: "The event stream that answers a POST delivers the response, itself or when it is resumed. Cancelled requests are exempt.",
	Why:    "Clients wait for the response on that stream.",
	Fix:    "Write the response to the stream of its own request before ending it.",
	Needs:  needsStream,
	Probe:  probeHarmless,
	Check: func(p *rule.Pass) {
		for x := range postStreams(p) {
			if x.Reply != nil && (x.Reply.Stream == x || resumes(x.Reply.Stream)) {
				p.Saw()
				continue
			}
			missed := x.Reply != nil || x.Outcome == scenario.Silent && !toolinfo.MaySlowlyWork(p.Trace, x)
			if missed && x.HTTP.Ended && !x.Automatic && x.Ordinary() && check.Established(p.Trace, x) && !check.Cancelled(p.Trace, x) && !check.ReusesID(p.Trace, x) {
				p.Reportf(x, "no response", "The stream of %s ended without the response.", check.Describe(x)).Everywhere()
			}
		}
	},
}

var sseEndsAfterResponse = &rule.Rule{
	ID: "http.sse-ends-after-response", Level: rule.Should, Severity: rule.Low, Cite: receivingCite, Revisions: check.SinceStreamable, Transports: check.OnStreamable,
	Title:  "A stream stays open after its response",
	Checks: "The event stream that answers a POST ends within a second of the response.",
	Why:    "Each request keeps a connection, until the client's pool or the server's sockets run out.",
	Fix:    "End the HTTP response once the JSON-RPC response is written.",
	Needs:  needsStream,
	Probe: func(s *rule.Session) {
		x := s.Request(probe.HarmlessMethod(s), nil, rule.Label(labelStreamed))
		if isEventStream(x) {
			s.AwaitMessage("", x, streamEndTime)
		}
	},
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(labelStreamed) {
			watched := slices.ContainsFunc(p.Trace.Steps, func(step scenario.Step) bool { return step.Type == scenario.AwaitMessage && step.Of == x.Step.Name })
			if watched && isEventStream(x) && x.Reply != nil && p.Trace.Exit == nil {
				p.Expect(x.HTTP.Ended, x, "stays open", "The stream was still open a second after its response.").Everywhere().Showing(statusLine(x))
			}
		}
	},
}

var sseNoBufferingHeader = &rule.Rule{
	ID: "http.sse-no-buffering-header", Level: rule.Should, Severity: rule.Low, Cite: receivingCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "An event stream lacks X-Accel-Buffering: no",
	Checks: "Event streams, that of subscriptions/listen among them, have the header. Beyond loopback a proxy may have taken it off, so there it is information.",
	Why:    "Behind nginx, events are held in a buffer, so progress and notifications come late.",
	Fix:    "Set X-Accel-Buffering: no on every event stream.",
	Needs:  needsStream,
	Probe: func(s *rule.Session) {
		x := s.Request("subscriptions/listen", scenario.Object{"notifications": scenario.Object{"toolsListChanged": true}}, rule.NoWait)
		s.AwaitMessage("notifications/subscriptions/acknowledged", x, time.Second)
		s.Abort(x)
	},
	Check: func(p *rule.Pass) {
		for x := range postStreams(p) {
			p.Saw()
			if !strings.EqualFold(x.HTTP.Header.Get("X-Accel-Buffering"), "no") {
				f := p.Reportf(x, "no header", "An event stream comes without X-Accel-Buffering: no.").Everywhere().Showing(statusLine(x))
				if !guard.Loopback(x.HTTP.Host) {
					f.At(rule.Info)
				}
			}
		}
	},
}

// progressOwner returns the request whose token a progress notification bears. Tasks outlive their
// request, so their progress belongs to no stream.
func progressOwner(trace *scenario.Trace, m *scenario.Message) *scenario.Exchange {
	token := m.Get("params", "progressToken")
	if m.Method != "notifications/progress" || token == nil {
		return nil
	}
	bears := func(x *scenario.Exchange) bool {
		return jsonvalue.Equal(x.Sent.Get("params", "_meta", "progressToken"), token)
	}
	if m.Stream != nil && bears(m.Stream) {
		return m.Stream
	}
	for _, x := range trace.Exchanges {
		if x.Batch == nil && x.IsRequest() && bears(x) && !x.Sent.Has("params", "task") && x.Reply.Text("result", "resultType") != "task" {
			return x
		}
	}
	return nil
}

// checkOwnProgress reports progress of one request on the stream of another.
func checkOwnProgress(p *rule.Pass) {
	for m := range p.Received(scenario.NotificationKind) {
		if m.Stream == nil || !m.Stream.IsRequest() {
			continue
		}
		if owner := progressOwner(p.Trace, m); owner != nil {
			p.Expect(owner == m.Stream, m.Stream, "foreign progress", "The stream of one request carries the progress of another.").Everywhere().Showing(rule.Quote(m))
		}
	}
}

var sseMessagesRelated = &rule.Rule{
	ID: "http.sse-messages-related-advised", Level: rule.Should, Severity: rule.Low, Cite: postingCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title: "A stream carries another request's progress",
	Probe: probeWhileListening,
	Check: checkOwnProgress,
}

var sseNotificationsRelated = &rule.Rule{
	ID: "http.sse-notifications-related", Level: rule.Must, Severity: rule.Medium, Cite: receivingCite, Revisions: check.Modern, Transports: check.OnStreamable,
	Title: "A stream carries a notification that is not its own",
	Why:   "Without sessions, two streams may belong to different users.",
	Fix:   "Send progress on the stream of its own request, and change notices only to subscriptions.",
	Needs: "a notification on the stream of a request",
	Probe: probeWhileListening,
	Check: func(p *rule.Pass) {
		checkOwnProgress(p)
		for m := range p.Received(scenario.NotificationKind) {
			if m.Stream == nil || !m.Stream.IsRequest() || m.Stream.Method == "subscriptions/listen" {
				continue
			}
			p.Saw()
			if strings.HasSuffix(m.Method, "/list_changed") || m.Method == "notifications/resources/updated" {
				p.Reportf(m.Stream, "change notice", "The stream of %s carries %s.", check.Describe(m.Stream), m.Method).Everywhere().Showing(rule.Quote(m))
			}
		}
	},
}

func listening(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return isListener(x) && isEventStream(x) })
}

var getNoResponses = &rule.Rule{
	ID: "http.get-no-responses", Level: rule.Must, Severity: rule.Medium, Cite: listeningCite, Revisions: withSessions, Transports: check.OnStreamable,
	Supersedes: []string{"http.sse-has-response"},
	Title:      "A response comes on the GET stream",
	Checks:     "A GET stream carries no JSON-RPC response, unless it resumes the stream of a request.",
	Why:        "The GET stream is optional, so a client without one never gets its answer.",
	Fix:        "Send each response in the HTTP response to its own POST.",
	Needs:      "an open GET stream",
	Probe:      probeWhileListening,
	Check: func(p *rule.Pass) {
		listened := listening(p.Trace)
		for m := range p.Received(scenario.ResponseKind) {
			if listened && m.Answers != nil && !m.Answers.Step.Opening {
				p.Saw()
			}
			if isListener(m.Stream) {
				check.LowerIfProvoked(p.ReportMessagef(m, "response on GET", "A response came on the GET stream.").Everywhere())
			}
		}
	},
}

var getMessagesUnrelated = &rule.Rule{
	ID: "http.get-messages-unrelated", Level: rule.Should, Severity: rule.Low, Cite: listeningCite, Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "A request's progress comes on the GET stream",
	Checks: "A GET stream carries no progress of a POSTed request. Tasks are exempt.",
	Why:    "A client without a GET stream sees no progress, and on another stream it may come after the response.",
	Fix:    "Send progress through the request's own context, so that it travels on that request's stream.",
	Needs:  "progress of a request, or a message on the GET stream",
	Probe:  probeWhileListening,
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.NotificationKind) {
			owner := progressOwner(p.Trace, m)
			if onGET := isListener(m.Stream); onGET && owner != nil {
				p.Reportf(owner, "progress on GET", "The progress of a request came on the GET stream.").Everywhere().Showing(rule.Quote(m))
			} else if onGET || owner != nil {
				p.Saw()
			}
		}
	},
}
