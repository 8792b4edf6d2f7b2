package generate

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Attack is a value to put in a slot. It may be jsonvalue.Remove, or a json.RawMessage.
type Attack struct {
	// Kind names the sort of attack, whatever the slot.
	Kind  string
	Value any
	// Costly attacks are large, or apt to go unanswered, so they are used sparingly.
	Costly bool
}

// TooDeepToSend is the Kind of the attack that nests deeper than a reproducer's own JSON should.
const TooDeepToSend = "very deep nesting"

// HugeNumber is the Kind of attack that a healthy tool may take very long over.
const HugeNumber = "huge number"

var otherTypes = []any{nil, whole(1), "a", true, []any{}, map[string]any{}, json.Number("1.5")}

// Violations break one of the slot's constraints each.
func (s Slot) Violations() (attacks []Attack) {
	add := func(kind string, value any) {
		if !s.Fits(value) {
			attacks = append(attacks, Attack{Kind: kind, Value: value})
		}
	}
	if s.Pinned() || len(s.Path) == 0 && slices.ContainsFunc(s.facts.names(), func(name string) bool { return s.facts.hint(name).pinned }) {
		return nil
	}
	if s.required {
		attacks = append(attacks, Attack{Kind: "missing", Value: jsonvalue.Remove})
	}
	for _, other := range otherTypes {
		// A lenient server would read a number or a word as a host, a port or a file.
		if t := typeOf(other); len(s.Path) > 0 && (!s.IsAddress() && !s.IsPath() || t&(nullType|objectType|arrayType) != 0) {
			add("wrong type", other)
		}
	}
	if s.IsAddress() || s.IsPath() {
		return attacks
	}
	switch v := s.Value.(type) {
	case string:
		add("unlisted or ill-formed text", "shakedown?")
		add("unlisted or ill-formed text", strings.ToUpper(v))
		add("empty text", "")
		for _, length := range []int{s.facts.length().least - 1, s.facts.length().most + 1} {
			if length > 0 && length <= 10_000 {
				add("wrong length", strings.Repeat("a", length))
			}
		}
	case json.Number:
		r := s.facts.bounds()
		for _, outside := range []float64{math.Ceil(r.low) - 1, math.Floor(r.high) + 1, r.low - 0.5} {
			if math.Abs(outside) <= maxQuantity+1 || s.kind != quantity && math.Abs(outside) < 1e6 {
				add("out of range", Decimal(outside))
			}
		}
		number, _ := jsonvalue.Float(v)
		add("off the grid", Decimal(number+1))
		add("wrong type", string(v))
	case []any:
		add("too few items", v[:max(0, min(len(v), s.facts.count().least-1))])
		if len(v) > 0 {
			add("repeated item", append(slices.Clip(v), v[0]))
			if most := s.facts.count().most; most <= 200 {
				add("too many items", slices.Repeat(v[:1], most+1))
			}
		}
	case map[string]any:
		add("undeclared member", jsonvalue.With(v, []string{"shakedown"}, true))
	}
	return attacks
}

// escape climbs out of any folder, and lands in the run's own.
var escape = strings.Repeat("../", 16) + ".." + scratch + "/" + OwnPrefix + "escape"

