package questions

import (
	"iter"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	abandonedCall = "abandoned-call"
	// sealedStateLength is the least that a signed or encrypted state can take up.
	sealedStateLength = 32
)

var mrtrRules = []*rule.Rule{
	mrtrNoRequests, mrtrMethods, mrtrRequestsOrState, mrtrKeysUnique, mrtrKinds, mrtrDeclaredOnly, mrtrStateBound,
	mrtrRetryNotAssumed, mrtrValidated, mrtrExtraIgnored, mrtrMissingReasked,
}

// ProbeRetries retries a call that asked for input in each way that a client might. Each way starts
// from a call of its own, since a state may be good for one use.
func ProbeRetries(s *rule.Session, params scenario.Object, q question) {
	if !protocol.Modern(s.Revision()) || q.key == "" {
		return
	}
	retry := func(value any, path ...string) {
		x := s.Request("tools/call", params)
		if protocol.KindOf(s.Revision(), x) == protocol.InputRequired {
			s.Request("tools/call", probe.WithMember(s.RetryParams(x, params), value, path...))
		}
	}
	retry(params["name"], "name")
	retry(scenario.Object{"action": "decline"}, "inputResponses", protocol.Absent+"key")
	retry(scenario.Object{}, "inputResponses")
	retry(1, "inputResponses", q.key)
	if other := otherArguments(s.Server().Tool(toolinfo.Name(params)), jsonvalue.Object(params, "arguments")); other != nil && q.Message.Has("result", "requestState") {
		retry(other, "arguments")
	}
	s.Request("tools/call", probe.Declaring(params, scenario.Object{}))
	probe.Controlled(s, func() { s.Request("tools/call", params, rule.Label(abandonedCall)) })
}

// otherArguments changes one text among valid arguments, or returns nil if none can be.
func otherArguments(tool, arguments scenario.Object) scenario.Object {
	for _, name := range jsonvalue.Keys(arguments) {
		if text, isText := arguments[name].(string); isText {
			if other := probe.WithMember(arguments, text+"b", name); toolinfo.CheckArguments(tool, other) == nil {
				return other
			}
		}
	}
	return nil
}

// interrupted yields the correct requests that were answered with input_required.
func interrupted(p *rule.Pass) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if x.Reply != nil && x.Sound() && protocol.KindOf(p.Trace.Revision, x) == protocol.InputRequired && !yield(x) {
				return
			}
		}
	}
}

// retry is an answered request that repeats the one before it, which had asked for input.
type retry struct {
	*scenario.Exchange
	asked *scenario.Exchange
	// missing, malformed and extra count its answers that are so.
	missing, malformed, extra int
	sameCall                  bool
}

type retriesKey struct{}

func retriesOf(p *rule.Pass) []retry {
	return rule.Shared(p, retriesKey{}, func(trace *scenario.Trace) (found []retry) {
		var asked *scenario.Exchange
		for x := range p.Sent() {
			if asked != nil && x.Method == asked.Method && x.Tool == asked.Tool && x.Plain && check.Judgeable(p, x) && x.Validity <= scenario.InvalidParams &&
				(x.Sent.Has("params", "inputResponses") || x.Sent.Has("params", "requestState")) &&
				jsonvalue.Equal(x.Sent.Get("params", "requestState"), asked.Result()["requestState"]) {
				found = append(found, newRetry(asked, x))
			}
			asked = nil
			if x.Sound() && protocol.KindOf(trace.Revision, x) == protocol.InputRequired {
				asked = x
			}
		}
		return found
	})
}

func newRetry(asked, x *scenario.Exchange) retry {
	r := retry{Exchange: x, asked: asked, sameCall: jsonvalue.Equal(toolinfo.Arguments(x.Sent), toolinfo.Arguments(asked.Sent))}
	requests, responses := jsonvalue.Object(asked.Result(), "inputRequests"), jsonvalue.Object(x.Sent.Params(), "inputResponses")
	for key := range requests {
		if response, given := responses[key]; !given {
			r.missing++
		} else if jsonvalue.Object(response) == nil {
			r.malformed++
		}
	}
	r.extra = len(responses) - len(requests) + r.missing
	return r
}

// cleanRetryWorked is the control: the same call, retried with just what was asked, was not refused.
func cleanRetryWorked(p *rule.Pass, like retry) bool {
	return slices.ContainsFunc(retriesOf(p), func(r retry) bool {
		return r.sameCall && r.missing+r.malformed+r.extra == 0 && r.Succeeded() && r.Tool == like.Tool &&
			jsonvalue.Equal(toolinfo.Arguments(r.Sent), toolinfo.Arguments(like.Sent))
	})
}

