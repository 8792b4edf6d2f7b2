package campaign_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/source/fuzz"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// builtIn runs the real rules and generators, with their probes.
func builtIn(o *campaign.Options) {
	o.Rules, o.Generators, o.Probes = rules.All(), fuzz.Generators(), true
}

// inTools words the findings that are high or name a tool.
func inTools(r *report.Report) string {
	var words []string
	for _, f := range r.Findings {
		if f.Tool != "" || f.Severity == rule.High {
			words = append(words, fmt.Sprint(f.RuleID, " ", f.Tool, " ", f.Severity))
		}
	}
	return strings.Join(words, "; ")
}

// works takes so long, and reports progress each second if it has a token.
func works(span time.Duration) func(*scripted.Call) {
	return func(c *scripted.Call) {
		token := c.Get("params", "_meta", "progressToken")
		for second := time.Second; token != nil && second < min(span, 2*time.Minute); second += time.Second {
			params := scenario.Object{"progressToken": token, "progress": second.Seconds()}
			c.After(second, func() { c.Send(jsonrpc.NewNotification("notifications/progress", params)) })
		}
		c.After(span, func() { c.Say("ok") })
	}
}

func TestASlowToolIsNotAHungOne(t *testing.T) {
	const slow, hung = "resource-usage.slow-call job info", "hang.request-timeout job high"
	for name, c := range map[string]struct {
		call func(*scripted.Call)
		want string
	}{
		"eight seconds with progress": {works(8 * time.Second), slow},
		"an hour with progress":       {works(time.Hour), slow},
		"fifty seconds in silence":    {func(c *scripted.Call) { c.After(50*time.Second, func() { c.Say("ok") }) }, slow},
		"eight seconds that block":    {func(c *scripted.Call) { c.Sleep(8 * time.Second); c.Say("ok") }, slow},
		"seventy seconds in silence":  {func(c *scripted.Call) { c.After(70*time.Second, func() { c.Say("ok") }) }, hung},
		"blocks for ever":             {(*scripted.Call).Freeze, hung},
		"answers only with a token": {func(c *scripted.Call) {
			if c.Has("params", "_meta", "progressToken") {
				c.Say("ok")
			}
		}, hung},
	} {
		t.Run(name, func(t *testing.T) {
			r := on(scripted.Tool{Name: "job", Call: c.call}, scripted.Tool{Name: "quick"}).with(builtIn).run(t)
			expect(t, "findings", inTools(r), c.want)
			expect(t, "unconfirmed", len(r.Unconfirmed), 0)
		})
	}
}

// busy has a tool that hangs, and one that keeps the run going for over a minute.
func busy() *trial {
	return on(tool("stuck", func(*scripted.Call, int) {}),
		tool("steady", func(c *scripted.Call, _ int) { c.Sleep(800 * time.Millisecond); c.Say("ok") }))
}

// longWaitCame says whether other calls followed the long wait, and so whether it was beside the run.
func longWaitCame(tr *trial) string {
	when := "never"
	for _, c := range tr.Heard() {
		if c.Has("params", "_meta", "progressToken") {
			when = "after"
		} else if when != "never" && c.Tool() == "steady" {
			when = "beside"
		}
	}
	return when
}

func TestTheLongWaitIsBesideTheRunWhereThatIsHarmless(t *testing.T) {
	reader, writer, locking := busy(), busy(), busy()
	writer.Tools[0].Writes = true
	writer.with(func(o *campaign.Options) { o.AllowTools = []string{"stuck"} })
	lock := make(chan struct{}, 1)
	locking.OnStart = func(c *scripted.Call) {
		select {
		case lock <- struct{}{}:
		default:
			c.Crash("locked")
		}
	}
	locking.OnEOF = func(*scripted.Call) { <-lock }
	for tr, want := range map[*trial]string{reader: "beside", writer: "after", locking: "after"} {
		r := tr.run(t)
		expect(t, "findings", inTools(r), "test.hang stuck high")
		expect(t, "the long wait", longWaitCame(tr), want)
	}
}

func TestAHangIsOnlySlowUntilItHasHadItsWait(t *testing.T) {
	tr := busy()
	tr.Handle = func(c *scripted.Call) bool {
		if c.Has("params", "_meta", "progressToken") {
			c.After(time.Second, tr.stop)
		}
		return false
	}
	r, _ := tr.try(t)
	expect(t, "findings", len(r.Findings), 0)
	if len(r.Unconfirmed) != 1 || r.Unconfirmed[0].Severity != rule.Info {
		t.Errorf("unconfirmed: %s", summary(r))
	}
}
