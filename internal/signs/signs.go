// Package signs holds the guesses that Shakedown makes from text: which names stand for secrets, and
// what the wording of an error means. A guess can be wrong, so each says what it is good for.
package signs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// pattern compiles on first use, so that start-up pays for none of them.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func endsInAny(text string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}