var mrtrNoRequests = &rule.Rule{
	ID: "mrtr.no-server-requests", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns", Revisions: check.Modern,
	Title:  "The server sends a request of its own",
	Checks: "No message from the server has both a method and an id.",
	Why:    "Clients of this revision do not answer, so the call that waits for the answer never ends.",
	Fix:    "Return an input_required result, and read the answer from the retry's inputResponses.",
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			p.Saw()
			if m.Kind == scenario.RequestKind && !check.SwitchedEra(p.Trace) {
				p.ReportMessagef(m, "request", "The server sent a JSON-RPC request.").Everywhere()
			}
		}
	},
}

var mrtrMethods = &rule.Rule{
	ID: "mrtr.supported-methods-only", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/mrtr#supported-requests", Revisions: check.Modern,
	Title:  "A method that cannot ask for input does so",
	Checks: "Only tools/call, resources/read and prompts/get return input_required.",
	Why:    "Clients do not retry other methods, and read the result as an empty or broken one.",
	Fix:    "Ask for the input when a tool, resource or prompt is used.",
	Probe: func(s *rule.Session) {
		params := probe.Declaring(nil, scenario.Object{"sampling": scenario.Object{"tools": scenario.Object{}}, "elicitation": bothModes()})
		s.Request("server/discover", params)
		for _, listing := range protocol.Listings {
			if s.Server().Declares(listing.Capability) {
				s.Request(listing.Method, params)
			}
		}
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if x.Result() != nil && x.Method != "tools/call" && x.Method != "resources/read" && x.Method != "prompts/get" && !strings.HasPrefix(x.Method, "tasks/") {
				p.Saw()
				if x.Sound() && protocol.KindOf(p.Trace.Revision, x) == protocol.InputRequired {
					p.Reportf(x, "input required", "The result of %s is input_required.", check.Describe(x))
				}
			}
		}
	},
}

var mrtrRequestsOrState = shape.Also(&rule.Rule{
	ID: "mrtr.requests-or-state", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/mrtr#server-requirements-basic-workflow", Revisions: check.Modern,
	Title:  "An input_required result gives the client nothing to go on",
	Checks: "An input_required result has inputRequests, a string as requestState, or both.",
	Why:    "The retry is the same as the first request, so the call loops until the client gives up.",
	Fix:    "Say what is needed in inputRequests, or hand out a requestState.",
	Needs:  "an input_required result",
	Probe: func(s *rule.Session) {
		ProbeAskers(s, func(tool scenario.Object) bool {
			return probe.ElicitationHint.Fits(tool) || probe.SamplingHint.Fits(tool)
		}, probe.MaxHintedTools, ProbeRetries)
	},
	Check: func(p *rule.Pass) {
		for x := range interrupted(p) {
			p.Expect(x.Reply.Has("result", "inputRequests") || x.Reply.Has("result", "requestState"), x, "neither",
				"The input_required result of %s has neither inputRequests nor requestState.", check.Describe(x))
		}
	},
}, shape.Claim{Topic: "request-state"})

var mrtrKeysUnique = &rule.Rule{
	ID: "mrtr.request-keys-unique", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/mrtr#server-requirements-basic-workflow", Revisions: check.Modern,
	Title:  "A key occurs twice in inputRequests",
	Checks: "The JSON text of inputRequests holds each key once.",
	Why:    "The client's parser keeps one of the two, so the other is never answered.",
	Fix:    "Give each request a key of its own.",
	Needs:  "an input_required result with inputRequests",
	Check: func(p *rule.Pass) {
		for q := range Of(p, "") {
			if q.key != "" {
				q.Expect(p, !slices.Contains(q.Message.DuplicateKeys, q.key), "repeated", "A key occurs twice in inputRequests.").Showing(q.key)
			}
		}
	},
}

var mrtrKinds = shape.Also(&rule.Rule{
	ID: "mrtr.request-kinds", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/mrtr#server-requirements-basic-workflow", Revisions: check.Modern,
	Title:  "inputRequests holds something that a client cannot answer",
	Checks: "Each value in inputRequests is an elicitation/create, sampling/createMessage or roots/list request.",
	Why:    "The client cannot build the retry, so the call fails.",
	Fix:    `Write each entry as {"method": ..., "params": ...} with one of the three methods.`,
	Needs:  "an input_required result with inputRequests",
	Check:  sawQuestion("", func(q question) bool { return q.key != "" }),
}, shape.Claim{Topic: "input-requests"})

var mrtrDeclaredOnly = &rule.Rule{
	ID: "mrtr.declared-capabilities-only", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/mrtr#server-requirements-basic-workflow", Revisions: check.Modern,
	Title:      "The server asks for input that the client cannot give",
	Checks:     "inputRequests asks only for kinds of input that the request's clientCapabilities declare.",
	Why:        "The client has no way to answer, and cannot tell its user what is missing.",
	Fix:        "Check the request's capabilities first, and do without the input or fail with -32021.",
	Needs:      "an input_required result with inputRequests",
	Supersedes: []string{"lifecycle.undeclared-capability-unused", "lifecycle.missing-capability-error"},
	Check: func(p *rule.Pass) {
		for q := range Of(p, "") {
			if q.key != "" && q.Client != nil && (q.Method == check.ElicitMethod || q.Method == check.SampleMethod || q.Method == check.RootsMethod) {
				q.Expect(p, answer.Declared(q.Client, q.Method), "undeclared", "The server asked for %s, which the request did not declare.", q.Method)
			}
		}
	},
}

