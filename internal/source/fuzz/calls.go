package fuzz

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
)

const (
	toolArgs = "tool-args"
	// Each visit of a tool takes the next turn: realistic, aggressive, sequence or mutation.
	bothTurns, realisticTurns, aggressiveTurns = "rarsramrar", "rrsrmr", "a"
	// dullVisits is how often a tool without parameters is visited before it mostly yields its turn.
	dullVisits = 40
	// stuckCalls is for how many calls a tool that has never succeeded gets turns of the others.
	stuckCalls = 100
)

func toolCalls(selection Selection) extend.Generator {
	return extend.Generator{
		Name: toolArgs, Description: "valid and hostile calls of allowed tools, alone and in sequences linked by their results", Weight: 75,
		Plan: func(setting extend.Setting) extend.Source {
			x, untested := newExplorer(setting, selection)
			source := extend.Source{Learn: x.learn, Covered: x.covered, Kept: x.kept, Pairs: x.pairs, Untested: untested}
			switch {
			case selection.exact():
				runs := newExactRuns(x)
				source.Draw, source.MaxDraws, source.MaxCases = runs.draw, runs.draws(), len(runs.all)*selection.Runs
			case selection.Phase != extend.Aggressive:
				source.Fixed = x.fixed(setting)
				fallthrough
			default:
				source.Draw = x.draw
			}
			if len(x.tools) == 0 {
				source.Draw = nil
			}
			return source
		},
	}
}

func (x *explorer) newCase(t *tool, class string, phase extend.Phase, play func(*episode)) extend.Case {
	e := &episode{explorer: x}
	return extend.Case{Class: t.name + "/" + class, Family: string(phase) + " " + t.name, Phase: phase, Tool: t.name, Note: e,
		Play: func(s *rule.Session) {
			*e = episode{explorer: x, session: s, inputs: e.inputs} // a case that was given up is played again
			play(e)
		}}
}

func (x *explorer) minimal(t *tool) extend.Case {
	return x.newCase(t, "minimal", extend.Realistic, func(e *episode) { e.perform(call{t.name, t.schema.Minimal()}, rule.Label(toolinfo.MinimalCall)) })
}

// fixed calls each tool in the simplest way, then as the user's examples and the corpus say.
func (x *explorer) fixed(setting extend.Setting) (cases []extend.Case) {
	// Those that read come first, which shows how they behave before anything is written.
	for _, reads := range []bool{true, false} {
		for _, t := range x.tools {
			if t.reads == reads {
				cases = append(cases, x.minimal(t))
			}
		}
	}
	var programs [][]call
	for _, definition := range setting.Tools {
		t := x.byName[toolinfo.Name(definition)]
		for _, example := range setting.Examples[toolinfo.Name(definition)] {
			programs = append(programs, []call{{t.name, x.adopt(t, jsonvalue.MustParse(jsonvalue.Text(example)))}})
		}
	}
	// One revision is enough for the corpus, as long as it is one that gets many draws.
	for _, entry := range setting.Corpus {
		if program := x.restore(entry); program != nil && isNewest(setting) {
			programs = append(programs, program)
		}
	}
	for i, program := range programs {
		cases = append(cases, x.newCase(x.byName[program[len(program)-1].Tool], "known "+strconv.Itoa(i), extend.Realistic, func(e *episode) {
			for _, each := range program {
				if !e.perform(each) {
					return
				}
			}
		}))
	}
	return cases
}

// isNewest says whether a revision is the newest so far, and so may get many draws.
func isNewest(setting extend.Setting) bool {
	return len(setting.Server.Revisions) > 0 && setting.Revision == slices.Max(setting.Server.Revisions)
}

