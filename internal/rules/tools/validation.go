package tools

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The labels of calls that a tool's schema forbids.
const (
	argumentsLeftOut = "required-arguments-left-out"
	argumentMistyped = "argument-of-another-type"
	argumentUnlisted = "argument-outside-its-enum"
)

// maxSpoiledArguments bounds the arguments of one tool that are spoiled in each way.
const maxSpoiledArguments = 2

// indispensable lists a tool's required arguments for which its schema gives no default.
func indispensable(tool scenario.Object) (names []string) {
	input := toolinfo.InputSchema(tool)
	for _, name := range jsonvalue.Array(input, "required") {
		if name, isText := name.(string); isText && !jsonvalue.Has(input, "properties", name, "default") {
			names = append(names, name)
		}
	}
	return names
}

type invalidCall struct {
	label     string
	arguments any
}

// invalidCalls spoils a tool's simplest call. It leaves out what a server may fairly repair: a number written
// as text, or a value beyond its bounds.
func invalidCalls(tool scenario.Object) (calls []invalidCall) {
	simplest, names := probe.SimplestCall(tool)["arguments"], indispensable(tool)
	add := func(label, name string, value any) {
		arguments := jsonvalue.With(simplest, []string{name}, value)
		if toolinfo.CheckArguments(tool, arguments) != nil {
			calls = append(calls, invalidCall{label, arguments})
		}
	}
	for _, name := range names[:min(len(names), maxSpoiledArguments)] {
		property := jsonvalue.Object(toolinfo.InputSchema(tool), "properties", name)
		if len(names) > 1 {
			add(argumentsLeftOut, name, jsonvalue.Remove)
		}
		if property["type"] == "object" {
			add(argumentMistyped, name, true)
		} else {
			add(argumentMistyped, name, scenario.Object{})
		}
		if property["enum"] != nil {
			add(argumentUnlisted, name, protocol.Absent+"value")
		}
	}
	return calls
}

func probeValidation(s *rule.Session) {
	demanding := func(tool scenario.Object) bool { return probe.MarkedReadOnly(tool) && indispensable(tool) != nil }
	for _, tool := range probe.QuickTools(s, demanding) {
		calls := []invalidCall{{argumentsLeftOut, scenario.Object{}}}
		if probe.InFirstRevision(s) {
			calls = append(calls, invalidCalls(tool)...)
		}
		accepted := false
		for _, call := range calls {
			x := s.Call(toolinfo.Name(tool), call.arguments, rule.Label(call.label))
			if x.Reply == nil {
				return
			}
			accepted = accepted || x.Succeeded()
		}
		if accepted { // what a valid call says tells a refusal in words from the tool's usual talk
			s.Complete("tools/call", probe.SimplestCall(tool), probe.AsMinimalCall)
		}
	}
}

// flawOf names the argument that makes a call invalid, and says how. The name is "" if the call is valid.
func flawOf(tool scenario.Object, x *scenario.Exchange) (name, how string) {
	arguments := jsonvalue.Object(toolinfo.Arguments(x.Sent))
	if toolinfo.CheckArguments(tool, arguments) == nil {
		return "", ""
	}
	for _, name := range indispensable(tool) {
		value, given := arguments[name]
		mistyped := jsonvalue.Equal(value, scenario.Object{}) || value == true
		switch {
		case x.Step.Label == argumentsLeftOut && !given:
			return name, "without its required argument"
		case x.Step.Label == argumentUnlisted && value == protocol.Absent+"value":
			return name, "with a value outside the enum of"
		case x.Step.Label == argumentMistyped && mistyped && !jsonvalue.Equal(value, simplestValue(tool, name)):
			return name, "with a value of another type for"
		}
	}
	return "", ""
}

func simplestValue(tool scenario.Object, name string) any {
	return jsonvalue.Get(probe.SimplestCall(tool), "arguments", name)
}

// usualText is what a tool answered to a valid call, in the same trace.
func usualText(p *rule.Pass, tool string) string {
	for x := range p.Labelled(toolinfo.MinimalCall) {
		if x.Tool == tool && x.Succeeded() {
			return toolinfo.ResultText(x.Result())
		}
	}
	return ""
}

func judgeInvalidCall(p *rule.Pass, x *scenario.Exchange) {
	name, how := flawOf(p.Trace.Server.Tool(x.Tool), x)
	if name == "" || protocol.KindOf(p.Trace.Revision, x) != protocol.Complete {
		return
	}
	if !x.Succeeded() {
		// A tool that fails for want of its network, say, may never have looked at its arguments.
		text := check.ErrorText(x)
		if x.Reply.HasCode(jsonrpc.InvalidParams) || signs.BlamesInput(text, name) {
			p.Saw()
		}
		return
	}
	text, usual := toolinfo.ResultText(x.Result()), usualText(p, x.Tool)
	unusual := slices.DeleteFunc(signs.Complaints(text), func(word string) bool { return slices.Contains(signs.Complaints(usual), word) })
	switch {
	case len(unusual) > 0 && signs.BlamesInput(text, name):
		p.Saw()
	case len(unusual) > 0 || toolinfo.WordsFailure(x.Result()):
	case text != usual && signs.BlamesInput(text, name): // the valid call may have been refused in like words
	default:
		f := check.AcrossTools(p.Reportf(x, "ran", "%s succeeded %s %.60q.", x.Tool, how, name))
		if x.Step.Label != argumentsLeftOut {
			f.At(rule.Low).Titled("A tool runs on an argument that its schema forbids")
		}
	}
}

var toolInputValidated = &rule.Rule{
	ID: "tools.input-validated", Level: rule.Must, Severity: rule.Medium, Cite: "server/tools#security-considerations",
	Title: "A tool runs without a required argument",
	Checks: "A read-only tool refuses a call without a required argument: with an error, with isError, or in words that it does not " +
		"use for a valid call. Running on a value of another type, or outside an enum, is low.",
	Why:   "The tool works on a value that nobody gave, and the model takes the result for an answer to its question.",
	Fix:   "Validate arguments against the inputSchema before the handler runs; many SDKs have an option for it.",
	Needs: "an allowed read-only tool with a required argument, and an answer that is about the arguments",
	Probe: probeValidation,
	Check: func(p *rule.Pass) {
		for _, label := range []string{argumentsLeftOut, argumentMistyped, argumentUnlisted} {
			for x := range check.Probed(p, label) {
				judgeInvalidCall(p, x)
			}
		}
	},
}

var unknownToolRefused = &rule.Rule{
	ID: "tools.unknown-name", Level: rule.Practice, Severity: rule.Medium, Cite: "server/tools#error-handling",
	Title:  "A call of an unknown tool succeeds",
	Checks: "A call of a tool that does not exist gets an error, or a result with isError. A result that refuses in words alone is low.",
	Why:    "A model that gets a name wrong is told that its call worked.",
	Fix:    "Answer a name that is not listed with the error -32602.",
	Needs:  "a listed tool",
	Probe: func(s *rule.Session) {
		if len(s.Server().Tools) > 0 {
			s.Call(protocol.Absent+"tool", scenario.Object{}, rule.Label(unknownToolCall))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, unknownToolCall) {
			if len(p.Trace.Server.Tools) == 0 || protocol.KindOf(p.Trace.Revision, x) != protocol.Complete {
				continue
			}
			f := p.Expect(!x.Succeeded(), x, "succeeded", "A call of a tool that does not exist gets a result without isError.")
			if signs.Complaints(toolinfo.ResultText(x.Result())) != nil {
				f.At(rule.Low)
			}
		}
	},
}
