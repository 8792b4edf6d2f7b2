package http

import (
	"bytes"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var messageRules = []*rule.Rule{
	endpointPostGet, endpointPost, getSSEOr405, notification202, response202, rejectedInputStatus, requestContentType, jsonBodySingle,
}

var withSessions = protocol.Between(protocol.Mar2025, protocol.Nov2025)

// gatekept says whether a status comes from authorization, a limit or a gateway, and so says nothing of the transport.
func gatekept(x *scenario.Exchange) bool {
	return slices.Contains([]int{0, 401, 403, 407, 408, 413, 414, 429, 431, 502, 503, 504}, x.Status())
}

// labelledHTTP yields the exchanges with a label that the endpoint itself answered.
func labelledHTTP(p *rule.Pass, label string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for x := range p.Labelled(label) {
			if !gatekept(x) && !yield(x) {
				return
			}
		}
	}
}

// wellFormed is Sound, but also true of a response that answers no request: a server may refuse
// that, yet the rules for statuses hold whichever it does.
func wellFormed(p *rule.Pass, x *scenario.Exchange) bool {
	if x.Sent == nil || x.Sent.Kind != scenario.ResponseKind || !x.Plain {
		return x.Sound()
	}
	validity, _ := protocol.Grade(p.Trace.Revision, x.Sent)
	return validity == scenario.Valid
}

// soundPosts yields the correct messages of one kind that were POSTed alone, and that the endpoint itself answered.
func soundPosts(p *rule.Pass, kind scenario.Kind) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if wellFormed(p, x) && x.Sent.Kind == kind && len(x.Sent.DuplicateKeys) == 0 && !gatekept(x) && !yield(x) {
				return
			}
		}
	}
}

func probeHandshake(s *rule.Session) {
	probe.OpenSession(s)
	s.Fence()
}

// isListener says whether an exchange is the GET with which an ordinary client listens.
func isListener(x *scenario.Exchange) bool {
	return x != nil && x.Sent == nil && x.HTTP != nil && x.HTTP.Method == http.MethodGet && x.Step.HTTP.Headers == nil && x.Step.HTTP.Query == ""
}

func isEventStream(x *scenario.Exchange) bool {
	return x.Status() == http.StatusOK && x.HTTP.MediaType() == eventstream.MediaType
}

// statusLine is evidence of a response whose body does not matter.
func statusLine(x *scenario.Exchange) string {
	if mediaType := x.HTTP.MediaType(); mediaType != "" {
		return fmt.Sprintf("HTTP %d, %s", x.Status(), mediaType)
	}
	return fmt.Sprintf("HTTP %d, without a Content-Type", x.Status())
}

// judgeableListener says whether an exchange is the handshake's GET, in a session that we did not end under it.
func judgeableListener(trace *scenario.Trace, x *scenario.Exchange) bool {
	return x.Step.Opening && isListener(x) && !gatekept(x) && !slices.ContainsFunc(trace.Exchanges, func(y *scenario.Exchange) bool {
		return y.Connection == x.Connection && y.Step.HTTP != nil && y.Step.HTTP.Method == http.MethodDelete
	})
}

var endpointPostGet = &rule.Rule{
	ID: "http.endpoint-post-get", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#streamable-http",
	Revisions: withSessions, Transports: check.OnStreamable, Supersedes: []string{"http.get-sse-or-405"},
	Title:  "The endpoint has no route for GET",
	Checks: "The URL that took initialize does not answer a GET with 404 or a redirect. A 405 is enough.",
	Why:    "Clients open a GET stream after the handshake, and take a 404 for a lost session or an error.",
	Fix:    "Route GET on the same path, and answer 405 if the server has nothing to stream.",
	Probe:  probeHandshake,
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if judgeableListener(p.Trace, x) {
				p.Expect(x.Status() != http.StatusNotFound && x.Status()/100 != 3, x, "no route",
					"A GET of the URL that took initialize gets %d.", x.Status()).Showing(statusLine(x))
			}
		}
	},
}

var getSSEOr405 = &rule.Rule{
	ID: "http.get-sse-or-405", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#listening-for-messages-from-the-server",
	Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "GET gets neither an event stream nor 405",
	Checks: "The first GET of a session is answered with text/event-stream, or with status 405.",
	Why:    "Clients report any other answer as a connection error, and some retry it without end.",
	Fix:    "Open an event stream on GET, or answer 405.",
	Needs:  "the header of a response to GET",
	Probe:  probeHandshake,
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if judgeableListener(p.Trace, x) {
				p.Expect(isEventStream(x) || x.Status() == http.StatusMethodNotAllowed, x, "wrong answer",
					"A GET after the handshake gets %s.", statusLine(x)).Showing(statusLine(x))
			}
		}
	},
}

