package evidence

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Formats are those that Render takes.
var Formats = []string{"terminal", "json", "sarif"}

var labels = map[string]string{Pass: "PASS", Fail: "FAIL", Error: "ERROR", NotTested: "SKIP", Advice: "NOTE"}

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
	if result.Verdict == NotTested {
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
		m.Kind, m.Status, render.Count(m.Bytes, "byte"), cmp.Or(m.ContentType, "no stated type"), m.JSONRPCError, m.SessionEstablished)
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
		if result.Verdict == Pass {
			continue
		}
		if line("       %s", result.explanation()); result.Source != nil {
			line("       %s:%d", result.Source.URI, result.Source.Line)
		}
	}
	summary := fmt.Sprintf("%d passed, %d failed, %s", r.Count(Pass), r.Count(Fail), render.Count(r.Count(Error), "error"))
	if notes := r.Count(Advice); notes > 0 {
		summary += ", " + render.Count(notes, "note")
	}
	if skipped := r.Count(NotTested); skipped > 0 {
		summary += fmt.Sprintf(", %d not tested", skipped)
	}
	return text.String() + "\n" + summary + "\n"
}

func (r *Record) sarif() scenario.Object {
	type object = scenario.Object
	rules, results := []any{}, []any{}
	for _, result := range r.Verdicts() {
		rules = append(rules, object{"id": result.CaseID, "shortDescription": object{"text": result.Title}})
		level := map[string]string{Fail: "error", Error: "warning", Advice: "note"}[result.Verdict]
		if level == "" {
			continue
		}
		entry := object{"ruleId": result.CaseID, "level": level, "message": object{"text": result.Title + ": " + result.explanation()},
			"partialFingerprints": object{"caseId/v1": result.CaseID}}
		if source := result.Source; source != nil {
			address := url.URL{Path: source.URI}
			if strings.HasPrefix(source.URI, "/") {
				address.Scheme = "file"
			}
			entry["locations"] = []any{object{"physicalLocation": object{
				"artifactLocation": object{"uri": address.String()}, "region": object{"startLine": max(1, source.Line)}}}}
		}
		results = append(results, entry)
	}
	return object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []any{object{
		"tool": object{"driver": object{"name": r.Tool.Name, "version": r.Tool.Version, "rules": rules}}, "results": results}}}
}
