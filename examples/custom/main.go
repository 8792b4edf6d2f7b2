// Command custom is Shakedown with a house rule, a generator and a reporter added.
package main

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/mcp-shakedown/shakedown/cli"
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var snakeCase = &rule.Rule{
	ID: "house.snake-case", Level: rule.Practice, Severity: rule.Low,
	Title: "A tool's name is not in snake case", Fix: "Use lower-case words, joined by underscores.",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/list") {
			tools, _ := x.Result()["tools"].([]any)
			for _, tool := range tools {
				definition, _ := tool.(scenario.Object)
				name, _ := definition["name"].(string)
				p.Expect(name == strings.ToLower(name) && !strings.Contains(name, "-"), x, "name", "%s is not in snake case.", name).InTool(name)
			}
		}
	},
}

var tenants = extend.Generator{
	Name: "tenants", Description: "lists of tools for several tenants", Weight: 1,
	Plan: func(extend.Setting) extend.Source {
		return extend.Source{Draw: func(_ int, choices extend.Choices) extend.Case {
			tenant := []string{"acme", "", "Ünïcode"}[choices.Intn(3)]
			return extend.Case{Class: "tenant", Phase: extend.Realistic, Play: func(s *rule.Session) {
				s.Request("tools/list", scenario.Object{"_meta": scenario.Object{"com.example/tenant": tenant}})
			}}
		}}
	},
}

var table = report.Reporter{Name: "csv", File: "findings.csv", Render: func(w io.Writer, r *report.Report) error {
	rows := [][]string{{"id", "rule", "severity"}}
	for _, f := range r.Findings {
		rows = append(rows, []string{f.ID, f.RuleID, string(f.Severity)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}}

func main() {
	cli.Main(extend.Extension{Rules: []*rule.Rule{snakeCase}, Generators: []extend.Generator{tenants}, Reporters: []report.Reporter{table}})
}
