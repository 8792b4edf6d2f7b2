package render

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/mcp-shakedown/shakedown/internal/journal"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Journal words what a client did after each fault. Faults with the same course share a row.
func Journal(s *journal.Summary, colour bool) string {
	p := &page{colour: colour}
	p.linef("%s", p.styled(bold, strings.Join([]string{Count(s.Runs, "run") + " of wrap", Count(s.Messages, "message"), Count(len(s.Faults), "fault")}, " · ")))
	if len(s.Faults) > 0 {
		p.linef("\n%s", faultTable(s.Faults))
	}
	p.reactions(s, "Acted on garbage", func(e journal.Entry) bool { return e.Reaction == journal.PassedCorrupted },
		func(o *journal.Outcome, e journal.Entry) string {
			return fmt.Sprintf("%s of %s → %s", o.Fault, cmp.Or(o.Tool, o.Method), e.Detail)
		})
	unsafeRetry := func(e journal.Entry) bool { return e.NotIdempotent }
	p.reactions(s, "Retried, though not marked idempotent", unsafeRetry, func(o *journal.Outcome, _ journal.Entry) string {
		return fmt.Sprintf("%s was sent again after %s; the server had already answered the first call", o.Tool, o.Fault)
	})
	if len(s.Findings) > 0 {
		p.heading("In the server's own traffic (seen once, not confirmed; shakedown run confirms)")
	}
	for _, f := range s.Findings {
		// The file may have been edited, so no field is trusted.
		severity, _ := rule.ParseSeverity(string(f.Severity))
		p.linef("%s\n%s%s", FindingLine(&rule.Finding{Severity: severity, Title: f.Title, RuleID: Inert(f.RuleID)}, colour), indent, Inert(f.Message))
	}
	verdict := []string{"No corrupted value was seen in a later call"}
	if n := s.Garbage(); n > 0 {
		verdict[0] = Count(n, "corrupted result") + " passed into later calls"
	}
	for _, note := range []struct {
		count      int
		noun, text string
	}{{s.Count(unsafeRetry), "call", "repeated unsafely"}, {s.Unfinished, "run", "killed or still going"},
		{len(s.TornLines), "line", "cut short and left out"}, {s.Unjudged, "message", "not judged"}} {
		if note.count > 0 {
			verdict = append(verdict, Count(note.count, note.noun)+" "+note.text)
		}
	}
	p.linef("\n%s", strings.Join(verdict, " · "))
	return p.String()
}

// tallied keeps distinct texts in order, and counts them.
type tallied struct {
	order  []string
	counts map[string]int
}

func (t *tallied) add(text string) {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	if t.counts[text]++; t.counts[text] == 1 {
		t.order = append(t.order, text)
	}
}

func faultTable(faults []*journal.Outcome) string {
	var rows tallied
	for _, o := range faults {
		rows.add(Inert(o.Fault) + "\t" + jsonvalue.Clip(Inert(cmp.Or(o.Tool, o.Method)), ruleColumn) + "\t%d\t" + Inert(course(o)))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "  FAULT\tON\tTIMES\tWHAT THE CLIENT DID NEXT")
	for _, row := range rows.order {
		_, _ = fmt.Fprintln(table, "  "+strings.Replace(row, "\t%d\t", fmt.Sprintf("\t%d\t", rows.counts[row]), 1))
	}
	_ = table.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}

func course(o *journal.Outcome) string {
	var steps []string
	for _, e := range o.Reactions {
		step := strings.ReplaceAll(e.Reaction, "_", " ")
		switch {
		case e.Reaction == journal.PassedCorrupted:
			step = "passed a corrupted value into " + cmp.Or(e.Tool, e.Method)
		case e.NotIdempotent:
			step += " (not idempotent)"
		}
		steps = append(steps, step)
	}
	return cmp.Or(strings.Join(steps, ", "), "nothing seen")
}

func (p *page) reactions(s *journal.Summary, title string, fits func(journal.Entry) bool, word func(*journal.Outcome, journal.Entry) string) {
	var lines tallied
	for _, o := range s.Faults {
		for _, e := range o.Reactions {
			if fits(e) {
				lines.add(jsonvalue.Clip(Inert(word(o, e)), maxLine))
			}
		}
	}
	if len(lines.order) > 0 {
		p.heading(title)
	}
	for _, line := range lines.order[:min(len(lines.order), maxSteps)] {
		p.linef("  %s", line)
	}
	if more := len(lines.order) - maxSteps; more > 0 {
		p.linef("  and %d more; --format json has them all", more)
	}
}
