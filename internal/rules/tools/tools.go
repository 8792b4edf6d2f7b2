package tools

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/lists"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var toolRules = []*rule.Rule{
	toolNameLength, toolNameCharset, toolNameUnique, toolNameCaseSensitive, toolContentBase64, structuredContentObject,
	structuredTextFallback, embeddedResourceCapability, failureAsIsError, toolInputValidated, neverSucceeds,
	unknownToolRefused, viewExists,
	shape.Result("tools.list-result-shape", "tools/list", "schema#listtoolsresult", rule.High,
		"an array of tools, each with a name and an inputSchema"),
	shape.Beyond(shape.Result("tools.call-result-shape", "tools/call", "schema#calltoolresult", rule.High,
		"an array of content blocks of known types"), checkRejectedResults),
}

func checkToolNames(flaw string, fits func(name string) bool) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for x := range p.Answered("tools/list") {
			for _, tool := range protocol.Tools.Items(x) {
				name, isText := tool["name"].(string)
				p.Saw()
				if isText && !fits(name) {
					p.Reportf(x, flaw, "The name %.60q %s.", name, flaw).Showing(jsonvalue.Text(name))
				}
			}
		}
	}
}

var toolNameLength = &rule.Rule{
	ID: "tools.name-length", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#tool-names", Revisions: protocol.Since(protocol.Nov2025),
	Title:  "A tool's name is empty or too long",
	Checks: "Each name has 1 to 128 characters.",
	Why:    "Model APIs limit the length of a name, and refuse the whole request for one that exceeds it.",
	Fix:    "Shorten the name, and put the rest in title or description.",
	Needs:  "a tool",
	Check:  checkToolNames("does not have 1 to 128 characters", func(name string) bool { return name != "" && utf8.RuneCountInString(name) <= 128 }),
}

var toolNameCharset = &rule.Rule{
	ID: "tools.name-charset", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#tool-names", Revisions: protocol.Since(protocol.Nov2025),
	Title:  "A tool's name has unusual characters",
	Checks: "Each name consists of ASCII letters, digits, underscores, hyphens and dots.",
	Why:    "Model APIs refuse other names, so clients drop or rename the tool.",
	Fix:    "Rename the tool, and put the readable name in title.",
	Needs:  "a tool",
	Check: checkToolNames("has characters other than letters, digits, _, - and .", func(name string) bool {
		return !strings.ContainsFunc(name, func(r rune) bool {
			return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
		})
	}),
}

var toolNameUnique = &rule.Rule{
	ID: "tools.name-unique", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#tool-names", Revisions: protocol.Since(protocol.Nov2025),
	Title:  "Two tools have the same name",
	Checks: "No name occurs twice in the pages of one complete listing.",
	Why:    "Only one of the two can be called, and some model APIs refuse the list.",
	Fix:    "Rename or remove one of them.",
	Needs:  "a tool",
	Check: func(p *rule.Pass) {
		for _, pages := range lists.Listings(p) {
			last := pages[len(pages)-1]
			if last.Method != "tools/list" || last.Result()["nextCursor"] != nil {
				continue
			}
			seen := map[string]bool{}
			for _, name := range check.ItemKeys(protocol.Tools, pages...) {
				p.Saw()
				if seen[name] && name != "" {
					p.Reportf(last, "duplicate", "More than one tool is named %.60q.", name).Showing(jsonvalue.Text(name))
				}
				seen[name] = true
			}
		}
	},
}

const (
	nameInOtherCase = "tool-name-in-other-case"
	unknownToolCall = "unknown-tool"
	variedCall      = "varied-valid-call"
)

