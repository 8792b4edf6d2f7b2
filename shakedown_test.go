package shakedown_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown"
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func TestMain(m *testing.M) { labtest.Main(m) }

func labTarget() shakedown.Target { return shakedown.Target{Command: labtest.Command(lab.Options{})} }

func TestOnlyTheChosenSuiteRuns(t *testing.T) {
	for _, suite := range []shakedown.Suite{shakedown.Conformance, shakedown.Fuzz, shakedown.Scorecard} {
		t.Run(string(suite), func(t *testing.T) {
			t.Parallel()
			r, err := shakedown.Run(t.Context(), labTarget(), shakedown.Options{Suites: []shakedown.Suite{suite}, Cases: 30, Revision: "2025-11-25", Rules: []string{"tools.*", "jsonrpc.method-not-found"}})
			if err != nil {
				t.Fatal(err)
			}
			for each, ran := range map[shakedown.Suite]bool{shakedown.Conformance: r.Probes > 0, shakedown.Fuzz: r.Cases > len(r.Server.Tools), shakedown.Scorecard: r.Scorecard != nil} {
				if ran != (each == suite) {
					t.Errorf("%s ran: %v", each, ran)
				}
			}
		})
	}
}

func TestAddedRuleGetsAReproducer(t *testing.T) {
	noEcho := &rule.Rule{ID: "house.no-echo", Severity: rule.High, Title: "echo exists", Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			p.Expect(x.Tool != "echo", x, "echo", "echo was answered")
		}
	}}
	dir := t.TempDir()
	r, err := shakedown.Run(t.Context(), labTarget(), shakedown.Options{Suites: []shakedown.Suite{shakedown.Fuzz}, Cases: 10, Revision: "2025-11-25",
		Rules: []string{"house.*"}, ReportDir: dir, Extensions: []extend.Extension{{Rules: []*rule.Rule{noEcho}}}})
	if err != nil || len(r.Findings) != 1 || !r.Failed() {
		t.Fatalf("got %v, %v", r, err)
	}
	if _, err := os.Stat(filepath.Join(dir, r.Findings[0].Reproducer)); err != nil {
		t.Error(err)
	}
}

func TestBadOptionsNameTheirCause(t *testing.T) {
	taken := slices.Clone(labtest.Options(labtest.Target(t, "stdio", lab.Options{})).Rules[:1])
	for want, options := range map[string]shakedown.Options{
		"unknown suite":             {Suites: []shakedown.Suite{"speed"}},
		"unknown coverage provider": {Coverage: "gcov"},
		"there is already a rule":   {Extensions: []extend.Extension{{Rules: taken}}},
		"needs a Render function":   {Extensions: []extend.Extension{{Reporters: []report.Reporter{{Name: "x", File: "x"}}}}},
	} {
		if _, err := shakedown.Run(t.Context(), labTarget(), options); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, shakedown.ErrUnavailable) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := shakedown.Run(t.Context(), shakedown.Target{Command: []string{"no-such-server"}}, shakedown.Options{}); !errors.Is(err, shakedown.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
