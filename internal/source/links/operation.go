package links

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Operation is one thing that a tool does. Most tools have one; a tool that takes an action or SQL has several.
type Operation struct {
	Tool string
	// Name is the tool's, followed by the action if there are several.
	Name       string
	Definition scenario.Object
	Schema     *generate.Schema
	Verb       signs.Verb
	// Thing names what it acts on, in words.
	Thing []string
	// Slots are the places for values in Fullest, which has every optional argument.
	Slots   []Slot
	Fullest any

	// Recipe is nil until the operation has succeeded.
	Recipe Recipe
	// Views are the reads that show something of what the recipe stored. They are known once Observed.
	Views    []View
	Observed bool
	// Unseen is a read that should have shown what the recipe made, and said that it is missing.
	Unseen *Call

	// action is the argument that picks this operation, and statement its SQL.
	action    map[string]any
	statement string
	// takes holds the user's word on which tool feeds an argument.
	takes    map[string]string
	examples []scenario.Object
	// sources says where the recipe takes arguments from, and refusal is the first that the tool gave.
	sources map[string]string
	refusal string
	// refusals counts how often it gave each.
	refusals map[string]int
	// supply is the recipe, perhaps with a read that tells the id of what it made, and facts what that brings.
	supply Recipe
	facts  []fact
	// score is that of the recipe's plan, and tried holds the keys of all plans that were played.
	score int
	tried map[string]bool
	// asked counts the observations that a reader was tried in. It is telling once it has shown a write, and
	// steady once it has answered alike.
	asked           int
	telling, steady bool
	// renewed is true once the operation was observed on a fresh server, and broken once it ended or stalled one.
	renewed, broken bool
}

// Reads says whether the operation is taken to change nothing.
func (o *Operation) Reads() bool { return o.Verb == signs.Reads }

// Description returns the tool's.
func (o *Operation) Description() string { return jsonvalue.String(o.Definition, "description") }

// SQL says whether the operation's argument is a statement.
func (o *Operation) SQL() bool { return o.statement != "" }

// Hint returns one of the tool's annotations, and whether it is given.
func (o *Operation) Hint(name string) (value, given bool) {
	value, given = jsonvalue.Get(o.Definition, "annotations", name).(bool)
	return value, given
}

// About says whether two operations act on the same kind of thing.
func (o *Operation) About(other *Operation) bool {
	return related(lastOf(o.Thing), lastOf(other.Thing))
}

func lastOf(words []string) []string { return words[max(0, len(words)-1):] }

// related says whether two lists share a word, or one such as "worksheet" ends in one such as "sheet".
func related(a, b []string) bool {
	const shortestStem = 4
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool {
			long := min(len(x), len(y)) >= shortestStem
			return x == y || long && (strings.HasSuffix(x, y) || strings.HasSuffix(y, x))
		})
	})
}

// The statements touch only a table that the same case has made. NEW stands for a new mark, TABLE for that table.
var statements = []struct {
	name string
	verb signs.Verb
	text string
}{
	{"create", signs.Adds, "CREATE TABLE {new} (id BIGINT, body TEXT)"},
	{"insert", signs.Adds, "INSERT INTO {table} (id, body) VALUES (1, '{new}')"},
	{"select", signs.Reads, "SELECT * FROM {table}"},
}

const maxActions = 12

var mentionsSQL = regexp.MustCompile(`SQL|\bSELECT\b`)

// operationsOf reads a tool's definition. SQL that writes is sent only where the stored state is put back.
func operationsOf(definition scenario.Object, clean bool) []*Operation {
	base := Operation{Tool: toolinfo.Name(definition), Name: toolinfo.Name(definition), Definition: definition,
		Schema: generate.For(toolinfo.InputSchema(definition))}
	if base.Schema.Obstacle() != "" {
		return nil
	}
	base.Verb, base.Thing = signs.Purpose(base.Tool, base.Description())
	readOnly, given := base.Hint("readOnlyHint")
	destructive, _ := base.Hint("destructiveHint")
	switch {
	case readOnly:
		base.Verb = signs.Reads
	case base.Reads() && destructive && !given:
		base.Verb = signs.Acts
	}
	base.Fullest = pruned(base.Schema)
	base.Slots = slotsOf(&base)
	if slices.ContainsFunc(base.Slots, func(s Slot) bool { return s.Kind == Statement }) {
		return statementsOf(base, clean && !readOnly)
	}
	if actions := actionsOf(base); actions != nil && !readOnly {
		return actions
	}
	return []*Operation{&base}
}

func statementsOf(base Operation, mayWrite bool) (all []*Operation) {
	named := func(words ...string) bool { return related(signs.Stems(base.Tool), words) }
	for _, statement := range statements {
		writes := statement.verb != signs.Reads
		if writes && (!mayWrite || named("read", "select")) {
			continue
		}
		each := base
		each.Name, each.Verb, each.statement = base.Tool+" "+statement.name, statement.verb, statement.text
		each.Thing = []string{"row"}
		if statement.name == "create" {
			each.Thing = []string{"table"}
		}
		all = append(all, &each)
	}
	return all
}

// actionsOf splits a tool such as manage_notes by the values of its action argument.
func actionsOf(base Operation) (all []*Operation) {
	for _, name := range []string{"action", "operation", "command", "op"} {
		options := jsonvalue.Array(toolinfo.InputSchema(base.Definition), "properties", name, "enum")
		for _, option := range options[:min(len(options), maxActions)] {
			each := base
			verb, thing := signs.Purpose(jsonvalue.String(option), "")
			each.Name, each.Verb, each.action = base.Tool+" "+jsonvalue.String(option), verb, map[string]any{name: option}
			if len(thing) > 0 && verb != signs.Acts {
				each.Thing = thing
			}
			all = append(all, &each)
		}
		if all != nil {
			return all
		}
	}
	return nil
}

// Noun returns the last word of the thing, or "".
func (o *Operation) Noun() string { return strings.Join(lastOf(o.Thing), "") }

// Saves says whether the operation writes out what others have changed in memory, and so takes no content.
func (o *Operation) Saves() bool {
	hasContent := slices.ContainsFunc(o.Slots, func(s Slot) bool { return s.Kind == Text })
	return related(signs.Stems(o.Name), []string{"save", "flush", "persist", "commit"}) && !hasContent
}
