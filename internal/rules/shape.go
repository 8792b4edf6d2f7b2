package rules

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Shape rules have no logic of their own. Each message is checked once against the protocol's
// description, and each problem goes to the rule with the narrowest claim on it.

// claim says which problems a rule speaks for: those of a topic, in a method's messages, or both.
// The method "*" stands for any request or notification of the server.
type claim struct{ method, topic string }

const anyServerMessage = "*"

var claims = map[claim][]*rule.Rule{}

// shaped gives a rule its Check from its claims. It counts as tested once a message has been seen
// that has a claim's method and gives occasion to check its topic.
func shaped(r *rule.Rule, claimed ...claim) *rule.Rule {
	for _, c := range claimed {
		claims[c] = append(claims[c], r)
	}
	r.Check = func(p *rule.Pass) {
		for _, checked := range rule.Shared(p, claim{}, checkShapes) {
			for _, c := range claimed {
				if c.metBy(checked) {
					p.Saw()
				}
			}
			for _, problem := range checked.problems {
				if claimant(p.Trace, checked, problem) == r {
					reportShape(p, checked, problem)
				}
			}
		}
	}
	return r
}

func (c claim) metBy(checked checkedMessage) bool {
	return (c.method == "" || c.method == checked.method || c.method == anyServerMessage && checked.message.Method != "") &&
		(c.topic == "" || slices.Contains(checked.topics, c.topic))
}

// beyondShape adds to a shaped rule what the protocol's description cannot say.
func beyondShape(r *rule.Rule, check func(*rule.Pass)) *rule.Rule {
	byShape := r.Check
	r.Check = func(p *rule.Pass) {
		byShape(p)
		check(p)
	}
	return r
}

type checkedMessage struct {
	message  *scenario.Message
	method   string
	value    any
	problems []protocol.Problem
	topics   []string
}

func checkShapes(trace *scenario.Trace) (all []checkedMessage) {
	add := func(m *scenario.Message, method string, shape *protocol.Shape, value any) {
		if shape != nil {
			problems, topics := shape.Inspect(trace.Revision, value)
			all = append(all, checkedMessage{m, method, value, problems, topics})
		}
	}
	for _, m := range trace.Received {
		if x := m.Answers; x != nil && x.Reply == m && m.Result() != nil && x.Validity == scenario.Valid && x.IsRequest() && !x.Automatic {
			if inRevision(trace, x) {
				add(m, x.Method, protocol.ResultShape(trace.Revision, x), m.Result())
			}
		} else if method := protocol.Find(trace.Revision, m.Method); method != nil && method.From&protocol.Server != 0 && m.Method != "ping" &&
			(m.Concerns == nil || m.Concerns.Validity == scenario.Valid) { // an echo of a bad token is not the server's fault
			add(m, m.Method, method.Params, protocol.ParamsOf(m))
		}
	}
	return all
}

// inRevision says whether a request belongs to the trace's revision. From 2026-07-28 each names its own.
func inRevision(trace *scenario.Trace, x *scenario.Exchange) bool {
	return !protocol.Modern(trace.Revision) || x.Sent.Text("params", "_meta", protocol.MetaProtocolVersion) == trace.Revision
}

func claimant(trace *scenario.Trace, checked checkedMessage, problem protocol.Problem) *rule.Rule {
	candidates := []claim{{checked.method, problem.Topic}, {"", problem.Topic}, {checked.method, ""}}
	if checked.message.Method != "" {
		candidates = append(candidates, claim{anyServerMessage, ""})
	}
	if problem.Topic == protocol.TopicURI || problem.Topic == protocol.TopicURITemplate {
		candidates = candidates[:2] // a string's format binds only where a rule says so
	}
	for _, c := range candidates {
		for _, r := range claims[c] {
			if r.Applies(trace.Revision, trace.Transport) {
				return r
			}
		}
	}
	return nil
}

