package hosts

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var (
	plainName         = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	plainArgumentName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	// escapesAndClasses are the parts of a pattern in which "(?=" is plain text.
	escapesAndClasses = regexp.MustCompile(`\\.|\[(\\.|[^\]\\])*\]`)
	lookaroundStart   = regexp.MustCompile(`\(\?<?[=!]`)
)

// longestPrefix is the most that VS Code puts before a name: mcp_, the start of the server's name, and _.
const longestPrefix = 18

// observer collects the observations of one tool.
type observer struct {
	tool string
	seen []observation
}

func (o *observer) size(m *measure, size int, path ...string) {
	o.seen = append(o.seen, observation{m, o.tool, jsonvalue.Pointer(path), size})
}

func (o *observer) when(holds bool, m *measure, path ...string) {
	if holds {
		o.size(m, 1, path...)
	}
}

func observeServer(instructions string, tools int, paged bool) []observation {
	var o observer
	o.size(instructionsLength, utf8.RuneCountInString(instructions), "instructions")
	o.size(toolCount, tools, "tools")
	o.when(paged, laterPages, "tools")
	return o.seen
}

func observeTool(server string, tool scenario.Object) []observation {
	o := observer{tool: toolinfo.Name(tool)}
	length, serverLength := utf8.RuneCountInString(o.tool), utf8.RuneCountInString(server)
	o.when(!plainName.MatchString(o.tool), nameCharacters, "name")
	o.size(nameLength, length, "name")
	o.size(nameWithServer, serverLength+length, "name")
	o.size(nameWithPrefix, min(len("mcp__")+serverLength, longestPrefix)+length, "name")
	o.when(tool["description"] == "", noDescription, "description")
	o.size(descriptionLength, utf8.RuneCountInString(jsonvalue.String(tool, "description")), "description")
	o.arguments(toolinfo.InputSchema(tool))
	dialect := jsonvalue.String(tool, "outputSchema", "$schema")
	o.when(strings.Contains(dialect, "draft-07"), outputDialect, "outputSchema", "$schema")
	walk(tool["outputSchema"], "outputSchema", func(node scenario.Object, path []string) {
		o.when(node["prefixItems"] != nil && node["items"] == false, outputTuple, append(path, "items")...)
	})
	return o.seen
}

func (o *observer) arguments(input scenario.Object) {
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		o.when(input[keyword] != nil, rootUnion, "inputSchema", keyword)
	}
	o.when(input["not"] != nil, rootNot, "inputSchema", "not")
	properties := jsonvalue.Object(input, "properties")
	for _, name := range jsonvalue.Keys(properties) {
		o.when(!plainArgumentName.MatchString(name), argumentName, "inputSchema", "properties", name)
		o.when(untyped(properties[name]), untypedArgument, "inputSchema", "properties", name)
	}
	o.size(schemaBytes, keptBytes(input), "inputSchema")
	walk(input, "inputSchema", o.node)
}

func untyped(node any) bool {
	telling := func(keyword string) bool { return jsonvalue.Has(node, keyword) }
	typing := strings.Fields("type anyOf oneOf allOf $ref enum const properties items")
	return jsonvalue.Object(node) != nil && !slices.ContainsFunc(typing, telling)
}

// node observes one schema within an input schema.
func (o *observer) node(node scenario.Object, path []string) {
	bare := escapesAndClasses.ReplaceAllString(jsonvalue.String(node, "pattern"), "x")
	o.when(lookaroundStart.MatchString(bare), lookaround, append(path, "pattern")...)
	if node["type"] == "array" && node["items"] == nil {
		// VS Code does not look into definitions.
		inDefinition := len(path) > 1 && (path[1] == "$defs" || path[1] == "definitions")
		o.when(inDefinition, noItemsInDefinition, path...)
		o.when(!inDefinition, noItems, path...)
	}
	o.when(jsonvalue.Array(node, "items") != nil, itemsList, append(path, "items")...)
	for _, keyword := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		o.when(node[keyword] != nil, exclusiveBound, append(path, keyword)...)
	}
	notText := func(value any) bool { return value != nil && jsonvalue.Type(value) != "string" }
	o.when(slices.ContainsFunc(jsonvalue.Array(node, "enum"), notText), enumNotText, append(path, "enum")...)
	properties := jsonvalue.Object(node, "properties")
	for _, name := range jsonvalue.Keys(properties) {
		if _, isBoolean := properties[name].(bool); isBoolean {
			o.when(len(path) == 1, booleanArgument, append(path, "properties", name)...)
			o.when(len(path) > 1, booleanMember, append(path, "properties", name)...)
		}
	}
}

var (
	schemaKeywords = strings.Fields(`items prefixItems additionalItems contains additionalProperties propertyNames
		allOf anyOf oneOf not if then else`)
	schemaMapKeywords = strings.Fields("properties patternProperties dependentSchemas")
)

// walk visits each schema in use within a root, once. What examples, defaults and unused definitions hold is left out.
func walk(root any, name string, visit func(node scenario.Object, path []string)) {
	visited := map[string]bool{}
	var enter func(value any, path []string)
	enter = func(value any, path []string) {
		path = slices.Clip(path)
		for i, item := range jsonvalue.Array(value) {
			enter(item, append(path, strconv.Itoa(i)))
		}
		node := jsonvalue.Object(value)
		if node == nil || visited[jsonvalue.Pointer(path)] {
			return
		}
		visited[jsonvalue.Pointer(path)] = true
		visit(node, path)
		for _, keyword := range schemaKeywords {
			enter(node[keyword], append(path, keyword))
		}
		for _, keyword := range schemaMapKeywords {
			for _, key := range jsonvalue.Keys(jsonvalue.Object(node, keyword)) {
				enter(jsonvalue.Get(node, keyword, key), append(path, keyword, key))
			}
		}
		ref := jsonvalue.String(node, "$ref")
		if target := jsonvalue.Object(schema.Resolve(root, ref)); target != nil {
			enter(target, append([]string{name}, jsonvalue.Path(ref)...))
		}
	}
	enter(root, []string{name})
}

// keptKeywords are those that Codex passes on. It drops the others before it measures a schema.
var keptKeywords = strings.Fields(`$ref type description enum items minItems properties required additionalProperties
	anyOf oneOf allOf`)

// keptBytes adds up the size of a schema with only the keptKeywords.
func keptBytes(input scenario.Object) (size int) {
	walk(input, "", func(node scenario.Object, _ []string) {
		kept := scenario.Object{}
		for keyword, value := range node {
			nested := slices.Contains(schemaKeywords, keyword) && jsonvalue.Type(value) != "boolean"
			switch {
			case !slices.Contains(keptKeywords, keyword):
			case keyword == "properties":
				kept[keyword] = jsonvalue.Keys(jsonvalue.Object(value))
			case nested:
				kept[keyword] = 0
			default:
				kept[keyword] = value
			}
		}
		size += len(jsonvalue.Encode(kept))
	})
	return size
}

func sentToModel(tool scenario.Object) []byte {
	return jsonvalue.Encode(scenario.Object{"name": tool["name"], "description": jsonvalue.String(tool, "description"),
		"input_schema": tool["inputSchema"]})
}
