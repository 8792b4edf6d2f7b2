// Package oauth is the client's side of OAuth: challenges, discovery, and requests to a provider.
package oauth

import (
	"net/http"
	"strings"
)

// Challenge is one challenge of a WWW-Authenticate header. Its scheme and parameter names are in lower case.
type Challenge struct {
	Scheme string
	Params map[string]string
}

// Param returns a parameter, or "". It accepts nil.
func (c *Challenge) Param(name string) string {
	if c == nil {
		return ""
	}
	return c.Params[name]
}

// Bearer returns a response's Bearer challenge, or nil.
func Bearer(header http.Header) *Challenge {
	for _, line := range header.Values("WWW-Authenticate") {
		for _, challenge := range ParseChallenges(line) {
			if challenge.Scheme == "bearer" {
				return &challenge
			}
		}
	}
	return nil
}

// ParseChallenges reads a header by RFC 9110, and forgives what clients forgive: missing commas,
// and URLs without quotes. Of two parameters with one name, the first counts.
func ParseChallenges(line string) (challenges []Challenge) {
	for afterComma := true; ; {
		rest := strings.TrimLeft(line, " \t,")
		if rest == "" {
			return challenges
		}
		afterComma = afterComma || strings.Contains(line[:len(line)-len(rest)], ",")
		word, rest := cutBefore(rest, " \t,=")
		assigned, isParam := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		if !isParam {
			// Any other bare word is the token68 of the scheme before it.
			if afterComma {
				challenges = append(challenges, Challenge{Scheme: strings.ToLower(word), Params: map[string]string{}})
			}
			line, afterComma = rest, false
			continue
		}
		var value string
		value, line = cutValue(strings.TrimLeft(assigned, " \t"))
		afterComma = false
		if len(challenges) > 0 && word != "" {
			params, name := challenges[len(challenges)-1].Params, strings.ToLower(word)
			if _, repeated := params[name]; !repeated {
				params[name] = value
			}
		}
	}
}

func cutBefore(text, stops string) (before, rest string) {
	if at := strings.IndexAny(text, stops); at >= 0 {
		return text[:at], text[at:]
	}
	return text, ""
}

func cutValue(text string) (value, rest string) {
	if !strings.HasPrefix(text, `"`) {
		return cutBefore(text, " \t,")
	}
	var unquoted strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return unquoted.String(), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted.WriteByte(text[i])
	}
	return unquoted.String(), ""
}
