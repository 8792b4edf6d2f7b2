package fuzz

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// What is kept is bounded for each tool and key, so that memory stays flat in cases.
const (
	maxEntries      = 24 // of each tool's successes, and of its refusals
	maxOffers       = 12
	maxMentions     = 32
	maxProgram      = 6
	maxProgramBytes = 4096
)

// tool is what is known of one tool.
type tool struct {
	name   string
	schema *generate.Schema
	// noun is what the tool is about: "note" for create_note.
	noun                   string
	reads, destroys, lists bool
	// fullest has every member, and places its slots.
	fullest func() (any, []generate.Slot)

	health.Record
	// needsTask is true if it can only be called as a task.
	needsTask bool
	// alone counts the valid calls that took nothing from others; staleness rises while they repeat.
	alone, succeededAlone, staleness int
	// pairs counts the pairs of edges that it was sent, and largest is the size of its largest answer.
	pairs, largest int
	// helped counts the valid calls that took something from others.
	helped int
	// accepted and refused are programs that end in a call of this tool, one for each kind of response.
	accepted, refused [][]call
	responses         map[uint64]bool
	// mentions are words that its refusals quoted, and questions what it asked of the client.
	mentions  []string
	questions []scenario.Object
	// extensions are the kinds of file that its refusals named, and absolute is true if one asked for such a path.
	extensions []string
	absolute   bool
}

// explorer is what the cases of tools share in one revision. It changes only between rounds.
type explorer struct {
	selection Selection
	// combines is true if the draws begin with the combinations of edges.
	combines  bool
	templates []scenario.Object
	tools     []*tool
	byName    map[string]*tool
	// offers holds, by key, programs that have brought such a find; offered lists the keys in order.
	offers  map[string][][]call
	offered []string
	// consumers holds, by key, the tools that could use such a find.
	consumers func() map[string][]*tool
	// examples are the user's values, by key.
	examples map[string][]any
	sent     sentCalls
	// round holds the programs since coverage was last measured, and favoured those that reached new code.
	round, favoured [][]call
	covering        bool
	// pending are the neighbours of favoured programs that have yet to be played.
	pending []*neighbour
}

var (
	destroyingVerbs = strings.Fields("delete remove drop purge wipe clear destroy erase kill reset revoke cancel close")
	listingVerbs    = strings.Fields("list ls dir directory folder tree browse")
)

func newTool(definition scenario.Object) *tool {
	t := &tool{name: toolinfo.Name(definition), schema: generate.For(toolinfo.InputSchema(definition)),
		reads: toolinfo.OnlyReads(definition), needsTask: protocol.TaskSupport(definition) == "required"}
	words := generate.Words(t.name)
	named := func(verbs []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(verbs, word) })
	}
	if len(words) > 0 {
		t.noun = words[len(words)-1]
	}
	t.lists, t.destroys = named(listingVerbs), !t.reads && (jsonvalue.True(definition, "annotations", "destructiveHint") || named(destroyingVerbs))
	t.fullest = sync.OnceValues(func() (any, []generate.Slot) {
		value := t.schema.Fullest()
		return value, t.schema.Slots(value)
	})
	return t
}

// slow says whether the tool is to be drawn rarely.
func (t *tool) slow() bool { return t.Slow() || t.needsTask && !t.Quick }

func newExplorer(setting extend.Setting, selection Selection) (_ *explorer, untested map[string]string) {
	x := &explorer{selection: selection, templates: setting.Server.Templates, byName: map[string]*tool{}, offers: map[string][][]call{}, examples: map[string][]any{}}
	x.combines = isNewest(setting) && selection.Phase != extend.Aggressive
	untested = map[string]string{}
	for _, definition := range setting.Tools {
		t := newTool(definition)
		if obstacle := t.schema.Obstacle(); obstacle != "" {
			untested[t.name] = "no valid arguments could be made from its inputSchema: " + obstacle
			if setting.Examples[t.name] == nil {
				continue
			}
			delete(untested, t.name)
		}
		x.byName[t.name] = t
		if t.schema.Obstacle() == "" {
			x.tools = append(x.tools, t)
		}
	}
	x.consumers = sync.OnceValue(func() map[string][]*tool {
		consumers := map[string][]*tool{}
		for _, t := range x.tools {
			_, slots := t.fullest()
			for _, slot := range slots {
				for _, key := range t.wants(slot) {
					if known := consumers[key]; len(known) == 0 || known[len(known)-1] != t {
						consumers[key] = append(known, t)
					}
				}
			}
		}
		return consumers
	})
	return x, untested
}

