// Package written reads, plays and updates the tests that a server's author wrote, in our format or mcp-assert's.
package written

import (
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// FormatVersion is the version of the test format.
	FormatVersion = 1
	// DefaultDir is where tests are looked for.
	DefaultDir = "shakedown-tests"
)

// Test is some steps, played in order on a fresh server.
type Test struct {
	Name string
	// File is the file's path, and Place the test's file:line:column.
	File, Place string
	// Server is nil unless the file names one.
	Server *Server
	// Fixture is a folder of which the test gets a copy, as {{fixture}}.
	Fixture string
	// Skip is the reason not to run it, if there is one.
	Skip string
	// Reproducer is true if File is one. The test then has no steps, and passes if the finding is gone.
	Reproducer bool
	Steps      []*Step

	timeout time.Duration
}

// Server is how a file says to reach its server.
type Server struct {
	Command        []string
	URL, Transport string
	Dir            string
	Env            map[string]string
	Headers        []string
}

// Step is one request, with what surrounds it and what must come of it.
type Step struct {
	Place  string
	Method string
	Params scenario.Object

	upstream []scenario.UpstreamAnswer
	policy   scenario.Policy
	captures []capture
	expects  []expectation
	// watched are the files whose content before the step is needed.
	watched []string
	// stored is the answer key of the step, if it has one.
	stored *textfile.Member
	// mayFail is true if an expectation speaks of errors. Without one, an error fails the step.
	mayFail bool
	// listens is true if notifications are expected, and logLevel is the least level of log messages to ask for.
	listens  bool
	logLevel string
	// foreign steps are mcp-assert's, and follow its meanings: captures are text, isError alone is no
	// failure, and an error response always is.
	foreign bool
}

// Tool returns the name of the tool that the step calls, or "".
func (s *Step) Tool() string {
	if s.Method != "tools/call" {
		return ""
	}
	return jsonvalue.String(s.Params, "name")
}

// Tools lists the tools that the tests call.
func Tools(tests []*Test) (names []string) {
	for _, test := range tests {
		for _, step := range test.Steps {
			if name := step.Tool(); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// NeedsUpstream says whether the test says what the upstream answers, or expects requests of it.
func (t *Test) NeedsUpstream() bool {
	return slices.ContainsFunc(t.Steps, func(step *Step) bool {
		expectsRequests := func(e expectation) bool { return e.rule == expectUpstream }
		return step.upstream != nil || slices.ContainsFunc(step.expects, expectsRequests)
	})
}

// UsesFixture says whether the test or its server mentions {{fixture}}.
func (t *Test) UsesFixture() bool {
	mentions := func(value any) bool { return slices.Contains(variablesIn(jsonvalue.Text(value)), FixtureVariable) }
	return mentions(t.Server) || slices.ContainsFunc(t.Steps, func(step *Step) bool { return mentions(step.Params) })
}

// Examples returns, by tool, the arguments that the tests expect to work and that stand on their own.
func Examples(tests []*Test) map[string][]scenario.Object {
	examples := map[string][]scenario.Object{}
	for _, test := range tests {
		for _, step := range test.Steps {
			tool, arguments := step.Tool(), jsonvalue.Object(step.Params, "arguments")
			usable := tool != "" && test.Skip == "" && !step.mayFail && variablesIn(jsonvalue.Text(arguments)) == nil
			known := slices.ContainsFunc(examples[tool], func(other scenario.Object) bool {
				return jsonvalue.Equal(other, arguments)
			})
			if usable && !known {
				examples[tool] = append(examples[tool], arguments)
			}
		}
	}
	return examples
}
