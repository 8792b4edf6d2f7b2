// Package survival holds the rules on crashes, hangs and the use of memory.
package survival

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.OwnClient, slices.Concat(usageRules, survivalRules, []*rule.Rule{slowCall}))