var mrtrStateBound = &rule.Rule{
	ID: "mrtr.state-bound", Level: rule.Should, Severity: rule.Info, Cite: "basic/patterns/mrtr#server-requirements-basic-workflow", Revisions: check.Modern,
	Title:  "A requestState is accepted for other arguments",
	Checks: "A requestState that is long enough to be protected does not complete a call with other arguments. This is advice: it is harmless where the state grants nothing.",
	Why:    "What a user approved for one call can be replayed for another.",
	Fix:    "Put a digest of the method and arguments into the protected state, and compare it on the retry.",
	Needs:  "a tool with a text argument that hands out a protected requestState",
	Check: func(p *rule.Pass) {
		for _, r := range retriesOf(p) {
			if !r.sameCall && len(r.Sent.Text("params", "requestState")) >= sealedStateLength && toolinfo.ValidCall(p.Trace.Server, r.Exchange) {
				p.Expect(!r.Succeeded() || protocol.KindOf(p.Trace.Revision, r.Exchange) == protocol.InputRequired, r.Exchange,
					"accepted", "%s accepted the requestState of a call with other arguments.", r.Tool)
			}
		}
	},
}

var mrtrRetryNotAssumed = &rule.Rule{
	ID: "mrtr.retry-not-assumed", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/mrtr#server-requirements-basic-workflow", Revisions: check.Modern,
	Title:  "The server depends on being retried",
	Checks: "After an input_required result that is never followed up, the server answers as before.",
	Why:    "A user who closes a dialog leaves the server stuck.",
	Fix:    "Hold no lock or turn between the result and the retry; put what is needed into requestState.",
	Needs:  "an input_required result",
	Check: func(p *rule.Pass) {
		for x := range interrupted(p) {
			if x.Step.Label == abandonedCall {
				check.Tolerated(p, x, "an input_required result that was not followed up")
			}
		}
	},
}

var mrtrValidated = &rule.Rule{
	ID: "mrtr.responses-validated", Level: rule.Should, Severity: rule.Low, Cite: "basic/patterns/mrtr#error-handling", Revisions: check.Modern,
	Title:      "A malformed input response is accepted",
	Checks:     "A retry whose answer is not even an object fails, or is asked again.",
	Why:        "The tool goes on with input that the user never gave.",
	Fix:        "Validate inputResponses, and answer a malformed one with -32602.",
	Needs:      "an input_required result with inputRequests",
	Supersedes: []string{"accepted-malformed.success-response", "jsonrpc.invalid-params"},
	Check: func(p *rule.Pass) {
		for _, r := range retriesOf(p) {
			if r.malformed > 0 {
				p.Expect(!r.Succeeded() || protocol.KindOf(p.Trace.Revision, r.Exchange) == protocol.InputRequired, r.Exchange,
					"accepted", "A retry succeeded although one of its inputResponses is not an object.").AnyTool()
			}
		}
	},
}

var mrtrExtraIgnored = &rule.Rule{
	ID: "mrtr.extra-responses-ignored", Level: rule.Should, Severity: rule.Low, Cite: "basic/patterns/mrtr#error-handling", Revisions: check.Modern,
	Title:  "An extra input response fails the call",
	Checks: "A retry that works also works with one more well-formed entry in inputResponses.",
	Why:    "Clients that carry answers over from an earlier round are refused.",
	Fix:    "Read the keys that were asked for, and ignore the rest.",
	Needs:  "a call that succeeds after input_required",
	Check: func(p *rule.Pass) {
		for _, r := range retriesOf(p) {
			if r.extra > 0 && r.missing == 0 && r.sameCall && r.Sound() && cleanRetryWorked(p, r) {
				p.Expect(r.Succeeded(), r.Exchange, "refused", "A retry fails once inputResponses has an entry that was not asked for.").AnyTool()
			}
		}
	},
}

var mrtrMissingReasked = &rule.Rule{
	ID: "mrtr.missing-responses-reasked", Level: rule.Should, Severity: rule.Low, Cite: "basic/patterns/mrtr#error-handling", Revisions: check.Modern,
	Title:  "A missing input response fails the call",
	Checks: "A retry that lacks an answer is asked again, or succeeds without it.",
	Why:    "A client that could answer only a part loses the whole call.",
	Fix:    "Return input_required again with the requests that are still open.",
	Needs:  "a call that succeeds after input_required",
	Check: func(p *rule.Pass) {
		for _, r := range retriesOf(p) {
			if r.missing > 0 && r.sameCall && r.Sound() && cleanRetryWorked(p, r) {
				p.Expect(r.Succeeded(), r.Exchange, "refused", "A retry without the answer fails instead of being asked again.")
			}
		}
	},
}
