package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/source/compare"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// choices are the settings that no flag carries. Their names are checked only when they are applied,
// since plugins add to what exists.
type choices struct {
	// profile is the one asked for, and budget the built-in one that it starts from.
	profile, budget                string
	generators, reporters, oracles selection
	severities                     []severity
	examples                       []toolExamples
	links                          []toolLinks
}

type toolExamples struct {
	tool, place string
	arguments   []scenario.Object
}

// selection is a list, which turns on only what it names, or a map, which adjusts what it names.
type selection struct {
	picks []pick
	only  bool
}

type pick struct {
	name, place string
	enabled     bool
	weight      int
}

type severity struct {
	glob, place string
	// level is empty for off.
	level rule.Severity
}

func (c *Config) readStructured() error {
	var errs [4]error
	c.Actors, errs[3] = contract.ReadActors(c.settings["actors"].node)
	c.generators, errs[0] = c.readSelection("generators")
	c.reporters, errs[1] = c.readSelection("reporters")
	c.oracles, errs[2] = c.readSelection("oracles")
	return cmp.Or(errors.Join(errs[:]...), c.readCommand(), c.readUpstreamAnswers(), c.readCoverageFeedback(), c.readSeverities(c.settings["severities"].node, "severities"),
		eachMember(c.settings["examples"].node, "examples", c.readExamples), eachMember(c.settings["links"].node, "links", c.readLinks))
}

func (c *Config) readCommand() error {
	command, args := c.settings["command"].node, c.settings["args"].node
	if command == nil {
		return nil
	}
	if _, err := os.Stat(resolve(command.Text, c.dir())); command.Scalar() && args == nil && err != nil {
		if c.Command, err = shellwords.Split(command.Text); err != nil {
			return command.Errorf("command: %w", err)
		}
		return nil
	}
	for _, word := range slices.Concat(itemsOf(command), itemsOf(args)) {
		if !word.Scalar() {
			return word.Expect("each word of the command", textfile.String)
		}
		c.Command = append(c.Command, word.Text)
	}
	return nil
}

func (c *Config) readSelection(key string) (s selection, err error) {
	node := c.settings[key].node
	if node != nil && node.Kind == textfile.Map {
		return s, eachMember(node, key, func(m textfile.Member) error {
			p := pick{name: m.Key, place: m.Place, enabled: booleans[strings.ToLower(m.Value.Text)] != "false"}
			if m.Value.Kind == textfile.Number || booleans[strings.ToLower(m.Value.Text)] == "" {
				p.weight, err = readWeight(m.Value)
			}
			s.picks = append(s.picks, p)
			return err
		})
	}
	s.only = node != nil && key == "reporters" && len(itemsOf(node)) == 0
	for _, item := range itemsOf(node) {
		p, err := c.readPick(item)
		if err != nil {
			return s, err
		}
		s.picks, s.only = append(s.picks, p), s.only || p.enabled
	}
	return s, nil
}

func (c *Config) readPick(item *textfile.Node) (p pick, err error) {
	name := cmp.Or(item.Get("name"), item)
	if err := item.CheckKeys("name", "enabled", "weight", "options", "severityOverrides"); err != nil {
		return p, err
	}
	if !name.Scalar() {
		return p, item.Errorf("this entry has no name")
	}
	p = pick{name: name.Text, place: name.Place, enabled: true}
	if node := item.Get("enabled"); node != nil {
		enabled, err := Key{Name: "enabled", kind: boolean}.scalar(node)
		p.enabled = enabled == "true"
		if err != nil {
			return p, err
		}
	}
	if node := item.Get("weight"); node != nil {
		p.weight, err = readWeight(node)
		p.enabled = p.enabled && p.weight > 0
	}
	return p, cmp.Or(err, c.readSeverities(item.Get("severityOverrides"), "severityOverrides"))
}

func readWeight(node *textfile.Node) (int, error) {
	const most = 1_000_000
	weight, err := strconv.ParseFloat(node.Text, 64)
	if inRange := weight >= 0 && weight <= most; err != nil || !inRange || weight != float64(int(weight)) {
		return 0, node.Errorf("a weight must be a whole number from 0 to %d, not %q", most, node.Text)
	}
	return int(weight), nil
}

func (c *Config) readSeverities(node *textfile.Node, what string) error {
	return eachMember(node, what, func(m textfile.Member) error {
		level, err := rule.ParseSeverity(m.Value.Text)
		if err != nil && booleans[strings.ToLower(m.Value.Text)] != "false" {
			return m.Value.Errorf("%w, or off", err)
		}
		c.severities = append(c.severities, severity{m.Key, m.Place, level})
		return nil
	})
}