var toolNameCaseSensitive = &rule.Rule{
	ID: "tools.name-case-sensitive", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#tool-names", Revisions: protocol.Since(protocol.Nov2025),
	Title:  "A tool runs under its name in another case",
	Checks: "A read-only tool is not run by its name in the other case. The call of a tool that does not exist is the control.",
	Why:    "A client's or a gateway's list of forbidden tools compares names exactly, so the other spelling slips past it.",
	Fix:    "Look tools up by their exact names.",
	Needs:  "an allowed read-only tool that succeeds, and a refusal of unknown tools",
	Probe: func(s *rule.Session) {
		for _, tool := range probe.QuickTools(s, probe.MarkedReadOnly) {
			params, name := probe.SimplestCall(tool), strings.ToUpper(toolinfo.Name(tool))
			params["name"] = name
			if s.Server().Tool(name) == nil && s.Allowed(name) {
				s.Call(protocol.Absent+"tool", scenario.Object{}, rule.Label(unknownToolCall))
				s.Request("tools/call", params, rule.Label(nameInOtherCase))
				s.Request("tools/call", probe.SimplestCall(tool), probe.AsMinimalCall)
				return
			}
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, nameInOtherCase) {
			unknown, proper := p.Trace.Labelled(unknownToolCall), p.Trace.Labelled(toolinfo.MinimalCall)
			refusesUnknown := unknown != nil && unknown.Reply != nil && !unknown.Succeeded()
			couldRun := x.Succeeded() || proper != nil && proper.Succeeded()
			if refusesUnknown && couldRun && p.Trace.Server.Tool(x.Tool) == nil {
				p.Expect(!x.Succeeded(), x, "ran", "A call of %s succeeded, though no tool is spelled that way.", x.Tool).AnyTool()
			}
		}
	},
}

var toolContentBase64 = shape.Rule(&rule.Rule{
	ID: "tools.content-base64", Level: rule.Must, Severity: rule.High, Cite: "schema#imagecontent",
	Title:  "An image or audio block lacks Base64 data or a mimeType",
	Checks: "Image and audio blocks in a tool's result have data in Base64, and a mimeType.",
	Why:    "Clients reject the whole result, or pass the model something that it cannot decode.",
	Fix:    "Send the bare Base64 of the bytes, without a data: prefix, and name their type in mimeType.",
	Needs:  "an image or audio block in a tool's result",
}, shape.Claim{Method: "tools/call", Topic: "image"}, shape.Claim{Method: "tools/call", Topic: "audio"})

var structuredContentObject = shape.Rule(&rule.Rule{
	ID: "tools.structured-content-object", Level: rule.Must, Severity: rule.High, Cite: "server/tools#structured-content",
	Revisions:  protocol.Between(protocol.Jun2025, protocol.Nov2025),
	Title:      "structuredContent is not an object",
	Checks:     "structuredContent, where present, is a JSON object. Other values are legal only from 2026-07-28.",
	Why:        "Clients of these revisions reject the whole result.",
	Fix:        `Wrap the value, as in {"items": [...]}.`,
	Needs:      "a result with structuredContent",
	Supersedes: []string{"tools.output-schema-honoured"},
}, shape.Claim{Method: "tools/call", Topic: "structured-content"})

var structuredTextFallback = &rule.Rule{
	ID: "tools.structured-text-fallback", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#structured-content", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "Structured output comes without a text block",
	Checks: "A result with structuredContent also has text. It passes if that text is the same JSON; other text is not judged.",
	Why:    "Clients that ignore structuredContent show the model an empty result.",
	Fix:    "Add a text block that holds the same JSON.",
	Needs:  "structuredContent that is repeated as text",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			output, blocks := x.Result()["structuredContent"], jsonvalue.Array(x.Result(), "content")
			if output == nil || blocks == nil || !x.Succeeded() {
				continue
			}
			// Some SDKs turn an empty return value into no blocks at all, and nothing is lost by that.
			if len(blocks) == 0 && !slices.Contains([]string{`{}`, `[]`, `{"result":[]}`, `{"result":null}`}, jsonvalue.Text(output)) {
				check.AcrossTools(p.Reportf(x, "no text", "%s returns structuredContent, and no content beside it.", x.Tool))
			} else if x.Step.Label != "" { // parsing every result twice would slow the run
				parsed, err := jsonvalue.Parse([]byte(toolinfo.ResultText(x.Result())))
				p.Seen = p.Seen || err == nil && jsonvalue.Equal(parsed, output)
			}
		}
	},
}

var embeddedResourceCapability = &rule.Rule{
	ID: "tools.embedded-resource-capability", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#embedded-resources", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "A tool embeds a resource, but the server declares no resources",
	Checks: "A server whose tools return resource blocks has the resources capability.",
	Why:    "The client cannot read the resource again, or subscribe to it.",
	Fix:    "Declare resources and serve the URI, or return text or an image.",
	Needs:  "a resource block in a tool's result",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			if slices.ContainsFunc(jsonvalue.Array(x.Result(), "content"), func(block any) bool { return jsonvalue.String(block, "type") == "resource" }) {
				check.AcrossTools(p.Expect(!check.Undeclared(p.Trace, "resources"), x, "undeclared", "%s embeds a resource, but the resources capability is not declared.", x.Tool))
			}
		}
	},
}

