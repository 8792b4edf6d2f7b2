package render

import (
	"bytes"
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/rules/hosts"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestAServersTextStaysTextInTheDailyCommands(t *testing.T) {
	const hostile = "\x1b[2J<img src=x>[a](http://b)\n::error::c"
	of := func(description string, required ...any) *snapshot.Snapshot {
		input := scenario.Object{"required": append([]any{}, required...)}
		return &snapshot.Snapshot{Name: hostile,
			Tools: []scenario.Object{{"name": hostile, "description": description, "inputSchema": input}}}
	}
	changes := NewChanges(of("plain"), of(hostile, hostile))
	failure := written.Failure{Rule: written.ExpectResponse, Mismatch: written.Mismatch{Message: hostile, Want: "a", Got: hostile}}
	outcome := &written.Outcome{Test: &written.Test{Name: hostile}, Failures: []written.Failure{failure}}
	var junit bytes.Buffer
	if err := TestJUnit(&junit, []*written.Outcome{outcome}, nil); err != nil || xml.Unmarshal(junit.Bytes(), new(any)) != nil {
		t.Errorf("%v in %s", err, &junit)
	}
	answer := &written.Answer{Result: scenario.Object{"content": []any{scenario.Object{"text": hostile}}}}
	for _, text := range []string{changes.Terminal(io.Discard), changes.Markdown(), TestOutcome(io.Discard, outcome),
		NewHosts(of(""), nil, hosts.Zod).Terminal(io.Discard), Answer(answer, nil)} {
		if strings.Contains(text, "\x1b") || strings.Contains(text, "\n::") || !strings.Contains(text, "img") {
			t.Errorf("%q", text)
		}
	}
	if text := changes.Markdown(); strings.Contains(text, "<img") || strings.Contains(text, "[a](") {
		t.Error(text)
	}
}

func TestAnAnswerShowsStructuredContentOnlyIfItAdds(t *testing.T) {
	for structured, want := range map[string]string{
		`{"n":1}`:            "{\"n\":1}\n",
		`{"result":{"n":1}}`: "{\"n\":1}\n",
		`{"n":2}`:            "{\"n\":1}\n\nstructuredContent:\n{\n  \"n\": 2\n}\n",
	} {
		answer := &written.Answer{Text: `{"n":1}`, Result: scenario.Object{"structuredContent": jsonvalue.MustParse(structured),
			"content": []any{scenario.Object{"type": "text", "text": `{"n":1}`}}}}
		if got := Answer(answer, nil); got != want {
			t.Errorf("%s: %q", structured, got)
		}
	}
}
