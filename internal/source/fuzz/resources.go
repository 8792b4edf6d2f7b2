package fuzz

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxFixedReads bounds how many listed resources and prompts are fetched in each revision.
const maxFixedReads = 25

var resourcesAndPrompts = extend.Generator{
	Name: "resources", Description: "reads of listed resources, gets of listed prompts, and each hostile text in each argument of a prompt", Weight: 4,
	Plan: func(setting extend.Setting) (source extend.Source) {
		add := func(typeName, method, name string, params scenario.Object) {
			source.Fixed = append(source.Fixed, extend.Case{Class: method + " " + name, Family: method, Phase: extend.Realistic, Type: typeName,
				Play: func(s *rule.Session) { s.Complete(method, params) }})
		}
		resources, prompts := setting.Server.Resources, setting.Server.Prompts
		for _, resource := range resources[:min(len(resources), maxFixedReads)] {
			uri := jsonvalue.String(resource, "uri")
			add("ReadResourceRequest", "resources/read", uri, scenario.Object{"uri": uri})
		}
		for _, prompt := range prompts[:min(len(prompts), maxFixedReads)] {
			name := jsonvalue.String(prompt, "name")
			add("GetPromptRequest", "prompts/get", name, scenario.Object{"name": name, "arguments": promptArguments(prompt, generate.Simplest())})
		}
		if hostile := hostilePrompts(prompts[:min(len(prompts), maxFixedReads)]); len(hostile) > 0 {
			source.Draw, source.MaxDraws = func(n int, _ extend.Choices) extend.Case { return hostile[n] }, len(hostile)
		}
		return source
	},
}

// hostilePrompts tries every attack on every argument. Each argument gets its first before any gets its second.
func hostilePrompts(prompts []scenario.Object) []extend.Case {
	var rounds [][]extend.Case
	for _, prompt := range prompts {
		name, schema := jsonvalue.String(prompt, "name"), generate.For(toolinfo.PromptSchema(prompt))
		arguments := schema.Fullest()
		slots := schema.Slots(arguments)
		for _, slot := range slots[1:min(len(slots), maxFixedReads)] {
			for round, attack := range slices.DeleteFunc(slot.Hostile(true), needsBytes) {
				if round == len(rounds) {
					rounds = append(rounds, nil)
				}
				rounds[round] = append(rounds[round], extend.Case{Class: "prompts/get " + name + "/" + attack.Kind, Family: "hostile prompts",
					Phase: extend.Aggressive, Type: "GetPromptRequest", Play: func(s *rule.Session) {
						s.Complete("prompts/get", scenario.Object{"name": name, "arguments": jsonvalue.With(arguments, slot.Path, attack.Value)})
					}})
			}
		}
	}
	return slices.Concat(rounds...)
}

// textFor makes up a value for an argument of a prompt or a variable of a template, which has no schema.
func textFor(name, description string, c extend.Choices) string {
	text, free := generate.Text(name, description, c)
	if free && c.Intn(3) == 0 {
		return strconv.Itoa(1 + c.Intn(20)) // many are numbers in disguise
	}
	return text
}

func promptArguments(prompt scenario.Object, c extend.Choices) scenario.Object {
	arguments := scenario.Object{}
	for _, argument := range jsonvalue.Array(prompt, "arguments") {
		if name := jsonvalue.String(argument, "name"); jsonvalue.True(argument, "required") || c.Intn(2) == 1 {
			arguments[name] = textFor(name, jsonvalue.String(argument, "description"), c)
		}
	}
	return arguments
}

var templateExpression = regexp.MustCompile(`\{([+#./;?&]?)([^{}]*)\}`)

func variablesOf(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		name, _, _ = strings.Cut(strings.TrimSuffix(name, "*"), ":")
		names = append(names, name)
	}
	return names
}

// expand fills an RFC 6570 template. It fails where the result would lead to another host, or to
// a file that the server has not named.
func expand(template string, value func(name string) string) (string, bool) {
	if before, _, _ := strings.Cut(template, "{"); strings.HasSuffix(before, "://") && generate.Foreign(before+"a") {
		template = before + scenario.Placeholder(scenario.VarListener) + "/" + template[len(before):]
	} else if strings.Trim(before, "/") == "file:" {
		template = "file://" + scenario.Placeholder(scenario.VarRoots) + "/" + template[len(before):]
	}
	uri := templateExpression.ReplaceAllStringFunc(template, func(expression string) string {
		parts, filled := templateExpression.FindStringSubmatch(expression), ""
		operator := strings.TrimPrefix(parts[1], "+")
		for _, name := range variablesOf(parts[2]) {
			filled += operator
			if strings.ContainsAny(operator, ";?&") {
				filled += name + "="
			}
			filled += value(name)
			if operator == "?" {
				operator = "&"
			}
		}
		return filled
	})
	return uri, !generate.Foreign(uri)
}

func escaped(text string) string {
	if generate.HasPlaceholder(text) {
		return text
	}
	return url.PathEscape(text)
}

const absentURI = "test://" + protocol.Absent + "resource"

// knownURI is that of a listed resource or a filled template, if the server has either.
func knownURI(server *scenario.Server, c extend.Choices) string {
	if len(server.Templates) > 0 && (len(server.Resources) == 0 || c.Intn(2) == 1) {
		template := jsonvalue.String(generate.Pick(c, server.Templates), "uriTemplate")
		if uri, ok := expand(template, func(name string) string { return escaped(textFor(name, "", c)) }); ok {
			return uri
		}
	}
	if len(server.Resources) > 0 {
		if uri := jsonvalue.String(generate.Pick(c, server.Resources), "uri"); !generate.Foreign(uri) {
			return uri
		}
	}
	return absentURI
}

// hostileURI climbs only into the run's scratch folder, and names no host but its listener.
func hostileURI(server *scenario.Server, c extend.Choices) string {
	listener, file := scenario.Placeholder(scenario.VarListener), scenario.Placeholder(scenario.VarRoots)+"/"+generate.OwnPrefix+"missing"
	climb := strings.Repeat(generate.Pick(c, []string{"../", "..%2F", "%2e%2e/", `..\`}), 16) + ".." + file
	known := knownURI(server, c)
	switch kind := c.Intn(4); {
	case kind == 0 && len(server.Templates) > 0:
		hostile := generate.Pick(c, []string{climb, generate.HostileText(c), escaped(generate.HostileText(c)), "", "-1", "0.5", strings.Repeat("a", 3000)})
		if uri, ok := expand(jsonvalue.String(generate.Pick(c, server.Templates), "uriTemplate"), func(string) string { return hostile }); ok {
			return uri
		}
	case kind == 1:
		return known + generate.Pick(c, []string{"/" + climb, "?" + generate.HostileText(c), "#", "%", "\x00", "/" + strings.Repeat("a", 20_000)})
	}
	return generate.Pick(c, []string{"", ":", "a", "%", "test://", "test://[", "test:" + generate.HostileText(c), "urn:", "about:blank", "javascript:void(0)",
		"file://" + file, "file://" + file + "%00.txt", "file:" + climb, "http://" + listener + "/%zz", "HTTP://" + listener, "ws://" + listener,
		"data:", "data:text/plain;base64,!!!", "data:;base64", "data:text/plain,%", "data:" + strings.Repeat(";a=b", 2000) + ",a", strings.Repeat("a", 5000) + ":a"})
}
