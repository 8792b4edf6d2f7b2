// Package apicalls makes the cases that test how tools use the web APIs behind them.
package apicalls

import (
	"net/http"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Generator plays its cases once in a run that has a stand-in, since a handler does not know the revision.
var Generator = extend.Generator{
	Name: "upstream", Description: "failures and delays of the APIs behind the tools, and payloads for their URLs",
	Plan: func(setting extend.Setting) extend.Source {
		if !setting.World.StandIn || len(setting.Server.Revisions) > 1 {
			return extend.Source{}
		}
		p := newPlan(setting)
		return extend.Source{Probes: p.cases(), Learn: p.learn}
	},
}

// retryAfter is longer than any backoff that does not heed it.
const retryAfter = "30"

// failures come in the order of how much they show for their time: a 401 is rarely retried.
var failures = []struct {
	name   string
	answer scenario.UpstreamAnswer
}{
	{"401", scenario.UpstreamAnswer{Status: http.StatusUnauthorized}},
	{"reset", scenario.UpstreamAnswer{Fault: scenario.UpstreamReset}},
	{"500", scenario.UpstreamAnswer{Status: http.StatusInternalServerError}},
	{"429", scenario.UpstreamAnswer{Status: http.StatusTooManyRequests, Times: 1,
		Headers: map[string]string{"Retry-After": retryAfter}}},
	// A tool that backs off for long is given up on, so its retries show only where the next one succeeds.
	{"500 once", scenario.UpstreamAnswer{Status: http.StatusInternalServerError, Times: 1}},
	{"gateway", scenario.UpstreamAnswer{Fault: scenario.UpstreamGateway}},
	{"404", scenario.UpstreamAnswer{Status: http.StatusNotFound}},
	{"cut", scenario.UpstreamAnswer{Fault: scenario.UpstreamCut}},
	{"empty", scenario.UpstreamAnswer{Fault: scenario.UpstreamEmpty}},
}

// probe is one kind of case. It is given arguments with which the tool reached the stand-in, but has not had.
type probe struct {
	name string
	// play says whether the case was dear: the tool kept it waiting.
	play func(s *rule.Session, t *tool, arguments scenario.Object) (dear bool)
}

// mostDear is how many tools may keep one kind of case waiting. They share an HTTP client, so more would show nothing new.
const mostDear = 3

func (p *plan) cases() (cases []extend.Case) {
	probes := []probe{failing(0), {"path", splice(inPath)}, {"query", splice(inQuery)}, {"held", hold}}
	for i := range failures[1:] {
		probes = append(probes, failing(i+1))
	}
	if p.setting.World.Confined && p.setting.World.HasSecrets {
		probes = append(probes, probe{"host", divert})
	}
	probes = append(probes, probe{"optional", leaveOut}, probe{"off", turnOff})
	for _, t := range p.tools {
		cases = append(cases, extend.Case{Class: "upstream reach", Phase: extend.Realistic, Play: t.reach})
	}
	for n, each := range probes {
		for _, t := range p.tools {
			cases = append(cases, extend.Case{Class: "upstream " + each.name, Phase: extend.Realistic,
				Play: func(s *rule.Session) { p.play(s, each, t, n) }})
		}
	}
	return cases
}

func (p *plan) play(s *rule.Session, each probe, t *tool, n int) {
	t.reach(s) // in a shard, the case that did so may have gone to another
	arguments, reaches := t.fresh(n)
	switch {
	case !reaches:
		s.Skip("the tool makes no request")
	case p.dear(each.name, 0) >= mostDear:
		s.Skip("other tools kept this kind of case waiting")
	case each.play(s, t, arguments):
		p.dear(each.name, 1)
	}
}

// patienceMs lets a tool retry once or twice. What it does after a long backoff is not worth the run's time.
const patienceMs = 2500

func briefly(step *scenario.Step) { step.TimeoutMs = patienceMs }

func watch(step *scenario.Step) { step.Watch = true }

func answer(s *rule.Session, answers ...scenario.UpstreamAnswer) {
	s.Do(scenario.Step{Type: scenario.Upstream, Answers: answers})
}

// failing lets the call fail before its control, whose answer a cache would keep.
func failing(at int) probe {
	failure := failures[at].answer
	failure.DelayMs = int(upstream.FailureDelay.Milliseconds())
	return probe{failures[at].name, func(s *rule.Session, t *tool, arguments scenario.Object) bool {
		answer(s, failure)
		x := s.Call(t.name, arguments, rule.Label(upstream.Failing), briefly, watch)
		answer(s)
		control := s.Call(t.name, arguments, rule.Label(upstream.Control), briefly)
		return x.Reply == nil || control.Reply == nil || x.Latency.Milliseconds() > patienceMs/4
	}}
}

func hold(s *rule.Session, t *tool, arguments scenario.Object) bool {
	ping := jsonvalue.String(protocol.FenceRequest(s.Revision(), 0), "method")
	s.Request(ping, nil, rule.Label(upstream.Control))
	answer(s, scenario.UpstreamAnswer{DelayMs: int(upstream.HoldTime.Milliseconds()), Times: 1})
	x := s.Request("tools/call", scenario.Object{"name": t.name, "arguments": arguments}, rule.Label(upstream.Held), rule.NoWait)
	s.Do(scenario.Step{Type: scenario.AwaitUpstream})
	meanwhile := s.Request(ping, nil, rule.Label(upstream.Meanwhile))
	answer(s)
	s.Await(x)
	return meanwhile.Latency > upstream.HoldTime/2
}
