package render

import (
	"cmp"
	"io"
	"net/url"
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
	rules, results, indexes := []object{}, []object{}, map[string]int{}
	for _, e := range d.Entries {
		if _, listed := indexes[e.RuleID]; !listed {
			indexes[e.RuleID], rules = len(rules), append(rules, sarifRule(e.Rule))
		}
		results = append(results, d.sarifResult(e, indexes[e.RuleID]))
	}
	notes := []object{}
	for _, gap := range d.Gaps() {
		notes = append(notes, object{"level": "note", "message": sarifMessage("Not tested: " + strings.Join(gap.Subjects, ", ") + ": " + gap.Reason)})
	}
	data, err := jsonvalue.Indent(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "Shakedown", "version": d.Version, "rules": rules}},
			"invocations": []object{{"executionSuccessful": !d.BrokenOff(), "toolExecutionNotifications": notes}},
			"results":     results,
		}},
	})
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
		"id":                   r.ID,
		"shortDescription":     object{"text": r.Title},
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

func (d *document) sarifResult(e entry, ruleIndex int) object {
	// Code scanning drops a result that has no file.
	file := &url.URL{Path: cmp.Or(e.Location.File, "README.md")}
	location := object{"physicalLocation": object{
		"artifactLocation": object{"uri": file.String(), "uriBaseId": "%SRCROOT%"},
		"region":           object{"startLine": max(1, e.Location.Line)},
	}}
	if e.Tool != "" {
		location["logicalLocations"] = []object{{"name": line(e.Tool), "kind": "function"}}
	}
	result := object{
		"ruleId": e.RuleID, "ruleIndex": ruleIndex, "level": sarifLevels[e.Severity],
		"message":   sarifMessage(e.Title + ".\n" + e.details()),
		"locations": []object{location},
		// GitHub reads only the first. Left to hash the line itself, it would merge findings that share one.
		"partialFingerprints": object{"primaryLocationLineHash": e.ID + ":1", "shakedownFindingId/v1": e.ID},
		"properties":          object{"severity": e.Severity, "layer": e.Layer, "revision": e.Revision},
	}
	if e.Known != nil {
		result["baselineState"], result["suppressions"] = "unchanged", []object{{"kind": "external", "justification": knownNote(e.Known)}}
	} else if d.Baseline != nil {
		result["baselineState"] = "new"
	}
	return result
}

// sarifMessage breaks up [text](target), which is a link even in SARIF's plain text.
func sarifMessage(text string) object { return object{"text": strings.ReplaceAll(text, "](", "] (")} }
