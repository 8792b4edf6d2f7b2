package lab

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
)

// tool is one of the lab's tools. Its run function gets arguments that fit its input schema.
type tool struct {
	name, description string
	input, output     object
	// annotations default to those of a read-only tool; extra holds any other members of the definition.
	annotations, extra object
	// waits is true if run can block, for the client or for time.
	waits bool
	// task is true if the tool runs only as a task, in the revisions that have them.
	task bool
	run  func(c *Call, arguments object) (object, *failure)
}

// schemaOf reads a schema that is written out as JSON.
func schemaOf(literal string) object { return jsonvalue.Object(jsonvalue.MustParse(literal)) }

func (s *Server) tool(name string) *tool {
	if at := slices.IndexFunc(s.tools, func(t *tool) bool { return t.name == name }); at >= 0 {
		return s.tools[at]
	}
	return nil
}

func (t *tool) definition(revision string) object {
	definition := object{"name": t.name, "description": t.description, "inputSchema": t.input, "annotations": t.annotations}
	if t.annotations == nil {
		definition["annotations"] = object{"readOnlyHint": true}
	}
	if t.output != nil && revision >= protocol.Jun2025 {
		definition["outputSchema"] = t.output
	}
	if t.task && revision == protocol.Nov2025 {
		definition["execution"] = object{"taskSupport": "required"}
	}
	for key, value := range t.extra {
		definition[key] = value
	}
	return definition
}

func listTools(c *Call) (object, *failure) {
	var definitions []any
	for _, t := range c.Server.tools {
		definitions = append(definitions, t.definition(c.Revision))
	}
	return page(c, protocol.Tools, definitions)
}

func callTool(c *Call) (object, *failure) {
	t := c.Server.tool(c.Message.Text("params", "name"))
	if t == nil {
		return nil, invalidParams("Unknown tool")
	}
	arguments := toolinfo.Arguments(c.Message)
	if compiled, err := schema.Cached(t.input, schema.Options{}); err == nil && !compiled.Accepts(arguments) {
		return toolError("The arguments do not fit the tool's schema."), nil
	}
	return c.runTool(t, jsonvalue.Object(arguments))
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func textResult(text string) object { return object{"content": []any{textBlock(text)}} }

func toolError(text string) object { return object{"content": []any{textBlock(text)}, "isError": true} }

func structuredResult(c *Call, output object) object {
	result := textResult(jsonvalue.Text(output))
	if c.Revision >= protocol.Jun2025 {
		result["structuredContent"] = output
	}
	return result
}
