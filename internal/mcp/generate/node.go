package generate

import (
	"math"
	"math/big"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// types is a set of JSON types. Whole and fractional numbers are apart, so that sets intersect.
type types uint8

// In the order in which they are preferred as the simplest value.
const (
	stringType types = 1 << iota
	integerType
	fractionType
	booleanType
	objectType
	arrayType
	nullType
	anyType    = nullType<<1 - 1
	numberType = integerType | fractionType
)

var typesByName = map[string]types{"string": stringType, "integer": integerType, "number": numberType,
	"boolean": booleanType, "object": objectType, "array": arrayType, "null": nullType}

func typeOf(value any) types {
	if t := typesByName[jsonvalue.Type(value)]; t != numberType {
		return t
	}
	return fractionType
}

func (t types) each() (all []types) {
	for one := stringType; one <= nullType; one <<= 1 {
		if t&one != 0 {
			all = append(all, one)
		}
	}
	return all
}

// span is a range of lengths or counts.
type span struct{ least, most int }

var anyCount = span{0, math.MaxInt32}

func (s span) and(other span) span  { return span{max(s.least, other.least), min(s.most, other.most)} }
func (s span) holds(count int) bool { return s.least <= count && count <= s.most }

// node is one schema, read once. Nothing changes it afterwards.
type node struct {
	// types are those allowed, and suggested those that the keywords speak of.
	types, suggested types
	// enum is nil where any value may stand.
	enum, examples []any
	description    string
	// foreignDefault is true if leaving the value out would point the server at another host.
	foreignDefault bool

	bounds    bounds
	multiples []*big.Rat

	length   span
	patterns []*pattern
	format   string

	prefix   []*node
	items    *node
	count    span
	unique   bool
	contains *node
	matches  span

	properties map[string]*node
	names      []string
	hints      map[string]Hint
	patterned  []patterned
	additional *node
	// unevaluated applies to members and items that no neighbouring schema describes.
	unevaluatedMembers, unevaluatedItems *node
	required                             []string
	members                              span
	keys                                 *node

	all   []*node
	forks []fork
	not   *node
}

type patterned struct {
	pattern *pattern
	value   *node
}

// fork is a choice between branches: anyOf, oneOf, a conditional or a dependency.
type fork struct {
	branches  []*node
	exclusive bool
}

func newNode() *node {
	return &node{types: anyType, bounds: unbounded, length: anyCount, count: anyCount, members: anyCount}
}

func allOf(parts ...*node) *node {
	n := newNode()
	n.all = slices.DeleteFunc(parts, func(part *node) bool { return part == nil })
	return n
}

func negation(of *node) *node {
	n := newNode()
	n.not = of
	return n
}

// maxSchemaNodes bounds the reading of one schema.
const maxSchemaNodes = 20_000

// reader turns a document into nodes, following references within it.
type reader struct {
	nodes map[uintptr]*node
	// resources are the schemas that have an address: the root, and those with an $id or an anchor.
	resources map[string]any
	bases     map[uintptr]*url.URL
	enormous  bool
}

func read(document any) (root *node, enormous bool) {
	base := &url.URL{Scheme: "https", Host: "schema.invalid", Path: "/root.json"}
	r := &reader{nodes: map[uintptr]*node{}, resources: map[string]any{base.String(): document}, bases: map[uintptr]*url.URL{}}
	r.index(document, base)
	root = r.node(document)
	for _, n := range r.nodes {
		for name, property := range n.properties {
			n.hints[name] = hintOf(name, property)
		}
	}
	return root, r.enormous
}

func (r *reader) index(value any, base *url.URL) {
	for _, item := range jsonvalue.Array(value) {
		r.index(item, base)
	}
	s := jsonvalue.Object(value)
	if s == nil {
		return
	}
	if id := jsonvalue.String(s, "$id"); id != "" {
		if address, err := base.Parse(id); err == nil {
			r.resources[address.String()] = s
			if address.Fragment == "" {
				base = address
			}
		}
	}
	r.bases[identity(s)] = base
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor := jsonvalue.String(s, keyword); anchor != "" {
			r.resources[base.String()+"#"+anchor] = s
		}
	}
	for _, key := range jsonvalue.Keys(s) {
		r.index(s[key], base)
	}
}

func (r *reader) resolve(from map[string]any, ref string) any {
	address, fragment, _ := strings.Cut(ref, "#")
	resource, err := r.bases[identity(from)].Parse(address)
	if err != nil {
		return nil
	}
	if fragment != "" && fragment[0] != '/' {
		return r.resources[resource.String()+"#"+fragment]
	}
	return schema.Resolve(r.resources[resource.String()], "#"+fragment)
}

// node returns nil where there is no schema, which allows anything.
func (r *reader) node(value any) *node {
	s := jsonvalue.Object(value)
	if truth, isBool := value.(bool); isBool {
		n := newNode()
		if !truth {
			n.types = 0
		}
		return n
	} else if s == nil {
		return nil
	}
	if known := r.nodes[identity(s)]; known != nil {
		return known
	}
	if len(r.nodes) >= maxSchemaNodes {
		r.enormous = true
		return nil
	}
	n := newNode()
	r.nodes[identity(s)] = n
	n.readValues(s)
	n.readScalars(s)
	r.readArray(n, s)
	r.readObject(n, s)
	r.readCombinators(n, s)
	return n
}

func (r *reader) list(value any) (nodes []*node) {
	for _, item := range jsonvalue.Array(value) {
		nodes = append(nodes, allOfOne(r.node(item)))
	}
	return nodes
}

func allOfOne(n *node) *node {
	if n == nil {
		return newNode()
	}
	return n
}

