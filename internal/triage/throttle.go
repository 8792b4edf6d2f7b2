package triage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// burst is the fewest requests that a rate limit is expected to allow.
const burst = 5

// heldBack says whether a request that went unanswered after many others was only delayed. Some
// servers keep to a rate by sleeping, which for the length of a timeout looks like a hang.
func (tr *trial) heldBack() bool {
	if x := tr.finding.Exchange; !unanswered(x) || !protocol.RunsHandler(x.Method) || !tr.followsBurst() {
		return false
	}
	f := tr.play(tr.best, true)
	if f == nil {
		return false
	}
	tr.showings = append(tr.showings, f)
	return unanswered(f.Exchange) && tr.Player.AnswersLate(f.Exchange)
}

func unanswered(x *scenario.Exchange) bool {
	return x != nil && x.IsRequest() && x.Sound() && (x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled)
}

func (tr *trial) followsBurst() bool {
	x := tr.finding.Exchange
	if !tr.Player.Attached() {
		return countMethod(tr.best.Steps, x.Method) > burst
	}
	// A server that we cannot restart remembers the whole run. Its rate limit would hold back any
	// call of the tool, the first one included.
	history, opening := tr.suspect.History, tr.best.Steps[:openingLength(tr.best.Steps)]
	first := slices.IndexFunc(history, func(step scenario.Step) bool { return alike(step, x) && step.Wait && step.Refs == nil })
	if first < 0 || sameRequest(history[first], x.Step) || countMethod(history, x.Method) <= burst {
		return false
	}
	control, err := tr.Player.Play(withSteps(tr.best, slices.Concat(opening, history[first:first+1])), tr.suspect.Server)
	return err == nil && slices.ContainsFunc(control.Exchanges, func(y *scenario.Exchange) bool { return y.Method == x.Method && unanswered(y) })
}

func countMethod(steps []scenario.Step, method string) (count int) {
	for _, step := range steps {
		if count += step.Times * countMethod(step.Steps, method); jsonrpc.Parse(step.Message).Method == method {
			count++
		}
	}
	return count
}
