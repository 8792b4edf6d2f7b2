package player

import (
	"bytes"

	"github.com/mcp-shakedown/shakedown/scenario"
)

var canaryPlaceholder = []byte(scenario.Placeholder(scenario.VarCanary))

// sendWatched is send, with a canary of its own for a step that names one.
func (p *Player) sendWatched(step scenario.Step) *scenario.Exchange {
	if !bytes.Contains(step.Message, canaryPlaceholder) {
		return p.send(step)
	}
	refused := &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	if bytes.ContainsRune(step.Message, '>') && !p.config.Scratch.FitsShell() {
		return refused
	}
	canary, err := p.config.Scratch.Arm()
	if err != nil {
		p.err = err
		return refused
	}
	p.canaryVars = canary.Vars
	x := p.send(step)
	p.canaryVars = nil
	var response []byte
	if x.Reply != nil {
		response = x.Reply.Raw
	}
	for _, kind := range canary.Hits(response) {
		p.Trace().Canaries = append(p.Trace().Canaries, scenario.CanaryHit{Kind: kind, Exchange: x})
	}
	return x
}
