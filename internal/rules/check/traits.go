package check

import "github.com/mcp-shakedown/shakedown/rule"

// WithTraits gives each of the rules these traits, besides its own.
func WithTraits(traits rule.Trait, rules []*rule.Rule) []*rule.Rule {
	for _, r := range rules {
		r.Traits |= traits
	}
	return rules
}