var endpointPost = &rule.Rule{
	ID: "http.endpoint-post", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http",
	Revisions: check.Modern, Transports: check.OnStreamable,
	Title:  "The endpoint does not take every POST",
	Checks: "No correct request to the endpoint's URL is redirected or gets 405.",
	Why:    "A client knows one URL, and sends every message there.",
	Fix:    "Serve all methods on one path.",
	Probe:  func(s *rule.Session) { s.Request(probe.HarmlessMethod(s), nil) },
	Check: func(p *rule.Pass) {
		for x := range soundPosts(p, scenario.RequestKind) {
			p.Saw()
			if (x.Status() == http.StatusMethodNotAllowed || x.Status()/100 == 3) && protocol.Find(p.Trace.Revision, x.Method) != nil {
				p.Reportf(x, "sent elsewhere", "The endpoint answers %s with %d.", check.Describe(x), x.Status()).AnyTool()
			}
		}
	},
}

func acknowledgedPlainly(x *scenario.Exchange) bool {
	return x.Status() == http.StatusAccepted && len(x.HTTP.Body) == 0 && len(x.HTTP.Events) == 0
}

// refusedInBody says whether a POST's own response holds a JSON-RPC error.
func refusedInBody(x *scenario.Exchange) bool { return x.Reply.IsError() && x.Reply.Stream == x }

func reportAcknowledgment(p *rule.Pass, x *scenario.Exchange, what string) {
	if x.Status() == http.StatusAccepted {
		p.Reportf(x, "has a body", "An accepted %s gets 202 with a body.", what).Everywhere()
	} else {
		p.Reportf(x, "wrong status", "An accepted %s gets %d, not 202.", what, x.Status()).Everywhere()
	}
}

var notification202 = &rule.Rule{
	ID: "http.notification-202", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http#sending-messages",
	Revisions: check.SinceStreamable, Transports: check.OnStreamable, Supersedes: []string{"jsonrpc.notification-no-reply"},
	Title:  "A notification does not get an empty 202",
	Checks: "A notification that the server accepts gets status 202 and no body; 200 and 204 fail.",
	Why:    "Clients parse the body of any other success, and some open their GET stream only after a 202.",
	Fix:    "Answer an accepted notification with 202 and nothing else. In Express, use res.status(202).end().",
	Needs:  "a notification that the server accepts",
	Probe: func(s *rule.Session) {
		s.Notify("notifications/cancelled", scenario.Object{"requestId": protocol.Absent + "request"})
	},
	Check: func(p *rule.Pass) {
		for x := range soundPosts(p, scenario.NotificationKind) {
			if x.Status()/100 != 2 || refusedInBody(x) {
				continue
			}
			p.Saw()
			if !acknowledgedPlainly(x) {
				reportAcknowledgment(p, x, "notification")
			}
		}
	},
}

var response202 = &rule.Rule{
	ID: "http.response-202", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#sending-messages-to-the-server",
	Revisions: withSessions, Transports: check.OnStreamable,
	Title:  "The client's response does not get an empty 202",
	Checks: "A JSON-RPC response that the server accepts gets status 202 and no body. Where notifications fare alike, that is one finding.",
	Why:    "Clients parse the body of any other success, and fail on what they find.",
	Fix:    "Answer an accepted response with 202 and nothing else.",
	Needs:  "a response that the server accepts, and a notification that gets 202",
	Probe: func(s *rule.Session) {
		probe.OpenSession(s)
		s.Send(jsonrpc.NewResult(protocol.Absent+"request", scenario.Object{}))
	},
	Check: func(p *rule.Pass) {
		for x := range soundPosts(p, scenario.ResponseKind) {
			switch {
			case x.Status()/100 != 2 || refusedInBody(x):
			case acknowledgedPlainly(x):
				p.Saw()
			case slices.ContainsFunc(p.Trace.Exchanges, func(y *scenario.Exchange) bool { return y.IsNotification() && acknowledgedPlainly(y) }):
				reportAcknowledgment(p, x, "response")
			}
		}
	},
}