func (c *Config) readUpstreamAnswers() error {
	node := c.settings["upstreamAnswers"].node
	if node.Absent() {
		return nil
	}
	for _, item := range itemsOf(node) {
		answer, err := standin.ReadAnswer(item)
		if err != nil {
			return err
		}
		c.UpstreamAnswers = append(c.UpstreamAnswers, answer)
	}
	return nil
}

func (c *Config) readExamples(m textfile.Member) error {
	examples := toolExamples{tool: m.Key, place: m.Place}
	for _, item := range itemsOf(m.Value) {
		if err := item.Expect("the arguments of "+m.Key, textfile.Map); err != nil {
			return err
		}
		arguments, _ := item.Value().(scenario.Object)
		examples.arguments = append(examples.arguments, arguments)
	}
	c.examples = append(c.examples, examples)
	return nil
}

// UnusedExamples words a note for each tool that has examples or links, but that the server does not list.
func (c *Config) UnusedExamples(listed []string) (notes []string) {
	for _, each := range c.examples {
		if !slices.Contains(listed, each.tool) {
			notes = append(notes, fmt.Sprintf("%s: examples: %v", each.place, textfile.Unknown("tool", each.tool, listed)))
		}
	}
	return append(notes, c.unusedLinks(listed)...)
}

// Examples returns the arguments that are known to work, by tool.
func (c *Config) Examples() map[string][]scenario.Object {
	examples := map[string][]scenario.Object{}
	for _, each := range c.examples {
		examples[each.tool] = slices.Concat(each.arguments, examples[each.tool])
	}
	return examples
}

// check returns an error for a pick that is not among the known names.
func (s selection) check(noun string, known []string) error {
	for _, p := range s.picks {
		if !slices.Contains(known, p.name) {
			return fmt.Errorf("%s: %w", p.place, textfile.Unknown(noun, p.name, known))
		}
	}
	return nil
}

// of returns the last pick of a name, or what holds for names that are not picked.
func (s selection) of(name string) pick {
	for _, p := range slices.Backward(s.picks) {
		if p.name == name {
			return p
		}
	}
	return pick{enabled: !s.only}
}

// Reporters returns those of the registered reporters that are chosen.
func (c *Config) Reporters(registered []report.Reporter) ([]report.Reporter, error) {
	known := []string{"console", "json"} // every run has these two
	for _, reporter := range registered {
		known = append(known, reporter.Name)
	}
	return slices.DeleteFunc(slices.Clone(registered), func(r report.Reporter) bool { return !c.reporters.of(r.Name).enabled }),
		c.reporters.check("reporter", known)
}

// Apply sets a run's weights, severities and examples. The run may use only some of the registered generators.
func (c *Config) Apply(options *campaign.Options, registered []extend.Generator) error {
	var known []string
	for _, generator := range slices.Concat(registered, options.Generators) {
		known = append(known, generator.Name)
	}
	slices.Sort(known)
	generators := c.generators.withOurGenerators(known)
	var chosen []extend.Generator
	for _, generator := range options.Generators {
		if generator.Name == compare.Name {
			generator = compare.Generator(c.Links())
		}
		if p := generators.of(generator.Name); p.enabled {
			generator.Weight = cmp.Or(p.weight, generator.Weight)
			chosen = append(chosen, generator)
		}
	}
	options.Generators = chosen
	examples := map[string][]scenario.Object{}
	maps.Copy(examples, options.Examples)
	for tool, arguments := range c.Examples() {
		examples[tool] = slices.Concat(arguments, examples[tool])
	}
	options.Examples = examples
	return cmp.Or(generators.check("generator", slices.Compact(known)), c.applyOracles(options), c.applySeverities(options))
}

// applySeverities lets a later glob win over an earlier one.
func (c *Config) applySeverities(options *campaign.Options) error {
	levels := map[string]rule.Severity{}
	for _, s := range c.severities {
		ids, err := matchRules(options.Rules, s.glob, s.place)
		if err != nil {
			return err
		}
		for _, id := range ids {
			levels[id] = s.level
		}
	}
	for _, id := range slices.Sorted(maps.Keys(levels)) {
		if levels[id] == "" {
			options.SkipRules = append(options.SkipRules, id)
			delete(levels, id)
		}
	}
	if len(levels) > 0 {
		options.Severities = levels
	}
	return nil
}

// matchRules takes a glob, an area, or one of mcp-wringer's oracles or rules.
func matchRules(rules []*rule.Rule, name, place string) (ids []string, err error) {
	var known []string
	for _, r := range rules {
		known = append(known, r.ID)
		if guard.MatchAny(append([]string{name, name + ".*"}, wringerRules[name]...), r.Names()...) {
			ids = append(ids, r.ID)
		}
	}
	if ids == nil && wringerRules[name] == nil {
		return nil, fmt.Errorf("%s: %w", place, textfile.Unknown("rule", name, known))
	}
	return ids, nil
}
