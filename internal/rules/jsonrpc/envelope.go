package jsonrpc

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var envelopeRules = []*rule.Rule{
	versionField, utf8Only, requestAnswered, responseIDMatches, resultXorError, resultIsObject,
	errorObjectShape, NotificationNoReply, anySpelling,
}

var versionField = &rule.Rule{
	ID: "jsonrpc.version-field", Level: rule.Must, Severity: rule.High, Cite: "basic#messages",
	Title:  `A message lacks "jsonrpc": "2.0"`,
	Checks: `Every message from the server has "jsonrpc" set to the string "2.0".`,
	Why:    "Clients that validate the envelope drop the message, and the request times out.",
	Fix:    "Set the member on every response, notification and request.",
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			p.Saw()
			if m.Kind >= scenario.RequestKind && m.Get("jsonrpc") != "2.0" {
				f := p.ReportMessagef(m, "wrong version", "A message has %s as its jsonrpc member.", jsonvalue.Text(m.Get("jsonrpc")))
				check.LowerIfProvoked(f.Everywhere())
			}
		}
	},
}

var utf8Only = &rule.Rule{
	ID: "jsonrpc.utf8", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports#messages", Revisions: protocol.Since(protocol.Mar2025),
	Title:  "A message is not UTF-8",
	Checks: "The bytes of every message are valid UTF-8. A non-ASCII id forces an echo.",
	Why:    "Strict clients fail to decode the message; others corrupt the text.",
	Fix:    "Write stdout and HTTP bodies as UTF-8, whatever the locale.",
	Probe: func(s *rule.Session) {
		request := s.NewRequest(check.CheapMethod(s.Revision()), nil)
		request["id"] = "zoë-雪-🙂"
		s.Send(request)
	},
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			p.Saw()
			if m.Kind >= scenario.Batch && !utf8.Valid(m.Raw) {
				check.LowerIfProvoked(p.ReportMessagef(m, "invalid bytes", "A message holds bytes that are not UTF-8.").Everywhere())
			}
		}
	},
}

// reinitialized says whether a second initialize came before an exchange, which leaves the session's state undefined.
func reinitialized(trace *scenario.Trace, x *scenario.Exchange) bool {
	return !protocol.Modern(trace.Revision) && slices.ContainsFunc(trace.Exchanges[:slices.Index(trace.Exchanges, x)], func(y *scenario.Exchange) bool {
		return y.Method == "initialize" && !y.Step.Opening && y.Connection == x.Connection
	})
}

var requestAnswered = &rule.Rule{
	ID: "jsonrpc.request-answered", Level: rule.Must, Severity: rule.Medium, Cite: "basic#messages",
	Supersedes: []string{"http.sse-has-response"},
	Traits:     rule.Hang,
	Title:      "A request is not answered exactly once",
	Checks:     "Each well-formed request gets one response, also when several are sent without waiting. Cancelled requests and subscriptions are exempt.",
	Why:        "The client waits until its timeout, or takes a second response for an error of its own.",
	Fix:        "Make every path through the handler, errors included, end in exactly one response.",
	Probe: func(s *rule.Session) {
		var pending []*scenario.Exchange
		for range 8 {
			pending = append(pending, s.Request(check.CheapMethod(s.Revision()), nil, rule.NoWait))
		}
		for _, x := range pending {
			s.Await(x)
		}
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if !x.IsRequest() || !x.Sound() || x.Batch != nil {
				continue
			}
			p.Saw()
			if lost(p.Trace, x) && responseOwed(p.Trace, x) {
				reportUnanswered(p, x)
			}
		}
		for m := range p.Received(scenario.ResponseKind) {
			if x := m.Answers; x != nil && x.Reply != m && x.Sound() && x.IsRequest() && jsonvalue.Equal(x.Sent.ID, m.ID) && !check.ReusesID(p.Trace, x) {
				p.ReportMessagef(m, "answered twice", "There were two responses to %s.", check.Describe(x)).Titled("A request is answered twice")
			}
		}
	},
}

func lost(trace *scenario.Trace, x *scenario.Exchange) bool {
	dropped := x.Outcome == scenario.Dropped && trace.Exit == nil && x.Ordinary()
	bareFailure := x.Reply == nil && x.Status() >= 500 && !check.TurnedAway(x)
	return x.Outcome == scenario.Silent || dropped || bareFailure
}

func responseOwed(trace *scenario.Trace, x *scenario.Exchange) bool {
	undefined := !check.Established(trace, x) || check.ReusesID(trace, x) || reinitialized(trace, x)
	return !undefined && !check.Cancelled(trace, x) && !toolinfo.MaySlowlyWork(trace, x)
}

