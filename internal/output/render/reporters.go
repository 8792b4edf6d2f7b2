package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// The files of the built-in reporters.
const (
	HTMLFile     = "report.html"
	SARIFFile    = "report.sarif"
	JUnitFile    = "junit.xml"
	MarkdownFile = "summary.md"
)

const (
	maxReportLine  = 600
	maxReportSteps = 24
)

// Reporters returns the built-in reporters. They ask for the rules when they render, so that rules
// added later have their help texts too.
func Reporters(rules func() []*rule.Rule) []report.Reporter {
	with := func(write func(io.Writer, *document) error) func(io.Writer, *report.Report) error {
		return func(w io.Writer, r *report.Report) error { return write(w, newDocument(r, rules())) }
	}
	return []report.Reporter{
		{Name: "html", File: HTMLFile, Render: with(writeHTML)},
		{Name: "sarif", File: SARIFFile, Render: with(writeSARIF)},
		{Name: "junit", File: JUnitFile, Render: with(writeJUnit)},
		{Name: "markdown", File: MarkdownFile, Render: with(writeMarkdown)},
	}
}

// document is a report with what every format says of it. Its findings' texts are inert.
type document struct {
	*report.Report
	rules map[string]*rule.Rule
	// Entries are the findings, the most severe first.
	Entries []entry
}

type entry struct {
	*rule.Finding
	Title, Message, Evidence string
	Steps, Upstream          []string
	Replay, SDKNote          string
	Rule                     *rule.Rule
	Location                 report.Location
	Known                    *report.BaselineEntry
	Fails                    bool
}

func newDocument(r *report.Report, rules []*rule.Rule) *document {
	d := &document{Report: r, rules: map[string]*rule.Rule{}}
	for _, each := range rules {
		d.rules[each.ID] = each
	}
	for _, f := range r.BySeverity() {
		d.Entries = append(d.Entries, d.entry(f))
	}
	return d
}

func (d *document) entry(f *rule.Finding) entry {
	if d.rules[f.RuleID] == nil {
		// The run may have had a plugin's rules, which are not loaded now.
		d.rules[f.RuleID] = &rule.Rule{ID: f.RuleID, Title: Inert(f.Title), Severity: f.Severity, Cite: f.Cite}
	}
	e := entry{Finding: f, Title: line(f.Title), Message: line(f.Message), Evidence: line(f.Evidence), Replay: Inert(ReplayCommand(d.Report, f)),
		Rule: d.rules[f.RuleID], Location: d.Locations[f.ID], Known: d.Known(f), Fails: d.Fails(f),
		SDKNote: sdkNote(d.Report, f)}
	for _, step := range fewSteps(f, maxReportSteps) {
		e.Steps = append(e.Steps, line(step))
	}
	for _, request := range f.Upstream.All() {
		e.Upstream = append(e.Upstream, line(request))
	}
	return e
}

func line(text string) string { return Inert(jsonvalue.Clip(text, maxReportLine)) }

// Place is file:line, where that is more than a guess.
func (e entry) Place() string { return place(e.Location) }

// exchange is what was sent and what came back, a line each.
func (e entry) exchange() (lines []string) {
	for _, step := range e.Steps {
		lines = append(lines, "→ "+step)
	}
	for _, request := range e.Upstream {
		lines = append(lines, "  ⇢ "+request)
	}
	if e.Evidence != "" {
		lines = append(lines, "← "+e.Evidence)
	}
	return lines
}

// details is the finding as plain text.
func (e entry) details() string {
	lines := append([]string{e.Message}, e.exchange()...)
	if e.Rule.Fix != "" {
		lines = append(lines, "Fix: "+e.Rule.Fix)
	}
	if e.Replay != "" {
		lines = append(lines, "Replay: "+e.Replay)
	}
	return strings.Join(lines, "\n")
}

// Verdict says in a word whether the run passed, and in a sentence why.
type Verdict struct{ Word, Reason string }

// The words of a verdict.
const (
	Passed     = "Passed"
	Failed     = "Failed"
	Incomplete = "Incomplete"
)

