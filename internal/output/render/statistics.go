package render

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
)

const (
	maxRowName   = 44
	shortExample = 90
)

// Fuzzing writes a table of the tools and one of the protocol types, then the report that ends a run.
func Fuzzing(w io.Writer, r *report.Report, verbose bool) error {
	p := &page{colour: IsTerminal(w)}
	p.statistics("Tool", r.Tools, verbose)
	p.statistics("Protocol type", r.Types, verbose)
	if _, err := io.WriteString(w, p.String()); err != nil {
		return err
	}
	if verbose {
		return Verbose(w, r)
	}
	return Terminal(w, r)
}

func (p *page) statistics(title string, rows []report.Statistics, verbose bool) {
	if len(rows) == 0 {
		return
	}
	nameOf := func(row report.Statistics) string { return jsonvalue.Clip(Inert(row.Name), maxRowName) }
	width, total := len(title), report.Statistics{Name: "Total"}
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(nameOf(row)))
	}
	cells := func(values ...any) string {
		return fmt.Sprintf("%-*s  %-10s  %7v  %7v  %8v  %10v", append([]any{width}, values...)...)
	}
	figures := func(row report.Statistics) string {
		rate := fmt.Sprintf("%.1f%%", 100*float64(row.Successes)/float64(max(1, row.Runs)))
		return cells(nameOf(row), row.Phase, row.Runs, rate, row.Refusals, row.Exceptions)
	}
	p.linef("%s", p.styled(bold, cells(title, "Phase", "Runs", "Success", "Refusals", "Exceptions")))
	for _, row := range rows {
		p.linef("%s", figures(row))
		for _, kind := range []string{"success", "refusal", "exception"} {
			if example, found := row.Examples[kind]; found {
				p.linef("%s", p.styled(dim, fmt.Sprintf("    %-9s  %s", kind, exampleLine(example, verbose))))
			}
		}
		total.Runs, total.Successes = total.Runs+row.Runs, total.Successes+row.Successes
		total.Refusals, total.Exceptions = total.Refusals+row.Refusals, total.Exceptions+row.Exceptions
	}
	p.linef("%s\n", p.styled(bold, figures(total)))
}

// plainEnvelope matches the part that all correct messages of a type share.
var plainEnvelope = regexp.MustCompile(`^\{"jsonrpc":"2\.0",(?:"id":\d{1,9},)?"method":"([\w/]+)"(?:,"params":(.*?))?\}?$`)

func exampleLine(example string, verbose bool) string {
	example = strings.TrimSpace(example)
	if verbose {
		return Inert(example)
	}
	return jsonvalue.Clip(Inert(strings.TrimSpace(plainEnvelope.ReplaceAllString(example, "$1 $2"))), shortExample)
}
