package secret

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	secretName  = pattern(`(?i)token|secret|passw|credential|auth|cookie|session|private|signature|key|dsn|(^|[_-])(pat|pass)($|[_-])`)
	secretValue = pattern(`^(sk|pk|rk)[-_]\w|^gh[pousr]_|^github_pat_|^xox[abpr]-|^AKIA|^eyJ[\w-]+\.`)
	// secretOption is stricter than secretName, since a reproducer cannot start a server whose arguments are masked.
	secretOption = pattern(`(?i)(token|secret|password|passwd|passphrase|credentials?|apikey|bearer|signature|authorization)$|(^|[_.-])(key|pat|pass|pwd|sig|auth)$`)
)

// AddVariable registers an environment variable's value if its name or its form suggests a secret.
func (s *Set) AddVariable(name, value string) {
	s.AddURL(value)
	if secretName().MatchString(name) && !strings.HasPrefix(value, "/") || secretValue().MatchString(value) {
		s.Add(value)
	}
}

// AddHeader registers a header's value, and the credential after its scheme, if it looks like one.
func (s *Set) AddHeader(name, value string) {
	if !secretName().MatchString(name) && !secretValue().MatchString(value) {
		return
	}
	if _, credential, hasScheme := strings.Cut(value, " "); hasScheme && (strings.HasSuffix(strings.ToLower(name), "authorization") || strings.HasPrefix(value, "Bearer ")) {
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
		if s.Add(password); !hasPassword && strings.HasPrefix(address.Scheme, "http") {
			s.Add(address.User.Username())
		}
		// It may be escaped otherwise than we would.
		_, written, _ := strings.Cut(text, "://")
		_, written, _ = strings.Cut(written[:max(0, strings.LastIndex(written, "@"+address.Host))], ":")
		s.Add(written)
	}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, written, _ := strings.Cut(pair, "=")
		if value, _ := url.QueryUnescape(written); secretName().MatchString(name) || secretOption().MatchString(name) || secretValue().MatchString(value) {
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
			if name, value = "", word; i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.HasPrefix(word, "-") {
				name = words[i-1]
			}
		}
		s.AddURL(value)
		if header, content, isHeader := strings.Cut(value, ":"); isHeader && secretOption().MatchString(header) {
			s.AddHeader(header, strings.TrimSpace(content))
		}
		if secretOption().MatchString(name) || secretValue().MatchString(value) {
			if _, err := os.Stat(value); err != nil { // the name of a key's file is no secret
				s.Add(value)
			}
		} else if inner := strings.Fields(strings.NewReplacer(`"`, "", `'`, "").Replace(word)); len(inner) > 1 {
			s.AddArguments(inner) // a script, as after sh -c
		}
	}
}
