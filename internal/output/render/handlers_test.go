package render

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/report"
)

func TestThePageShowsTheLinesThatNeverRanAsText(t *testing.T) {
	r := sampleReport()
	r.Coverage = &report.Coverage{Handlers: []report.HandlerCoverage{{Tool: "get_note", File: "server.py", Line: 7, Lines: 3,
		Missed: []report.SourceLine{{Number: 9, Text: `return "<b>"`}}}}}
	reporters := Reporters(sampleRules)
	html := reporters[slices.IndexFunc(reporters, func(each report.Reporter) bool { return each.Name == "html" })]
	var page strings.Builder
	if err := html.Render(&page, r); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"1 of 3 lines never ran", "server.py:7", "9  return &#34;&lt;b&gt;&#34;"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
