package campaign_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func probing(id string, probe func(*rule.Session)) *rule.Rule {
	return &rule.Rule{ID: id, Probe: probe, Check: func(*rule.Pass) {}}
}

func TestAToolsFindingIsToldBeforeTheProtocolIsProbed(t *testing.T) {
	var events []string
	on(tool("a", says("medium: odd", func(n int) bool { return n == 12 }))).with(func(o *campaign.Options) {
		o.Probes, o.OnFinding = true, func(*rule.Finding) { events = append(events, "found") }
		o.Rules = append(o.Rules, probing("test.probe", func(*rule.Session) { events = append(events, "probed") }))
	}).run(t)
	expect(t, "events", strings.Join(events, " "), "found probed")
}

func TestAnAgendaIsPlayedFirstAndGoesOnInANewerRevision(t *testing.T) {
	var events []string
	planned := 0
	listing := extend.Generator{Name: "listing", Weight: 1, Plan: func(setting extend.Setting) extend.Source {
		if setting.Revision < "2025-11-25" {
			return extend.Source{}
		}
		planned++
		left := 3
		return extend.Source{MaxDraws: 4, Ready: func() int { return left }, Draw: func(n int, _ extend.Choices) extend.Case {
			left = max(0, left-1)
			return extend.Case{Play: func(s *rule.Session) { events = append(events, fmt.Sprint(n, "@", s.Revision()[:4])) }}
		}}
	}}
	tr := on(tool("a", fine)).with(func(o *campaign.Options) {
		o.Probes, o.Revision, o.Generators = true, "", []extend.Generator{listing}
		o.Rules = []*rule.Rule{probing("test.probe", func(*rule.Session) { events = append(events, "probed") })}
	})
	tr.Revisions = []string{"2025-11-25", "2026-07-28"}
	tr.run(t)
	expect(t, "events", strings.Join(events, " "), "0@2025 1@2025 2@2025 probed probed 3@2026")
	expect(t, "sources planned", planned, 1)
}

func TestProbesThatNeedTheirOwnServerCostOneStartEach(t *testing.T) {
	ping := func(s *rule.Session) { s.Request("ping", nil) }
	fresh := func(s *rule.Session) {
		s.Fresh()
		s.Request("own/connection", nil)
	}
	tr := on().with(func(o *campaign.Options) {
		o.Probes, o.Generators = true, nil
		o.Rules = []*rule.Rule{probing("a.a", fresh), probing("a.b", ping), probing("a.c", fresh), probing("a.d", ping)}
	})
	r := tr.run(t)
	heard := slices.DeleteFunc(tr.Heard(), func(c *scripted.Call) bool { return c.Method != "own/connection" })
	expect(t, "starts, probes, their requests", [3]int{r.ServerStarts, r.Probes, len(heard)}, [3]int{3, 4, 2})
}

func many(count int, handle func(*scripted.Call, int)) (tools []scripted.Tool) {
	for i := range count {
		tools = append(tools, tool(fmt.Sprint("t", i), handle))
	}
	return tools
}

func reasons(r *report.Report) map[string]int {
	counts := map[string]int{}
	for _, gap := range r.NotTested {
		counts[gap.Reason]++
	}
	return counts
}

func TestManyToolsKeepToTheCases(t *testing.T) {
	tr := on(many(60, fine)...).with(func(o *campaign.Options) { o.Revision, o.Cases = "", 40 })
	tr.Revisions = []string{"2025-11-25", "2025-06-18"}
	r := tr.run(t)
	expect(t, "cases, probes, tools called", [3]int{r.Cases, r.Probes, len(r.Tools)}, [3]int{40, 20 + 50, 60})
	expect(t, "gaps", fmt.Sprint(r.NotTested), "[{false 10 of the tools in 2025-06-18 the cases were spent; raise --cases  false}]")
}

func TestARunThatASlowToolEndsIsMarkedAsCutShort(t *testing.T) {
	r := on(tool("slow", taking(2*time.Second))).with(func(o *campaign.Options) { o.Duration = 100 * time.Second }).run(t)
	expect(t, "cut short", r.CutShort, "the time limit was reached")
}

func TestADeadlineBoundsTheWholeRun(t *testing.T) {
	odd := says("high: odd", func(n int) bool { return n == 0 })
	for name, c := range map[string]struct {
		startup time.Duration
		tools   []scripted.Tool
		want    string
	}{
		"slow start":         {3 * time.Second, many(1, fine), "the deadline was reached first"},
		"all hang":           {0, many(10, func(*scripted.Call, int) {}), "the run ended before it was called"},
		"many tools":         {0, many(100, taking(200*time.Millisecond)), "the run ended before it was called"},
		"no time to confirm": {4 * time.Second, many(1, odd), "the deadline was reached first"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := on(c.tools...).with(func(o *campaign.Options) {
				o.Revision, o.Deadline = "", time.Now().Add(10*time.Second)
			})
			tr.Revisions = []string{"2025-11-25", "2025-06-18", "2025-03-26"}
			tr.OnStart = func(call *scripted.Call) { call.Sleep(c.startup) }
			r := tr.run(t)
			expect(t, "in time", r.DurationMs <= 10_000 && r.Cases > 0, true)
			expect(t, "cut short", r.CutShort, "the deadline was reached")
			if reasons(r)[c.want] == 0 && len(r.Unconfirmed) == 0 {
				t.Errorf("not tested: %v", r.NotTested)
			}
			for _, u := range r.Unconfirmed {
				expect(t, "attempts that count against it", u.Attempts, 0)
			}
		})
	}
}

func TestADeadlineThatIsNotReachedChangesNothing(t *testing.T) {
	r := on(tool("a", says("low: odd", func(n int) bool { return n > 90 }))).
		with(func(o *campaign.Options) { o.Deadline = time.Now().Add(10 * time.Second) }).run(t)
	expect(t, "report", r.CutShort+summary(r), "test.word a low ×9")
}

func TestAServerThatIsNotUpByTheDeadlineIsAnError(t *testing.T) {
	tr := on().with(func(o *campaign.Options) { o.Deadline = time.Now().Add(time.Second) })
	tr.OnStart = (*scripted.Call).Freeze
	if _, err := tr.try(t); err == nil || !strings.Contains(err.Error(), "raise --deadline") {
		t.Errorf("got %v", err)
	}
}

func TestOccurrencesDoNotDependOnTiming(t *testing.T) {
	noise := &rule.Rule{ID: "test.noise", Severity: rule.Low, Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.NotJSON) {
			p.ReportMessagef(m, "noise", "It printed.").Everywhere()
		}
	}}
	for _, lag := range []time.Duration{0, 150 * time.Microsecond, time.Millisecond} {
		r := on(tool("a", func(c *scripted.Call, _ int) {
			c.Print("noise")
			c.After(lag, func() { c.Print("noise") })
			c.Say("ok")
		})).with(func(o *campaign.Options) { o.Cases, o.Rules = 10, []*rule.Rule{noise} }).run(t)
		expect(t, "findings", summary(r), "test.noise  low ×1")
	}
}