func (x *explorer) learn(played extend.Case, trace *scenario.Trace) {
	e, ours := played.Note.(*episode)
	if !ours || e.explorer != x {
		return
	}
	for step, exchange := range e.exchanges {
		t := x.byName[e.calls[step].Tool]
		last := step == len(e.calls)-1
		t.Observe(exchange)
		t.pairs += e.pairs
		if exchange.Reply == nil {
			break
		}
		t.largest = max(t.largest, answerSize(exchange))
		if exchange.Step.Refs != nil && !e.hostile {
			t.helped++
		}
		if len(e.calls) == 1 {
			t.noteQuestions(trace)
			if !e.hostile {
				x.noteVariety(t, e.calls[0], exchange.Succeeded())
			}
		}
		if step < maxProgram && (!last || !e.hostile) {
			x.keepIfNovel(e, step, trace)
		}
	}
	if x.covering && trace.Exit == nil && len(x.round) < maxFavoured {
		x.credit(e)
	}
	if e.visited != nil {
		x.pending = slices.DeleteFunc(x.pending, func(n *neighbour) bool { return n == e.visited })
	}
	*e = episode{explorer: x} // a fixed case lives as long as the run
}

func keepable(program []call) bool {
	size := 0
	for _, each := range program {
		size += len(jsonvalue.Encode(each.Arguments))
	}
	return len(program) <= maxProgram && size <= maxProgramBytes
}

func (x *explorer) keepIfNovel(e *episode, step int, trace *scenario.Trace) {
	exchange, program := e.exchanges[step], slices.Clip(e.calls[:step+1])
	t := x.byName[program[step].Tool]
	entries := &t.refused
	if toolinfo.Worked(exchange) {
		entries = &t.accepted
	}
	if len(*entries) >= maxEntries {
		return
	}
	kind := responseKind(exchange, step)
	if t.responses[kind] || !keepable(program) {
		return
	}
	if t.responses == nil {
		t.responses = map[uint64]bool{}
	}
	t.responses[kind], *entries = true, append(*entries, program)
	if !toolinfo.Worked(exchange) {
		t.noteMentions(exchange, trace)
		t.mentions = slices.DeleteFunc(t.mentions, func(word string) bool { return e.namesForbiddenTool(word, trace) })
	}
	if len(program) > 4 || t.slow() {
		return
	}
	for _, f := range e.findsOf(step, trace) {
		for _, key := range f.keys {
			x.offer(key, program)
		}
	}
}

// offer notes a program that brings a kind of find. Short ones are preferred, and no tool crowds out the others.
func (x *explorer) offer(key string, program []call) {
	programs, alike, longest := x.offers[key], 0, -1
	for i, other := range programs {
		if &other[0] == &program[0] && len(other) == len(program) {
			return
		}
		if other[len(other)-1].Tool == program[len(program)-1].Tool {
			alike++
			if longest < 0 || len(other) > len(programs[longest]) {
				longest = i
			}
		}
	}
	readable := key == uriKey || len(x.templates) > 0 && strings.HasSuffix(key, "id")
	switch {
	case x.consumers()[key] == nil && !readable:
	case alike >= 3 && len(program) < len(programs[longest]):
		programs[longest] = program
	case alike < 3 && len(programs) < maxOffers:
		x.offers[key] = append(programs, program)
		if programs == nil {
			x.offered = append(x.offered, key)
		}
	}
}

func responseText(x *scenario.Exchange) string {
	if blocks := jsonvalue.Array(x.Result(), "content"); len(blocks) > 0 {
		return jsonvalue.String(blocks[0], "text")
	}
	return x.Reply.Text("error", "message")
}

