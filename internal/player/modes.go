package player

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Health returns what this player has learned of each tool.
func (p *Player) Health() health.Records { return p.health }

// Explore makes the player wait for as little as it can. It calls idle while the server works.
func (p *Player) Explore(mayRestart bool, idle func()) {
	p.Hasty, p.Impatient, p.Idle = true, mayRestart, idle
}

// GaveUpAfter returns how long the current trace waited for a call before it gave up, or 0.
func (p *Player) GaveUpAfter() time.Duration { return p.impatience }

// Retry is Begin on a fresh server, for the case that was given up.
func (p *Player) Retry() { p.BeginAgain() }

// ConfirmSilences says whether time has confirmed every silence in a trace. With wait, it receives until that is so.
func (p *Player) ConfirmSilences(trace *scenario.Trace, wait bool) bool { return p.Ripen(trace, wait) }
