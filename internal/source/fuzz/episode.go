package fuzz

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// call is one call of a tool. Its texts may hold links to what earlier calls returned.
type call struct {
	Tool      string `json:"tool"`
	Arguments any    `json:"arguments"`
}

// link is a part of an earlier call's exchange. In a text it is written ‹@STEP POINTER PATTERN›.
type link struct {
	step             int
	pointer, pattern string
}

func (l link) String() string { return fmt.Sprintf("‹@%d %s %s›", l.step, l.pointer, l.pattern) }

// replaceLinks rewrites each link in the texts of a value.
func replaceLinks(value any, replace func(link) string) any {
	return generate.Rewrite(value, func(text string) any {
		var out strings.Builder
		for {
			before, rest, found := strings.Cut(text, "‹@")
			inner, after, closed := strings.Cut(rest, "›")
			if !found || !closed {
				return out.String() + text
			}
			parts := append(strings.SplitN(inner, " ", 3), "", "")
			step, _ := strconv.Atoi(parts[0])
			out.WriteString(before + replace(link{step, parts[1], parts[2]}))
			text = after
		}
	})
}

func isLinked(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, "‹@")
}

// episode is the calls of one case, with what came of each.
type episode struct {
	*explorer
	session   *rule.Session
	calls     []call
	exchanges []*scenario.Exchange
	// finds are those of the first harvested calls.
	finds     []find
	harvested int
	// hostile marks an episode whose last call is not worth keeping as it is.
	hostile bool
	// flights are the calls that were not waited for, and visited the neighbour that the episode plays.
	flights []call
	visited *neighbour
	// inputs is the size of a volley, and pairs the number of new ones in a combination.
	inputs, pairs int
}

// follow reads what a link stands for just now.
func (e *episode) follow(l link) any {
	if l.step < 0 || l.step >= len(e.exchanges) {
		return nil
	}
	x := e.exchanges[l.step]
	value := x.Reply.Get(jsonvalue.Path(l.pointer)...)
	if inRequest, found := strings.CutPrefix(l.pointer, "/request"); found {
		value = x.Sent.Get(jsonvalue.Path(inRequest)...)
	}
	if l.pattern == "" {
		return value
	}
	pattern := compiled(l.pattern)
	if pattern == nil {
		return nil
	}
	if match := pattern.FindStringSubmatch(jsonvalue.String(value)); len(match) > 1 {
		return match[1]
	}
	return nil
}

const maxPatterns = 512

var linkPatterns struct {
	sync.Mutex
	byText map[string]*regexp.Regexp
}

// compiled returns a link's pattern, or nil if it is none. Compiling one costs more than a call.
func compiled(text string) *regexp.Regexp {
	linkPatterns.Lock()
	defer linkPatterns.Unlock()
	pattern, known := linkPatterns.byText[text]
	if !known {
		if linkPatterns.byText == nil || len(linkPatterns.byText) == maxPatterns {
			linkPatterns.byText = map[string]*regexp.Regexp{}
		}
		pattern, _ = regexp.Compile(text)
		linkPatterns.byText[text] = pattern
	}
	return pattern
}

// refer turns links into references of the session. It fails if one leads nowhere, or to what must not be sent.
func (e *episode) refer(value any) (_ any, ok bool) {
	ok = true
	value = replaceLinks(value, func(l link) string {
		found, trace := e.follow(l), e.session.Trace()
		ok = ok && usable(found, trace) && !e.namesForbiddenTool(found, trace)
		if !ok {
			return ""
		}
		return e.session.Ref(e.exchanges[l.step], l.pointer, l.pattern)
	})
	return value, ok
}

// namesForbiddenTool says whether a value could make a tool that dispatches by name run one that may not run.
func (x *explorer) namesForbiddenTool(value any, trace *scenario.Trace) bool {
	name, _ := value.(string)
	return x.byName[name] == nil && trace.Server.Tool(name) != nil
}

// perform makes a call, and says whether it was sent.
func (e *episode) perform(c call, options ...rule.Option) bool {
	arguments, ok := e.refer(c.Arguments)
	if !ok {
		return false
	}
	x := e.session.Call(c.Tool, arguments, options...)
	if x.Outcome == scenario.Refused {
		return false
	}
	e.calls, e.exchanges = append(e.calls, c), append(e.exchanges, x)
	return true
}

// performRaw sends a call as bytes, for arguments that not every JSON reader can hold.
func (e *episode) performRaw(c call) {
	if arguments, ok := e.refer(c.Arguments); ok {
		sendAsBytes(e.session, e.session.NewRequest("tools/call", scenario.Object{"name": c.Tool, "arguments": arguments}))
	}
}

func sendAsBytes(s *rule.Session, message any) {
	data := jsonvalue.Encode(message)
	if s.Trace().Transport == transport.Stdio {
		data = append(data, '\n')
	}
	s.SendRaw(data)
}

func needsBytes(attack generate.Attack) bool {
	_, isRaw := attack.Value.(json.RawMessage)
	return isRaw || attack.Kind == generate.TooDeepToSend
}

// stage plays calls that were kept from another episode. What they create gets new names.
func (e *episode) stage(program []call, c generate.Chooser) bool {
	offset := len(e.calls)
	for _, each := range program {
		each.Arguments = replaceLinks(each.Arguments, func(l link) string {
			l.step += offset
			return l.String()
		})
		if t := e.byName[each.Tool]; !t.reads {
			each.Arguments = t.renamed(each.Arguments, c)
		}
		if !e.perform(each) {
			return false
		}
	}
	return true
}

