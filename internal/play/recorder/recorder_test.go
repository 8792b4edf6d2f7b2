package recorder

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Each transcript marks with * the frame that its last response must be placed at.
func TestResponsesArePlaced(t *testing.T) {
	const idless = `<"id":null,"error":{"code":-32600,"message":""}`
	for name, transcript := range map[string][]string{
		"out of order":              {`*"id":1,"method":"ping"`, `>"id":2,"method":"ping"`, `<"id":2,"result":{}`, `<"id":1,"result":{}`},
		"rounded id":                {`*"id":9007199254740993,"method":"ping"`, `>"id":2,"method":"ping"`, `<"id":9007199254740992,"result":{}`},
		"truncated to an older id":  {`>"id":1,"method":"ping"`, `<"id":1,"result":{}`, `*"id":1.5,"method":"ping"`, `<"id":1,"result":{}`},
		"answered notification":     {`*"method":"notifications/initialized"`, `>"id":2,"method":"tools/list"`, idless},
		"second error for one line": {`*"id":true,"method":"ping"`, idless, `>"id":2,"method":"ping"`, idless},
		"id left out":               {`>"method":"a"`, `>"id":1,"method":"ping"`, `<"id":1,"result":{}`, `*"id":2,"method":"ping"`, idless},
	} {
		var r Recorder
		r.Begin(&scenario.Trace{Revision: "2025-11-25", Server: &scenario.Server{}})
		var want *scenario.Exchange
		var m *scenario.Message
		for _, line := range transcript {
			if m = jsonrpc.Parse([]byte(`{"jsonrpc":"2.0",` + line[1:] + `}`)); line[0] == '<' {
				r.Received(m, nil)
			} else if x := r.Sent(scenario.Step{Type: scenario.Send}, m, false); strings.HasPrefix(line, "*") {
				want = x
			}
		}
		if m.Answers != want {
			t.Errorf("%s: placed at %+v", name, m.Answers)
		}
	}
}

func TestLateResponseWithARoundedIDFindsItsEarlierTrace(t *testing.T) {
	var r Recorder
	parse := func(members string) *scenario.Message {
		return jsonrpc.Parse([]byte(`{"jsonrpc":"2.0",` + members + `}`))
	}
	r.Begin(&scenario.Trace{Revision: "2025-11-25", Server: &scenario.Server{}})
	late := r.Sent(scenario.Step{Type: scenario.Send}, parse(`"id":9007199254740993,"method":"ping"`), false)
	r.Hold(late)
	r.Begin(&scenario.Trace{Revision: "2025-11-25", Server: &scenario.Server{}})
	innocent := r.Sent(scenario.Step{Type: scenario.Send}, parse(`"id":2,"method":"ping"`), false)
	if r.Received(parse(`"id":9007199254740992,"result":{}`), nil); late.Reply == nil || innocent.Reply != nil {
		t.Error("the response was placed at the next case's request")
	}
}

func TestOldLongRepliesAreLetGoButTheirIDsStayAnswered(t *testing.T) {
	var r Recorder
	r.Begin(&scenario.Trace{Revision: "2025-11-25", Server: &scenario.Server{}})
	answer := func(id int) *scenario.Message {
		m := jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"a":%q}}`, id, strings.Repeat("x", mostBulk/3)))
		r.Received(m, nil)
		return m
	}
	for id := range 4 {
		r.Sent(scenario.Step{Type: scenario.Send}, jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id)), false)
		answer(id)
	}
	for id, x := range r.Trace.Exchanges {
		if kept := r.Request(x.Sent.ID).Reply.Has("result", "a"); kept != (id >= 2) || !x.Reply.Has("result", "a") {
			t.Errorf("reply %d: kept %v, or lost from its trace", id, kept)
		}
	}
	if again := answer(0); again.Answers == nil || again.Answers.Reply == again {
		t.Error("a second response to an old id is not known as such")
	}
}
