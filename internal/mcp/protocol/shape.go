package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Shape describes a JSON value in every revision. It drives validation (Check) and,
// through JSONSchema, generation.
type Shape struct {
	types    []string // none means any value
	enum     []string
	format   string
	min, max *float64
	maxItems int
	items    *Shape
	values   *Shape // of an object's members that are no fields
	fields   []field
	tag      string // the member whose text picks one of the variants
	variants []field
}

// field is a member of an object, or a variant of a union.
type field struct {
	span
	name     string
	shape    *Shape
	required bool
	topic    string
	// absence is the topic of a required member that is left out, if that is another.
	absence string
}

// Problem is one way in which a value departs from its shape.
type Problem struct {
	// Path leads to the value. Place is the same with "*" for indexes and free keys.
	Path  []string
	Place string
	// Topic is that of the nearest enclosing field that has one. It lets a narrower rule speak.
	Topic string
	Text  string
}

func (p Problem) String() string { return strings.TrimSpace(dotted(p.Path) + " " + p.Text) }

// Topics that do not come from a field.
const (
	TopicLaterRevision = "later-revision" // a variant that only a later revision has
	TopicTooMany       = "too-many-items"
	TopicBase64        = "base64"
	TopicURI           = "uri"
	TopicURITemplate   = "uri-template"
)

const maxProblems = 50

type checker struct {
	revision string
	path     []string
	free     []bool
	problems []Problem
	met      []string
}

// Check lists how a value departs from the shape in a revision. Extra members are legal.
func (s *Shape) Check(revision string, value any) []Problem {
	problems, _ := s.Inspect(revision, value)
	return problems
}

// Inspect is Check, and also lists the topics that the value gave occasion to check.
func (s *Shape) Inspect(revision string, value any) (problems []Problem, topics []string) {
	c := checker{revision: revision, path: make([]string, 0, 8), free: make([]bool, 0, 8)}
	c.check(s, value, "")
	return c.problems, c.met
}

func (c *checker) meet(topics ...string) {
	for _, topic := range topics {
		if topic != "" && !slices.Contains(c.met, topic) {
			c.met = append(c.met, topic)
		}
	}
}

func (c *checker) fail(topic, format string, args ...any) {
	if len(c.problems) == maxProblems {
		return
	}
	place := slices.Clone(c.path)
	for i, free := range c.free {
		if free {
			place[i] = "*"
		}
	}
	c.problems = append(c.problems, Problem{slices.Clone(c.path), dotted(place), topic, fmt.Sprintf(format, args...)})
}

func (c *checker) within(key string, free bool, check func()) {
	c.path, c.free = append(c.path, key), append(c.free, free)
	check()
	c.path, c.free = c.path[:len(c.path)-1], c.free[:len(c.free)-1]
}

func (c *checker) check(s *Shape, value any, topic string) {
	if s.variants != nil {
		c.checkUnion(s, value, topic)
		return
	}
	if got := jsonvalue.Type(value); !s.admits(got) {
		c.fail(topic, "is %s, not %s", jsonrpc.Article(got), jsonrpc.Article(strings.Join(s.types, " or ")))
		return
	}
	switch v := value.(type) {
	case string:
		c.meet(s.format)
		if s.enum != nil && !slices.Contains(s.enum, v) {
			c.fail(topic, "is %.40q, not %s", v, quoted(s.enum))
		} else if flaw := formatFlaw(s.format, v); flaw != "" && s.format == TopicBase64 {
			c.fail(cmp.Or(topic, s.format), "%s", flaw)
		} else if flaw != "" {
			c.fail(s.format, "%s", flaw)
		}
	case []any:
		if s.maxItems > 0 {
			c.meet(TopicTooMany)
			if len(v) > s.maxItems {
				c.fail(TopicTooMany, "has more than %d items", s.maxItems)
			}
		}
		for i := 0; s.items != nil && i < len(v); i++ {
			c.within(strconv.Itoa(i), true, func() { c.check(s.items, v[i], topic) })
		}
	case map[string]any:
		c.checkObject(s, v, topic)
	default:
		number, ok := jsonvalue.Float(v)
		below, above := s.min != nil && number < *s.min, s.max != nil && number > *s.max
		if ok && (below || above) {
			c.fail(topic, "is out of range")
		}
	}
}

func (s *Shape) admits(typeName string) bool {
	asNumber := typeName == "integer" && slices.Contains(s.types, "number")
	return s.types == nil || slices.Contains(s.types, typeName) || asNumber
}

