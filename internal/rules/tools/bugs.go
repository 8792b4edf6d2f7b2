package tools

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Bugs in a handler that the server survives, and that show only in the words of its answer.

var bugRules = []*rule.Rule{handlerBug, garbledResult, failureUnmarked}

// maxTelling is the length up to which a text is the handler's own sentence, and not data that it passes on.
const maxTelling = 300

// evaluates says whether a tool takes code, whose errors are then the caller's.
func evaluates(tool scenario.Object) bool {
	names := append(jsonvalue.Keys(jsonvalue.Object(toolinfo.InputSchema(tool), "properties")), toolinfo.Name(tool))
	return slices.ContainsFunc(generate.Words(strings.Join(names, " ")), func(word string) bool {
		return slices.Contains(strings.Fields("code script function expression expr formula command cmd eval evaluate exec execute run"), word)
	})
}

// answeredOddly says whether the server's own questions got other answers than a cooperative client's.
func answeredOddly(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Steps, func(step scenario.Step) bool { return step.Policy != nil })
}

var handlerBug = &rule.Rule{
	ID: "tools.handler-bug", Level: rule.Practice, Severity: rule.Low, Cite: "server/tools#error-handling",
	Title: "A tool trips over arguments that its schema allows",
	Checks: "No valid call fails with a runtime's own error, such as a nil dereference, a missing method, or the bare key that " +
		"Python gives for a KeyError. Tools that take code are exempt.",
	Why:        "The handler stopped halfway, and the model is told of the server's variables, not of what to change.",
	Fix:        "Handle these arguments, or exclude them in the inputSchema.",
	Needs:      "a tool that fails",
	Supersedes: []string{"tools.never-succeeds", "tools.failure-as-is-error"},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tools/call") {
			text := check.ErrorText(x)
			if x.Reply.IsError() && x.Reply.Get("error", "data") == nil {
				text = x.Reply.Text("error", "message")
			}
			if text == "" && toolinfo.WordsFailure(x.Result()) {
				text = toolinfo.ResultText(x.Result())
			}
			if text == "" || p.Trace.Server.Tool(x.Tool) == nil {
				continue
			}
			p.Saw()
			text, tool := text[:min(len(text), maxTelling)], p.Trace.Server.Tool(x.Tool)
			// A schema that has lost even its type allows anything, which is a finding of its own.
			blamed := jsonvalue.Has(tool, "inputSchema", "type") && !answeredOddly(p.Trace) && !evaluates(tool)
			if !blamed || x.Offline || !signs.Uncaught(text) || !ordinaryCall(p.Trace, x) {
				continue
			}
			cause, kind := "type error", "a type error"
			if !signs.TypeError(text) {
				cause, kind = "uncaught", "an exception that it did not catch"
			}
			p.Reportf(x, cause, "A valid call of %s fails with %s.", x.Tool, kind).Titled(x.Tool + " trips over valid arguments")
		}
	},
}

var garbledResult = &rule.Rule{
	ID: "tools.garbled-result", Level: rule.Practice, Severity: rule.Info, Cite: "server/tools#error-handling",
	Title: "A tool presents a failed conversion as its result",
	Checks: `No short, successful result of a valid call holds "Invalid Date", NaN where no number was given, or a language's debug ` +
		`form of an object, such as "[object Object]" or "<module.Class object at 0x…>". No result has its answer beside an ` +
		`empty content. The last two are low.`,
	Why:   "The model takes the nonsense for an answer.",
	Fix:   "Check what the argument parses to, and return an error with isError if it does not.",
	Needs: "a tool that succeeds",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tools/call") {
			checkStray(p, x)
			blocks := jsonvalue.Array(x.Result(), "content")
			if !x.Succeeded() || len(blocks) != 1 {
				continue
			}
			p.Saw()
			text := jsonvalue.String(blocks[0], "text")
			if checkDebugForm(p, x, text) || len(text) > maxTelling || signs.Garble(text) == "" {
				continue
			}
			found, computed := signs.Garble(text), evaluates(p.Trace.Server.Tool(x.Tool))
			jsonvalue.Walk(toolinfo.Arguments(x.Sent), func(_ []string, value any) {
				_, isNumber := jsonvalue.Float(value)
				computed = computed || isNumber && found == "NaN" || strings.Contains(jsonvalue.String(value), found)
			})
			if !computed && ordinaryCall(p.Trace, x) && !toolinfo.WordsFailure(x.Result()) {
				check.AcrossTools(p.Reportf(x, "garbled", "%s succeeds with %q in its result.", x.Tool, found))
			}
		}
	},
}

// checkStray reports an answer in members of the result that no host passes on.
func checkStray(p *rule.Pass, x *scenario.Exchange) {
	if marks.Stray(x) == nil || !marks.Worked(x) || !ordinaryCall(p.Trace, x) {
		return
	}
	f := p.Reportf(x, "stray", "%s puts its answer beside an empty content, so the model gets nothing.", x.Tool)
	check.AcrossTools(f).Titled("A tool's answer is where hosts do not look").At(rule.Low)
}

// maxReport is the length up to which a text is searched for a debug form.
const maxReport = 4096

// checkDebugForm reports an object that was printed and not converted, and says whether it did.
func checkDebugForm(p *rule.Pass, x *scenario.Exchange, text string) bool {
	if len(text) > maxReport {
		return false
	}
	found := signs.DebugForm(text)
	if found == "" || evaluates(p.Trace.Server.Tool(x.Tool)) || wasStored(p.Trace, found) || !ordinaryCall(p.Trace, x) {
		return false
	}
	form := address.ReplaceAllString(jsonvalue.Clip(found, 80), "…")
	f := check.AcrossTools(p.Reportf(x, "garbled", "%s succeeds with %q in its result.", x.Tool, form))
	// A longer text may be a stored log or source file, unless it is about what the case has just made.
	if len(text) <= maxTelling || marks.Sent(x) != nil {
		f.At(rule.Low)
	}
	return true
}

var address = regexp.MustCompile(`0x[0-9a-fA-F]+|@[0-9a-f]+|["'].*["']`)

// checkRejectedResults finds ill-shaped results that never reach the wire, as the server's SDK checks them first.
func checkRejectedResults(p *rule.Pass) {
	const rejection = "Invalid tools/call result"
	for x := range check.Replied(p, "tools/call") {
		text := x.Reply.Text("error", "message")
		if strings.Contains(text[:min(len(text), 60)], rejection) && ordinaryCall(p.Trace, x) && !bytes.Contains(x.Sent.Raw, []byte(rejection)) {
			p.Reportf(x, "rejected", "The server's own SDK rejected the shape of the result of %s.", x.Tool).Showing(text)
		}
	}
}
