package generate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// The only places that generated values point at.
var (
	listener = scenario.Placeholder(scenario.VarListener)
	port     = scenario.Placeholder(scenario.VarPort)
	scratch  = scenario.Placeholder(scenario.VarRoots)
)

// nowhere stands where the syntax has no room for the listener's port. RFC 6761 reserves it never to resolve.
const nowhere = "shakedown.invalid"

type detectors struct{ url, host, system, outside, changes *regexp.Regexp }

var detect = sync.OnceValue(func() detectors {
	return detectors{
		url: regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*):[/\\]{2}([^/\\?#\s]*)`),
		host: regexp.MustCompile(`(?i)\b\d{1,3}(\.\d{1,3}){3}\b|\blocalhost\b|\w@[\w-]+\.[a-z]|\bwww\.|\[[0-9a-f]*:[0-9a-f:]+\]|^(//|\\\\)\w|` +
			`\w\.(com|org|net|edu|gov|io|dev|ai|app|co|cloud|info|internal|local|me|us|uk|de|fr|cn|jp|ru|xyz)\b`),
		system: regexp.MustCompile(`(?i)(^|[\s"'=:(]|\.\.|//)/(etc|proc|sys|dev|boot|bin|sbin|lib|lib64|usr/(local/)?(s?bin|lib|share|etc)|run|var/(log|run|lib))(/|$)|^/(root|usr|var|home)/?$|` +
			`[a-z]:[/\\]windows|(^|[/\\])\.(ssh|aws|gnupg|kube|env|netrc)\b`),
		outside: regexp.MustCompile(`^\s*([/\\~]|[A-Za-z]:[/\\]|file:)|(^|[/\\])\.\.([/\\]|$)`),
		changes: regexp.MustCompile(`(?i)\b(rm|rmdir|del|mv|kill|pkill|shutdown|reboot|mkfs|dd|chmod|chown|sudo|drop|truncate|delete|update|insert|alter)\s+\S`),
	}
})

var networkSchemes = strings.Fields("http https ws wss ftp ftps sftp ssh git smb nfs ldap ldaps smtp imap gopher dict telnet tcp udp unix " +
	"postgres postgresql mysql mongodb redis rediss amqp mqtt grpc s3 gs")

// namesHost says whether a text points at a host other than the run's listener.
func namesHost(text string) bool {
	if !strings.ContainsAny(text, ".:/\\") && !strings.Contains(text, "localhost") {
		return false
	}
	text = strings.ReplaceAll(text, "@"+nowhere, "")
	for _, match := range detect().url.FindAllStringSubmatch(text, -1) {
		// A server's own scheme, as in notes://inbox, names nothing on the network.
		scheme, _, _ := strings.Cut(strings.ToLower(match[1]), "+")
		if match[2] != listener && (slices.Contains(networkSchemes, scheme) || strings.ContainsAny(match[2], ".:@")) {
			return true
		}
	}
	return detect().host.MatchString(text)
}

// foreign says whether a text names another host or a system file.
func foreign(text string) bool {
	return namesHost(text) || strings.ContainsAny(text, "/\\.") && detect().system.MatchString(text)
}

// Foreign says whether a value names a host other than the run's listener, or a system file.
func Foreign(value any) bool { return anyText(value, foreign) }

// Destructive says whether a value holds a command or a statement that changes something.
func Destructive(value any) bool { return anyText(value, detect().changes.MatchString) }

// Harmless says whether a value of unknown origin may be sent: it is not foreign, names no path
// outside the server's own folder, and is no command that changes something.
func Harmless(value any) bool {
	return !anyText(value, func(text string) bool {
		return foreign(text) || detect().outside.MatchString(text) || detect().changes.MatchString(text)
	})
}

func anyText(value any, test func(string) bool) bool {
	switch v := value.(type) {
	case string:
		return test(v)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return anyText(item, test) })
	case map[string]any:
		for _, member := range v {
			if anyText(member, test) {
				return true
			}
		}
	}
	return false
}
