package player

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// minAbandon is the least wait before a run gives a call up. It can be short, as no verdict rests on it.
const minAbandon = 50 * time.Millisecond

// stalls remembers what has already cost a full timeout, so that a hang is paid for twice: when a
// run meets it, and when a fresh server confirms it.
type stalls map[string]stall

type stall struct{ met, confirmed bool }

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
	if p.Hasty && !p.premature(x) {
		least = minAbandon
	}
	if brief := max(least, 20*p.latency.protocol, 5*p.latency.work); brief < p.config.Timeout && (known.confirmed || known.met && p.Hasty || p.premature(x)) {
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
func (p *Player) noteStall(x *scenario.Exchange, brief bool) {
	if x.Outcome != scenario.Stalled && (x.Outcome != scenario.Silent || !doesWork(x) || !x.Sound()) {
		return
	}
	if brief && p.Hasty {
		x.Outcome, p.abandoned = scenario.Abandoned, true
		return
	}
	if p.stalls == nil {
		p.stalls = stalls{}
	}
	p.stalls[stallSubject(x)] = stall{met: true, confirmed: !p.Hasty}
}
