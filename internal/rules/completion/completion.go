// Package completion holds the rules on argument completion.
package completion

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/prompts"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = []*rule.Rule{
	completionCapabilityDeclared, completionMaxValues, completionUnsupported, completionUnknownPrompt, completionMissingArgument, completionInputValidated,
	shape.Result("completion.result-shape", "completion/complete", "schema#completeresult", rule.Medium,
		"completion.values, an array of strings"),
}

const (
	completeMethod       = "completion/complete"
	completeWithoutArg   = "completion-without-argument"
	completeOfUnknownRef = "completion-of-unknown-ref-type"
)

func suggestions(x *scenario.Exchange) int {
	return len(jsonvalue.Array(x.Result(), "completion", "values"))
}

var completionCapabilityDeclared = &rule.Rule{
	ID: "completion.capability-declared", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/completion#capabilities", Revisions: protocol.Since(protocol.Mar2025),
	Title:      "The server completes arguments but does not declare it",
	Checks:     "If completion/complete suggests any value, the completions capability is declared.",
	Why:        "Clients ask only for what is declared, so nobody gets the suggestions.",
	Fix:        `Add "completions": {} to the server's capabilities.`,
	Needs:      "a suggested value",
	Supersedes: []string{"completion.unsupported-32601"},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, completeMethod) {
			if suggestions(x) > 0 {
				p.Expect(!check.Undeclared(p.Trace, "completions"), x, "undeclared", "The server suggests values, but the completions capability is not declared.")
			}
		}
	},
}

// The schemas state the cap only from 2026-07-28, and the text in every revision.
var completionMaxValues = shape.Also(&rule.Rule{
	ID: "completion.max-100-values", Level: rule.Must, Severity: rule.Medium, Cite: "schema#completeresult",
	Title:  "A completion has more than 100 values",
	Checks: "completion.values has at most 100 entries, even for an empty prefix.",
	Why:    "Clients that validate the result reject it, and show no suggestion.",
	Fix:    "Send the first 100, with hasMore and total.",
	Needs:  "a suggested value",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, completeMethod) {
			if suggestions(x) > 0 {
				p.Saw()
			}
			if suggestions(x) > maxValues && !protocol.Modern(p.Trace.Revision) {
				p.Reportf(x, "completion.values", "In the result of %s, completion.values has more than %d items.", x.Method, maxValues)
			}
		}
	},
}, shape.Claim{Method: completeMethod, Topic: protocol.TopicTooMany})

const maxValues = 100

var completionUnsupported = &rule.Rule{
	ID: "completion.unsupported-32601", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/completion#error-handling", Revisions: protocol.Since(protocol.Mar2025),
	Title:  "A server without completions does not answer -32601",
	Checks: "Without the capability, completion/complete fails with -32601. An empty result, or -32602 for an unknown prompt, does no harm and is accepted.",
	Why:    "A client that tries anyway shows a failure, where it would have stopped asking.",
	Fix:    "Register no handler for completion/complete, so that it gets -32601.",
	Needs:  "a server without completions",
	// A server that gets -32601 wrong everywhere has one defect, which jsonrpc.method-not-found reports.
	Probe: func(s *rule.Session) {
		if s.Server().Declares("completions") {
			return
		}
		control := s.Request(protocol.Absent+"method", nil)
		if control.Reply.HasCode(jsonrpc.MethodNotFound) {
			s.Request(completeMethod, append(probe.Completables(s.Server()), probe.CompletionParams(probe.PromptRef(prompts.MissingPrompt), "name"))[0], rule.Label("completion-undeclared"))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, "completion-undeclared") {
			excused := x.Reply.HasCode(jsonrpc.InvalidParams) && x.Sent.Text("params", "ref", "name") == prompts.MissingPrompt
			if check.Undeclared(p.Trace, "completions") && x.Reply.IsError() && !excused {
				check.ExpectCode(p, x, jsonrpc.MethodNotFound, "Without the capability, completion/complete")
			}
		}
	},
}

