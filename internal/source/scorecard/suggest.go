package scorecard

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxOutputsPerTool = 64
	maxOutputBytes    = 32 << 10
	maxKeptBytes      = 2 << 20
	maxSchemaDepth    = 32
	// A few words are taken for an enum once each has come up this often, on average.
	maxEnum, enumRepeats = 6, 4
)

// outputs keeps some distinct outputs of each tool.
type outputs struct {
	byTool map[string][]output
	bytes  int
}

type output struct{ arguments, value any }

func (o *outputs) observe(trace *scenario.Trace, x *scenario.Exchange) {
	listed := x.Tool != "" && trace.Server.Tool(x.Tool) != nil
	usable := listed && x.Succeeded() && x.Sound()
	if !usable || len(o.byTool[x.Tool]) == maxOutputsPerTool {
		return
	}
	size := len(x.Reply.Raw) + len(x.Sent.Raw)
	if size > maxOutputBytes || o.bytes+size > maxKeptBytes || protocol.KindOf(trace.Revision, x) != protocol.Complete {
		return
	}
	value := x.Result()["structuredContent"]
	if value == nil && trace.Server.Tool(x.Tool)["outputSchema"] == nil {
		if text := toolinfo.ResultText(x.Result()); strings.HasPrefix(text, "{") {
			value, _ = jsonvalue.Parse([]byte(text)) // other text shows no structure
		}
	}
	if value == nil || slices.ContainsFunc(o.byTool[x.Tool], func(known output) bool {
		return jsonvalue.Equal(known.value, value)
	}) {
		return
	}
	if o.byTool == nil {
		o.byTool = map[string][]output{}
	}
	o.byTool[x.Tool], o.bytes = append(o.byTool[x.Tool], output{toolinfo.Arguments(x.Sent), value}), o.bytes+size
}

// suggest returns a schema that is tighter than the given one, which may be nil, and accepts every output. Failing that
// it returns nil.
func suggest(document map[string]any, seen []output) map[string]any {
	if len(seen) == 0 {
		return nil
	}
	changed := document == nil
	if changed {
		var values []any
		for _, each := range seen {
			values = append(values, each.value)
		}
		document = infer(values, 0)
	}
	t := tightener{root: document, fields: map[string]*field{}}
	for _, each := range seen {
		t.given = map[string]bool{}
		jsonvalue.Walk(each.arguments, func(_ []string, value any) { t.given[jsonvalue.Text(value)] = true })
		t.collect(nil, each.value, 0)
	}
	for pointer, f := range t.fields {
		if keyword, value := f.constraint(); keyword != "" {
			document, changed = jsonvalue.Object(jsonvalue.With(document, append(jsonvalue.Path(pointer), keyword),
				value)), true
		}
	}
	if !changed {
		return nil
	}
	compiled, err := schema.Compile(document, strict)
	if err != nil || slices.ContainsFunc(seen, func(each output) bool { return !compiled.Accepts(each.value) }) {
		return nil
	}
	return document
}

// infer describes the types that the values share.
func infer(values []any, depth int) map[string]any {
	types, members := map[string]bool{}, map[string][]any{}
	var items []any
	objects := 0
	for _, value := range values {
		name := jsonvalue.Type(value)
		switch name {
		case "integer":
			name = "number" // whole values so far promise nothing
		case "object":
			objects++
		}
		types[name], items = true, append(items, jsonvalue.Array(value)...)
		for key, member := range jsonvalue.Object(value) {
			members[key] = append(members[key], member)
		}
	}
	if len(types) != 1 || types["null"] || depth > maxSchemaDepth {
		return map[string]any{}
	}
	node := map[string]any{"type": slices.Collect(maps.Keys(types))[0]}
	if len(items) > 0 {
		node["items"] = infer(items, depth+1)
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		node = jsonvalue.Object(jsonvalue.With(node, []string{"properties", key}, infer(members[key], depth+1)))
		if len(members[key]) == objects {
			node["required"] = append(jsonvalue.Array(node, "required"), key)
		}
	}
	return node
}

// tightener gathers the values that met each loose leaf, by the leaf's place in the schema.
type tightener struct {
	root   any
	fields map[string]*field
	// given holds the values in the arguments of the call at hand.
	given map[string]bool
}

type field struct {
	values []any
	// settled is true if the leaf is tight already, or echoes an argument and so shows our input, not the tool.
	settled bool
}

func (t *tightener) collect(place []string, value any, depth int) {
	node := jsonvalue.Object(t.root, place...)
	if node == nil || value == nil || depth > maxSchemaDepth {
		return
	}
	within := func(value any, steps ...string) { t.collect(slices.Concat(place, steps), value, depth+1) }
	if ref := jsonvalue.String(node, "$ref"); strings.HasPrefix(ref, "#") {
		t.collect(jsonvalue.Path(ref[1:]), value, depth+1)
		return
	}
	// Only "this or null" is followed: among other branches, a value does not show which it took.
	if branches := jsonvalue.Array(node, "anyOf"); len(branches) == 2 &&
		jsonvalue.String(branches[1], "type") == "null" {
		within(value, "anyOf", "0")
		return
	}
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			within(member, "properties", key)
		}
	case []any:
		for _, item := range v {
			within(item, "items")
		}
	default:
		pointer := jsonvalue.Pointer(place)
		f, known := t.fields[pointer]
		if !known {
			f = &field{}
			if forms := schema.Alternatives(t.root, node); node["type"] == nil || len(forms) == 0 ||
				!acceptsWrong(forms[0]) {
				f.settled = true
			}
			t.fields[pointer] = f
		}
		f.values, f.settled = append(f.values, value), f.settled || t.given[jsonvalue.Text(value)]
	}
}

var (
	enumWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z_ -]{0,23}$`) })
	formats  = []string{"date-time", "date", "uuid", "ipv4", "email", "uri"}
)

func (f *field) constraint() (keyword string, value any) {
	all := func(fits func(any) bool) bool {
		return !slices.ContainsFunc(f.values, func(value any) bool { return !fits(value) })
	}
	if f.settled {
		return "", nil
	}
	if all(func(value any) bool { number, ok := jsonvalue.Float(value); return ok && number >= 0 }) {
		return "minimum", json.Number("0")
	}
	if !all(func(value any) bool { return jsonvalue.String(value) != "" }) {
		return "", nil
	}
	for _, name := range formats {
		compiled, err := schema.Compile(map[string]any{"format": name}, strict)
		plausible := name != "uri" || all(func(value any) bool {
			return strings.Contains(jsonvalue.String(value), "://")
		})
		if err == nil && all(compiled.Accepts) && plausible {
			return "format", name
		}
	}
	words := map[string]any{}
	for _, value := range f.values {
		words[jsonvalue.String(value)] = true
	}
	fewAndRepeated := len(words) >= 2 && len(words) <= maxEnum && len(f.values) >= enumRepeats*len(words)
	if !fewAndRepeated || !all(func(value any) bool { return enumWord().MatchString(jsonvalue.String(value)) }) {
		return "", nil
	}
	var options []any
	for _, word := range jsonvalue.Keys(words) {
		options = append(options, word)
	}
	return "enum", options
}
