package campaign_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func taking(span time.Duration) func(*scripted.Call, int) {
	return func(c *scripted.Call, _ int) { c.After(span, func() { c.Say("ok") }) }
}

func TestASoundServerGetsExactlyItsCasesOnOneStart(t *testing.T) {
	tr := on(tool("a", fine), tool("b", fine))
	r := tr.run(t)
	expect(t, "cases, calls, starts", [3]int{r.Cases, tr.calls("a"), tr.Starts()}, [3]int{100, 50, 1})
	expect(t, "what went wrong", summary(r)+r.CutShort, "")
	expect(t, "successes of a", r.Tools[0].Successes, 50)
}

func TestTimeCutsARunShortAndTheReportSaysSo(t *testing.T) {
	r := on(tool("a", taking(100*time.Millisecond))).with(func(o *campaign.Options) { o.Duration = 3 * time.Second }).run(t)
	expect(t, "cases", r.Cases, 30)
	expect(t, "cut short", r.CutShort, "the time limit was reached")
}

func TestEachToolIsCalledOnceEvenAfterTheTime(t *testing.T) {
	slow := taking(400 * time.Millisecond)
	tr := on(tool("a", slow), tool("b", slow), tool("c", slow))
	tr.with(func(o *campaign.Options) { o.Duration = time.Millisecond }).run(t)
	expect(t, "calls of the last tool", tr.calls("c"), 1)
}

func TestConfirmingTakesNoTimeFromTheCases(t *testing.T) {
	tr := on(tool("a", func(c *scripted.Call, n int) {
		c.Sleep(10 * time.Millisecond)
		says("high: bad", func(n int) bool { return n == 0 })(c, n)
	}))
	tr.OnStart = func(c *scripted.Call) { c.Sleep(2 * time.Second) }
	r := tr.with(func(o *campaign.Options) { o.Duration = 5 * time.Second }).run(t)
	expect(t, "cases", r.Cases, 100)
	expect(t, "findings", summary(r), "test.word a high ×1")
	expect(t, "seconds given, and spent on two starts", [2]int64{r.TimeLimitMs / 1000, r.ConfirmingMs / 1000}, [2]int64{5, 4})
}

func TestOnlyAToolThatIsAlwaysSlowLosesItsTurns(t *testing.T) {
	atTimes := func(c *scripted.Call, n int) { taking(time.Duration(n%2)*2*time.Second)(c, n) }
	tr := on(tool("slow", taking(2*time.Second)), tool("at times", atTimes))
	r := tr.with(func(o *campaign.Options) { o.Cases, o.Duration = 30, 100*time.Second }).run(t)
	expect(t, "cases of each", [2]int{r.Tools[0].Runs, r.Tools[1].Runs}, [2]int{25, 5})
}

func TestOlderRevisionsGetASmallShare(t *testing.T) {
	tr := on(tool("a", fine)).with(func(o *campaign.Options) { o.Revision = "" })
	tr.Revisions = []string{"2025-11-25", "2025-03-26"}
	r := tr.run(t)
	calls, revision := map[string]int{}, ""
	for _, c := range tr.Heard() {
		if c.Method == "initialize" {
			revision = c.Text("params", "protocolVersion")
		} else if c.Tool() != "" {
			calls[revision]++
		}
	}
	expect(t, "revisions", strings.Join(r.Revisions, " "), "2025-11-25 2025-03-26")
	expect(t, "calls", [2]int{calls["2025-11-25"], calls["2025-03-26"]}, [2]int{95, 5})
}

type batchOf int

func (n batchOf) Inputs() int { return int(n) }

func TestSourcesShareTheCasesByWeightAndSize(t *testing.T) {
	drawing := func(name string, weight, most int, note any) extend.Generator {
		played := call(name, 1)
		played.Note = note
		return extend.Generator{Name: name, Weight: weight, Plan: func(extend.Setting) extend.Source {
			return extend.Source{MaxDraws: most, Draw: func(int, extend.Choices) extend.Case { return played }}
		}}
	}
	tr := on(tool("a", fine), tool("b", fine), tool("c", fine)).with(func(o *campaign.Options) {
		o.Generators = []extend.Generator{drawing("a", 3, 0, nil), drawing("b", 1, 0, nil), drawing("c", 4, 2, batchOf(10))}
	})
	expect(t, "cases", tr.run(t).Cases, 100)
	expect(t, "calls", [3]int{tr.calls("a"), tr.calls("b"), tr.calls("c")}, [3]int{60, 20, 2})
}

