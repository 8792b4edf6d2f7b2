package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func TestOneCauseIsToldOnce(t *testing.T) {
	var findings []*rule.Finding
	for _, each := range strings.Fields("c:hidden:high a:hidden:high b:hidden:high d:hidden:medium e:other:high f:other:high") {
		parts := strings.Split(each, ":")
		findings = append(findings, &rule.Finding{RuleID: "a.b", Tool: parts[0], Cause: parts[1], Severity: rule.Severity(parts[2])})
	}
	got := ""
	for _, g := range grouped(findings) {
		got += fmt.Sprint(g.Tool, g.likewise)
	}
	if got != "c[a b]d[]e[]f[]" {
		t.Errorf("got %s", got)
	}
}

func TestLackingComesFirstWithItsCommand(t *testing.T) {
	var p page
	p.lacking(&report.Report{Target: "http://127.0.0.1:3000/mcp (node server.js)",
		Lacking: &report.Lacking{Tools: []string{"search"}, Variables: []string{"API_KEY"}}})
	if !strings.Contains(p.String(), " --env API_KEY=anything --url http://127.0.0.1:3000/mcp -- node server.js\n") {
		t.Errorf("got %s", p.String())
	}
}
