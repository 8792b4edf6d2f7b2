// Package rule defines what Shakedown checks (Rule) and what it reports (Finding).
package rule

import (
	"fmt"
	"slices"
	"strings"
)

// Level is how strongly the specification asks for something.
type Level string

// The levels. Practice is for rules that do not come from the specification.
const (
	Must     Level = "MUST"
	Should   Level = "SHOULD"
	Practice Level = "PRACTICE"
)

// Severity is the harm to a server's users.
type Severity string

// The severities.
const (
	Info   Severity = "info"
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

var severities = []Severity{Info, Low, Medium, High}

// Rank orders severities: info is 0 and high is 3.
func (s Severity) Rank() int { return slices.Index(severities, s) }

// AtLeast says whether s is as severe as the other, or more.
func (s Severity) AtLeast(other Severity) bool { return s.Rank() >= other.Rank() }

// ParseSeverity reads a severity's name in any case.
func ParseSeverity(name string) (Severity, error) {
	if severity := Severity(strings.ToLower(name)); severity.Rank() >= 0 {
		return severity, nil
	}
	return "", fmt.Errorf("unknown severity %q; use high, medium, low or info", name)
}

// Rule is one thing that a server can get wrong.
type Rule struct {
	// ID is "area.name".
	ID string
	// Aliases are the ids of rules that were merged into this one. Filters, baselines and reproducers may still use them.
	Aliases []string
	Level   Level
	// Severity is the usual one; a finding may set its own.
	Severity Severity
	// Cite is a section of the specification, such as "basic#notifications", or a URL.
	Cite string
	// Title states the defect. Checks says what is looked at, Why what it costs, and Fix what to do.
	Title, Checks, Why, Fix string
	// Revisions and Transports limit where the rule applies; nil means everywhere.
	Revisions  []string
	Transports []string
	// Supersedes lists more general rules, which stay quiet about an exchange that this one reports.
	Supersedes []string
	// Needs names the situation that the rule must see, to say why it was not tested.
	Needs string
	// Traits say what kind of rule this is. An added rule with none gets those that the built-in rules of its area share.
	Traits Trait

	// Probe, if set, forces the situation. It is run once in each revision.
	Probe func(*Session)
	// Soak, if set, is a long probe. It is run once, after the cases of a full run on a server that the run starts.
	Soak func(Soak)
	// ProbedBy names a rule of another area whose probe forces this one's situation too, which saves server starts.
	ProbedBy string
	// Check judges every trace. It does no I/O, and must decide from the trace alone: it also sees
	// replays, minimized scenarios and other people's traffic.
	Check func(*Pass)
}

// Area is the part of the id before the dot.
func (r *Rule) Area() string {
	area, _, _ := strings.Cut(r.ID, ".")
	return area
}

// Names returns the id, and then the aliases.
func (r *Rule) Names() []string { return append([]string{r.ID}, r.Aliases...) }

// Applies says whether the rule holds in a revision and on a transport.
func (r *Rule) Applies(revision, transport string) bool {
	return (r.Revisions == nil || slices.Contains(r.Revisions, revision)) &&
		(r.Transports == nil || slices.Contains(r.Transports, transport))
}
