package generate

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func TestATextOfJSONHoldsJSON(t *testing.T) {
	for description, want := range map[string]string{
		`JSON array of issues, each with a key (e.g., 'PROJ'). Example: [{"key": "PROJ"}]`: `[{"key": "PROJ"}]`,
		`JSON string of the fields, such as 'summary'`:                                     `{"alpha":0}`,
		`A JSON array of the paths`:                                                        `["alpha"]`,
	} {
		schema := For(map[string]any{"type": "object", "required": []any{"a"},
			"properties": map[string]any{"a": map[string]any{"type": "string", "description": description}}})
		if got := jsonvalue.String(schema.Minimal(), "a"); got != want {
			t.Errorf("%s: got %s", description, got)
		}
	}
}

func TestAPathThatIsSaidToBeAbsoluteIs(t *testing.T) {
	got := For(jsonvalue.Object(jsonvalue.MustParse(`{"type":"object","required":["fileAbsolutePath","file"],
		"properties":{"fileAbsolutePath":{"type":"string"},"file":{"type":"string"}}}`))).Minimal()
	for name, want := range map[string]bool{"fileAbsolutePath": true, "file": false} {
		if strings.HasPrefix(jsonvalue.String(got, name), scratch) != want {
			t.Errorf("%s is %s", name, jsonvalue.String(got, name))
		}
	}
}
