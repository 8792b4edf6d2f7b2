package player_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const startTime = 3 * time.Second

func slowStarter(t *testing.T, spares int, onStart func(*scripted.Call)) (*scripted.Server, *player.Player, *rule.Session) {
	server := &scripted.Server{Tools: []scripted.Tool{{Name: "ok"}}, OnStart: func(c *scripted.Call) {
		c.Sleep(startTime)
		onStart(c)
	}}
	r, p := scripted.Open(t, server.Options(t))
	p.StartAhead(spares)
	t.Cleanup(p.StopSpares)
	described, err := r.First(p, protocol.Nov2025)
	if err != nil {
		t.Fatal(err)
	}
	p.Begin(described.Revision, described)
	return server, p, rule.NewSession(p)
}

func TestSparesStartSideBySide(t *testing.T) {
	for spares, want := range map[int]time.Duration{0: 6 * startTime, 1: 3 * startTime, 2: 2 * startTime} {
		synctest.Test(t, func(t *testing.T) {
			server, p, session := slowStarter(t, spares, func(*scripted.Call) {})
			began := time.Now()
			for range 6 {
				session.Renew()
			}
			if took := time.Since(began).Round(time.Second); took != want {
				t.Errorf("with %d spares, six fresh servers took %s", spares, took)
			}
			p.StopSpares()
			if p.Starts != 7+spares || server.Starts() != p.Starts {
				t.Errorf("with %d spares, counted %d of %d starts", spares, p.Starts, server.Starts())
			}
		})
	}
}

func TestARestartOnStoredStateTakesNoSpare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _, session := slowStarter(t, 1, func(*scripted.Call) {})
		for _, step := range []struct {
			again func()
			want  int
		}{{session.Restart, 3}, {session.Renew, 2}} {
			step.again()
			session.Call("ok", nil)
			if heard := server.Heard(); heard[len(heard)-1].Start != step.want {
				t.Errorf("the call went to start %d, want %d", heard[len(heard)-1].Start, step.want)
			}
		}
	})
}

func TestASpareThatDiedIdleIsNoCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, p, session := slowStarter(t, 1, func(c *scripted.Call) {
			if c.Start == 2 {
				c.Crash("nobody came")
			}
		})
		session.Do(scenario.Step{Type: scenario.Delay, DurationMs: 4000})
		session.Renew()
		if x := session.Call("ok", nil); !x.Succeeded() || p.Trace().Exit != nil {
			t.Errorf("the call ended as %v, and the server as %v", x.Outcome, p.Trace().Exit)
		}
	})
}
