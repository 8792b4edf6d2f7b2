package signs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Missing is code that a server could not load.
type Missing struct {
	// Name is the module's, or a file's path.
	Name string
	// Runtime is "node" or "python", and IsFile tells the server's own file from a dependency.
	Runtime string
	IsFile  bool
}

type startupPatterns struct{ node, python, script, variable, wanting, listening, portTaken, fetch *regexp.Regexp }

var startup = sync.OnceValue(func() startupPatterns {
	return startupPatterns{
		node:     regexp.MustCompile(`Cannot find (?:module|package) ['"]([^'"\n]+)['"]`),
		python:   regexp.MustCompile(`No module named '?([\w.]+)`),
		script:   regexp.MustCompile(`can't open file '([^'\n]+)'`),
		variable: regexp.MustCompile(`\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b`),
		wanting: regexp.MustCompile(`(?i)KeyError: '|\b(?:required|missing|unset|undefined|must be (?:set|provided)|` +
			`not (?:set|found|defined|provided|configured)|(?:please|you must) (?:set|provide)|` +
			`no \w+ (?:set|found|provided))\b`),
		listening: regexp.MustCompile(`(?i)(?:listen|running|serving|started|available)[^\n]{0,40}?` +
			`(https?://[^\s"'),]+|\bport:? \d{2,5}|\s:\d{2,5})`),
		fetch:     regexp.MustCompile(`(?i)npm (?:error|ERR!)|Failed to (?:fetch|download)|No solution found`),
		portTaken: regexp.MustCompile(`(?i)EADDRINUSE|address already in use`),
	}
})

// MissingCode finds in a log the module or the script that kept a server from starting.
func MissingCode(log string) (missing Missing, found bool) {
	if match := startup().node.FindStringSubmatch(log); match != nil {
		isFile := strings.ContainsAny(match[1][:1], `./\`) || strings.Contains(match[1], `:\`)
		return Missing{match[1], "node", isFile}, true
	}
	if match := startup().python.FindStringSubmatch(log); match != nil {
		return Missing{match[1], "python", false}, true
	}
	if match := startup().script.FindStringSubmatch(log); match != nil {
		return Missing{match[1], "python", true}, true
	}
	return Missing{}, false
}

// MissingVariables returns the names of the environment variables that a log says are wanting.
func MissingVariables(log string) (names []string) {
	for line := range strings.Lines(log) {
		if !startup().wanting.MatchString(line) {
			continue
		}
		for _, name := range startup().variable.FindAllString(line, -1) {
			isErrorCode := strings.HasPrefix(name, "ERR_") || strings.HasSuffix(name, "_NOT_FOUND") ||
				strings.HasSuffix(name, "_ERROR")
			if !isErrorCode && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// ListeningAt returns the origin, and the path if it is given, at which a log says that a server listens, or "".
func ListeningAt(log string) string {
	match := startup().listening.FindStringSubmatch(log)
	switch {
	case match == nil:
		return ""
	case strings.Contains(match[1], "://"):
		return strings.TrimRight(strings.Replace(match[1], "0.0.0.0", "127.0.0.1", 1), "./")
	}
	return "http://127.0.0.1:" + match[1][strings.LastIndexAny(match[1], " :")+1:]
}

// PortTaken says whether a log tells of a port that was in use.
func PortTaken(log string) bool { return startup().portTaken.MatchString(log) }

// FetchFailed says whether a log tells of npx or uvx failing to get a package.
func FetchFailed(log string) bool { return startup().fetch.MatchString(log) }

// SpeaksStdio says whether a log announces a server on standard input and output.
func SpeaksStdio(log string) bool { return strings.Contains(strings.ToLower(log), "stdio") }
