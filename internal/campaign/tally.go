package campaign

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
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
	timedOut      map[string]bool
}

type statistics map[[2]string]*report.Statistics

func (t *tally) add(r result) {
	if t.tools == nil {
		t.tools, t.types, t.skippedProbes, t.limits, t.timedOut = statistics{}, statistics{}, map[string]string{}, map[string]bool{}, map[string]bool{}
	}
	if r.trace != nil && r.trace.Limit != "" {
		t.limits[r.trace.Limit] = true
	}
	switch {
	case r.revisited:
		return
	case r.probe != nil && r.skipped != "":
		t.skippedProbes[r.probe.ID] = r.skipped
	case r.probe != nil:
		t.probes++
	case r.trace == nil && !r.late:
		t.skipped++
	case r.trace != nil && r.played.Play != nil:
		t.cases += max(1, r.played.Worth)
	}
	if r.trace == nil {
		return
	}
	var last, lastCall *scenario.Exchange
	for _, x := range r.trace.Exchanges {
		if x.Automatic || x.Step.Opening || x.Batch != nil || x.Sent == nil {
			continue
		}
		// A case may set the stage with other calls, or tidy up after the message that it is about.
		if last == nil || !isOfType(last, r) || isOfType(x, r) {
			last = x
		}
		if r.trace.Server.Tool(x.Tool) != nil && r.played.Type == "" && r.probe == nil && cmp.Or(r.played.Tool, x.Tool) == x.Tool {
			// A case about one tool counts once, however many calls it takes.
			if lastCall = x; r.played.Tool == "" {
				t.countCall(r, x)
			}
			t.timedOut[x.Tool] = t.timedOut[x.Tool] || x.Sound() && (x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled)
		}
	}
	if r.played.Tool != "" && lastCall != nil {
		t.countCall(r, lastCall)
	}
	if r.played.Type != "" && last != nil {
		t.types.count(r.played.Type, string(r.played.Phase), last, func() string { return string(last.Sent.Raw) })
	}
}

func (t *tally) countCall(r result, x *scenario.Exchange) {
	t.tools.count(x.Tool, string(r.played.Phase), x, func() string { return jsonvalue.Text(toolinfo.Arguments(x.Sent)) })
}

func isOfType(x *scenario.Exchange, r result) bool {
	method := protocol.Find(r.trace.Revision, x.Method)
	return method != nil && method.Type == r.played.Type
}

func (s statistics) count(name, phase string, x *scenario.Exchange, input func() string) {
	row := s[[2]string{name, phase}]
	if row == nil {
		row = &report.Statistics{Name: name, Phase: phase, Examples: map[string]string{}}
		s[[2]string{name, phase}] = row
	}
	kind, counter := "refusal", &row.Refusals
	switch expectsReply := x.IsRequest() && x.Validity <= scenario.InvalidParams; {
	case x.Outcome == scenario.Abandoned || x.Outcome == scenario.Dropped || x.Outcome == scenario.Stalled || x.Reply.HasCode(jsonrpc.InternalError) || x.Status() >= 500,
		x.Outcome == scenario.Silent && expectsReply:
		kind, counter = "exception", &row.Exceptions
	case toolinfo.Worked(x) || (x.IsNotification() || x.Outcome == scenario.Open) && x.Reply == nil && x.Status() < 400:
		kind, counter = "success", &row.Successes
	}
	row.Runs++
	if *counter++; *counter == 1 {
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
