package registry

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// withoutCredentials returns a copy of an extension whose parts find Trace.Credentials empty.
func withoutCredentials(e extend.Extension) extend.Extension {
	e.Rules, e.Generators = slices.Clone(e.Rules), slices.Clone(e.Generators)
	for i, r := range e.Rules {
		e.Rules[i] = blindRule(*r)
	}
	for i, g := range e.Generators {
		if g.Plan != nil {
			e.Generators[i].Plan = func(setting extend.Setting) extend.Source { return blindSource(g.Plan(setting)) }
		}
	}
	return e
}

func blindRule(r rule.Rule) *rule.Rule {
	blind := r
	blind.Probe = blindPlay(r.Probe)
	if r.Check != nil {
		blind.Check = func(p *rule.Pass) { p.Trace.WithoutCredentials(func() { r.Check(p) }) }
	}
	if r.Soak != nil {
		blind.Soak = func(soak rule.Soak) {
			play := soak.Play
			soak.Play = func(revision string, probe func(*rule.Session)) { play(revision, blindPlay(probe)) }
			r.Soak(soak)
		}
	}
	return &blind
}

func blindSource(source extend.Source) extend.Source {
	blind := source
	blind.Fixed = slices.Clone(source.Fixed)
	for i, c := range source.Fixed {
		blind.Fixed[i].Play = blindPlay(c.Play)
	}
	if source.Draw != nil {
		blind.Draw = func(n int, choices extend.Choices) extend.Case {
			c := source.Draw(n, choices)
			c.Play = blindPlay(c.Play)
			return c
		}
	}
	if source.Learn != nil {
		blind.Learn = func(played extend.Case, trace *scenario.Trace) {
			trace.WithoutCredentials(func() { source.Learn(played, trace) })
		}
	}
	return blind
}

func blindPlay(play func(*rule.Session)) func(*rule.Session) {
	if play == nil {
		return nil
	}
	return func(s *rule.Session) { s.Trace().WithoutCredentials(func() { play(s) }) }
}
