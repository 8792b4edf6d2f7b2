package questions

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// question is something that a server asks of its client, whichever way it travels: as a request,
// among inputRequests, or in a -32042 error.
type question struct {
	Method string
	Params scenario.Object
	// message carried it, under key if it is one of inputRequests.
	Message *scenario.Message
	key     string
	// client holds the capabilities in force, or is nil if they cannot be told.
	Client scenario.Object
}

type questionsKey struct{}

// Of yields the questions of one method, or with "" of all.
func Of(p *rule.Pass, method string) iter.Seq[question] {
	return func(yield func(question) bool) {
		for _, q := range rule.Shared(p, questionsKey{}, Find) {
			if (method == "" || q.Method == method) && !yield(q) {
				return
			}
		}
	}
}

func Find(trace *scenario.Trace) (found []question) {
	for _, m := range trace.Received {
		switch x := m.Answers; {
		case m.Kind == scenario.RequestKind:
			found = append(found, question{Method: m.Method, Params: m.Params(), Message: m, Client: handshakeCapabilities(trace, m)})
		case x == nil || !x.IsRequest():
		case protocol.Modern(trace.Revision) && m.Has("result", "inputRequests"):
			requests, client := jsonvalue.Object(m.Result(), "inputRequests"), RequestCapabilities(x)
			if !x.Sound() || x.Method == "tasks/get" { // a task answers to the request that created it
				client = nil
			}
			for _, key := range jsonvalue.Keys(requests) {
				found = append(found, question{jsonvalue.String(requests[key], "method"), jsonvalue.Object(requests[key], "params"), m, key, client})
			}
		case trace.Revision == protocol.Nov2025 && m.HasCode(jsonrpc.URLElicitation):
			for _, params := range jsonvalue.Array(m.Get("error", "data", "elicitations")) {
				found = append(found, question{Method: check.ElicitMethod, Params: jsonvalue.Object(params), Message: m})
			}
		}
	}
	return found
}

func RequestCapabilities(x *scenario.Exchange) scenario.Object {
	return jsonvalue.Object(x.Sent.Params(), "_meta", protocol.MetaClientCapabilities)
}

// handshakeCapabilities returns what the client declared on a message's connection. It is nil
// after a second initialize, whose effect is undefined.
func handshakeCapabilities(trace *scenario.Trace, m *scenario.Message) scenario.Object {
	if m.During == nil || len(trace.Exchanges) == 0 || protocol.Modern(trace.Revision) {
		return nil
	}
	var declared scenario.Object
	if trace.Exchanges[len(trace.Exchanges)-1].Connection == m.During.Connection {
		declared = trace.Client
	}
	for _, x := range trace.Exchanges {
		if x.Method == "initialize" && x.Connection == m.During.Connection {
			if !x.Step.Opening {
				return nil
			}
			declared = jsonvalue.Object(x.Sent.Params(), "capabilities")
		}
	}
	return declared
}

// Expect is Pass.Expect for a question.
func (q question) Expect(p *rule.Pass, ok bool, cause, format string, args ...any) *rule.Finding {
	p.Saw()
	if ok {
		return &rule.Finding{}
	}
	return p.ReportMessagef(q.Message, cause, format, args...).Showing(jsonvalue.Text(q.Params))
}

// ResponseTo returns the exchange in which the client answered a request of the server, or nil.
func ResponseTo(trace *scenario.Trace, request *scenario.Message) *scenario.Exchange {
	for _, x := range trace.Exchanges {
		if x.Sent != nil && x.Sent.Kind == scenario.ResponseKind && x.After >= request.Order && jsonvalue.Equal(x.Sent.ID, request.ID) {
			return x
		}
	}
	return nil
}

// sawQuestion is the Check of a shape rule for one method's questions.
func sawQuestion(method string, fits func(question) bool) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for q := range Of(p, method) {
			if fits == nil || fits(q) {
				p.Saw()
			}
		}
	}
}

// wrongValue marks an answer of the wrong type, so that its use shows in a result.
const wrongValue = "731946"

var complaintHint = probe.NewHint(`valid|expected|must be|wrong|malformed|error|fail`)

// usedWrongValue says whether a call succeeded and repeats the marked value, other than to complain of it.
func usedWrongValue(trace *scenario.Trace, x *scenario.Exchange) bool {
	text := toolinfo.ResultText(x.Result())
	return x.Succeeded() && protocol.KindOf(trace.Revision, x) == protocol.Complete &&
		strings.Contains(text, wrongValue) && !complaintHint().MatchString(text)
}

// interview calls a tool, and returns the first thing that it asks, if it asks anything.
func interview(s *rule.Session, params scenario.Object) (q question, asked bool) {
	x := probe.CallWatching(s, params, probe.AsMinimalCall)
	for _, q := range Find(s.Trace()) {
		if x.Reply != nil && q.Message.Order > x.After && (q.Method == check.ElicitMethod || q.Method == check.SampleMethod) {
			return q, true
		}
	}
	return question{}, false
}

// callAnswering calls a tool, and gives this result to questions of one method.
func callAnswering(s *rule.Session, params scenario.Object, method string, result any, label string) {
	if !protocol.Modern(s.Revision()) {
		s.Answer(scenario.Policy{method: {Result: jsonvalue.Encode(result)}})
		s.Request("tools/call", params, rule.Label(label))
		s.Answer(nil)
		return
	}
	x := s.Request("tools/call", params)
	retry, asked := s.RetryParams(x, params), false
	for key, request := range jsonvalue.Object(x.Result(), "inputRequests") {
		if jsonvalue.String(request, "method") == method {
			retry, asked = probe.WithMember(retry, result, "inputResponses", key), true
		}
	}
	if asked {
		s.Request("tools/call", retry, rule.Label(label))
	}
}

// ProbeAskers interviews the tools that fit, and follows up on the first two that ask something.
func ProbeAskers(s *rule.Session, fits func(scenario.Object) bool, most int, followUps ...func(*rule.Session, scenario.Object, question)) {
	askers := 0
	for _, params := range probe.BriefCalls(s, most, fits) {
		q, asked := interview(s, params)
		if asked && askers < 2 {
			askers++
			for _, followUp := range followUps {
				followUp(s, params, q)
			}
		}
		if slices.ContainsFunc(s.Trace().Exchanges, func(x *scenario.Exchange) bool { return x.Tool != "" && x.Outcome == scenario.Silent }) {
			return // one timeout is enough
		}
	}
}

// DeclareAndRelist reconnects with other capabilities, for which a server may have other tools. It
// returns a test for the tools that were not there before.
func DeclareAndRelist(s *rule.Session, capabilities scenario.Object) (isNew func(scenario.Object) bool) {
	before := s.Server()
	s.Declare(capabilities)
	if before.Declares("tools") {
		s.Fence()
		s.Pages("tools/list")
	}
	return func(tool scenario.Object) bool { return before.Tool(toolinfo.Name(tool)) == nil }
}

// probeOwnTokens keeps two questions open at once, if the server gives them progress tokens.
func probeOwnTokens(s *rule.Session, params scenario.Object, q question) {
	if q.Message.Kind != scenario.RequestKind || check.ProgressToken(q.Message) == nil || !probe.NewestOfEra(s) {
		return
	}
	s.Answer(scenario.Policy{q.Method: {Ignore: true}})
	for range 2 {
		s.AwaitMessage(q.Method, s.Request("tools/call", params, rule.NoWait), time.Second)
	}
	s.Answer(nil)
	s.Fence()
}
