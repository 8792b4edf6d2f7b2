package merge

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func shards() (a, b *report.Report) {
	shard := func(index int) *report.Report {
		return &report.Report{Dir: fmt.Sprint("s", index), Shard: &report.Shard{Index: index, Count: 2}, Seed: 1, Cases: 10,
			DurationMs: int64(index), Server: &scenario.Server{Name: "notes"}, Revisions: []string{"2025-11-25"}}
	}
	return shard(1), shard(2)
}

func finding(id string, severity rule.Severity, steps int) *rule.Finding {
	return &rule.Finding{ID: id, RuleID: "rule." + id, Severity: severity, Occurrences: 1,
		Scenario: &scenario.Scenario{Steps: make([]scenario.Step, steps)}}
}

func join(t *testing.T, a, b *report.Report, rules ...*rule.Rule) *report.Report {
	whole, err := Reports([]*report.Report{b, a}, rules)
	if err != nil {
		t.Fatal(err)
	}
	return whole
}

func TestEachDefectKeepsItsWorstThenShortestShowing(t *testing.T) {
	a, b := shards()
	a.Findings = []*rule.Finding{finding("x", rule.Low, 1), finding("y", rule.Low, 5), finding("general", rule.Low, 1)}
	b.Findings = []*rule.Finding{finding("x", rule.High, 9), finding("y", rule.Low, 2)}
	a.Unconfirmed = []report.Unconfirmed{{Finding: finding("z", rule.Low, 1)}}
	b.Unconfirmed = []report.Unconfirmed{{Finding: finding("z", rule.Low, 1)}, {Finding: finding("general", rule.Low, 1)}}
	whole := join(t, a, b, &rule.Rule{ID: "rule.x", Supersedes: []string{"rule.general"}})
	var got []string
	for _, f := range whole.Findings {
		got = append(got, fmt.Sprint(f.ID, " ", f.Severity, " ", len(f.Scenario.Steps), " ", f.Occurrences))
	}
	if want := []string{"x high 9 2", "y low 2 2"}; !reflect.DeepEqual(got, want) || len(whole.Unconfirmed) != 1 {
		t.Errorf("%q, want %q; unconfirmed: %v", got, want, whole.Unconfirmed)
	}
}

func TestCountsAddUp(t *testing.T) {
	a, b := shards()
	a.Tools = []report.Statistics{{Name: "get", Runs: 2, Refusals: 2, Latency: report.Histogram{2}}}
	b.Tools = []report.Statistics{{Name: "get", Runs: 1, Successes: 1, Latency: report.Histogram{0, 1}}}
	a.NotTested = []report.Gap{{Tool: true, Subject: "get"}, {Tool: true, Subject: "wipe"}}
	b.NotTested = a.NotTested[1:]
	whole := join(t, a, b)
	if whole.Cases != 20 || whole.DurationMs != 2 || whole.Shard != nil {
		t.Errorf("%+v", whole)
	}
	row := whole.Tools[0]
	if got := fmt.Sprint(len(whole.Tools), row.Runs, row.Successes, row.Refusals, row.Latency); got != "1 3 1 2 [2 1]" {
		t.Errorf("the tools are %+v", whole.Tools)
	}
	if !reflect.DeepEqual(whole.NotTested, b.NotTested) {
		t.Errorf("not tested: %+v", whole.NotTested)
	}
}

func TestTheFirmerOutcomeWins(t *testing.T) {
	weakestFirst := []report.Status{"", report.NotTested, report.Passed, report.Failed}
	for i, a := range weakestFirst {
		for j, b := range weakestFirst {
			if got, want := firmer(a, b), weakestFirst[max(i, j)]; got != want {
				t.Errorf("%q and %q: %q", a, b, got)
			}
		}
	}
}

func TestShardsThatDoNotBelongTogetherAreNamed(t *testing.T) {
	for want, change := range map[string]func(*report.Report){
		"s2 is not a shard":               func(r *report.Report) { r.Shard = nil },
		"s1 and s2 are both shard 1":      func(r *report.Report) { r.Shard.Index = 1 },
		"shard 2/2 is missing":            func(r *report.Report) { r.Shard.Index = 1 },
		"s2 has seed 9":                   func(r *report.Report) { r.Seed = 9 },
		"s2 has the revisions 2025-06-18": func(r *report.Report) { r.Revisions = []string{"2025-06-18"} },
	} {
		a, b := shards()
		change(b)
		if _, err := Reports([]*report.Report{a, b}, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestTheChosenReproducerAndBothCorporaAreCarriedOver(t *testing.T) {
	a, b := shards()
	for i, shard := range []*report.Report{a, b} {
		shard.Dir, shard.Findings = t.TempDir(), []*rule.Finding{finding("x", rule.Low, 1+i)}
		shard.Findings[0].Reproducer = "reproducers/x"
		files := Files{"reproducers/x": fmt.Append(nil, i), fmt.Sprint("corpus/", i): nil}
		if err := files.Write(shard.Dir); err != nil {
			t.Fatal(err)
		}
	}
	files, err := Collect(join(t, a, b), []*report.Report{a, b})
	if err != nil || len(files) != 3 || string(files["reproducers/x"]) != "0" {
		t.Errorf("%q, %v", files, err)
	}
	if _, err := os.Stat(filepath.Join(b.Dir, "corpus", "1")); err != nil {
		t.Error(err)
	}
}
