package fuzz

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// A volley grows by a call with every so many visits of its tool, as single cases teach ever less.
	leastVolley, mostVolley, visitsPerCall = 8, 64, 60
	// wellTriedCalls is how many single valid calls a tool gets before volleys may take their place.
	wellTriedCalls = 300
	// bytesInFlight bounds the answers of calls that are in flight together, which one trace holds.
	bytesInFlight = 256 << 10
)

// wellTried says whether only the number of inputs can still teach something of a tool, and calls of it
// cannot disturb each other.
func (x *explorer) wellTried(t *tool) bool {
	routine := t.alone >= wellTriedCalls && t.easy() && t.staleness < spentAt
	return routine && t.mayOverlap() && t.mostInFlight() >= leastVolley && !x.covering
}

func (t *tool) mostInFlight() int { return max(2, bytesInFlight/max(1, t.largest)) }

// answerSize takes an answer whose bytes were not kept for a large one.
func answerSize(x *scenario.Exchange) int {
	if x.Reply.Raw == nil {
		return bytesInFlight
	}
	return len(x.Reply.Raw)
}

// volley sends many calls before it awaits the first, so that the server never waits for us.
func (x *explorer) volley(t *tool, phase extend.Phase, visit int, c extend.Choices) extend.Case {
	return x.volleyOf(t, phase, min(max(visit/visitsPerCall, leastVolley), mostVolley, t.mostInFlight()), c)
}

func (x *explorer) volleyOf(t *tool, phase extend.Phase, size int, c extend.Choices) extend.Case {
	played := x.newCase(t, string(phase)+" volley", phase, func(e *episode) {
		flights := make([]*scenario.Exchange, size)
		for i := range flights {
			if phase == extend.Realistic {
				flights[i] = e.launch(t, c)
			} else {
				flights[i] = e.session.Request("tools/call", scenario.Object{"name": t.name, "arguments": t.mildlyHostile(c)}, rule.NoWait)
			}
		}
		e.await(flights)
	})
	played.Note.(*episode).inputs = size
	return played
}

// Inputs is how many cases the episode counts as.
func (e *episode) Inputs() int { return e.inputs }

// mildlyHostile draws arguments with one attack that is not apt to stall a server.
func (t *tool) mildlyHostile(c extend.Choices) any {
	arguments := t.schema.Draw(c)
	slot, attack, found := drawAttack(t.schema.Slots(arguments), false, c)
	stalls := attack.Costly || attack.Kind == generate.HugeNumber
	if !found || stalls || needsBytes(attack) {
		return arguments
	}
	return jsonvalue.With(arguments, slot.Path, attack.Value)
}
