package apicalls

import (
	"maps"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// SilenceTime is how long the API stays silent: a little longer than a client waits.
const SilenceTime = upstream.ClientPatience + 3*time.Second

// mostWaiting keeps the calls within the connection pool of an ordinary HTTP client.
const mostWaiting = 40

// Reached holds, by tool, arguments with which it made a request.
type Reached map[string]scenario.Object

// Learn adds the tools that made a request in a trace.
func (r Reached) Learn(trace *scenario.Trace) {
	for _, x := range trace.Exchanges {
		if r[x.Tool] == nil && reachedAlone(trace, x) {
			r[x.Tool] = writtenArguments(x)
		}
	}
}

// writtenArguments returns a call's arguments with their placeholders, so that no step holds a port or a path of this run.
func writtenArguments(x *scenario.Exchange) scenario.Object {
	return jsonvalue.Object(toolinfo.Arguments(jsonrpc.Parse(x.Step.Message)))
}

// reachedAlone says whether a call surely made a request itself, and can be made again with no step before it.
func reachedAlone(trace *scenario.Trace, x *scenario.Exchange) bool {
	alone := x.Step.Type == scenario.Send && x.Step.Wait && len(x.Step.Refs) == 0 && x.Step.Label != upstream.Spliced && x.Step.Label != upstream.Diverted
	return alone && len(x.Upstream) > 0 && toolinfo.ValidCall(trace.Server, x)
}

// Silence lets the tools wait on a silent API, all at once so that the minute is paid once. It is for a
// server of its own, beside the run.
func (r Reached) Silence(s *rule.Session) {
	answer(s, scenario.UpstreamAnswer{Fault: scenario.UpstreamSilence})
	var waiting []*scenario.Exchange
	for _, name := range slices.Sorted(maps.Keys(r)) {
		// With a token, a tool can keep its client waiting by reporting progress.
		params := scenario.Object{"name": name, "arguments": r[name], "_meta": scenario.Object{"progressToken": "silence " + name}}
		x := s.Request("tools/call", params, rule.Label(upstream.Unanswered), rule.NoWait)
		s.Do(scenario.Step{Type: scenario.AwaitUpstream})
		waiting = append(waiting, x)
		blocked := x.Reply == nil && len(x.Upstream) == 0
		if blocked || len(waiting) == mostWaiting {
			break
		}
	}
	s.Do(scenario.Step{Type: scenario.Delay, DurationMs: int(SilenceTime.Milliseconds())})
	answer(s)
	for _, x := range waiting {
		s.Await(x)
	}
}

// Alone returns the steps of Silence without the other tools' calls, on which the verdict on one does not rest.
func Alone(steps []scenario.Step, tool string) (kept []scenario.Step) {
	others := map[string]bool{}
	for i, step := range steps {
		isOther := func(step scenario.Step) bool {
			return step.Label == upstream.Unanswered && jsonrpc.Parse(step.Message).Text("params", "name") != tool
		}
		switch {
		case isOther(step):
			others[step.Name] = true
		case step.Of != "" && others[step.Of]:
		case step.Type == scenario.AwaitUpstream && isOther(steps[i-1]):
		default:
			kept = append(kept, step)
		}
	}
	return kept
}
