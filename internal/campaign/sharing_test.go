package campaign_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var legacy = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

func quick(o *campaign.Options) { o.Revision, o.Duration = "", campaign.Profiles[0].Duration }

// inAllRevisions is a quick run on a server that remembers its handshakes, and lets a test deal with the later ones.
func inAllRevisions(again func(*scripted.Call) bool, tools ...scripted.Tool) *trial {
	tr := on(tools...).with(quick)
	tr.Revisions = legacy
	tr.Handle = func(c *scripted.Call) bool {
		if c.Method != "initialize" {
			return false
		}
		if c.Memory["first"] == nil {
			c.Memory["first"], c.Memory["last"] = c.Text("params", "protocolVersion"), c.Text("params", "protocolVersion")
			return false
		}
		c.Memory["last"] = c.Text("params", "protocolVersion")
		return again != nil && again(c)
	}
	return tr
}

func TestAQuickRunTestsTheOlderRevisionsOnItsFirstProcess(t *testing.T) {
	heardIn := map[any]bool{}
	tr := inAllRevisions(nil, tool("a", func(c *scripted.Call, _ int) {
		heardIn[c.Memory["last"]] = true
		c.Say("ok")
	}))
	r := tr.run(t)
	expect(t, "starts, revisions, cases", [3]int{r.ServerStarts, len(heardIn), r.Cases}, [3]int{2, 4, 100})
	last := tr.Heard()[len(tr.Heard())-1]
	expect(t, "the handshakes before the last case", [2]any{last.Memory["first"], last.Memory["last"]}, [2]any{legacy[0], legacy[0]})
}

func TestALongerRunGivesEachRevisionAProcess(t *testing.T) {
	tr := inAllRevisions(func(*scripted.Call) bool {
		t.Error("a second handshake")
		return false
	}, tool("a", fine)).with(func(o *campaign.Options) { o.Revision = "" })
	expect(t, "starts", tr.run(t).ServerStarts, 6)
}

func TestAServerThatTakesNoSecondHandshakeIsRestartedAndNotBlamed(t *testing.T) {
	for name, again := range map[string]func(*scripted.Call){
		"refuses": func(c *scripted.Call) { c.Error(-32600, "already initialized") },
		"ignores": func(*scripted.Call) {},
		"crashes": func(c *scripted.Call) { c.Crash("twice") },
		"keeps the first": func(c *scripted.Call) {
			c.Result(scenario.Object{"protocolVersion": c.Memory["first"], "capabilities": scenario.Object{}})
		},
	} {
		asked := 0
		r := inAllRevisions(func(c *scripted.Call) bool {
			asked++
			again(c)
			return true
		}, tool("a", fine)).run(t)
		got := [5]int{asked, r.ServerStarts, len(r.Server.Revisions), len(r.Findings), len(r.Unconfirmed)}
		expect(t, name+": times asked, starts, revisions, findings, suspects", got, [5]int{1, 5, 4, 0, 0})
	}
}

func TestWhatComesOfASecondHandshakeIsNoFinding(t *testing.T) {
	r := inAllRevisions(nil, tool("a", func(c *scripted.Call, _ int) {
		c.Say(map[bool]string{true: "ok", false: "high: mixed up"}[c.Memory["first"] == c.Memory["last"]])
	})).run(t)
	expect(t, "findings, suspects", [2]int{len(r.Findings), len(r.Unconfirmed)}, [2]int{0, 0})
}

func TestADefectOfOneOlderRevisionIsFoundOnASharedProcess(t *testing.T) {
	r := inAllRevisions(nil, tool("a", func(c *scripted.Call, _ int) {
		c.Say(map[bool]string{true: "medium: too new", false: "ok"}[c.Memory["last"] == "2025-03-26"])
	})).run(t)
	if len(r.Findings) != 1 || r.Findings[0].Revision != "2025-03-26" {
		t.Errorf("findings: %s", summary(r))
	}
}

func TestWhatAnEarlierSessionLeftInTheProcessIsInTheReproducer(t *testing.T) {
	r := inAllRevisions(nil, tool("a", func(c *scripted.Call, n int) {
		armed := c.Memory["armed"] != nil && c.Memory["last"] == "2025-06-18"
		if n == 3 {
			c.Memory["armed"] = true
		}
		c.Say(map[bool]string{true: "medium: stale", false: "ok"}[armed])
	})).run(t)
	if len(r.Findings) != 1 {
		t.Fatalf("findings: %s", summary(r))
	}
	handshakes := slices.DeleteFunc(slices.Clone(r.Findings[0].Scenario.Steps), func(step scenario.Step) bool {
		return !strings.Contains(string(step.Message), `"initialize"`)
	})
	expect(t, "handshakes, steps", [2]int{len(handshakes), len(r.Findings[0].Scenario.Steps)}, [2]int{1, 4})
}

