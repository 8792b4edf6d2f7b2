package links

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// fact is a value that a call of a recipe sent or brought, and that a later call might need.
type fact struct {
	meaning
	// text is what to put in the arguments, and sample a value of the type that it stands for.
	text, sample any
	step         int
	from         *Operation
	// own is true if it belongs to something that the recipe made.
	own bool
}

const (
	maxFacts       = 24
	maxFactBytes   = 400
	maxAnswerBytes = 4096
	firstText      = "/result/content/0/text"
)

// factsOf returns what a played recipe has sent and brought.
func factsOf(recipe Recipe, take *Take) (all []fact) {
	for step, call := range recipe {
		all = append(all, sentFacts(recipe, step)...)
		h := harvest{call: call, step: step, x: take.Exchanges[step], trace: take.Session.Trace()}
		if call.Reads() {
			h.beside(recipe[:step], take)
		}
		if len(h.facts) == 0 {
			h.answer()
		}
		all = append(all, h.facts...)
	}
	return all
}

func sentFacts(recipe Recipe, step int) (all []fact) {
	call := recipe[step]
	if call.Reads() {
		return nil
	}
	for _, mark := range recipe.Own(step) {
		s, found := call.SlotOf(mark)
		value := jsonvalue.Get(call.Arguments, s.Path...)
		if call.SQL() {
			s.meaning, value = meaning{Kind: Text, words: []string{"body"}, thing: call.Thing}, mark
			if call.Thing[0] == "table" {
				s.meaning = meaningOf([]string{"table_name"}, nil)
			}
		}
		if found {
			all = append(all, fact{meaning: s.meaning, text: value, sample: value, step: step, from: call.Operation, own: true})
		}
	}
	return all
}

// harvest collects the facts in one answer.
type harvest struct {
	call  Call
	step  int
	x     *scenario.Exchange
	trace *scenario.Trace
	facts []fact
}

const wordValue = `([^\s"',;()\[\]{}<>*\x60\\]*\w)`

var (
	labelledValue = regexp.MustCompile(`(?i)\b((?:[a-z]+ )?id|[a-z_]+)(["'*]{0,2} ?[:=][ *]*["'\x60#]?)` + wordValue)
	bareID        = regexp.MustCompile(`(?i)(\b(?:id|hash) +["'\x60#]?)` + wordValue + `|(#)(\d+)\b|` +
		`(\b[a-z]+ +["'\x60(\[]?)(\d+\b|[\w-]*\d[\w-]{3,}|[\w-]{3,}\d[\w-]*)`)
	absolutePath = regexp.MustCompile(`(?m)(?:^|[\s"'(=])(/[\w.@+-][^\s"',:;()]*)`)
	listedName   = regexp.MustCompile(`(?m)(?:^[-*] +|\[\s*["'])([\w.-]+)(?:["']|$)`)
)

func (h *harvest) answer() {
	jsonvalue.Walk(h.x.Result()["structuredContent"], func(path []string, value any) {
		inFirstItems := !slices.ContainsFunc(path, func(name string) bool {
			return name != "0" && marks.Member([]string{name}) == ""
		})
		pointer := "/result/structuredContent" + jsonvalue.Pointer(path)
		if inFirstItems && len(path) > 0 && !strings.ContainsAny(pointer, " ›") {
			h.add(meaningOf(path, h.call.Thing), link(h.step, pointer, ""), value)
		}
	})
	text := jsonvalue.Clip(h.x.Reply.Text(jsonvalue.Path(firstText)...), maxAnswerBytes)
	for _, match := range labelledValue.FindAllStringSubmatch(text, 4*maxFacts) {
		label := strings.TrimPrefix(strings.TrimPrefix(match[1], "with "), "new ")
		h.addText(meaningOf([]string{label}, h.call.Thing), `\b`+regexp.QuoteMeta(match[1]+match[2]), "", text)
	}
	hasID := slices.ContainsFunc(h.facts, func(f fact) bool { return f.Kind == ID })
	if match := bareID.FindStringSubmatch(text); match != nil && !hasID && marks.Data(h.x) == nil {
		m := meaningOf([]string{"id"}, h.call.Thing)
		if match[5] != "" {
			m.words = nil // a number after any word may as well be an amount
		}
		h.addText(m, regexp.QuoteMeta(match[1]+match[3]+match[5]), "", text)
	}
	// A write that named nothing new speaks of a place that was there before.
	madeIt := h.call.Reads() || marks.In(h.call.Arguments) != nil
	if match := absolutePath.FindStringSubmatch(text); match != nil && madeIt {
		h.add(meaning{Kind: Path, thing: h.call.Thing, implied: true}, link(h.step, firstText, absolutePath.String()),
			match[1])
	}
	if match := listedName.FindStringSubmatch(text); match != nil && h.call.Reads() {
		h.add(meaningOf(nil, h.call.Thing), link(h.step, firstText, listedName.String()), match[1])
	}
}

