package hosts

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Framework is what a server's schemas are written with.
type Framework string

// The frameworks. A fix under AnyFramework holds for all.
const (
	AnyFramework Framework = "any"
	Zod          Framework = "Zod"
	Pydantic     Framework = "Pydantic"
	Go           Framework = "Go"
)

var programs = map[string]Framework{"node": Zod, "npx": Zod, "tsx": Zod, "bun": Zod, "deno": Zod,
	"python": Pydantic, "uv": Pydantic, "uvx": Pydantic, "fastmcp": Pydantic, "go": Go}

// Guess tells the framework by the marks that each leaves in its schemas, or else by the server's program.
func Guess(tools []scenario.Object, command []string) Framework {
	for _, tool := range tools {
		input := toolinfo.InputSchema(tool)
		switch {
		case input["$schema"] != nil:
			return Zod
		case input["title"] != nil || jsonvalue.Has(tool, "_meta", "fastmcp") || jsonvalue.Has(tool, "_meta", "_fastmcp"):
			return Pydantic
		}
		for _, property := range jsonvalue.Object(input, "properties") {
			// Go writes any as true, and puts null first in the type of a pointer or a slice.
			if property == true || slices.Index(jsonvalue.Array(property, "type"), any("null")) == 0 {
				return Go
			}
		}
	}
	if len(command) > 0 {
		program := strings.TrimRight(strings.TrimSuffix(filepath.Base(command[0]), ".exe"), "0123456789.")
		if framework, known := programs[program]; known {
			return framework
		}
	}
	return AnyFramework
}

// Fix words the smallest fix for a framework. For an unknown one it gives each that there is.
func (p *Problem) Fix(framework Framework) string {
	if fix := p.Fixes[framework]; fix != "" && framework != AnyFramework {
		return string(framework) + ": " + fix
	}
	parts := []string{p.Fixes[AnyFramework]}
	for _, each := range []Framework{Zod, Pydantic, Go} {
		if framework == AnyFramework && p.Fixes[each] != "" {
			parts = append(parts, string(each)+": "+p.Fixes[each])
		}
	}
	return strings.Join(parts, "\n")
}
