package campaign_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
)

func crashesAbove(limit int) func(*scripted.Call, int) {
	return func(c *scripted.Call, n int) {
		if n > limit {
			c.Crash("boom")
		} else {
			c.Say("ok")
		}
	}
}

func TestAKnownCrashIsNotPaidForAgainAndAgain(t *testing.T) {
	tr := on(tool("a", fine), tool("bad", crashesAbove(0)))
	r := tr.run(t)
	expect(t, "findings", summary(r), "test.crash bad high ×4")
	expect(t, "cases", r.Cases, 100)
	expect(t, "some were skipped", r.SkippedCases > 0, true)
}

func TestARunEndsWhenAllThatIsLeftIsKnownToCrash(t *testing.T) {
	r := on(tool("bad", crashesAbove(0))).run(t)
	expect(t, "cases", r.Cases, 5)
}

func TestAHangCostsOneTimeoutAndTheMinuteOfAClient(t *testing.T) {
	r := on(tool("a", fine), tool("stuck", func(*scripted.Call, int) {})).run(t)
	expect(t, "findings", summary(r), "test.hang stuck high ×1")
	expect(t, "timeouts", (r.DurationMs-60_000)/5000, 1)
}

func TestRestartPerCase(t *testing.T) {
	tr := on(tool("a", fine)).with(func(o *campaign.Options) { o.Cases, o.Restart = 7, campaign.PerCase })
	expect(t, "starts", tr.run(t).ServerStarts, 8)
}

func TestRestartNeverEndsTheRunAtACrashAndStillConfirms(t *testing.T) {
	r := on(tool("a", crashesAbove(9))).with(func(o *campaign.Options) { o.Restart = campaign.Never }).run(t)
	expect(t, "report", r.CutShort+": "+summary(r), "the server died, and --restart is never: test.crash a high ×1")
	expect(t, "cases", r.Cases, 11)
}

func TestAServerThatWillNotStartIsAnError(t *testing.T) {
	tr := on()
	tr.OnStart = func(c *scripted.Call) {
		c.Sleep(time.Millisecond)
		c.Crash("no such module")
	}
	if r, err := tr.try(t); r != nil || err == nil || !strings.Contains(err.Error(), "no such module") {
		t.Errorf("got %v", err)
	}
}
