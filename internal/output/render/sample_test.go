package render

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	newest = "2025-11-25"
	older  = "2025-06-18"
	// hostile is what no format may pass on as it is.
	hostile = "<b>[a](http://a.invalid)\x1b[2J|\n::error::"
)

func sampleRules() []*rule.Rule {
	return []*rule.Rule{
		{ID: "crash.process-exit", Level: rule.Practice, Severity: rule.High, Title: "The server crashes", Traits: rule.Security,
			Checks: "The process stays up.", Why: "Every client loses it.", Fix: "Catch the error."},
		{ID: "jsonrpc.method-not-found", Level: rule.Must, Severity: rule.Low, Title: "A wrong code", Cite: "basic#responses",
			Checks: "An unknown method gets -32601.", Fix: "Use -32601."},
		{ID: "ping.answered", Level: rule.Must, Severity: rule.Medium, Title: "A ping gets no answer", Cite: "basic/utilities/ping"},
	}
}

func send(text string) scenario.Step {
	return scenario.Step{Type: scenario.Send, Wait: true, Message: []byte(`{"jsonrpc":"2.0","id":1,` + text + `}`)}
}

func sampleFinding(id, ruleID string, severity rule.Severity, title string, steps ...scenario.Step) *rule.Finding {
	return &rule.Finding{ID: id, RuleID: ruleID, Severity: severity, Title: title, Message: "What happened.", Revision: newest,
		Layer: rule.ProtocolLayer, Occurrences: 1, Reproducer: "reproducers/" + id + ".repro.json",
		Scenario: &scenario.Scenario{Revision: newest, Steps: steps}}
}

func sampleFindings() []*rule.Finding {
	opening := send(`"method":"initialize"`)
	opening.Opening = true
	create := send(`"method":"tools/call","params":{"name":"create_note","arguments":{"body":""}}`)
	create.Name = "made"
	get := send(`"method":"tools/call","params":{"name":"get_note","arguments":{"id":"‹id›"}}`)
	get.Refs = []scenario.Reference{{Name: "id", Step: "made", Pointer: "/result/structuredContent/note_id"}}
	crash := sampleFinding("aaaaaaaaaaaa", "crash.process-exit", rule.High, "get_note crashes the server", opening, create, get)
	crash.InTool("get_note").Showing("exit status 1: " + hostile)
	batch := sampleFinding("ffffffffffff", "jsonrpc.batch", rule.Low, "A batch is dropped")
	batch.SDK = "TypeScript"
	return []*rule.Finding{
		crash,
		sampleFinding("bbbbbbbbbbbb", "jsonrpc.method-not-found", rule.Low, "A wrong code", send(`"method":"nothing"`)),
		sampleFinding("cccccccccccc", "house.rule", rule.Medium, "A plugin objects", scenario.Step{Type: scenario.SendRaw, Bytes: []byte("{\n")}),
		batch,
	}
}

// sampleReport has something in every section.
func sampleReport() *report.Report {
	everywhere := func(status report.Status) map[string]report.Status {
		return map[string]report.Status{newest: status, older: status}
	}
	flaky := sampleFinding("dddddddddddd", "ping.answered", rule.Medium, "A ping gets no answer", send(`"method":"ping"`))
	return &report.Report{
		Version: "1.0.0", Seed: 7, Target: "node notes.js", Transport: "stdio", Revisions: []string{newest, older}, FailOn: rule.High,
		Server: &scenario.Server{Name: "notes", Version: "1.4.0", Revision: newest,
			Tools: []scenario.Object{{"name": "create_note"}, {"name": "get_note"}, {"name": "wipe"}}},
		Findings: sampleFindings(), Unconfirmed: []report.Unconfirmed{{Finding: flaky, Reproduced: 1, Attempts: 3}},
		Rules: []report.RuleOutcome{
			{ID: "crash.process-exit", Status: report.Failed, Revisions: everywhere(report.Failed)},
			{ID: "jsonrpc.version-field", Status: report.Passed, Revisions: everywhere(report.Passed)},
			{ID: "tasks.get", Status: report.NotTested, Reason: "no tasks", Revisions: everywhere(report.NotTested)},
		},
		NotTested: []report.Gap{{Tool: true, Subject: "wipe", Reason: "marked destructive", Flag: "--allow-tool wipe", Sandbox: true}},
		Tools: []report.Statistics{
			{Name: "create_note", Phase: "realistic", Runs: 4, Successes: 4, Latency: report.Histogram{8: 4}},
			{Name: "get_note", Phase: "realistic", Runs: 4, Successes: 2, Refusals: 1, Exceptions: 1, Latency: report.Histogram{9: 4},
				Examples: map[string]string{"success": `{"id":1}`, "exception": hostile}},
		},
		Types:     []report.Statistics{{Name: "PingRequest", Phase: "aggressive", Runs: 2, Refusals: 2, Latency: report.Histogram{7: 2}}},
		Locations: map[string]report.Location{"aaaaaaaaaaaa": {File: "src/notes.js", Line: 41, Basis: report.StackFrame}},
		Baseline: &report.Baseline{Path: "known.json", Known: []report.BaselineEntry{{ID: "cccccccccccc", Reason: "until v2"}},
			Stale: []report.BaselineEntry{{ID: "eeeeeeeeeeee", Title: "An old defect"}}},
		Scorecard: &report.Scorecard{Name: "notes", Transport: "stdio", ProtocolVersion: new(newest), Tools: 3, ToolsWithOutputSchema: 1,
			OutputSchemaCoverage: new(1.0 / 3), ErrorHandlingScore: new(1.0),
			Probes: report.ErrorProbes{UnknownMethod: report.HandlingRPCError, UnknownTool: report.HandlingToolError,
				MissingRequiredArgs: report.HandlingSkipped},
			Outputs: []report.OutputScore{{Tool: "get_note", HasSchema: true, Fields: 2, Loose: []string{"body"}}, {Tool: "wipe"}},
			Advice:  []report.Advice{{ID: "no-description", Message: "Describe each tool.", Tools: []string{"wipe"}}}},
		SDK:    &report.SDK{Name: "TypeScript", Version: "1.32.3", Mended: []string{"ffffffffffff"}, MendedIn: "2.6.0"},
		Budget: 2000, Cases: 2000, DurationMs: 3100, StartedAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Dir: "reports",
	}
}

func sampleTrace() *scenario.Trace {
	reply := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":{}}`))
	ping := &scenario.Exchange{Sent: jsonrpc.Parse(send(`"method":"ping"`).Message), Reply: reply,
		SentAt: time.Unix(1, 0), Latency: 5 * time.Millisecond}
	reply.Order, reply.Answers = 1, ping
	broken := &scenario.Exchange{Sent: jsonrpc.Parse([]byte("\xff")), After: 1, SentAt: time.Unix(2, 0)}
	return &scenario.Trace{Exchanges: []*scenario.Exchange{ping, broken}, Received: []*scenario.Message{reply},
		Exit: &scenario.Exit{Status: "exit status 1"}}
}
