package patience

import (
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const ms = time.Millisecond

func request(method, params string, latency time.Duration) *scenario.Exchange {
	m := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `}}`))
	return &scenario.Exchange{Step: scenario.Step{Wait: true}, Sent: m, Method: method, Tool: m.Text("params", "name"),
		Plain: true, Latency: latency}
}

func call(latency time.Duration) *scenario.Exchange {
	return request("tools/call", `"name":"a"`, latency)
}

func timing() *Timing { return &Timing{Timeout: 5 * time.Second, StartupTimeout: time.Minute} }

func TestHowLongACallIsAwaited(t *testing.T) {
	type setting struct {
		*Timing
		*Situation
		x *scenario.Exchange
	}
	full := Wait{Full, 5 * time.Second}
	for name, c := range map[string]struct {
		change func(setting)
		want   Wait
	}{
		"exploring":            {func(setting) {}, Wait{First, 500 * ms}},
		"retrying":             {func(s setting) { s.Mode = Retry }, full},
		"confirming":           {func(s setting) { s.Mode = Confirm }, full},
		"state would be lost":  {func(s setting) { s.Disposable = false }, full},
		"no tool":              {func(s setting) { s.x.Tool = "" }, full},
		"bent":                 {func(s setting) { s.x.Plain = false }, full},
		"restarts are dear":    {func(s setting) { s.CameUp(100 * ms) }, full},
		"other work took long": {func(s setting) { s.Answered(call(200 * ms)) }, Wait{First, time.Second}},
		"it reports progress": {func(s setting) {
			s.Trace.Received = []*scenario.Message{{Method: "notifications/progress", Order: 1}}
		}, full},
		"its own timeout":     {func(s setting) { s.x.Step.TimeoutMs, s.Stall = 9000, health.Met }, Wait{Own, 9 * time.Second}},
		"suspected":           {func(s setting) { s.Stall = health.Suspected }, full},
		"met":                 {func(s setting) { s.Stall = health.Met }, Wait{Brief, 50 * ms}},
		"met, confirming":     {func(s setting) { s.Stall, s.Mode = health.Met, ConfirmLong }, full},
		"confirmed":           {func(s setting) { s.Stall, s.Mode = health.Confirmed, Confirm }, Wait{Brief, 250 * ms}},
		"met, but all's slow": {func(s setting) { s.Stall = health.Met; s.Answered(call(time.Second)) }, full},
		"premature":           {func(s setting) { s.Premature = true }, Wait{Brief, 250 * ms}},
		"first start":         {func(s setting) { s.Heard = false }, Wait{Full, time.Minute}},
		"quick restart":       {func(s setting) { s.Heard = false; s.CameUp(ms) }, Wait{Full, 7 * time.Second}},
		"slow restart":        {func(s setting) { s.Heard = false; s.CameUp(time.Second) }, Wait{Full, 8 * time.Second}},
		"attached":            {func(s setting) { s.Heard, s.Started = false, false }, full},
	} {
		trace := &scenario.Trace{Server: &scenario.Server{}}
		s := setting{timing(), &Situation{Mode: Explore, Trace: trace, Started: true, Disposable: true, Heard: true}, call(0)}
		c.change(s)
		if got := s.For(s.x, *s.Situation); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWaitsFollowTheServersSpeed(t *testing.T) {
	timing := timing()
	check := func(what string, got, want time.Duration) {
		t.Helper()
		if got != want {
			t.Errorf("%s is %s, want %s", what, got, want)
		}
	}
	check("the least grace", timing.Grace(nil), 250*ms)
	timing.Answered(request("ping", `"a":"`+strings.Repeat("a", 5000)+`"`, time.Second))
	check("the grace after a large message", timing.Grace(nil), 250*ms)
	timing.Answered(request("ping", "", 32*ms))
	check("the grace after a slow ping", timing.Grace(nil), 640*ms)
	timing.Answered(request("ping", "", 0))
	check("the grace as that fades", timing.Grace(nil), 600*ms)
	check("the wait before a fence", timing.BeforeFence(), 120*ms)
	check("the wait for a fence", timing.BetweenFences(0, true), 300*ms)
	check("the wait for the next", timing.BetweenFences(300*ms, true), 1200*ms)
	timing.Answered(call(time.Second))
	check("the grace of a ping after slow work", timing.Grace(request("ping", "", 0)), 600*ms)
	check("the grace of work", timing.Grace(call(0)), 3*time.Second)
	timing.Answered(call(4 * time.Second))
	check("the longest grace", timing.Grace(call(0)), 5*time.Second)
	check("the least time to exit", timing.Exit(), 3*time.Second)
	timing.CameUp(4 * time.Second)
	timing.CameUp(ms)
	check("the time to exit of a slow starter", timing.Exit(), 4*time.Second)
	check("the wait for a fence at the start", timing.BetweenFences(0, false), 2*time.Second)
}

func TestAServerThatHasLeftBeforeKeepsItsTime(t *testing.T) {
	var never, usually Leaving
	usually.Observe(true, 200*ms)
	for range 100 {
		never.Observe(false, never.Wait())
		usually.Observe(false, usually.Wait())
	}
	if never.Wait() != lastLeave || usually.Wait() != 800*ms {
		t.Errorf("one that never leaves gets %s, and one that has %s", never.Wait(), usually.Wait())
	}
}

func TestAClientWaitsAMinute(t *testing.T) {
	for seconds, want := range map[time.Duration]time.Duration{1: 12, 5: 60, 30: 60, 90: 90} {
		if got := AsAClient(seconds * time.Second); got != want*time.Second {
			t.Errorf("with a timeout of %d s: %s", seconds, got)
		}
	}
}

func TestWhatSilenceMeans(t *testing.T) {
	for _, c := range []struct {
		ending Ending
		http   *scenario.HTTPExchange
		want   scenario.Outcome
	}{
		{Ending{Alive: true}, nil, scenario.Silent},
		{Ending{Alive: true, Premature: true}, nil, scenario.Silent},
		{Ending{}, nil, scenario.Stalled},
		{Ending{Premature: true}, nil, scenario.Abandoned},
		{Ending{Asking: true}, nil, scenario.Abandoned},
		{Ending{Asking: true, Alive: true}, nil, scenario.Silent}, // what is no request is owed no response
		{Ending{InputClosed: true}, nil, scenario.Open},
		{Ending{InputClosed: true, Closed: true}, nil, scenario.Open},
		{Ending{Closed: true}, nil, scenario.Dropped},
		{Ending{Closed: true, Interrupted: true}, nil, scenario.Refused},
		{Ending{Alive: true}, &scenario.HTTPExchange{Err: "EOF"}, scenario.Dropped},
		{Ending{Alive: true}, &scenario.HTTPExchange{Err: "EOF", Aborted: true}, scenario.Silent},
	} {
		if got := c.ending.Outcome(&scenario.Exchange{HTTP: c.http}); got != c.want {
			t.Errorf("%+v with %+v: outcome %d, want %d", c.ending, c.http, got, c.want)
		}
	}
}

func TestOnlyWorkTimesOutOnALiveServer(t *testing.T) {
	work, ping := call(0), request("ping", "", 0)
	work.Outcome, ping.Outcome = scenario.Silent, scenario.Silent
	if !TimedOut(work) || TimedOut(ping) {
		t.Errorf("silent work: %t, a silent ping: %t", TimedOut(work), TimedOut(ping))
	}
	ping.Outcome = scenario.Stalled
	if !TimedOut(ping) {
		t.Error("a stalled ping has not timed out")
	}
}

func TestWhatFollowsATimeout(t *testing.T) {
	for _, c := range []struct {
		kind Kind
		s    Situation
		want Timeout
	}{
		{First, Situation{Mode: Explore}, Timeout{Stall: health.Suspected, EndCase: true}},
		{Full, Situation{Mode: Explore}, Timeout{Stall: health.Met}},
		{Full, Situation{Mode: Retry}, Timeout{Stall: health.Confirmed}},
		{Full, Situation{Mode: ConfirmLong}, Timeout{Stall: health.Confirmed}},
		{Brief, Situation{Mode: Confirm}, Timeout{Stall: health.Confirmed}},
		{Brief, Situation{Mode: Explore, Stall: health.Met}, Timeout{Stall: health.Met, Abandon: true, EndCase: true}},
		{Brief, Situation{Mode: ConfirmLong, Stall: health.Confirmed}, Timeout{Stall: health.Confirmed, EndCase: true}},
		{Brief, Situation{Mode: ConfirmLong, Premature: true}, Timeout{Abandon: true, EndCase: true}},
	} {
		if got := (Wait{Kind: c.kind}).RanOut(c.s); got != c.want {
			t.Errorf("kind %d in %+v: %+v, want %+v", c.kind, c.s, got, c.want)
		}
	}
}

func TestASuspectNeedsLessGraceOnlyOnceSilencesHaveHeld(t *testing.T) {
	timing := Timing{Timeout: 5 * time.Second}
	expect := func(when string, want time.Duration) {
		t.Helper()
		if got := timing.GraceToSuspect(nil); got != want {
			t.Errorf("%s: %s, want %s", when, got, want)
		}
	}
	for range 8 {
		expect("before eight have held", 250*time.Millisecond)
		timing.SilenceHeld()
	}
	expect("after that", 25*time.Millisecond)
	timing.AnsweredLate(&scenario.Exchange{Latency: 8 * time.Millisecond})
	expect("after a late response", 80*time.Millisecond)
	timing.AnsweredLate(&scenario.Exchange{Latency: time.Second})
	expect("after a very late one", 250*time.Millisecond)
}
