// Package errorleak holds the rules on what errors give away.
package errorleak

import (
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.Security|rule.AnyUpstream, []*rule.Rule{errorLeak})

var errorLeak = &rule.Rule{
	ID: "error-leak.sensitive-detail", Level: rule.Practice, Severity: rule.Low, Cite: "https://cwe.mitre.org/data/definitions/209.html",
	Title:  "An error holds a stack trace",
	Checks: "No JSON-RPC error, tool error or HTTP error page holds a stack trace.",
	Why:    "It shows file paths and library versions to whoever can call the server, and fills the model's context with noise.",
	Fix:    "Log the trace, and send a short message.",
	Needs:  "an error",
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			text := check.ErrorText(x)
			if text == "" {
				continue
			}
			p.Saw()
			if !signs.StackTrace(text[:min(len(text), 1<<16)]) || x.Sent != nil && signs.StackTrace(string(x.Sent.Raw)) {
				continue
			}
			// One error handler usually serves every tool.
			f := p.Reportf(x, "stack trace", "The error for %s holds a stack trace.", check.Describe(x)).Showing(text)
			if layer := f.Layer; x.Tool != "" && x.Sound() {
				f.AnyTool().Layer = layer
			} else {
				f.Everywhere()
			}
		}
	},
}
