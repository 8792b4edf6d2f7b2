package fuzz

import (
	"encoding/json"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	sampling    = "sampling/createMessage"
	elicitation = "elicitation/create"
)

var oddAnswers = map[string][]string{
	sampling: {`{}`, `{"role":"assistant","model":"m","content":[]}`, `{"role":"assistant","model":"m","content":null}`,
		`{"role":"user","model":"","content":{"type":"text","text":""}}`, `{"role":"assistant","model":"m","content":{"type":"text"}}`,
		`{"role":"assistant","model":"m","content":{"type":"image","data":"!","mimeType":"image/png"}}`,
		`{"role":"assistant","model":"m","content":{"type":"image","data":"","mimeType":"image/png"}}`},
	elicitation: {`{}`, `{"action":"accept"}`, `{"action":"accept","content":{}}`, `{"action":"accept","content":null}`,
		`{"action":"decline"}`, `{"action":"cancel"}`, `{"action":"maybe"}`, `{"action":"decline","content":{"shakedown":1}}`},
}

// hostileResult spoils the cooperative answer to a question: the form's content, or the sampled text.
func hostileResult(question scenario.Object, c extend.Choices) any {
	method := jsonvalue.String(question, "method")
	result := any(answer.Cooperative(method, jsonvalue.Object(question, "params")))
	form := jsonvalue.Object(question, "params", "requestedSchema")
	switch {
	case c.Intn(2) == 0:
	case method == sampling:
		return jsonvalue.With(result, []string{"content", "text"}, generate.HostileText(c))
	case form != nil:
		schema := generate.For(form)
		content := schema.Draw(c)
		if slot, attack, found := drawAttack(schema.Slots(content), true, c); found && !attack.Costly {
			return jsonvalue.With(result, []string{"content"}, jsonvalue.With(content, slot.Path, attack.Value))
		}
	}
	return json.RawMessage(generate.Pick(c, oddAnswers[method]))
}

// hostileAnswer calls a tool that asks the client something, and answers badly.
func (x *explorer) hostileAnswer(t *tool, c extend.Choices) extend.Case {
	question, params := generate.Pick(c, t.questions), x.params(t, c)
	return x.newCase(t, "hostile answer", extend.Aggressive, func(e *episode) {
		s, result := e.session, hostileResult(question, c)
		if !protocol.Modern(s.Revision()) {
			response := scenario.Response{Result: jsonvalue.Encode(result)}
			if c.Intn(6) == 5 {
				response = scenario.Response{Error: json.RawMessage(`{"code":-1,"message":"The user refused"}`)}
			}
			s.Answer(scenario.Policy{jsonvalue.String(question, "method"): response})
			s.Request("tools/call", params)
			return
		}
		if asked := s.Request("tools/call", params); protocol.KindOf(s.Revision(), asked) == protocol.InputRequired {
			retry, responses := s.RetryParams(asked, params), scenario.Object{}
			for key := range jsonvalue.Object(asked.Result(), "inputRequests") {
				responses[key] = result
			}
			retry["inputResponses"] = responses
			s.Request("tools/call", retry)
		}
	})
}

// hostileRoots offers one bad list of roots after another. Every root lies in the scratch folder.
func hostileRoots() extend.Case {
	root := "file://" + scenario.Placeholder(scenario.VarRoots)
	return extend.Case{Class: "hostile roots", Phase: extend.Aggressive, Type: "RootsListChangedNotification", Play: func(s *rule.Session) {
		s.Declare(scenario.Object{"roots": scenario.Object{"listChanged": true}})
		for _, roots := range []string{`[]`, `null`, `[{}]`, `[{"uri":1}]`, `[{"uri":"ROOT/missing"}]`, `[{"uri":"ROOT/a%00b%zz"}]`,
			`[{"uri":"ROOT/a\u0000b","name":null}]`, `[{"uri":"ROOT"},{"uri":"ROOT/a/.."}]`, `[{"uri":"ROOT/` + strings.Repeat("a", 5000) + `"}]`} {
			s.Answer(scenario.Policy{"roots/list": {Result: json.RawMessage(`{"roots":` + strings.ReplaceAll(roots, "ROOT", root) + `}`)}})
			s.Notify("notifications/roots/list_changed", nil)
			s.Fence()
		}
	}}
}
