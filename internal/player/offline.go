package player

import (
	"github.com/mcp-shakedown/shakedown/internal/offline"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// watchedCalls is how many calls of a tool a run watches for the network. Asking the kernel costs as
// much as a call, so later ones are watched only if the tool has stalled.
const watchedCalls = 4

// outreach is what is known of the tools' need for a network that is not there.
type outreach struct {
	calls  map[string]int
	cutOff map[string]bool
	// watched is the last call watched, with the counts from before it.
	watched          *scenario.Exchange
	attempts, logged int
}

// NeedsNetwork says whether a tool was seen to try a network that is not there.
func (p *Player) NeedsNetwork(tool string) bool { return p.outreach.cutOff["tools/call "+tool] }

func (p *Player) outreachCounts() (attempts, logged int) {
	if p.process == nil {
		return offline.FailedAttempts(0), 0
	}
	return offline.FailedAttempts(p.process.PID()), p.process.Logged()
}

func (p *Player) watchOutreach(x *scenario.Exchange) {
	if !x.Sound() || !protocol.RunsHandler(x.Method) {
		return
	}
	o, subject := &p.outreach, stallSubject(x)
	if o.calls == nil {
		o.calls, o.cutOff = map[string]int{}, map[string]bool{}
	}
	if o.calls[subject]++; !o.cutOff[subject] && (o.calls[subject] <= watchedCalls || !p.exploring() || p.stalls[subject].met) {
		o.watched = x
		o.attempts, o.logged = p.outreachCounts()
	}
}

// excuseOutreach gives up an unanswered call that was waiting for the network, as it proves nothing.
func (p *Player) excuseOutreach(x *scenario.Exchange) {
	o, unanswered := &p.outreach, x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled
	if o.watched == x && !toolinfo.Worked(x) {
		attempts, _ := p.outreachCounts()
		// The log trails the responses, so only a long wait shows whose lines it holds.
		o.cutOff[stallSubject(x)] = attempts > o.attempts || unanswered && p.process != nil && signs.NoNetwork(p.process.StderrSince(o.logged))
	}
	p.health.Of(x).Offline = o.cutOff[stallSubject(x)]
	if unanswered && o.cutOff[stallSubject(x)] {
		x.Outcome = scenario.Abandoned
	}
}