var rejectedInputStatus = &rule.Rule{
	ID: "http.rejected-input-status", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http#sending-messages",
	Revisions: check.SinceStreamable, Transports: check.OnStreamable, Supersedes: []string{"jsonrpc.notification-no-reply"},
	Title:  "A refused notification has a status of success",
	Checks: "A notification, or before 2026-07-28 a response, that is answered with a JSON-RPC error has a status of 400 or more.",
	Why:    "The client is told that its message was taken, and gets an error that matches no request.",
	Fix:    "Ignore the message with 202, or refuse it with 400.",
	Probe:  func(s *rule.Session) { s.Notify("notifications/"+protocol.Absent+"notice", nil) },
	Check: func(p *rule.Pass) {
		for _, x := range p.Trace.Exchanges {
			if !wellFormed(p, x) || gatekept(x) || !x.IsNotification() && (x.Sent.Kind != scenario.ResponseKind || protocol.Modern(p.Trace.Revision)) {
				continue
			}
			p.Saw()
			if refusedInBody(x) && x.Status() < http.StatusBadRequest {
				f := p.Reportf(x, "error under success", "A message that needs no response is refused with a JSON-RPC error, yet with status %d.", x.Status())
				f.Everywhere()
				if !x.IsNotification() && !x.Automatic {
					f.At(rule.Low).Cause = "error under success, for a response to nothing"
				}
			}
		}
	},
}

var requestContentType = &rule.Rule{
	ID: "http.request-content-type", Level: rule.Must, Severity: rule.High, Cite: "basic/transports/streamable-http#sending-messages",
	Revisions: check.SinceStreamable, Transports: check.OnStreamable, Supersedes: []string{"jsonrpc.request-answered"},
	Title:  "A request is answered with another content type",
	Checks: "The answer to a request is application/json or text/event-stream, in any case and with any parameters. A bare 400 for an unknown method is low.",
	Why:    "Clients choose their parser by the content type, and fail the request on any other.",
	Fix:    "Set Content-Type to application/json, or to text/event-stream when streaming, and send errors as JSON-RPC.",
	Probe:  func(s *rule.Session) { s.Request(protocol.Absent+"method", nil) },
	Check: func(p *rule.Pass) {
		for x := range soundPosts(p, scenario.RequestKind) {
			if mediaType := x.HTTP.MediaType(); mediaType == "application/json" || mediaType == eventstream.MediaType {
				p.Saw()
				continue
			}
			switch {
			case x.Status() == http.StatusOK && len(x.HTTP.Body) > 0:
				f := p.Reportf(x, "wrong type", "A request is answered with %s.", statusLine(x)).Everywhere().Showing(statusLine(x))
				if !x.Ordinary() {
					f.At(rule.Low).Cause = check.BeyondOrdinary
				}
			case x.Status() == http.StatusBadRequest && x.Method == protocol.Absent+"method" && x.Ordinary() &&
				!protocol.Modern(p.Trace.Revision) && check.Established(p.Trace, x):
				p.Reportf(x, "bare refusal", "An unknown method gets %s, and no JSON-RPC error.", statusLine(x)).
					Everywhere().At(rule.Low).Titled("An unknown method gets a bare HTTP error")
			}
		}
	},
}

var jsonBodySingle = &rule.Rule{
	ID: "http.json-body-single", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http#sending-messages",
	Revisions: check.SinceStreamable, Transports: check.OnStreamable, Supersedes: []string{"jsonrpc.request-answered"},
	Title:  "A JSON body is not one object",
	Checks: "An application/json answer to a single request is one JSON object: no array, no second message and no event framing.",
	Why:    "Clients parse the whole body at once, and fail the request.",
	Fix:    "Send the response alone, or use an event stream to send more than one message.",
	Needs:  "an application/json answer",
	Check: func(p *rule.Pass) {
		for x := range soundPosts(p, scenario.RequestKind) {
			if x.Status() != http.StatusOK || len(bytes.TrimSpace(x.HTTP.Body)) == 0 || x.HTTP.Err != "" || x.HTTP.MediaType() != "application/json" {
				continue
			}
			p.Saw()
			if x.Reply != nil && !x.Reply.InBatch {
				continue
			}
			if m := jsonrpc.Parse(x.HTTP.Body); (m.Kind == scenario.NotJSON || m.Kind == scenario.Batch) && !jsonrpc.TooDeep(m) {
				p.Reportf(x, "not one object", "The JSON body that answers %s is not one object.", check.Describe(x)).Everywhere().Showing(string(x.HTTP.Body))
			}
		}
	},
}
