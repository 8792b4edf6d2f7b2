package signs

var (
	timeWords = pattern(`(?i:duration|timeout|delay|sleep|wait|interval|seconds|second$|minute|hour|millis|(^|[_-])(ms|secs?)$)|` +
		`[a-z](Ms|MS|Secs?)$`)
	slowWords = pattern(`(?i)\b(sleeps?|waits?|blocks?|long[- ]running|polls?|watch(es)?)\b`)
)

// NamesTime says whether a parameter's name suggests that it sets how long a call takes.
func NamesTime(name string) bool { return timeWords().MatchString(name) }

// TellsOfWaiting says whether a tool's description suggests that a call may rightly take long.
func TellsOfWaiting(text string) bool { return slowWords().MatchString(text) }
