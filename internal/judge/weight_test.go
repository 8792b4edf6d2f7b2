package judge

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func answeredWith(length int) (*scenario.Trace, *scenario.Message) {
	m := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":{"isError":true,"text":"` + strings.Repeat("x", length) + `"}}`))
	return &scenario.Trace{Revision: "2025-11-25", Server: &scenario.Server{}, Received: []*scenario.Message{m},
		Exchanges: []*scenario.Exchange{{Reply: m}}}, m
}

func TestOnlyAHeavyTraceIsCutDown(t *testing.T) {
	for length, cut := range map[int]bool{10_000: false, 1 << 20: true} {
		trace, m := answeredWith(length)
		Lighten(trace)
		if got := len(m.Text("result", "text")) < length; got != cut || m.Get("result", "isError") != true {
			t.Errorf("%d bytes: cut %v, isError %v", length, got, m.Get("result", "isError"))
		}
	}
}

func TestAFindingKeepsOnlyTheStartOfALongAnswer(t *testing.T) {
	always := &rule.Rule{ID: "test.always", Severity: rule.Low, Check: func(p *rule.Pass) {
		p.Reportf(p.Trace.Exchanges[0], "always", "It answered.")
	}}
	trace, _ := answeredWith(1 << 20)
	if got := len(New([]*rule.Rule{always}, nil).Check(trace)[0].Evidence); got < MaxEvidence || got > 2*keptEvidence {
		t.Errorf("the evidence has %d bytes", got)
	}
}