func TestProbesShareProcessesInTheOrderThatSavesMost(t *testing.T) {
	declaring := func(name string, capabilities scenario.Object, ends bool) *rule.Rule {
		return probing("a."+name, func(s *rule.Session) {
			s.Declare(capabilities)
			s.Request("probe/"+name, nil)
			if ends {
				s.Do(scenario.Step{Type: scenario.Transport, Operation: scenario.CloseStdin})
			}
		})
	}
	roots := scenario.Object{"roots": scenario.Object{}}
	cold := probing("a.cold", func(s *rule.Session) {
		s.Fresh()
		s.Request("probe/cold", nil)
	})
	tr := inAllRevisions(nil, tool("a", fine)).with(func(o *campaign.Options) {
		quick(o)
		o.Probes, o.Revision = true, legacy[0]
		o.Rules = []*rule.Rule{declaring("roots", roots, false), declaring("end1", nil, true), declaring("end2", nil, true),
			declaring("plain", nil, false), cold}
	})
	tr.run(t)
	var order []string
	for _, c := range tr.Heard() {
		if name, probed := strings.CutPrefix(c.Method, "probe/"); probed {
			order = append(order, name+"@"+string(rune('0'+c.Start)))
		}
	}
	expect(t, "order", strings.Join(order, " "), "end1@1 cold@2 plain@2 roots@2 end2@2")
}

func refusing(c *scripted.Call) bool {
	c.Error(-32600, "already initialized")
	return true
}

func TestNoToolIsCalledOnAProbesOwnConnection(t *testing.T) {
	probes := map[string]func(*rule.Session){
		"roots": func(s *rule.Session) { s.Declare(scenario.Object{"roots": scenario.Object{}}) },
		"no handshake": func(s *rule.Session) {
			s.Fresh()
			s.Request("ping", nil)
		},
	}
	for name, probe := range probes {
		for _, again := range []func(*scripted.Call) bool{nil, refusing} {
			tr := inAllRevisions(again, tool("a", func(c *scripted.Call, _ int) {
				if c.Memory["roots"] != nil || c.Memory["first"] == nil {
					t.Errorf("%s: a tool ran on the probe's connection", name)
				}
				c.Say("ok")
			})).with(func(o *campaign.Options) {
				quick(o)
				o.Probes, o.Revision, o.Rules = true, legacy[0], []*rule.Rule{probing("a.probe", probe)}
			})
			handshakes := tr.Handle
			tr.Handle = func(c *scripted.Call) bool {
				if c.Has("params", "capabilities", "roots") {
					c.Memory["roots"] = true
				}
				return handshakes(c)
			}
			r := tr.run(t)
			expect(t, name+": a start for the probe, cases", [2]any{r.ServerStarts > 1, r.Cases}, [2]any{true, 100})
		}
	}
}

func TestARevisionIsNotLostToAServerThatTiresOfHandshakes(t *testing.T) {
	r := inAllRevisions(func(c *scripted.Call) bool {
		tired := c.Memory["again"] != nil
		c.Memory["again"] = true
		return tired && refusing(c)
	}, tool("a", fine)).run(t)
	expect(t, "revisions", len(r.Server.Revisions), 4)
}

func TestAPostponedCaseIsPlayedEvenIfTheDrawsUseUpTheTime(t *testing.T) {
	played := 0
	late := extend.Generator{Name: "late", Plan: func(extend.Setting) extend.Source {
		return extend.Source{Fixed: []extend.Case{{Class: "late", Play: func(s *rule.Session) {
			s.Fresh()
			if s.Request("ping", nil).Reply != nil {
				played++
			}
		}}}}
	}}
	tr := on(tool("a", taking(40*time.Millisecond))).with(func(o *campaign.Options) {
		quick(o)
		o.Cases, o.Generators = 5000, append(o.Generators, late)
	})
	tr.Revisions = []string{"2025-11-25", "2026-07-28"}
	r := tr.run(t)
	expect(t, "cut short, plays", [2]any{r.Cases < 5000, played}, [2]any{true, 2})
}

type parted []extend.Case

func (p parted) Parts() []extend.Case { return p }
func (p parted) Inputs() int          { return len(p) }

func TestThePartsOfACaseOutliveACrashOfOne(t *testing.T) {
	series := extend.Generator{Name: "series", Weight: 1, Plan: func(extend.Setting) extend.Source {
		return extend.Source{MaxDraws: 1, Draw: func(int, extend.Choices) extend.Case {
			return extend.Case{Note: parted{call("a", 1), call("a", 50), call("a", 2), call("a", 3)}}
		}}
	}}
	r := on(tool("a", crashesAbove(10))).with(func(o *campaign.Options) { o.Generators = []extend.Generator{series} }).run(t)
	expect(t, "cases, runs, successes", [3]int{r.Cases, r.Tools[0].Runs, r.Tools[0].Successes}, [3]int{4, 4, 3})
}

