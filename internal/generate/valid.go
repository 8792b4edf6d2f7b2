package generate

import (
	"encoding/json"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/schema"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxNodes = 2000

// MinimalObject returns the simplest object for a schema: required members only.
func MinimalObject(document map[string]any) map[string]any { return ValidObject(document, Replay(nil)) }

// ValidObject aims at an object that the schema accepts. A validator has the last word.
func ValidObject(document map[string]any, c Chooser) map[string]any {
	g := builder{root: document, c: c}
	if members := jsonvalue.Object(g.value(document)); members != nil {
		return members
	}
	return map[string]any{}
}

type builder struct {
	root  any
	c     Chooser
	nodes int
}

func (g *builder) value(node any) any {
	s := jsonvalue.Object(node)
	if g.nodes++; g.nodes > maxNodes {
		return nil
	}
	if ref, ok := s["$ref"].(string); ok {
		return g.value(schema.Resolve(g.root, ref))
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		if branches := jsonvalue.Array(s, keyword); len(branches) > 0 {
			merged := maps.Clone(s)
			delete(merged, keyword)
			maps.Copy(merged, jsonvalue.Object(Pick(g.c, branches)))
			return g.value(merged)
		}
	}
	if value, ok := s["const"]; ok {
		return value
	}
	if values := jsonvalue.Array(s, "enum"); len(values) > 0 {
		return Pick(g.c, values)
	}
	typeName := s["type"]
	if names := jsonvalue.Array(typeName); len(names) > 0 {
		typeName = Pick(g.c, names)
	}
	switch {
	case typeName == "object" || s["properties"] != nil:
		return g.object(s)
	case typeName == "array":
		least, _ := jsonvalue.Int(s, "minItems")
		items := []any{}
		for range min(least, maxNodes) + g.c.Intn(3) {
			items = append(items, g.value(s["items"]))
		}
		return items
	case typeName == "integer" || typeName == "number":
		least, _ := jsonvalue.Float(s, "minimum")
		most, bounded := jsonvalue.Float(s, "maximum")
		number := math.Ceil(least) + float64(g.c.Intn(4))
		if bounded {
			number = min(number, most)
		}
		return json.Number(strconv.FormatFloat(max(-1e300, min(number, 1e300)), 'f', -1, 64))
	case typeName == "boolean":
		return g.c.Intn(2) == 1
	case typeName == "null":
		return nil
	}
	return g.text(s)
}

func (g *builder) object(s map[string]any) any {
	members, properties := map[string]any{}, jsonvalue.Object(s, "properties")
	for _, name := range jsonvalue.Array(s, "required") {
		members[jsonvalue.String(name)] = g.value(properties[jsonvalue.String(name)])
	}
	for _, name := range jsonvalue.Keys(properties) {
		if _, required := members[name]; !required && g.c.Intn(2) == 1 {
			members[name] = g.value(properties[name])
		}
	}
	return members
}

var formatted = map[string]string{
	"uri":       "http://" + scenario.Placeholder(scenario.VarListener) + "/",
	"email":     "user@example.invalid",
	"date":      "2024-02-29",
	"date-time": "2024-02-29T12:00:00Z",
	"uuid":      "123e4567-e89b-42d3-a456-426614174000",
}

func (g *builder) text(s map[string]any) string {
	if text, ok := formatted[jsonvalue.String(s, "format")]; ok {
		return text
	}
	text := Pick(g.c, []string{"a", "test", "hello world", "", "Zoë", "0"})
	least, _ := jsonvalue.Int(s, "minLength")
	return text + strings.Repeat("a", max(0, min(least, 1<<16)-len([]rune(text))))
}