// responseKind hashes what stays the same among responses that took one path through the handler:
// the outcome, the shape, and the first words that are neither echoes nor ids.
func responseKind(x *scenario.Exchange, step int) uint64 {
	sum := fnv.New64a()
	note := func(text string) { _, _ = sum.Write([]byte(text + "\x00")) }
	code, _ := x.Reply.Code()
	note(jsonvalue.Text([]any{code, x.Succeeded(), min(step, 3), x.Step.Refs != nil}))
	noteShape(x.Result()["structuredContent"], 3, note)
	blocks := jsonvalue.Array(x.Result(), "content")
	for _, block := range blocks[:min(len(blocks), 2)] {
		note(jsonvalue.String(block, "type"))
	}
	text, sent, left := responseText(x), strings.ReplaceAll(jsonvalue.Text(x.Sent.Get("params", "arguments")), `\n`, " "), 8
	// Whole words only: whether a short one happens to lie inside a random id must not change the run.
	echoes := strings.FieldsFunc(sent[:min(len(sent), maxProgramBytes)], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if x.Succeeded() {
		left = 3
		if strings.HasPrefix(text, "{") {
			left = 1
		}
	}
	for word := range strings.FieldsSeq(text[:min(len(text), 200)]) {
		word = strings.TrimFunc(word, func(r rune) bool { return unicode.IsPunct(r) && r != '/' })
		plain := len(word) < 12 && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
		if left > 0 && plain && !slices.Contains(echoes, word) {
			left--
			note(word)
		}
	}
	return sum.Sum64()
}

func noteShape(value any, depth int, note func(string)) {
	note(strings.Replace(jsonvalue.Type(value), "integer", "number", 1))
	if items := jsonvalue.Array(value); len(items) > 0 && depth > 0 {
		noteShape(items[0], depth-1, note)
	}
	if members := jsonvalue.Object(value); depth > 0 && len(members) <= 32 {
		for _, name := range jsonvalue.Keys(members) {
			note(name)
			noteShape(members[name], depth-1, note)
		}
	}
}

// noteQuestions keeps one request of each method that the tool made of the client.
func (t *tool) noteQuestions(trace *scenario.Trace) {
	for _, m := range trace.Received {
		var asked []any
		if m.Kind == scenario.RequestKind && len(m.Raw) < 4*maxProgramBytes {
			asked = append(asked, m.Value)
		}
		inputs := jsonvalue.Object(m.Result(), "inputRequests")
		for _, key := range jsonvalue.Keys(inputs) {
			asked = append(asked, inputs[key])
		}
		for _, question := range asked {
			method := jsonvalue.String(question, "method")
			if (method == sampling || method == elicitation) && !slices.ContainsFunc(t.questions, func(known scenario.Object) bool { return known["method"] == method }) {
				t.questions = append(t.questions, jsonvalue.Object(question))
			}
		}
	}
}

func (x *explorer) kept() (entries []json.RawMessage) {
	programs := slices.Clone(x.favoured)
	for _, t := range x.tools {
		programs = append(append(programs, t.accepted...), t.refused...)
	}
	for _, program := range programs {
		calls := make([]any, len(program))
		for i, each := range program {
			calls[i] = scenario.Object{"tool": each.Tool, "arguments": each.Arguments}
		}
		entries = append(entries, jsonvalue.Encode(calls))
	}
	return entries
}

// restore reads a stored program, unless it needs a tool that may not run, names another host or changes something.
func (x *explorer) restore(entry json.RawMessage) (program []call) {
	value, _ := jsonvalue.Parse(entry)
	for _, stored := range jsonvalue.Array(value) {
		each := call{jsonvalue.String(stored, "tool"), jsonvalue.Get(stored, "arguments")}
		plain := replaceLinks(each.Arguments, func(link) string { return "a" })
		if x.byName[each.Tool] == nil || generate.Foreign(plain) || generate.Destructive(plain) {
			return nil
		}
		program = append(program, each)
	}
	return program
}
