package evidence

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
)

// Formats are those that Render takes.
var Formats = []string{"terminal", "json", "sarif"}

var labels = map[string]string{access.Pass: "PASS", access.Fail: "FAIL", access.Error: "ERROR",
	access.NotTested: "SKIP", access.Advice: "NOTE"}

// Render writes the record in one of the Formats.
func (r *Record) Render(format string) (string, error) {
	var value any = r
	switch format {
	case "terminal":
		return r.terminal(), nil
	case "sarif":
		value = r.sarif()
	}
	data, err := jsonvalue.Indent(value)
	return string(data), err
}

func (result Result) explanation() string {
	if result.Verdict == access.NotTested {
		return "not tested: " + result.Observed
	}
	if result.Expected == "" {
		return result.Observed
	}
	text := fmt.Sprintf("expected %s, observed %s", result.Expected, result.Observed)
	if result.Detail != "" {
		text += ": " + result.Detail
	}
	return text
}

// String words a mutation's response in a line.
func (m Mutation) String() string {
	return fmt.Sprintf("%s: HTTP %d, %s of %s, JSON-RPC error: %t, session established: %t",
		m.Kind, m.Status, render.Count(m.Bytes, "byte"), cmp.Or(m.ContentType,
			"no stated type"), m.JSONRPCError, m.SessionEstablished)
}

func (r *Record) terminal() string {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(render.Inert(fmt.Sprintf(format, args...)) + "\n") }
	for _, m := range r.Mutations {
		line("%s", m)
	}
	verdicts, width := r.Verdicts(), 0
	if len(verdicts) == 0 {
		return text.String()
	}
	for _, result := range verdicts {
		width = max(width, len(result.CaseID))
	}
	for _, result := range verdicts {
		line("%-5s  %-*s  %s", labels[result.Verdict], width, result.CaseID, result.Title)
		if result.Verdict == access.Pass {
			continue
		}
		line("       %s", result.explanation())
		if result.Source != nil {
			line("       %s:%d", result.Source.URI, result.Source.Line)
		}
	}
	summary := fmt.Sprintf("%d passed, %d failed, %s", r.Count(access.Pass), r.Count(access.Fail),
		render.Count(r.Count(access.Error), "error"))
	if notes := r.Count(access.Advice); notes > 0 {
		summary += ", " + render.Count(notes, "note")
	}
	if skipped := r.Count(access.NotTested); skipped > 0 {
		summary += fmt.Sprintf(", %d not tested", skipped)
	}
	return text.String() + "\n" + summary + "\n"
}

// sarif makes each case a rule, which is how MCPRift's alerts are named.
func (r *Record) sarif() any {
	log := render.SARIF{Tool: r.Tool.Name, Version: r.Tool.Version}
	levels := map[string]string{access.Fail: "error", access.Error: "warning", access.Advice: "note"}
	for _, result := range r.Verdicts() {
		log.AddRule(result.CaseID, result.Title, nil)
		if levels[result.Verdict] == "" {
			continue
		}
		source := cmp.Or(result.Source, &Source{})
		log.AddResult(render.SARIFResult{
			RuleID: result.CaseID, Level: levels[result.Verdict], Message: result.Title + ": " + result.explanation(),
			File: source.URI, Line: source.Line, Fingerprints: map[string]any{"caseId/v1": result.CaseID},
		})
	}
	return log.Document(nil)
}
