package signs

import (
	"slices"
	"strings"
)

var (
	complaint = pattern(`error|requir|missing|invalid|must |cannot|can't|unable|fail|provide|specify|expected|unknown|unsupported|` +
		`not (found|a |an |valid|supported|allowed)|no such|wrong|one of`)
	wholeWord  = pattern(`[\w-]+`)
	aboutInput = pattern(`valid|requir|missing|must |expected|argument|param|input|schema|specify|please provide|one of`)
)

// longestRefusal is the length up to which a text is searched for what it says of a call.
const longestRefusal = 2000

// Complaints returns the words of a text with which a server may be refusing something.
func Complaints(text string) []string { return complaint().FindAllString(opening(text), -1) }

// BlamesInput says whether a text complains of a call's arguments, or of the one with this name.
func BlamesInput(text, argument string) bool {
	text = opening(text)
	words := wholeWord().FindAllString(text, -1)
	namesIt := slices.Contains(words, strings.ToLower(argument))
	return aboutInput().MatchString(text) || namesIt && complaint().MatchString(text)
}

func opening(text string) string { return strings.ToLower(text[:min(len(text), longestRefusal)]) }
