package rules

import (
	"bytes"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func init() { register(stdoutOnlyMessages) }

var stdoutOnlyMessages = &rule.Rule{
	ID: "stdio.stdout-only-messages", Level: rule.Must, Severity: rule.High, Cite: "basic/transports/stdio", Transports: onStdio,
	Title:  "The server writes other things than messages to stdout",
	Checks: "Every line on stdout, from start-up on, is an MCP message.",
	Why:    "Clients parse each line: some show an error for the rest, and some disconnect.",
	Fix:    "Send logs and banners to stderr (console.error, not console.log; print(..., file=sys.stderr)).",
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			p.Saw()
			noise := m.Kind == scenario.NotJSON || m.Kind == scenario.NotMessage || m.Kind == scenario.Batch && len(m.Members) > 0 && m.Members[0].Kind == scenario.NotMessage
			if !noise || m.InBatch || m.Unterminated && p.Trace.Exit != nil {
				continue
			}
			f := p.ReportMessagef(m, "noise", "A line on stdout is not an MCP message.")
			switch x := m.During; {
			case len(bytes.TrimSpace(m.Raw)) == 0:
				f.Everywhere().At(rule.Medium).Showing("an empty line").Cause = "empty line"
			case x != nil && (x.Validity != scenario.Valid || !x.Plain):
				f.Everywhere().At(rule.Medium).Cause = "noise, on invalid input"
			default:
				// One logger pointed at stdout is one defect, however many tools use it.
				f.Everywhere().Layer = rule.ServerLayer
			}
		}
	},
}
