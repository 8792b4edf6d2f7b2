package journal

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/rule"
)

const (
	maxToolWidth = 72
	maxLineWidth = 220
	maxReactions = 8
)

// Text words what a client did after each fault. Faults with the same course share a row.
func (s *Summary) Text(colour bool) string {
	p := &page{colour: colour}
	counts := []string{
		render.Count(s.Runs, "run") + " of wrap", render.Count(s.Messages, "message"), render.Count(len(s.Faults), "fault"),
	}
	p.linef("%s", render.Bold(strings.Join(counts, " · "), colour))
	if len(s.Faults) > 0 {
		p.linef("\n%s", faultTable(s.Faults))
	}
	p.reactions(s, "Acted on garbage", func(e Entry) bool { return e.Reaction == PassedCorrupted },
		func(o *Outcome, e Entry) string {
			return fmt.Sprintf("%s of %s → %s", o.Fault, cmp.Or(o.Tool, o.Method), e.Detail)
		})
	unsafeRetry := func(e Entry) bool { return e.NotIdempotent }
	p.reactions(s, "Retried, though not marked idempotent", unsafeRetry, func(o *Outcome, _ Entry) string {
		return fmt.Sprintf("%s was sent again after %s; the server had already answered the first call", o.Tool, o.Fault)
	})
	if len(s.Findings) > 0 {
		p.heading("In the server's own traffic (seen once, not confirmed; shakedown run confirms)")
	}
	for _, f := range s.Findings {
		// The file may have been edited, so no field is trusted.
		severity, _ := rule.ParseSeverity(string(f.Severity))
		finding := &rule.Finding{Severity: severity, Title: f.Title, RuleID: render.Inert(f.RuleID)}
		p.linef("%s\n          %s", render.FindingLine(finding, colour), render.Inert(f.Message))
	}
	verdict := []string{"No corrupted value was seen in a later call"}
	if n := s.Garbage(); n > 0 {
		verdict[0] = render.Count(n, "corrupted result") + " passed into later calls"
	}
	for _, note := range []struct {
		count      int
		noun, text string
	}{{s.Count(unsafeRetry), "call", "repeated unsafely"}, {s.Unfinished, "run", "killed or still going"},
		{len(s.TornLines), "line", "cut short and left out"}, {s.Unjudged, "message", "not judged"}} {
		if note.count > 0 {
			verdict = append(verdict, render.Count(note.count, note.noun)+" "+note.text)
		}
	}
	p.linef("\n%s", strings.Join(verdict, " · "))
	return p.String()
}

type page struct {
	strings.Builder
	colour bool
}

func (p *page) linef(format string, args ...any) { fmt.Fprintf(&p.Builder, format+"\n", args...) }

func (p *page) heading(text string) { p.linef("\n%s", render.Bold(text, p.colour)) }

// tallied keeps distinct texts in order, and counts them.
type tallied struct {
	order  []string
	counts map[string]int
}

func (t *tallied) add(text string) {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[text]++
	if t.counts[text] == 1 {
		t.order = append(t.order, text)
	}
}

func faultTable(faults []*Outcome) string {
	var rows tallied
	for _, o := range faults {
		rows.add(render.Inert(o.Fault) + "\t" + jsonvalue.Clip(render.Inert(cmp.Or(o.Tool, o.Method)), maxToolWidth) + "\t%d\t" + render.Inert(course(o)))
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

func course(o *Outcome) string {
	var steps []string
	for _, e := range o.Reactions {
		step := strings.ReplaceAll(e.Reaction, "_", " ")
		switch {
		case e.Reaction == PassedCorrupted:
			step = "passed a corrupted value into " + cmp.Or(e.Tool, e.Method)
		case e.NotIdempotent:
			step += " (not idempotent)"
		}
		steps = append(steps, step)
	}
	return cmp.Or(strings.Join(steps, ", "), "nothing seen")
}

func (p *page) reactions(s *Summary, title string, fits func(Entry) bool, word func(*Outcome, Entry) string) {
	var lines tallied
	for _, o := range s.Faults {
		for _, e := range o.Reactions {
			if fits(e) {
				lines.add(jsonvalue.Clip(render.Inert(word(o, e)), maxLineWidth))
			}
		}
	}
	if len(lines.order) > 0 {
		p.heading(title)
	}
	for _, line := range lines.order[:min(len(lines.order), maxReactions)] {
		p.linef("  %s", line)
	}
	if more := len(lines.order) - maxReactions; more > 0 {
		p.linef("  and %d more; --format json has them all", more)
	}
}
