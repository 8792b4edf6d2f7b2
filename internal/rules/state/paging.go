package state

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var paging = &rule.Rule{
	ID: "tools.paging", Level: rule.Practice, Severity: rule.Medium, Cite: citeResults,
	Title: "A tool skips or repeats items across its pages",
	Checks: "Small pages, followed by the tool's own cursor, offset or page number, hold the same items as one large " +
		"page. The " +
		"large one is read before and after, and must be the same both times.",
	Why:   "The model works on a list with holes or doubles, and cannot tell.",
	Fix:   "Sort by a unique key, and start each page just after the last item of the one before.",
	Needs: "a tool that pages, and has several items to list",
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Page) {
			checkPages(p, t)
		}
	},
}

// noted returns a number in the label of a step, or -1.
func noted(x *scenario.Exchange, index int) int {
	notes := marks.Notes(x)
	if index >= len(notes) {
		return -1
	}
	number, err := strconv.Atoi(notes[index])
	if err != nil {
		return -1
	}
	return number
}

func checkPages(p *rule.Pass, t *marks.Trial) {
	large := steadyPage(t)
	if large == nil || len(t.Act().Upstream) > 0 {
		return
	}
	whole := marks.Items(large)
	if len(whole) > noted(large, 0) || repeated(whole) != "" {
		return
	}
	var paged, shown []string
	pages, size := t.Calls[marks.Act], noted(t.Act(), 0)
	for i, page := range pages {
		items := marks.Items(page)
		if noted(page, 1) != i || !marks.Worked(page) || len(items) > size {
			return
		}
		paged, shown = append(paged, items...), append(shown, list(items))
	}
	last := pages[len(pages)-1]
	// Pages by cursor may be short; then only their end tells that nothing more would come.
	complete := len(pages)*size == noted(large, 0)
	if marks.Noted(last, marks.Cursor) {
		ended := marks.NextCursor(last) == "" && len(pages) > 1
		complete = ended || len(paged) == noted(large, 0)
	}
	skipped := slices.ContainsFunc(whole, func(item string) bool { return !slices.Contains(paged, item) })
	evidence := marks.Sides("in one page: "+list(whole), fmt.Sprintf("in pages of %d: %s", size, strings.Join(shown, " ")))
	switch {
	case repeated(paged) != "":
		report(p, t, "pages", "%s gives an item on two pages.", last.Tool).Showing(evidence)
	case complete && skipped && len(paged) > 0:
		report(p, t, "pages", "The pages of %s leave out an item that one large page has.", last.Tool).Showing(evidence)
	case complete:
		p.Saw()
	}
}

// steadyPage returns the large page, if the list stayed as it was while the small ones were read. Otherwise it
// returns nil.
func steadyPage(t *marks.Trial) *scenario.Exchange {
	befores, afters := t.Calls[marks.Before], t.Calls[marks.After]
	if len(afters) == 0 {
		return nil
	}
	whole := marks.Items(afters[0])
	if len(befores) > 0 {
		if marks.SameCall(befores[0], afters[0]) && slices.Equal(whole, marks.Items(befores[0])) {
			return befores[0]
		}
		return nil
	}
	// A first page that holds the whole list stands in for the read before, which saves a reproducer a call.
	hasRoom := len(whole) < noted(afters[0], 0)
	if hasRoom && len(whole) > 0 && slices.Equal(whole, marks.Items(t.Act())) {
		return afters[0]
	}
	return nil
}

func repeated(items []string) string {
	for i, item := range items {
		if slices.Contains(items[:i], item) {
			return item
		}
	}
	return ""
}

func list(items []string) string {
	const maxItem = 24
	short := make([]string, len(items))
	for i, item := range items {
		short[i] = jsonvalue.Clip(item, maxItem)
	}
	return "[" + strings.Join(short, ", ") + "]"
}
