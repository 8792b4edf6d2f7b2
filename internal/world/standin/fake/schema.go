package fake

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// Descriptions of large APIs link everything to everything, so a value is cut off at these bounds.
const (
	optionalDepth = 5 // below this only required members are made
	maxDepth      = 16
	optionalSteps = 1500
	maxSteps      = 6000
	maxItems      = 20
	maxLength     = 1000
)

// FromSchema returns a value for a part of a JSON Schema, with every member that it names, and its
// examples where it has some. The value is not exact if the schema leaves a part open, or asks for
// what is not made here, such as a text that fits a pattern.
func FromSchema(root, node any) (value any, exact bool) {
	s := &sampler{root: root}
	value = s.value(node, "", nil, 0)
	return value, !s.guessed
}

type sampler struct {
	root    any
	steps   int
	guessed bool
}

// value makes the value of a member. The references that led to it tell a cycle.
func (s *sampler) value(node any, name string, refs []string, depth int) any {
	s.steps++
	var forms []schema.Alternative
	if s.steps <= maxSteps && depth <= maxDepth {
		forms = schema.Alternatives(s.root, node)
	}
	if len(forms) == 0 {
		s.guessed = true
		return nil
	}
	isNull := func(form schema.Alternative) bool { return form.Type() == "null" }
	form := forms[max(0, slices.IndexFunc(forms, func(form schema.Alternative) bool { return !isNull(form) }))]
	nullable := slices.ContainsFunc(forms, isNull)
	cyclic := slices.ContainsFunc(form.Refs, func(ref string) bool { return slices.Contains(refs, ref) })
	if isNull(form) || nullable && (cyclic || LeadsOn(name)) {
		return nil
	}
	if given, found := givenValue(form); found {
		return jsonvalue.Clone(given)
	}
	if cyclic {
		depth = max(depth, optionalDepth)
	}
	refs = slices.Concat(refs, form.Refs)
	switch form.Type() {
	case "object":
		return s.object(form, refs, depth)
	case "array":
		return s.list(form, name, refs, depth)
	case "integer", "number":
		return number(form)
	case "boolean":
		return Scalar(name) == true
	case "string":
		format := jsonvalue.String(form.Keywords, "format")
		s.guessed = s.guessed || form.Keywords["pattern"] != nil || format != "" && InFormat(format) == ""
		return text(form, name)
	}
	s.guessed = true
	return Scalar(name)
}

// givenValue returns a value that the schema itself spells out, if it is of the right type.
func givenValue(form schema.Alternative) (any, bool) {
	choices := jsonvalue.Array(form.Keywords, "enum")
	if at := slices.IndexFunc(choices, MeansSuccess); at >= 0 {
		return choices[at], true
	}
	for _, path := range [][]string{{"const"}, {"example"}, {"examples", "0"}, {"default"}, {"enum", "0"}} {
		value := jsonvalue.Get(form.Keywords, path...)
		kind := jsonvalue.Type(value)
		fits := form.Type() == "" || form.Type() == kind || form.Type() == "number" && kind == "integer"
		if value != nil && fits {
			return value, true
		}
	}
	return nil, false
}

func (s *sampler) object(form schema.Alternative, refs []string, depth int) any {
	object := map[string]any{}
	for _, required := range jsonvalue.Array(form.Keywords, "required") {
		if name, isText := required.(string); isText {
			object[name] = s.value(form.Member(name), name, refs, depth+1)
		}
	}
	properties := jsonvalue.Object(form.Keywords, "properties")
	for _, name := range jsonvalue.Keys(properties) {
		_, made := object[name]
		unwanted := LeadsOn(name) || jsonvalue.True(properties[name], "writeOnly")
		if made || unwanted || depth >= optionalDepth || s.steps > optionalSteps {
			continue
		}
		object[name] = s.value(properties[name], name, refs, depth+1)
	}
	s.guessed = s.guessed || len(properties) == 0 || depth >= optionalDepth || s.steps > optionalSteps
	return object
}

func (s *sampler) list(form schema.Alternative, name string, refs []string, depth int) any {
	count, _ := jsonvalue.Int(form.Keywords, "minItems")
	if depth < optionalDepth && !LeadsOn(name) {
		count = max(count, 1, len(jsonvalue.Array(form.Keywords, "prefixItems")))
	}
	if most, bounded := jsonvalue.Int(form.Keywords, "maxItems"); bounded {
		count = min(count, most)
	}
	items := []any{}
	for i := range min(count, maxItems) {
		items = append(items, s.value(form.Item(i), Singular(name), refs, depth+1))
	}
	return items
}

func number(form schema.Alternative) json.Number {
	value := 1.0
	if low, bounded := jsonvalue.Float(form.Keywords, "minimum"); bounded {
		value = max(value, math.Ceil(low))
	}
	if low, bounded := jsonvalue.Float(form.Keywords, "exclusiveMinimum"); bounded {
		value = max(value, math.Floor(low)+1)
	}
	if high, bounded := jsonvalue.Float(form.Keywords, "maximum"); bounded {
		value = min(value, high)
	}
	if math.IsInf(value, 0) {
		return one
	}
	return json.Number(strconv.FormatFloat(value, 'f', -1, 64))
}

func text(form schema.Alternative, name string) string {
	if value := InFormat(jsonvalue.String(form.Keywords, "format")); value != "" {
		return value
	}
	value := Text(name)
	shortest, _ := jsonvalue.Int(form.Keywords, "minLength")
	value += strings.Repeat("a", max(0, min(shortest, maxLength)-len(value)))
	if longest, bounded := jsonvalue.Int(form.Keywords, "maxLength"); bounded {
		value = value[:max(0, min(longest, len(value)))]
	}
	return value
}

// InFormat returns a text in a format of JSON Schema or of a validator, or "" if the format is unknown.
func InFormat(format string) string {
	switch format {
	case "date-time", "datetime":
		return moment
	case "date", "email", "uuid", "url", "uri":
		return Text(format)
	case "time":
		return "03:04:05Z"
	case "ipv4":
		return "127.0.0.1"
	case "hostname":
		return "stand-in.test"
	case "byte", "base64":
		return "c2FtcGxl"
	}
	return ""
}

// SuccessWords are what APIs call a request or a job that went well, the most usual first.
var SuccessWords = strings.Fields("ok success completed succeeded done finished ready complete successful active")

// MeansSuccess says whether a value is one of SuccessWords, in any letter case.
func MeansSuccess(value any) bool {
	word, _ := value.(string)
	return slices.Contains(SuccessWords, strings.ToLower(word))
}