func (n *node) readValues(s map[string]any) {
	var declared types
	for _, name := range append([]any{s["type"]}, jsonvalue.Array(s, "type")...) {
		declared |= typesByName[jsonvalue.String(name)]
	}
	if declared != 0 {
		n.types = declared
	}
	n.enum, n.description = jsonvalue.Array(s, "enum"), jsonvalue.Clip(jsonvalue.String(s, "description"), 1000)
	if value, found := s["const"]; found {
		n.enum = []any{value}
	}
	offered := jsonvalue.Array(s, "examples")
	for _, keyword := range []string{"example", "default"} {
		if value, found := s[keyword]; found {
			offered = append(slices.Clip(offered), value)
		}
	}
	n.examples = slices.DeleteFunc(slices.Concat(offered, quotedIn(n.description)), func(value any) bool { return !Harmless(value) })
	n.foreignDefault = anyText(s["default"], namesHost)
	for t, keywords := range keywordsByType {
		if slices.ContainsFunc(keywords, func(keyword string) bool { return s[keyword] != nil }) {
			n.suggested |= t
		}
	}
}

var keywordsByType = map[types][]string{
	stringType: {"pattern", "minLength", "maxLength", "format"},
	numberType: {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
	arrayType:  {"items", "prefixItems", "minItems", "maxItems", "contains", "uniqueItems"},
	objectType: {"properties", "required", "additionalProperties", "patternProperties", "minProperties", "propertyNames"},
}

func spanOf(s map[string]any, least, most string, otherwise span) span {
	if count, ok := jsonvalue.Float(s, least); ok {
		otherwise.least = int(max(0, min(count, math.MaxInt32)))
	}
	if count, ok := jsonvalue.Float(s, most); ok {
		otherwise.most = int(max(0, min(count, math.MaxInt32)))
	}
	return otherwise
}

func (n *node) readScalars(s map[string]any) {
	n.length, n.format, n.bounds = spanOf(s, "minLength", "maxLength", anyCount), strings.ToLower(jsonvalue.String(s, "format")), boundsOf(s)
	if s["contentEncoding"] == "base64" {
		n.format = "base64"
	}
	if source, ok := s["pattern"].(string); ok {
		n.patterns = []*pattern{patternOf(source)}
	}
	if step := exact(s["multipleOf"]); step != nil && step.Sign() > 0 {
		n.multiples = []*big.Rat{step}
	}
}

func (r *reader) readArray(n *node, s map[string]any) {
	n.prefix, n.items = r.list(s["prefixItems"]), r.node(s["items"])
	if jsonvalue.Array(s, "items") != nil {
		n.prefix, n.items = r.list(s["items"]), r.node(s["additionalItems"])
	}
	n.count, n.unique, n.unevaluatedItems = spanOf(s, "minItems", "maxItems", anyCount), jsonvalue.True(s, "uniqueItems"), r.node(s["unevaluatedItems"])
	n.contains, n.matches = r.node(s["contains"]), spanOf(s, "minContains", "maxContains", span{1, anyCount.most})
}

func (r *reader) readObject(n *node, s map[string]any) {
	if properties := jsonvalue.Object(s, "properties"); len(properties) > 0 {
		n.properties, n.hints, n.names = map[string]*node{}, map[string]Hint{}, jsonvalue.Keys(properties)
		for _, name := range n.names {
			n.properties[name] = allOfOne(r.node(properties[name]))
		}
	}
	byPattern := jsonvalue.Object(s, "patternProperties")
	for _, source := range jsonvalue.Keys(byPattern) {
		n.patterned = append(n.patterned, patterned{patternOf(source), allOfOne(r.node(byPattern[source]))})
	}
	n.additional, n.unevaluatedMembers, n.keys = r.node(s["additionalProperties"]), r.node(s["unevaluatedProperties"]), r.node(s["propertyNames"])
	n.required, n.members = texts(s["required"]), spanOf(s, "minProperties", "maxProperties", anyCount)
	for _, keyword := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		dependencies := jsonvalue.Object(s, keyword)
		for _, name := range jsonvalue.Keys(dependencies) {
			absent, present := newNode(), allOf(r.node(dependencies[name]))
			absent.properties = map[string]*node{name: r.node(false)}
			present.types, present.required = objectType, append(texts(dependencies[name]), name)
			n.forks, n.suggested = append(n.forks, fork{branches: []*node{absent, present}}), n.suggested|objectType
		}
	}
}

func texts(list any) (all []string) {
	for _, item := range jsonvalue.Array(list) {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

func (r *reader) readCombinators(n *node, s map[string]any) {
	n.all, n.not = r.list(s["allOf"]), r.node(s["not"])
	for _, keyword := range []string{"$ref", "$dynamicRef"} {
		if ref, ok := s[keyword].(string); ok {
			n.all = append(n.all, allOfOne(r.node(r.resolve(s, ref))))
		}
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := r.list(s[keyword]); len(branches) > 0 {
			n.forks = append(n.forks, fork{branches, keyword == "oneOf"})
		}
	}
	if condition := r.node(s["if"]); condition != nil {
		n.forks = append(n.forks, fork{branches: []*node{allOf(negation(condition), r.node(s["else"])), allOf(condition, r.node(s["then"]))}})
	}
}

// member returns what a node says of one member of an object.
func (n *node) member(name string) (nodes []*node) {
	if property := n.properties[name]; property != nil {
		nodes = append(nodes, property)
	}
	for _, p := range n.patterned {
		if p.pattern.matches(name) {
			nodes = append(nodes, p.value)
		}
	}
	if nodes == nil && n.additional != nil {
		return []*node{n.additional}
	}
	return nodes
}

func (n *node) item(index int) *node {
	if index < len(n.prefix) {
		return n.prefix[index]
	}
	return n.items
}
