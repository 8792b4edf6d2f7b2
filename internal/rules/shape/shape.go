// Package shape builds the rules that have no logic of their own. Each message is checked once against the protocol's
// description, and each problem goes to the rule with the narrowest claim on it.
package shape

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Also adds shape claims to a rule whose own Check says when its situation came up.
func Also(r *rule.Rule, claimed ...Claim) *rule.Rule {
	own := r.Check
	shape := Rule(r, claimed...).Check
	r.Check = func(p *rule.Pass) {
		before := len(p.Findings)
		shape(p)
		p.Seen = len(p.Findings) > before
		own(p)
	}
	return r
}

// Claim says which problems a rule speaks for: those of a topic, in a method's messages, or both.
// The method "*" stands for any request or notification of the server.
type Claim struct{ Method, Topic string }

const AnyServerMessage = "*"

var claims = map[Claim][]*rule.Rule{}

// Rule gives a rule its Check from its claims. It counts as tested once a message has been seen
// that has a claim's method and gives occasion to check its topic.
func Rule(r *rule.Rule, claimed ...Claim) *rule.Rule {
	for _, c := range claimed {
		claims[c] = append(claims[c], r)
	}
	r.Check = func(p *rule.Pass) {
		for _, checked := range rule.Shared(p, Claim{}, checkShapes) {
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

func (c Claim) metBy(checked checkedMessage) bool {
	return (c.Method == "" || c.Method == checked.method || c.Method == AnyServerMessage && checked.message.Method != "") &&
		(c.Topic == "" || slices.Contains(checked.topics, c.Topic))
}

// Beyond adds to a shaped rule what the protocol's description cannot say.
func Beyond(r *rule.Rule, check func(*rule.Pass)) *rule.Rule {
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
			if check.InRevision(trace, x) {
				add(m, x.Method, protocol.ResultShape(trace.Revision, x), m.Result())
			}
		} else if method := protocol.Find(trace.Revision, m.Method); method != nil && method.From&protocol.Server != 0 && m.Method != "ping" &&
			(m.Concerns == nil || m.Concerns.Validity == scenario.Valid) { // an echo of a bad token is not the server's fault
			add(m, m.Method, method.Params, protocol.ParamsOf(m))
		}
	}
	return all
}

func claimant(trace *scenario.Trace, checked checkedMessage, problem protocol.Problem) *rule.Rule {
	candidates := []Claim{{checked.method, problem.Topic}, {"", problem.Topic}, {checked.method, ""}}
	if checked.message.Method != "" {
		candidates = append(candidates, Claim{Method: AnyServerMessage, Topic: ""})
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
		f.Everywhere().Method = checked.method
		if checked.method == check.ElicitMethod || checked.method == check.SampleMethod {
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

// Result builds the rule for the result of one method.
func Result(id, method, cite string, severity rule.Severity, holds string, topics ...string) *rule.Rule {
	claimed := []Claim{{Method: method}}
	for _, topic := range topics {
		claimed = append(claimed, Claim{Method: method, Topic: topic})
	}
	return Rule(&rule.Rule{
		ID: id, Level: rule.Must, Severity: severity, Cite: cite,
		Title:  "The result of " + method + " has the wrong shape",
		Checks: "The result of " + method + " fits the schema of the revision in force: " + holds + ".",
		Why:    "Clients validate results, and reject the whole response for one wrong member.",
		Fix:    "Correct the member that the finding names. Leave out optional members instead of sending null.",
		Needs:  "a result of " + method,
	}, claimed...)
}
