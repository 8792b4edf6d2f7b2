// Package answer holds what a cooperative client replies to a server's own requests.
package answer

import (
	"crypto/rand"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Declared says whether a client with these capabilities offers the method.
func Declared(capabilities scenario.Object, method string) bool {
	feature, _, _ := strings.Cut(method, "/")
	return method == "ping" || capabilities[feature] != nil
}

// As returns the result that a client with these capabilities gives, or nil if it lacks the method.
// A client that hosts tasks has finished each by the time it is first asked.
func As(capabilities scenario.Object, method string, params scenario.Object) scenario.Object {
	if !Declared(capabilities, method) {
		return nil
	}
	id := jsonvalue.String(params, "taskId")
	hosted, _, _ := strings.Cut(id, "#")
	switch {
	case params["task"] != nil && HostsTasks(capabilities, method):
		return scenario.Object{"task": task(method+"#"+rand.Text(), "working")}
	case !HostsTasks(capabilities, hosted):
	case method == "tasks/get":
		return task(id, "completed")
	case method == "tasks/result":
		result := Cooperative(hosted, scenario.Object{"mode": "url"}) // the form is no longer known, so it is declined
		return jsonvalue.Object(jsonvalue.With(result, []string{"_meta", protocol.MetaRelatedTask, "taskId"}, id))
	}
	return Cooperative(method, params)
}

// HostsTasks says whether a client with these capabilities runs requests of a method as tasks.
func HostsTasks(capabilities scenario.Object, method string) bool {
	feature, name, _ := strings.Cut(method, "/")
	return jsonvalue.Get(capabilities, "tasks", "requests", feature, name) != nil
}

func task(id, status string) scenario.Object {
	const when = "2025-11-25T12:00:00Z"
	return scenario.Object{"taskId": id, "status": status, "createdAt": when, "lastUpdatedAt": when, "ttl": nil, "pollInterval": 10}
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
