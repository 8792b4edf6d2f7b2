package campaign_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestOneDefectIsOneFindingWithAnyNumberOfWorkers(t *testing.T) {
	for _, workers := range []int{1, 3} {
		heard := 0
		r := on(tool("a", says("medium: big", func(n int) bool { return n >= 90 }))).with(func(o *campaign.Options) {
			o.Workers, o.OnFinding = workers, func(*rule.Finding) { heard++ }
		}).run(t)
		expect(t, "findings", summary(r), "test.word a medium ×10")
		expect(t, "times told", heard, 1)
		steps := r.Findings[0].Scenario.Steps
		expect(t, "smallest input", strings.Contains(string(steps[len(steps)-1].Message), `{"n":90}`), true)
	}
}

func TestTheWorstOccurrenceSpeaks(t *testing.T) {
	r := on(tool("a", func(c *scripted.Call, n int) {
		c.Say(map[int]string{3: "low: odd", 5: "medium: odd", 7: "info: odd"}[n])
	})).run(t)
	expect(t, "findings", summary(r), "test.word a medium ×3")
}

func TestWhatAFreshServerDoesNotShowIsNoFinding(t *testing.T) {
	r := on(tool("a", func(c *scripted.Call, n int) {
		says("medium: once", func(n int) bool { return n == 4 && c.Start == 1 })(c, n)
	})).run(t)
	expect(t, "findings", summary(r), "unconfirmed test.word 0/1")
	expect(t, "reason", r.Rules[2].Reason, "a violation was seen, but not confirmed on a fresh server")
}

func TestAStandaloneRuleIsNotProvenByTheRunsOwnWrites(t *testing.T) {
	standalone := *wordRule
	standalone.Traits = rule.Standalone
	hoarding := tool("a", func(c *scripted.Call, n int) {
		c.Memory[fmt.Sprint(n)] = true
		says("low: much", func(int) bool { return len(c.Memory) > 3 })(c, n)
	})
	for judged, want := range map[*rule.Rule]int{wordRule: 1, &standalone: 0} {
		r := on(hoarding).with(func(o *campaign.Options) { o.Rules = []*rule.Rule{judged} }).run(t)
		expect(t, "findings and suspects", len(r.Findings)+len(r.Unconfirmed), want)
	}
}

func TestAProbeConfirmsWhatOtherTrafficShowedByLuck(t *testing.T) {
	var spent atomic.Bool
	lucky := &rule.Rule{ID: "test.lucky", Severity: rule.Medium,
		Probe: func(s *rule.Session) { s.Request("tools/list", nil, rule.Label("probe")) },
		Check: func(p *rule.Pass) {
			for x := range p.Answered("tools/list") {
				p.Expect(spent.Swap(true) && x.Step.Label != "probe", x, "seen", "It showed.")
			}
		}}
	r := on(tool("a", fine)).with(func(o *campaign.Options) { o.Rules, o.Probes, o.Cases = []*rule.Rule{lucky}, true, 0 }).run(t)
	expect(t, "findings", summary(r), "test.lucky  medium ×2")
}

func TestEachRuleSaysHowItFared(t *testing.T) {
	none := func(*rule.Pass) {}
	r := on(tool("a", says("low: odd", func(n int) bool { return n == 1 }))).with(func(o *campaign.Options) {
		o.Probes, o.SkipRules, o.Generators = true, []string{"test.hang"}, []extend.Generator{counting}
		o.Rules = append(o.Rules,
			&rule.Rule{ID: "test.http", Check: none, Transports: []string{"sse"}},
			&rule.Rule{ID: "test.old", Check: none, Revisions: []string{"2024-11-05"}},
			&rule.Rule{ID: "test.rare", Check: none, Needs: "a comet"},
			&rule.Rule{ID: "test.probed", Check: none, Probe: func(s *rule.Session) { s.Skip("it has no prompts") }})
	}).run(t)
	var got []string
	for _, outcome := range r.Rules {
		got = append(got, strings.TrimSpace(fmt.Sprint(outcome.Status, " ", outcome.Reason)))
	}
	expect(t, "outcomes", strings.Join(got, "\n"), `passed
not-tested not selected
failed
not-tested applies only to sse
not-tested applies only to revision 2024-11-05
not-tested the run never saw a comet
not-tested it has no prompts`)
}

