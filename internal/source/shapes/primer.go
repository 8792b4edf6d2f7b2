package shapes

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// primer returns the steps by which a trace got a tool to succeed under learned answers, or nil. A server may
// have kept something of them that all its tools need, such as a login or the API's version.
func primer(trace *scenario.Trace) []scenario.Step {
	if len(trace.Steps) < 2 {
		return nil
	}
	answers, call := trace.Steps[len(trace.Steps)-2], trace.Steps[len(trace.Steps)-1]
	if answers.Answers == nil || call.Label != Label {
		return nil
	}
	for _, x := range slices.Backward(trace.Exchanges) {
		if x.Step.Label == Label {
			if Satisfied(x) {
				return []scenario.Step{answers, call, {Type: scenario.Upstream}}
			}
			break
		}
	}
	return nil
}
