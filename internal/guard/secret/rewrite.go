package secret

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// rewrite replaces secrets in a text. In JSON it reads each string, so that no way of escaping
// hides a secret, and no replacement breaks the syntax.
func rewrite(text string, replacer *strings.Replacer) string {
	replaced, start := replacer.Replace(text), strings.TrimLeft(text, " \t\r\n")
	clean := replaced == text && !strings.Contains(text, `\`)
	structured := strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
	if clean || !structured || !json.Valid([]byte(text)) {
		return replaced
	}
	var out strings.Builder
	for text != "" {
		end := 1
		switch c := text[0]; {
		case c == '"':
			for ; text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			end++
			out.WriteString(rewriteString(text[:end], strings.HasPrefix(text[end:], ":"), replacer))
		case c == '-' || c >= '0' && c <= '9':
			end = len(text) - len(strings.TrimLeft(text, "+-.0123456789eE"))
			if number := text[:end]; replacer.Replace(number) == number {
				out.WriteString(number)
			} else {
				out.WriteByte('0')
			}
		default:
			out.WriteByte(c)
		}
		text = text[end:]
	}
	return out.String()
}

func rewriteString(literal string, isKey bool, replacer *strings.Replacer) string {
	content := literal[1 : len(literal)-1]
	if strings.Contains(content, `\`) {
		_ = json.Unmarshal([]byte(literal), &content) // the whole text is valid
	}
	// A password that is a plain word, such as "target", must not take a format's key with it.
	const longestKey = 16
	if isKey && len(content) <= longestKey && strings.Trim(strings.ToLower(content), "abcdefghijklmnopqrstuvwxyz") == "" {
		return literal
	}
	if replaced := rewrite(content, replacer); replaced != content {
		return jsonvalue.Text(replaced)
	}
	return literal
}

const placeholderStart = "‹secret-"

// placeholder tells the few secrets of a run apart, by a tag too short to confirm a guess.
func placeholder(spelling string) string {
	sum := sha256.Sum256([]byte(spelling))
	return fmt.Sprintf("%s%x›", placeholderStart, sum[:2])
}

// Conceal replaces the secrets in a frame with placeholders, which Reveal fills again in a run
// that has the same secrets.
func (s *Set) Conceal(frame []byte) []byte {
	if !s.Within(string(frame)) {
		return frame
	}
	var pairs []string
	for _, spelling := range s.Values() {
		pairs = append(pairs, spelling, placeholder(spelling))
	}
	return []byte(rewrite(string(frame), strings.NewReplacer(pairs...)))
}

// Reveal undoes Conceal.
func (s *Set) Reveal(frame []byte) []byte {
	if !bytes.Contains(frame, []byte(placeholderStart)) {
		return frame
	}
	var pairs []string
	for _, spelling := range s.Values() {
		pairs = append(pairs, placeholder(spelling), spelling)
	}
	return []byte(rewrite(string(frame), strings.NewReplacer(pairs...)))
}

// RevealAll is Reveal for each of some names.
func (s *Set) RevealAll(names []string) (revealed []string) {
	for _, name := range names {
		revealed = append(revealed, string(s.Reveal([]byte(name))))
	}
	return revealed
}
