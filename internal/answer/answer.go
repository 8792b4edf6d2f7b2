// Package answer holds what a cooperative client replies to a server's own requests.
package answer

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Declared says whether a client with these capabilities offers the method.
func Declared(capabilities scenario.Object, method string) bool {
	feature, _, _ := strings.Cut(method, "/")
	return method == "ping" || capabilities[feature] != nil
}

// Cooperative returns the result that lets the server go on, or nil for a method that clients lack.
func Cooperative(method string, params scenario.Object) scenario.Object {
	switch method {
	case "ping":
		return scenario.Object{}
	case "sampling/createMessage":
		return scenario.Object{"role": "assistant", "model": "shakedown", "stopReason": "endTurn",
			"content": scenario.Object{"type": "text", "text": "OK"}}
	case "roots/list":
		return scenario.Object{"roots": []any{scenario.Object{"uri": "file://" + scenario.Placeholder(scenario.VarRoots), "name": "scratch"}}}
	case "elicitation/create":
		if params["mode"] == "url" {
			return scenario.Object{"action": "decline"} // nobody is there to open it
		}
		return scenario.Object{"action": "accept", "content": generate.MinimalObject(jsonvalue.Object(params, "requestedSchema"))}
	}
	return nil
}
