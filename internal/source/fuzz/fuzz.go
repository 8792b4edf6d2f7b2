// Package fuzz holds the built-in generators of cases.
package fuzz

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/rules/inject"
)

// Generators returns the built-in generators. Their fixed cases are played in this order.
func Generators() []extend.Generator {
	return []extend.Generator{toolCalls(Selection{}), resourcesAndPrompts, messages(Selection{}), inject.Generator, envelopes, wireFaults}
}
