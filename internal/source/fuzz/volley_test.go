package fuzz_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/source/fuzz"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

func TestVolleysCountCallByCallAndKeepToTheBudget(t *testing.T) {
	t.Parallel()
	options := labtest.Options(labtest.Target(t, transport.Stdio, lab.Options{}))
	options.Revision, options.Cases, options.Probes = protocol.Nov2025, 3001, false
	volleys := map[extend.Phase]int{}
	options.Generators = append(fuzz.Selection{Mode: fuzz.Tools, Tools: []string{"echo"}}.Apply(options.Generators),
		extend.Generator{Name: "witness", Plan: func(extend.Setting) extend.Source {
			return extend.Source{Learn: func(played extend.Case, trace *scenario.Trace) {
				if strings.HasSuffix(played.Class, "volley") && len(trace.Exchanges) > 1 {
					volleys[played.Phase]++
				}
			}}
		}})
	r := labtest.RunInMemory(t, transport.Stdio, lab.Options{}, options)
	if r.Cases != options.Cases || volleys[extend.Realistic] == 0 || volleys[extend.Aggressive] == 0 || len(r.Findings)+len(r.Unconfirmed) > 0 {
		t.Errorf("%d cases, volleys %v, %d findings and %d unconfirmed", r.Cases, volleys, len(r.Findings), len(r.Unconfirmed))
	}
}

func TestExactRunsAreExactAlsoInVolleys(t *testing.T) {
	t.Parallel()
	const runs = 1001
	options := labtest.Options(labtest.Target(t, transport.Stdio, lab.Options{}))
	options.Revision, options.Cases, options.Probes, options.Exhaustive = protocol.Nov2025, 0, false, true
	options.AllowTools = []string{"create_note"}
	largest := map[string]int{}
	selection := fuzz.Selection{Mode: fuzz.Tools, Phase: extend.Realistic, Runs: runs, Tools: []string{"echo", "get_note", "create_note"}}
	options.Generators = append(selection.Apply(options.Generators),
		extend.Generator{Name: "witness", Plan: func(extend.Setting) extend.Source {
			return extend.Source{Learn: func(played extend.Case, trace *scenario.Trace) {
				inFlight := slices.DeleteFunc(slices.Clone(trace.Steps), func(step scenario.Step) bool {
					return step.Type != scenario.Send || step.Wait || step.Opening
				})
				largest[played.Tool] = max(largest[played.Tool], len(inFlight))
			}}
		}})
	r := labtest.RunInMemory(t, transport.Stdio, lab.Options{}, options)
	if r.Cases != 3*runs || len(r.Tools) != 3 || largest["echo"] != 64 || largest["create_note"] != 0 {
		t.Errorf("%d cases of %d tools, with %v calls in flight", r.Cases, len(r.Tools), largest)
	}
	for _, row := range r.Tools {
		if row.Runs != runs {
			t.Errorf("%s has %d runs", row.Name, row.Runs)
		}
	}
}
