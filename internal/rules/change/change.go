// Package change tells what a new version of a server breaks for those who used the old one.
package change

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Class is what a change does to existing callers.
type Class string

// The classes.
const (
	Breaking Class = "breaking" // something that worked is sure to fail
	Risky    Class = "risky"    // it may, or it now does something else
	Safe     Class = "safe"
)

// Classes lists the classes, the worst first.
var Classes = []Class{Breaking, Risky, Safe}

var subjects = []string{"server", "tool", "prompt", "resource template", "resource"}

// Change is one difference between two snapshots.
type Change struct {
	Class Class `json:"class"`
	// RuleID is set on a breaking change.
	RuleID string `json:"ruleId,omitempty"`
	// Subject is tool, resource, resource template, prompt or server, and Name says which, by its old name.
	Subject string `json:"subject"`
	Name    string `json:"name,omitempty"`
	// RenamedTo is the new name of a renamed tool.
	RenamedTo string `json:"renamedTo,omitempty"`
	Message   string `json:"message"`
	Proof     *Proof `json:"proof,omitempty"`
	// Words is set where a text changed.
	Words []Words `json:"words,omitempty"`

	// cause tells a breaking change from others of its rule and subject.
	cause string
}

// Proof is a value on which the two versions disagree.
type Proof struct {
	// Arguments were accepted by the old version, and the new one refuses them.
	Arguments any `json:"arguments,omitempty"`
	// Output may come from the new version, and the old schema refuses it.
	Output any `json:"output,omitempty"`
	// Refusal is the validator's reason.
	Refusal string `json:"refusal"`
}

// Compare lists the changes from one snapshot to another, the worst first.
func Compare(old, current *snapshot.Snapshot) []*Change {
	changes := []*Change{}
	compareServers(subject{&changes, "server", ""}, old, current)
	compareTools(&changes, old, current)
	compareResources(&changes, old, current)
	comparePrompts(&changes, old.Prompts, current.Prompts)
	slices.SortStableFunc(changes, func(a, b *Change) int {
		byClass := cmp.Compare(slices.Index(Classes, a.Class), slices.Index(Classes, b.Class))
		bySubject := cmp.Compare(slices.Index(subjects, a.Subject), slices.Index(subjects, b.Subject))
		return cmp.Or(byClass, bySubject, cmp.Compare(a.Name, b.Name))
	})
	return changes
}

// Count returns how many of the changes are of a class.
func Count(changes []*Change, class Class) (count int) {
	for _, c := range changes {
		if c.Class == class {
			count++
		}
	}
	return count
}

// subject adds the changes of one thing to a list.
type subject struct {
	changes    *[]*Change
	noun, name string
}

func (s subject) add(class Class, format string, args ...any) *Change {
	c := &Change{Class: class, Subject: s.noun, Name: s.name, Message: fmt.Sprintf(format, args...)}
	*s.changes = append(*s.changes, c)
	return c
}

func (s subject) breaks(r *rule.Rule, cause, format string, args ...any) *Change {
	c := s.add(Breaking, format, args...)
	c.RuleID, c.cause = r.ID, cause
	return c
}

// text notes a changed text, unless only its spacing differs.
func (s subject) text(what, old, current string) {
	words := diffWords(old, current)
	switch {
	case !slices.ContainsFunc(words, func(w Words) bool { return w.Edit != Kept }):
	case old == "":
		s.add(Safe, "%s: added", what).Words = words
	default:
		s.add(Safe, "%s changed", what).Words = words
	}
}

// wording compares the texts that any definition may have.
func (s subject) wording(old, current scenario.Object) {
	title := func(definition scenario.Object) string {
		return cmp.Or(jsonvalue.String(definition, "title"), jsonvalue.String(definition, "annotations", "title"))
	}
	s.text("the title", title(old), title(current))
	s.text("the description", jsonvalue.String(old, "description"), jsonvalue.String(current, "description"))
}

// pairing is two lists of definitions, matched by a key.
type pairing struct {
	kept           [][2]scenario.Object
	removed, added []scenario.Object
}

func pair(key string, old, current []scenario.Object) (p pairing) {
	index := func(items []scenario.Object) map[string]scenario.Object {
		byKey := map[string]scenario.Object{}
		for _, item := range slices.Backward(items) {
			byKey[jsonvalue.String(item, key)] = item
		}
		return byKey
	}
	before, after := index(old), index(current)
	for _, name := range sortedKeys(before, after) {
		switch {
		case after[name] == nil:
			p.removed = append(p.removed, before[name])
		case before[name] == nil:
			p.added = append(p.added, after[name])
		default:
			p.kept = append(p.kept, [2]scenario.Object{before[name], after[name]})
		}
	}
	return p
}

func sortedKeys[V any](maps ...map[string]V) (keys []string) {
	for _, m := range maps {
		for key := range m {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
