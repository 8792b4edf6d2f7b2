package player

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// minAbandon is the least wait before a run gives a call up. It can be short, as no verdict rests on it.
const minAbandon = 50 * time.Millisecond

// minFirstWait is the least that a call gets before its case is moved to a fresh server.
const minFirstWait = 500 * time.Millisecond

// stalls remembers what has already cost a full timeout, so that a hang is paid for twice at most:
// when a run meets it, and when a fresh server confirms it.
type stalls map[string]stall

// A stall is suspected once a first wait has run out, met once a full timeout has, and confirmed if
// that was on a fresh server.
type stall struct{ suspected, met, confirmed bool }

// Impatience returns how long the current trace waited for a call before it gave up, or 0. The case
// must then be played again after BeginAgain, where the call gets the full timeout.
func (p *Player) Impatience() time.Duration { return p.impatience }

// BeginAgain is Begin on a fresh server, for the case that was given up.
func (p *Player) BeginAgain() {
	p.Stop()
	p.Begin(p.revision, p.server)
	p.again = true
}

// firstWait returns a wait far shorter than the timeout, or 0. Where a restart is cheap and loses nothing,
// the timeout is better spent on a fresh server, as it then confirms the hang too.
func (p *Player) firstWait(x *scenario.Exchange) time.Duration {
	if !p.Impatient || !p.exploring() || p.again || p.history.wrote || p.process == nil || x.Tool == "" || !x.Step.Wait || !x.Sound() || !p.link.heard || p.premature(x) {
		return 0
	}
	wait := max(minFirstWait, 20*p.latency.startup, 20*p.latency.protocol, 5*p.latency.work)
	if wait > p.config.Timeout/4 || p.stalls[stallSubject(x)] != (stall{}) || toolinfo.MaySlowlyWork(p.Trace(), x) {
		return 0
	}
	return wait
}

// exploring says whether stalls may be given up. A long replay is hasty too, but a verdict rests on its stall.
func (p *Player) exploring() bool { return p.Hasty && !p.replaying }

func stallSubject(x *scenario.Exchange) string {
	if x.Validity >= scenario.InvalidMCP || !x.Plain {
		return "malformed"
	}
	return x.Method + " " + x.Tool
}

// patienceFor says how long to wait for an exchange, and whether that is less than the full timeout.
func (p *Player) patienceFor(x *scenario.Exchange) (time.Duration, bool) {
	if len(p.stalls) == 0 && !p.premature(x) || !p.link.heard {
		return p.patience(), false
	}
	known := p.stalls[stallSubject(x)]
	least := minGrace
	if p.exploring() && !p.premature(x) {
		least = minAbandon
	}
	if brief := max(least, 20*p.latency.protocol, 5*p.latency.work); brief < p.config.Timeout && (known.confirmed || known.met && p.exploring() || p.premature(x)) {
		return brief, true
	}
	return p.config.Timeout, false
}

// opens says whether an exchange is the one that must be answered before a handshake is complete.
func (p *Player) opens(x *scenario.Exchange) bool {
	return x.Method == "initialize" && x.Validity == scenario.Valid && p.Trace().Client == nil
}

// premature says whether something was sent before the end of the handshake. A server may hold back
// all of that, fences too, so its silence then shows no stall.
func (p *Player) premature(x *scenario.Exchange) bool {
	return !p.link.initialized && !protocol.Modern(p.Trace().Revision) && !p.opens(x)
}

// noteStall records a timeout. A run abandons one that it did not wait out, and so proves nothing with it.
func (p *Player) noteStall(x *scenario.Exchange, brief bool, firstWait time.Duration) {
	if x.Outcome != scenario.Stalled && (x.Outcome != scenario.Silent || !doesWork(x) || !x.Sound()) {
		return
	}
	if brief && p.Hasty {
		if p.abandoned = true; !p.replaying || p.premature(x) {
			x.Outcome = scenario.Abandoned
		}
		return
	}
	if firstWait > 0 {
		p.stalls[stallSubject(x)], p.impatience, p.abandoned = stall{suspected: true}, firstWait, true
		return
	}
	p.stalls[stallSubject(x)] = stall{met: true, confirmed: !p.exploring() || p.again}
}
