package triage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestTwentySuspectsShareTheirServers(t *testing.T) {
	for _, c := range []struct {
		severity  string
		n, starts int
	}{{"high", 101, 2}, {"low", 5000, 2}, {"medium", 5000, 3}} {
		var tools []scripted.Tool
		var cases []play
		for i := range 20 {
			name := fmt.Sprint("t", i)
			tools = append(tools, tool(name, func(_ *scripted.Call, n int) string { return when(n > 100, c.severity+": big") }))
			cases = append(cases, call(name, c.n))
		}
		for i, o := range settleSome(t, serving(tools...), nil, 20, cases) {
			expect(t, fmt.Sprint(o, " ", o.starts), fmt.Sprintf(`true 2/2 t%d{"n":101} %d`, i, c.starts))
		}
	}
}

func TestNoSuspectOwesItsProofToAnother(t *testing.T) {
	arm := tool("arm", func(c *scripted.Call, _ int) string {
		c.Memory["armed"] = true
		return "low: armed"
	})
	fire := tool("fire", func(c *scripted.Call, _ int) string { return when(c.Memory["armed"] == true, "low: bang") })
	for _, confirmations := range []int{1, 2} {
		outcomes := settleSome(t, serving(arm, fire), func(tr *triage.Triage) { tr.Confirmations = confirmations }, 2,
			[]play{call("arm", 1), call("fire", 1)})
		expect(t, outcomes[1].Confirmed, "true")
		expect(t, words(outcomes[1].Finding.Scenario.Steps), "arm{} fire{}")
	}
}

func TestAStepThatOnlyAUsedServerCanSpareIsKept(t *testing.T) {
	arm := tool("arm", func(c *scripted.Call, _ int) string { return fmt.Sprint(count(c, "armed")) })
	fire := tool("fire", func(c *scripted.Call, _ int) string { return when(c.Memory["armed"] != nil, "low: bang") })
	expect(t, settle(t, serving(arm, fire), nil, func(s *rule.Session) {
		call("arm", 1)(s)
		call("idle", 1)(s)
		call("fire", 1)(s)
	}), "true 2/2 arm{} fire{}")
}

func TestARaceIsConfirmedByItsRatio(t *testing.T) {
	racing := func(lost func(start int) bool) outcome {
		racy := tool("a", func(c *scripted.Call, _ int) string { return when(c.Start == 1 || lost(c.Start), "lost") })
		return settle(t, serving(racy), func(tr *triage.Triage) { tr.Patience = 0 }, call("a", 1))
	}
	expect(t, racing(func(start int) bool { return start%4 == 0 }), `true 2/7 a{"n":1}`)
	expect(t, racing(func(start int) bool { return start == 3 }), `false 1/12 a{"n":1}`)
	expect(t, racing(func(int) bool { return false }), `false 0/6 a{"n":1}`)
}

// notebook has a tool that stores a text, for the process or for good, and one that goes wrong once there is any.
func notebook(forGood bool, answer func(stored string, n int) string) *scripted.Server {
	disk := map[string]any{}
	storage := func(c *scripted.Call) map[string]any {
		if forGood {
			return disk
		}
		return c.Memory
	}
	add := scripted.Tool{Name: "add", Writes: true, Call: func(c *scripted.Call) {
		if c.Argument("text") == nil {
			c.Fail("no text")
			return
		}
		storage(c)["text"] = c.Argument("text")
		c.Say("ok")
	}}
	return serving(add, tool("read", func(c *scripted.Call, n int) string {
		stored, _ := storage(c)["text"].(string)
		return answer(stored, n)
	}))
}

func add(text any) play {
	return func(s *rule.Session) { s.Call("add", scenario.Object{"text": text}) }
}

func read(s *rule.Session) { s.Call("read", scenario.Object{}) }

