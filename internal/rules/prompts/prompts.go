// Package prompts holds the rules on prompts.
package prompts

import (
	"mime"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = []*rule.Rule{
	promptMedia("image", nil), promptMedia("audio", protocol.Since(protocol.Mar2025)),
	promptEmbeddedResource, promptUnknownName, promptMissingArgument, promptArgumentsValidated,
	shape.Result("prompts.list-result-shape", "prompts/list", "schema#listpromptsresult", rule.Medium,
		"an array of prompts, each with a name"),
	shape.Result("prompts.get-result-shape", "prompts/get", "schema#getpromptresult", rule.Medium,
		"an array of messages, each with a role and one content block"),
}

// eachPromptBlock visits the content blocks of one type in the prompts that a trace fetched.
func eachPromptBlock(p *rule.Pass, blockType string, visit func(x *scenario.Exchange, block scenario.Object)) {
	for x := range p.Answered("prompts/get") {
		for _, message := range jsonvalue.Array(x.Result(), "messages") {
			if block := jsonvalue.Object(message, "content"); jsonvalue.String(block, "type") == blockType {
				visit(x, block)
			}
		}
	}
}

// fromArguments says whether a text may be the client's own doing, as it holds an argument that we made up.
func fromArguments(x *scenario.Exchange, text string) bool {
	return slices.ContainsFunc(check.SentTexts(x), func(argument string) bool { return strings.Contains(text, argument) })
}

func promptMedia(kind string, revisions []string) *rule.Rule {
	return shape.Beyond(shape.Rule(&rule.Rule{
		ID: "prompts." + kind + "-content", Level: rule.Must, Severity: rule.Medium, Cite: "server/prompts#" + kind + "-content", Revisions: revisions,
		Title:  "A prompt's " + kind + " lacks Base64 data or a MIME type",
		Checks: "Each " + kind + " block in a prompt has data in Base64, and a mimeType of the form type/subtype.",
		Why:    "Clients reject the prompt, or pass the model something that it cannot decode.",
		Fix:    "Send the bare Base64 of the bytes, and their full MIME type.",
		Needs:  "a prompt with an " + kind + " block",
	}, shape.Claim{Method: "prompts/get", Topic: kind}), func(p *rule.Pass) {
		eachPromptBlock(p, kind, func(x *scenario.Exchange, block scenario.Object) {
			text, isText := block["mimeType"].(string)
			if mediaType, _, _ := mime.ParseMediaType(text); isText && !strings.Contains(mediaType, "/") && !fromArguments(x, text) {
				p.Reportf(x, "mimeType", "The mimeType %.40q in a prompt is not a MIME type.", text).Showing(jsonvalue.Text(text))
			}
		})
	})
}

var promptEmbeddedResource = shape.Beyond(shape.Rule(&rule.Rule{
	ID: "prompts.embedded-resource", Level: rule.Must, Severity: rule.Medium, Cite: "server/prompts#embedded-resources",
	Title:  "A resource in a prompt is ill-formed",
	Checks: "An embedded resource has a valid URI, and text or a Base64 blob. The schema makes mimeType optional, so its absence is only information.",
	Why:    "Clients reject the prompt, or cannot tell what the resource is.",
	Fix:    "Send uri, mimeType, and one of text and blob.",
	Needs:  "a prompt with an embedded resource",
}, shape.Claim{Method: "prompts/get", Topic: "embedded-resource"}, shape.Claim{Method: "prompts/get", Topic: "blob"}), func(p *rule.Pass) {
	eachPromptBlock(p, "resource", func(x *scenario.Exchange, block scenario.Object) {
		switch uri, isText := jsonvalue.Get(block, "resource", "uri").(string); {
		case !isText:
		case !protocol.ValidURI(uri) && !fromArguments(x, uri):
			p.Reportf(x, "uri", "The %.80q of a resource in a prompt is not a URI.", uri).Showing(jsonvalue.Text(block))
		case !jsonvalue.Has(block, "resource", "mimeType"):
			p.Reportf(x, "mimeType", "A resource in a prompt has no mimeType.").At(rule.Info).Showing(jsonvalue.Text(block))
		}
	})
})

const (
	MissingPrompt        = protocol.Absent + "prompt"
	promptWithoutArgs    = "prompt-without-arguments"
	promptWithObjectArgs = "prompt-with-object-arguments"
)

var promptUnknownName = &rule.Rule{
	ID: "prompts.unknown-name", Level: rule.Should, Severity: rule.Low, Cite: "server/prompts#error-handling",
	Title:  "An unknown prompt does not get -32602",
	Checks: "prompts/get with a name that is not listed fails with -32602.",
	Why:    "The client cannot tell a stale name from a server that failed.",
	Fix:    "Answer -32602 when no prompt has the name.",
	Needs:  "a listed prompt",
	Probe: func(s *rule.Session) {
		if len(s.Server().Prompts) > 0 {
			s.Request("prompts/get", scenario.Object{"name": MissingPrompt})
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "prompts/get") {
			if x.Sent.Text("params", "name") == MissingPrompt && len(p.Trace.Server.Prompts) > 0 {
				check.ExpectCode(p, x, jsonrpc.InvalidParams, "A prompt that does not exist")
			}
		}
	},
}

// demandingPrompt returns the first prompt that has required arguments, and their names.
func demandingPrompt(server *scenario.Server) (name string, required []string) {
	for _, prompt := range server.Prompts {
		required = RequiredArguments(prompt)
		if required != nil {
			return jsonvalue.String(prompt, "name"), required
		}
	}
	return "", nil
}

func RequiredArguments(prompt scenario.Object) (names []string) {
	for _, argument := range jsonvalue.Array(prompt, "arguments") {
		if jsonvalue.True(argument, "required") {
			names = append(names, jsonvalue.String(argument, "name"))
		}
	}
	return names
}

var promptMissingArgument = &rule.Rule{
	ID: "prompts.missing-argument", Level: rule.Should, Severity: rule.Low, Cite: "server/prompts#error-handling",
	Title:  "A prompt without a required argument does not get -32602",
	Checks: "prompts/get without the arguments that the prompt requires fails with -32602.",
	Why:    "The user gets a prompt with a hole in it, or an error that does not say what to supply.",
	Fix:    "Check the required arguments first, and answer -32602.",
	Needs:  "a prompt with a required argument",
	Probe: func(s *rule.Session) {
		if name, required := demandingPrompt(s.Server()); required != nil {
			s.Request("prompts/get", scenario.Object{"name": name, "arguments": scenario.Object{}}, rule.Label(promptWithoutArgs))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, promptWithoutArgs) {
			if protocol.KindOf(p.Trace.Revision, x) == protocol.Complete {
				check.ExpectCode(p, x, jsonrpc.InvalidParams, "The prompt "+x.Sent.Text("params", "name")+" without its required arguments")
			}
		}
	},
}

var promptArgumentsValidated = &rule.Rule{
	ID: "prompts.arguments-validated", Level: rule.Should, Severity: rule.Low, Cite: "server/prompts#implementation-considerations",
	Title:  "A prompt takes an object where a string belongs",
	Checks: "prompts/get with objects as the values of its arguments fails, with any error.",
	Why:    "Text such as [object Object] ends up before the model.",
	Fix:    "Refuse arguments that are not strings, with -32602.",
	Needs:  "a prompt with a required argument",
	Probe: func(s *rule.Session) {
		if name, required := demandingPrompt(s.Server()); required != nil {
			arguments := scenario.Object{}
			for _, argument := range required {
				arguments[argument] = scenario.Object{}
			}
			s.Request("prompts/get", scenario.Object{"name": name, "arguments": arguments}, rule.Label(promptWithObjectArgs))
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, promptWithObjectArgs) {
			if x.Reply.HasCode(jsonrpc.MethodNotFound) {
				continue
			}
			p.Expect(x.Result() == nil, x, "accepted", "The prompt %s accepts an object as an argument.", x.Sent.Text("params", "name"))
		}
	},
}