var completionUnknownPrompt = &rule.Rule{
	ID: "completion.unknown-prompt", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/completion#error-handling", Revisions: protocol.Since(protocol.Mar2025),
	Title:  "Completing for an unknown prompt does not get -32602",
	Checks: "A ref/prompt that names no listed prompt fails with -32602. An empty result is only information.",
	Why:    "The client cannot tell a stale name from an argument without suggestions.",
	Fix:    "Look the prompt up first, and answer -32602 if there is none.",
	Needs:  "the completions capability, and a prompt",
	Probe: func(s *rule.Session) {
		if s.Server().Declares("completions") && len(s.Server().Prompts) > 0 {
			s.Request(completeMethod, probe.CompletionParams(probe.PromptRef(prompts.MissingPrompt), "name"))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, completeMethod) {
			if server := p.Trace.Server; x.Sent.Text("params", "ref", "name") == prompts.MissingPrompt && server.Declares("completions") && len(server.Prompts) > 0 && !x.Reply.HasCode(jsonrpc.MethodNotFound) {
				f := check.ExpectCode(p, x, jsonrpc.InvalidParams, "Completing for a prompt that does not exist")
				if x.Result() != nil && suggestions(x) == 0 {
					f.At(rule.Info)
				}
			}
		}
	},
}

var completionMissingArgument = &rule.Rule{
	ID: "completion.missing-argument", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/completion#error-handling", Revisions: protocol.Since(protocol.Mar2025),
	Title:      "A completion request without its argument does not get -32602",
	Checks:     "completion/complete without params.argument fails with -32602.",
	Why:        "A client with this bug is told that the server broke, or that there is nothing to suggest.",
	Fix:        "Validate the params before the handler runs.",
	Needs:      "the completions capability, and something to complete",
	Supersedes: []string{"jsonrpc.invalid-params"},
	Probe: func(s *rule.Session) {
		all := probe.Completables(s.Server())
		if !s.Server().Declares("completions") || all == nil {
			return
		}
		control := s.Request(probe.HarmlessMethod(s), scenario.Object{"cursor": 1})
		if control.Reply.HasCode(jsonrpc.InternalError) {
			s.Skip("other ill-shaped params get the wrong code too, which jsonrpc.invalid-params reports")
			return
		}
		s.Request(completeMethod, scenario.Object{"ref": all[0]["ref"]}, rule.Label(completeWithoutArg))
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, completeWithoutArg) {
			if !x.Reply.HasCode(jsonrpc.MethodNotFound) {
				check.ExpectCode(p, x, jsonrpc.InvalidParams, "completion/complete without an argument")
			}
		}
	},
}

var completionInputValidated = &rule.Rule{
	ID: "completion.input-validated", Level: rule.Must, Severity: rule.Low, Cite: "server/utilities/completion#security",
	Title:  "A completion request with an unknown kind of reference succeeds",
	Checks: "completion/complete with a ref of an unknown type fails, with any error.",
	Why:    "Whatever a client sends reaches the code that looks up suggestions.",
	Fix:    "Accept only ref/prompt and ref/resource, and answer -32602 otherwise.",
	Needs:  "a server that completes arguments",
	// The valid requests serve the rules on results and on the capability too.
	Probe: func(s *rule.Session) {
		completes := false
		for _, params := range probe.Completables(s.Server()) {
			x := s.Request(completeMethod, params)
			completes = completes || x.Result() != nil
			if x.Reply == nil || x.Reply.HasCode(jsonrpc.MethodNotFound) {
				break
			}
		}
		if completes && (s.Server().Declares("completions") || s.Revision() == protocol.Nov2024) {
			s.Request(completeMethod, probe.CompletionParams(scenario.Object{"type": "ref/" + protocol.Absent + "type"}, "name"), rule.Label(completeOfUnknownRef))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, completeOfUnknownRef) {
			p.Expect(x.Result() == nil, x, "accepted", "completion/complete returns a result for a ref of an unknown type.")
		}
	},
}
