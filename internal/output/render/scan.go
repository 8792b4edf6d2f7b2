package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
)

// Scan words a scorecard in full, for a terminal.
func Scan(card *report.Scorecard, colour bool) string {
	p := &page{colour: colour}
	name := strings.TrimSpace(cmp.Or(card.Name, "unnamed server"))
	p.linef("%s", p.styled(bold, Inert(strings.Join([]string{name, card.Transport, *card.ProtocolVersion, Count(card.Tools, "tool")}, " · "))))
	p.heading("Error handling: " + percent(card.ErrorHandlingScore))
	p.linef("  unknown method     %s\n  unknown tool       %s\n  missing arguments  %s",
		card.Probes.UnknownMethod, card.Probes.UnknownTool, card.Probes.MissingRequiredArgs)
	p.heading(fmt.Sprintf("Output schemas: %s of tools have one, %s an enforceable one", percent(card.OutputSchemaCoverage), percent(card.EnforceableRate)))
	var without []string
	for _, output := range card.Outputs {
		if !output.HasSchema && output.Suggested == nil {
			without = append(without, output.Tool)
			continue
		}
		p.linef("  %s", Inert(outputLine(output)))
		if output.Suggested != nil {
			p.linef("    %s", p.styled(dim, Inert(fmt.Sprintf("from %s, consider %s",
				Count(output.OutputsSeen, "output"), jsonvalue.Clip(jsonvalue.Text(output.Suggested), 2*maxLine)))))
		}
	}
	if without != nil {
		p.linef("  no schema: %s", Inert(firstNames(without)))
	}
	if len(card.Advice) > 0 {
		p.heading("Advice on definitions")
	}
	for _, advice := range card.Advice {
		p.linef("  %s\n    %s", Inert(strings.TrimSuffix(advice.ID+": "+firstNames(advice.Tools), ": ")), Inert(advice.Message))
	}
	if len(card.Notes) > 0 {
		p.heading("Notes")
	}
	for _, note := range card.Notes {
		p.linef("  %s", Inert(note))
	}
	return p.String()
}

func outputLine(output report.OutputScore) string {
	verdict := "vacuous"
	switch {
	case !output.HasSchema:
		return output.Tool + ": no schema"
	case output.Enforceable:
		verdict = "enforceable"
	}
	line := fmt.Sprintf("%s: %s, %d of %s tight", output.Tool, verdict, output.Fields-len(output.Loose), Count(output.Fields, "field"))
	if len(output.Loose) > 0 {
		line += "; loose: " + firstNames(output.Loose)
	}
	return line
}

// scorecardBrief is the scorecard's part of a run's report.
func (p *page) scorecardBrief(card *report.Scorecard) {
	if card == nil {
		return
	}
	p.heading("Scorecard (no verdict; details with shakedown scan)")
	line := "error handling " + percent(card.ErrorHandlingScore)
	if card.Tools > 0 {
		line += fmt.Sprintf(" · output schemas on %d of %s, %d enforceable", card.ToolsWithOutputSchema, Count(card.Tools, "tool"), card.Enforceable)
	}
	var ids []string
	for _, advice := range card.Advice {
		ids = append(ids, advice.ID)
	}
	if ids != nil {
		line += " · advice: " + strings.Join(ids, ", ")
	}
	p.linef("  %s", Inert(line))
}

func firstNames(names []string) string {
	if len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
}
