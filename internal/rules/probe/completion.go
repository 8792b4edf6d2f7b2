package probe

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// CompletionParams asks for all values of an argument.
func CompletionParams(ref scenario.Object, argument string) scenario.Object {
	return scenario.Object{"ref": ref, "argument": scenario.Object{"name": argument, "value": ""}}
}

// PromptRef names a prompt in a request for completions.
func PromptRef(name any) scenario.Object { return scenario.Object{"type": "ref/prompt", "name": name} }

// Completables returns requests for some of the arguments of the server's prompts and templates.
func Completables(server *scenario.Server) (all []scenario.Object) {
	const most = 8
	for _, prompt := range server.Prompts {
		if argument := jsonvalue.String(prompt, "arguments", "0", "name"); argument != "" && len(all) < most {
			all = append(all, CompletionParams(PromptRef(prompt["name"]), argument))
		}
	}
	for _, template := range server.Templates[:min(len(server.Templates), most)] {
		uri := jsonvalue.String(template, "uriTemplate")
		_, rest, _ := strings.Cut(uri, "{")
		if end := strings.IndexAny(rest, "},*:"); end > 0 {
			all = append(all, CompletionParams(scenario.Object{"type": "ref/resource", "uri": uri}, strings.TrimLeft(rest[:end], "+#./;?&")))
		}
	}
	return all
}
