package plugin

import (
	"cmp"
	"io"
	"math"
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// manifest is the answer to describe.
type manifest struct {
	ProtocolVersion int
	Generators      []struct {
		Name, Description string
		Weight            int
	}
	Rules     []ruleEntry
	Reporters []struct{ Name, File string }
	Coverage  []struct{ Name, Description string }
}

type ruleEntry struct {
	ID, Title, Checks, Why, Fix, Cite string
	Severity                          rule.Severity
	// Methods, if given, spare the plugin the traces that hold none of them.
	Methods []string
}

func (p *Plugin) adapt(supplied manifest) (e extend.Extension) {
	for _, g := range supplied.Generators {
		e.Generators = append(e.Generators, extend.Generator{Name: g.Name, Description: g.Description, Weight: g.Weight,
			Plan: func(setting extend.Setting) extend.Source { return p.plan(g.Name, g.Weight > 0, setting) }})
	}
	for _, r := range supplied.Rules {
		e.Rules = append(e.Rules, &rule.Rule{ID: r.ID, Level: rule.Practice, Severity: r.Severity, Title: r.Title, Checks: r.Checks, Why: r.Why,
			Fix: r.Fix, Cite: r.Cite, Check: func(pass *rule.Pass) { p.check(r, pass) }})
	}
	for _, r := range supplied.Reporters {
		e.Reporters = append(e.Reporters, report.Reporter{Name: r.Name, File: r.File,
			Render: func(w io.Writer, run *report.Report) error { return p.render(r.Name, w, run) }})
	}
	for _, c := range supplied.Coverage {
		e.Coverage = append(e.Coverage, extend.CoverageProvider{Name: c.Name, Description: c.Description,
			Open: func(dir string) (extend.Coverage, error) {
				watcher := &coverage{plugin: p, name: c.Name}
				return watcher, p.call("coverage/open", scenario.Object{"provider": c.Name, "dir": dir}, &watcher.opened)
			}})
	}
	return e
}

type testCase struct {
	Class      string
	Aggressive bool
	Steps      []struct {
		Method, Label, Raw string
		Params             scenario.Object
		Notification       bool
	}
}

func (p *Plugin) plan(generator string, draws bool, setting extend.Setting) (source extend.Source) {
	var planned struct{ Cases []testCase }
	if p.call("plan", scenario.Object{"generator": generator, "revision": setting.Revision, "transport": setting.Transport,
		"server": setting.Server, "tools": append([]scenario.Object{}, setting.Tools...)}, &planned) != nil {
		return source
	}
	for _, each := range planned.Cases {
		source.Fixed = append(source.Fixed, each.playable(generator))
	}
	if draws {
		source.Draw = func(n int, choices extend.Choices) extend.Case {
			var drawn testCase
			// A failure ends the run, and leaves this case empty.
			_ = p.call("draw", scenario.Object{"generator": generator, "revision": setting.Revision, "n": n, "seed": choices.Intn(math.MaxInt32)}, &drawn)
			return drawn.playable(generator)
		}
	}
	return source
}

// playable goes through a session like any other case, and so through the guard.
func (c testCase) playable(generator string) extend.Case {
	played := extend.Case{Class: generator + "/" + c.Class, Family: generator, Phase: extend.Realistic, Play: func(s *rule.Session) {
		for _, step := range c.Steps {
			switch label := rule.Label(step.Label); {
			case step.Raw != "":
				s.SendRaw([]byte(step.Raw), label)
			case step.Notification:
				s.Notify(step.Method, step.Params, label)
			default:
				s.Complete(step.Method, step.Params, label)
			}
		}
	}}
	if c.Aggressive {
		played.Phase = extend.Aggressive
	}
	return played
}

var outcomes = map[scenario.Outcome]string{scenario.Open: "open", scenario.Answered: "answered", scenario.Silent: "silent",
	scenario.Stalled: "stalled", scenario.Dropped: "dropped"}

func (p *Plugin) check(r ruleEntry, pass *rule.Pass) {
	var exchanges []*scenario.Exchange
	var shown []scenario.Object
	for x := range pass.Sent() {
		if r.Methods == nil || slices.Contains(r.Methods, x.Method) {
			exchanges, shown = append(exchanges, x), append(shown, scenario.Object{"method": x.Method, "tool": x.Tool, "label": x.Step.Label,
				"valid": x.Sound(), "outcome": outcomes[x.Outcome], "httpStatus": x.Status(), "sent": valueOf(x.Sent), "reply": valueOf(x.Reply)})
		}
	}
	var judged struct {
		Saw      bool
		Findings []struct {
			Exchange       int
			Cause, Message string
		}
	}
	if shown == nil || p.call("check", scenario.Object{"rule": r.ID, "revision": pass.Trace.Revision, "transport": pass.Trace.Transport, "exchanges": shown}, &judged) != nil {
		return
	}
	pass.Seen = judged.Saw
	for _, f := range judged.Findings {
		if f.Exchange < 0 || f.Exchange >= len(exchanges) {
			p.reject("the rule %s reported exchange %d, but was shown %d, counted from 0", r.ID, f.Exchange, len(exchanges))
			return
		}
		pass.Reportf(exchanges[f.Exchange], f.Cause, "%s", cmp.Or(f.Message, r.Title))
	}
}

// deepestShown is less than the JSON parsers of common languages can take.
const deepestShown = 200

func valueOf(m *scenario.Message) any {
	if m == nil || m.Kind == scenario.NotJSON || m.Depth > deepestShown {
		return nil
	}
	return m.Value
}

func (p *Plugin) render(reporter string, w io.Writer, run *report.Report) error {
	var rendered struct{ Text string }
	err := p.call("report", scenario.Object{"reporter": reporter, "run": run, "findings": run.Findings}, &rendered)
	if err != nil {
		return nil // the failure is already told, and must not cost the other reports
	}
	_, err = io.WriteString(w, rendered.Text)
	return err
}

type coverage struct {
	plugin *Plugin
	name   string
	opened struct{ Environment map[string]string }
}

func (c *coverage) Environment(map[string]string) map[string]string { return c.opened.Environment }

func (c *coverage) Take(pids []int) ([]extend.Block, error) {
	var taken struct{ Blocks []extend.Block }
	err := c.plugin.call("coverage/take", scenario.Object{"provider": c.name, "pids": append([]int{}, pids...)}, &taken)
	return taken.Blocks, err
}

func (c *coverage) Close() error { return nil }
