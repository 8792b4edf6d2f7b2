package campaign_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var (
	crashRule = &rule.Rule{ID: "test.crash", Severity: rule.High, Traits: rule.Crash, Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			p.Expect(x.Outcome != scenario.Dropped, x, "ended", "It ended.")
		}
	}}
	hangRule = &rule.Rule{ID: "test.hang", Severity: rule.High, Traits: rule.Hang, Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			p.Expect(x.Tool == "" || x.Outcome != scenario.Silent, x, "hung", "It hung.")
		}
	}}
	// wordRule reports each answer that reads "SEVERITY: CAUSE".
	wordRule = &rule.Rule{ID: "test.word", Severity: rule.Medium, Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			text := x.Reply.Text("result", "content", "0", "text")
			severity, cause, bad := strings.Cut(text, ": ")
			p.Expect(!bad, x, cause, "It said so.").At(rule.Severity(severity))
		}
	}}
)

const numbered = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`

// tool passes the argument n to a handler.
func tool(name string, handle func(c *scripted.Call, n int)) scripted.Tool {
	return scripted.Tool{Name: name, Schema: numbered, Call: func(c *scripted.Call) {
		n, _ := jsonvalue.Int(c.Argument("n"))
		handle(c, n)
	}}
}

func fine(c *scripted.Call, _ int) { c.Say("ok") }

// says answers with a text when n passes a test.
func says(text string, when func(n int) bool) func(*scripted.Call, int) {
	return func(c *scripted.Call, n int) {
		if when(n) {
			c.Say(text)
		} else {
			c.Say("ok")
		}
	}
}

func call(name string, n int) extend.Case {
	return extend.Case{Class: fmt.Sprint(name, min(n, 1)), Phase: extend.Realistic, Tool: name,
		Play: func(s *rule.Session) { s.Call(name, scenario.Object{"n": n}) }}
}

// counting calls each tool with 0, then draws them in turn with 1, 2 and so on.
var counting = extend.Generator{Name: "counting", Weight: 1, Plan: func(setting extend.Setting) (source extend.Source) {
	for _, each := range setting.Tools {
		source.Fixed = append(source.Fixed, call(jsonvalue.String(each, "name"), 0))
	}
	if tools := len(setting.Tools); tools > 0 {
		source.Draw = func(n int, _ extend.Choices) extend.Case { return call(source.Fixed[n%tools].Tool, 1+n/tools) }
	}
	return source
}}

// trial is a run of 100 cases on a scripted server, under a clock that costs nothing.
type trial struct {
	scripted.Server
	adjust func(*campaign.Options)
	stop   context.CancelFunc
}

func on(tools ...scripted.Tool) *trial { return &trial{Server: scripted.Server{Tools: tools}} }

func (tr *trial) with(adjust func(*campaign.Options)) *trial {
	tr.adjust = adjust
	return tr
}

func (tr *trial) try(t *testing.T) (r *report.Report, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options := campaign.Options{Options: tr.Options(t), Seed: 1, Cases: 100, Duration: time.Hour, Workers: 1,
			Confirmations: 2, Restart: campaign.OnFailure, Revision: "2025-11-25",
			Rules: []*rule.Rule{crashRule, hangRule, wordRule}, Generators: []extend.Generator{counting}}
		if tr.adjust != nil {
			tr.adjust(&options)
		}
		var ctx context.Context
		ctx, tr.stop = context.WithCancel(t.Context())
		defer tr.stop()
		r, err = campaign.Run(ctx, options)
	})
	return r, err
}

func (tr *trial) run(t *testing.T) *report.Report {
	t.Helper()
	r, err := tr.try(t)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// calls counts what the server heard of a tool.
func (tr *trial) calls(name string) (count int) {
	for _, c := range tr.Heard() {
		if c.Tool() == name {
			count++
		}
	}
	return count
}

// summary words each finding as "RULE TOOL SEVERITY ×OCCURRENCES".
func summary(r *report.Report) string {
	var lines []string
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s ×%d", f.RuleID, f.Tool, f.Severity, f.Occurrences))
	}
	for _, u := range r.Unconfirmed {
		lines = append(lines, fmt.Sprintf("unconfirmed %s %d/%d", u.RuleID, u.Reproduced, u.Attempts))
	}
	return strings.Join(lines, "; ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