// ordinaryCall says whether a call has nothing but a listed tool's name and arguments that fit its schema.
func ordinaryCall(trace *scenario.Trace, x *scenario.Exchange) bool {
	params := x.Sent.Params()
	return params["task"] == nil && params["inputResponses"] == nil && params["requestState"] == nil && x.Ordinary() && toolinfo.ValidCall(trace.Server, x)
}

// opensAsAsked says whether a result begins with one of the call's arguments, as an echo or a sample of an "error" does.
func opensAsAsked(x *scenario.Exchange) bool {
	text := strings.ToLower(toolinfo.ResultText(x.Result()))
	return slices.ContainsFunc(check.SentTexts(x), func(argument string) bool {
		return len(argument) >= len("error") && strings.HasPrefix(text, strings.ToLower(argument))
	})
}

var failureAsIsError = &rule.Rule{
	ID: "tools.failure-as-is-error", Level: rule.Should, Severity: rule.Info, Cite: "schema#calltoolresult",
	Title:  "A tool's failure comes back as a protocol error",
	Checks: `A valid call of a listed tool draws neither -32603 or a code of the application's own, nor a success that reads "Error: …". The cause cannot be seen, so this is advice.`,
	Why:    "Clients keep protocol errors from the model, which then cannot correct its call, and pass an unmarked failure on as a success.",
	Fix:    "Catch the failure in the handler, and return its text in a result with isError.",
	Needs:  "a tool that fails",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "tools/call") {
			p.Seen = p.Seen || jsonvalue.True(x.Result(), "isError")
			if toolinfo.WordsFailure(x.Result()) && ordinaryCall(p.Trace, x) && !opensAsAsked(x) {
				check.AcrossTools(p.Reportf(x, "unmarked", "%s words a failure in a result without isError.", x.Tool)).Titled("A tool's failure is not marked with isError")
			}
			code, isError := x.Reply.Code()
			if isError && (code == jsonrpc.InternalError || code >= -32000) && ordinaryCall(p.Trace, x) && !check.Cancelled(p.Trace, x) &&
				!signs.OutputRejected(x.Reply.Text("error", "message")) && jsonvalue.Get(p.Trace.Server.Tool(x.Tool), "execution", "taskSupport") != "required" {
				check.AcrossTools(p.Reportf(x, "protocol error", "A valid call of %s gets the error %d, not a result with isError.", x.Tool, code))
			}
		}
	},
}

func brokenBy(x *scenario.Exchange) string {
	if text := check.ErrorText(x); signs.ProgrammingError(text) {
		return text
	}
	return ""
}

const callsToGiveUp = 4

var neverSucceeds = &rule.Rule{
	ID: "tools.never-succeeds", Level: rule.Practice, Severity: rule.Info, Cite: "server/tools#error-handling",
	Title:  "A tool fails in the same way whatever it is given",
	Checks: "No tool answers four valid calls with one and the same programming error, such as a missing function or module. Other tools that never succeed are listed as not tested.",
	Why:    "The tool is probably broken for everyone, and nothing behind that failure could be tested.",
	Fix:    "Call the tool yourself, and read the server's log.",
	Needs:  "a call of an allowed tool",
	Probe: func(s *rule.Session) {
		if !probe.InFirstRevision(s) {
			return
		}
		for _, tool := range probe.QuickTools(s, nil) {
			x := s.Complete("tools/call", probe.SimplestCall(tool), probe.AsMinimalCall)
			for n := uint64(1); n < callsToGiveUp && brokenBy(x) != ""; n++ {
				x = s.Call(toolinfo.Name(tool), generate.ValidObject(toolinfo.InputSchema(tool), generate.NewChoices(0, n)), rule.Label(variedCall))
			}
		}
	},
	Check: func(p *rule.Pass) {
		var streak []*scenario.Exchange
		for x := range check.Replied(p, "tools/call") {
			if x.Step.Label != toolinfo.MinimalCall && x.Step.Label != variedCall {
				continue
			}
			p.Saw()
			if len(streak) > 0 && (streak[0].Tool != x.Tool || brokenBy(streak[0]) != brokenBy(x)) {
				streak = nil
			}
			streak = append(streak, x)
			if len(streak) == callsToGiveUp && brokenBy(x) != "" {
				p.Reportf(x, "always fails", "Every valid call of %s failed with the same programming error.", x.Tool)
			}
		}
	},
}
