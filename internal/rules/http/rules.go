// Package http holds the rules on the Streamable HTTP transport, and on the older HTTP+SSE.
package http

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.OwnClient, slices.Concat(
	accessRules, headerRules, messageRules, paramRules, resumingRules, sessionRules,
	statusRules, originRules, bindingRules, streamRules, sseRules,
))
