package triage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// MayBeSlow says whether a verdict rests on a handler that missed the timeout, and may only need longer.
func (v Verdict) MayBeSlow() bool {
	f, x := v.Finding, v.Finding.Exchange
	if !v.Confirmed || !f.Is(rule.Hang) || !unanswered(x) {
		return false
	}
	hadOwnTime := x.Step.TimeoutMs > 0
	return x.Ordinary() && protocol.RunsHandler(x.Method) && !hadOwnTime && f.Severity.AtLeast(rule.Medium)
}

// LongWait gives the request of such a verdict as long as a client would.
type LongWait struct {
	Verdict Verdict
	Server  *scenario.Server
	Timeout time.Duration

	played scenario.Scenario
	trace  *scenario.Trace
}

// Play plays the verdict's scenario on a server that has had nothing but its handshake, or on none yet.
// It uses only the player, so it can run beside others.
func (w *LongWait) Play(p *player.Player) {
	w.play(p.Continue, true)
	if longest := w.longest(); longest != nil && longest.Reply != nil && longest.Latency < w.Timeout/2 {
		w.play(p.Play, false) // it may hang for want of a token, which most clients do not send
	}
}

func (w *LongWait) play(play func(scenario.Scenario, *scenario.Server) (*scenario.Trace, error), withToken bool) {
	tokens := 0
	var prolong func([]scenario.Step) []scenario.Step
	prolong = func(steps []scenario.Step) []scenario.Step {
		steps = slices.Clone(steps)
		for i := range steps {
			step := &steps[i]
			step.Steps = prolong(step.Steps)
			m, guilty := jsonrpc.Parse(step.Message), w.Verdict.Finding.Exchange
			if m.Method != guilty.Method || guilty.Tool != "" && m.Text("params", "name") != guilty.Tool {
				continue
			}
			step.Label, step.TimeoutMs = toolinfo.LongWait, int(patience.AsAClient(w.Timeout).Milliseconds())
			if path := []string{"params", "_meta", "progressToken"}; withToken && !m.Has(path...) {
				tokens++
				step.Message = jsonvalue.Encode(jsonvalue.With(m.Value, path, fmt.Sprint("slow-", tokens)))
			}
		}
		return steps
	}
	w.played = *w.Verdict.Finding.Scenario
	w.played.Steps = prolong(w.played.Steps)
	w.trace, _ = play(w.played, w.Server) // what could not be played leaves no exchange
}

// longest returns the prolonged request that went unanswered, or else the slowest.
func (w *LongWait) longest() (longest *scenario.Exchange) {
	if w.trace == nil {
		return nil
	}
	for _, x := range w.trace.Exchanges {
		switch {
		case x.Step.Label != toolinfo.LongWait || x.Outcome == scenario.Open:
		case x.Reply == nil:
			return x
		case longest == nil || x.Latency > longest.Latency:
			longest = x
		}
	}
	return longest
}

// Reconsider returns the verdict in the light of the wait: the same, or that the request is slow, or none.
func (w *LongWait) Reconsider(j *judge.Judge) Verdict {
	v, x := w.Verdict, w.longest()
	if x == nil || x.Outcome == scenario.Refused {
		// It has not had its wait, so all that is known is that it is slow.
		slow := *v.Finding
		slow.At(rule.Info).Titled(cmp.Or(slow.Tool, slow.Method) + " is slow, and may hang")
		v.Finding, v.Confirmed = &slow, false
		return v
	}
	failed := x.Reply == nil && x.Outcome != scenario.Abandoned
	if failed && !toolinfo.MaySlowlyWork(w.trace, x) {
		return v
	}
	v.Attempts++
	v.Confirmed = false
	for _, f := range j.Check(w.trace) {
		if f.Is(rule.Slow) {
			w.played.ID, w.played.Description = f.ID, f.Title
			f.Scenario = &w.played
			return Verdict{Finding: f, Confirmed: true, Reproduced: v.Attempts, Attempts: v.Attempts}
		}
	}
	return v
}
