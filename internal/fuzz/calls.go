package fuzz

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxFixedReads bounds how many listed resources and prompts are fetched in each revision.
const maxFixedReads = 25

var toolCalls = extend.Generator{
	Name: "tool-args", Description: "calls of allowed tools with valid arguments", Weight: 70,
	Plan: func(setting extend.Setting) (source extend.Source) {
		for _, tool := range setting.Tools {
			source.Fixed = append(source.Fixed, minimalCall(tool))
		}
		if len(setting.Tools) > 0 {
			source.Draw = func(n int, c extend.Choices) extend.Case {
				tool := setting.Tools[n%len(setting.Tools)]
				return call(tool, "valid", generate.ValidObject(toolinfo.InputSchema(tool), c))
			}
		}
		return source
	},
}

func minimalCall(tool scenario.Object) extend.Case {
	return call(tool, "minimal", generate.MinimalObject(toolinfo.InputSchema(tool)), rule.Label(toolinfo.MinimalCall))
}

func call(tool scenario.Object, class string, arguments any, options ...rule.Option) extend.Case {
	name := toolinfo.Name(tool)
	return extend.Case{Class: name + "/" + class, Family: "tool " + name, Phase: extend.Realistic, Tool: name,
		Play: func(s *rule.Session) { s.Call(name, arguments, options...) }}
}

var resourcesAndPrompts = extend.Generator{
	Name: "resources", Description: "reads of listed resources, and gets of listed prompts", Weight: 5,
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
			name, arguments := jsonvalue.String(prompt, "name"), scenario.Object{}
			for _, argument := range jsonvalue.Array(prompt, "arguments") {
				if jsonvalue.True(argument, "required") {
					arguments[jsonvalue.String(argument, "name")] = "1"
				}
			}
			add("GetPromptRequest", "prompts/get", name, scenario.Object{"name": name, "arguments": arguments})
		}
		return source
	},
}
