package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/rules/change"
)

const (
	// contextWords is how many unchanged words stand on each side of a changed one.
	contextWords = 6
	// maxProof is the most bytes of a proof that are shown. JSON has all of it.
	maxProof = 2000
	// maxMarkdownBytes keeps the text within the 65,536 characters of a comment on GitHub.
	maxMarkdownBytes = 60_000
)

var (
	classStyles = map[change.Class]string{change.Breaking: "1;31", change.Risky: "1;33", change.Safe: "1;32"}
	classTitles = map[change.Class]string{change.Breaking: "Breaking", change.Risky: "Risky", change.Safe: "Safe"}
)

// Changes is the difference between two versions of a server, as diff --json prints it.
type Changes struct {
	FormatVersion int              `json:"formatVersion"`
	Old           string           `json:"old"`
	New           string           `json:"new"`
	Breaking      int              `json:"breaking"`
	Risky         int              `json:"risky"`
	Safe          int              `json:"safe"`
	Changes       []*change.Change `json:"changes"`
}

// NewChanges compares two snapshots.
func NewChanges(old, current *snapshot.Snapshot) *Changes {
	changes := change.Compare(old, current)
	return &Changes{
		FormatVersion: 1,
		Old:           releaseOf(old),
		New:           releaseOf(current),
		Breaking:      change.Count(changes, change.Breaking),
		Risky:         change.Count(changes, change.Risky),
		Safe:          change.Count(changes, change.Safe),
		Changes:       changes,
	}
}

func releaseOf(s *snapshot.Snapshot) string {
	if s.Name == "" {
		return "a server"
	}
	return strings.TrimSpace(s.Name + " " + s.Version)
}

func (c *Changes) summary() string {
	if len(c.Changes) == 0 {
		return "No change"
	}
	return fmt.Sprintf("%d breaking, %d risky, %d safe", c.Breaking, c.Risky, c.Safe)
}

// Terminal words the changes for the terminal that w may be.
func (c *Changes) Terminal(w io.Writer) string {
	p := pageFor(w)
	p.linef("%s", p.styled(bold, Inert(c.Old+" → "+c.New)))
	var class change.Class
	var subject string
	for _, each := range c.Changes {
		if each.Class != class {
			class, subject = each.Class, ""
			p.linef("\n%s", p.styled(classStyles[class], classTitles[class]))
		}
		if name := strings.TrimSpace(each.Subject + " " + each.Name); name != subject {
			subject = name
			p.linef("  %s", p.styled(bold, Inert(subject)))
		}
		p.linef("%s", strings.TrimRight("    "+Inert(each.Message)+"  "+p.optional(dim, each.RuleID), " "))
		if each.Proof != nil {
			p.linef("      %s", Inert(jsonvalue.Clip(each.Evidence(), maxProof)))
		}
		if each.Words != nil {
			p.linef("      %s", wordDiff(each.Words, Inert,
				func(text string) string { return p.styled("31", "[-"+text+"-]") },
				func(text string) string { return p.styled("32", "{+"+text+"+}") }))
		}
	}
	p.linef("\n%s", c.summary())
	return p.String()
}

// optional is styled for a text that may be empty.
func (p *page) optional(style, text string) string {
	if text == "" {
		return ""
	}
	return p.styled(style, text)
}

func wordDiff(runs []change.Words, escape, removed, added func(string) string) string {
	var parts []string
	for i, run := range runs {
		switch run.Edit {
		case change.Removed:
			parts = append(parts, removed(escape(run.Text)))
		case change.Added:
			parts = append(parts, added(escape(run.Text)))
		default:
			parts = append(parts, escape(abridged(run.Text, i > 0, i < len(runs)-1)))
		}
	}
	return strings.Join(parts, " ")
}

// abridged keeps of some unchanged words those next to a change.
func abridged(text string, changeBefore, changeAfter bool) string {
	words := strings.Fields(text)
	if len(words) <= 2*contextWords+1 {
		return text
	}
	short := "…"
	if changeBefore {
		short = strings.Join(words[:contextWords], " ") + " " + short
	}
	if changeAfter {
		short += " " + strings.Join(words[len(words)-contextWords:], " ")
	}
	return short
}

// Markdown words the changes for a pull request.
func (c *Changes) Markdown() string {
	p, mark := &page{}, verdictMarks[Passed]
	if c.Breaking > 0 {
		mark = verdictMarks[Failed]
	} else if c.Risky > 0 {
		mark = verdictMarks[Incomplete]
	}
	p.linef("## %s %s: %s", mark, MarkdownText(c.Old+" → "+c.New), c.summary())
	var class change.Class
	for i, each := range c.Changes {
		item := markdownChange(each)
		if p.Len()+len(item) > maxMarkdownBytes {
			p.linef("\n… and %s, which `shakedown diff` lists.", Count(len(c.Changes)-i, "more change"))
			break
		}
		if each.Class != class {
			class = each.Class
			p.linef("\n### %s\n", classTitles[class])
		}
		p.WriteString(item)
	}
	return p.String()
}

func markdownChange(c *change.Change) string {
	p := &page{}
	p.linef("- **%s**: %s", MarkdownText(strings.TrimSpace(c.Subject+" "+c.Name)), MarkdownText(c.Message))
	if c.Proof != nil {
		for line := range strings.Lines(MarkdownBlock(jsonvalue.Clip(c.Evidence(), maxProof))) {
			p.linef("  %s", strings.TrimSuffix(line, "\n"))
		}
	}
	if c.Words != nil {
		p.linef("  > <span>%s</span>", wordDiff(c.Words, MarkdownText,
			func(text string) string { return "<del>" + text + "</del>" },
			func(text string) string { return "<ins>" + text + "</ins>" }))
	}
	return p.String()
}

func pageFor(w io.Writer) *page { return &page{colour: IsTerminal(w) || colourForced()} }
