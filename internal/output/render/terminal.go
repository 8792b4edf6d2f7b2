package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

const (
	ruleColumn = 72
	indent     = "          "
	maxLine    = 220
	maxSteps   = 8
	maxNames   = 8
)

// The ANSI styles in use.
const (
	bold = "1"
	dim  = "2"
)

var severityStyles = map[rule.Severity]string{rule.High: "1;31", rule.Medium: "1;33", rule.Low: "1;34", rule.Info: "1;2"}

// page is text being written for a terminal.
type page struct {
	strings.Builder
	colour bool
}

func (p *page) styled(style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p *page) linef(format string, args ...any) { fmt.Fprintf(&p.Builder, format+"\n", args...) }

func (p *page) heading(text string) { p.linef("\n%s", p.styled(bold, text)) }

// Bold stresses a text, where there is colour.
func Bold(text string, colour bool) string { return (&page{colour: colour}).styled(bold, text) }

// Terminal writes the report that ends a run.
func Terminal(w io.Writer, r *report.Report) error {
	return terminal(w, r, true, func(p *page) { p.scorecardBrief(r.Scorecard) })
}

// Verbose is Terminal with the SDK's findings in full.
func Verbose(w io.Writer, r *report.Report) error {
	return terminal(w, r, false, func(p *page) { p.scorecardBrief(r.Scorecard) })
}

func terminal(w io.Writer, r *report.Report, fold bool, beforeSummary func(*page)) error {
	p := &page{colour: IsTerminal(w) || colourForced()}
	p.linef("%s", p.styled(bold, Inert(Headline(r))))
	if tested := Tested(r); tested != "" {
		p.linef("%s", tested)
	}
	p.lacking(r)
	if r.NoToolCalled() {
		p.heading("No tool was called")
		p.linef("  Only tools marked readOnlyHint are called unasked, so this report says nothing of your tools.")
		p.gaps(r.NotTested)
	}
	if ToolListFailed(r) {
		p.heading("The tools could not be listed")
		p.linef("  tools/list failed in %s, so no tool was tested there. shakedown inspect shows why.", Inert(r.Server.Revision))
	}
	for _, section := range layerTitles {
		findings := slices.DeleteFunc(r.BySeverity(), func(f *rule.Finding) bool {
			folded := fold && foldable(r, f)
			return f.Layer != section.Layer || r.Known(f) != nil || folded
		})
		if len(findings) > 0 {
			p.heading(section.Title)
		}
		for _, g := range grouped(findings) {
			p.finding(r, g)
		}
	}
	if issues := sdkIssues(r); fold && issues != "" {
		p.linef("\n%s. %s", issues, p.styled(dim, "--verbose shows them"))
	}
	p.baseline(r)
	if len(r.Unconfirmed) > 0 {
		p.heading("Seen, but not confirmed on a fresh server (no verdict)")
	}
	for i, u := range r.Unconfirmed {
		if i == maxNames {
			p.linef("  and %d more, in run.json", len(r.Unconfirmed)-i)
			break
		}
		p.linef("  %s  %s  %s", Inert(u.Title), p.styled(dim, u.RuleID), recurrence(u))
		p.linef("%s%s", indent, p.styled(dim, ReplayCommand(r, u.Finding)))
	}
	if len(r.NotTested) > 0 && !r.NoToolCalled() {
		p.heading("Not tested")
		p.gaps(r.NotTested)
	}
	beforeSummary(p)
	p.linef("\n%s", Summary(r))
	_, err := io.WriteString(w, p.String())
	return err
}

// FindingLine words a finding in one line, for while a run goes on.
func FindingLine(f *rule.Finding, colour bool) string {
	p := page{colour: colour}
	title := jsonvalue.Clip(Inert(f.Title), maxLine)
	padding := strings.Repeat(" ", max(2, ruleColumn-len(indent)-utf8.RuneCountInString(title)))
	severity := p.styled(severityStyles[f.Severity], fmt.Sprintf("%-6s", strings.ToUpper(string(f.Severity))))
	return "  " + severity + "  " + title + padding + p.styled(dim, f.RuleID)
}

func (p *page) finding(r *report.Report, g group) {
	f := g.Finding
	p.linef("%s", FindingLine(f, p.colour))
	p.linef("%s%s", indent, Inert(f.Message))
	for _, step := range fewSteps(f, maxSteps) {
		p.linef("%s→ %s", indent, jsonvalue.Clip(Inert(step), maxLine))
	}
	for _, request := range f.Upstream.All() {
		p.linef("%s  ⇢ %s", indent, jsonvalue.Clip(Inert(request), maxLine))
	}
	if f.Evidence != "" {
		p.linef("%s← %s", indent, jsonvalue.Clip(Inert(f.Evidence), maxLine))
	}
	if at := place(r.Locations[f.ID]); at != "" {
		p.linef("%sat %s", indent, at)
	}
	if note := sdkNote(r, f); note != "" {
		p.linef("%s%s", indent, note)
	}
	if len(g.likewise) > 0 {
		p.linef("%s%s", indent, Inert(g.others()))
	}
	if command := ReplayCommand(r, f); command != "" {
		p.linef("%s%s", indent, p.styled(dim, command))
	}
}

