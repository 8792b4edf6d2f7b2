package secret

import (
	"net/url"
	"os"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/signs"
)

// AddVariable registers an environment variable's value if its name or its form suggests a secret.
func (s *Set) AddVariable(name, value string) {
	s.AddURL(value)
	named := signs.MaybeSecret(name) && !strings.HasPrefix(value, "/")
	if named || signs.SecretValue(value) {
		s.Add(value)
	}
}

// AddHeader registers a header's value, and the credential after its scheme, if it looks like one.
func (s *Set) AddHeader(name, value string) {
	if !signs.MaybeSecret(name) && !signs.SecretValue(value) {
		return
	}
	takesScheme := strings.HasSuffix(strings.ToLower(name), "authorization") || strings.HasPrefix(value, "Bearer ")
	if _, credential, hasScheme := strings.Cut(value, " "); hasScheme && takesScheme {
		value = credential
	}
	if strings.EqualFold(name, "Cookie") {
		for cookie := range strings.SplitSeq(value, ";") {
			_, content, _ := strings.Cut(cookie, "=")
			s.Add(content)
		}
	}
	s.Add(value)
}

// AddURL registers the credentials in a URL's user info and query.
func (s *Set) AddURL(text string) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return
	}
	if address.User != nil {
		password, hasPassword := address.User.Password()
		s.Add(password)
		if !hasPassword && strings.HasPrefix(address.Scheme, "http") {
			s.Add(address.User.Username())
		}
		// It may be escaped otherwise than we would.
		_, written, _ := strings.Cut(text, "://")
		_, written, _ = strings.Cut(written[:max(0, strings.LastIndex(written, "@"+address.Host))], ":")
		s.Add(written)
	}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, written, _ := strings.Cut(pair, "=")
		value, _ := url.QueryUnescape(written)
		if signs.MaybeSecret(name) || signs.SecretOption(name) || signs.SecretValue(value) {
			s.Add(value)
			s.Add(written)
		}
	}
}

// AddArguments registers the secrets of a command line: the values of options and assignments named
// like one, header lines, URLs with credentials, and words in the form of a well-known token.
func (s *Set) AddArguments(words []string) {
	for i, word := range words {
		name, value, assigned := strings.Cut(word, "=")
		if !assigned || strings.ContainsAny(name, " /:") {
			name, value = "", word
			if i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.HasPrefix(word, "-") {
				name = words[i-1]
			}
		}
		s.AddURL(value)
		if header, content, isHeader := strings.Cut(value, ":"); isHeader && signs.SecretOption(header) {
			s.AddHeader(header, strings.TrimSpace(content))
		}
		if signs.SecretOption(name) || signs.SecretValue(value) {
			if _, err := os.Stat(value); err != nil { // the name of a key's file is no secret
				s.Add(value)
			}
		} else if inner := strings.Fields(strings.NewReplacer(`"`, "", `'`, "").Replace(word)); len(inner) > 1 {
			s.AddArguments(inner) // a script, as after sh -c
		}
	}
}
