package schema

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/message"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// withinLimits bounds the size of a schema with its references written out, cycles counted once.
func withinLimits(document any) error {
	if hasEnormousNumber(document) {
		return fmt.Errorf("%w: it holds an enormous number", ErrUndecided)
	}
	if expansion(document, document, map[string]int{}) > limit.SchemaSteps.Get() {
		return fmt.Errorf("%w: it is %s", ErrUndecided, limit.SchemaSteps.Reached())
	}
	return nil
}

func expansion(root, node any, sizes map[string]int) int {
	size := 1
	switch v := node.(type) {
	case []any:
		for _, item := range v {
			size += expansion(root, item, sizes)
		}
	case map[string]any:
		for _, key := range jsonvalue.Keys(v) {
			size += expansion(root, v[key], sizes)
		}
		if ref, ok := v["$ref"].(string); ok {
			if _, known := sizes[ref]; !known {
				sizes[ref] = 0
				sizes[ref] = expansion(root, Resolve(root, ref), sizes)
			}
			size += sizes[ref]
		}
	}
	return min(size, limit.SchemaSteps.Get()+1)
}

// Resolve returns the schema that a local JSON-pointer reference names, or nil.
func Resolve(root any, ref string) any {
	fragment, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(fragment)
	anchor := pointer != "" && pointer[0] != '/'
	if !local || err != nil || anchor {
		return nil
	}
	return jsonvalue.Get(root, jsonvalue.Path(pointer)...)
}

// describe words one failure the same way every time.
func describe(e *jsonschema.ValidationError, printer *message.Printer) string {
	if extra, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
		slices.Sort(extra.Properties)
	}
	return e.ErrorKind.LocalizedString(printer)
}
