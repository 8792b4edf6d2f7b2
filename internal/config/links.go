package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
)

// ignored is the value of "does" that keeps a tool out of all comparisons.
const ignored = "ignore"

func linkVerbs() (words []string) {
	for _, verb := range signs.Verbs {
		words = append(words, string(verb))
	}
	return append(words, ignored)
}

// toolLinks is the user's word on one tool, and the tools that it names, each with its place.
type toolLinks struct {
	tool       string
	correction links.Correction
	named      [][2]string
}

func (c *Config) readLinks(m textfile.Member) error {
	what := "links: " + m.Key
	if err := cmp.Or(m.Value.Expect(what, textfile.Map), m.Value.CheckKeys("does", "thing", "takes")); err != nil {
		return err
	}
	read := toolLinks{tool: m.Key, named: [][2]string{{m.Key, m.Place}},
		correction: links.Correction{Takes: map[string]string{}}}
	for _, key := range []string{"does", "thing"} {
		node := m.Value.Get(key)
		switch {
		case node.Absent():
		case !node.Scalar():
			return node.Errorf("%s: %s must be a word", what, key)
		case key == "thing":
			read.correction.Thing = node.Text
		case !slices.Contains(linkVerbs(), node.Text):
			return node.Errorf("%s: does is %q; use one of %s", what, node.Text, strings.Join(linkVerbs(), ", "))
		default:
			read.correction.Verb, read.correction.Ignored = signs.Verb(node.Text), node.Text == ignored
		}
	}
	err := eachMember(m.Value.Get("takes"), what+": takes", func(argument textfile.Member) error {
		if !argument.Value.Scalar() {
			return argument.Value.Errorf("%s: write the source of %s as TOOL or TOOL.MEMBER", what, argument.Key)
		}
		read.correction.Takes[argument.Key] = argument.Value.Text
		read.named = append(read.named, [2]string{argument.Value.Text, argument.Place})
		return nil
	})
	c.links = append(c.links, read)
	return err
}

// Links returns the user's corrections to what is learned of the tools.
func (c *Config) Links() map[string]links.Correction {
	corrections := map[string]links.Correction{}
	for _, each := range c.links {
		corrections[each.tool] = each.correction
	}
	return corrections
}

// unusedLinks words a note for each tool that the corrections name, but that the server does not list.
func (c *Config) unusedLinks(listed []string) (notes []string) {
	for _, each := range c.links {
		for _, named := range each.named {
			name, place := named[0], named[1]
			if at := strings.LastIndex(name, "."); at > 0 && !slices.Contains(listed, name) {
				name = name[:at]
			}
			if !slices.Contains(listed, name) {
				notes = append(notes, place+": links: "+textfile.Unknown("tool", name, listed).Error())
			}
		}
	}
	return notes
}