// beside finds, in a listing, the id that stands next to a mark of the last write.
func (h *harvest) beside(earlier Recipe, take *Take) {
	if len(earlier) == 0 {
		return
	}
	const idLabel = `(?i:\b(?:\w+_)?id)["']?\s*[:=]\s*["']?`
	text, writer := h.x.Reply.Text(jsonvalue.Path(firstText)...), earlier.Last()
	for _, mark := range earlier.Own(len(earlier) - 1) {
		for _, around := range [][2]string{
			{idLabel, `[^{}\n]*MARK`}, {`\{[^{}]*?` + idLabel, `[^{}]*MARK`}, {`MARK[^{}]*?` + idLabel, ""},
			{`(?m)^[^\w\n]*`, `\W.*MARK`},
		} {
			pattern := around[0] + wordValue + around[1]
			match := regexp.MustCompile(strings.Replace(pattern, "MARK", take.Mark(mark), 1)).FindStringSubmatch(text)
			if match == nil || !strings.ContainsAny(match[1], "0123456789") || strings.Contains(match[1], "/") {
				continue
			}
			h.addMatch(meaningOf([]string{"id"}, writer.Thing), strings.Replace(pattern, "MARK", mark, 1), match[1])
			for i := range h.facts {
				h.facts[i].own, h.facts[i].from = true, writer.Operation
			}
			return
		}
	}
}

// addText keeps the first value that stands between two patterns.
func (h *harvest) addText(m meaning, before, after, text string) {
	pattern := before + wordValue + after
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		h.addMatch(m, pattern, match[1])
	}
}

// addMatch keeps what a pattern has found as a text and, if it is one, as a number.
func (h *harvest) addMatch(m meaning, pattern, value string) {
	if number, err := strconv.Atoi(value); err == nil {
		numeric := strings.Replace(pattern, wordValue, `(?P<number>\d+)`, 1)
		h.add(m, link(h.step, firstText, numeric), json.Number(strconv.Itoa(number)))
	}
	if value != "null" && value != "None" {
		h.add(m, link(h.step, firstText, pattern), value)
	}
}

func (h *harvest) add(m meaning, text string, value any) {
	word, isText := value.(string)
	if m.has("path", "file", "filename", "filepath") && m.Kind != ID {
		m.Kind = Path
	}
	_, isNumber := value.(json.Number)
	wanted := m.Kind == ID || isText && (m.Kind == Name || m.Kind == Path)
	known := slices.ContainsFunc(h.facts, func(f fact) bool { return f.sample == value && f.Kind == m.Kind })
	if !wanted || known || len(h.facts) == maxFacts || signs.MentionsSecret(strings.Join(m.words, "")) {
		return
	}
	echo := isText && strings.Contains(jsonvalue.Text(h.x.Sent.Get("params", "arguments")), jsonvalue.Text(word))
	// What another case has made is not there on a fresh server.
	leftOver := h.call.Reads() && (marks.In(word) != nil || generate.OwnNameAt(word) >= 0)
	if isNumber || isText && h.usable(word) && !echo && !leftOver {
		h.facts = append(h.facts, fact{meaning: m, text: text, sample: value, step: h.step, from: h.call.Operation,
			own: !h.call.Reads()})
	}
}

