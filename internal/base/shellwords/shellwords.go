// Package shellwords splits a command line into words and fills in variables, without running a shell,
// and quotes words for one.
package shellwords

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Split honours quotes as a POSIX shell does, and expands nothing. A backslash escapes only a space, a
// quote or a line break, so that Windows paths survive. What only a shell could do is an error.
func Split(line string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	inWord, runes := false, []rune(line+" ")
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && i+2 < len(runes) && escapes(quote, runes[i+1]):
			i++
			if runes[i] != '\n' {
				word.WriteRune(runes[i])
				inWord = true
			}
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '\'' || r == '"':
			quote, inWord = r, true
		case unicode.IsSpace(r):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		case strings.ContainsRune("|&;<>", r) && !inWord:
			return nil, fmt.Errorf("%q means something only to a shell, and none is used; quote it, or write sh -c '...'", string(r))
		default:
			word.WriteRune(r)
			inWord = true
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return words, nil
}

func escapes(quote, next rune) bool {
	if quote == 0 {
		return strings.ContainsRune(" '\"\n", next)
	}
	return quote == '"' && next == '"'
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote quotes a word so that a command we print is safe to paste.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
