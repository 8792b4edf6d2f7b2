package player

import (
	"github.com/mcp-shakedown/shakedown/internal/footprint"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// PIDs returns the processes of a started server.
func (p *Player) PIDs() []int {
	if p.process == nil {
		return nil
	}
	return footprint.Tree(p.process.PID())
}

// firstRepeatedID keeps the ids of repeated requests apart from those of other steps, and of fences.
const firstRepeatedID = 100_000_000

// withNewID gives a repeated request an id of its own, since a session must not see one twice.
func (p *Player) withNewID(step scenario.Step) scenario.Step {
	if m := jsonrpc.Parse(step.Message); m.Kind == scenario.RequestKind && !step.Opening {
		step.Message = jsonvalue.Encode(jsonvalue.With(m.Value, []string{"id"}, firstRepeatedID+p.NextID()))
	}
	return step
}

// measure records the memory of a started server. Of any other, nothing can be known.
func (p *Player) measure() {
	if used := footprint.Of(p.PIDs()); used.Bytes > 0 {
		trace := p.Trace()
		trace.Memory = append(trace.Memory, scenario.MemorySample{Bytes: used.Bytes, Garbage: used.Garbage, Repeats: p.repeats})
	}
}