func (c *checker) checkObject(s *Shape, members map[string]any, topic string) {
	for i := range s.fields {
		f := &s.fields[i]
		if !f.covers(c.revision) {
			continue
		}
		inner := f.topicOr(topic)
		if member, present := members[f.name]; present {
			c.meet(f.topic, f.absence)
			c.within(f.name, false, func() { c.check(f.shape, member, inner) })
		} else if f.required {
			c.within(f.name, false, func() { c.fail(cmp.Or(f.absence, inner), "is missing") })
		}
	}
	if s.values != nil {
		for _, key := range jsonvalue.Keys(members) {
			c.within(key, true, func() { c.check(s.values, members[key], topic) })
		}
	}
}

func (c *checker) checkUnion(s *Shape, value any, topic string) {
	if s.tag == "" {
		c.checkClosestVariant(s, value, topic)
		return
	}
	if got := jsonvalue.Type(value); got != "object" {
		c.fail(topic, "is %s, not an object", jsonrpc.Article(got))
		return
	}
	name, later := jsonvalue.String(value, s.tag), ""
	var names []string
	for _, v := range s.variants {
		switch {
		case v.name == name && v.covers(c.revision):
			c.meet(v.topic, TopicLaterRevision)
			c.check(v.shape, value, v.topicOr(topic))
			return
		case v.name == name && v.first > c.revision:
			later = v.first
		case v.covers(c.revision):
			names = append(names, v.name)
		}
	}
	c.within(s.tag, false, func() {
		switch {
		case later != "":
			c.fail(TopicLaterRevision, "is %q, which exists only from %s", name, later)
		case !jsonvalue.Has(value, s.tag):
			c.fail(topic, "is missing")
		default:
			c.fail(topic, "is %.40s, not %s", jsonvalue.Text(jsonvalue.Get(value, s.tag)), quoted(names))
		}
	})
}

func (f field) topicOr(outer string) string {
	if f.topic != "" {
		return f.topic
	}
	return outer
}

// checkClosestVariant reports the problems of the variant that the value most resembles.
func (c *checker) checkClosestVariant(s *Shape, value any, topic string) {
	var closest []Problem
	closestScore := 0
	for _, v := range s.variants {
		if !v.covers(c.revision) {
			continue
		}
		trial := checker{revision: c.revision, path: c.path, free: c.free}
		trial.check(v.shape, value, v.topicOr(topic))
		if len(trial.problems) == 0 {
			c.meet(append(trial.met, v.topic)...)
			return
		}
		score := 0
		for _, p := range trial.problems {
			score++
			if p.Text == "is missing" || len(p.Path) == len(c.path) {
				score += maxProblems
			}
		}
		if closest == nil || score < closestScore {
			closest, closestScore = trial.problems, score
		}
	}
	c.problems = append(c.problems, closest[:min(len(closest), maxProblems-len(c.problems))]...)
}

func dotted(path []string) string {
	var text strings.Builder
	for i, key := range path {
		if _, err := strconv.Atoi(key); err == nil || key == "*" {
			text.WriteString("[" + key + "]")
			continue
		}
		if i > 0 {
			text.WriteByte('.')
		}
		text.WriteString(key)
	}
	return text.String()
}

func quoted(names []string) string { return `"` + strings.Join(names, `" or "`) + `"` }

// JSONSchema writes the shape in one revision as a JSON Schema.
func (s *Shape) JSONSchema(revision string) map[string]any {
	return jsonvalue.Object(jsonvalue.MustParse(jsonvalue.Text(s.schema(revision))))
}

func (s *Shape) schema(revision string) map[string]any {
	out := map[string]any{}
	var variants []any
	for _, v := range s.variants {
		if v.covers(revision) {
			variants = append(variants, v.shape.schema(revision))
		}
	}
	properties, required := map[string]any{}, []string{}
	for _, f := range s.fields {
		if f.covers(revision) {
			properties[f.name] = f.shape.schema(revision)
			if f.required {
				required = append(required, f.name)
			}
		}
	}
	set := func(keyword string, present bool, value func() any) {
		if present {
			out[keyword] = value()
		}
	}
	set("anyOf", variants != nil, func() any { return variants })
	set("type", len(s.types) == 1, func() any { return s.types[0] })
	set("type", len(s.types) > 1, func() any { return s.types })
	set("enum", s.enum != nil, func() any { return s.enum })
	set("format", s.format != "", func() any { return s.format })
	set("minimum", s.min != nil, func() any { return *s.min })
	set("maximum", s.max != nil, func() any { return *s.max })
	set("maxItems", s.maxItems > 0, func() any { return s.maxItems })
	set("items", s.items != nil, func() any { return s.items.schema(revision) })
	set("additionalProperties", s.values != nil, func() any { return s.values.schema(revision) })
	set("properties", len(properties) > 0, func() any { return properties })
	set("required", len(required) > 0, func() any { return required })
	return out
}
