package triage

import (
	"regexp"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/judge"
)

var words = regexp.MustCompile(`[\pL\pN]+|[^\pL\pN]`)

// maskDifferences blanks the words in which two showings of one defect differ, such as ids and times.
func maskDifferences(a, b string) string {
	if a == b {
		return a
	}
	split := func(text string) []string { return words.FindAllString(text[:min(len(text), 4*judge.MaxEvidence)], -1) }
	x, y := split(a), split(b)
	for i := range x {
		if i >= len(y) || x[i] != y[i] && len(x) != len(y) {
			return strings.Join(x[:i], "") + "…"
		}
		if x[i] != y[i] {
			x[i] = "…"
		}
	}
	return strings.Join(x, "")
}
