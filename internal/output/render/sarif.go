package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
)

type object = map[string]any

var (
	sarifLevels = map[rule.Severity]string{rule.High: "error", rule.Medium: "warning", rule.Low: "note", rule.Info: "note"}
	// GitHub ranks a rule tagged "security" by a score like CVSS's.
	securityScores = map[rule.Severity]string{rule.High: "8.0", rule.Medium: "5.5", rule.Low: "3.0", rule.Info: "0.1"}
)

func writeSARIF(w io.Writer, d *document) error {
	log, indexes := SARIF{Tool: "Shakedown", Version: d.Version}, map[string]int{}
	notes := []object{}
	for _, e := range d.Entries {
		// GitHub ignores a result's suppressions, so as a result it would be an open alert.
		if e.Known != nil {
			text := fmt.Sprintf("%s [%s]. %s", e.Title, e.ID, knownNote(e.Known))
			notes = append(notes, object{"level": "note", "message": sarifMessage(text)})
			continue
		}
		if _, listed := indexes[e.RuleID]; !listed {
			indexes[e.RuleID] = log.AddRule(e.Rule.ID, e.Rule.Title, sarifRule(e.Rule))
		}
		log.AddResult(d.sarifResult(e, indexes[e.RuleID]))
	}
	for _, gap := range d.Gaps() {
		notes = append(notes, object{"level": "note", "message": sarifMessage("Not tested: " + strings.Join(gap.Subjects, ", ") + ": " + gap.Reason)})
	}
	invocation := object{"executionSuccessful": !d.BrokenOff(), "toolExecutionNotifications": notes}
	data, err := jsonvalue.Indent(log.Document(object{"invocations": []object{invocation}}))
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func sarifRule(r *rule.Rule) object {
	help := cmp.Or(strings.TrimSpace(r.Checks+"\n\n"+r.Why), r.Title)
	if r.Fix != "" {
		help += "\n\nFix: " + r.Fix
	}
	properties := object{"tags": []string{"mcp"}, "precision": "very-high"}
	if r.Is(rule.Security) {
		properties["tags"], properties["security-severity"] = []string{"mcp", "security"}, securityScores[r.Severity]
	}
	described := object{
		"fullDescription":      object{"text": cmp.Or(r.Why, r.Title)},
		"help":                 object{"text": help},
		"defaultConfiguration": object{"level": cmp.Or(sarifLevels[r.Severity], "warning")},
		"properties":           properties,
	}
	if link := r.Link(); link != "" {
		described["helpUri"] = link
	}
	return described
}

func (d *document) sarifResult(e entry, ruleIndex int) SARIFResult {
	result := object{"ruleIndex": ruleIndex, "properties": object{"severity": e.Severity, "layer": e.Layer, "revision": e.Revision}}
	if d.Baseline != nil {
		result["baselineState"] = "new"
	}
	return SARIFResult{
		RuleID: e.RuleID, Level: sarifLevels[e.Severity], Message: e.Title + ".\n" + e.details(), More: result,
		// Code scanning drops a result that has no file.
		File: cmp.Or(e.Location.File, "README.md"), Base: "%SRCROOT%", Line: e.Location.Line, Function: line(e.Tool),
		// GitHub reads only the first. Left to hash the line itself, it would merge findings that share one.
		Fingerprints: object{"primaryLocationLineHash": e.ID + ":1", "shakedownFindingId/v1": e.ID},
	}
}
