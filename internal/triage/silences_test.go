package triage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
)

// dropping leaves the methods under odd/ to a handler, and returns a case for each of some of them.
func dropping(handle func(*scripted.Call), names ...string) (server *scripted.Server, cases []play) {
	for _, name := range names {
		cases = append(cases, func(s *rule.Session) { s.Request("odd/"+name, nil) })
	}
	return &scripted.Server{Handle: func(c *scripted.Call) bool {
		odd := strings.HasPrefix(c.Method, "odd/")
		if odd {
			handle(c)
		}
		return odd
	}}, cases
}

func TestDroppedMessagesShareTheirServersAndTheirWaits(t *testing.T) {
	for want, names := range map[string][]string{"true 2/2, 2 starts, 2 waits": {"a", "b", "c"}, "true 2/2, 1 starts, 1 waits": {"a"}} {
		server, cases := dropping(func(*scripted.Call) {}, names...)
		for _, o := range settleSome(t, server, nil, len(cases), cases) {
			waits := o.took / (250 * time.Millisecond)
			expect(t, fmt.Sprintf("%v %d/%d, %d starts, %d waits", o.Confirmed, o.Reproduced, o.Attempts, o.starts, waits), want)
		}
	}
}

func TestALateResponseConfirmsNoSilenceAndCostsTheOthersNothing(t *testing.T) {
	server, cases := dropping(func(c *scripted.Call) {
		if c.Method == "odd/late" && c.Start > 1 {
			c.After(200*time.Millisecond, func() { c.Error(jsonrpc.MethodNotFound, "no") })
		}
	}, "a", "late", "b")
	var confirmed []bool
	for _, o := range settleSome(t, server, nil, 3, cases) {
		confirmed = append(confirmed, o.Confirmed)
	}
	expect(t, confirmed, "[true false true]")
}

func TestNoSilenceOwesItsProofToAnother(t *testing.T) {
	server, cases := dropping(func(c *scripted.Call) {
		c.Memory[c.Method] = true
		if c.Memory["odd/first"] == nil {
			c.Error(jsonrpc.MethodNotFound, "no")
		}
	}, "first", "second")
	o := settleSome(t, server, nil, 2, cases)[1]
	expect(t, fmt.Sprint(o.Confirmed, " ", strings.Count(words(o.Finding.Scenario.Steps), "null")), "true 2")
}