// VerdictOf judges a run as its exit code does, but does not call one passed that was broken off.
func VerdictOf(r *report.Report) Verdict {
	failing, kind := 0, "finding"
	for _, f := range r.Findings {
		if r.Fails(f) {
			failing++
		}
	}
	if r.Baseline != nil {
		kind = "new finding"
	}
	threshold := fmt.Sprintf("of %s severity", r.FailOn)
	if r.FailOn != rule.High {
		threshold += " or worse"
	}
	if r.Own {
		threshold += " outside the SDK"
	}
	switch {
	case failing > 0:
		return Verdict{Failed, fmt.Sprintf("%s %s.", Count(failing, kind), threshold)}
	case r.BrokenOff():
		return Verdict{Incomplete, "The run was cut short: " + Inert(r.CutShort) + "."}
	}
	return Verdict{Passed, fmt.Sprintf("No %s %s.", kind, threshold)}
}

// layerTitles are the headings under which findings are grouped.
var layerTitles = []struct {
	Layer rule.Layer
	Title string
}{{rule.ServerLayer, "In your tools"}, {rule.ProtocolLayer, "In the protocol layer (often the SDK)"}}

// In returns the findings of one layer. One that names no layer counts as the protocol's.
func (d *document) In(layer rule.Layer) []entry {
	return slices.DeleteFunc(slices.Clone(d.Entries), func(e entry) bool { return cmp.Or(e.Layer, rule.ProtocolLayer) != layer })
}

// untested is the subjects that share a reason.
type untested struct {
	Reason, Flags string
	Subjects      []string
}

func groupGaps(gaps []report.Gap) (groups []untested) {
	for _, gap := range gaps {
		at := slices.IndexFunc(groups, func(g untested) bool { return g.Reason == line(gap.Reason) })
		if at < 0 {
			at, groups = len(groups), append(groups, untested{Reason: line(gap.Reason)})
		}
		group := &groups[at]
		if gap.Sandbox && group.Flags == "" {
			group.Flags = "--sandbox"
		}
		group.Subjects = append(group.Subjects, line(gap.Subject))
		if flag := line(gap.Flag); !strings.Contains(group.Flags+" ", flag+" ") {
			group.Flags = strings.TrimSpace(group.Flags + " " + flag)
		}
	}
	return groups
}

// Gaps are the tools and other things that were not tested.
func (d *document) Gaps() []untested { return groupGaps(d.NotTested) }

// UntestedRules are the rules without an outcome.
func (d *document) UntestedRules() []untested {
	var gaps []report.Gap
	for _, outcome := range d.Rules {
		if outcome.Status == report.NotTested {
			gaps = append(gaps, report.Gap{Subject: outcome.ID, Reason: outcome.Reason})
		}
	}
	groups := groupGaps(gaps)
	slices.SortStableFunc(groups, func(a, b untested) int { return len(b.Subjects) - len(a.Subjects) })
	return groups
}

// CountRules counts the rules with an outcome.
func (d *document) CountRules(status report.Status) (count int) {
	for _, outcome := range d.Rules {
		if outcome.Status == status {
			count++
		}
	}
	return count
}

// BaselineNotes says, a line each, what in the baseline needs attention.
func BaselineNotes(r *report.Report) (notes []string) {
	if r.Baseline == nil {
		return nil
	}
	for _, e := range r.Baseline.Stale {
		notes = append(notes, line(strings.TrimSpace(fmt.Sprintf("Stale: %s %s", e.ID, cmp.Or(e.Title, e.RuleID)))+" was not found again"))
	}
	for _, id := range r.Baseline.NotCarriedOver {
		notes = append(notes, line("Not carried over from mcp-wringer: "+id))
	}
	if n := len(r.Baseline.Unchecked); n > 0 {
		notes = append(notes, Count(n, "known finding")+" could not be checked by this run")
	}
	return notes
}

// knownNote words why a finding does not count.
func knownNote(known *report.BaselineEntry) string {
	return strings.TrimSuffix("In the baseline: "+line(known.Reason), ": ")
}

func percent(rate *float64) string {
	if rate == nil {
		return "n/a"
	}
	return fmt.Sprintf("%.0f%%", 100**rate)
}
