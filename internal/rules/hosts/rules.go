package hosts

import "github.com/mcp-shakedown/shakedown/rule"

const wholeRequest = "Every request that carries the tool fails, so the user loses the tools of all servers."

var (
	rootCombinator = &rule.Rule{
		ID: "host.root-combinator", Severity: rule.Medium,
		Title:  "An input schema is a union at its root",
		Checks: "That no inputSchema has anyOf, oneOf, allOf or not at its top level.",
		Why:    wholeRequest,
		Fix:    "Make the root a plain object, and check the combination of arguments in the tool.",
	}
	patternUnsupported = &rule.Rule{
		ID: "host.pattern-unsupported", Severity: rule.Medium,
		Title:  "A pattern has a lookaround, which OpenAI refuses",
		Checks: "That no pattern in an inputSchema looks ahead or behind, as that of Zod 4 for e-mail addresses does.",
		Why:    wholeRequest,
		Fix:    "Leave the pattern out of the schema, and check the value in the tool.",
	}
	arrayWithoutItems = &rule.Rule{
		ID: "host.array-without-items", Severity: rule.Medium,
		Title:  "An array has no items",
		Checks: "That each array in an inputSchema has items.",
		Why:    wholeRequest,
		Fix:    `Add items, such as {"type": "string"}.`,
	}
	booleanSchema = &rule.Rule{
		ID: "host.boolean-schema", Severity: rule.Medium,
		Title:  "A property's schema is a boolean",
		Checks: "That no property of an inputSchema has true or false as its schema, as Go writes for any.",
		Why:    "Claude Code drops all the server's tools, and still shows it as connected.",
		Fix:    "Give the property a schema object with a type.",
	}
	propertyName = &rule.Rule{
		ID: "host.property-name", Severity: rule.Medium,
		Title:  "An argument has a name that Anthropic refuses",
		Checks: "That each top-level property of an inputSchema matches [a-zA-Z0-9_.-]{1,64}, unlike $filter or ids[].",
		Why:    wholeRequest,
		Fix:    "Rename the argument, and map it back where you call the API.",
	}
	tupleItems = &rule.Rule{
		ID: "host.tuple-items", Severity: rule.Medium,
		Title:  "An input schema has a draft-07 tuple",
		Checks: "That items is never a list in an inputSchema.",
		Why:    wholeRequest,
		Fix:    "Give items one schema, and fix the length with minItems and maxItems.",
	}
	toolName = &rule.Rule{
		ID: "host.tool-name", Severity: rule.Medium,
		Title:  "Hosts refuse or change a tool's name",
		Checks: "A name's characters and length. Where a host adds the server's name, the one it gives itself stands in.",
		Why:    "Model APIs allow less than MCP does, not even a dot, and applications put a prefix before each name.",
		Fix:    "Use letters, digits, _ and - only, and at most 46 of them.",
	}
	emptyDescription = &rule.Rule{
		ID: "host.empty-description", Severity: rule.Low,
		Title:  "A tool's description is empty",
		Checks: "That a description, if present, is not the empty text.",
		Why:    "Bedrock refuses the whole request.",
		Fix:    "Describe the tool.",
	}
	keywordUnsupported = &rule.Rule{
		ID: "host.keyword-unsupported", Severity: rule.Low,
		Title:  "An input schema has a keyword that Gemini refuses",
		Checks: "An inputSchema for exclusiveMinimum, exclusiveMaximum and an enum of anything but text.",
		Why:    "The request fails for a client that passes the schema as parameters, and not as parametersJsonSchema.",
		Fix:    "Use minimum and maximum, and enums of text.",
	}
	outputSchemaDialect = &rule.Rule{
		ID: "host.output-schema-dialect", Severity: rule.Info,
		Title:  "Output schemas are tagged as draft-07",
		Checks: "The $schema of each outputSchema.",
		Why:    "Some builds of Claude Desktop refuse to call such a tool.",
		Fix:    "Leave $schema out, or write JSON Schema 2020-12.",
	}
	closedOutputTuple = &rule.Rule{
		ID: "host.output-tuple", Severity: rule.Low,
		Title:  "An output schema has a tuple that Cursor misreads",
		Checks: "That no array in an outputSchema has both prefixItems and items: false.",
		Why:    "Cursor validates as draft-07, where that allows no item at all, so each result with one fails.",
		Fix:    "Drop items: false, and fix the length with maxItems.",
	}
	untypedParameter = &rule.Rule{
		ID: "host.untyped-parameter", Severity: rule.Low,
		Title:  "An argument has no type",
		Checks: "That each top-level property of an inputSchema says something of its type.",
		Why:    "Claude Code sends its value as a string, a number or an object included.",
		Fix:    "Give the argument a type, or an anyOf of those that you accept.",
	}
	schemaTrimmed = &rule.Rule{
		ID: "host.schema-trimmed", Severity: rule.Info,
		Title:  "An input schema is so large that Codex trims it",
		Checks: "The size of an inputSchema without default, pattern and bounds, which Codex always drops.",
		Why:    "Codex strips all its descriptions, then its definitions and deep parts, until it fits.",
		Fix:    "Shorten the descriptions in the schema, or split the tool.",
	}
	descriptionCut = &rule.Rule{
		ID: "host.description-cut", Severity: rule.Low,
		Title:  "A description is cut before the model reads it",
		Checks: "The length of each tool's description, and of the server's instructions.",
		Why:    "Claude Code passes on only the first 2,048 characters.",
		Fix:    "Put what matters first, and move the rest to the arguments' descriptions or to a resource.",
	}
	tooManyTools = &rule.Rule{
		ID: "host.too-many-tools", Severity: rule.Low,
		Title:  "The server alone has more tools than a host takes",
		Checks: "The number of tools. Hosts count those of all servers together.",
		Why:    "Tools past the limit are switched off or hidden in groups.",
		Fix:    "Merge tools, or let users choose sets of them with an option.",
	}
	toolsPaged = &rule.Rule{
		ID: "host.tools-paged", Severity: rule.Low,
		Title:  "Tools past the first page are lost",
		Checks: "Whether tools/list has a second page with tools on it.",
		Why:    "Gemini CLI reads only the first.",
		Fix:    "Return all tools in one page.",
	}
	resultTooLarge = &rule.Rule{
		ID: "host.result-too-large", Severity: rule.Low, Traits: rule.Standalone,
		Title:  "A result is too large to reach the model whole",
		Checks: "The length of the text that a modest call returns.",
		Why:    "Hosts cut it, or move it to a file.",
		Fix:    "Return less by default, and take a limit or a cursor.",
	}
	structuredDiffers = &rule.Rule{
		ID: "host.structured-differs", Severity: rule.Low,
		Title:  "A result's text and structuredContent say different things",
		Checks: "That neither lacks most of the other's words.",
		Why:    "Some hosts show the model only the text, and others only structuredContent.",
		Fix:    "Put the whole answer in both.",
	}
	imageType = &rule.Rule{
		ID: "host.image-type", Severity: rule.Medium,
		Title:  "A tool returns an image that models cannot take",
		Checks: "That each image in a result is PNG, JPEG, GIF or WebP.",
		Why:    "The API refuses it, and with it each later request of the conversation.",
		Fix:    "Convert it to PNG, or return it as a resource or as text.",
	}
	tooSlow = &rule.Rule{
		ID: "host.too-slow", Severity: rule.Low,
		Title:  "A tool answers after a host has given up",
		Checks: "How long a tool takes over its simplest call, unless it says that it waits.",
		Why:    "The OpenAI Agents SDK waits 5 s by default.",
		Fix:    "Answer sooner, or return an id to ask for the result with.",
	}
)
