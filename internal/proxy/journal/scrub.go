package journal

import (
	"encoding/json"
	"net/url"
	"os"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// maxLearned bounds the credentials that are remembered from the traffic, to mask their echoes.
const maxLearned = 256

// scrubber masks the known secrets, and whatever travels under a credential's name.
type scrubber struct {
	secrets *secret.Set
	learned int
}

// value returns a masked copy. It works on values, since a secret may be escaped in the text of a frame.
func (s *scrubber) value(value any) any {
	s.learn(value)
	return s.mask(value)
}

func (s *scrubber) learn(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			s.learn(item)
		}
	case map[string]any:
		for key, member := range v {
			s.learn(member)
			text, isText := member.(string)
			fits := isText && s.learned < maxLearned && len(text) <= 4*maxText
			if fits && signs.SecretMember(key) && s.secrets.Redact(text) != secret.Mask {
				s.learned++
				s.secrets.Add(text)
			}
		}
	}
}

func (s *scrubber) mask(value any) any {
	switch v := value.(type) {
	case string:
		return s.secrets.Redact(v)
	case json.Number:
		if s.secrets.Within(string(v)) {
			return secret.Mask
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = s.mask(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for key, member := range v {
			if _, isText := member.(string); isText && signs.SecretMember(key) {
				member = secret.Mask
			}
			members[s.secrets.Redact(key)] = s.mask(member)
		}
		return members
	}
	return value
}

// RegisterSecrets adds those that a wrapped server may be given: in this environment, as the value
// of one of its options, or in its URL's query.
func RegisterSecrets(secrets *secret.Set, server target.Spec) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		secrets.AddVariable(name, value)
	}
	option := ""
	for _, word := range server.Command {
		if name, value, assigned := strings.Cut(word, "="); assigned {
			secrets.AddVariable(name, value)
		} else if name, value, isHeader := strings.Cut(word, ": "); isHeader {
			secrets.AddHeader(name, value)
		}
		if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			option = word
		} else {
			secrets.AddVariable(option, word)
			option = ""
		}
	}
	for _, word := range append([]string{server.URL}, server.Command...) {
		if address, err := url.Parse(word); err == nil {
			for name, values := range address.Query() {
				secrets.AddVariable(name, values[0])
			}
		}
	}
}