// renamed gives new names to the files that arguments make up, and mostly to their other free texts.
func (t *tool) renamed(arguments any, c generate.Chooser) any {
	alsoTexts := c.Intn(8) < 7
	for _, slot := range t.schema.Slots(arguments) {
		switch text, isText := slot.Value.(string); {
		case !isText || !slot.IsOpen():
		case slot.IsPath():
			if at := generate.OwnNameAt(text); at >= 0 {
				arguments = jsonvalue.With(arguments, slot.Path, t.withExtension(text[:at]+generate.FileName(c), c))
			}
		case alsoTexts && !isLinked(text):
			arguments = t.with(arguments, slot, slot.Another(c))
		}
	}
	return arguments
}

// with changes one slot, unless that makes valid arguments invalid.
func (t *tool) with(arguments any, slot generate.Slot, value any) any {
	changed := jsonvalue.With(arguments, slot.Path, value)
	if !t.schema.Accepts(changed) && t.schema.Accepts(arguments) {
		return arguments
	}
	return changed
}

// harvest returns all that the calls so far have brought.
func (e *episode) harvest() []find {
	for ; e.harvested < len(e.calls); e.harvested++ {
		e.finds = append(e.finds, e.findsOf(e.harvested, e.session.Trace())...)
	}
	return e.finds
}

// prepare plays what has brought values for some slots of the arguments before.
func (e *episode) prepare(t *tool, arguments any, c generate.Chooser) {
	var keys []string
	for _, slot := range t.schema.Slots(arguments) {
		wants := slices.DeleteFunc(e.suiting(t, slot), func(key string) bool { return e.offers[key] == nil })
		if len(wants) > 1 && (slot.IsPath() || c.Intn(4) == 3) {
			keys = append(keys, generate.Pick(c, wants))
		} else if len(wants) > 0 {
			keys = append(keys, wants[0])
		}
	}
	for range min(len(keys), 2) {
		key := generate.Pick(c, keys)
		if len(e.calls) > 0 && slices.ContainsFunc(e.harvest(), func(f find) bool { return slices.Contains(f.keys, key) }) {
			continue
		}
		program := generate.Pick(c, e.offers[key])
		if other := generate.Pick(c, e.offers[key]); !t.Worked && len(other) > len(program) {
			program = other // what lies near at hand has not helped
		}
		if !e.selection.exact() || !slices.ContainsFunc(program, func(each call) bool { return each.Tool == t.name }) {
			e.stage(program, c)
		}
	}
}

// bind fills the slots of the arguments with what the episode has harvested.
func (e *episode) bind(t *tool, arguments any, c generate.Chooser) any {
	finds := e.harvest()
	for _, slot := range t.schema.Slots(arguments) {
		if t.easy() && !t.identifies(slot) && c.Intn(3) > 0 {
			continue
		}
		if value, found := e.pick(t, slot, finds, c); found {
			arguments = jsonvalue.With(arguments, slot.Path, value)
		}
	}
	return arguments
}

// identifies says whether a slot names something that the server keeps.
func (t *tool) identifies(slot generate.Slot) bool {
	keys := keysOf(t, slot.Path)
	return slot.IsPath() || slices.Contains(identifying, keys[len(keys)-1])
}

// browsingCalls is how often a tool that reads is tried on the files that are there, before it gets one made for it.
const browsingCalls = 16

// suiting is the tool's wants. One that reads starts with what exists, so that a reproducer needs no tool that writes.
func (x *explorer) suiting(t *tool, slot generate.Slot) []string {
	browsing := t.reads && !t.Worked && t.helped < browsingCalls
	freePath := slot.IsPath() && slot.IsOpen() && !slot.Pinned()
	if browsing && freePath && x.offers[pathKey] != nil {
		return []string{pathKey}
	}
	return t.wants(slot)
}

func (x *explorer) pick(t *tool, slot generate.Slot, finds []find, c generate.Chooser) (string, bool) {
	wants := x.suiting(t, slot)
	if slot.IsPath() && len(wants) > 1 && c.Intn(3) == 2 {
		slices.Reverse(wants)
	}
	for _, key := range wants {
		var fitting []find
		for _, f := range finds {
			if slices.Contains(f.keys, key) && slot.Fits(f.value) {
				fitting = append(fitting, f)
			}
		}
		if fitting == nil {
			continue
		}
		// The first is favoured, so that a sequence stays with one thing.
		f := fitting[c.Intn(len(fitting))*min(1, c.Intn(3))]
		if key == pathKey && t.reads && c.Intn(2) == 1 {
			f = fitting[len(fitting)-1-c.Intn(1+len(fitting)/4)] // what a listing brought, not the folder that it began with
		}
		switch {
		case key == pathKey && !t.reads:
			return f.text + "/" + t.withExtension(generate.FileName(c), c), true // a tool that writes is kept away from the user's files
		case key == pathKey && slot.Unconstrained():
			return respelled(f.text, c), true
		}
		return f.text, true
	}
	return "", false
}

// respelled sometimes writes a path in another way that means the same.
func respelled(path string, c generate.Chooser) string {
	if c.Intn(3) == 0 {
		return path
	}
	padding := ""
	for range 3 + c.Intn(10) {
		padding += generate.Pick(c, []string{"/.", "/"})
	}
	if at := strings.LastIndex(path, "›/"); at >= 0 {
		return path[:at] + "›" + padding + path[at+len("›"):]
	}
	return path + padding
}
