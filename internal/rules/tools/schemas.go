package tools

import (
	"errors"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/internal/rules/tasks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var schemaRules = []*rule.Rule{
	inputSchemaObject, outputSchemaObject, outputSchemaHonoured,
	schemaValid("tools.input-schema-valid", "inputSchema", "server/tools#tool"),
	schemaValid("tools.output-schema-valid", "outputSchema", "basic#schema-validation"),
}

var inputSchemaObject = shape.Rule(&rule.Rule{
	ID: "tools.input-schema-object", Level: rule.Must, Severity: rule.High, Cite: "schema#tool",
	Title:  `A tool's inputSchema is not a schema of type "object"`,
	Checks: `Each tool has an inputSchema whose type is "object".`,
	Why:    "Clients that validate the list reject all of it, so no tool can be used.",
	Fix:    `Give every tool at least {"type": "object"}. If the schemas come out empty, the converter and the validation library are probably of mismatched versions.`,
	Needs:  "a result of tools/list",
}, shape.Claim{Method: "tools/list", Topic: "input-schema"})

var outputSchemaObject = shape.Rule(&rule.Rule{
	ID: "tools.output-schema-object", Level: rule.Must, Severity: rule.High, Cite: "schema#tool", Revisions: protocol.Between(protocol.Jun2025, protocol.Nov2025),
	Title:  `A tool's outputSchema is not a schema of type "object"`,
	Checks: `An outputSchema has the type "object". Other types are legal only from 2026-07-28.`,
	Why:    "Clients that validate the list reject all of it, so no tool can be used.",
	Fix:    "Wrap the output in an object, in the schema and in structuredContent.",
	Needs:  "a tool with an outputSchema",
}, shape.Claim{Method: "tools/list", Topic: "output-schema"})

func schemaValid(id, member, cite string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: cite, Revisions: protocol.Since(protocol.Nov2025),
		Title:  "A tool's " + member + " is not valid JSON Schema",
		Checks: "Each " + member + " is valid in the dialect that its $schema names, or in 2020-12 if it names none. Unknown dialects and remote references are skipped.",
		Why:    "Clients and model APIs that compile the schema refuse the tool, and some the whole request.",
		Fix:    "Correct the keyword that the finding names, or declare the dialect with $schema.",
		Needs:  "a tool with an " + member,
		Check: func(p *rule.Pass) {
			for x := range p.Answered("tools/list") {
				for _, tool := range protocol.Tools.Items(x) {
					checkSchema(p, x, tool, member)
				}
			}
		},
	}
}

func checkSchema(p *rule.Pass, x *scenario.Exchange, tool scenario.Object, member string) {
	document := jsonvalue.Object(tool, member)
	if document == nil {
		return
	}
	// The known definition is compiled once, however often the list is fetched.
	if known := jsonvalue.Object(p.Trace.Server.Tool(toolinfo.Name(tool)), member); jsonvalue.Equal(known, document) {
		document = known
	}
	_, err := schema.Cached(document, schema.Options{Dialect: schema.Draft2020})
	if violation := (*schema.Violation)(nil); errors.As(err, &violation) {
		p.Reportf(x, "invalid", "The %s of %s is invalid: %v.", member, toolinfo.Name(tool), violation).
			InTool(toolinfo.Name(tool)).Showing(jsonvalue.Text(document))
	} else if err == nil {
		p.Saw()
	}
}

var outputSchemaHonoured = &rule.Rule{
	ID: "tools.output-schema-honoured", Level: rule.Must, Severity: rule.High, Cite: "server/tools#output-schema", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "A tool's output breaks its own outputSchema",
	Checks: "A tool with an outputSchema returns structuredContent that fits it. An SDK's own output-validation error counts as a breach.",
	Why:    "Clients reject the result, after the tool has already done its work.",
	Fix:    "Make the handler's return value and the schema agree.",
	Needs:  "a successful call of a tool with an outputSchema",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			if document := jsonvalue.Object(p.Trace.Server.Tool(x.Tool), "outputSchema"); document != nil {
				checkOutput(p, x, document)
			}
		}
		for _, x := range tasks.TaskOutcomes(p) {
			if document := jsonvalue.Object(p.Trace.Server.Tool(x.Tool), "outputSchema"); document != nil {
				checkOutput(p, x, document)
			}
		}
	},
}

func checkOutput(p *rule.Pass, x *scenario.Exchange, document scenario.Object) {
	if !x.Succeeded() {
		text := toolinfo.ResultText(x.Result()) + x.Reply.Text("error", "message")
		if signs.OutputRejected(text) && !signs.OutputRejected(string(x.Sent.Raw)) {
			p.Reportf(x, "breach", "The server's own SDK rejected the output of %s.", x.Tool).Showing(text)
		}
		return
	}
	if protocol.KindOf(p.Trace.Revision, x) != protocol.Complete {
		return
	}
	output, present := x.Result()["structuredContent"]
	compiled, err := schema.Cached(document, schema.Options{})
	if !present {
		p.Reportf(x, "breach", "%s has an outputSchema, but returned no structuredContent.", x.Tool)
	} else if violation := (*schema.Violation)(nil); err == nil && errors.As(compiled.Validate(output), &violation) {
		p.Reportf(x, "breach", "The structuredContent of %s does not fit its outputSchema: %v.", x.Tool, violation).Showing(jsonvalue.Text(output))
	} else if err == nil {
		p.Saw()
	}
}