func TestASlowStartIsNotTakenForSlowAnswers(t *testing.T) {
	dropping := probing("a.dropped", func(s *rule.Session) { s.Send(scenario.Object{"jsonrpc": "2.0", "id": "x", "method": 1}) })
	tr := on().with(func(o *campaign.Options) {
		o.Revision, o.Probes, o.Generators, o.Rules = "2026-07-28", true, nil, []*rule.Rule{dropping}
	})
	tr.Revisions = []string{"2026-07-28"}
	tr.OnStart = func(c *scripted.Call) { c.Sleep(time.Second) }
	var began, ended time.Time
	tr.OnEOF = func(*scripted.Call) { ended = time.Now() }
	tr.Handle = func(c *scripted.Call) bool {
		if c.ID == "x" {
			began = time.Now()
		}
		return c.ID == "x"
	}
	tr.run(t)
	expect(t, "the wait for a dropped message", ended.Sub(began).Round(50*time.Millisecond), 250*time.Millisecond)
}

func TestAFinishedRevisionKeepsOnlyWhatTheReportNeeds(t *testing.T) {
	var tools []scenario.Object
	learnedLate := false
	tr := inAllRevisions(nil, tool("a", fine)).with(func(o *campaign.Options) {
		quick(o)
		o.Probes, o.Rules = true, []*rule.Rule{probing("a.late", func(s *rule.Session) { s.Declare(nil) })}
		o.Generators = append(o.Generators, extend.Generator{Name: "paired", Plan: func(setting extend.Setting) extend.Source {
			tools = append(tools, setting.Tools[0])
			revision, planned := setting.Revision, len(tools)
			return extend.Source{
				Pairs: func() (int, int) { return map[string]int{"2025-06-18": 7}[revision], 9 },
				Learn: func(extend.Case, *scenario.Trace) {
					learnedLate = learnedLate || revision != legacy[0] && len(tools) > planned
				}}
		}})
	})
	r := tr.run(t)
	tools[0]["seen"] = true
	expect(t, "pairs, a source in use after its revision, one definition for all",
		[3]any{*r.Pairs, learnedLate, tools[3]["seen"]}, [3]any{report.Pairs{Covered: 7, Total: 9}, false, true})
}

func TestAPostponedCaseKeepsItsPlaceInTheBudget(t *testing.T) {
	fresh := extend.Generator{Name: "fresh", Plan: func(setting extend.Setting) (source extend.Source) {
		if setting.Revision == legacy[0] {
			source.Fixed = []extend.Case{{Class: "fresh", Play: func(s *rule.Session) { s.Declare(nil) }}}
		}
		return source
	}}
	r := inAllRevisions(nil, many(50, fine)...).with(func(o *campaign.Options) {
		quick(o)
		o.Generators = append(o.Generators, fresh)
	}).run(t)
	expect(t, "cases", r.Cases, 100)
}

func TestASoakPicksItsSuspectsOnTheServerThatConfirmedLast(t *testing.T) {
	for revision, starts := range map[string]int{"": 3, legacy[0]: 4} {
		var soakedIn string
		soaker := &rule.Rule{ID: "test.soak", Soak: func(soak rule.Soak) {
			soak.Play(revision, func(s *rule.Session) {
				if s.Request("ping", nil).Result() != nil {
					soakedIn = s.Trace().Revision
				}
			})
		}}
		r := inAllRevisions(nil, tool("a", func(c *scripted.Call, _ int) {
			c.Say(map[bool]string{true: "low: too new", false: "ok"}[c.Memory["last"] == "2025-03-26"])
		})).with(func(o *campaign.Options) {
			quick(o)
			o.Cases, o.Rules = 2000, append(o.Rules, soaker)
		}).run(t)
		expect(t, "findings, soaked in, starts", [3]any{len(r.Findings), soakedIn, r.ServerStarts}, [3]any{1, legacy[0], starts})
	}
}

func TestASoundRequestGetsItsGraceHoweverManyOthersWereDropped(t *testing.T) {
	dropped := &rule.Rule{ID: "test.dropped", Severity: rule.Low, Traits: rule.Hang, Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			p.Expect(!x.IsRequest() || !x.Sound() || x.Outcome != scenario.Silent, x, "dropped", "It was dropped.")
		}
	}}
	cases := slices.Repeat([]func(*rule.Session){func(s *rule.Session) {
		s.Send(scenario.Object{"jsonrpc": "1.0", "id": 7, "method": "odd/invalid"})
	}}, 10)
	cases = append(cases, call("slow", 1).Play, func(s *rule.Session) { s.Request("odd/late", nil) })
	inOrder := extend.Generator{Name: "in order", Plan: func(extend.Setting) (source extend.Source) {
		for _, play := range cases {
			source.Fixed = append(source.Fixed, extend.Case{Phase: extend.Realistic, Play: play})
		}
		return source
	}}
	tr := on(tool("slow", taking(400*time.Millisecond)))
	tr.Handle = func(c *scripted.Call) bool {
		if c.Method == "odd/late" {
			c.After(100*time.Millisecond, func() { c.Error(-32601, "no") })
		}
		return strings.HasPrefix(c.Method, "odd/")
	}
	r := tr.with(func(o *campaign.Options) {
		o.Duration, o.Generators, o.Rules = 30*time.Second, []extend.Generator{inOrder}, []*rule.Rule{dropped}
	}).run(t)
	expect(t, "suspects", summary(r), "")
}
