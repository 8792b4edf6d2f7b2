package world

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// shortestSecret keeps values such as "test" from being found everywhere.
const shortestSecret = 8

var (
	// ordinaryText matches a made-up key such as "anything" or "your-api-key", which a tool's own words may hold.
	ordinaryText = regexp.MustCompile(`^[A-Z]?[a-z]+(?:[ _-][a-z]+)*$|^[A-Z]+(?:_[A-Z]+)*$|^\d+$`)
	// publishable matches the keys that services issue for use in a browser.
	publishable = regexp.MustCompile(`^(?:pk[._]|sb_publishable_|phc_)`)
	// notSecretKey matches the names of keys that only pick something out.
	notSecretKey = regexp.MustCompile(`(?i)(project|space|public|publishable|primary|partition|sort|cache|issue|team|row)[_-]?key$|auth$`)
)

// givenSecret is a value that the server was given, and that is surely meant to be secret.
type givenSecret struct {
	// name is that of its variable or option.
	name      string
	spellings [][]byte
	// labelled, if set, must match too: the value stands where a credential would.
	labelled *regexp.Regexp
}

// settings yields the names and values that a server gets in its environment and as options.
func settings(spec target.Spec, yield func(name, value string)) {
	for _, variable := range spec.Environment() {
		name, value, _ := strings.Cut(variable, "=")
		yield(name, value)
	}
	for i, word := range spec.Command {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case !strings.HasPrefix(word, "-"):
			yield("its command line", word)
		case joined:
			yield(name, value)
		case i+1 < len(spec.Command) && !strings.HasPrefix(spec.Command[i+1], "-"):
			yield(name, spec.Command[i+1])
		}
	}
}

func givenSecrets(spec target.Spec) (secrets []givenSecret) {
	if !spec.Started() {
		return nil
	}
	seen := map[string]bool{}
	settings(spec, func(name, value string) {
		value = secretPart(name, value)
		if len(value) < shortestSecret || seen[value] {
			return
		}
		seen[value] = true
		given := givenSecret{name: name, spellings: [][]byte{[]byte(value), []byte(url.QueryEscape(value))}}
		if ordinaryText.MatchString(value) {
			given.labelled = regexp.MustCompile(`(?i:(?:key|token|secret|password)\\?["']?\s?[:=]\s?\\?["']?|bearer |://[^/:@\s]*:)` +
				regexp.QuoteMeta(value) + `\b`)
		}
		secrets = append(secrets, given)
	})
	return secrets
}

// secretPart returns what is secret in a setting, or "".
func secretPart(name, value string) string {
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		return password
	}
	isPath := filepath.IsAbs(value) || strings.HasPrefix(value, ".") || strings.HasPrefix(value, "~") || filepath.Ext(value) == ".json"
	if signs.SecretOption(name) && !notSecretKey.MatchString(name) && !isPath && !publishable.MatchString(value) {
		return value
	}
	return ""
}

// SecretsIn names the variables and options whose secret values a text holds.
func (w *World) SecretsIn(text []byte) (names []string) {
	for _, given := range w.secrets {
		holds := slices.ContainsFunc(given.spellings, func(spelling []byte) bool { return bytes.Contains(text, spelling) })
		if holds && (given.labelled == nil || given.labelled.Match(text)) {
			names = append(names, given.name)
		}
	}
	return names
}

func (w *World) secretsCarried(call *scenario.UpstreamCall) []string {
	if len(w.secrets) == 0 {
		return nil
	}
	text := fmt.Appendf(nil, "%s\n%s\n", call.URL, call.Body)
	for name, values := range call.Header {
		for _, value := range values {
			if encoded, basic := strings.CutPrefix(value, "Basic "); basic {
				decoded, _ := base64.StdEncoding.DecodeString(encoded) // what is not Base64 holds no more than it shows
				value += " ://" + string(decoded)
			}
			text = fmt.Appendf(text, "%s: %s\n", name, value)
		}
	}
	return w.SecretsIn(text)
}

// publicSettings returns the server's arguments and the variables that the user passed, without any that may be secret.
func publicSettings(spec target.Spec) (arguments []string, variables map[string]string) {
	var secrets secret.Set
	secrets.AddArguments(spec.Command)
	for name, value := range spec.Env {
		secrets.AddVariable(name, value)
	}
	variables = map[string]string{}
	for name, value := range spec.Env {
		if !signs.SecretOption(name) && !secrets.Within(value) {
			variables[name] = value
		}
	}
	return slices.DeleteFunc(slices.Clone(spec.Command[1:]), secrets.Within), variables
}
