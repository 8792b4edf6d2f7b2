package check

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Merge makes one rule of a check that the specification words anew from one revision to another, so that one
// defect is one finding. The first form gives the id and the texts, and the ids of the others become aliases.
// In each revision the form that holds there probes and judges, with its own severity and citation.
func Merge(checks string, forms ...*rule.Rule) *rule.Rule {
	merged := *forms[0]
	merged.Checks, merged.Revisions, merged.Supersedes, merged.Probe = checks, nil, nil, nil
	formIn := map[string]*rule.Rule{}
	for _, form := range forms {
		if form.ID != merged.ID {
			merged.Aliases = append(merged.Aliases, form.ID)
		}
		merged.Revisions = append(merged.Revisions, form.Revisions...)
		merged.Supersedes = append(merged.Supersedes, form.Supersedes...)
		for _, revision := range form.Revisions {
			formIn[revision] = form
		}
		if form.Probe != nil {
			merged.Probe = func(s *rule.Session) { playIfAny(s, formIn[s.Revision()].Probe) }
		}
	}
	slices.Sort(merged.Revisions)
	merged.Check = func(p *rule.Pass) {
		whole, form := p.Rule, formIn[p.Trace.Revision]
		speaker := *whole
		speaker.Severity, speaker.Title, speaker.Cite = form.Severity, form.Title, form.Cite
		p.Rule = &speaker
		WithinRevision(form)(p)
		p.Rule = whole
	}
	return &merged
}

func playIfAny(s *rule.Session, probe func(*rule.Session)) {
	if probe != nil {
		probe(s)
	}
}

// WithinRevision returns a rule's check. If the rule is new in 2026-07-28, that spares a request which names
// another revision than the trace's. A server of both eras may answer it as an older revision would; the rules
// on versions and headers say whether it should.
func WithinRevision(r *rule.Rule) func(*rule.Pass) {
	judge := r.Check
	onlyModern := len(r.Revisions) > 0 && protocol.Modern(slices.Min(r.Revisions))
	if !onlyModern || r.Area() == "versioning" || r.Area() == "http" {
		return judge
	}
	return func(p *rule.Pass) {
		before := len(p.Findings)
		judge(p)
		kept := slices.DeleteFunc(p.Findings[before:], func(f *rule.Finding) bool {
			x := f.Exchange
			return x != nil && x.Sent.Has("params", "_meta", protocol.MetaProtocolVersion) && !InRevision(p.Trace, x)
		})
		p.Findings = p.Findings[:before+len(kept)]
	}
}
