package toolinfo

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// PromptSchema words a prompt's arguments as a tool would: as a JSON Schema.
func PromptSchema(prompt scenario.Object) scenario.Object {
	properties, required := scenario.Object{}, []any{}
	for _, argument := range jsonvalue.Array(prompt, "arguments") {
		name := jsonvalue.String(argument, "name")
		properties[name] = scenario.Object{"type": "string", "description": jsonvalue.String(argument, "description")}
		if jsonvalue.True(argument, "required") {
			required = append(required, name)
		}
	}
	return scenario.Object{"type": "object", "properties": properties, "required": required, "additionalProperties": scenario.Object{"type": "string"}}
}
