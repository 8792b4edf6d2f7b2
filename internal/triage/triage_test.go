package triage_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func serving(tools ...scripted.Tool) *scripted.Server {
	return &scripted.Server{Tools: append(tools, idle)}
}

var above100 = tool("a", func(_ *scripted.Call, n int) string { return when(n > 100, "medium: big") })

func TestAGuiltyStepIsTakenAloneAndShrunkOnARunningServer(t *testing.T) {
	o := settle(t, serving(above100), nil, func(s *rule.Session) {
		call("idle", 1)(s)
		call("a", 5000)(s)
		call("idle", 2)(s)
	})
	expect(t, o, `true 2/2 a{"n":101}`)
	expect(t, o.starts <= 3, "true")
}

func TestWithoutPatienceASuspectIsOnlyConfirmed(t *testing.T) {
	o := settle(t, serving(above100), func(tr *triage.Triage) { tr.Patience, tr.Confirmations = 0, 3 }, call("a", 5000))
	expect(t, o, `true 3/3 a{"n":5000}`)
	expect(t, o.starts, "3")
}

func TestShrinkingKeepsTheSeverity(t *testing.T) {
	graded := tool("a", func(_ *scripted.Call, n int) string { return map[bool]string{true: "high: x", false: "low: x"}[n > 50] })
	expect(t, settle(t, serving(graded), nil, call("a", 900)), `true 2/2 a{"n":51}`)
}

func TestWhatOnlyTheFirstServerShowedIsNotConfirmed(t *testing.T) {
	once := tool("a", func(c *scripted.Call, _ int) string { return when(c.Start == 1, "medium: once") })
	expect(t, settle(t, serving(once), nil, call("a", 7)), `false 0/1 a{"n":7}`)
}

func TestWhatOnlySomeServersShowIsNotConfirmed(t *testing.T) {
	twice := tool("a", func(c *scripted.Call, n int) string { return when(c.Start <= 2 && n == 7, "medium: flaky") })
	expect(t, settle(t, serving(twice), nil, call("a", 7)), `false 1/2 a{"n":7}`)
}

func TestALesserFindingIsSeenAgainWithoutAStart(t *testing.T) {
	lesser := tool("a", func(_ *scripted.Call, n int) string { return when(n == 7, "low: odd") })
	o := settle(t, serving(lesser), nil, call("a", 7))
	expect(t, fmt.Sprint(o, " ", o.starts), `true 2/2 a{"n":7} 1`)
}

func TestAValueThatOnlyAUsedServerFailsOnIsGivenUp(t *testing.T) {
	tainted := tool("a", func(c *scripted.Call, n int) string { return when(count(c, "calls") > 1 || n == 7, "medium: x") })
	expect(t, settle(t, serving(tainted), nil, call("a", 7)), `true 2/2 a{"n":7}`)
}

func TestAHistoryIsBisected(t *testing.T) {
	arm := tool("arm", func(c *scripted.Call, n int) string {
		c.Memory["armed"] = c.Memory["armed"] == true || n >= 17
		return "ok"
	})
	fire := tool("fire", func(c *scripted.Call, _ int) string { return when(c.Memory["armed"] == true, "high: bang") })
	cases := slices.Concat(calls("idle", 20), calls("fire", 2), []play{call("arm", 99)}, calls("idle", 20), calls("fire", 1))
	expect(t, settle(t, serving(arm, fire), nil, cases...), `true 2/2 arm{"n":17} fire{}`)
}

func TestAReferenceKeepsItsSource(t *testing.T) {
	create := tool("create", func(c *scripted.Call, _ int) string { return fmt.Sprint("id", c.Start) })
	get := scripted.Tool{Name: "get", Call: func(c *scripted.Call) {
		c.Say(when(c.Argument("id") == fmt.Sprint("id", c.Start), fmt.Sprintf("medium: lost %s on the way", c.Argument("id"))))
	}}
	o := settle(t, serving(create, get), nil, func(s *rule.Session) {
		created := s.Call("create", scenario.Object{"n": 4})
		call("idle", 1)(s)
		s.Call("get", scenario.Object{"id": s.Ref(created, "/result/content/0/text", "")})
	})
	expect(t, o, `true 2/2 create{} get{"id":"‹r1›"}`)
	expect(t, o.Finding.Evidence, "medium: lost … on the way")
}

func TestTheLeastNumberOfCallsIsFoundAndFolded(t *testing.T) {
	leaky := tool("a", func(c *scripted.Call, _ int) string { return when(count(c, "calls") >= 12, "high: full") })
	expect(t, settle(t, serving(leaky), nil, slices.Concat(calls("idle", 9), calls("a", 20))...), `true 2/2 11×a{} a{}`)
}

func TestACrashIsBlamedOnTheCallThatCausedItNotTheLastInFlight(t *testing.T) {
	bomb := tool("bomb", func(c *scripted.Call, _ int) string {
		c.Crash("boom")
		return ""
	})
	o := settle(t, serving(bomb), nil, func(s *rule.Session) {
		call("bomb", 1, rule.NoWait)(s)
		call("idle", 1)(s)
	})
	expect(t, fmt.Sprint(o, " in ", o.Finding.Tool), `true 2/2 bomb{} in bomb`)
}

// afterTen makes a tool that treats all but its first ten calls in another way.
func afterTen(then func(*scripted.Call)) scripted.Tool {
	return tool("a", func(c *scripted.Call, _ int) string {
		if count(c, "calls") <= 10 {
			return "ok"
		}
		then(c)
		return ""
	})
}

func TestARateLimitIsToldFromAHang(t *testing.T) {
	late := afterTen(func(c *scripted.Call) { c.After(40*time.Second, func() { c.Say("ok") }) })
	expect(t, settle(t, serving(late), nil, calls("a", 11)...), "rate limited")
	never := settle(t, serving(afterTen(func(*scripted.Call) {})), nil, calls("a", 11)...)
	expect(t, never.Confirmed && !never.RateLimited, "true")
}

func TestAHangIsNotShrunkAtLength(t *testing.T) {
	stuck := tool("a", func(_ *scripted.Call, n int) string { return when(n > 100, "") })
	o := settle(t, serving(stuck), nil, call("a", 1_000_000))
	expect(t, o.Confirmed && o.starts <= 4, "true")
}
