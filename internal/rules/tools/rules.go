// Package tools holds the rules on tools' definitions and results.
package tools

import (
	"slices"
)

// Rules are all that this package has.
var Rules = slices.Concat(argumentRules, toolRules, bugRules, headerRules, schemaRules)
