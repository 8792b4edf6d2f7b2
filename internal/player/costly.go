package player

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const slowCall = time.Second

// Costly says whether a tool's simplest call was slow or unanswered in an earlier trace.
func (p *Player) Costly(tool string) bool { return p.costly[tool] }

func (p *Player) noteCostly() {
	if p.recorder.Trace == nil || p.impatience > 0 {
		return
	}
	for _, x := range p.recorder.Trace.Exchanges {
		if x.Step.Label == toolinfo.MinimalCall && x.Tool != "" && (x.Outcome != scenario.Answered || x.Latency > slowCall) {
			if p.costly == nil {
				p.costly = map[string]bool{}
			}
			p.costly[x.Tool] = true
		}
	}
}
