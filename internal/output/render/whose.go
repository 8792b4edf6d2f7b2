package render

import (
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Tested says how many of the tools were really tested: those that succeeded, or showed a defect.
// It is empty for a run that was not about tools, or that says elsewhere that it called none.
func Tested(r *report.Report) string {
	if r.Budget == 0 || len(r.Tools) == 0 || len(r.Server.Tools) == 0 {
		return ""
	}
	worked, faulty := map[string]bool{}, map[string]bool{}
	for _, row := range r.Tools {
		worked[row.Name] = worked[row.Name] || row.Successes > 0
	}
	for _, f := range r.Findings {
		faulty[f.Tool] = faulty[f.Tool] || f.Severity != rule.Info
	}
	tested, withFindings := 0, 0
	for _, tool := range r.Server.Tools {
		name, _ := tool["name"].(string)
		if name != "" && faulty[name] {
			withFindings++
		} else if worked[name] {
			tested++
		}
	}
	text := fmt.Sprintf("Tested %d of %s", tested+withFindings, Count(len(r.Server.Tools), "tool"))
	if withFindings > 0 {
		text += fmt.Sprintf(", %d with findings", withFindings)
	}
	return text
}

// foldable says whether a finding is left to the one line on the SDK. A high one harms users whoever is at fault.
func foldable(r *report.Report, f *rule.Finding) bool {
	return r.SDK != nil && f.SDK != "" && f.Severity != rule.High && !r.Fails(f) && r.Known(f) == nil
}

// sdkIssues words the foldable findings in one line, or gives "" if there are none.
func sdkIssues(r *report.Report) string {
	issues, mended := 0, 0
	for _, f := range r.Findings {
		if !foldable(r, f) {
			continue
		}
		issues++
		if slices.Contains(r.SDK.Mended, f.ID) {
			mended++
		}
	}
	if issues == 0 {
		return ""
	}
	text := Count(issues, "known issue") + " of " + sdkName(r)
	if mended > 0 {
		text += fmt.Sprintf("; %d mended in %s", mended, line(r.SDK.MendedIn))
	}
	return text
}

func sdkName(r *report.Report) string { return line("the " + r.SDK.Name + " SDK " + r.SDK.Version) }

// sdkNote says that a finding is the SDK's, or gives "" if it is not.
func sdkNote(r *report.Report, f *rule.Finding) string {
	if r.SDK == nil || f.SDK == "" {
		return ""
	}
	note := "A known issue of " + sdkName(r)
	if slices.Contains(r.SDK.Mended, f.ID) {
		note += ", mended in " + line(r.SDK.MendedIn)
	}
	return note
}

// place is file:line, where that is more than a guess.
func place(at report.Location) string {
	if at.File == "" || at.Basis == report.EntryPoint {
		return ""
	}
	return Inert(fmt.Sprintf("%s:%d", at.File, at.Line))
}
