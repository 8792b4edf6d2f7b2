package contract

import (
	"bytes"
	"regexp"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Given is a step that comes before a case's action, such as making the thing that it is about.
type Given struct {
	Name   string
	Actor  *Actor
	Action Action
}

func (l *loader) given(c *Case, n *node) {
	names := []string{}
	for _, item := range l.list(n, "given") {
		if !l.object(item, "a given step", "name", "actor", "action") {
			continue
		}
		g := Given{Name: l.scalar(item.Get("name"), "name"), Actor: l.actorNamed(item, "actor")}
		if action := l.required(item, "action"); l.object(action, "action", actionKeys...) {
			g.Action = l.action(action, ResourceList)
		}
		c.Given, names = append(c.Given, g), append(names, g.Name)
	}
	c.Fresh = l.scalar(n.Get("fresh"), "fresh")
	if !l.is(n.Get("take"), "take", textfile.Map) {
		return
	}
	for _, m := range n.Get("take").Members {
		if !l.object(m.Value, "a value to take", "from", "pointer", "pattern") {
			continue
		}
		ref := scenario.Reference{Name: m.Key, Step: l.choice(m.Value, "from", names...),
			Pointer: l.text(m.Value, "pointer"),
			Pattern: l.scalar(m.Value.Get("pattern"), "pattern")}
		if _, err := regexp.Compile(ref.Pattern); err != nil {
			l.failf(m.Value.Get("pattern").Place, "the pattern is no regular expression: %v", err)
		}
		c.Take = append(c.Take, ref)
	}
}

// filling gives a step the values that it takes from the given ones.
func (c *Case) filling(step *scenario.Step) {
	step.Fresh = c.Fresh
	for _, ref := range c.Take {
		if bytes.Contains(step.Message, []byte(scenario.Placeholder(ref.Name))) {
			step.Refs = append(step.Refs, ref)
		}
	}
}

// prepare plays the given steps, and says whether they all succeeded.
func (c *Case) prepare(s *rule.Session) bool {
	for _, g := range c.Given {
		if access.Opening(s.Trace(), g.Actor.Name) == nil {
			s.Handshake(scenario.Object{}, As(g.Actor.Name))
		}
	}
	for _, g := range c.Given {
		named := func(step *scenario.Step) { step.Name = g.Name }
		x := g.Action.perform(s, As(g.Actor.Name), rule.Label(access.LabelGiven), named, c.filling)
		if !x.Succeeded() {
			return false
		}
	}
	return true
}
