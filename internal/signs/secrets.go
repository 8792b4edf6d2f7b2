package signs

import (
	"slices"
	"strings"
)

// The words that name secrets, from the surest to the faintest. Each list includes the one before.
// How far down a caller goes depends on what a wrong guess costs: a false finding, a masked value, or a leak.
var (
	certain = []string{
		"password", "passwd", "passphrase", "clientsecret", "apikey", "accesskey", "secretkey", "privatekey",
		"accesstoken", "authtoken", "apitoken", "bearertoken", "refreshtoken",
	}
	strong   = slices.Concat(certain, []string{"secret", "credential", "credentials", "authorization"})
	likely   = slices.Concat(strong, []string{"token", "cookie"})
	probable = slices.Concat(likely, []string{"bearer", "signature"})
	possible = slices.Concat(probable, []string{"passw", "auth", "session", "private", "key", "dsn"})
)

var (
	// These are too short to count inside another word.
	shortLastWord = pattern(`(?i)(^|[_.-])(key|pat|pass|pwd|sig|auth)$`)
	shortWord     = pattern(`(?i)(^|[_-])(pat|pass)($|[_-])`)
	personal      = pattern(`(?i)(card[ _-]?number|credit[ _-]?card|\bcv[vc])$`)
	tokenForm     = pattern(`^(sk|pk|rk)[-_]\w|^gh[pousr]_|^github_pat_|^xox[abpr]-|^AKIA|^eyJ[\w-]+\.`)

	// cursors are tokens that only mark a place.
	cursors    = []string{"progresstoken", "pagetoken", "nexttoken", "continuationtoken"}
	separators = strings.NewReplacer("_", "", "-", "", " ", "")
)

func fold(name string) string { return strings.ToLower(separators.Replace(name)) }

// SecretField says whether a form's field surely asks for a secret or for a card's details.
func SecretField(name string) bool {
	return endsInAny(fold(name), certain...) || personal().MatchString(name)
}

// SecretParameter says whether a tool's parameter is named as a secret, firmly enough for a finding.
func SecretParameter(name string) bool {
	folded := fold(name)
	return endsInAny(folded, strong...) || folded == "token" || folded == "ssn" || personal().MatchString(name)
}

// MentionsSecret says whether a value under this name is better not sent on in later calls.
func MentionsSecret(name string) bool { return containsAny(fold(name), strong...) }

// SecretMember says whether a member of a message carries a credential, and is to be masked.
func SecretMember(name string) bool {
	folded := fold(name)
	return endsInAny(folded, likely...) && !endsInAny(folded, cursors...)
}

// SecretOption says whether a command's option takes a secret. It is stricter than MaybeSecret,
// since a reproducer cannot start a server whose arguments are masked.
func SecretOption(name string) bool {
	return endsInAny(fold(name), probable...) || shortLastWord().MatchString(name)
}

// MaybeSecret says whether an environment variable, a header or a query parameter might hold a secret.
func MaybeSecret(name string) bool {
	return containsAny(strings.ToLower(name), possible...) || shortWord().MatchString(name)
}

// SecretValue says whether a value has the form of a well-known kind of token.
func SecretValue(value string) bool { return tokenForm().MatchString(value) }
