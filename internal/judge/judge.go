// Package judge applies rules to traces, and remembers which rules have met their situation.
package judge

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Judge holds a set of rules. It is used from one goroutine.
type Judge struct {
	rules      []*rule.Rule
	severities map[string]rule.Severity
	ruleSets   map[setting]*ruleSet
}

type setting struct{ revision, transport string }

// ruleSet is the rules that apply in one setting.
type ruleSet struct {
	rules []*rule.Rule
	seen  []bool
}

// New returns a judge. The severities, by rule id, replace those of the findings.
func New(rules []*rule.Rule, severities map[string]rule.Severity) *Judge {
	return &Judge{rules: rules, severities: severities, ruleSets: map[setting]*ruleSet{}}
}

func (j *Judge) ruleSet(where setting) *ruleSet {
	b := j.ruleSets[where]
	if b == nil {
		b = &ruleSet{}
		for _, r := range j.rules {
			if r.Check != nil && r.Applies(where.revision, where.transport) {
				b.rules = append(b.rules, r)
			}
		}
		b.seen = make([]bool, len(b.rules))
		j.ruleSets[where] = b
	}
	return b
}

// Check returns what is wrong in a trace: each defect once, in the words of the most specific rule.
func (j *Judge) Check(trace *scenario.Trace) []*rule.Finding {
	b := j.ruleSet(setting{trace.Revision, trace.Transport})
	pass := &rule.Pass{Trace: trace}
	type claim struct {
		ruleID   string
		exchange *scenario.Exchange
	}
	var superseded map[claim]bool
	for i, r := range b.rules {
		before := len(pass.Findings)
		pass.Rule, pass.Seen = r, false
		r.Check(pass)
		b.seen[i] = b.seen[i] || pass.Seen
		for _, f := range pass.Findings[before:] {
			for _, general := range r.Supersedes {
				if superseded == nil {
					superseded = map[claim]bool{}
				}
				superseded[claim{general, f.Exchange}] = true
			}
		}
	}
	var findings []*rule.Finding
	for _, f := range pass.Findings {
		f.ID, f.Upstream = f.Fingerprint(), rule.NewTexts(requestsBehind(f.Exchange))
		f.FormerIDs = rule.NewTexts(j.formerIDs(f))
		if len(f.Evidence) > keptEvidence {
			f.Evidence = jsonvalue.Clip(f.Evidence, keptEvidence)
		}
		if severity, set := j.severities[f.RuleID]; set {
			f.Severity = severity
		}
		at := slices.IndexFunc(findings, func(g *rule.Finding) bool { return g.ID == f.ID })
		switch {
		case superseded[claim{f.RuleID, f.Exchange}], standInsFault(trace, f), restsOnOldDefinition(f), misreadsActor(f):
		case at < 0:
			findings = append(findings, f)
		case !findings[at].Severity.AtLeast(f.Severity):
			findings[at] = f
		}
	}
	return findings
}

// restsOnOldDefinition says whether a finding may come of judging a call by a definition that was not in force.
func restsOnOldDefinition(f *rule.Finding) bool {
	redefined := f.Exchange != nil && f.Exchange.Redefined
	return redefined && f.Tool != "" && !f.Is(rule.Crash|rule.Hang|rule.Security)
}

// misreadsActor says whether a rule that knows of one user only has judged the request of an actor.
func misreadsActor(f *rule.Finding) bool {
	return f.Exchange != nil && f.Exchange.Step.ByActor() && !f.Is(rule.Actors|rule.Crash|rule.BeforeLogin)
}

// formerIDs returns a finding's ids under the aliases of its rule.
func (j *Judge) formerIDs(f *rule.Finding) (ids []string) {
	at := slices.IndexFunc(j.rules, func(r *rule.Rule) bool { return r.ID == f.RuleID })
	if at < 0 {
		return nil
	}
	for _, alias := range j.rules[at].Aliases {
		former := *f
		former.RuleID = alias
		ids = append(ids, former.Fingerprint())
	}
	return ids
}

// Saw says whether a rule has met its situation in a revision.
func (j *Judge) Saw(r *rule.Rule, revision string) bool {
	for where, b := range j.ruleSets {
		if i := slices.Index(b.rules, r); where.revision == revision && i >= 0 && b.seen[i] {
			return true
		}
	}
	return false
}
