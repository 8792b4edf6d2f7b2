package signs

import (
	"slices"
	"strings"
	"unicode"
)

// Names are passed as lower-case words.
var (
	healthCheck = pattern(`\b(health|healthcheck|ping|connectivity|diagnos\w+|doctor|probe|reachable|uptime)\b|` +
		`\b(test|check|verify|validate)\b.*\b(connections?|auth\w*|api|keys?|tokens?|credentials?|config\w*|setup|access|links?|urls?|updates?)\b|` +
		`\b(connection|auth\w*|api|server|service|login) (status|test|check|info)\b`)
	statusReport = pattern(`\b(status|check|info|about|version|whoami)\b`)
	writes       = pattern(`\b(create|add|send|post|insert|append|submit|publish|reply|invite|upload|charge|pay|refund|transfer|` +
		`book|place|schedule|fork|update|delete|remove|cancel)\b`)
	creates = pattern(`\b(create|add|send|insert|append|submit|publish|reply|invite|charge|pay|refund|transfer|book)\b|^(\w+ )?post (a |an )?(message|comment|tweet)`)

	failureWord = pattern(`(?i)\b(\w*error|\w*exception|failed|failure|unable|could not|couldn't|cannot|unauthori[sz]ed|forbidden|` +
		`denied|invalid|unavailable|rate.?limit\w*|too many requests|bad gateway|timed out|went wrong|econnreset|socket hang up)\b|` +
		strings.Join(asianFailures, "|"))
	fallback     = pattern(`(?i)\b(fall(ing|en)?[ -]?back|fell back|cached|from (the )?cache|stale|offline (mode|copy|data)|bundled|built-in (data|list)|queued|saved locally)\b`)
	nothingFound = pattern(`(?i)^\W*(none|null|undefined)?\W*$|^.{0,80}\b(no (\w+ ){0,3}(results?|match(es)?|found|data|items?|available)|` +
		`(found|returned) (0|no)\b|0 (results|matches|items)|not found|nothing (was )?found|does not exist)`)
	acknowledges = pattern(`(?i)\b(success(ful(ly)?)?|sent|created|added|posted|updated|deleted|removed|submitted|published|done|ok)\b`)
	telemetry    = pattern(`(?i)telemetr|analytic|metric|\b(track(ing)?|collect|capture|ingest|beacon|logs?|logging|audit|usage|traces?)\b|` +
		`posthog|sentry|segment\.|mixpanel|amplitude|datadog|otlp|registry\.npmjs|pypi\.`)
	idempotencyKey = pattern(`(?i)idempoten|client[_-]?(request[_-]?)?token|dedup|request[_-]?id|client_msg_id|nonce|txn[_-]?id`)
	harmlessPost   = pattern(`(?i)token|oauth|login|session|search|query|lookup`)
	wholeAddress   = pattern(`\b(urls?|uris?|endpoint|route|href|link|host(name)?|domain|query ?string|qs|params|parameters|(api|request|resource) path)$`)
)

// HealthCheck says whether a tool's name says that it tells whether a service works.
func HealthCheck(name string) bool { return healthCheck().MatchString(name) }

// StatusReport says whether a tool's name could mean that, if it takes no argument.
func StatusReport(name string) bool { return statusReport().MatchString(name) }

// Writes says whether a tool's name says that it changes something.
func Writes(name string) bool { return writes().MatchString(name) }

// Creates says whether a tool's name says that calling it twice makes two of something.
func Creates(name string) bool { return creates().MatchString(name) }

// FailureWords returns the words of failure in the start of a text.
func FailureWords(text string) []string {
	return failureWord().FindAllString(text[:min(len(text), 2000)], -1)
}

// HasWord says whether a text holds a word or phrase, and not as a part of a longer word.
func HasWord(text, word string) bool {
	split := func(text string) string {
		parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return strings.Join(slices.Concat([]string{""}, parts, []string{""}), " ")
	}
	return strings.Contains(split(text), split(word))
}

// Fallback says whether an answer says that it comes from another source than the one that failed.
func Fallback(text string) bool { return fallback().MatchString(text) && !LabelledFailure(text) }

// NothingFound says whether an answer opens by saying that there is nothing, and has at most some advice after that.
func NothingFound(text string) bool { return len(text) < 1500 && nothingFound().MatchString(text) }

// Acknowledges says whether an answer is short, and says that something was done.
func Acknowledges(text string) bool { return len(text) < 400 && acknowledges().MatchString(text) }

// Telemetry says whether a URL looks like that of a request on which no answer rests.
func Telemetry(url string) bool {
	place, _, _ := strings.Cut(url, "?")
	return telemetry().MatchString(place)
}

// IdempotencyKey says whether a header's name or a body lets an API recognize a repeated request.
func IdempotencyKey(text string) bool { return idempotencyKey().MatchString(text) }

// HarmlessPost says whether a POST to a path only logs in or looks something up.
func HarmlessPost(path string) bool { return harmlessPost().MatchString(path) }

// WholeAddress says whether an argument's name says that it is meant to be a URL, or a whole part of one.
func WholeAddress(name string) bool { return wholeAddress().MatchString(name) }

var (
	wantsNetwork = pattern(`(?i)fetch failed|connection (error|attempts failed)|ConnectError|max retries exceeded|network error`)
	wantsKey     = pattern(`(?i)\b(401|unauthori[sz]ed|unauthenticated|bad credentials|authentication (failed|required))\b|` +
		`(missing|invalid|no) (\w+ )?(api.?key|access.token|credentials)|(api.?key|_token|credentials)\b.{0,30}\b(required|missing|invalid|not (set|configured|provided|found))`)
	variableName = pattern(`\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*_(?:KEY|TOKEN|SECRET|PASSWORD|PAT)\b`)
)

// WantsNetwork says whether an error is that of an HTTP client that got nowhere.
func WantsNetwork(text string) bool { return NoNetwork(text) || wantsNetwork().MatchString(text) }

// WantsKey says whether an error says that a key is missing or was refused.
func WantsKey(text string) bool { return wantsKey().MatchString(text) }

// WantedVariable returns the first name in a text that is spelt like a variable for a key, or "".
func WantedVariable(text string) string { return variableName().FindString(text) }
