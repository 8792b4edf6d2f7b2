package apicalls

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// plan is what is known of the tools of one run.
type plan struct {
	setting extend.Setting
	tools   []*tool

	mu       sync.Mutex
	dearness map[string]int
}

type tool struct {
	name       string
	definition scenario.Object
	schema     *generate.Schema
	// candidates are arguments that may get a call as far as the API, the likeliest first.
	candidates []scenario.Object

	// A case may need what one in the same round has found, so this does not wait for Learn.
	tried   sync.Once
	mu      sync.Mutex
	reached scenario.Object
	// rigid is true of a tool that refuses other words in those arguments before it makes a request.
	rigid bool
}

// drawnCandidates are tried on a tool that wants more than its simplest arguments, such as one of two optional ones.
const drawnCandidates = 3

func newPlan(setting extend.Setting) *plan {
	p := &plan{setting: setting, dearness: map[string]int{}}
	for _, definition := range setting.Tools {
		t := &tool{name: toolinfo.Name(definition), definition: definition,
			schema: generate.For(toolinfo.InputSchema(definition))}
		values := []any{t.schema.Minimal(), t.schema.Fullest()}
		for n := range drawnCandidates {
			values = append(values, t.schema.Draw(generate.NewChoices(1, uint64(n))))
		}
		t.candidates = slices.Clone(setting.Examples[t.name])
		for _, value := range values {
			isNew := !slices.ContainsFunc(t.candidates, func(other scenario.Object) bool { return jsonvalue.Equal(other, value) })
			if isNew && jsonvalue.Object(value) != nil {
				t.candidates = append(t.candidates, jsonvalue.Object(value))
			}
		}
		p.tools = append(p.tools, t)
	}
	return p
}

// dear adds to the count of a kind of case that kept the run waiting, and returns it.
func (p *plan) dear(kind string, more int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dearness[kind] += more
	return p.dearness[kind]
}

// learn takes arguments that reached the stand-in from the cases of any source.
func (p *plan) learn(_ extend.Case, trace *scenario.Trace) {
	for _, x := range trace.Exchanges {
		at := slices.IndexFunc(p.tools, func(t *tool) bool { return t.name == x.Tool })
		if at >= 0 && reachedAlone(trace, x) {
			p.tools[at].note(writtenArguments(x))
		}
	}
}

func (t *tool) note(arguments any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reached == nil {
		t.reached = jsonvalue.Object(arguments)
	}
}

func (t *tool) reaching() (scenario.Object, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reached, t.reached != nil
}

// reach looks for arguments with which the tool makes a request, once.
func (t *tool) reach(s *rule.Session) {
	t.tried.Do(func() { t.tryCandidates(s) })
}

func (t *tool) tryCandidates(s *rule.Session) {
	for _, arguments := range t.candidates {
		x := s.Call(t.name, arguments, rule.Label(upstream.Control), briefly)
		if len(x.Upstream) > 0 {
			t.note(arguments)
		}
		if _, reaches := t.reaching(); reaches || x.Reply == nil {
			break
		}
	}
	if arguments, reaches := t.reaching(); reaches {
		x := s.Call(t.name, t.vary(arguments, lastRound-1), briefly)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.rigid = x.Reply != nil && len(x.Upstream) == 0
	}
}

// fresh returns arguments for one round of cases.
func (t *tool) fresh(round int) (scenario.Object, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reached == nil || t.rigid {
		return t.reached, t.reached != nil
	}
	return t.vary(t.reached, round), true
}

// vary gives each free text a value of its own, which no cache has seen and which can be found in a request.
func (t *tool) vary(arguments scenario.Object, round int) scenario.Object {
	var varied any = arguments
	for n, slot := range t.schema.Slots(arguments) {
		if word := fmt.Sprintf("%s%c%c", wordStart, 'a'+round%26, 'a'+n%26); isFreeText(slot) && slot.Fits(word) {
			varied = jsonvalue.With(varied, slot.Path, word)
		}
	}
	if !t.schema.Accepts(varied) {
		return arguments
	}
	return jsonvalue.Object(varied)
}

const (
	wordStart = "word"
	lastRound = 'z' - 'a'
)

// isFreeText tells a mere word from a date, a URL or an address, whose form the handler may insist on.
func isFreeText(slot generate.Slot) bool {
	text, isText := slot.Value.(string)
	return isText && slot.IsOpen() && !slot.Pinned() && !slot.IsAddress() && plainWord.MatchString(text)
}

var plainWord = regexp.MustCompile(`^([a-z][a-z0-9 _-]*)?$`)
