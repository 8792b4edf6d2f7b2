package triage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func open(name string) play {
	return func(s *rule.Session) { s.Call("open", scenario.Object{"name": name}) }
}

func inOneCase(plays ...play) play {
	return func(s *rule.Session) {
		for _, each := range plays {
			each(s)
		}
	}
}

// folder remembers the names that it was given, and goes wrong when one of them, or else the known one, is opened.
func folder(known string) *scripted.Server {
	disk := map[any]bool{known: true}
	return serving(
		scripted.Tool{Name: "add", Writes: true, Call: func(c *scripted.Call) {
			disk[c.Argument("text")] = true
			c.Say("ok")
		}},
		scripted.Tool{Name: "open", Call: func(c *scripted.Call) { c.Say(when(disk[c.Argument("name")], "high: wrong")) }})
}

func TestTheCallThatMadeANamedThingIsKept(t *testing.T) {
	const file, mark = "shakedown-ab1.txt", "zqabcdefg"
	made := func(name string) string { return fmt.Sprintf(`add{"text":%[1]q} open{"name":%[1]q}`, name) }
	for name, c := range map[string]struct {
		known string
		cases []play
		want  string
	}{
		"in the same case":    {"-", []play{inOneCase(add("other"), add(mark), open(mark))}, made(mark)},
		"in an earlier case":  {"-", []play{add("other"), add(file), add(file), open(file)}, made(file)},
		"only after the call": {mark, []play{inOneCase(open(mark), add(mark))}, `open{"name":"zqabcdefg"}`},
	} {
		t.Run(name, func(t *testing.T) { expect(t, settle(t, folder(c.known), nil, c.cases...), "true 2/2 "+c.want) })
	}
}

func TestASizeThatTheRunsOwnThingsMakeIsNoFinding(t *testing.T) {
	listing := func(stored string, _ int) string { return when(stored != "", "large "+stored[min(len(stored), 3):]) }
	expect(t, settle(t, notebook(true, listing), nil, add("/a/shakedown-ab1.txt"), read).Confirmed, "false")
	atTheEnd := func(stored string, _ int) string {
		return when(stored != "", "large "+strings.Repeat("x ", 200_000)+stored[min(len(stored), 3):])
	}
	expect(t, settle(t, notebook(true, atTheEnd), nil, add("/a/shakedown-ab1.txt"), read).Confirmed, "false")
	always := func(string, int) string { return "large anyway" }
	expect(t, settle(t, notebook(true, always), nil, add("/a/shakedown-ab1.txt"), read).Confirmed, "true")
}

func TestFillingStaysInAComparisonOnAServerThatRemembers(t *testing.T) {
	server := notebook(true, func(_ string, n int) string { return fmt.Sprint("page ", n) })
	o := settle(t, server, nil, func(s *rule.Session) {
		s.Call("add", scenario.Object{"text": "a"}, rule.Label(toolinfo.Filling))
		add("b")(s)
		call("read", 1, rule.Label("before"))(s)
		call("read", 2, rule.Label("after"))(s)
	})
	expect(t, o, `true 2/2 add{"text":"a"} read{"n":1} read{"n":2}`)
}
