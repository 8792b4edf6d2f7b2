package campaign

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxBeside bounds the servers that wait beside the run's own. A hung one may keep a core busy.
const maxBeside = 3

// longWaits holds the confirmed hangs that are no findings until they have had as long as a client would give them.
type longWaits struct {
	all     []*longWait
	running sync.WaitGroup
	beside  atomic.Int32
}

type longWait struct {
	triage.LongWait
	entry *entry
	// player is nil until the wait has begun.
	player *player.Player
	over   atomic.Bool
}

// waitLong puts a verdict off. Its wait begins at once, if that will not disturb the run.
func (c *campaign) waitLong(e *entry, verdict triage.Verdict) {
	e.verdict, e.suspect.History, e.probed = &verdict, nil, nil
	w := &longWait{entry: e, LongWait: triage.LongWait{Verdict: verdict, Server: e.suspect.Server, Timeout: c.rig.Timeout}}
	c.longWaits.all = append(c.longWaits.all, w)
	c.beginBeside(w)
}

// beginBeside begins a wait on a player of its own, if it can.
func (c *campaign) beginBeside(w *longWait) {
	if w.player != nil || c.longWaits.beside.Load() >= maxBeside || !c.harmless(w.Verdict.Finding) {
		return
	}
	// Its server must come up while another runs. If they need the same lock or port, it would keep ours from restarting.
	p, handshake := c.rig.Player(c.ctx), *w.Verdict.Finding.Scenario
	handshake.Steps = handshake.Steps[:shrink.Opening(handshake.Steps)]
	_, err := p.Play(handshake, w.Server)
	if err != nil || !p.Reusable() {
		p.Stop()
		return
	}
	w.player = p
	c.longWaits.beside.Add(1)
	c.longWaits.running.Go(func() {
		w.Play(p)
		p.Stop()
		w.over.Store(true)
		c.longWaits.beside.Add(-1)
	})
}

// harmless says whether a finding's scenario can be played without the run's own server noticing.
func (c *campaign) harmless(f *rule.Finding) bool {
	target, world := c.rig.Target, c.rig.World.Facts()
	switch {
	case world.Confined && target.Reset == "":
		return true
	case world.Clean || target.Reset != "": // a start puts back what all servers share
		return false
	case target.URL != "" && (target.Started() || f.Exchange.Outcome == scenario.Stalled):
		return false
	}
	return !c.writes(f.Scenario.Steps)
}

func (c *campaign) writes(steps []scenario.Step) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool {
		m := jsonrpc.Parse(step.Message)
		return c.writes(step.Steps) || m.Method == "tools/call" && !c.rig.Tools.ReadOnly(m.Text("params", "name"))
	})
}

// finishLongWaits plays the waits that could not begin earlier, and records what came of all.
func (c *campaign) finishLongWaits() {
	defer c.budget.giveBack(time.Now())
	first := c.workers[0]
	for i, w := range c.longWaits.all {
		c.progress(w.Verdict.Finding.Revision, "waiting for a slow call")
		if w.player == nil {
			c.longWaits.running.Wait()
			for _, next := range c.longWaits.all[i:] {
				c.beginBeside(next)
			}
		}
		if w.player == nil {
			c.longWaits.running.Wait()
			first.player.Stop()
			w.Play(first.player)
			first.player.Stop()
			w.over.Store(true)
		}
	}
	c.longWaits.running.Wait()
	c.recordLongWaits()
}

// recordLongWaits records what came of the waits that are over.
func (c *campaign) recordLongWaits() {
	first := c.workers[0]
	c.longWaits.all = slices.DeleteFunc(c.longWaits.all, func(w *longWait) bool {
		if !w.over.Load() {
			return false
		}
		if w.player != nil {
			first.player.Starts += w.player.Starts
		}
		// A worse occurrence may have been settled meanwhile.
		if v := w.entry.verdict; v != nil && v.Finding == w.Verdict.Finding {
			c.record(w.entry, w.Reconsider(first.judge))
		}
		return true
	})
}
