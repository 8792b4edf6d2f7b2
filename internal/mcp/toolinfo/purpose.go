package toolinfo

import (
	"regexp"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var (
	humps       = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	readingName = regexp.MustCompile(`^(get|list|read|search|find|lookup|look up|show|describe|count|view)\b`)
	writingName = regexp.MustCompile(`\b(and|or|then|replace|delete|remove|update|set)\b`)
)

// Words spells an identifier or a text as lower-case words.
func Words(text string) string {
	return strings.ToLower(strings.NewReplacer("_", " ", "-", " ").Replace(humps.ReplaceAllString(text, "$1 $2")))
}

// OnlyReads says whether a tool changes nothing: by its hints, or by its name if it gives none.
func OnlyReads(tool scenario.Object) bool {
	if hint, given := jsonvalue.Get(tool, "annotations", "readOnlyHint").(bool); given {
		return hint
	}
	name := Words(Name(tool))
	return !jsonvalue.True(tool, "annotations", "destructiveHint") && readingName.MatchString(name) && !writingName.MatchString(name)
}
