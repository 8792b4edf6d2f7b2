package rules_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

// requirement is a row of the inventory of the specification, by column name.
type requirement map[string]string

// requirements returns the rows outside authorization, which has checks of its own.
func requirements(t *testing.T) (rows []requirement) {
	data, err := os.ReadFile(shareddata.Path(t, "spec/requirements.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	columns := strings.Split(lines[0], "\t")
	for _, line := range lines[1:] {
		row := requirement{}
		for i, cell := range strings.Split(line, "\t") {
			row[columns[i]] = cell
		}
		if row["area"] != "auth" {
			rows = append(rows, row)
		}
	}
	return rows
}

func rulesByID() map[string]*rule.Rule {
	byID := map[string]*rule.Rule{}
	for _, r := range rules.All() {
		byID[r.ID] = r
	}
	return byID
}

func TestObservableRequirementsHaveRules(t *testing.T) {
	byID, observable, covered := rulesByID(), map[rule.Level]int{}, map[rule.Level]int{}
	for _, row := range requirements(t) {
		if level := rule.Level(row["level"]); row["observable"] != "no" {
			if observable[level]++; byID[row["id"]] != nil {
				covered[level]++
			}
		}
	}
	for level, leastPercent := range map[rule.Level]int{rule.Must: 95, rule.Should: 80} {
		t.Logf("%s: %d of %d", level, covered[level], observable[level])
		if observable[level] == 0 || 100*covered[level] < leastPercent*observable[level] {
			t.Errorf("fewer than %d%% of the observable %s requirements have a rule", leastPercent, level)
		}
	}
}

func TestRequirementsWithoutARuleAreInTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../docs/conformance.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Requirements without a rule")
	section, _, _ = strings.Cut(section, "\n## ")
	byID := rulesByID()
	for _, row := range requirements(t) {
		if listed, hasRule := strings.Contains(section, "`"+row["id"]+"`"), byID[row["id"]] != nil; listed == hasRule {
			t.Errorf("%s must have either a rule or a reason in docs/conformance.md; it has a rule: %v", row["id"], hasRule)
		}
	}
}

func TestRulesAgreeWithTheirRequirements(t *testing.T) {
	byID := rulesByID()
	transports := map[string]string{"stdio": transport.Stdio, "http": transport.Streamable, "sse": transport.SSE, "any": transport.Stdio}
	for _, row := range requirements(t) {
		r := byID[row["id"]]
		if delete(byID, row["id"]); r == nil {
			continue
		}
		if string(r.Level) != row["level"] || r.Cite != row["section"] {
			t.Errorf("%s is a %s of %s, not a %s of %s", r.ID, row["level"], row["section"], r.Level, r.Cite)
		}
		for _, revision := range protocol.Revisions {
			// The SSE transport binds whatever revision is agreed over it, and staying alive is information in any.
			want := strings.Contains(row["revisions"], revision)
			if wider := row["transport"] == "sse" || r.ID == "stdio.exit-on-eof"; r.Applies(revision, transports[row["transport"]]) != want && (want || !wider) {
				t.Errorf("%s on %s in %s: the inventory says %v", r.ID, row["transport"], revision, want)
			}
		}
		if row["transport"] != "any" && !slices.Contains(r.Transports, transports[row["transport"]]) {
			t.Errorf("%s holds only on %s", r.ID, row["transport"])
		}
	}
	for id, r := range byID {
		if r.Level != rule.Practice && r.Area() != "auth" {
			t.Errorf("%s claims the level %s, but the inventory does not have it", id, r.Level)
		}
	}
}
