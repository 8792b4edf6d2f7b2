package fuzz_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// played fuzzes the correct lab, and returns each step as JSON.
func played(t *testing.T, revision string, seed uint64) (steps []string) {
	options := labtest.Options(labtest.Target(t, transport.Stdio, lab.Options{}))
	options.Revision, options.Seed, options.Cases, options.Probes = revision, seed, 1200, false
	options.Generators = append(options.Generators, extend.Generator{Name: "witness", Plan: func(extend.Setting) extend.Source {
		return extend.Source{Learn: func(_ extend.Case, trace *scenario.Trace) {
			for _, step := range trace.Steps {
				steps = append(steps, string(step.Message)+string(step.Bytes)+jsonvalue.Text(step.Policy))
			}
		}}
	}})
	for _, f := range labtest.RunInMemory(t, transport.Stdio, lab.Options{}, options).Findings {
		t.Errorf("%s: %s", f.RuleID, f.Message)
	}
	return steps
}

func TestSeedFixesEveryStep(t *testing.T) {
	labtest.SkipUnlessLong(t)
	t.Parallel()
	first, again := played(t, protocol.Nov2025, 1), played(t, protocol.Nov2025, 1)
	for i := range min(len(first), len(again)) {
		if first[i] != again[i] {
			t.Fatalf("step %d differs:\n%s\n%s", i, first[i], again[i])
		}
	}
	other := played(t, protocol.Nov2025, 2)
	if len(first) != len(again) || slices.Equal(first, other) {
		t.Errorf("one seed gave %d and %d steps, and another %d", len(first), len(again), len(other))
	}
	all := strings.Join(append(first, other...), "\n")
	for what, part := range map[string]string{"a hostile answer to sampling": `{"sampling/createMessage":`, "one to elicitation": `{"elicitation/create":`,
		"hostile roots": `{"roots/list":`, "a cancellation race": `"requestId":"‹r`, "a filled template": "lab://notes/‹r"} {
		if !strings.Contains(all, part) {
			t.Errorf("no step is %s", what)
		}
	}
}

func TestEveryMessageOfARevisionIsSent(t *testing.T) {
	labtest.SkipUnlessLong(t)
	t.Parallel()
	for _, revision := range []string{protocol.Nov2024, protocol.Jul2026} {
		all := strings.Join(played(t, revision, 1), "\n")
		for _, method := range protocol.Methods {
			if method.In(revision) && !strings.Contains(all, `"method":"`+method.Name+`"`) {
				t.Errorf("%s was never sent in %s", method.Name, revision)
			}
		}
	}
}