func TestEachUntestedToolHasItsReason(t *testing.T) {
	tr := on(tool("a", fine), tool("refuses", func(c *scripted.Call, _ int) { c.Fail("no") }),
		tool("stuck", func(*scripted.Call, int) {}), scripted.Tool{Name: "writes", Writes: true})
	r := tr.with(func(o *campaign.Options) { o.SkipRules = []string{"test.hang"} }).run(t)
	var got []string
	for _, gap := range r.NotTested {
		got = append(got, gap.Subject+": "+strings.SplitAfterN(gap.Reason, " ", 4)[2]+gap.Flag)
	}
	if len(got) != 3 || got[0] != "refuses: succeeded, " || got[1] != "stuck: finished " || !strings.Contains(got[2], "--allow-tool") {
		t.Errorf("got %q", got)
	}
	expect(t, "calls of the tool that writes", tr.calls("writes"), 0)
}

func TestTheCorpusOutlivesARun(t *testing.T) {
	dir, read := t.TempDir(), 0
	keeper := extend.Generator{Name: "keeper", Plan: func(setting extend.Setting) extend.Source {
		read = len(setting.Corpus)
		return extend.Source{Kept: func() []json.RawMessage { return []json.RawMessage{[]byte(`1`), []byte(`2`), []byte(`1`)} }}
	}}
	for _, want := range []int{0, 2, 2} {
		on().with(func(o *campaign.Options) { o.CorpusDir, o.Generators = dir, []extend.Generator{keeper} }).run(t)
		expect(t, "entries read", read, want)
	}
}

// reaching reports a line for each ten calls that its server has heard.
type reaching struct{ tr *trial }

func (reaching) Environment(map[string]string) map[string]string { return nil }
func (reaching) Close() error                                    { return nil }
func (r reaching) Take([]int) ([]extend.Block, error) {
	line := 1 + r.tr.calls("a")/10
	return []extend.Block{{File: "a.go", FirstLine: line, LastLine: line}}, nil
}

func TestCoverageIsCreditedToSingleCases(t *testing.T) {
	var credits []bool
	tr := on(tool("a", fine))
	tr.with(func(o *campaign.Options) {
		o.Cases = 25
		o.Coverage = &extend.CoverageProvider{Name: "fake", Open: func(string) (extend.Coverage, error) { return reaching{tr}, nil }}
		o.Generators = append(o.Generators, extend.Generator{Name: "witness", Plan: func(extend.Setting) extend.Source {
			return extend.Source{Covered: func(reached bool) { credits = append(credits, reached) }}
		}})
	}).run(t)
	expect(t, "rounds", len(credits), 25)
	expect(t, "second credit", 1+slices.Index(credits[1:], true), 9)
}

func TestSourcesLearnFromACutDownCopyOfAHugeAnswer(t *testing.T) {
	longest := 0
	witness := extend.Generator{Name: "witness", Plan: func(extend.Setting) extend.Source {
		return extend.Source{Learn: func(_ extend.Case, trace *scenario.Trace) {
			for _, m := range trace.Received {
				longest = max(longest, len(jsonvalue.Text(m.Value)))
			}
		}}
	}}
	r := on(tool("a", func(c *scripted.Call, _ int) { c.Fail(strings.Repeat("a", 100_000)) })).
		with(func(o *campaign.Options) { o.Cases, o.Generators = 2, append(o.Generators, witness) }).run(t)
	expect(t, "about 4 kB are kept", longest/1000, 4)
	expect(t, "refusals", r.Tools[0].Refusals, 2)
}
