package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Conformance is Terminal, with the matrix of areas by revision.
func Conformance(w io.Writer, r *report.Report) error {
	return terminal(w, r, false, func(p *page) { p.matrix(r) })
}

func (p *page) matrix(r *report.Report) {
	matrix, areaWidth := r.Matrix(), 0
	if len(matrix.Rows) == 0 {
		return
	}
	for _, row := range matrix.Rows {
		areaWidth = max(areaWidth, len(Inert(row.Area)))
	}
	p.heading("Rules passed, of those tested")
	header := strings.Repeat(" ", 2+areaWidth)
	for _, revision := range matrix.Revisions {
		header += fmt.Sprintf("%13s", Inert(revision))
	}
	p.linef("%s", header)
	for _, row := range matrix.Rows {
		text := fmt.Sprintf("  %-*s", areaWidth, Inert(row.Area))
		for _, cell := range row.Cells {
			switch {
			case cell.Failed > 0:
				text += p.styled(severityStyles[rule.High], fmt.Sprintf("%13s", "✗ "+cellText(cell)))
			case cell.Passed == 0:
				text += p.styled(dim, fmt.Sprintf("%13s", cellText(cell)))
			default:
				text += fmt.Sprintf("%13s", cellText(cell))
			}
		}
		p.linef("%s", text)
	}
	untested := 0
	for _, outcome := range r.Rules {
		if outcome.Status == report.NotTested && len(outcome.Revisions) > 0 {
			untested++
		}
	}
	if untested > 0 {
		p.linef("  %s", p.styled(dim, "Not tested: "+Count(untested, "rule")+" for this transport and these revisions. --json gives each reason."))
	}
}
