package textfile

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed is the most choices that an error lists when none is close.
const maxListed = 16

// Unknown words the error for a name that is not among the known ones, as in
// `unknown key "alowTools"; did you mean "allowTools"?`.
func Unknown(noun, name string, known []string) error {
	if near := Suggest(name, known); near != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q?", noun, name, near)
	}
	if len(known) > 0 && len(known) <= maxListed {
		return fmt.Errorf("unknown %s %q; use %s", noun, name, strings.Join(known, ", "))
	}
	return fmt.Errorf("unknown %s %q", noun, name)
}

// Suggest returns the known name that a misspelt one probably means, or "". Case, dashes and
// underscores make no difference.
func Suggest(name string, known []string) string {
	best, typed := "", bare(name)
	limit := min(3, max(1, len(typed)/3)) + 1
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if distance := editDistance(typed, bare(candidate)); distance < limit {
			best, limit = candidate, distance
		}
	}
	return best
}

func bare(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return strings.ContainsRune("-_ ", r) })
}

// editDistance counts a swap of two neighbours as one edit.
func editDistance(a, b []rune) int {
	var older, previous []int
	for i := 0; i <= len(a); i++ {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			case min(i, j) > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], previous[j], row[j-1])
			default:
				row[j] = 1 + min(previous[j-1], previous[j], row[j-1])
			}
		}
		older, previous = previous, row
	}
	return previous[len(b)]
}
