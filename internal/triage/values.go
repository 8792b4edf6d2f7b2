package triage

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/inject"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// shrinkValues simplifies what each step passes, and says whether it changed anything.
func (tr *trial) shrinkValues() bool {
	tr.unlabel()
	before, first := tr.best.Steps, openingLength(tr.best.Steps)
	if tr.repeated() > 1 {
		tr.shrinkSteps(first, len(before))
	} else {
		for i := len(before) - 1; i >= first && !tr.exhausted(); i-- {
			tr.shrinkSteps(i, i+1)
		}
	}
	return !slices.EqualFunc(before, tr.best.Steps, sameStep)
}

// unlabel frees the steps of an injection's proof for shrinking, if what they found is something else.
func (tr *trial) unlabel() {
	steps, changed := slices.Clone(tr.best.Steps), false
	for i, step := range steps {
		if role, _, _ := inject.ParseLabel(step.Label); role != "" && !strings.HasPrefix(tr.finding.RuleID, "injection.") {
			steps[i].Label, changed = "", true
		}
	}
	if changed && !tr.exhausted() {
		tr.try(steps, tr.droppable() > 1)
	}
}

// shrinkSteps simplifies a run of equal steps together.
func (tr *trial) shrinkSteps(from, to int) {
	step := tr.best.Steps[from]
	message := jsonrpc.Parse(step.Message)
	path, schema := tr.shrinkable(message)
	// A label says what the step was meant to show, which other values might not.
	if step.Type != scenario.Send || step.Opening || step.Label != "" || schema == nil || len(message.DuplicateKeys) > 0 {
		return
	}
	grade, _ := protocol.Grade(tr.best.Revision, message)
	schema.Shrink(message.Get(path...), func(simpler any) bool {
		if tr.exhausted() {
			return false
		}
		steps := slices.Clone(tr.best.Steps)
		for i := from; i < to; i++ {
			steps[i] = withMessage(steps[i], jsonvalue.With(jsonrpc.Parse(steps[i].Message).Value, path, simpler))
		}
		newGrade, _ := protocol.Grade(tr.best.Revision, jsonrpc.Parse(steps[from].Message))
		// With one step there is no state to build up, so a running server will do.
		return newGrade <= grade && tr.try(steps, tr.droppable() > 1)
	})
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
func (tr *trial) shrinkable(message *scenario.Message) ([]string, *generate.Schema) {
	path, method := []string{"params", "arguments"}, protocol.Find(tr.best.Revision, message.Method)
	switch {
	case method == nil || jsonvalue.Object(message.Get("params")) == nil:
	case method.Name == "tools/call":
		if tool := tr.suspect.Server.Tool(message.Text("params", "name")); tool != nil && jsonvalue.Object(message.Get(path...)) != nil {
			return path, generate.For(toolinfo.InputSchema(tool))
		}
	default:
		return path[:1], generate.For(tr.paramsSchema(method, message))
	}
	return nil, nil
}

// paramsSchema is the method's own, with the members fixed that say whom or what the message is about.
func (tr *trial) paramsSchema(method *protocol.Method, message *scenario.Message) scenario.Object {
	document := method.Params.JSONSchema(tr.best.Revision)
	required := slices.Clone(jsonvalue.Array(document, "required"))
	params := jsonvalue.Object(message.Get("params"))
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
	for _, prompt := range tr.suspect.Server.Prompts {
		if method.Name == "prompts/get" && jsonvalue.Equal(prompt["name"], params["name"]) && params["arguments"] != nil {
			fix("arguments", toolinfo.PromptSchema(prompt))
		}
	}
	return jsonvalue.Object(jsonvalue.With(document, []string{"required"}, append([]any{}, required...)))
}

var identifying = strings.Fields("_meta name ref cursor taskId requestId progressToken protocolVersion requestState inputResponses task")
