package survival

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var usageRules = []*rule.Rule{memoryGrowth, usageOutlier}

// The labels of Repeat steps whose growth is a finding.
const (
	repeatedCall    = "repeated-call"
	repeatedSession = "repeated-session"
)

const (
	// leastGrowth is more than allocators, and collectors that go by the live heap, take to settle.
	leastGrowth = 24 << 20
	// steadyIntervals is how many intervals at the end must each have grown.
	steadyIntervals = 3
	firstBatch      = 120
	// mostSessions stays below the number of ports that a system has for outgoing connections.
	mostSessions = 12_000
	// A slower call probably leaves the machine, and is not made thousands of times.
	slowestRepeated = 50 * time.Millisecond
	// longestStall is the most that a first call's imports, or a busy machine, add to a quick call.
	longestStall = time.Second
	timings      = 3
	// mostRepeated bounds the tools in a round, as even the first batch repeats each 15 times.
	mostRepeated = 200
	// mostSuspects is enough, since what all tools share shows in any two.
	mostSuspects = 2
	// mostHeld ends a probe before a fast leak harms the machine.
	mostHeld = 1 << 30
)

// growthCurve is the memory of one server as something is repeated.
type growthCurve []scenario.MemorySample

func (c growthCurve) last() scenario.MemorySample { return c[len(c)-1] }

func (c growthCurve) growth() int64 { return c.last().Bytes - c[0].Bytes }

// allowance is the growth that warming up may explain.
func (c growthCurve) allowance() int64 { return max(leastGrowth, 3*c[0].Bytes/2, c.last().Garbage) }

// rate is the growth for each round between two samples.
func (c growthCurve) rate(from, to int) float64 {
	return float64(c[to].Bytes-c[from].Bytes) / float64(max(1, c[to].Repeats-c[from].Repeats))
}

// leaks says whether memory grew beyond the allowance, and was not levelling off at the end.
func (c growthCurve) leaks() bool {
	if len(c) <= steadyIntervals || c.growth() < c.allowance() {
		return false
	}
	for i := len(c) - steadyIntervals; i < len(c); i++ {
		if c.rate(i-1, i) < c.rate(0, len(c)-1)/3 {
			return false
		}
	}
	return true
}

// promising says whether the recent rate would pass the allowance within a number of rounds.
func (c growthCurve) promising(rounds int) bool {
	return len(c) < 3 || c.rate(len(c)-3, len(c)-1)*float64(rounds) > float64(max(leastGrowth, c.allowance()-c.growth()))
}

func repeatAndMeasure(s *rule.Session, label string, round []scenario.Step, times int) {
	s.Do(scenario.Step{Type: scenario.Repeat, Label: label, Times: times, Steps: round})
	s.Do(scenario.Step{Type: scenario.Measure})
}

// watchGrowth repeats a round in growing batches, for as long as a leak could still be shown.
func watchGrowth(s *rule.Session, soak rule.Soak, label string, round []scenario.Step, batch int) (leaks bool) {
	for done := 0; done < soak.Rounds && time.Now().Before(soak.Deadline); {
		before, times := len(s.Trace().Memory), max(batch, done/3)
		repeatAndMeasure(s, label, round, times)
		done += times
		curve := growthCurve(s.Trace().Memory)
		switch {
		case len(curve) == before:
			s.Skip("the server's memory could not be measured")
			return false
		case curve.leaks() && curve.growth() > curve.allowance()*5/4: // a margin, so that a replay agrees
			return true
		case !curve.promising(soak.Rounds-done) || curve.growth() > mostHeld:
			return curve.leaks()
		}
		if curve.rate(0, len(curve)-1)*float64(batch) > mostHeld/16 {
			batch = max(1, batch/8)
		}
	}
	return false
}

// quickCall makes a call until it is quick once, so that a single stall does not spare a tool. It returns nil if it never is.
func quickCall(call func() *scenario.Exchange) *scenario.Exchange {
	for range timings {
		switch x := call(); {
		case x.Reply == nil || x.Latency > longestStall:
			return nil
		case x.Latency < slowestRepeated:
			return x
		}
	}
	return nil
}

// steepest returns the tools whose memory grew fastest, so that noise in the others cannot crowd out a leak.
func steepest(rates map[string]float64) []string {
	names := slices.Sorted(maps.Keys(rates))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rates[b], rates[a]) })
	names = names[:min(len(names), mostSuspects)]
	slices.Sort(names)
	return names
}

// repeatableCalls makes the simplest call of each tool that only reads, and returns the quick ones as steps.
func repeatableCalls(s *rule.Session, soak rule.Soak, only string) (round []scenario.Step, names []string) {
	for _, tool := range s.AllowedTools() {
		if len(round) == mostRepeated {
			break
		}
		name := toolinfo.Name(tool)
		if !toolinfo.OnlyReads(tool) || jsonvalue.True(tool, "annotations", "openWorldHint") || only != "" && name != only || slices.Contains(soak.Troubled, name) {
			continue
		}
		params := scenario.Object{"name": name, "arguments": generate.MinimalObject(toolinfo.InputSchema(tool))}
		if x := quickCall(func() *scenario.Exchange { return s.Request("tools/call", params) }); x != nil {
			round, names = append(round, scenario.Step{Type: scenario.Send, Message: x.Step.Message, Wait: true}), append(names, name)
		}
	}
	return round, names
}

