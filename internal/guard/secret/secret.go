// Package secret keeps credentials out of everything that Shakedown prints or stores.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Mask replaces a secret.
const Mask = "[redacted]"

// minLength keeps values such as "1" or "true" from blanking unrelated text.
const minLength = 6

// Set holds the secrets of a run. It is safe for concurrent use, and nil is an empty set.
type Set struct {
	mu       sync.RWMutex
	values   []string
	replacer *strings.Replacer
}

// Add registers a secret, in the spellings in which a server might echo it.
func (s *Set) Add(value string) {
	if s == nil || len(value) < minLength {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	values := slices.Concat(s.values, spellings(value))
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	s.values = slices.Compact(values)
	var pairs []string
	for _, spelling := range s.values {
		pairs = append(pairs, spelling, Mask)
	}
	s.replacer = strings.NewReplacer(pairs...)
}

func spellings(value string) []string {
	quoted := jsonvalue.Text(value)
	all := []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value)}
	for _, spelling := range all { // media types and host names are read in lower case
		all = append(all, strings.ToLower(spelling))
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		all = append(all, encoding.EncodeToString([]byte(value)))
		// Inside a longer text, the secret's encoding depends on where in a group of three bytes it begins.
		for skip := range 3 {
			if inner := value[skip:]; len(inner) >= 9 {
				all = append(all, encoding.EncodeToString([]byte(inner[:len(inner)/3*3])))
			}
		}
	}
	return all
}

// Values returns every registered spelling. The slice must not be changed.
func (s *Set) Values() []string {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.values
}

// Redact masks every secret in a text. A text that is a JSON object or array stays one.
func (s *Set) Redact(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	replacer := s.replacer
	s.mu.RUnlock()
	if replacer == nil {
		return text
	}
	return rewrite(text, replacer)
}

// minStump is the shortest start of a secret that is worth masking.
const minStump = 8

// RedactCut is Redact for prose that quotes clipped text. It also masks the start of a secret
// that an ellipsis or a closing quote cuts short.
func (s *Set) RedactCut(text string) string {
	text = s.Redact(text)
	for _, spelling := range s.Values() {
		for from := 0; len(spelling) > minStump; {
			at := strings.Index(text[from:], spelling[:minStump])
			if at < 0 {
				break
			}
			at += from
			end := at + minStump
			for end < len(text) && end-at < len(spelling) && text[end] == spelling[end-at] {
				end++
			}
			from = at + 1
			if strings.HasPrefix(text[end:], "…") || strings.HasPrefix(text[end:], `"`) {
				text, from = text[:at]+Mask+text[end:], at+len(Mask)
			}
		}
	}
	return text
}

// Within says whether a text holds a secret.
func (s *Set) Within(text string) bool { return s.Redact(text) != text }

// Scrub replaces a value that holds a secret with a redacted copy, and says whether it did.
// Fields that JSON leaves out are lost.
func Scrub[T any](s *Set, value *T) bool {
	if len(s.Values()) == 0 {
		return false
	}
	data, err := json.Marshal(value)
	redacted := s.Redact(string(data))
	if err != nil || redacted == string(data) {
		return false
	}
	var clean T
	decoder := json.NewDecoder(strings.NewReader(redacted))
	decoder.UseNumber()
	_ = decoder.Decode(&clean) // whatever is left out is safe
	*value = clean
	return true
}
