package http

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var paramRules = []*rule.Rule{
	paramHeaderMismatch, paramHeaderRequired, paramHeaderNotExpected, paramHeaderBase64, paramHeaderInvalidChars, paramHeaderNumeric,
}

const customHeadersCite = "basic/transports/streamable-http#server-behavior-for-custom-headers"

// mirroredCall is a call of a tool, with valid arguments, one of which is mirrored in a header.
type mirroredCall struct {
	tool      scenario.Object
	header    string
	path      []string
	arguments any
}

func (c *mirroredCall) text() string {
	text, _ := protocol.ParamText(jsonvalue.Get(c.arguments, c.path...))
	return text
}

// set changes the mirrored argument, and says whether the arguments are still valid.
func (c *mirroredCall) set(value any) bool {
	c.arguments = jsonvalue.With(c.arguments, c.path, value)
	return toolinfo.CheckArguments(c.tool, c.arguments) == nil
}

// requiring returns a schema in which the property at a path must be present.
func requiring(schema scenario.Object, path []string) scenario.Object {
	if len(path) == 0 {
		return schema
	}
	inner := requiring(jsonvalue.Object(schema, "properties", path[0]), path[1:])
	changed := jsonvalue.With(schema, []string{"properties", path[0]}, inner)
	if required := jsonvalue.Array(schema, "required"); !slices.Contains(required, any(path[0])) {
		changed = jsonvalue.With(changed, []string{"required"}, append(slices.Clone(required), path[0]))
	}
	return jsonvalue.Object(changed)
}

// callMirrored calls the first allowed tool with a mirrored parameter that bend returns options for.
func callMirrored(kind string, bend func(*mirroredCall) []rule.Option) func(*rule.Session, rule.Option) {
	return func(s *rule.Session, label rule.Option) {
		for _, tool := range s.AllowedTools() {
			for _, param := range protocol.HeaderParams(tool) {
				call := &mirroredCall{tool: tool, header: protocol.HeaderParamPrefix + param.Name, path: param.Path,
					arguments: generate.MinimalObject(requiring(toolinfo.InputSchema(tool), param.Path))}
				if _, mirrored := protocol.ParamText(jsonvalue.Get(call.arguments, call.path...)); !mirrored {
					continue
				}
				if options := bend(call); options != nil {
					s.Request("tools/call", scenario.Object{"name": toolinfo.Name(tool), "arguments": call.arguments}, append(options, label)...)
					return
				}
			}
		}
		s.Skip("no allowed tool has " + kind + " marked with x-mcp-header")
	}
}

var wrongParamHeader = &headerCase{what: "a call whose Mcp-Param header differs from its argument", basis: wrongMethodHeader,
	send: callMirrored("a parameter", func(c *mirroredCall) []rule.Option { return []rule.Option{rule.Header(c.header, "1"+c.text())} })}

var paramHeaderMismatch = wrongParamHeader.rule(rule.Rule{
	ID: "http.param-header-mismatch", Level: rule.Must, Severity: rule.Medium, Cite: customHeadersCite,
	Title:  "An Mcp-Param header is not checked against its argument",
	Checks: "A call whose Mcp-Param header differs from the argument marked with x-mcp-header gets 400 and -32020.",
	Why:    mismatchWhy,
	Fix:    "Compare each Mcp-Param header with its argument before the tool runs.",
})

var paramHeaderRequired = (&headerCase{what: "a call that lacks the Mcp-Param header of an argument", basis: wrongParamHeader,
	send: callMirrored("a parameter", func(c *mirroredCall) []rule.Option { return []rule.Option{rule.WithoutHeader(c.header)} })}).rule(rule.Rule{
	ID: "http.param-header-required", Level: rule.Must, Severity: rule.Medium, Cite: customHeadersCite,
	Title:  "An Mcp-Param header is not required",
	Checks: "A call that has a marked argument, but not its Mcp-Param header, gets 400 and -32020.",
	Why:    mismatchWhy,
	Fix:    "Refuse the call when a marked argument is present and its header is not.",
})

var paramHeaderInvalidChars = (&headerCase{what: "a call with raw UTF-8 in an Mcp-Param header", basis: wrongParamHeader, tolerated: bare400,
	send: callMirrored("a free text parameter", func(c *mirroredCall) []rule.Option {
		if !c.set("café") {
			return nil
		}
		return []rule.Option{rule.Header(c.header, c.text())}
	})}).rule(rule.Rule{
	ID: "http.param-header-invalid-chars", Level: rule.Must, Severity: rule.Medium, Cite: customHeadersCite,
	Title:  "Raw UTF-8 in an Mcp-Param header is accepted",
	Checks: "An Mcp-Param header with bytes beyond ASCII gets 400 and -32020, or a bare 400, even if it equals the argument.",
	Why:    "Gateways decode such bytes in different ways, and may see another value than the server.",
	Fix:    "Refuse header values with characters outside visible ASCII, space and tab.",
})

var paramHeaderNotExpected = (&headerCase{what: "a call that leaves out a marked argument and its header", control: wrongParamHeader,
	send: callMirrored("a parameter", func(c *mirroredCall) []rule.Option {
		c.arguments = generate.MinimalObject(toolinfo.InputSchema(c.tool))
		for _, param := range protocol.HeaderParams(c.tool) {
			if !jsonvalue.Has(c.arguments, param.Path...) {
				return []rule.Option{}
			}
		}
		c.set(jsonvalue.Remove) // the tool may refuse that, but not with -32020
		return []rule.Option{}
	})}).rule(rule.Rule{
	ID: "http.param-header-not-expected", Level: rule.Must, Severity: rule.Medium, Cite: customHeadersCite,
	Title:  "An Mcp-Param header is demanded for an absent argument",
	Checks: "A call without a marked argument, and without its header, gets anything but -32020.",
	Why:    refusedWhy,
	Fix:    "Expect the header only when the argument is present and not null.",
})

var paramHeaderBase64 = (&headerCase{what: "a call whose Mcp-Param header is rightly in Base64", control: wrongParamHeader,
	send: callMirrored("a free text parameter", func(c *mirroredCall) []rule.Option {
		if !c.set("café") {
			return nil
		}
		return []rule.Option{rule.Header(c.header, wrapped("base64", c.text()))}
	})}).rule(rule.Rule{
	ID: "http.param-header-base64", Level: rule.Must, Severity: rule.Medium, Cite: encodingCite,
	Title:  "An Mcp-Param header in Base64 is not decoded",
	Checks: "A call with a marked argument beyond ASCII, and its header as =?base64?…?=, gets anything but -32020.",
	Why:    refusedWhy,
	Fix:    "Decode the value before comparing it with the argument.",
})

var paramHeaderNumeric = (&headerCase{what: "a call whose Mcp-Param header writes its integer with .0", control: wrongParamHeader,
	send: callMirrored("an integer parameter", func(c *mirroredCall) []rule.Option {
		if _, whole := jsonvalue.Int(c.arguments, c.path...); !whole {
			return nil
		}
		return []rule.Option{rule.Header(c.header, c.text()+".0")}
	})}).rule(rule.Rule{
	ID: "http.param-header-numeric", Level: rule.Should, Severity: rule.Low, Cite: validationCite,
	Title:  "An integer Mcp-Param header is compared as text",
	Checks: "A header of 42.0 matches the argument 42.",
	Why:    "Clients whose numbers are all floats are refused.",
	Fix:    "Parse the header as a number, and compare the two values.",
})
