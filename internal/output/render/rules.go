package render

import (
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
)

const explanationWidth = 96

// scope words a rule's level and where it holds.
func scope(r *rule.Rule) string {
	revisions, transports := "every revision", "every transport"
	if n := len(r.Revisions); n > 0 {
		revisions = strings.Join(r.Revisions, ", ")
		if n > 1 && strings.Join(protocol.Between(r.Revisions[0], r.Revisions[n-1]), ", ") == revisions {
			revisions = r.Revisions[0] + " to " + r.Revisions[n-1]
		}
	}
	if r.Transports != nil {
		transports = strings.Join(r.Transports, ", ")
	}
	return fmt.Sprintf("%s · %s severity · %s · %s", r.Level, r.Severity, revisions, transports)
}

type passage struct{ label, text string }

func passages(r *rule.Rule) (all []passage) {
	for _, each := range []passage{{"Checks", r.Checks}, {"Why", r.Why}, {"Fix", r.Fix}} {
		if each.text != "" {
			all = append(all, each)
		}
	}
	if r.Needs != "" {
		all = append(all, passage{"Needs", "To see " + r.Needs + "."})
	}
	if r.Aliases != nil {
		all = append(all, passage{"Aliases", strings.Join(r.Aliases, ", ")})
	}
	return all
}

// Explanation is all that a rule says of itself, for a terminal.
func Explanation(r *rule.Rule) string {
	var p page
	p.linef("%s: %s\n%s\n", Inert(r.ID), Inert(r.Title), Inert(scope(r)))
	for _, each := range append(passages(r), passage{"See", r.Link()}) {
		for i, text := range wrapped(Inert(each.text), explanationWidth) {
			if i > 0 {
				each.label = ""
			}
			p.linef("  %-7s %s", each.label, text)
		}
	}
	return p.String()
}

func wrapped(text string, width int) (lines []string) {
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// markup escapes only what would change a rule's own text, so that the page reads well unrendered.
var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "_", `\_`, "$", `\$`)

// RuleReference is the same text for rules sorted by id, as Markdown with a section for each area.
func RuleReference(rules []*rule.Rule) string {
	var p page
	var areas []string
	for i, r := range rules {
		if i == 0 || rules[i-1].Area() != r.Area() {
			areas = append(areas, fmt.Sprintf("[%s](#%[1]s)", r.Area()))
			p.linef("\n## %s", r.Area())
		}
		p.linef("\n### %s\n\n**%s.** %s · [source](%s)\n", r.ID, markup.Replace(r.Title), scope(r), r.Link())
		for _, each := range passages(r) {
			p.linef("- %s: %s", each.label, markup.Replace(each.text))
		}
	}
	return strings.Join(areas, " ·\n") + "\n" + p.String()
}