func reportUnanswered(p *rule.Pass, x *scenario.Exchange) {
	f := p.Reportf(x, "no response", "There was no response to %s, though the server answered later requests.", check.Describe(x))
	f.Titled("A request gets no response")
	if x.Outcome != scenario.Silent {
		f.Message = "The exchange ended without a response to " + check.Describe(x) + "."
	}
	switch {
	case check.UnsafeInteger(x.Sent.ID) || check.UnsafeInteger(x.Sent.Get("params", "_meta", "progressToken")):
		f.Everywhere().At(rule.Low).Titled("A request with an id or token above 2^53 gets no response").Cause = "large id"
		f.Message = "There was no response to a request whose id or progress token is above 2^53, though the server answered later requests."
	case x.Sent.ID == "" || x.Sent.ID == json.Number("0") || strings.HasPrefix(jsonvalue.Text(x.Sent.ID), "-"):
		f.Everywhere().Titled("A request with a zero, negative or empty id gets no response").Cause = "falsy or negative id"
	case x.Method == "":
		f.At(rule.Low).Titled("A request with an empty method gets no response").Cause = "empty method"
	case check.Unportable(x.Sent):
		f.Everywhere().At(rule.Low).Titled("A request that a JSON parser may refuse gets no response").Cause = "unportable JSON"
		f.Message = "There was no response to a request with a number beyond a double, a lone surrogate or a repeated key, though the server answered later requests."
	case !x.Ordinary():
		f.Everywhere().At(rule.Low).Titled("A very large or deep request gets no response").Cause = check.BeyondOrdinary
	case !protocol.Find(p.Trace.Revision, x.Method).ClientSends():
		f.Everywhere().Titled("A request for an unknown method gets no response").Cause = "unknown method"
	}
}

var responseIDMatches = &rule.Rule{
	ID: "jsonrpc.response-id-matches", Level: rule.Must, Severity: rule.Medium, Cite: "basic#responses",
	Title:      "A response has another id than its request",
	Checks:     "A response repeats the id of its request, with the same value and JSON type. An integer above 2^53 that comes back changed is low.",
	Why:        "The client cannot match the response, so the request times out.",
	Fix:        "Copy the id as it arrived, without converting it to a float or a string.",
	Supersedes: []string{"jsonrpc.request-answered"},
	Probe: func(s *rule.Session) {
		for _, id := range []any{0, -1, 1<<31 + 7, "7", "", json.Number("9007199254740991"), json.Number("9007199254740993")} {
			method := check.CheapMethod(s.Revision())
			if probe.IsFalsy(id) && probe.InFirstRevision(s) {
				method = probe.HarmlessMethod(s) // a ping often takes a path of its own
			}
			request := s.NewRequest(method, nil)
			request["id"] = id
			s.Send(request)
		}
	},
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.ResponseKind) {
			x := m.Answers
			if x == nil || x.Reply != m && m.ID != nil && x.Sent != nil && !jsonvalue.Equal(x.Sent.ID, m.ID) {
				if m.ID != nil && (m.Stream == nil || m.Stream.Sent != nil) {
					p.ReportMessagef(m, "unknown id", "A response has an id that no request had.").Everywhere()
				}
				continue
			}
			if !x.IsRequest() || x.Validity > scenario.InvalidParams || !x.Plain || x.Status() >= 400 && m.IsError() {
				continue
			}
			p.Saw()
			if !m.HasID || !jsonvalue.Equal(x.Sent.ID, m.ID) {
				reportChangedID(p, x, m)
			}
		}
	},
}

func reportChangedID(p *rule.Pass, x *scenario.Exchange, m *scenario.Message) {
	f := p.ReportMessagef(m, "changed", "The response to %s has another id than the request.", check.Describe(x)).Everywhere()
	f.Showing("the id came back as " + jsonrpc.Article(jsonvalue.Type(m.ID)) + " of another value")
	switch {
	case check.UnsafeInteger(x.Sent.ID):
		f.At(rule.Low).Titled("An integer id above 2^53 comes back changed").Cause = "large id"
		f.Message, f.Evidence = "The id "+jsonvalue.Text(x.Sent.ID)+" came back as "+jsonvalue.Text(m.ID)+".", rule.Quote(m)
	case m.ID == nil && m.IsError():
		f.Titled("An error leaves out the id of its request").Showing(rule.Quote(m)).Cause = "missing"
		if x.Validity != scenario.Valid || !x.Ordinary() {
			f.At(rule.Low)
		}
	case jsonvalue.Type(x.Sent.ID) != jsonvalue.Type(m.ID):
		f.Showing("the id was " + jsonrpc.Article(jsonvalue.Type(x.Sent.ID)) + ", and came back as " + jsonrpc.Article(jsonvalue.Type(m.ID))).Cause = "type changed"
	}
}

