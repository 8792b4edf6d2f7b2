package tools

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var failureUnmarked = &rule.Rule{
	ID: "tools.failure-unmarked", Level: rule.Practice, Severity: rule.Medium, Cite: "server/tools#error-handling",
	Title: "A tool reports its failure as an ordinary result",
	Checks: `A result without isError does not read "Error: …" or hold {"success": false}, and does not say that a thing is ` +
		"missing where the same call on a real one works. Tools that check, run or report on something else are exempt.",
	Why:        "Hosts and frameworks go by isError: they neither retry nor warn, and pass the text on as data.",
	Fix:        "Set isError: true in the result. In most SDKs, raising an exception with the message does that.",
	Needs:      "a tool that fails",
	Supersedes: []string{"tools.failure-as-is-error"},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tools/call") {
			p.Seen = p.Seen || jsonvalue.True(x.Result(), "isError")
			form := marks.Failure(x)
			if form == marks.Labelled || form == marks.Flagged {
				reportUnmarked(p, x)
			}
		}
		for _, t := range marks.Trials(p, marks.Ghost) {
			controls := t.Calls[marks.Control]
			if marks.Failure(t.Act()) != marks.Phrased || len(controls) == 0 || !marks.Worked(controls[0]) {
				continue
			}
			f := reportUnmarked(p, t.Act())
			f.Showing(marks.Sides(marks.Side("for a real thing", controls[0], ""), marks.Side("for a made-up one", t.Act(), "")))
			if reads(p.Trace.Server.Tool(t.Act().Tool)) {
				f.At(rule.Info) // that nothing is there can be a read's answer
			}
		}
	},
}

// reads goes by the name too, since many tools that only read have no hint that says so.
func reads(tool scenario.Object) bool {
	verb, _ := signs.Purpose(toolinfo.Name(tool), jsonvalue.String(tool, "description"))
	return verb == signs.Reads || toolinfo.OnlyReads(tool)
}

func reportUnmarked(p *rule.Pass, x *scenario.Exchange) *rule.Finding {
	// What an upstream did to a tool has rules of its own.
	exempt := len(x.Upstream) > 0 || !ordinaryCall(p.Trace, x) || answeredOddly(p.Trace) ||
		relays(p.Trace.Server.Tool(x.Tool))
	if exempt || opensAsAsked(x) || wasStored(p.Trace, marks.Words(x)) {
		return &rule.Finding{}
	}
	return check.AcrossTools(p.Reportf(x, "unmarked", "%s fails, and says so in a result without isError.", x.Tool))
}

var relayingWords = strings.Fields("validate validation verify check lint test diagnose diagnostic error log " +
	"console health " +
	"compile build code script shell command cmd eval evaluate exec run")

// relays says whether it is a tool's job to tell of failures that are not its own.
func relays(tool scenario.Object) bool {
	words := signs.Stems(toolinfo.Name(tool))
	takesSQL := slices.Contains(words, "sql") || slices.Contains(words, "query")
	return !takesSQL && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(relayingWords, word) })
}

// wasStored says whether an answer is a text that some call of the trace sent.
func wasStored(trace *scenario.Trace, answer string) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Tool != "" && slices.ContainsFunc(check.SentTexts(x), func(text string) bool {
			return strings.Contains(text, answer)
		})
	})
}