// soakCalls watches all tools together, which is cheap, and only after a leak each suspect alone.
func soakCalls(soak rule.Soak) {
	suspects := map[string]float64{}
	soak.Play("", func(s *rule.Session) {
		round, names := repeatableCalls(s, soak, "")
		if len(round) == 0 {
			s.Skip("no quick tool that only reads may be called")
			return
		}
		if !watchGrowth(s, soak, "", round, max(firstBatch/len(round), firstBatch/8)) {
			return
		}
		together := growthCurve(s.Trace().Memory)
		rate := together.rate(0, len(together)-1)
		for i, name := range names {
			repeatAndMeasure(s, "", round[i:i+1], max(1, together.last().Repeats/4))
			curve := growthCurve(s.Trace().Memory)
			if alone := curve.rate(len(curve)-2, len(curve)-1); alone > rate/float64(2*len(names)) {
				suspects[name] = alone
			}
		}
	})
	for _, name := range steepest(suspects) {
		soak.Play(soak.Revisions[0], func(s *rule.Session) {
			if round, _ := repeatableCalls(s, soak, name); len(round) == 1 {
				watchGrowth(s, soak, repeatedCall, round, firstBatch/4)
			}
		})
	}
}

func soakSessions(s *rule.Session, soak rule.Soak) {
	opening := s.Handshake(protocol.DefaultCapabilities(s.Revision()))
	if opening.Result() == nil {
		return
	}
	var round []scenario.Step
	if hasSession(opening) {
		round = append(round, scenario.Step{Type: scenario.Request, HTTP: &scenario.HTTP{Method: http.MethodDelete}, Wait: true})
	}
	round = append(round, scenario.Step{Type: scenario.Transport, Operation: scenario.Reconnect}, opening.Step,
		scenario.Step{Type: scenario.Send, Opening: true, Message: jsonvalue.Encode(jsonrpc.NewNotification("notifications/initialized", nil))})
	soak.Rounds = min(soak.Rounds, mostSessions)
	watchGrowth(s, soak, repeatedSession, round, firstBatch)
}

func hasSession(x *scenario.Exchange) bool {
	return x.HTTP != nil && x.HTTP.Header.Get(protocol.HeaderSession) != ""
}

// repeated returns the one thing that a trace repeats, if it has only one.
func repeated(trace *scenario.Trace) (step scenario.Step) {
	for _, each := range trace.Steps {
		if each.Type == scenario.Repeat {
			if len(each.Steps) == 0 || step.Type != "" && each.Label != step.Label {
				return scenario.Step{}
			}
			step = each
		}
	}
	return step
}

var memoryGrowth = &rule.Rule{
	ID: "resource-usage.memory-growth", Level: rule.Practice, Severity: rule.Medium, Cite: "https://cwe.mitre.org/data/definitions/401.html",
	Title:  "Memory grows without end",
	Checks: "Repeating one call of a tool that only reads, or opening and ending sessions, does not make memory grow steadily past what the runtime needs to warm up. The first 200 quick tools are repeated.",
	Why:    "The server runs out of memory in ordinary use, and any client can hurry that along.",
	Fix:    "Release what a call or a session allocated when it ends. Look for maps, listeners and timers that are only ever added to.",
	Needs:  "a server that it started, in a run of at least 2,000 cases",
	Soak: func(soak rule.Soak) {
		if at := slices.IndexFunc(soak.Revisions, func(revision string) bool { return !protocol.Modern(revision) }); at >= 0 && soak.Transport != transport.Stdio {
			soak.Play(soak.Revisions[at], func(s *rule.Session) { soakSessions(s, soak) })
		}
		soakCalls(soak)
	},
	Check: func(p *rule.Pass) {
		curve := growthCurve(p.Trace.Memory)
		if len(curve) < 3 {
			return
		}
		p.Saw()
		if !curve.leaks() {
			return
		}
		const evidence = "memory rose in every late measurement, past what warming up explains"
		switch step := repeated(p.Trace); step.Label {
		case repeatedCall:
			tool := jsonrpc.Parse(step.Steps[0].Message).Text("params", "name")
			f := p.Reportf(nil, "calls", "Memory grows with each call of %s, though the tool only reads and its arguments stay the same.", tool)
			f.InTool(tool).Titled(fmt.Sprintf("%s leaks memory", tool)).Showing(evidence).Method = "tools/call"
		case repeatedSession:
			// A server may refuse to let clients end sessions, and then has to keep them.
			if !slices.ContainsFunc(p.Trace.Exchanges, func(x *scenario.Exchange) bool {
				return x.HTTP != nil && x.HTTP.Method == http.MethodDelete && x.Status()/100 != 2
			}) {
				p.Reportf(nil, "sessions", "Memory grows with each session, though the client ends every one.").Titled("Ended sessions leak memory").Showing(evidence)
			}
		}
	},
}

const (
	outlierBytes = 1 << 20
	outlierRatio = 1000
)

var usageOutlier = &rule.Rule{
	ID: "resource-usage.outlier", Level: rule.Practice, Severity: rule.Info, Cite: "https://cwe.mitre.org/data/definitions/405.html",
	Traits: rule.Standalone,
	Title:  "A small request draws a huge response",
	Checks: "No response, other than a resource that was asked for, is over 1 MiB and also a thousand times the size of its request.",
	Why:    "It overflows the model's context, and lets a client load the server at little cost.",
	Fix:    "Bound or paginate the result, or return a link to a resource.",
	Needs:  "a response",
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if x.Reply != nil && x.Ordinary() && x.Method != "resources/read" {
				p.Saw()
				if len(x.Reply.Raw) > max(outlierBytes, outlierRatio*len(x.Sent.Raw)) {
					p.Reportf(x, "response size", "The response to %s is over 1 MiB, and a thousand times the size of the request.", check.Describe(x))
				}
			}
		}
	},
}