func TestShardsSplitTheCases(t *testing.T) {
	total := 0
	for _, text := range []string{"1/3", " 2 / 3", "3/3"} {
		shard, err := campaign.ParseShard(text)
		if err != nil {
			t.Fatal(err)
		}
		r := on(tool("a", fine)).with(func(o *campaign.Options) { o.Shard = shard }).run(t)
		expect(t, "about a third", r.Cases == 33 || r.Cases == 34, true)
		total += r.Cases
	}
	expect(t, "cases in all", total, 100)
	for _, text := range []string{"0/3", "4/3", "3", "a/b"} {
		if _, err := campaign.ParseShard(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAnInterruptedRunStillReports(t *testing.T) {
	tr := on(tool("a", says("low: odd", func(n int) bool { return n == 1 })))
	r, err := tr.with(func(o *campaign.Options) {
		o.OnProgress = func(p campaign.Progress) {
			if p.Cases > 5 {
				tr.stop()
			}
		}
	}).try(t)
	expect(t, "cancelled", errors.Is(err, context.Canceled), true)
	expect(t, "report", r.CutShort+": "+summary(r), "interrupted: unconfirmed test.word 0/0")
}

func TestOnlyAFullRunSoaksAndItIsToldOfTroubledTools(t *testing.T) {
	for cases, want := range map[int]string{100: "", 2000: "bad"} {
		var troubled []string
		soaker := &rule.Rule{ID: "test.soak", Soak: func(soak rule.Soak) {
			troubled = soak.Troubled
			soak.Play("", func(s *rule.Session) { s.Request("ping", nil) })
		}}
		r := on(tool("bad", func(c *scripted.Call, _ int) { c.Crash("boom") })).
			with(func(o *campaign.Options) {
				o.Cases, o.Rules = cases, append(o.Rules, soaker)
			}).run(t)
		expect(t, "troubled", strings.Join(troubled, " "), want)
		expect(t, "findings", len(r.Findings), 1)
	}
}

func TestOptionsThatMakeNoSenseAreRefused(t *testing.T) {
	for want, adjust := range map[string]func(*campaign.Options){
		"--workers is 0":       func(o *campaign.Options) { o.Workers = 0 },
		"--confirmations is 6": func(o *campaign.Options) { o.Confirmations = 6 },
		"must be positive":     func(o *campaign.Options) { o.Duration = 0 },
		"restart policy":       func(o *campaign.Options) { o.Restart = "often" },
		"no rule matches":      func(o *campaign.Options) { o.OnlyRules = []string{"tset.*"} },
		"leaves no rule":       func(o *campaign.Options) { o.SkipRules = []string{"*"} },
		"1999-01-01":           func(o *campaign.Options) { o.Revision = "1999-01-01" },
	} {
		tr := on().with(adjust)
		if _, err := tr.try(t); err == nil || !strings.Contains(err.Error(), want) || tr.Starts() > 0 {
			t.Errorf("got %v after %d starts, want %q", err, tr.Starts(), want)
		}
	}
}

// manyFixed has more fixed cases than a short run has time for, and draws after them.
var manyFixed = extend.Generator{Name: "many", Weight: 1, Plan: func(extend.Setting) (source extend.Source) {
	for n := range 1000 {
		source.Fixed = append(source.Fixed, call("a", n))
	}
	source.Draw = func(n int, _ extend.Choices) extend.Case { return call("b", n) }
	return source
}}

func TestEachPartOfASlowRunHasItsTurnWithinTheTime(t *testing.T) {
	probed, soaked := false, false
	slowly := func(done *bool, calls int) func(*rule.Session) {
		return func(s *rule.Session) {
			for range calls {
				call("c", 0).Play(s)
			}
			*done = true
		}
	}
	long := &rule.Rule{ID: "test.long", Probe: slowly(&probed, 20), Soak: func(soak rule.Soak) { soak.Play("", slowly(&soaked, 25)) }}
	slow := taking(100 * time.Millisecond)
	tr := on(tool("a", slow), tool("b", slow), tool("c", slow))
	r := tr.with(func(o *campaign.Options) {
		o.Cases, o.Duration, o.Probes = 2000, 30*time.Second, true
		o.Generators, o.Rules = []extend.Generator{manyFixed}, []*rule.Rule{long}
	}).run(t)
	expect(t, "probed, soaked, in time", [3]bool{probed, soaked, r.DurationMs <= 30_000}, [3]bool{true, true, true})
	expect(t, "two thirds of the time for fixed cases", tr.calls("a") >= 200, true)
	expect(t, "a sixth of the time for draws", tr.calls("b") >= 50, true)
}

func TestToolsThatHangDoNotCostTheOthersTheirDraws(t *testing.T) {
	hang := func(*scripted.Call, int) {}
	tr := on(tool("x", hang), tool("y", hang), tool("z", hang), tool("a", fine))
	tr.with(func(o *campaign.Options) { o.Duration, o.Rules = 12*time.Second, []*rule.Rule{wordRule} }).run(t)
	expect(t, "a was drawn", tr.calls("a") > 1, true)
}

func TestSlowToolsAreNotWaitedForAgainOnceTheTimeIsUp(t *testing.T) {
	tools := []scripted.Tool{tool("quick", fine)}
	for n := range 40 {
		tools = append(tools, tool(fmt.Sprint("slow", n), taking(4*time.Second)))
	}
	everyTool := &rule.Rule{ID: "test.all", Probe: func(s *rule.Session) {
		for _, each := range tools {
			if !s.Costly(each.Name) {
				call(each.Name, 1).Play(s)
			}
		}
	}}
	tr := inAllRevisions(nil, tools...)
	r := tr.with(func(o *campaign.Options) {
		quick(o)
		o.Probes, o.Rules, o.Generators = true, []*rule.Rule{everyTool}, []extend.Generator{firstCalls}
	}).run(t)
	t.Log(r.DurationMs, tr.calls("slow1"), tr.calls("slow20"), tr.calls("slow39"))
	expect(t, "calls of a slow tool: one given up early, one on a fresh server", tr.calls("slow0"), 2)
	expect(t, "calls of the quick one, in four revisions", tr.calls("quick") >= 4, true)
	expect(t, "within the overtime, and a call for each older revision", r.DurationMs <= 80_000, true)
}

// firstCalls makes the simplest call of each tool.
var firstCalls = extend.Generator{Name: "first", Plan: func(setting extend.Setting) (source extend.Source) {
	for _, each := range setting.Tools {
		name := toolinfo.Name(each)
		params := scenario.Object{"name": name, "arguments": scenario.Object{"n": 0}}
		source.Fixed = append(source.Fixed, extend.Case{Class: name, Phase: extend.Realistic, Tool: name,
			Play: func(s *rule.Session) { s.Request("tools/call", params, rule.Label(toolinfo.MinimalCall)) }})
	}
	return source
}}

func TestFixedCasesGetTheTimeThatTheDrawsDidNotNeed(t *testing.T) {
	tr := on(tool("a", taking(25*time.Millisecond)), tool("b", fine))
	r := tr.with(func(o *campaign.Options) {
		o.Cases, o.Duration, o.Generators = 2000, 30*time.Second, []extend.Generator{manyFixed}
	}).run(t)
	expect(t, "fixed, all, cut short", [3]any{tr.calls("a"), r.Cases, r.CutShort}, [3]any{1000, 2000, ""})
}

func TestLongTriageDoesNotCostTheSoak(t *testing.T) {
	for _, deadline := range []time.Duration{0, 45 * time.Second} {
		var tools []scripted.Tool
		for n := range 20 {
			tools = append(tools, tool(fmt.Sprint("t", n), func(c *scripted.Call, _ int) {
				before, _ := c.Memory[c.Tool()].(int)
				c.Memory[c.Tool()] = before + 1
				says("low: sixth", func(int) bool { return before == 5 })(c, 0)
			}))
		}
		tr, played := on(tools...), 0
		tr.OnStart = func(c *scripted.Call) { c.Sleep(time.Second) }
		soaker := &rule.Rule{ID: "test.soak", Soak: func(soak rule.Soak) {
			for _, ms := range []int{11_000, 1} {
				soak.Play(soak.Revisions[0], func(s *rule.Session) {
					played++
					s.Do(scenario.Step{Type: scenario.Delay, DurationMs: ms})
				})
			}
		}}
		tr.with(func(o *campaign.Options) {
			o.Cases, o.Duration, o.Rules = 2000, 30*time.Second, append(o.Rules, soaker)
			if deadline > 0 {
				o.Deadline = time.Now().Add(deadline)
			}
		}).run(t)
		expect(t, fmt.Sprint("plays under a deadline of ", deadline), played, 2)
	}
}
