// Package jsonrpc holds the rules on envelopes, batches, error codes and _meta.
package jsonrpc

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.ContextFree, slices.Concat(
	batchRules, codeRules, envelopeRules, errorRules, messageRules, metaRules,
))
