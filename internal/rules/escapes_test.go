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

func TestACommentProvesSQLOnlyWhereTheNameMatters(t *testing.T) {
	roles := []inject.Role{inject.Plain, inject.Commented, inject.Miscommented, inject.Misnamed}
	for name, c := range map[string]struct {
		answers []string
		found   bool
	}{
		"a table's name":                 {[]string{"3 rows", "3 rows", "syntax error", "no such table"}, true},
		"a pattern that matches nothing": {[]string{"none for a", "none for a/*zq*/", "bad pattern", "none for azqzq"}, false},
		"no control":                     {[]string{"3 rows", "3 rows", "syntax error"}, false},
	} {
		trace := &scenario.Trace{Revision: "2025-11-25", Transport: "stdio", Server: &scenario.Server{}}
		var r recorder.Recorder
		r.Begin(trace)
		for i, answer := range c.answers {
			step := scenario.Step{Type: scenario.Send, Wait: true, Label: inject.Label(roles[i], "name", "/table")}
			trace.Steps = append(trace.Steps, step)
			r.Sent(step, jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"a"}}`, i)), false)
			r.Received(jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":%q}]}}`, i, answer)), nil)
		}
		found := slices.ContainsFunc(judge.New(rules.All(), nil).Check(trace), func(f *rule.Finding) bool { return f.RuleID == "injection.sql" })
		if found != c.found {
			t.Errorf("%s: found is %v", name, found)
		}
	}
}