func TestTheWritesThatAServerRemembersAreKept(t *testing.T) {
	quiet := func(stored string, _ int) string { return when(stored != "", "high: wrong") }
	echoing := func(stored string, _ int) string { return when(stored != "", "high: wrong "+stored) }
	unrelated := func(_ string, n int) string { return when(n > 0, "high: wrong") }
	for name, c := range map[string]struct {
		server *scripted.Server
		cases  []play
		want   string
		told   bool
	}{
		"the call was sound before": {notebook(true, quiet), []play{read, add(nil), add("a"), add("b"), read},
			`add{"text":"a"} add{"text":"b"} read{}`, true},
		"a written text comes back": {notebook(true, echoing), []play{add("first note"), add("second note"), read},
			`add{"text":"second note"} read{}`, true},
		"the writes do not matter": {notebook(true, unrelated), []play{read, add("first note"), call("read", 1)},
			`read{"n":1}`, false},
		"a fresh server is clean": {notebook(false, quiet), slices.Concat([]play{read, add("b")}, calls("idle", 30), []play{read}),
			`add{"text":"a"} read{}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			o := settle(t, c.server, nil, c.cases...)
			expect(t, o, "true 2/2 "+c.want)
			expect(t, strings.Contains(o.Finding.Message, "--state"), fmt.Sprint(c.told))
		})
	}
}

func TestADefectThatAServerShowsOnlyOnceIsStillShrunk(t *testing.T) {
	once := tool("a", func(c *scripted.Call, _ int) string { return when(count(c, "calls") == 2, "low: second") })
	expect(t, words(settle(t, serving(once), nil, func(s *rule.Session) {
		call("a", 0)(s)
		call("idle", 1)(s)
		call("idle", 2)(s)
		call("idle", 3)(s)
		call("a", 0)(s)
	}).Finding.Scenario.Steps), "a{} a{}")
}

func TestAComparisonKeepsBothSidesAndWhatMadeThemDiffer(t *testing.T) {
	server := notebook(false, func(stored string, _ int) string { return "holds " + stored })
	o := settle(t, server, nil, func(s *rule.Session) {
		call("idle", 1)(s)
		call("read", 1, rule.Label("before"))(s)
		add("a")(s)
		call("idle", 2)(s)
		call("read", 1, rule.Label("after"))(s)
	})
	expect(t, o, `true 2/2 read{"n":1} add{"text":"a"} read{"n":1}`)
}

// writer is a tool that may write, and answers with a text, as a failure if that is not "ok".
func writer(name string, answer func(c *scripted.Call, n int) string) scripted.Tool {
	w := tool(name, func(c *scripted.Call, n int) string {
		text := answer(c, n)
		if text != "ok" {
			c.Fail(text)
			return ""
		}
		return text
	})
	w.Writes = true
	return w
}

func TestAFailedCallOfAToolThatWritesJoinsTheOthers(t *testing.T) {
	big := func(_ *scripted.Call, n int) string { return when(n > 100, "low: big") }
	afterAWrite := func(s *rule.Session) {
		call("w", 1)(s)
		call("w", 5000)(s)
	}
	server := serving(writer("w", big), tool("a", big), tool("b", big))
	for i, o := range settleSome(t, server, nil, 3, []play{afterAWrite, call("a", 5000), call("b", 5000)}) {
		expect(t, fmt.Sprint(o, " ", o.starts), fmt.Sprintf(`true 2/2 %s{"n":101} 2`, server.Tools[i].Name))
	}
}

func TestNoSuspectOwesItsProofToWhatAFailedCallWrote(t *testing.T) {
	halfWay := func(c *scripted.Call, _ int) string {
		c.Memory["half"] = true
		return "low: boom"
	}
	corrupt := func(c *scripted.Call, n int) string { return when(n > 100 || c.Memory["half"] == true, "low: corrupt") }
	for _, middle := range []scripted.Tool{writer("b", corrupt), tool("b", corrupt)} {
		for n, want := range map[int]string{1: `true 2/2 a{} b{}`, 5000: `true 2/2 b{"n":101}`} {
			server := serving(writer("a", halfWay), middle, writer("c", halfWay))
			expect(t, settleSome(t, server, nil, 3, []play{call("a", 1), call("b", n), call("c", 1)})[1], want)
		}
	}
}

func TestAWriteThatAFailureNeedsIsNotMadeOnASharedServer(t *testing.T) {
	failsOnceFull := func(c *scripted.Call, _ int) string { return when(c.Memory["full"] == true, "low: full") }
	fill := writer("fill", func(c *scripted.Call, _ int) string {
		c.Memory["full"] = true
		return "ok"
	})
	fillThen := func(name string) play {
		return func(s *rule.Session) {
			call("fill", 1)(s)
			call(name, 1)(s)
		}
	}
	server := serving(fill, writer("a", failsOnceFull), writer("b", failsOnceFull), writer("c", failsOnceFull))
	outcomes := settleSome(t, server, nil, 3, []play{fillThen("a"), call("b", 1), fillThen("c")})
	expect(t, outcomes[1], `true 2/2 fill{} b{}`)
}

func TestWhatFailedOnAFreshServerIsNotTriedOnAnother(t *testing.T) {
	once := tool("a", func(c *scripted.Call, _ int) string { return when(c.Start == 1, "low: once") })
	const forItsCaseAndItsHistory = "2"
	expect(t, settle(t, serving(once), nil, call("a", 7)).starts, forItsCaseAndItsHistory)
}

func TestTheValuesOfARaceAreShrunkOnlyOnRequest(t *testing.T) {
	for effort, want := range map[int]string{0: `true 2/2 a{"n":7}`, 2: `true 2/2 a{}`} {
		racy := tool("a", func(*scripted.Call, int) string { return "lost" })
		expect(t, settle(t, serving(racy), func(tr *triage.Triage) { tr.Effort = effort }, call("a", 7)), want)
	}
}

func TestARaceKeepsTheStepsThatItSeldomShowsWithout(t *testing.T) {
	widen := tool("widen", func(c *scripted.Call, _ int) string { return fmt.Sprint(count(c, "wide")) })
	lucky := true
	racy := tool("a", func(c *scripted.Call, _ int) string {
		lost := c.Memory["wide"] != nil || lucky
		lucky = lucky && c.Memory["wide"] != nil
		return when(lost, "lost")
	})
	expect(t, settle(t, serving(widen, racy), nil, inOneCase(call("widen", 1), call("a", 1))), `true 2/2 widen{"n":1} a{"n":1}`)
}

func TestWhatDependsOnTimingGetsASecondFreshServer(t *testing.T) {
	missesOnce := tool("a", func(c *scripted.Call, _ int) string { return when(c.Start != 2, "medium: late") })
	o := settle(t, serving(missesOnce), func(tr *triage.Triage) { tr.Patience = 0 }, func(s *rule.Session) {
		call("a", 1, rule.NoWait)(s)
		call("idle", 1)(s)
	})
	expect(t, o, `true 2/2 a{"n":1} idle{"n":1}`)
}
