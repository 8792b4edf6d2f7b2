package upstream

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func TestADocstringExcusesOnlyTheArgumentThatItSpeaksOf(t *testing.T) {
	tool := jsonvalue.Object(jsonvalue.MustParse(`{
		"description": "Finds shops.\nArgs:\n  city: where to look\n  zip_code: only for chains",
		"inputSchema": {"properties": {"city": {}, "zip_code": {}}}}`))
	for name, want := range map[string]bool{"city": true, "zip_code": false} {
		if MustCount(tool, name) != want {
			t.Errorf("MustCount(%s) is not %v", name, want)
		}
	}
}
