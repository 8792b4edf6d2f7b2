package signs

import "strings"

// asianFailures are "failed" and "error" in Chinese, Japanese and Korean, in which many servers answer.
var asianFailures = []string{"失败", "失敗", "错误", "錯誤", "出错", "エラー", "오류", "실패"}

var (
	// stackFrame matches one frame of a Node, Python, Go, JVM or .NET trace, also inside quoted JSON or HTML.
	stackFrame = pattern(`\bat (?:[^\n()]{1,120} \()?(?:file://|node:|/|[A-Z]:\\)[^\s()]+:\d+:\d+|` +
		`File \\?"[^"\n]+", line \d+, in |goroutine \d+ \[running\]|` +
		`\bat [\w.$<>]+\(\w+\.(?:java|kt|scala):\d+\)|\bat [^\n]+ in [^\n]+\.cs:line \d+`)
	programmingError = pattern(`is not a function|is not defined|Cannot read propert|has no attribute|` +
		`No module named|Cannot find module|unexpected keyword argument|required positional argument|` +
		`nil pointer dereference|NullPointerException|NullReferenceException|(?i:not implemented)`)
	outputRejected = pattern(`(?i)output validation (error|failed)|invalid structured content|validating tool output|` +
		`structured content does not match|has an output ?schema but (no|did not return) structured`)
	failureLabel = pattern(`^(?:❌ ?)?(?:(?:[A-Z][a-z]+ )?(?:[Ee]rror|ERROR)(?: [a-z]+ing[a-z ]{0,40})?: |Failed to [a-z]|` +
		`[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}A-Za-z ]{0,14}(?:` + strings.Join(asianFailures, "|") + `)(?:: |：))`)
	garble    = pattern(`\[object Object\]|Invalid Date|\bNaN\b|%!\w\(`)
	noNetwork = pattern(`(?i)\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|UnknownHostException|NameResolutionError)\b|` +
		`network is unreachable|no route to host|failure in name resolution|name or service not known|` +
		`nodename nor servname|no such host`)
	refusedConnection = pattern(`(?i)\bECONNREFUSED\b|connection refused`)
)

// Several guesses run on every answer. They first look for a plain part, which is far cheaper than the pattern.

// StackTrace says whether a text holds a frame of a stack trace.
func StackTrace(text string) bool {
	mayHold := strings.Contains(text, "at ") && strings.Contains(text, ":") || containsAny(text, ", line ", "goroutine ")
	return mayHold && stackFrame().MatchString(text)
}

// ProgrammingError says whether a text is what a runtime says of a bug, and not what a handler says of its input.
func ProgrammingError(text string) bool { return programmingError().MatchString(text) }

// TypeError says whether a text is what a runtime says when code meets a value that its author did not expect.
func TypeError(text string) bool {
	return containsAny(text,
		"is not a function", "Cannot read propert", "Cannot set propert", "Cannot destructure", "is not iterable",
		"object has no attribute", "object is not subscriptable", "object is not callable", "cannot access local variable",
		"nil pointer dereference", "index out of range [", "slice bounds out of range", "interface conversion:",
		"NullPointerException", "NullReferenceException")
}

// OutputRejected says whether a text is an SDK's report that a handler broke its own outputSchema.
func OutputRejected(text string) bool { return outputRejected().MatchString(text) }

// LabelledFailure says whether a text opens by calling itself an error.
func LabelledFailure(text string) bool {
	mayBe := containsAny(text[:min(len(text), 32)], "rror", "ERROR", "Failed") || containsAny(text[:min(len(text), 64)], asianFailures...)
	return mayBe && failureLabel().MatchString(text)
}

// Garble returns what a failed conversion has left in a text, such as "[object Object]", or "".
func Garble(text string) string {
	if !containsAny(text, "NaN", "Object]", " Date", "%!") {
		return ""
	}
	return garble().FindString(text)
}

// NoNetwork says whether a text tells of a host that could not be found or reached.
func NoNetwork(text string) bool { return noNetwork().MatchString(text) }

// ServiceDown says whether a text is about a service that could not be reached, on any host.
func ServiceDown(text string) bool { return NoNetwork(text) || refusedConnection().MatchString(text) }
