package state

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// These trials need files, which the lab in memory does not have.

const mark = "zqaaaaaab"

type recording struct {
	scenario.Trace
	kind marks.Kind
}

func record(kind marks.Kind) *recording {
	server := &scenario.Server{}
	server.SetTools([]scenario.Object{{"name": "add"},
		{"name": "read", "annotations": scenario.Object{"readOnlyHint": true}}})
	world := scenario.World{Watched: true, Arguments: []string{"--db=/data/notes.db"}}
	return &recording{scenario.Trace{Revision: "2025-11-25", Server: server, World: world}, kind}
}

func (r *recording) label(role marks.Role) string {
	return marks.Label{Kind: r.kind, Series: "zqaaaaa", Role: role, Notes: []string{mark}}.String()
}

func (r *recording) call(role marks.Role, tool, argument, answer string) *scenario.Exchange {
	params := scenario.Object{"name": tool, "arguments": scenario.Object{"it": argument}}
	result := scenario.Object{"content": []any{scenario.Object{"type": "text", "text": answer}}}
	x := &scenario.Exchange{Step: scenario.Step{Type: scenario.Send, Wait: true, Watch: true, Label: r.label(role)},
		Method: "tools/call", Tool: tool, Plain: true, Outcome: scenario.Answered,
		Sent:  jsonrpc.Parse(jsonvalue.Encode(jsonrpc.NewRequest(1, "tools/call", params))),
		Reply: jsonrpc.Parse(jsonvalue.Encode(jsonrpc.NewResult(1, result)))}
	r.Steps, r.Exchanges = append(r.Steps, x.Step), append(r.Exchanges, x)
	return x
}

func (r *recording) verdict(by *rule.Rule) rule.Severity {
	p := &rule.Pass{Rule: by, Trace: &r.Trace}
	by.Check(p)
	if len(p.Findings) == 0 {
		return ""
	}
	return p.Findings[0].Severity
}

func TestAWriteThatARestartLoses(t *testing.T) {
	for _, each := range []struct {
		file, afterwards string
		want             rule.Severity
	}{
		{"/data/notes.db-journal", "[]", rule.High},
		{"/data/notes.db", mark, ""},
		{"/scratch/x7/work.json", "[]", rule.Info},
		{"/data/server.log", "[]", ""},
	} {
		r := record(marks.Durable)
		r.call(marks.Act, "add", mark, "Added.").Files = []scenario.FileChange{{Path: each.file,
			Operation: scenario.FileCreated}}
		r.call(marks.Before, "read", "", mark)
		r.Steps = append(r.Steps, scenario.Step{Type: scenario.Delay, Label: r.label(marks.Pause)},
			scenario.Step{Type: scenario.Transport, Operation: scenario.Restart})
		r.call(marks.After, "read", "", each.afterwards)
		if got := r.verdict(writeLost); got != each.want {
			t.Errorf("%+v: got %q", each, got)
		}
	}
}

func TestAReadThatTouchesFiles(t *testing.T) {
	for change, want := range map[scenario.FileChange]rule.Severity{
		{Path: "/data/" + mark + ".txt", Operation: scenario.FileCreated}:       rule.High,
		{Path: "/data/" + mark + ".txt", Operation: scenario.FileChanged}:       rule.Info,
		{Path: "/data/" + mark + ".txt.cache", Operation: scenario.FileCreated}: "",
		{Path: "/data/index.json", Operation: scenario.FileChanged}:             "",
	} {
		r := record(marks.Read)
		r.call(marks.Act, "read", mark+".txt", "Empty.").Files = []scenario.FileChange{change}
		if got := r.verdict(readOnlyWrites); got != want {
			t.Errorf("%+v: got %q", change, got)
		}
	}
}

func TestAReadThatWritesUpstream(t *testing.T) {
	for method, want := range map[string]rule.Severity{"DELETE": rule.High, "GET": "", "POST": ""} {
		r := record(marks.Read)
		r.call(marks.Glance, "read", "", "Done.").Upstream = []*scenario.UpstreamCall{{Method: method}}
		if got := r.verdict(readOnlyWrites); got != want {
			t.Errorf("%s: got %q", method, got)
		}
	}
}
