// Package auth holds the rules on a protected server, its metadata and its authorization server.
package auth

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.BeforeLogin|rule.Security|rule.OwnClient,
	slices.Concat(providerRules, resourceRules, tokenRules))
