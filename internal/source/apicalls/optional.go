package apicalls

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/shapes"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// variation is a case that calls a tool with and without its optional arguments.
type variation struct {
	*tool
	session *rule.Session
	// made holds the calls by their arguments, so that none is made twice.
	made   map[string]*scenario.Exchange
	waited bool
}

func newVariation(s *rule.Session, t *tool) *variation {
	return &variation{tool: t, session: s, made: map[string]*scenario.Exchange{}}
}

// optionalBeside returns the arguments that a call could have besides.
func (t *tool) optionalBeside(least scenario.Object) (optional []generate.Slot) {
	for _, slot := range t.schema.Slots(t.vary(jsonvalue.Object(t.schema.Fullest()), lastRound-2)) {
		if len(slot.Path) == 1 && !jsonvalue.Has(least, slot.Name) {
			optional = append(optional, slot)
		}
	}
	return optional
}

func (v *variation) call(arguments scenario.Object) *scenario.Exchange {
	key := jsonvalue.Text(arguments)
	if v.made[key] == nil {
		v.made[key] = v.session.Call(v.name, arguments, rule.Label(upstream.Varied), briefly, watch)
		v.waited = v.waited || v.made[key].Reply == nil
	}
	return v.made[key]
}

// spent is asked only between comparisons, since half of one could convict.
func (v *variation) spent() bool { return v.waited || len(v.made) >= mostPayloads }

// leaveOut passes all arguments at once, and then goes without each one that the requests do not show.
func leaveOut(s *rule.Session, t *tool, least scenario.Object) bool {
	all, traced := t.withAll(least)
	if len(traced) == 0 || !upstream.OnlyRequired(t.definition, least) {
		s.Skip("the tool has no optional argument to follow")
		return false
	}
	first := s.Call(t.name, all, rule.Label(upstream.Fullest), briefly)
	missing := slices.DeleteFunc(traced, func(name string) bool { return upstream.Shows(first, all[name]) })
	if first.Reply == nil || len(first.Upstream) == 0 || len(missing) == 0 {
		return first.Reply == nil
	}
	// A tool may apply an argument to the API's answer, so it needs one that it can read.
	if !shapes.Satisfied(first) {
		if _, x := shapes.Learn(s, t.definition, all); !shapes.Satisfied(x) {
			return x.Reply == nil
		}
		defer answer(s)
	}
	v := newVariation(s, t)
	for _, name := range missing {
		others := maps.Clone(all)
		delete(others, name)
		// Another argument may have overridden it.
		if !v.spent() && upstream.SameEffect(v.call(all), v.call(others)) {
			v.call(least)
			v.call(with(least, name, all[name]))
		}
	}
	return v.waited
}

// withAll adds the optional arguments, and names those whose values ought to leave a trace.
func (t *tool) withAll(least scenario.Object) (all scenario.Object, traced []string) {
	all = least
	for n, slot := range t.optionalBeside(least) {
		value, traceable := traceableValue(slot, n)
		if added := with(all, slot.Name, value); t.schema.Accepts(added) {
			all = added
			if traceable && upstream.MustCount(t.definition, slot.Name) {
				traced = append(traced, slot.Name)
			}
		}
	}
	return all, traced
}

// firstNumber is small enough for a page, and is rarely a default.
const firstNumber = 7

// traceableValue returns a value for the nth optional argument, and whether it is one that no handler assumes anyway.
func traceableValue(slot generate.Slot, n int) (any, bool) {
	value := slot.Value
	if items := jsonvalue.Array(value); len(items) > 0 {
		return value, strings.HasPrefix(jsonvalue.String(items[0]), wordStart)
	}
	if !slot.IsOpen() || slot.Pinned() || slot.IsAddress() {
		return value, false
	}
	text, isText := value.(string)
	if !isText {
		number := generate.Decimal(float64(firstNumber + n))
		if !slot.Fits(number) {
			return value, false
		}
		value, text = number, number.String()
	}
	// A date or a pattern may well let all that is made up pass.
	telling := !isText || plainWord.MatchString(strings.ToLower(text))
	return value, telling && text != "" && !signs.HasWord(slot.Description(), text)
}

// turnOff passes false or 0, and another value where that changes nothing.
func turnOff(s *rule.Session, t *tool, least scenario.Object) bool {
	v := newVariation(s, t)
	for _, slot := range t.optionalBeside(least) {
		off, on := switchValues(slot)
		if off == nil || v.spent() || !upstream.FalsyMatters(v.definition, slot.Name, v.call(least)) {
			continue
		}
		if upstream.SameEffect(v.call(least), v.call(with(least, slot.Name, off))) {
			v.call(with(least, slot.Name, on))
		}
	}
	if len(v.made) == 0 {
		s.Skip("the tool has no argument to turn off")
	}
	return v.waited
}

// switchValues returns false and true, or 0 and 1 where the schema makes 0 the minimum, or else nil.
func switchValues(slot generate.Slot) (off, on any) {
	if _, isFlag := slot.Value.(bool); isFlag {
		return false, true
	}
	zero, one := json.Number("0"), json.Number("1")
	if !slot.Pinned() && slot.Fits(zero) && slot.Fits(one) && !slot.Fits(json.Number("-1")) {
		return zero, one
	}
	return nil, nil
}

func with(arguments scenario.Object, name string, value any) scenario.Object {
	return jsonvalue.Object(jsonvalue.With(arguments, []string{name}, value))
}
