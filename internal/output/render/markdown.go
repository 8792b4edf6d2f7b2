package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/report"
)

// maxMarkdownFindings keeps the text within the 1 MiB that GitHub allows a job summary.
const maxMarkdownFindings = 25

var markdownEscapes = sync.OnceValue(func() *strings.Replacer {
	pairs := []string{"&", "&amp;", "<", "&lt;", ">", "&gt;", "://", `\://`, "www.", `www\.`}
	for _, special := range "\\`*_[]|~#!$@" {
		pairs = append(pairs, string(special), `\`+string(special))
	}
	return strings.NewReplacer(pairs...)
})

// MarkdownText makes a server's text plain within a line of Markdown: no markup, link or image.
func MarkdownText(text string) string { return markdownEscapes().Replace(Inert(text)) }

var verdictMarks = map[string]string{Passed: "✅", Failed: "❌", Incomplete: "⚠️"}

func writeMarkdown(w io.Writer, d *document) error {
	var p page
	verdict := VerdictOf(d.Report)
	p.linef("## %s Shakedown: %s\n", verdictMarks[verdict.Word], verdict.Word)
	p.linef("**%s** %s\n\nServer: %s", MarkdownText(verdict.Reason), MarkdownText(Summary(d.Report)), MarkdownText(line(Headline(d.Report))))
	if tested := Tested(d.Report); tested != "" {
		p.linef("\n%s.", tested)
	}
	if d.NoToolCalled() {
		p.linef("\n> **No tool was called**, so this report says nothing of the server's tools. See \"Not tested\".")
	}
	for _, section := range layerTitles {
		entries := slices.DeleteFunc(d.In(section.Layer), func(e entry) bool { return foldable(d.Report, e.Finding) })
		if len(entries) > 0 {
			p.linef("\n### %s", section.Title)
		}
		for _, e := range entries[:min(len(entries), maxMarkdownFindings)] {
			p.markdownFinding(e)
		}
		if n := len(entries) - maxMarkdownFindings; n > 0 {
			p.linef("\n%s in %s.", Count(n, "more finding"), HTMLFile)
		}
	}
	if issues := sdkIssues(d.Report); issues != "" {
		p.linef("\n%s. %s has them.", MarkdownText(issues), HTMLFile)
	}
	var unconfirmed, gaps []string
	for _, u := range d.Unconfirmed {
		unconfirmed = append(unconfirmed, fmt.Sprintf("%s: %s, %s", u.RuleID, line(u.Title), recurrence(u)))
	}
	for _, gap := range d.Gaps() {
		text := line(strings.Join(gap.Subjects, ", ")) + ": " + gap.Reason
		gaps = append(gaps, strings.TrimSuffix(text+". Allow with "+line(gap.Flags), ". Allow with "))
	}
	if n := d.CountRules(report.NotTested); n > 0 {
		gaps = append(gaps, fmt.Sprintf("%s did not apply or never saw their situation; %s gives each reason", Count(n, "rule"), HTMLFile))
	}
	p.markdownList("Seen, but not confirmed on a fresh server (no verdict)", unconfirmed)
	p.markdownList("Baseline", BaselineNotes(d.Report))
	p.markdownList("Not tested", gaps)
	p.markdownMatrix(d.Matrix())
	if d.Scorecard != nil {
		p.WriteString(MarkdownScorecard(d.Scorecard))
	}
	_, err := io.WriteString(w, p.String())
	return err
}

// MarkdownScorecard is a section with the scorecard's three rates.
func MarkdownScorecard(s *report.Scorecard) string {
	return "\n### Scorecard\n\n| Bad requests handled | Tools with an output schema | Tools whose schema rejects wrong values |\n|---|---|---|\n" +
		fmt.Sprintf("| %s | %s | %s |\n", percent(s.ErrorHandlingScore), percent(s.OutputSchemaCoverage), percent(s.EnforceableRate))
}

// MarkdownBlock shows a text as it is. Being indented, it has no fence that the text could close.
func MarkdownBlock(text string) string {
	return "\n    " + strings.ReplaceAll(InertLines(strings.TrimSpace(text)), "\n", "\n    ") + "\n"
}

func (p *page) markdownFinding(e entry) {
	p.linef("\n#### %s · %s\n", strings.ToUpper(MarkdownText(string(e.Severity))), MarkdownText(e.Title))
	facts := []string{MarkdownText(e.RuleID), MarkdownText(e.Revision)}
	if link := e.Rule.Link(); strings.HasPrefix(link, "https://") && !strings.ContainsAny(link, " ()<>\n") {
		facts[0] = fmt.Sprintf("[%s](%s)", facts[0], link)
	}
	if place := e.Place(); place != "" {
		facts = append(facts, MarkdownText(place))
	}
	if e.SDKNote != "" {
		facts = append(facts, MarkdownText(e.SDKNote))
	}
	if e.Known != nil {
		facts = append(facts, "**"+MarkdownText(strings.TrimSpace(knownNote(e.Known)))+"**")
	}
	p.linef("%s: %s", strings.Join(facts, " · "), MarkdownText(e.Message))
	lines := e.exchange()
	if e.Replay != "" {
		lines = append(lines, "$ "+e.Replay)
	}
	if len(lines) > 0 {
		// No line can close the fence, since each begins with an arrow or a prompt.
		p.linef("\n```text\n%s\n```", strings.Join(lines, "\n"))
	}
	if e.Rule.Fix != "" {
		p.linef("\n**Fix:** %s", MarkdownText(e.Rule.Fix))
	}
}

func (p *page) markdownList(title string, items []string) {
	if len(items) > 0 {
		p.linef("\n### %s\n", title)
	}
	for _, item := range items {
		p.linef("- %s", MarkdownText(strings.TrimSpace(item)))
	}
}

func (p *page) markdownMatrix(matrix report.Matrix) {
	if len(matrix.Rows) == 0 {
		return
	}
	p.linef("\n### Rules passed, of those tested\n")
	p.linef("| Area | %s |\n|---|%s", strings.Join(matrix.Revisions, " | "), strings.Repeat("---|", len(matrix.Revisions)))
	for _, row := range matrix.Rows {
		cells := []string{MarkdownText(row.Area)}
		for _, cell := range row.Cells {
			text := cellText(cell)
			if cell.Failed > 0 {
				text = "❌ " + text
			}
			cells = append(cells, text)
		}
		p.linef("| %s |", strings.Join(cells, " | "))
	}
}

func cellText(cell report.MatrixCell) string {
	switch {
	case cell.Total() == 0:
		return "–"
	case cell.Total() == cell.NotTested:
		return "not tested"
	}
	return fmt.Sprintf("%d/%d", cell.Passed, cell.Passed+cell.Failed)
}

func recurrence(u report.Unconfirmed) string {
	if u.Attempts == 0 {
		return "the run ended before it was tried again"
	}
	return fmt.Sprintf("recurred %d of %d times", u.Reproduced, u.Attempts)
}
