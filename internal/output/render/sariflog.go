package render

import (
	"maps"
	"net/url"
	"strings"
)

// SARIF is a log of one run.
type SARIF struct {
	Tool, Version  string
	rules, results []object
}

// SARIFResult is one result. Without a File it has no location.
type SARIFResult struct {
	RuleID, Level, Message string
	// File is a path with slashes, from the folder that Base names if that is set.
	File, Base string
	Line       int
	// Function names the place within the file.
	Function     string
	Fingerprints map[string]any
	// More holds other members.
	More map[string]any
}

// AddRule describes a rule, with any more members, and returns its index.
func (s *SARIF) AddRule(id, title string, more map[string]any) int {
	described := object{"id": id, "shortDescription": object{"text": title}}
	maps.Copy(described, more)
	s.rules = append(s.rules, described)
	return len(s.rules) - 1
}

// AddResult adds a result.
func (s *SARIF) AddResult(r SARIFResult) {
	result := object{"ruleId": r.RuleID, "level": r.Level, "message": sarifMessage(r.Message), "partialFingerprints": r.Fingerprints}
	maps.Copy(result, r.More)
	if r.File != "" {
		result["locations"] = []object{r.location()}
	}
	s.results = append(s.results, result)
}

func (r SARIFResult) location() object {
	file, artifact := &url.URL{Path: r.File}, object{}
	if r.Base != "" {
		artifact["uriBaseId"] = r.Base
	} else if strings.HasPrefix(r.File, "/") {
		file.Scheme = "file"
	}
	artifact["uri"] = file.String()
	location := object{"physicalLocation": object{"artifactLocation": artifact, "region": object{"startLine": max(1, r.Line)}}}
	if r.Function != "" {
		location["logicalLocations"] = []object{{"name": r.Function, "kind": "function"}}
	}
	return location
}

// Document returns the log as JSON values, with any more members in its run.
func (s *SARIF) Document(more map[string]any) any {
	driver := object{"name": s.Tool, "version": s.Version, "rules": append([]object{}, s.rules...)}
	run := object{"tool": object{"driver": driver}, "results": append([]object{}, s.results...)}
	maps.Copy(run, more)
	return object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{run}}
}

// sarifMessage breaks up [text](target), which is a link even in SARIF's plain text.
func sarifMessage(text string) object { return object{"text": strings.ReplaceAll(text, "](", "] (")} }
