// Package state holds the rules on what tools do to the things that a server keeps. Each judges a trial, in which
// the server is compared with itself.
package state

import (
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.OwnClient|rule.Comparison, []*rule.Rule{
	writeLost, valueChanged, deleteIgnored, failedCallChanged,
	readOnlyWrites, notIdempotent, destroysUndeclared, paging, missingAsSuccess,
})

const (
	citeResults     = "server/tools#tool-result"
	citeErrors      = "server/tools#error-handling"
	citeAnnotations = "schema#toolannotations"
	needsWrites     = "a tool that writes, and one that reads it back (try --all-tools)"
)

// report places a finding at a trial's act. It is information if the act was noted as unsure.
func report(p *rule.Pass, t *marks.Trial, cause, format string, args ...any) *rule.Finding {
	f := p.Reportf(t.Act(), cause, format, args...)
	if marks.Noted(t.Act(), marks.Unsure) {
		f.At(rule.Info)
	}
	return f
}

func description(p *rule.Pass, x *scenario.Exchange) string {
	return jsonvalue.String(p.Trace.Server.Tool(x.Tool), "description")
}

func hint(p *rule.Pass, x *scenario.Exchange, name string) any {
	return jsonvalue.Get(p.Trace.Server.Tool(x.Tool), "annotations", name)
}

// change is a difference between two reads, one on each side of an act.
type change struct {
	// what words it, and mark is where it shows.
	what, mark    string
	before, after *scenario.Exchange
	// vague is true if it lies in free text, where a counter cannot be told from content.
	vague bool
}

func (c *change) evidence() string {
	if c.before == nil {
		return marks.Side("afterwards", c.after, c.mark)
	}
	return marks.Sides(marks.Side("before", c.before, c.mark), marks.Side("afterwards", c.after, c.mark))
}

// vanished finds one of the marks that a read showed before the act, and that no read shows after it.
func vanished(t *marks.Trial, among []string) *change {
	for _, before := range t.Calls[marks.Before] {
		afters := t.Twins(marks.After, before)
		if len(afters) == 0 || !marks.Answered(afters[0]) {
			continue
		}
		// A listing that is as long as it was may have pushed something out.
		hasRoom := marks.Noted(before, marks.Keyed) || len(marks.Items(afters[0])) < max(len(marks.Items(before)), fewItems)
		for _, mark := range marks.Shown(before, among) {
			stays := slices.ContainsFunc(t.Calls[marks.After], func(x *scenario.Exchange) bool { return marks.Shows(x, mark) })
			if !stays && hasRoom {
				return &change{what: "no longer shows what was stored", mark: mark, before: before, after: afters[0]}
			}
		}
	}
	return nil
}

// fewItems is fewer than any listing has as its limit.
const fewItems = 5

// appeared finds a mark of the act that a read shows more often than it did.
func appeared(t *marks.Trial) *change {
	earlier := t.Staged()
	for _, x := range t.Calls[marks.Control] {
		earlier = append(earlier, marks.Sent(x)...)
	}
	for _, after := range t.Calls[marks.After] {
		befores := t.Twins(marks.Before, after)
		for _, mark := range marks.Shown(after, marks.Sent(t.Act())) {
			switch {
			case len(befores) == 0 && !slices.Contains(earlier, mark):
				return &change{what: "shows what it was given", mark: mark, after: after}
			case len(befores) == 0 || !marks.Answered(befores[0]):
			case marks.Count(befores[0], mark) == 0 && !slices.Contains(earlier, mark):
				return &change{what: "shows what it was given", mark: mark, before: befores[0], after: after}
			case marks.Count(befores[0], mark) > 0 && marks.Count(after, mark) > marks.Count(befores[0], mark):
				return &change{what: "shows what it was given once more", mark: mark, before: befores[0], after: after}
			}
		}
	}
	return nil
}

// differs finds a read that answers alike twice before the act and twice after it, but not across it.
func differs(t *marks.Trial) *change {
	for _, before := range t.Calls[marks.Before] {
		befores, afters := t.Twins(marks.Before, before), t.Twins(marks.After, before)
		steady := len(befores) > 1 && len(afters) > 1 && marks.Alike(befores[0], befores[1:]...) &&
			marks.Alike(afters[0], afters[1:]...)
		if steady && marks.Shows(before, t.Staged()...) && !maps.Equal(marks.Fields(before), marks.Fields(afters[0])) {
			mark := marks.Shown(before, t.Staged())[0]
			return &change{what: "answers differently", mark: mark, before: before, after: afters[0],
				vague: marks.Data(before) == nil}
		}
	}
	return nil
}

// changed finds any effect of the act. It notes that the rule's situation came up if there was a read to tell.
func changed(p *rule.Pass, t *marks.Trial) *change {
	if !slices.ContainsFunc(t.Calls[marks.After], marks.Answered) {
		return nil
	}
	p.Saw()
	for _, c := range []*change{vanished(t, t.Staged()), appeared(t), differs(t)} {
		if c != nil {
			return c
		}
	}
	return nil
}

func reportChange(p *rule.Pass, t *marks.Trial, c *change, subject string) {
	f := report(p, t, "changed", "After %s, %s %s.", subject, c.after.Tool, c.what).Showing(c.evidence())
	if c.vague {
		f.At(rule.Info)
	}
}