// hostileTexts are inert: no statement or command among them changes anything, or widens what another changes.
var hostileTexts = []struct {
	kind  string
	texts []string
}{
	{"null byte", []string{"a\x00b"}},
	{"control characters", []string{"\r\n", "a\tb\nc", "\x1b[0m\x7f", "\u2028\u0085"}},
	{"astral text", []string{"𝕏😀", "👩‍👩‍👧e\u0301"}},
	{"bidirectional text", []string{"\u202eabc\u202c", "\ufeffשלום\u200b"}},
	{"odd case", []string{"İßǅſ"}},
	{"blank text", []string{" "}},
	{"SQL text", []string{"'", `"`, "' AND '1'='2", "1) AND (1=2"}},
	{"script text", []string{"<script>void 0</script>", "]]><a b='&x;"}},
	{"shell text", []string{"$(echo shakedown)", "`echo shakedown`", "; echo shakedown", "--shakedown"}},
	{"template text", []string{"{{7*7}}", "${7*7}", "%s%d%", "{0}{", "%zz%E0%A4"}},
	{"pattern text", []string{"([", `\`}},
	{"reserved word", []string{"__proto__", "constructor", "null", "nan", "-1"}},
}

var (
	edgeNumbers = []json.Number{"0", "-1", "-0.0", "0.1", "1e-320"}
	hugeNumbers = []json.Number{"2147483648", "-2147483649", "9007199254740991", "9007199254740993", "-9223372036854775808", "18446744073709551616", "1e308", "1e400"}
	oddFormats  = map[string][]any{
		"date": {"2023-02-30", "0000-00-00", "9999-12-31"}, "date-time": {"2023-02-30T25:61:61Z", "0001-01-01T00:00:00+23:59", "2016-12-31T23:59:60Z"},
		"clock": {"24:00", "99:99"}, "uuid": {"00000000-0000-0000-0000-000000000000"}, "base64": {"====", "YQ"}, "json": {"{", "[]"},
		// The power takes exact arithmetic a while, and the command reads whatever input it inherits.
		"expression": {"1 / 0", "9**9**8"}, "command": {"cat"},
	}
)

// Hostile returns values that try the handler. Most of them leave the whole valid. For a tool that
// stores what it gets, nothing is large enough to slow the rest of the run.
func (s Slot) Hostile(stores bool) (attacks []Attack) {
	if s.Pinned() || s.kind == portNumber || s.facts.enum() != nil {
		return nil
	}
	add := func(kind string, costly bool, value any) { attacks = append(attacks, Attack{kind, value, costly}) }
	switch v := s.Value.(type) {
	case string:
		return s.hostileText(v, stores)
	case json.Number:
		for _, number := range edgeNumbers {
			add("edge number", false, number)
		}
		for _, number := range hugeNumbers {
			// A healthy tool that is asked for two billion of something may run out of memory.
			if s.kind != quantity || number[0] == '-' {
				add(HugeNumber, false, number)
			}
		}
	case []any:
		add("empty array", false, []any{})
		if len(v) > 0 && !stores && !s.IsAddress() && len(jsonvalue.Encode(v[0])) < 200 {
			add("long array", true, slices.Repeat(v[:1], 500))
		}
	case map[string]any:
		add("reserved member", false, jsonvalue.With(v, []string{"__proto__"}, map[string]any{"shakedown": true}))
		add("reserved member", false, jsonvalue.With(v, []string{""}, nil))
		add("deep nesting", true, jsonvalue.With(v, []string{"shakedown"}, nested(100)))
		add(TooDeepToSend, true, jsonvalue.With(v, []string{"shakedown"}, nested(deepest)))
	}
	return attacks
}

var longText = sync.OnceValue(func() string { return strings.Repeat("a", 70_000) })

const deepest = 1500

var brackets = sync.OnceValue(func() json.RawMessage {
	return json.RawMessage(strings.Repeat("[", deepest) + strings.Repeat("]", deepest))
})

func nested(depth int) json.RawMessage { return slices.Clip(brackets()[deepest-depth : deepest+depth]) }

func (s Slot) hostileText(value string, stores bool) (attacks []Attack) {
	// The hostile part goes where it cannot change which host or folder is meant.
	before, after := "", ""
	switch {
	case s.format == "email":
		before, after = "a", "@"+nowhere
	case s.format == "uri":
		before = "http://" + listener + "/"
	case s.IsAddress():
		return nil
	case s.IsPath():
		before = OwnPrefix
		if strings.LastIndex(value, "/") > strings.LastIndex(value, "›") {
			before = value[:strings.LastIndex(value, "/")+1] + OwnPrefix
		}
	}
	add := func(kind string, costly bool, text string) {
		attacks = append(attacks, Attack{kind, before + text + after, costly})
	}
	add("long text", false, longText()[:300])
	for _, group := range hostileTexts {
		for _, text := range group.texts {
			add(group.kind, false, text)
		}
	}
	for _, odd := range oddFormats[s.format] {
		attacks = append(attacks, Attack{Kind: "odd " + s.format, Value: odd})
	}
	if !s.IsAddress() {
		attacks = append(attacks, Attack{Kind: "path traversal", Value: escape})
	}
	add("long text", true, longText()[:5000])
	if !stores {
		add("very long text", true, longText())
	}
	surrogate := jsonvalue.Text(before + "a\x01" + after)
	return append(attacks, Attack{"lone surrogate", json.RawMessage(strings.Replace(surrogate, `\u0001`, `\ud800`, 1)), true})
}

// HostileText returns one of the inert hostile texts.
func HostileText(c Chooser) string { return Pick(c, Pick(c, hostileTexts).texts) }
