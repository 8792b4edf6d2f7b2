package player

import (
	"bytes"
	"cmp"
	"slices"
	"time"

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
	trace := p.playSteps(s, server, patience.Confirm)
	p.ConfirmSilences(trace, true)
	return trace, p.Err()
}

// ContinueAll plays scenarios that are expected to draw no response, and then waits out all their silences at once.
// It returns nil unless they shared a connection and none came, as that might belong to any of them.
func (p *Player) ContinueAll(all []scenario.Scenario, server *scenario.Server) (traces []*scenario.Trace) {
	var shared *link
	for _, s := range all {
		traces = append(traces, p.playSteps(s, server, patience.ConfirmLong))
		shared = cmp.Or(shared, p.link)
	}
	for _, trace := range traces {
		for _, x := range trace.Exchanges {
			if x.Hasty {
				p.pump(time.Until(x.SentAt.Add(p.timing.Grace(x))), never)
			}
		}
		p.ConfirmSilences(trace, true)
	}
	if p.link != shared || !p.Reusable() || p.Err() != nil || slices.ContainsFunc(traces, drewResponse) {
		return nil
	}
	return traces
}

// drewResponse says whether anything but a handshake or a fence was answered.
func drewResponse(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		routine := m.Answers != nil && m.Answers.Reply == m && (m.Answers.Automatic || m.Answers.Step.Opening)
		return !routine && m.Kind != scenario.NotificationKind
	})
}

func (p *Player) playSteps(s scenario.Scenario, server *scenario.Server, mode patience.Mode) *scenario.Trace {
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
	p.current.mode = mode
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
	return trace
}

func sameOpening(a, b scenario.Step) bool {
	return a.Type == b.Type && a.Actor == b.Actor && bytes.Equal(a.Message, b.Message)
}