// adopt notes the values of an example for all tools. Since examples are varied and attacked, it replaces
// those that name another host or a system file, change something, or point a tool that writes at the user's file.
func (x *explorer) adopt(t *tool, example any) any {
	for _, slot := range t.schema.Slots(example) {
		text, isText := slot.Value.(string)
		namesFile := slot.IsPath() && slot.IsOpen() && len(path.Ext(text)) > 1
		switch {
		case isText && (generate.Foreign(text) || generate.Destructive(text)):
			example = jsonvalue.With(example, slot.Path, slot.Another(generate.Simplest()))
		case namesFile && !t.reads:
			at := strings.LastIndexAny(text, `/\`) + 1
			example = jsonvalue.With(example, slot.Path, text[:at]+generate.OwnPrefix+text[at:])
		case slot.IsOpen():
			if name := strings.Join(generate.Words(slot.Name), ""); len(x.examples[name]) < maxMentions {
				x.examples[name] = append(x.examples[name], slot.Value)
			}
		}
	}
	return example
}

func (x *explorer) draw(n int, c extend.Choices) extend.Case {
	turns := bothTurns
	switch x.selection.Phase {
	case extend.Realistic:
		turns = realisticTurns
	case extend.Aggressive:
		turns = aggressiveTurns
	}
	t, visit := x.tools[n%len(x.tools)], n/len(x.tools)
	combined, visit := x.combination(t, visit)
	if combined != nil {
		return *combined
	}
	turn := turns[visit%len(turns)]
	nth := visit/len(turns)*strings.Count(turns, string(turn)) + strings.Count(turns[:visit%len(turns)], string(turn))
	for try := 0; try < 8 && t.yields(visit, turn != 'a', c); try++ {
		t, nth = generate.Pick(c, x.tools), -1
	}
	if len(x.pending) > 0 && x.selection.Phase != extend.Aggressive && c.Intn(2) == 1 {
		return x.frontier(c)
	}
	if turn == 'm' || turn == 's' {
		other := generate.Pick(c, x.tools)
		stuck := !other.Worked && !other.slow() && other.alone+other.helped < stuckCalls
		if stuck && len(x.offered) > 0 {
			return x.realistic(other, -1, c)
		}
	}
	switch {
	case turn == 'r' && x.wellTried(t) && c.Intn(2) == 1:
		return x.volley(t, extend.Realistic, visit, c)
	case turn == 'a' && x.wellTried(t) && c.Intn(3) == 2:
		return x.volley(t, extend.Aggressive, visit, c)
	case turn == 'a':
		return x.aggressive(t, nth, c)
	case turn == 's':
		return x.sequence(t, c)
	case len(x.favoured) > 0 && c.Intn(2) == 1:
		// The latest are the likeliest, since they stand at the edge of what is covered.
		return x.mutation(x.favoured[len(x.favoured)-1-c.Intn(1+c.Intn(1+c.Intn(len(x.favoured))))], c)
	case turn == 'm' && len(t.accepted)+len(t.refused) > 0:
		return x.mutation(generate.Pick(c, slices.Concat(t.accepted, t.refused)), c)
	}
	return x.realistic(t, nth, c)
}

// yields says whether another tool would make better use of a turn.
func (t *tool) yields(visit int, valid bool, c extend.Choices) bool {
	if t.slow() {
		return visit != 3
	}
	_, slots := t.fullest()
	spent := valid && t.staleness >= spentAt && t.easy()
	dull := len(slots) == 1 && t.questions == nil || spent
	return visit > dullVisits && dull && c.Intn(8) > 0
}

// realistic takes the nth step of the tool's tour, with a random value now and then, and only those after it.
func (x *explorer) realistic(t *tool, nth int, c extend.Choices) extend.Case {
	var arguments any
	if stop := nth - nth/4; nth >= 0 && nth%4 != 3 && stop < t.schema.TourLength() {
		arguments = t.schema.Tour(stop, c)
	}
	if arguments == nil || x.sent.has(call{t.name, arguments}) && t.easy() {
		arguments = x.informed(t, x.unsent(t, c), c)
	}
	arguments = t.withSuitedPaths(arguments, c)
	return x.newCase(t, "valid", extend.Realistic, func(e *episode) {
		if t.wantsHelp(c) {
			e.prepare(t, arguments, c)
		}
		if len(e.calls) > 0 {
			arguments = e.bind(t, arguments, c)
		}
		e.perform(call{t.name, arguments})
	})
}

// wantsHelp says whether to make other calls first, for the values that they bring.
func (t *tool) wantsHelp(c extend.Choices) bool {
	switch {
	case !t.Worked:
		return c.Intn(8) > 0
	case t.easy():
		return c.Intn(8) == 7
	}
	return c.Intn(2) == 1
}

// informed puts in values from the user's examples, and words from the tool's refusals.
func (x *explorer) informed(t *tool, arguments any, c extend.Choices) any {
	uninformed := len(x.examples) == 0 && t.mentions == nil
	if uninformed || t.Worked && c.Intn(4) < 3 {
		return arguments
	}
	for _, slot := range t.schema.Slots(arguments) {
		known := x.examples[strings.Join(generate.Words(slot.Name), "")]
		_, isText := slot.Value.(string)
		risky := !t.reads && (t.destroys || slot.IsPath())
		takesWord := isText && !slot.IsAddress()
		switch {
		case !slot.IsOpen() || slot.Pinned() || risky:
		case known != nil && c.Intn(4) > 0:
			arguments = t.with(arguments, slot, generate.Pick(c, known))
		case takesWord && t.mentions != nil && c.Intn(2) == 1:
			arguments = t.with(arguments, slot, generate.Pick(c, t.mentions))
		}
	}
	return arguments
}

// mutation plays a kept program with a small change to its last call.
func (x *explorer) mutation(program []call, c extend.Choices) extend.Case {
	last := program[len(program)-1]
	t := x.byName[last.Tool]
	arguments := last.Arguments
	for try, wanted := 0, 1+c.Intn(4)/3; try < 6 && (wanted > 0 || x.sent.has(call{t.name, arguments})); try++ {
		slot := generate.Pick(c, t.schema.Slots(arguments))
		if changed := t.with(arguments, slot, nudged(slot, c)); !jsonvalue.Equal(changed, arguments) {
			arguments, wanted = changed, wanted-1
		}
	}
	return x.newCase(t, "mutated", extend.Realistic, func(e *episode) {
		if e.stage(program[:len(program)-1], c) {
			e.perform(call{t.name, arguments})
		}
	})
}

// nudged returns a neighbour of a slot's value, or a new one.
func nudged(slot generate.Slot, c extend.Choices) any {
	other := slot.Another(c)
	locates := slot.IsAddress() || slot.IsPath()
	if locates || slot.Pinned() || isLinked(slot.Value) {
		return other
	}
	switch v := slot.Value.(type) {
	case map[string]any:
		// One member of another value comes in, and the rest stays.
		if names := jsonvalue.Keys(jsonvalue.Object(other)); len(names) > 0 {
			name := generate.Pick(c, names)
			return jsonvalue.With(v, []string{name}, jsonvalue.Get(other, name))
		}
	case []any:
		if more := jsonvalue.Array(other); len(more) > 0 && len(v) < 16 && c.Intn(2) == 1 {
			return append(slices.Clip(v), more[0])
		}
	case json.Number:
		if number, ok := jsonvalue.Int(v); ok && c.Intn(3) == 2 {
			return json.Number(strconv.Itoa(number + generate.Pick(c, []int{1, -1, 2, -2})))
		}
	case string:
		if runes := []rune(v); slot.IsOpen() && !generate.HasPlaceholder(v) && c.Intn(3) == 2 {
			at := c.Intn(len(runes) + 1)
			return string(slices.Replace(runes, at, min(len(runes), at+c.Intn(2)), generate.Pick(c, []rune("abcdefghijklmnopqrstuvwxyz0123456789"))))
		}
	}
	return other
}

// aggressive goes through the attacks on each slot in turn, and between those draws one on arguments that have worked.
func (x *explorer) aggressive(t *tool, nth int, c extend.Choices) extend.Case {
	base, slots := t.fullest()
	if t.questions != nil && (len(slots) == 1 || c.Intn(3) == 2) {
		return x.hostileAnswer(t, c)
	}
	var stage []call
	slot := slots[(max(nth/2, 0)+1)%len(slots)] // the members come before the whole
	attack, found := nthAttack(slot, nth/2/len(slots), !t.reads)
	if nth < 0 || nth%2 == 1 || !found {
		proven := len(t.accepted) > 0 && c.Intn(2) == 1
		base = t.schema.Draw(c)
		if proven {
			program := generate.Pick(c, t.accepted)
			stage, base = program[:len(program)-1], program[len(program)-1].Arguments
		}
		// Raw bytes are not shrunk, so they would take the blame for what untried arguments do by themselves.
		slot, attack, found = drawAttack(t.schema.Slots(base), !t.reads, c)
		if !proven && needsBytes(attack) {
			attack, found = generate.Attack{Kind: "unchanged"}, false
		}
	}
	if found {
		base = jsonvalue.With(base, slot.Path, attack.Value)
	}
	played := x.newCase(t, attack.Kind, extend.Aggressive, func(e *episode) {
		e.hostile = true
		switch {
		case !e.stage(stage, c):
		case needsBytes(attack):
			e.performRaw(call{t.name, base})
		default:
			e.perform(call{t.name, base})
		}
	})
	if attack.Costly || attack.Kind == generate.HugeNumber {
		played.Family = attack.Kind // what stalls one tool tends to stall the next
	}
	return played
}

// nthAttack takes turns between breaking a constraint and trying the handler.
func nthAttack(slot generate.Slot, n int, stores bool) (generate.Attack, bool) {
	violations, hostile := slot.Violations(), slot.Hostile(stores)
	switch both := 2 * min(len(violations), len(hostile)); {
	case n < 0 || n >= len(violations)+len(hostile):
		return generate.Attack{}, false
	case n < both && n%2 == 0:
		return violations[n/2], true
	case n < both:
		return hostile[n/2], true
	case len(violations) > len(hostile):
		return violations[n-both/2], true
	default:
		return hostile[n-both/2], true
	}
}

func drawAttack(slots []generate.Slot, stores bool, c extend.Choices) (generate.Slot, generate.Attack, bool) {
	for range 8 {
		slot := generate.Pick(c, slots)
		var attacks []generate.Attack
		if c.Intn(4) == 0 {
			attacks = slot.Violations()
		} else {
			attacks = slot.Hostile(stores)
		}
		if len(attacks) > 0 {
			if attack := generate.Pick(c, attacks); !attack.Costly || c.Intn(8) == 7 {
				return slot, attack, true
			}
		}
	}
	return generate.Slot{}, generate.Attack{Kind: "unchanged"}, false
}
