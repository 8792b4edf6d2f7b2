package shapes

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestOnlyASuccessUnderLearnedAnswersIsAPrimer(t *testing.T) {
	learned := scenario.Step{Type: scenario.Upstream, Answers: []scenario.UpstreamAnswer{{}}}
	const worked, failed = `{"content":[]}`, `{"content":[],"isError":true}`
	for name, c := range map[string]struct {
		before scenario.Step
		label  string
		result string
		steps  int
	}{
		"a success":          {learned, Label, worked, 3},
		"a failure":          {learned, Label, failed, 0},
		"no learned answers": {scenario.Step{Type: scenario.Upstream}, Label, worked, 0},
		"another kind":       {learned, "other", worked, 0},
	} {
		call := scenario.Step{Type: scenario.Send, Label: c.label}
		reply := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":` + c.result + `}`))
		x := &scenario.Exchange{Step: call, Tool: "look", Outcome: scenario.Answered, Reply: reply}
		got := primer(&scenario.Trace{Steps: []scenario.Step{c.before, call}, Exchanges: []*scenario.Exchange{x}})
		if len(got) != c.steps || got != nil && got[2].Answers != nil {
			t.Errorf("%s: got %+v, want %d steps, of which the last ends the answers", name, got, c.steps)
		}
	}
}