// baseline gives known findings a line each, since they were read before.
func (p *page) baseline(r *report.Report) {
	notes := BaselineNotes(r)
	if r.Baseline == nil || len(r.Baseline.Known)+len(notes) == 0 {
		return
	}
	p.heading("Known, in " + Inert(r.Baseline.Path))
	for _, f := range r.BySeverity() {
		if known := r.Known(f); known != nil {
			p.linef("%s", FindingLine(f, p.colour))
			if known.Reason != "" {
				p.linef("%s%s", indent, p.styled(dim, line(known.Reason)))
			}
		}
	}
	for _, note := range notes {
		p.linef("  %s", note)
	}
	if len(r.Baseline.Stale)+len(r.Baseline.NotCarriedOver) > 0 {
		p.linef("  %s", p.styled(dim, "--update-baseline drops these entries, and accepts any new findings"))
	}
}

// gaps puts tools that share a reason on one line.
func (p *page) gaps(gaps []report.Gap) {
	for len(gaps) > 0 {
		reason, advice, allow := gaps[0].Reason, "", ". Allow with "
		if gaps[0].Sandbox {
			allow = ". Call safely with --all-tools, or allow with "
		}
		var names, flags []string
		gaps = slices.DeleteFunc(slices.Clone(gaps), func(gap report.Gap) bool {
			if gap.Reason == reason {
				names, flags = append(names, gap.Subject), append(flags, gap.Flag)
			}
			return gap.Reason == reason
		})
		if len(names) > maxNames {
			names, flags = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames)), flags[:maxNames]
		}
		if flags[0] != "" {
			advice = allow + strings.Join(slices.Compact(flags), " ")
		}
		p.linef("  %s", Inert(strings.Join(names, ", ")+": "+reason+advice))
	}
}

// Headline says what was tested.
func Headline(r *report.Report) string {
	server := r.Server
	unknown := server.Name == "" && server.Capabilities == nil && server.Tools == nil
	if unknown && r.Target != "" {
		return r.Target + " · " + r.Transport + " · no handshake, so judged as " + server.Revision
	}
	parts := []string{strings.TrimSpace(cmp.Or(server.Name, "unnamed server") + " " + server.Version), r.Transport, server.Revision}
	if len(r.Revisions) > 1 {
		parts[2] += " (also " + strings.Join(r.Revisions[1:], ", ") + ")"
	}
	offers := []string{Count(len(server.Tools), "tool")}
	if ToolListFailed(r) {
		offers[0] = "tools/list failed"
	}
	if n := len(server.Resources) + len(server.Templates); n > 0 {
		offers = append(offers, Count(n, "resource"))
	}
	if n := len(server.Prompts); n > 0 {
		offers = append(offers, Count(n, "prompt"))
	}
	return strings.Join(append(parts, strings.Join(offers, ", ")), " · ")
}

// ToolListFailed tells a server whose tools are unknown from one that has none.
func ToolListFailed(r *report.Report) bool {
	return r.Server.Declares("tools") && r.Server.Tools == nil
}

// Summary is the verdict in one line.
func Summary(r *report.Report) string {
	var counts []string
	for _, severity := range []rule.Severity{rule.High, rule.Medium, rule.Low, rule.Info} {
		if n := r.Count(severity); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, severity))
		}
	}
	if r.Baseline != nil && len(r.Baseline.Known) > 0 && len(counts) > 0 {
		counts[len(counts)-1] += fmt.Sprintf(" (%d known)", len(r.Baseline.Known))
	}
	passed := 0
	for _, outcome := range r.Rules {
		if outcome.Status == report.Passed {
			passed++
		}
	}
	work := Count(r.Cases, "case")
	if r.Budget == 0 && r.Probes > 0 {
		work = Count(r.Cases+r.Probes, "probe")
	}
	work += fmt.Sprintf(" in %.1f s", float64(r.DurationMs)/1000)
	if r.DurationMs > r.TimeLimitMs && r.ConfirmingMs >= 1000 {
		work += fmt.Sprintf(", %.0f s of it to confirm findings", float64(r.ConfirmingMs)/1000)
	}
	if p := r.Pairs; p != nil && p.Covered < p.Total {
		work += fmt.Sprintf(" · %d%% of argument pairs", 100*p.Covered/p.Total)
	}
	if r.Coverage != nil {
		work += " · " + Count(r.Coverage.Lines, "line") + " reached"
	}
	if r.CutShort != "" {
		work += " (cut short: " + r.CutShort + ")"
	}
	return strings.Join([]string{cmp.Or(strings.Join(counts, ", "), "No findings"), Count(passed, "rule") + " passed", work, fmt.Sprint("seed ", r.Seed)}, " · ")
}
