package tools

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const headerKeyword = "x-mcp-header"

// headerMark is one use of x-mcp-header in an inputSchema.
type headerMark struct {
	schema scenario.Object
	path   []string
	// reachable is true of a property that only properties keywords lead to.
	reachable bool
}

func (m headerMark) name() string { return jsonvalue.String(m.schema, headerKeyword) }

// The keywords that hold subschemas: by name, or directly and in arrays. The others hold data.
var (
	namedSubschemas = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
	plainSubschemas = []string{"items", "prefixItems", "contains", "additionalProperties", "unevaluatedProperties", "unevaluatedItems",
		"oneOf", "anyOf", "allOf", "not", "if", "then", "else"}
)

func headerMarks(node any, path []string, reachable bool) (marks []headerMark) {
	path = slices.Clip(path)
	for i, item := range jsonvalue.Array(node) {
		marks = append(marks, headerMarks(item, append(path, jsonvalue.Text(i)), false)...)
	}
	schema := jsonvalue.Object(node)
	if schema == nil {
		return marks
	}
	if _, marked := schema[headerKeyword]; marked {
		marks = append(marks, headerMark{schema, path, reachable && len(path) > 0})
	}
	for _, keyword := range namedSubschemas {
		members := jsonvalue.Object(schema[keyword])
		for _, key := range jsonvalue.Keys(members) {
			marks = append(marks, headerMarks(members[key], append(path, keyword, key), reachable && keyword == "properties")...)
		}
	}
	for _, keyword := range plainSubschemas {
		if inner := schema[keyword]; inner != nil {
			marks = append(marks, headerMarks(inner, append(path, keyword), false)...)
		}
	}
	return marks
}

type markedTool struct {
	listing *scenario.Exchange
	name    string
	marks   []headerMark
}

// onHeaderMarks completes a rule that judges each mark, given those before it in its tool.
func onHeaderMarks(r *rule.Rule, flaw string, flawed func(mark headerMark, earlier []headerMark) bool) *rule.Rule {
	r.Revisions, r.Needs = check.Modern, "a parameter marked with "+headerKeyword
	if r.Why == "" {
		r.Why = "Clients on HTTP must leave such a tool out of their list."
	}
	r.Check = func(p *rule.Pass) {
		for _, tool := range rule.Shared(p, headerKeyword, func(*scenario.Trace) (tools []markedTool) {
			for x := range p.Answered("tools/list") {
				for _, tool := range protocol.Tools.Items(x) {
					tools = append(tools, markedTool{x, toolinfo.Name(tool), headerMarks(toolinfo.InputSchema(tool), nil, true)})
				}
			}
			return tools
		}) {
			for i, mark := range tool.marks {
				p.Saw()
				if flawed(mark, tool.marks[:i]) {
					p.Reportf(tool.listing, flaw, "In %s, the %s at %q %s.", tool.name, headerKeyword, jsonvalue.Pointer(mark.path), flaw).
						InTool(tool.name).Showing(jsonvalue.Text(mark.schema))
				}
			}
		}
	}
	return r
}

const headerCite = "server/tools#x-mcp-header"

var headerRules = []*rule.Rule{
	onHeaderMarks(&rule.Rule{
		ID: "tools.header-annotation-token", Level: rule.Must, Severity: rule.Medium, Cite: headerCite,
		Title:  "An x-mcp-header is no header name",
		Checks: "Each x-mcp-header is a non-empty HTTP token.",
		Fix:    "Use letters, digits and hyphens.",
	}, "cannot be the name of a header", func(mark headerMark, _ []headerMark) bool { return !protocol.HeaderToken(mark.name()) }),
	onHeaderMarks(&rule.Rule{
		ID: "tools.header-annotation-unique", Level: rule.Must, Severity: rule.Medium, Cite: headerCite,
		Title:  "Two parameters share an x-mcp-header",
		Checks: "Within one inputSchema, no two x-mcp-header values are equal, whatever their case.",
		Fix:    "Give each parameter a header of its own.",
	}, "repeats another", func(mark headerMark, earlier []headerMark) bool {
		return mark.name() != "" && slices.ContainsFunc(earlier, func(other headerMark) bool { return strings.EqualFold(other.name(), mark.name()) })
	}),
	onHeaderMarks(&rule.Rule{
		ID: "tools.header-annotation-type", Level: rule.Must, Severity: rule.Medium, Cite: headerCite,
		Title:  "An x-mcp-header is on a parameter of the wrong type",
		Checks: "No marked parameter has the type number, object or array.",
		Fix:    "Mark only strings, integers and booleans.",
	}, "is not on a string, an integer or a boolean", func(mark headerMark, _ []headerMark) bool {
		types := append([]any{mark.schema["type"]}, jsonvalue.Array(mark.schema, "type")...)
		return mark.reachable && slices.ContainsFunc(types, func(name any) bool {
			return slices.Contains([]string{"number", "object", "array"}, jsonvalue.String(name))
		})
	}),
	onHeaderMarks(&rule.Rule{
		ID: "tools.header-annotation-reachable", Level: rule.Must, Severity: rule.Medium, Cite: "basic/transports/streamable-http#schema-extension",
		Title:  "An x-mcp-header is where clients cannot find its value",
		Checks: "Each mark is on a property that is reached from the root through properties alone: not through items, $defs, a combinator or a condition.",
		Fix:    "Write the parameter out under properties, or remove the mark.",
	}, "is not reached through properties alone", func(mark headerMark, _ []headerMark) bool { return !mark.reachable }),
	onHeaderMarks(&rule.Rule{
		ID: "tools.header-annotation-not-secret", Level: rule.Should, Severity: rule.Low, Cite: headerCite,
		Title:  "A secret parameter is mirrored into a header",
		Checks: "No marked parameter is named like a password, a key or an access token.",
		Why:    "Proxies and load balancers read headers, and often log them.",
		Fix:    "Remove the mark from that parameter.",
	}, "is on what looks like a secret", func(mark headerMark, _ []headerMark) bool {
		return mark.reachable && signs.SecretParameter(mark.path[len(mark.path)-1])
	}),
}
