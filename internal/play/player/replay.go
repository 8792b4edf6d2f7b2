package player

import (
	"bytes"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// longScenario is the length beyond which a scenario does not wait out each silence before its next step.
const longScenario = 20

// Steps returns what replays the current trace alone: the connection's handshake, then its own steps.
func (p *Player) Steps() []scenario.Step {
	steps := p.Trace().Steps
	if p.history.inherited == nil {
		return steps
	}
	return slices.Concat(p.history.inherited, steps)
}

// History returns the steps since the server was started, as far back as they are kept.
func (p *Player) History() []scenario.Step { return slices.Clip(p.history.steps) }

// Play runs a whole scenario on a fresh server (a fresh session when attached), and checks at the
// end that the server still answers.
func (p *Player) Play(s scenario.Scenario, server *scenario.Server) (*scenario.Trace, error) {
	p.Stop()
	return p.Continue(s, server)
}

// Continue is Play on whatever server is running. Its handshake is skipped if the connection has had the same one.
func (p *Player) Continue(s scenario.Scenario, server *scenario.Server) (*scenario.Trace, error) {
	steps, opening := s.Steps, 0
	for opening < len(steps) && steps[opening].Opening {
		opening++
	}
	open := p.Reusable() && s.Revision == p.current.revision
	if open && opening > 0 && slices.EqualFunc(steps[:opening], p.link.opening, sameOpening) {
		steps = steps[opening:]
	} else {
		p.Disconnect()
	}
	trace := p.Begin(s.Revision, server)
	p.current.mode = patience.Confirm
	if len(steps) > longScenario {
		p.current.mode = patience.ConfirmLong
	}
	for _, step := range steps {
		p.Do(step)
	}
	if len(steps) == 0 {
		p.connect()
	}
	if p.link != nil && !p.broken && !p.link.inputClosed {
		p.fence()
		p.rereadLists(nil)
	}
	p.ConfirmSilences(trace, true)
	return trace, p.Err()
}

func sameOpening(a, b scenario.Step) bool {
	return a.Type == b.Type && a.Actor == b.Actor && bytes.Equal(a.Message, b.Message)
}
