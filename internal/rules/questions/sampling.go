package questions

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const malformedSample = "malformed-sample"

var withSamplingTools = protocol.Since(protocol.Nov2025)

var samplingRules = []*rule.Rule{
	samplingShape, samplingToolsDeclared, samplingContext, samplingUnmixed, samplingUsesAnswered, samplingResultSchema, samplingValidated,
}

// ProbeSamplingAnswers gives a tool a sampling result whose text is no text.
func ProbeSamplingAnswers(s *rule.Session, params scenario.Object, q question) {
	if q.Method == check.SampleMethod && probe.NewestOfEra(s) {
		result := probe.WithMember(answer.Cooperative(check.SampleMethod, q.Params), []any{wrongValue}, "content", "text")
		probe.Controlled(s, func() { callAnswering(s, params, check.SampleMethod, result, malformedSample) })
	}
}

// samplingBlocks returns the content blocks of a sampling message, which has one or a list, of one type or with "" of all.
func samplingBlocks(message any, kind string) []any {
	blocks := jsonvalue.Array(message, "content")
	if block := jsonvalue.Object(message, "content"); block != nil {
		blocks = []any{block}
	}
	return slices.DeleteFunc(slices.Clone(blocks), func(block any) bool { return kind != "" && jsonvalue.String(block, "type") != kind })
}

var samplingShape = shape.Also(&rule.Rule{
	ID: "sampling.request-shape", Level: rule.Must, Severity: rule.Medium, Cite: "client/sampling#messages",
	Title:  "A sampling request has the wrong shape",
	Checks: `A sampling request has maxTokens and messages, each with content and the role "user" or "assistant", and priorities from 0 to 1.`,
	Why:    "The client rejects the request, so the tool never gets its completion.",
	Fix:    "Correct the member that the finding names. Instructions for the model go into systemPrompt.",
	Needs:  "a sampling request",
	Probe: func(s *rule.Session) {
		ProbeAskers(s, probe.SamplingHint.Fits, probe.MaxHintedTools, probeOwnTokens, ProbeSamplingAnswers)
	},
	Check: sawQuestion(check.SampleMethod, nil),
}, shape.Claim{Method: check.SampleMethod}, shape.Claim{Topic: "sampling"})

var samplingToolsDeclared = &rule.Rule{
	ID: "sampling.tools-need-capability", Level: rule.Must, Severity: rule.Medium, Cite: "client/sampling#tools-in-sampling", Revisions: withSamplingTools,
	Title:  "Sampling with tools is asked of a client that lacks it",
	Checks: "A sampling request has tools or toolChoice only if the client declared sampling.tools.",
	Why:    "Such a client must answer with an error.",
	Fix:    "Check sampling.tools in the client's capabilities, and fall back to plain sampling.",
	Needs:  "a sampling request",
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.SampleMethod) {
			if q.Client["sampling"] != nil {
				q.Expect(p, q.Params["tools"] == nil && q.Params["toolChoice"] == nil || jsonvalue.Has(q.Client, "sampling", "tools"),
					"undeclared", "A sampling request has tools, though the client did not declare sampling.tools.")
			}
		}
	},
}

var samplingContext = &rule.Rule{
	ID: "sampling.include-context-avoided", Level: rule.Should, Severity: rule.Low, Cite: "client/sampling#capabilities", Revisions: withSamplingTools,
	Title:  "A sampling request relies on includeContext",
	Checks: `includeContext is "none" or absent. Another value is only noted if the client declared sampling.context.`,
	Why:    "The other values are deprecated and most clients ignore them, so the model lacks what the prompt assumes.",
	Fix:    "Put the context into the messages.",
	Needs:  "a sampling request",
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.SampleMethod) {
			scope := jsonvalue.String(q.Params, "includeContext")
			f := q.Expect(p, scope != "thisServer" && scope != "allServers", "deprecated value", "A sampling request has includeContext %q.", scope)
			f.ByCause()
			if jsonvalue.Has(q.Client, "sampling", "context") {
				f.At(rule.Info)
			}
		}
	},
}

