package scripted_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestEachFateOfACall(t *testing.T) {
	for name, c := range map[string]struct {
		call   func(*scripted.Call)
		want   scenario.Outcome
		starts int
	}{
		"answer":  {nil, scenario.Answered, 1},
		"late":    {func(c *scripted.Call) { c.After(4*time.Second, func() { c.Say("late") }) }, scenario.Answered, 1},
		"silence": {func(*scripted.Call) {}, scenario.Silent, 2},
		"freeze":  {(*scripted.Call).Freeze, scenario.Stalled, 2},
		"crash":   {func(c *scripted.Call) { c.Crash("boom") }, scenario.Dropped, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &scripted.Server{Tools: []scripted.Tool{{Name: "work", Call: c.call}}}
				r, p := scripted.Open(t, server.Options(t))
				described, err := r.First(p, "")
				if err != nil {
					t.Fatal(err)
				}
				p.Begin(described.Revision, described)
				x := rule.NewSession(p).Request("tools/call", scenario.Object{"name": "work"})
				p.Begin(described.Revision, described)
				next := rule.NewSession(p).Request("ping", nil)
				if x.Outcome != c.want || next.Reply == nil || server.Starts() != c.starts {
					t.Errorf("outcome %d, then %v, after %d starts", x.Outcome, next.Reply, server.Starts())
				}
			})
		})
	}
}
