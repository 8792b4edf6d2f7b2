package judge

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestStandInIsNotBlamedOnTheTool(t *testing.T) {
	madeUp, failed, recorded := &scenario.UpstreamCall{Status: 200, MadeUp: true}, &scenario.UpstreamCall{Status: 500}, &scenario.UpstreamCall{Status: 200}
	for name, test := range map[string]struct {
		traits rule.Trait
		call   *scenario.UpstreamCall
		stands bool
	}{
		"a bug after a recorded answer":       {0, recorded, true},
		"a bug after a made-up answer":        {0, madeUp, false},
		"a bug after a failure":               {0, failed, false},
		"a crash after a made-up answer":      {rule.Crash, madeUp, false},
		"a crash after a failure":             {rule.Crash, failed, true},
		"what holds whatever the API answers": {rule.AnyUpstream, madeUp, true},
	} {
		x := &scenario.Exchange{Method: "tools/call", Upstream: []*scenario.UpstreamCall{test.call}}
		trace := &scenario.Trace{Server: &scenario.Server{}, World: scenario.World{StandIn: true}, Exchanges: []*scenario.Exchange{x}}
		always := &rule.Rule{ID: "a.b", Traits: test.traits, Check: func(p *rule.Pass) { p.Reportf(x, "cause", "message") }}
		if stands := len(New([]*rule.Rule{always}, nil).Check(trace)) == 1; stands != test.stands {
			t.Errorf("%s: the finding stands is %v", name, stands)
		}
	}
}
