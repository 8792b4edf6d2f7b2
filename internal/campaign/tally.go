package campaign

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/apicalls"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxExample = 200

// tally counts what was played.
type tally struct {
	cases, probes, skipped int
	tools, types           statistics
	// skippedProbes says, by rule id, why a probe could not test; limits lists those of ours that were reached.
	skippedProbes map[string]string
	limits        map[string]bool
	// reached holds the tools that made a request of the stand-in, and wants those that failed for want of one.
	reached apicalls.Reached
	wants   map[string]string
	// refusals holds those of each tool, or nil once it has worked.
	refusals map[string]refusals
}

type statistics map[[2]string]*report.Statistics

func newTally() tally {
	return tally{tools: statistics{}, types: statistics{}, skippedProbes: map[string]string{}, limits: map[string]bool{},
		reached: apicalls.Reached{}, wants: map[string]string{}, refusals: map[string]refusals{}}
}

func (t *tally) add(r result) {
	if r.trace != nil && r.trace.Limit != "" {
		t.limits[r.trace.Limit] = true
	}
	switch {
	case r.revisited:
		return
	case r.probe != nil && r.skipped != "":
		t.skippedProbes[r.probe.ID] = r.skipped
	case r.onTop && r.skipped != "":
	case r.probe != nil || r.onTop:
		t.probes++
	case r.trace == nil && !r.late:
		t.skipped++
	case r.trace != nil && r.played.Play != nil:
		t.cases += inputs(r.played)
	}
	if r.trace != nil {
		t.reached.Learn(r.trace)
		t.countTools(r)
		t.countType(r)
	}
}

func (t *tally) countTools(r result) {
	calls := r.calls()
	t.noteRefusals(r, calls)
	if r.played.Tool != "" {
		calls = calls[max(0, len(calls)-inputs(r.played)):] // an input of one tool counts once, however many calls it takes
	}
	for _, x := range calls {
		t.noteWants(x)
		t.tools.count(x.Tool, r.played.Phase, x, func() string { return jsonvalue.Text(toolinfo.Arguments(x.Sent)) })
	}
}

// countType counts the last message of the case's type, as others may set the stage or tidy up after it.
func (t *tally) countType(r result) {
	if r.played.Type == "" {
		return
	}
	isOfType := func(x *scenario.Exchange) bool {
		method := protocol.Find(r.trace.Revision, x.Method)
		return method != nil && method.Type == r.played.Type
	}
	var last *scenario.Exchange
	for _, x := range r.sent() {
		if last == nil || !isOfType(last) || isOfType(x) {
			last = x
		}
	}
	if last != nil {
		t.types.count(r.played.Type, r.played.Phase, last, func() string { return string(last.Sent.Raw) })
	}
}

func isException(x *scenario.Exchange) bool {
	switch x.Outcome {
	case scenario.Abandoned, scenario.Dropped, scenario.Stalled:
		return true
	case scenario.Silent:
		if x.IsRequest() && x.Validity <= scenario.InvalidParams {
			return true
		}
	default:
	}
	return x.Reply.HasCode(jsonrpc.InternalError) || x.Status() >= 500
}

func isSuccess(x *scenario.Exchange) bool {
	needsNoReply := x.IsNotification() || x.Outcome == scenario.Open
	accepted := x.Reply == nil && x.Status() < 400
	// What a tool makes of a failure that we caused is no success, whatever it says.
	spoilt := len(x.Upstream) > 0 && !slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool { return !call.Failed() })
	worked := toolinfo.Worked
	if x.Tool != "" {
		worked = marks.Worked
	}
	return worked(x) && !spoilt || needsNoReply && accepted
}

func (s statistics) count(name string, phase extend.Phase, x *scenario.Exchange, input func() string) {
	key := [2]string{name, string(phase)}
	if s[key] == nil {
		s[key] = &report.Statistics{Name: name, Phase: string(phase), Examples: map[string]string{}}
	}
	row := s[key]
	kind, counter := "refusal", &row.Refusals
	if isException(x) {
		kind, counter = "exception", &row.Exceptions
	} else if isSuccess(x) {
		kind, counter = "success", &row.Successes
	}
	row.Runs++
	if len(x.Upstream) > 0 && x.Step.Wait { // of calls in flight together, any may have made the request
		row.UpstreamCalls++
	}
	*counter++
	if *counter == 1 {
		row.Examples[kind] = input()
	}
	if x.Reply != nil {
		row.Latency.Add(x.Latency)
	}
}

func (s statistics) rows(redact func(string) string) []report.Statistics {
	rows := []report.Statistics{}
	for _, row := range slices.SortedFunc(maps.Values(s), func(a, b *report.Statistics) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Phase, a.Phase))
	}) {
		for kind, example := range row.Examples {
			row.Examples[kind] = jsonvalue.Clip(redact(example), maxExample)
		}
		rows = append(rows, *row)
	}
	return rows
}
