package tools

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestThatNothingIsThereCanBeTheAnswerOfAReadWithoutHints(t *testing.T) {
	for tool, want := range map[string]rule.Severity{"read_notes": rule.Info, "update_note": rule.Medium} {
		trace := &scenario.Trace{Revision: "2025-11-25", Server: &scenario.Server{}}
		trace.Server.SetTools([]scenario.Object{{"name": tool, "inputSchema": scenario.Object{"type": "object"}}})
		call := func(role marks.Role, answer string) {
			label := marks.Label{Kind: marks.Ghost, Series: "zqaaaaa", Role: role}.String()
			params := scenario.Object{"name": tool, "arguments": scenario.Object{"id": string(role)}}
			result := scenario.Object{"content": []any{scenario.Object{"type": "text", "text": answer}}}
			x := &scenario.Exchange{Step: scenario.Step{Type: scenario.Send, Wait: true, Label: label},
				Method: "tools/call", Tool: tool, Plain: true, Outcome: scenario.Answered,
				Sent:  jsonrpc.Parse(jsonvalue.Encode(jsonrpc.NewRequest(1, "tools/call", params))),
				Reply: jsonrpc.Parse(jsonvalue.Encode(jsonrpc.NewResult(1, result)))}
			trace.Steps, trace.Exchanges = append(trace.Steps, x.Step), append(trace.Exchanges, x)
		}
		call(marks.Control, "Here it is.")
		call(marks.Act, "Note 7 not found")
		p := &rule.Pass{Rule: failureUnmarked, Trace: trace}
		failureUnmarked.Check(p)
		if len(p.Findings) != 1 || p.Findings[0].Severity != want {
			t.Errorf("%s: got %+v, want one finding that is %s", tool, p.Findings, want)
		}
	}
}
