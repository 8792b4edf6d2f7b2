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
		for _, name := range r.Names() {
			byID[name] = r
		}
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
	_, section, _ := strings.Cut(string(page), "cannot be judged from outside:")
	section, _, _ = strings.Cut(section, "\n## ")
	byID := rulesByID()
	for _, row := range requirements(t) {
		if listed, hasRule := strings.Contains(section, "`"+row["id"]+"`"), byID[row["id"]] != nil; listed == hasRule {
			t.Errorf("%s must have either a rule or a reason in docs/conformance.md; it has a rule: %v", row["id"], hasRule)
		}
	}
}

// holdsWider says whether a rule is checked in more revisions than the inventory's. A transport binds whatever
// revision is agreed over it, staying alive is information in any, and each revision's text has the cap on completions.
func holdsWider(r *rule.Rule) bool {
	return r.Area() == "sse" ||
		slices.Contains([]string{"http.origin-403", "http.bind-localhost", "stdio.exit-on-eof", "completion.max-100-values"}, r.ID)
}

func TestRulesAgreeWithTheirRequirements(t *testing.T) {
	byID, revisionsOf := rulesByID(), map[*rule.Rule]string{}
	transports := map[string]string{"stdio": transport.Stdio, "http": transport.Streamable, "sse": transport.SSE}
	for _, row := range requirements(t) {
		r := byID[row["id"]]
		if r == nil {
			continue
		}
		revisionsOf[r] += row["revisions"]
		if r.ID == row["id"] && (string(r.Level) != row["level"] || r.Cite != row["section"]) {
			t.Errorf("%s is a %s of %s, not a %s of %s", r.ID, row["level"], row["section"], r.Level, r.Cite)
		}
		if row["transport"] != "any" && !slices.Contains(r.Transports, transports[row["transport"]]) {
			t.Errorf("%s holds only on %s", r.ID, row["transport"])
		}
	}
	for _, r := range rules.All() {
		if revisionsOf[r] == "" {
			if r.Level != rule.Practice && r.Area() != "auth" {
				t.Errorf("%s claims the level %s, but the inventory does not have it", r.ID, r.Level)
			}
			continue
		}
		for _, revision := range protocol.Revisions {
			want, got := strings.Contains(revisionsOf[r], revision), r.Revisions == nil || slices.Contains(r.Revisions, revision)
			if got != want && (want || !holdsWider(r)) {
				t.Errorf("%s in %s: the inventory says %v", r.ID, revision, want)
			}
		}
	}
}
