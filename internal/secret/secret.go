// Package secret keeps credentials out of everything that Shakedown prints or stores.
package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
)

// Mask replaces a secret.
const Mask = "[redacted]"

// minLength keeps values such as "1" or "true" from blanking unrelated text.
const minLength = 6

var (
	secretName  = regexp.MustCompile(`(?i)token|secret|passw|credential|auth|cookie|session|private|signature|key|dsn|(^|[_-])(pat|pass)($|[_-])`)
	secretValue = regexp.MustCompile(`^(sk|pk|rk)[-_]\w|^gh[pousr]_|^github_pat_|^xox[abpr]-|^AKIA|^eyJ[\w-]+\.`)
)

// Set holds the secrets of a run. It is safe for concurrent use, and nil is an empty set.
type Set struct {
	mu       sync.RWMutex
	values   []string
	replacer *strings.Replacer
}

// Add registers a secret, in the spellings in which a server might echo it.
func (s *Set) Add(value string) {
	if len(value) < minLength {
		return
	}
	quoted := jsonvalue.Text(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	values := append(slices.Clone(s.values), value, quoted[1:len(quoted)-1], url.QueryEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)))
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	s.values = slices.Compact(values)
	var pairs []string
	for _, spelling := range s.values {
		pairs = append(pairs, spelling, Mask)
	}
	s.replacer = strings.NewReplacer(pairs...)
}

// AddVariable registers an environment variable's value if its name or its form suggests a secret.
func (s *Set) AddVariable(name, value string) {
	if address, err := url.Parse(value); err == nil && address.User != nil {
		password, _ := address.User.Password()
		s.Add(password)
	}
	if secretName.MatchString(name) && !strings.HasPrefix(value, "/") || secretValue.MatchString(value) {
		s.Add(value)
	}
}

// AddHeader registers a header's value, and the credential after its scheme, if it looks like one.
func (s *Set) AddHeader(name, value string) {
	if !secretName.MatchString(name) && !secretValue.MatchString(value) {
		return
	}
	if _, credential, hasScheme := strings.Cut(value, " "); hasScheme && strings.HasSuffix(strings.ToLower(name), "authorization") {
		value = credential
	}
	s.Add(value)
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

// Redact masks every secret in a text.
func (s *Set) Redact(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.replacer == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// Within says whether a text holds a secret.
func (s *Set) Within(text string) bool { return s.Redact(text) != text }
