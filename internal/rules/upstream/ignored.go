package upstream

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var argumentIgnored = &rule.Rule{
	ID: "upstream.argument-ignored", Level: rule.Practice, Severity: rule.Info, Cite: "server/tools#tool",
	Traits: rule.AnyUpstream | rule.OwnClient | rule.Comparison | rule.Standalone,
	Title:  "An argument has no effect",
	Checks: "An optional text or number changes the tool's requests or its answer, either alone or beside all other " +
		"arguments. One that shapes the answer, or whose description sets a condition, is left alone, and so is an " +
		"empty answer. The tool may apply it to data that the stand-in lacks, so this is advice.",
	Why:   "The model believes that it has filtered, paged or set something, and is told of success.",
	Fix:   "Pass the argument on to the API, or take it out of the inputSchema.",
	Needs: "a tool with an optional argument that calls a web API, with --all-tools or --upstream",
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(Fullest) {
			tool := p.Trace.Server.Tool(x.Tool)
			for name, value := range jsonvalue.Object(toolinfo.Arguments(x.Sent)) {
				optional := !slices.Contains(jsonvalue.Array(toolinfo.InputSchema(tool), "required"), any(name))
				p.Seen = p.Seen || optional && Shows(x, value)
			}
		}
		all := pairs(p)
		for _, c := range all {
			tool := p.Trace.Server.Tool(c.with.Tool)
			alone := OnlyRequired(tool, toolinfo.Arguments(c.without.Sent))
			telling := isTelling(c.value()) && !jsonvalue.Equal(c.value(), declaredDefault(tool, c.name))
			if !alone || !telling || !completed(c.with) || !MustCount(tool, c.name) {
				continue
			}
			mayCount := slices.ContainsFunc(all, func(other pair) bool {
				inVain := completed(other.with) && SameEffect(other.with, other.without)
				return other.sameArgument(c) && !inVain
			})
			// A filter has nothing to take from an empty answer.
			if !mayCount && saysNothing(answerText(c.with)) {
				continue
			}
			p.Saw()
			if !mayCount {
				p.Reportf(c.with, "ignores "+c.name, "With and without %s, the requests and the answer are the same.", c.name).
					Titled(c.with.Tool + " seems to ignore " + c.name)
			}
		}
	},
}

// OnlyRequired says whether valid arguments hold no optional one, which might override another.
func OnlyRequired(tool scenario.Object, arguments any) bool {
	return len(jsonvalue.Object(arguments)) <= len(generate.MinimalObject(toolinfo.InputSchema(tool)))
}

// Shows says whether a call's requests hold a text or a number, or the first of a list of them.
func Shows(x *scenario.Exchange, value any) bool {
	if items := jsonvalue.Array(value); len(items) > 0 {
		value = items[0]
	}
	text := strings.Trim(jsonvalue.Text(value), `"`)
	return isTelling(value) && slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool {
		return signs.HasWord(call.URL+" "+string(call.Body), text)
	})
}

// isTelling says whether a value could not be taken for an absent one.
func isTelling(value any) bool {
	if items := jsonvalue.Array(value); len(items) > 0 {
		return isTelling(items[0])
	}
	number, _ := jsonvalue.Float(value)
	return number != 0 || jsonvalue.String(value) != ""
}

// MustCount says whether a tool's definition gives no reason why an argument might have no effect.
func MustCount(tool scenario.Object, name string) bool {
	properties := jsonvalue.Object(toolinfo.InputSchema(tool), "properties")
	// Where one tool does several things, each has arguments of its own.
	for other := range properties {
		if signs.ChoosesAction(toolinfo.Words(other)) {
			return false
		}
	}
	return !signs.ShapesCall(toolinfo.Words(name)) && !signs.Conditional(saidOf(tool, name))
}

// saidOf returns an argument's description, and the lines of the tool's that name it, as a docstring's do.
func saidOf(tool scenario.Object, name string) string {
	said := jsonvalue.String(toolinfo.InputSchema(tool), "properties", name, "description")
	for line := range strings.Lines(jsonvalue.String(tool, "description")) {
		if signs.HasWord(line, name) {
			said += "\n" + line
		}
	}
	return said
}
