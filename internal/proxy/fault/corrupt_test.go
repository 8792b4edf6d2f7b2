package fault

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// corrupted returns the result that the client gets for a true one, which is nil if the fault passes.
func corrupted(t *testing.T, document map[string]any, result map[string]any, seed uint64) (map[string]any, *Effect) {
	injection := &Injection{Fault: mustParse(t, "corrupt")[0], random: seeded(seed)}
	effect := injection.Apply(Response{Request: jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`)),
		Reply: jsonrpc.Parse(jsonvalue.Encode(map[string]any{"jsonrpc": "2.0", "id": 1, "result": result})), Tool: map[string]any{"outputSchema": document}})
	if effect == nil {
		return nil, nil
	}
	return jsonrpc.Parse(effect.Frames[0]).Result(), effect
}

// checkCorruption is the property. Two different valid values are the witness that the schema allows a second.
func checkCorruption(t *testing.T, document map[string]any, options schema.Options, values []any, seed uint64) (checked int) {
	t.Helper()
	validator, err := schema.Compile(document, options)
	if err != nil {
		return 0
	}
	values = slices.DeleteFunc(values, func(value any) bool { return !validator.Accepts(value) })
	for _, value := range values {
		result, _ := corrupted(t, document, map[string]any{"structuredContent": value}, seed)
		switch wrong := result["structuredContent"]; {
		case result != nil && (jsonvalue.Equal(wrong, value) || !validator.Accepts(wrong)):
			t.Errorf("%s became %s under %s", jsonvalue.Text(value), jsonvalue.Text(wrong), jsonvalue.Text(document))
		case result == nil && slices.ContainsFunc(values, func(other any) bool { return !jsonvalue.Equal(other, value) }):
			t.Errorf("%s was left as it is under %s", jsonvalue.Text(value), jsonvalue.Text(document))
		}
	}
	return len(values)
}

var leafSchemas = jsonvalue.Array(jsonvalue.MustParse(`[
	{"type":"string"}, {"type":"string","minLength":3,"maxLength":3}, {"type":"string","maxLength":0}, {"type":"string","pattern":"^[A-Z]{2}-\\d{4}$"},
	{"type":"string","pattern":"^(on|off)$"}, {"type":"string","format":"date-time"}, {"type":"string","format":"uuid"}, {"type":"string","format":"email"},
	{"type":"string","format":"ipv4"}, {"type":"string","format":"uri"}, {"type":"integer"}, {"type":"integer","minimum":4,"maximum":5},
	{"type":"integer","multipleOf":7,"minimum":1,"maximum":14}, {"type":"number","exclusiveMinimum":0,"exclusiveMaximum":0.000001},
	{"type":"number","multipleOf":0.25}, {"type":"integer","minimum":9007199254740993}, {"type":"boolean"}, {"type":"null"}, {"type":["null","integer"]},
	{"const":"fixed"}, {"const":{"a":[1]}}, {"enum":["a","b"]}, {"enum":[null,[1],{"a":1}]}, {"not":{"type":"string"}}, {"$ref":"#/$defs/node"}, {}]`))

func randomSchema(random *rand.Rand, depth int) any {
	if depth == 0 {
		return leafSchemas[random.IntN(len(leafSchemas))]
	}
	inner := func() any { return randomSchema(random, random.IntN(depth)) }
	switch random.IntN(6) {
	case 0:
		return map[string]any{"type": "array", "items": inner(), "minItems": random.IntN(2), "maxItems": 1 + random.IntN(2), "uniqueItems": random.IntN(2) == 0}
	case 1:
		return map[string]any{"type": "array", "prefixItems": []any{inner(), inner()}, "items": false}
	case 2:
		return map[string]any{[]string{"anyOf", "oneOf"}[random.IntN(2)]: []any{inner(), inner()}}
	case 3:
		return map[string]any{"type": "object", "additionalProperties": inner()}
	}
	return map[string]any{"type": "object", "properties": map[string]any{"a": inner(), "b": inner()},
		"required": []any{"a", "b"}[:random.IntN(3)], "additionalProperties": false}
}

func TestCorruptIsDifferentAndValidUnderRandomSchemas(t *testing.T) {
	if testing.Short() {
		t.Skip("a long proof without concurrency")
	}
	definitions := jsonvalue.MustParse(`{"node":{"type":"object","properties":{"next":{"$ref":"#/$defs/node"}},"additionalProperties":false}}`)
	checked := 0
	for seed := range uint64(600) {
		document := jsonvalue.Object(jsonvalue.MustParse(jsonvalue.Text(map[string]any{"type": "object", "$defs": definitions, "additionalProperties": false,
			"required": []any{"value"}, "properties": map[string]any{"value": randomSchema(seeded(seed), int(seed%4))}})))
		values := []any{generate.Concrete(generate.MinimalObject(document))}
		for n := range uint64(4) {
			values = append(values, generate.Concrete(generate.ValidObject(document, generate.NewChoices(seed, n))))
		}
		checked += checkCorruption(t, document, schema.Options{AssertFormat: true}, values, seed)
	}
	if t.Logf("%d values", checked); checked < 2500 {
		t.Error("too few values were valid")
	}
}

// The suite's schemas and values were written by other people, to be awkward.
func TestCorruptIsDifferentAndValidUnderTheSchemaSuite(t *testing.T) {
	if testing.Short() {
		t.Skip("a long proof without concurrency")
	}
	files, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "json-schema-suite"), "draft2020-12", "*.json"))
	checked := 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, group := range jsonvalue.Array(jsonvalue.MustParse(string(data))) {
			var values []any
			for _, test := range jsonvalue.Array(group, "tests") {
				values = append(values, jsonvalue.Get(test, "data"))
			}
			if document := jsonvalue.Object(group, "schema"); document != nil {
				checked += checkCorruption(t, document, schema.Options{}, values, 1)
			}
		}
	}
	if t.Logf("%d values", checked); checked < 500 {
		t.Error("too few values were valid")
	}
}

func TestCorruptKeepsTextAndStructureInAgreement(t *testing.T) {
	document := jsonvalue.Object(jsonvalue.MustParse(`{"properties":{"count":{"type":"integer"},"ok":{"type":"boolean"}}}`))
	result, effect := corrupted(t, document, jsonvalue.Object(jsonvalue.MustParse(
		`{"content":[{"type":"text","text":"{\"count\": 4, \"ok\": true}"}],"structuredContent":{"count":4,"ok":true}}`)), 1)
	if text := jsonvalue.String(result, "content", "0", "text"); text != jsonvalue.Text(result["structuredContent"]) {
		t.Errorf("the text gives the fault away: %v", result)
	}
	// A client could come by false in any way, so only the number can convict it.
	if len(effect.Planted) != 1 || effect.Planted[0] != jsonvalue.Get(result, "structuredContent", "count") {
		t.Errorf("planted %v in %v", effect.Planted, result)
	}
}
