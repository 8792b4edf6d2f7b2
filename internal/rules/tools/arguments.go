package tools

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/prompts"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var argumentRules = []*rule.Rule{toolArgumentsOptional, promptArgumentsOptional}

const (
	noArguments    = "arguments-omitted"
	emptyArguments = "arguments-empty"
)

// omitArguments asks without the member, and if that is refused, with an empty one as the
// control. It then asks again, since a first call may fail only because the server is warming up.
func omitArguments(s *rule.Session, method, name string) {
	x := s.Request(method, scenario.Object{"name": name}, rule.Label(noArguments))
	if x.Reply != nil && !x.Succeeded() {
		control := s.Request(method, scenario.Object{"name": name, "arguments": scenario.Object{}}, rule.Label(emptyArguments))
		if control.Succeeded() {
			s.Request(method, scenario.Object{"name": name}, rule.Label(noArguments))
		}
	}
}

func checkOmittedArguments(method string) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for x := range check.Probed(p, noArguments) {
			if x.Method != method || !x.Sound() || x.Sent.Has("params", "arguments") {
				continue
			}
			name := x.Sent.Text("params", "name")
			worksWithEmpty := slices.ContainsFunc(p.Trace.Exchanges[:slices.Index(p.Trace.Exchanges, x)], func(y *scenario.Exchange) bool {
				return y.Step.Label == emptyArguments && y.Method == method && y.Sent.Text("params", "name") == name &&
					y.Succeeded() && protocol.KindOf(p.Trace.Revision, y) == protocol.Complete
			})
			if x.Succeeded() || worksWithEmpty {
				p.Expect(x.Succeeded(), x, "refused", "%s works with empty arguments, but is refused when they are left out.", name).AnyTool()
			}
		}
	}
}

var toolArgumentsOptional = &rule.Rule{
	ID: "tools.arguments-optional", Level: rule.Practice, Severity: rule.Low, Cite: "server/tools#calling-tools",
	Title:  "A tool that needs no argument is refused without the arguments member",
	Checks: "A tool that succeeds with empty arguments also succeeds when the member, which the schema makes optional, is left out.",
	Why:    "Some clients leave out an empty member, and for them the tool does not work.",
	Fix:    "Treat absent arguments as an empty object before you validate them. Newer SDKs do.",
	Needs:  "an allowed tool that succeeds without any argument",
	Probe: func(s *rule.Session) {
		for _, tool := range probe.QuickTools(s, func(tool scenario.Object) bool {
			return len(jsonvalue.Object(probe.SimplestCall(tool), "arguments")) == 0
		}) {
			omitArguments(s, "tools/call", toolinfo.Name(tool))
		}
	},
	Check: checkOmittedArguments("tools/call"),
}

var promptArgumentsOptional = &rule.Rule{
	ID: "prompts.arguments-optional", Level: rule.Practice, Severity: rule.Low, Cite: "server/prompts#getting-a-prompt",
	Title:  "A prompt that needs no argument is refused without the arguments member",
	Checks: "A prompt that can be had with empty arguments can also be had when the member, which the schema makes optional, is left out.",
	Why:    "Some clients leave out an empty member, and for them the prompt does not work.",
	Fix:    "Treat absent arguments as an empty object before you validate them.",
	Needs:  "a prompt without a required argument",
	Probe: func(s *rule.Session) {
		prompts := slices.DeleteFunc(slices.Clone(s.Server().Prompts), func(prompt scenario.Object) bool { return prompts.RequiredArguments(prompt) != nil })
		for _, prompt := range prompts[:min(len(prompts), probe.MaxProbedTools)] {
			omitArguments(s, "prompts/get", jsonvalue.String(prompt, "name"))
		}
	},
	Check: checkOmittedArguments("prompts/get"),
}
