package rules_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/recorder"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/rules/inject"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestASiblingMustWorkOnBothSidesOfItsControl(t *testing.T) {
	for name, c := range map[string]struct {
		refused [3]bool
		found   bool
	}{
		"a check by prefix":            {[3]bool{false, true, false}, true},
		"a deletion, which works once": {[3]bool{false, true, true}, false},
		"no check at all":              {[3]bool{false, false, false}, false},
	} {
		trace := &scenario.Trace{Revision: "2025-11-25", Transport: "stdio", Server: &scenario.Server{}}
		var r recorder.Recorder
		r.Begin(trace)
		for i, role := range []inject.Role{inject.Sibling, inject.Outside, inject.Sibling} {
			step := scenario.Step{Type: scenario.Send, Wait: true, Label: inject.Label(role, "-", "/path")}
			trace.Steps = append(trace.Steps, scenario.Step{Type: scenario.Link, Path: fmt.Sprint("/data-", i)}, step)
			r.Sent(step, jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"a"}}`, i)), false)
			r.Received(jsonrpc.Parse(fmt.Appendf(nil,
				`{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"so"}],"isError":%v}}`, i, c.refused[i])), nil)
		}
		found := slices.ContainsFunc(judge.New(rules.All(), nil).Check(trace), func(f *rule.Finding) bool { return f.Cause == "sibling" })
		if found != c.found {
			t.Errorf("%s: found is %v", name, found)
		}
	}
}
