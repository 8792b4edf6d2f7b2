package rules

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func init() { register(errorLeak) }

// stackFrame matches one frame of a Node, Python, Go, JVM or .NET trace, also inside quoted JSON or HTML.
var stackFrame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bat (?:[^\n()]{1,120} \()?(?:file://|node:|/|[A-Z]:\\)[^\s()]+:\d+:\d+|File \\?"[^"\n]+", line \d+, in |` +
		`goroutine \d+ \[running\]|\bat [\w.$<>]+\(\w+\.(?:java|kt|scala):\d+\)|\bat [^\n]+ in [^\n]+\.cs:line \d+`)
})

func mayHoldFrame(text string) bool {
	return strings.Contains(text, "at ") && strings.Contains(text, ":") || strings.Contains(text, ", line ") || strings.Contains(text, "goroutine ")
}

// errorText returns what a failed exchange says, or "".
func errorText(x *scenario.Exchange) string {
	switch {
	case x.Reply.IsError():
		return x.Reply.Text("error", "message") + "\n" + jsonvalue.Text(x.Reply.Get("error", "data"))
	case jsonvalue.True(x.Result(), "isError"):
		return toolinfo.ResultText(x.Result())
	case x.Status() >= 400:
		return string(x.HTTP.Body)
	}
	return ""
}

var errorLeak = &rule.Rule{
	ID: "error-leak.sensitive-detail", Level: rule.Practice, Severity: rule.Low, Cite: "https://cwe.mitre.org/data/definitions/209.html",
	Title:  "An error holds a stack trace",
	Checks: "No JSON-RPC error, tool error or HTTP error page holds a stack trace.",
	Why:    "It shows file paths and library versions to whoever can call the server, and fills the model's context with noise.",
	Fix:    "Log the trace, and send a short message.",
	Needs:  "an error",
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			text := errorText(x)
			if text == "" {
				continue
			}
			if p.Saw(); !mayHoldFrame(text) || !stackFrame().MatchString(text[:min(len(text), 1<<16)]) || x.Sent != nil && stackFrame().Match(x.Sent.Raw) {
				continue
			}
			// One error handler usually serves every tool.
			f := p.Reportf(x, "stack trace", "The error for %s holds a stack trace.", describe(x)).Showing(text)
			if layer := f.Layer; x.Tool != "" && x.Sound() {
				f.AnyTool().Layer = layer
			} else {
				f.Everywhere()
			}
		}
	},
}
