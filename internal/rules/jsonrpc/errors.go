package jsonrpc

import (
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var errorRules = []*rule.Rule{
	methodNotFound, parseError, invalidRequest, invalidParams, acceptedMalformed,
}

var methodNotFound = &rule.Rule{
	ID: "jsonrpc.method-not-found", Level: rule.Must, Severity: rule.Low, Cite: "basic#messages",
	Title:      "An unknown method does not get -32601",
	Checks:     "A request for a method that does not exist fails with -32601.",
	Why:        "Clients use the code to tell an unsupported feature from a failure, and to detect the protocol's era.",
	Fix:        "Answer methods that have no handler with error -32601.",
	Supersedes: []string{"tasks.ext-result-method-gone"},
	Probe:      func(s *rule.Session) { s.Request(protocol.Absent+"method", nil) },
	Check: func(p *rule.Pass) {
		for x := range p.Answered(protocol.Absent + "method") {
			if check.Judgeable(p, x) {
				p.Expect(x.Reply.HasCode(jsonrpc.MethodNotFound), x, "wrong code", "An unknown method gets %s, not -32601.", check.CodeOf(x.Reply))
			}
		}
	},
}

var parseError = &rule.Rule{
	ID: "jsonrpc.parse-error", Level: rule.Must, Severity: rule.Low, Cite: "basic#messages",
	Title:  "Text that is not JSON does not get -32700",
	Checks: "If the server answers unparsable text with a JSON-RPC error, its code is -32700. Silence, or a bare HTTP 4xx, is accepted.",
	Why:    "The code tells a client's author that the fault is in the framing, not in the call.",
	Fix:    "Use -32700 when the JSON parser fails.",
	Needs:  "a JSON-RPC error in answer to text that is not JSON",
	Probe:  func(s *rule.Session) { s.SendRaw([]byte("this is not JSON\n")) },
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if x.Sent != nil && x.Sent.Kind == scenario.NotJSON && !jsonrpc.TooDeep(x.Sent) && x.Reply.IsError() && check.Judgeable(p, x) && !startsLikeJSON(x.Sent.Raw) {
				p.Expect(x.Reply.HasCode(jsonrpc.ParseError), x, "wrong code", "Text that is not JSON gets %s, not -32700.", check.CodeOf(x.Reply))
			}
		}
	},
}

// startsLikeJSON spares texts that a lenient parser reads, in whole or in part, and then rejects for another reason.
func startsLikeJSON(raw []byte) bool {
	return len(raw) == 0 || raw[0] < 'a' || raw[0] > 'z'
}

var invalidRequest = &rule.Rule{
	ID: "jsonrpc.invalid-request", Level: rule.Must, Severity: rule.Low, Cite: "basic#messages",
	Title:  "An invalid request does not get -32600",
	Checks: "JSON that is no valid request, but has a readable id, is answered; an error for it has code -32600; and one whose method is no string gets no result. A bare HTTP 400 is accepted.",
	Why:    "A client with a bug waits for a timeout, or is sent looking for the wrong fault.",
	Fix:    "When a message fails validation, answer with error -32600 and the message's id.",
	Probe: func(s *rule.Session) {
		request := s.NewRequest(check.CheapMethod(s.Revision()), nil)
		request["method"] = 1
		s.Send(request)
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if !x.IsRequest() || x.Validity == scenario.Valid || !x.Plain || x.Batch != nil || !jsonrpc.PlainID(x.Sent.ID) ||
				len(x.Sent.DuplicateKeys) > 0 || !check.Established(p.Trace, x) {
				continue
			}
			judgeInvalidRequest(p, x)
		}
	},
}

