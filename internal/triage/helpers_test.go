package triage_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var rules = []*rule.Rule{
	{ID: "test.crash", Severity: rule.High, Traits: rule.Crash, Check: func(p *rule.Pass) {
		var last *scenario.Exchange
		for x := range p.Sent() {
			last = x
		}
		p.Expect(p.Trace.Exit == nil, last, "ended", "It ended.")
	}},
	{ID: "test.hang", Severity: rule.High, Traits: rule.Hang, Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			p.Expect(x.Tool == "" || x.Outcome != scenario.Silent, x, "hung", "It hung.")
		}
	}},
	{ID: "test.dropped", Severity: rule.Low, Traits: rule.Hang, Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			p.Expect(x.Tool != "" || !x.IsRequest() || x.Outcome != scenario.Silent, x, x.Method, "It was dropped.")
		}
	}},
	{ID: "test.race", Severity: rule.High, Traits: rule.Race, Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			p.Expect(x.Reply.Text("result", "content", "0", "text") != "lost", x, "lost", "An update was lost.")
		}
	}},
	{ID: "test.compare", Severity: rule.High, Traits: rule.Comparison, Check: func(p *rule.Pass) {
		before, after := p.Trace.Labelled("before"), p.Trace.Labelled("after")
		if before != nil && after != nil {
			p.Expect(jsonvalue.Equal(before.Result(), after.Result()), after, "differs", "It changed.")
		}
	}},
	{ID: "test.large", Severity: rule.Low, Traits: rule.Standalone, Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			p.Expect(!strings.HasPrefix(x.Reply.Text("result", "content", "0", "text"), "large "), x, "large", "It is large.")
		}
	}},
	// This one reports each answer that reads "SEVERITY: CAUSE ANYTHING".
	{ID: "test.word", Severity: rule.Medium, Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			text := x.Reply.Text("result", "content", "0", "text")
			severity, rest, bad := strings.Cut(text, ": ")
			cause, _, _ := strings.Cut(rest, " ")
			p.Expect(!bad, x, cause, "It said so.").At(rule.Severity(severity)).Showing(text)
		}
	}},
}

// tool passes the argument n to a handler, and answers with the text that it returns, if any.
func tool(name string, handle func(c *scripted.Call, n int) string) scripted.Tool {
	const schema = `{"type":"object","properties":{"n":{"type":"integer"}}}`
	return scripted.Tool{Name: name, Schema: schema, Call: func(c *scripted.Call) {
		n, _ := jsonvalue.Int(c.Argument("n"))
		if text := handle(c, n); text != "" {
			c.Say(text)
		}
	}}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return "ok"
}

// count counts something for as long as the process lives.
func count(c *scripted.Call, what string) int {
	before, _ := c.Memory[what].(int)
	c.Memory[what] = before + 1
	return before + 1
}

var idle = tool("idle", func(*scripted.Call, int) string { return "ok" })

type play = func(*rule.Session)

func call(name string, n int, options ...rule.Option) play {
	return func(s *rule.Session) {
		s.Request("tools/call", scenario.Object{"name": name, "arguments": scenario.Object{"n": n}}, options...)
	}
}

func calls(name string, times int) (cases []play) {
	for n := range times {
		cases = append(cases, call(name, n))
	}
	return cases
}

// outcome is a verdict, with the starts and the time that it took.
type outcome struct {
	triage.Verdict
	starts int
	took   time.Duration
}

// settle plays cases on one server until one shows a finding, and settles that.
func settle(t *testing.T, server *scripted.Server, adjust func(*triage.Triage), cases ...play) outcome {
	t.Helper()
	return settleSome(t, server, adjust, 1, cases)[0]
}

// settleSome is settle for so many findings. Each outcome has the starts that all took.
func settleSome(t *testing.T, server *scripted.Server, adjust func(*triage.Triage), count int, cases []play) []outcome {
	t.Helper()
	outcomes := make([]outcome, count)
	synctest.Test(t, func(t *testing.T) {
		options := server.Options(t)
		options.AllowTools = []string{"*"}
		r, p := scripted.Open(t, options)
		described, err := r.First(p, "")
		if err != nil {
			t.Fatal(err)
		}
		tr := triage.Triage{Player: p, Judge: judge.New(rules, nil), Confirmations: 2, Patience: time.Hour, Store: &triage.Store{}}
		if adjust != nil {
			adjust(&tr)
		}
		var suspects []triage.Suspect
		for i := 0; len(suspects) < count; i++ {
			trace := p.Begin(described.Revision, described)
			cases[i](rule.NewSession(p))
			findings := tr.Judge.Check(trace)
			if tr.Store != nil {
				tr.Store.Observe(i, trace, findings == nil)
			}
			if findings != nil {
				if findings[0].Cause == "api" {
					findings[0].Upstream = &rule.Texts{"GET /"}
				}
				suspects = append(suspects, triage.Suspect{Finding: findings[0], Server: described, Index: i,
					History: p.History(), Scenario: scenario.Scenario{Revision: described.Revision, Steps: p.Steps()}})
			}
		}
		before, began := server.Starts(), time.Now()
		tr.SettleAll(suspects, func(i int, v triage.Verdict) { outcomes[i].Verdict = v })
		for i := range outcomes {
			outcomes[i].starts, outcomes[i].took = server.Starts()-before, time.Since(began)
		}
	})
	return outcomes
}

// String words the verdict and the steps after the handshake.
func (o outcome) String() string {
	if o.RateLimited {
		return "rate limited"
	}
	return fmt.Sprintf("%v %d/%d %s", o.Confirmed, o.Reproduced, o.Attempts, words(o.Finding.Scenario.Steps))
}

func words(steps []scenario.Step) string {
	var all []string
	for _, step := range steps {
		switch m := jsonrpc.Parse(step.Message); {
		case step.Type == scenario.Repeat:
			all = append(all, fmt.Sprintf("%d×%s", step.Times, words(step.Steps)))
		case step.Type == scenario.Send && !step.Opening:
			all = append(all, m.Text("params", "name")+jsonvalue.Text(m.Get("params", "arguments")))
		}
	}
	return strings.Join(all, " ")
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}
