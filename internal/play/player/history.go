package player

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// historyBytes bounds the history, so that memory stays flat in cases.
	historyBytes = 4 << 20
	stepOverhead = 400
)

// history holds the steps since the server was started. It only ever appends to its slice or
// replaces it, so a suspect can keep a snapshot.
type history struct {
	steps []scenario.Step
	bytes int
	// opening is the handshake of the connection, and inherited the same if it came before this trace.
	opening, inherited []scenario.Step
	// carried is what the process heard in earlier sessions. It goes in after this one's handshake.
	carried []scenario.Step
	// wrote is true once a tool that may change something was called.
	wrote bool
}

func stepSize(step scenario.Step) int { return stepOverhead + len(step.Message) + len(step.Bytes) }

func (h *history) add(step scenario.Step) {
	if carried := h.carried; !step.Opening {
		h.carried = nil
		for _, earlier := range carried {
			h.add(earlier)
		}
	}
	h.steps = append(h.steps, step)
	h.bytes += stepSize(step)
	if step.Opening {
		h.opening = append(h.opening, step)
	}
}

// begin marks the start of a trace, and forgets the older half if the history has grown too large.
func (h *history) begin() {
	h.inherited = h.opening
	if h.bytes <= historyBytes {
		return
	}
	from, kept := len(h.steps), 0
	for from > 0 && !h.steps[from-1].Opening && kept+stepSize(h.steps[from-1]) <= historyBytes/2 {
		from--
		kept += stepSize(h.steps[from])
	}
	roomy := make([]scenario.Step, 0, len(h.steps)+len(h.steps)/8) // it will grow as long again
	h.steps, h.bytes = append(append(roomy, h.opening...), h.steps[from:]...), kept
}

// ordinary returns the steps without their handshake.
func (h *history) ordinary() []scenario.Step {
	steps := slices.Concat(h.carried, h.steps)
	return slices.DeleteFunc(steps, func(step scenario.Step) bool { return step.Opening })
}

func (h *history) disconnected() {
	h.opening = nil
	if len(h.steps) > 0 && h.steps[len(h.steps)-1].Operation != scenario.Reconnect {
		h.add(scenario.Step{Type: scenario.Transport, Operation: scenario.Reconnect})
	}
}