var samplingUnmixed = &rule.Rule{
	ID: "sampling.tool-results-unmixed", Level: rule.Must, Severity: rule.Medium, Cite: "client/sampling#tool-result-messages", Revisions: withSamplingTools,
	Title:  "Tool results are mixed with other content",
	Checks: "A sampling message with a tool_result block holds no other kind of block.",
	Why:    "Several model APIs give tool results a role of their own, and cannot express the mix.",
	Fix:    "Put the other content into a message of its own.",
	Needs:  "a sampling request with a tool result",
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.SampleMethod) {
			for _, message := range jsonvalue.Array(q.Params, "messages") {
				if results := len(samplingBlocks(message, "tool_result")); results > 0 {
					q.Expect(p, results == len(samplingBlocks(message, "")), "mixed", "A sampling message has tool results and other blocks.")
				}
			}
		}
	},
}

var samplingUsesAnswered = &rule.Rule{
	ID: "sampling.tool-uses-answered", Level: rule.Must, Severity: rule.Medium, Cite: "client/sampling#tool-use-and-result-balance", Revisions: withSamplingTools,
	Title:  "A tool use in a sampling request has no result",
	Checks: "Each tool_use block is matched by a tool_result with its id in the very next message, which is the user's.",
	Why:    "Model APIs refuse a conversation with an open tool call.",
	Fix:    "Follow each assistant message that uses tools with one user message holding all the results.",
	Needs:  "a sampling request with a tool use",
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.SampleMethod) {
			messages := jsonvalue.Array(q.Params, "messages")
			for i, message := range messages {
				next := jsonvalue.Get(messages, strconv.Itoa(i+1))
				for _, use := range samplingBlocks(message, "tool_use") {
					q.Expect(p, jsonvalue.String(next, "role") == "user" && slices.ContainsFunc(samplingBlocks(next, "tool_result"), func(result any) bool {
						return jsonvalue.String(result, "toolUseId") == jsonvalue.String(use, "id")
					}), "unanswered", "A tool_use block has no tool_result in the next message.")
				}
			}
		}
	},
}

var samplingResultSchema = &rule.Rule{
	ID: "sampling.tool-result-schema", Level: rule.Should, Severity: rule.Low, Cite: "schema#toolresultcontent", Revisions: withSamplingTools,
	Title:  "A tool result in a sampling request breaks that tool's outputSchema",
	Checks: "structuredContent in a tool_result fits the outputSchema that the same request gives for the tool.",
	Why:    "The model is told one shape and shown another.",
	Fix:    "Make the result and the schema agree.",
	Needs:  "a sampling request with a structured tool result",
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.SampleMethod) {
			schemas, used := map[string]scenario.Object{}, map[string]string{}
			for _, tool := range jsonvalue.Array(q.Params, "tools") {
				schemas[jsonvalue.String(tool, "name")] = jsonvalue.Object(tool, "outputSchema")
			}
			for _, message := range jsonvalue.Array(q.Params, "messages") {
				for _, use := range samplingBlocks(message, "tool_use") {
					used[jsonvalue.String(use, "id")] = jsonvalue.String(use, "name")
				}
				for _, result := range samplingBlocks(message, "tool_result") {
					checkSampledResult(p, q, result, schemas[used[jsonvalue.String(result, "toolUseId")]])
				}
			}
		}
	},
}

func checkSampledResult(p *rule.Pass, q question, result any, document scenario.Object) {
	output, present := jsonvalue.Lookup(result, "structuredContent")
	if document == nil || !present || jsonvalue.True(result, "isError") {
		return
	}
	if compiled, err := schema.Compile(document, schema.Options{}); err == nil {
		var violation *schema.Violation
		q.Expect(p, !errors.As(compiled.Validate(output), &violation), "breach", "The structuredContent of a tool_result does not fit the tool's outputSchema.").
			Showing(jsonvalue.Text(output))
	}
}

var samplingValidated = &rule.Rule{
	ID: "sampling.content-validated", Level: rule.Should, Severity: rule.Info, Cite: "client/sampling#security-considerations",
	Title:  "A sampling result is used without being checked",
	Checks: "A sampling result whose text is not a string neither turns up in the tool's successful result nor upsets the server. This is advice.",
	Why:    "The client decides what comes back, so the tool works on data of any shape.",
	Fix:    "Validate the result, and fail the call if it is malformed.",
	Needs:  "a sampling request",
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(malformedSample) {
			if usedWrongValue(p.Trace, x) && slices.ContainsFunc(p.Trace.Exchanges, func(y *scenario.Exchange) bool {
				return y.Sent != nil && bytes.Contains(y.Sent.Raw, []byte(`["`+wrongValue+`"]`))
			}) {
				p.Reportf(x, "used", "%s used a sampling result whose text is a list.", x.Tool)
			}
			check.Tolerated(p, x, "a malformed sampling result")
		}
	},
}