func reportShape(p *rule.Pass, checked checkedMessage, problem protocol.Problem) {
	part := "result of"
	if checked.message.Method != "" {
		part = "params of"
	}
	message := "In the " + part + " " + checked.method
	if x := checked.message.Answers; x != nil && x.Tool != "" {
		message = "In the result of " + x.Tool
	}
	if checked.method == "tools/list" && len(problem.Path) > 1 {
		message += " (" + jsonvalue.String(checked.value, "tools", problem.Path[1], "name") + ")"
	}
	f := p.ReportMessagef(checked.message, problem.Place, "%s, %s.", message, problem)
	// The object around the fault shows it better than a whole page does.
	if around := problem.Path[:max(0, len(problem.Path)-1)]; len(around) > 0 {
		f.Showing(jsonvalue.Text(jsonvalue.Get(checked.value, around...)))
	}
	switch {
	case checked.message.Method != "":
		if f.Everywhere().Method = checked.method; checked.method == elicitMethod || checked.method == sampleMethod {
			f.Layer = rule.ServerLayer // a tool writes its own questions
		}
	case problem.Topic == protocol.TopicLaterRevision:
		f.AnyTool().Layer = rule.ServerLayer
	case problem.Topic == "cache-hints":
		f.Everywhere().Cause = problem.Topic
	case problem.Topic == "result-type" || problem.Topic == "ttl" || problem.Topic == "cache-scope" || problem.Topic == "server-info":
		f.Everywhere()
	}
	// Some clients read null for an optional member as absent, so it is not sure to break them.
	if strings.HasPrefix(problem.Text, "is null") && len(problem.Path) > 0 && f.Severity == rule.High && optionalAt(p.Trace, checked, problem) {
		f.At(rule.Medium)
	}
}

// optionalAt says whether the message would be right there if the member were left out.
func optionalAt(trace *scenario.Trace, checked checkedMessage, problem protocol.Problem) bool {
	method := protocol.Find(trace.Revision, checked.method)
	shape := method.Params
	if checked.message.Method == "" {
		shape = method.Result
	}
	for _, left := range shape.Check(trace.Revision, jsonvalue.With(checked.value, problem.Path, jsonvalue.Remove)) {
		if jsonvalue.Pointer(left.Path) == jsonvalue.Pointer(problem.Path) {
			return false
		}
	}
	return true
}

// resultShape builds the rule for the result of one method.
func resultShape(id, method, cite string, severity rule.Severity, holds string, topics ...string) *rule.Rule {
	claimed := []claim{{method: method}}
	for _, topic := range topics {
		claimed = append(claimed, claim{method, topic})
	}
	return shaped(&rule.Rule{
		ID: id, Level: rule.Must, Severity: severity, Cite: cite,
		Title:  "The result of " + method + " has the wrong shape",
		Checks: "The result of " + method + " fits the schema of the revision in force: " + holds + ".",
		Why:    "Clients validate results, and reject the whole response for one wrong member.",
		Fix:    "Correct the member that the finding names. Leave out optional members instead of sending null.",
		Needs:  "a result of " + method,
	}, claimed...)
}

func init() {
	discover := resultShape("lifecycle.discover-result-shape", "server/discover", "server/discover#discoverresult", rule.High, "supportedVersions and capabilities")
	discover.Revisions = modern
	initialize := resultShape("lifecycle.initialize-result", "initialize", "basic/lifecycle#initialization", rule.High, "protocolVersion, capabilities, and serverInfo with a name and a version")
	initialize.Revisions = protocol.Legacy
	register(initialize, discover,
		resultShape("completion.result-shape", "completion/complete", "schema#completeresult", rule.Medium, "completion.values, an array of strings"),
		resultShape("tools.list-result-shape", "tools/list", "schema#listtoolsresult", rule.High, "an array of tools, each with a name and an inputSchema"),
		beyondShape(resultShape("tools.call-result-shape", "tools/call", "schema#calltoolresult", rule.High, "an array of content blocks of known types"), checkRejectedResults),
		resultShape("resources.list-result-shape", "resources/list", "schema#listresourcesresult", rule.Medium, "an array of resources, each with a uri and a name"),
		resultShape("resources.templates-result-shape", "resources/templates/list", "schema#listresourcetemplatesresult", rule.Medium, "an array of templates, each with a name and an RFC 6570 uriTemplate", protocol.TopicURITemplate),
		resultShape("resources.read-result-shape", "resources/read", "schema#readresourceresult", rule.Medium, "an array of contents, each with a uri and a text or a blob"),
		resultShape("prompts.list-result-shape", "prompts/list", "schema#listpromptsresult", rule.Medium, "an array of prompts, each with a name"),
		resultShape("prompts.get-result-shape", "prompts/get", "schema#getpromptresult", rule.Medium, "an array of messages, each with a role and one content block"),
		shaped(&rule.Rule{
			ID: "jsonrpc.server-message-shape", Level: rule.Must, Severity: rule.Medium, Cite: "basic#schema",
			Title:  "A request or notification from the server has the wrong shape",
			Checks: "The params of each known request and notification from the server fit its schema.",
			Why:    "Clients drop the message, or answer it with an error.",
			Fix:    "Correct the member that the finding names.",
			Needs:  "a request or notification from the server",
		}, claim{method: anyServerMessage}))
}