var resultXorError = &rule.Rule{
	ID: "jsonrpc.result-xor-error", Level: rule.Must, Severity: rule.Medium, Cite: "basic#responses",
	Title:  "A response has both result and error, or neither",
	Checks: `A response holds exactly one of result and error; "error": null beside a result counts as both.`,
	Why:    "Strict clients reject the response, and others may take a success for a failure.",
	Fix:    "Leave out the member that does not apply.",
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.ResponseKind) {
			p.Saw()
			if m.Has("result") == m.Has("error") {
				count := map[bool]string{true: "both result and error", false: "neither result nor error"}[m.Has("result")]
				check.LowerIfProvoked(p.ReportMessagef(m, count, "A response has %s.", count).Everywhere())
			}
		}
	},
}

var resultIsObject = &rule.Rule{
	ID: "jsonrpc.result-is-object", Level: rule.Must, Severity: rule.Medium, Cite: "basic#result-responses",
	Title:  "A result is not an object",
	Checks: "The result member is a JSON object: never null, an array or a scalar.",
	Why:    "Clients that validate the envelope reject the response.",
	Fix:    "Return {} where there is nothing to say.",
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.ResponseKind) {
			if !m.Has("result") || m.IsError() {
				continue
			}
			p.Saw()
			if m.Result() == nil {
				check.LowerIfProvoked(p.ReportMessagef(m, "not an object", "The result is %s.", jsonrpc.Article(jsonvalue.Type(m.Get("result")))))
			}
		}
	},
}

var errorObjectShape = &rule.Rule{
	ID: "jsonrpc.error-object-shape", Level: rule.Must, Severity: rule.Medium, Cite: "basic#error-responses",
	Title:      "An error lacks an integer code or a string message",
	Checks:     "The error member is an object with an integer code and a string message.",
	Why:        "Clients cannot parse the response, and hide the real error behind one of their own.",
	Fix:        `Send {"code": <integer>, "message": <string>}, with any detail under data.`,
	Needs:      "an error response",
	Supersedes: []string{"jsonrpc.method-not-found", "jsonrpc.invalid-params", "jsonrpc.invalid-request", "jsonrpc.parse-error"},
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.ResponseKind) {
			if !m.IsError() {
				continue
			}
			p.Saw()
			if _, hasCode := m.Code(); !hasCode || jsonvalue.Type(m.Get("error", "message")) != "string" {
				check.LowerIfProvoked(p.ReportMessagef(m, "ill-shaped", "An error lacks an integer code or a string message.").Everywhere())
			}
		}
	},
}

// mayAnswerLaterRequest says whether what was taken for a notification's response came while a request was
// waiting that never got its own. The server may have lost that request's id.
func mayAnswerLaterRequest(notification *scenario.Exchange) bool {
	waiting := notification.Reply.During
	return notification.Reply.Stream == nil && waiting != nil && waiting.IsRequest() && waiting.Reply == nil
}

var NotificationNoReply = &rule.Rule{
	ID: "jsonrpc.notification-no-reply", Level: rule.Must, Severity: rule.Medium, Cite: "basic#notifications",
	Title:  "A notification is answered",
	Checks: "A notification, known or unknown, draws no response. Over HTTP, an error status with an id-less error is allowed.",
	Why:    "The client has no request to match the response with; some log an error, and some disconnect.",
	Fix:    "Send nothing back for a message without an id, even an unknown or ill-formed one.",
	Probe: func(s *rule.Session) {
		s.Notify("notifications/"+protocol.Absent+"notice", nil)
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if !x.IsNotification() || x.Validity > scenario.InvalidMCP || !x.Plain || x.Batch != nil || len(x.Sent.DuplicateKeys) > 0 {
				continue
			}
			p.Saw()
			switch {
			case x.Reply == nil || mayAnswerLaterRequest(x):
			case x.Status() < 400:
				check.LowerIfProvoked(p.Reportf(x, "answered", "There was a response to a notification: %s.", check.Describe(x)).Everywhere())
			case x.Reply.ID != nil:
				p.Reportf(x, "refused with an id", "The error that refuses a notification has an id, though it may have none.").
					Everywhere().At(rule.Low).Titled("The refusal of a notification has a made-up id")
			}
		}
	},
}
