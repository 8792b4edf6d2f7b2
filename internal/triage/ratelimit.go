package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// burst is the fewest requests that a rate limit is expected to allow.
const burst = 5

// rateLimited says whether a request that went unanswered after many others was only delayed. Some
// servers keep to a rate by sleeping, which for the length of a timeout looks like a hang.
func (tr *trial) rateLimited() bool {
	x := tr.finding.Exchange
	if !unanswered(x) || !protocol.RunsHandler(x.Method) || !tr.followsBurst(x) {
		return false
	}
	f := tr.play(tr.best, fresh)
	if f == nil {
		return false
	}
	tr.sightings = append(tr.sightings, f)
	return unanswered(f.Exchange) && tr.Player.AnswersLate(f.Exchange)
}

func unanswered(x *scenario.Exchange) bool {
	sound := x != nil && x.IsRequest() && x.Sound()
	return sound && (x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled)
}

func (tr *trial) followsBurst(x *scenario.Exchange) bool {
	if !tr.Player.Attached() {
		return countMethod(tr.best.Steps, x.Method) > burst
	}
	// A server that we cannot restart remembers the whole run. Its rate limit would hold back any
	// call of the tool, the first one included.
	history := tr.suspect.History
	first := slices.IndexFunc(history, func(step scenario.Step) bool {
		return alike(step, x) && step.Wait && step.Refs == nil
	})
	if first < 0 || sameRequest(history[first], x.Step) || countMethod(history, x.Method) <= burst {
		return false
	}
	steps := slices.Concat(tr.opening(), history[first:first+1])
	control, err := tr.Player.Play(withSteps(tr.best, steps), tr.suspect.Server)
	return err == nil && slices.ContainsFunc(control.Exchanges, func(y *scenario.Exchange) bool {
		return y.Method == x.Method && unanswered(y)
	})
}

func countMethod(steps []scenario.Step, method string) (count int) {
	for _, step := range steps {
		count += step.Times * countMethod(step.Steps, method)
		if jsonrpc.Parse(step.Message).Method == method {
			count++
		}
	}
	return count
}
