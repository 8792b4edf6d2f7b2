package compare

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
)

// Only returns a generator that plays no other trials, which keeps a test short.
func Only(kinds ...marks.Kind) extend.Generator {
	return generator(nil, func(kind marks.Kind) bool { return slices.Contains(kinds, kind) })
}
