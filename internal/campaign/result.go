package campaign

import (
	"cmp"
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// result is what came of a job.
type result struct {
	job
	played   extend.Case
	trace    *scenario.Trace
	steps    []scenario.Step
	history  []scenario.Step
	findings []*rule.Finding
	// judged is false while the trace waits for its silences to be confirmed.
	judged bool
	// skipped says why the job was not played, or could not test.
	skipped string
	// revisited marks the second result of a job, which brings the findings of its confirmed silences.
	revisited bool
	// doubtful marks a trace with a call that did not get the full timeout.
	doubtful bool
	// shared marks a trace whose process had had an earlier session.
	shared bool
	// late marks a job for which there was no time, or not enough.
	late bool
	// postponed marks a job that is to be played later.
	postponed bool
	fatal     error
}

// sent returns the exchanges of the case's own frames.
func (r result) sent() []*scenario.Exchange {
	return slices.DeleteFunc(slices.Clone(r.trace.Exchanges), func(x *scenario.Exchange) bool {
		ours := x.Automatic || x.Step.Opening
		unsent := x.Sent == nil || x.Outcome == scenario.Refused && r.late
		return ours || x.Batch != nil || unsent
	})
}

// calls returns the calls that a case about tools made: of its own tool, if it names one.
func (r result) calls() []*scenario.Exchange {
	if r.played.Type != "" || r.probe != nil {
		return nil
	}
	return slices.DeleteFunc(r.sent(), func(x *scenario.Exchange) bool {
		return r.trace.Server.Tool(x.Tool) == nil || cmp.Or(r.played.Tool, x.Tool) != x.Tool
	})
}

func (r result) suspect(f *rule.Finding) triage.Suspect {
	s := scenario.Scenario{FormatVersion: scenario.FormatVersion, ID: f.ID, Revision: r.plan.server.Revision, Steps: r.steps}
	return triage.Suspect{Finding: f, Scenario: s, History: r.history, Server: r.plan.server, Index: r.index}
}
