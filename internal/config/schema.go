package config

import "github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"

// SchemaFile is the name of the published JSON Schema.
const SchemaFile = "shakedown.schema.json"

type object = map[string]any

func typed(types ...string) object {
	if len(types) == 1 {
		return object{"type": types[0]}
	}
	return object{"type": types}
}

func listOf(item any) object     { return object{"type": "array", "items": item} }
func mapOf(value any) object     { return object{"type": "object", "additionalProperties": value} }
func either(forms ...any) object { return object{"anyOf": forms} }
func closed(members object) object {
	return object{"type": "object", "properties": members, "additionalProperties": false}
}

// Schema is the JSON Schema of a config file.
func Schema(keys []Key) ([]byte, error) {
	properties := object{"$schema": typed("string"), "formatVersion": object{"const": 1}}
	for _, key := range keys {
		if key.hidden {
			continue
		}
		schema := key.schema()
		schema["description"] = key.Help
		if key.Flag != "" {
			schema["description"] = "--" + key.Flag + ": " + key.Help
		}
		properties[key.Name] = schema
	}
	schema := closed(properties)
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Shakedown config"
	return jsonvalue.Indent(schema)
}

func (k Key) schema() object {
	switch word := typed("string"); {
	case k.choices != nil:
		return object{"enum": k.choices}
	case k.kind == boolean:
		return typed("boolean")
	case k.kind == integer:
		return object{"type": []string{"integer", "string"}, "minimum": 0, "pattern": "^[0-9]+$"}
	case k.kind == number:
		return typed("number")
	case k.kind == duration:
		return object{"type": []string{"number", "string"}, "exclusiveMinimum": 0}
	case k.kind == list:
		return either(listOf(word), word)
	case k.kind == pairs || k.kind == headers:
		return either(mapOf(typed("string", "number", "boolean", "null")), listOf(word))
	case k.kind == structured:
		return structuredSchema(k.Name)
	}
	return typed("string")
}

func structuredSchema(name string) object {
	words := listOf(typed("string", "number", "boolean"))
	weight := object{"type": "integer", "minimum": 0}
	severities := mapOf(object{"enum": []any{"high", "medium", "low", "info", "off", false}})
	picked := closed(object{"name": typed("string"), "enabled": typed("boolean"), "weight": weight, "options": typed("object"), "severityOverrides": severities})
	picked["required"] = []string{"name"}
	picks := listOf(either(typed("string"), picked))
	return map[string]object{
		"command": either(typed("string"), words),
		"actors": mapOf(either(typed("string"), closed(object{"kind": typed("string"), "token_env": typed("string"),
			"headers_env": mapOf(typed("string")), "env": mapOf(typed("string")), "oauth": mapOf(typed("string")),
			"read_only": typed("boolean")}))),
		"args":       listOf(words["items"]),
		"profiles":   mapOf(object{"$ref": "#"}),
		"generators": either(mapOf(either(weight, typed("boolean"))), picks),
		"reporters":  either(picks, mapOf(typed("boolean"))),
		"oracles":    either(picks),
		"severities": mapOf(severities["additionalProperties"]),
		"examples":   mapOf(either(listOf(typed("object")), typed("object"))),
		"links":      mapOf(closed(object{"does": object{"enum": linkVerbs()}, "thing": typed("string"), "takes": mapOf(typed("string"))})),
		"upstreamAnswers": listOf(closed(object{"method": typed("string"), "url": typed("string"), "status": typed("integer"),
			"headers": mapOf(words["items"]), "body": object{}, "text": typed("string"), "delayMs": typed("integer"),
			"times": typed("integer"), "fault": object{"enum": []any{"reset", "silence", "empty", "cut", "gateway"}}})),
		"coverageFeedback": either(typed("boolean"), closed(object{"enabled": typed("boolean"), "provider": typed("string"), "batchSize": typed("integer")})),
	}[name]
}