// usable says whether a text of the server's may be sent back to it.
func (h *harvest) usable(text string) bool {
	secret := slices.ContainsFunc(h.trace.Credentials, func(secret string) bool {
		return strings.Contains(text, secret) || len(text) >= 8 && strings.Contains(secret, text)
	})
	plain := text != "" && len(text) <= maxFactBytes && !generate.HasPlaceholder(text) && !strings.Contains(text, "\n")
	// A tool that dispatches by name could be made to run one that may not run.
	namesTool := h.trace.Server.Tool(text) != nil
	return plain && !secret && !namesTool && !generate.Foreign(text) && !generate.Destructive(text)
}

// The least affinities at which a fact is worth trying in a slot, and at which it is surely meant for it.
const (
	plausible = 3
	certain   = 7
)

// affinity says how well a fact suits a slot of an operation.
func affinity(o *Operation, s Slot, f fact) int {
	if source, corrected := o.takes[s.Name]; corrected {
		return correctedAffinity(source, s, f)
	}
	if !s.IsOpen() && !s.Free || s.IsAddress() || s.Pinned() || !s.takesType(jsonvalue.String(f.sample)) {
		return 0
	}
	score := kinship(o, s, f)
	if score == 0 || !s.Fits(generate.Concrete(f.sample)) {
		return 0
	}
	return score
}

func kinship(o *Operation, s Slot, f fact) int {
	sameName, sameThing := slices.Equal(s.words, f.words), related(s.thing, f.thing)
	names := f.Kind == ID || f.Kind == Name
	switch {
	case s.Kind == Statement:
		return when(f.own && f.Kind == Name && related(f.thing, []string{"table"}) &&
			strings.Contains(o.statement, "{table}"), certain)
	case sameName && (sameThing || s.Kind == Path):
		return 9
	case s.Kind == Text && f.Kind == Text:
		return when(f.own && (s.has(oldWords...) || s.locates || o.Verb == signs.Deletes || sameName), 6)
	case s.Kind == Path && f.Kind == Path:
		return 5 + when(sameThing, 2)
	case s.Kind == f.Kind && names && sameThing:
		return certain + when(f.words != nil, 1)
	case s.Kind == f.Kind && names:
		return when(s.implied || f.implied, plausible) + when(sameName, 1)
	case f.Kind == ID && f.words == nil:
		return 0
	case s.Kind == Other && names:
		about := signs.Stems(s.About)
		described := related(about, f.thing) && related(about, lastOf(f.words))
		return when(sameThing && !s.has("type", "count", "number", "status", "index") || described && !s.Numeric(), 5)
	case s.Identifies() && (names || f.Kind == Path):
		return when(sameThing && f.own, 4)
	case s.Identifies() && f.Kind == Other:
		return when(related(s.thing, f.words), 4)
	case s.Kind == Query && f.own && f.Kind != ID && f.Kind != Path:
		return plausible + when(f.Kind == Name, 1)
	}
	return 0
}

// correctedAffinity follows the user's "TOOL" or "TOOL.MEMBER".
func correctedAffinity(source string, s Slot, f fact) int {
	member, fromTool := strings.CutPrefix(source, f.from.Tool)
	switch {
	case !fromTool || !s.Fits(generate.Concrete(f.sample)):
		return 0
	case member == "":
		return certain + when(f.Kind == ID, 2) + when(f.Kind == s.Kind, 1)
	}
	return when(member[0] == '.' && slices.Equal(signs.Stems(member), f.words), 10)
}

func when(holds bool, score int) int {
	if holds {
		return score
	}
	return 0
}