func judgeInvalidRequest(p *rule.Pass, x *scenario.Exchange) {
	if x.Outcome == scenario.Silent {
		p.Reportf(x, "no response", "There was no response to %s, though its id was readable.", check.Describe(x)).
			Everywhere().Titled("An invalid request gets no response")
		return
	}
	code, _ := x.Reply.Code()
	namesNoMethod := jsonvalue.Type(x.Sent.Get("method")) != "string"
	unstructuredParams := x.Sent.Has("params") && x.Sent.Params() == nil
	switch {
	case x.Validity != scenario.InvalidRequest:
	case x.Reply == nil && x.Status() == http.StatusBadRequest:
		p.Saw()
	case !check.Judgeable(p, x):
	case x.Reply.IsError():
		fitting := code == jsonrpc.InvalidParams && unstructuredParams || code == jsonrpc.MethodNotFound && namesNoMethod
		p.Expect(code == jsonrpc.InvalidRequest || fitting, x, "wrong code", "The answer to %s is %d, not -32600.", check.Describe(x), code).Everywhere()
	case namesNoMethod: // a server may overlook other flaws, and still know what is asked
		p.Reportf(x, "accepted", "There was a result for %s.", check.Describe(x)).Everywhere().Titled("A request without a method's name succeeds")
	}
}

var invalidParams = &rule.Rule{
	ID: "jsonrpc.invalid-params", Level: rule.Must, Severity: rule.Low, Cite: "basic#messages",
	Title:  "Params that do not fit the method do not get -32602",
	Checks: "An error for ill-shaped params has code -32602. Where params are missing altogether, -32600 is accepted too.",
	Why:    "-32603 tells the client that the server broke, so it may retry a request that can never work.",
	Fix:    "Validate params before the handler runs, and map a failure to -32602.",
	Needs:  "an error in answer to ill-shaped params",
	Probe: func(s *rule.Session) {
		if s.Server().Declares("tools") {
			s.Request("tools/call", scenario.Object{"arguments": scenario.Object{}})
		}
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if x.Validity != scenario.InvalidParams || !x.IsRequest() || !x.Reply.IsError() || !check.Judgeable(p, x) {
				continue
			}
			method := protocol.Find(p.Trace.Revision, x.Method)
			// Other faults may be found first, and have codes of their own.
			switch code, _ := x.Reply.Code(); {
			case !method.ClientSends() || method.Capability != nil && !p.Trace.Server.Declares(method.Capability...):
			case code == jsonrpc.MethodNotFound || code == jsonrpc.ResourceNotFound || code == jsonrpc.UnsupportedVersion || code == jsonrpc.MissingCapability:
			case protocol.Modern(p.Trace.Revision) && x.Sent.Text("params", "_meta", protocol.MetaProtocolVersion) == "":
			case !firstProblemIsOfType(method, p.Trace.Revision, x.Sent):
			default:
				p.Expect(code == jsonrpc.InvalidParams || code == jsonrpc.InvalidRequest && !x.Sent.Has("params"), x, "wrong code",
					"The answer to %s is %d, not -32602.", check.Describe(x), code).Everywhere()
			}
		}
	},
}

// firstProblemIsOfType spares params that are wrong only in a string's format, or in _meta, which
// a server need not check before its handler fails for reasons of its own.
func firstProblemIsOfType(method *protocol.Method, revision string, m *scenario.Message) bool {
	problems := method.CheckParams(revision, m)
	return len(problems) > 0 && problems[0].Topic == "" && len(problems[0].Path) == 1 && problems[0].Path[0] != "_meta" &&
		(m.Get("params", problems[0].Path[0]) != nil || problems[0].Text == "is missing")
}

var acceptedMalformed = &rule.Rule{
	ID: "accepted-malformed.success-response", Level: rule.Practice, Severity: rule.Info, Cite: "basic#requests",
	Title:  "A malformed request succeeds",
	Checks: `A request whose jsonrpc member is missing or wrong gets no result.`,
	Why:    "A lenient server hides a client's bug until that client meets a strict one.",
	Fix:    `Refuse messages whose jsonrpc member is not "2.0" with error -32600.`,
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			over := x.Outcome == scenario.Silent || x.Outcome == scenario.Answered && !check.TurnedAway(x)
			if over && x.IsRequest() && x.Batch == nil && x.Sent.Get("jsonrpc") != "2.0" {
				p.Expect(x.Result() == nil, x, "accepted", "There was a result for %s.", check.Describe(x)).Everywhere()
			}
		}
	},
}
