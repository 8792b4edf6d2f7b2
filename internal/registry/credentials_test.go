package registry

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestANewExtensionGetsCredentialsOnlyIfItAsks(t *testing.T) {
	for _, c := range []struct {
		extension extend.Extension
		gets      bool
	}{
		{extend.Extension{}, true},
		{extend.Extension{Version: extend.Version}, false},
		{extend.Extension{Version: extend.Version, NeedsCredentials: true}, true},
	} {
		looks := 0
		look := func(trace *scenario.Trace) {
			looks++
			gets := len(trace.Credentials) > 0
			if gets != c.gets || !trace.HoldsCredential("a hunter2 b") || trace.HoldsCredential("other") {
				t.Errorf("version %d, look %d: the credentials are %q", c.extension.Version, looks, trace.Credentials)
			}
		}
		play := func(s *rule.Session) { look(s.Trace()) }
		c.extension.Rules = []*rule.Rule{{ID: "house.a", Title: "A", Severity: rule.Low, Probe: play,
			Check: func(p *rule.Pass) { look(p.Trace) }, Soak: func(s rule.Soak) { s.Play("", play) }}}
		c.extension.Generators = []extend.Generator{{Name: "house", Plan: func(extend.Setting) extend.Source {
			return extend.Source{Fixed: []extend.Case{{Play: play}},
				Draw:  func(int, extend.Choices) extend.Case { return extend.Case{Play: play} },
				Learn: func(_ extend.Case, trace *scenario.Trace) { look(trace) }}
		}}}
		registry := &Registry{}
		if err := registry.Add(c.extension); err != nil {
			t.Fatal(err)
		}

		_, p := scripted.Open(t, new(scripted.Server).Options(t))
		trace := p.Begin("2025-11-25", &scenario.Server{})
		trace.Credentials = []string{"hunter2"}
		session, added, source := rule.NewSession(p), registry.Rules[0], registry.Generators[0].Plan(extend.Setting{})
		added.Probe(session)
		added.Check(&rule.Pass{Trace: trace})
		added.Soak(rule.Soak{Play: func(_ string, probe func(*rule.Session)) { probe(session) }})
		source.Fixed[0].Play(session)
		source.Draw(0, nil).Play(session)
		source.Learn(extend.Case{}, trace)
		if looks != 6 || len(trace.Credentials) != 1 {
			t.Errorf("after %d looks, the built-in rules would find %q", looks, trace.Credentials)
		}
	}
}
