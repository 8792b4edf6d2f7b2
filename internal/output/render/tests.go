package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/rule"
)

// The most lines shown of an answer, and of a diff.
const (
	maxGotLines  = 12
	maxDiffLines = 60
)

// TestOutcome words what came of a written test, for the terminal that w may be.
func TestOutcome(w io.Writer, o *written.Outcome) string {
	const margin = "        "
	p, name := pageFor(w), Inert(o.Test.Name)
	switch {
	case o.Test.Skip != "":
		p.linef("  %s  %s %s", p.styled("33", "skip"), name, p.styled(dim, "("+Inert(o.Test.Skip)+")"))
	case len(o.Failures) > 0:
		p.linef("  %s  %s", p.styled("1;31", "FAIL"), name)
	case len(o.Updates) > 0:
		p.linef("  %s    %s %s", p.styled("32", "ok"), name, p.styled(dim, "(answer stored)"))
	default:
		p.linef("  %s    %s", p.styled("32", "ok"), name)
	}
	for _, failure := range o.Failures {
		p.linef("%s%s", margin, Inert(failure.Place+": "+failure.Message))
		for _, line := range FailureDetail(failure) {
			style := map[byte]string{'-': "31", '+': "32"}[line[0]]
			if style == "" {
				style = dim
			}
			p.linef("%s%s", margin, p.styled(style, line))
		}
	}
	return p.String()
}

// FailureDetail returns inert lines that show what was there: a diff against what was expected, or its start.
func FailureDetail(f written.Failure) (lines []string) {
	most := maxGotLines
	if f.Want != "" {
		ended := func(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }
		diff := udiff.Unified("expected", "got", ended(f.Want), ended(f.Got))
		lines, most = strings.Split(strings.TrimSuffix(diff, "\n"), "\n"), maxDiffLines
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	} else {
		for line := range strings.Lines(f.Got) {
			lines = append(lines, "| "+strings.TrimSuffix(line, "\n"))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most], "… "+Count(len(lines)-most, "more line"))
	}
	for i, line := range lines {
		lines[i] = InertLines(jsonvalue.Clip(line, 2*maxLine))
	}
	return lines
}

// BriefFindings words what the rules saw beside a call or some tests. Those of one cause share a line.
func BriefFindings(w io.Writer, findings []*rule.Finding) string {
	p := pageFor(w)
	for i, f := range findings {
		alike := func(other *rule.Finding) bool { return other.RuleID == f.RuleID && other.Cause == f.Cause }
		if slices.ContainsFunc(findings[:i], alike) {
			continue
		}
		var tools []string
		for _, other := range findings {
			if alike(other) && other.Tool != "" {
				tools = append(tools, other.Tool)
			}
		}
		message := f.Message
		if len(tools) > 0 && (len(tools) > 1 || !strings.Contains(message, f.Tool)) {
			message += " (" + strings.Join(tools, ", ") + ")"
		}
		p.linef("%s", FindingLine(f, p.colour))
		p.linef("%s%s", indent, Inert(jsonvalue.Clip(message, maxLine)))
		if f.Evidence != "" {
			p.linef("%s← %s", indent, Inert(jsonvalue.Clip(f.Evidence, maxLine)))
		}
	}
	return p.String()
}

// TestSummary counts the outcomes.
func TestSummary(outcomes []*written.Outcome, took time.Duration) string {
	var passed, failed, skipped, stored int
	for _, o := range outcomes {
		stored += len(o.Updates)
		switch {
		case o.Test.Skip != "":
			skipped++
		case len(o.Failures) > 0:
			failed++
		default:
			passed++
		}
	}
	summary := fmt.Sprintf("%d passed, %d failed", passed, failed)
	if skipped > 0 {
		summary += fmt.Sprintf(", %d skipped", skipped)
	}
	if stored > 0 {
		summary += " · " + Count(stored, "answer") + " stored"
	}
	return fmt.Sprintf("%s · %.1f s", summary, took.Seconds())
}

// TestJUnit writes a test case for each written test, and one for each finding of a rule that fails the run.
func TestJUnit(w io.Writer, outcomes []*written.Outcome, failing []*rule.Finding) error {
	suites := &junitSuites{junitCounts: junitCounts{Name: "shakedown"}}
	var took time.Duration
	for _, o := range outcomes {
		c := junitCase{Name: Inert(o.Test.Name), File: filepath.ToSlash(o.Test.File)}
		var details []string
		for _, f := range o.Failures {
			details = append(append(details, Inert(f.Place+": "+f.Message)), FailureDetail(f)...)
		}
		if o.Test.Skip != "" {
			c.Skipped = &junitResult{Message: Inert(o.Test.Skip)}
		} else if details != nil {
			first := o.Failures[0]
			c.Failure = &junitResult{Message: Inert(first.Message), Type: first.Rule.ID, Text: strings.Join(details, "\n")}
		}
		suites.add(c.File, c)
		took += o.Duration
	}
	for _, f := range failing {
		failure := &junitResult{Message: Inert(f.Title), Type: string(f.Severity), Text: Inert(f.Message)}
		suites.add("rules", junitCase{Name: fmt.Sprintf("%s [%s]", f.RuleID, f.ID), Failure: failure})
	}
	suites.Time = fmt.Sprintf("%.3f", took.Seconds())
	data, err := xml.MarshalIndent(suites, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
