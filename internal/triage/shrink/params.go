package shrink

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// identifying are the params that say whom or what a message is about.
var identifying = strings.Fields(
	"_meta name ref cursor taskId requestId progressToken protocolVersion requestState inputResponses task")

// Params simplifies what a run of equal steps pass, all together. No message becomes less valid than it was.
func Params(s scenario.Scenario, from, to int, server *scenario.Server, shows Predicate) []scenario.Step {
	best, first := s.Steps, s.Steps[from]
	message := jsonrpc.Parse(first.Message)
	// A label says what the step was meant to show, which other values might not.
	meant := first.Opening || first.Label != "" || len(message.DuplicateKeys) > 0
	path, schema := shrinkable(message, s.Revision, server)
	if first.Type != scenario.Send || meant || schema == nil {
		return best
	}
	grade, _ := protocol.Grade(s.Revision, message)
	Value(schema, message.Get(path...), func(simpler any) bool {
		steps := slices.Clone(best)
		for i := from; i < to; i++ {
			steps[i] = withMessage(steps[i], jsonvalue.With(jsonrpc.Parse(steps[i].Message).Value, path, simpler))
		}
		newGrade, _ := protocol.Grade(s.Revision, jsonrpc.Parse(steps[from].Message))
		if newGrade > grade || !shows(steps) {
			return false
		}
		best = steps
		return true
	})
	return best
}

// withMessage gives a step another message, and drops the references that it no longer uses.
func withMessage(step scenario.Step, message any) scenario.Step {
	step.Message = jsonvalue.Encode(message)
	if step.HTTP == nil {
		step.Refs = slices.DeleteFunc(slices.Clone(step.Refs), func(ref scenario.Reference) bool {
			return !bytes.Contains(step.Message, []byte(scenario.Placeholder(ref.Name)))
		})
	}
	if len(step.Refs) == 0 {
		step.Refs = nil
	}
	return step
}

// shrinkable returns the part of a message that may be simplified, with its schema, or nil.
func shrinkable(message *scenario.Message, revision string, server *scenario.Server) ([]string, *generate.Schema) {
	method := protocol.Find(revision, message.Method)
	if method == nil || message.Params() == nil {
		return nil, nil
	}
	if method.Name != "tools/call" {
		return []string{"params"}, generate.For(paramsSchema(method.Params.JSONSchema(revision), message, server))
	}
	tool := server.Tool(message.Text("params", "name"))
	if tool == nil || jsonvalue.Object(message.Params(), "arguments") == nil {
		return nil, nil
	}
	return []string{"params", "arguments"}, generate.For(toolinfo.InputSchema(tool))
}

// paramsSchema is the method's own, with the identifying members fixed.
func paramsSchema(document scenario.Object, message *scenario.Message, server *scenario.Server) scenario.Object {
	params, required := message.Params(), append([]any{}, jsonvalue.Array(document, "required")...)
	fix := func(name string, schema any) {
		document = jsonvalue.Object(jsonvalue.With(document, []string{"properties", name}, schema))
		if !slices.Contains(required, any(name)) {
			required = append(required, name)
		}
	}
	for _, name := range jsonvalue.Keys(params) {
		if slices.Contains(identifying, name) || strings.Contains(jsonvalue.String(params, name), protocol.Absent) {
			fix(name, scenario.Object{"const": params[name]})
		}
	}
	fillsPrompt := message.Method == "prompts/get" && params["arguments"] != nil
	for _, prompt := range server.Prompts {
		if fillsPrompt && jsonvalue.Equal(prompt["name"], params["name"]) {
			fix("arguments", toolinfo.PromptSchema(prompt))
		}
	}
	return jsonvalue.Object(jsonvalue.With(document, []string{"required"}, required))
}
