package protocol

import (
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
)

var uriPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:(?:[A-Za-z0-9\-._~:/?#\[\]@!$&'()*+,;=]|%[0-9A-Fa-f]{2})*$`)
})

var templatePattern = sync.OnceValue(func() *regexp.Regexp {
	const variable = `(?:\w|%[0-9A-Fa-f]{2})(?:[\w.]|%[0-9A-Fa-f]{2})*(?::[1-9]\d{0,3}|\*)?`
	return regexp.MustCompile(`^(?:[^{}\x00-\x20]|\{[+#./;?&]?` + variable + `(?:,` + variable + `)*\})*$`)
})

// ValidURI says whether text is an absolute URI in the characters of RFC 3986.
func ValidURI(text string) bool { return uriPattern().MatchString(text) }

// ValidBase64 accepts the standard alphabet, with or without padding.
func ValidBase64(text string) bool {
	_, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	return err == nil
}

func formatFlaw(format, text string) string {
	switch {
	case format == TopicBase64 && !ValidBase64(text):
		return "is not Base64"
	case format == TopicURI && !ValidURI(text):
		return "is not a URI"
	case format == TopicURITemplate && !templatePattern().MatchString(text):
		return "is not an RFC 6570 template"
	}
	return ""
}
