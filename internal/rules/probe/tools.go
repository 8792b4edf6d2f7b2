package probe

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	MaxHintedTools   = 4
	MaxSurveyedTools = 8
)

// BriefCalls returns the params of quick plain calls of the first allowed tools that fit.
func BriefCalls(s *rule.Session, most int, fits func(tool scenario.Object) bool) (calls []scenario.Object) {
	for _, tool := range s.AllowedTools() {
		if len(calls) < most && protocol.TaskSupport(tool) != "required" && !s.Costly(toolinfo.Name(tool)) && fits(tool) {
			if params := TimedCall(s, tool, 0); params != nil {
				calls = append(calls, params)
			}
		}
	}
	return calls
}

// TimedCall returns the params of a minimal call. A tool that may be slow is asked to take about
// this long, and gives nil if it cannot be; one that is not slow gives nil unless that is 0.
func TimedCall(s *rule.Session, tool scenario.Object, length time.Duration) scenario.Object {
	params := SimplestCall(tool)
	arguments := jsonvalue.Object(params, "arguments")
	call := &scenario.Exchange{Tool: toolinfo.Name(tool), Sent: &scenario.Message{Value: scenario.Object{"params": params}}}
	timed, slow := false, toolinfo.MaySlowlyWork(&scenario.Trace{Server: s.Server()}, call)
	for name, property := range jsonvalue.Object(toolinfo.InputSchema(tool), "properties") {
		kind := jsonvalue.String(property, "type")
		if !toolinfo.IsTimeParameter(name) || kind != "number" && kind != "integer" || !slow && length == 0 {
			continue
		}
		amount := length.Seconds()
		if millisecondsHint().MatchString(name) {
			amount = float64(length.Milliseconds())
		}
		if least, _ := jsonvalue.Float(property, "minimum"); least <= 1 {
			amount = max(amount, least)
		}
		arguments[name], timed = jsonvalue.MustParse(fmt.Sprint(amount)), true
	}
	if timed && toolinfo.CheckArguments(tool, arguments) == nil || !timed && !slow && length == 0 {
		return params
	}
	return nil
}

var millisecondsHint = NewHint(`millis|ms$`)

// MaxProbedTools bounds the tools that one probe calls.
const MaxProbedTools = 12

// QuickTools returns some allowed tools that fit, and that nothing suggests are slow.
func QuickTools(s *rule.Session, fits func(tool scenario.Object) bool) []scenario.Object {
	tools := slices.DeleteFunc(s.AllowedTools(), func(tool scenario.Object) bool {
		call := &scenario.Exchange{Tool: toolinfo.Name(tool), Sent: &scenario.Message{}}
		return fits != nil && !fits(tool) || s.Costly(call.Tool) || jsonvalue.String(tool, "execution", "taskSupport") == "required" ||
			toolinfo.MaySlowlyWork(&scenario.Trace{Server: s.Server()}, call)
	})
	return tools[:min(len(tools), MaxProbedTools)]
}

func MarkedReadOnly(tool scenario.Object) bool {
	return jsonvalue.True(tool, "annotations", "readOnlyHint")
}

// AsMinimalCall tells the rule on hangs that a call has its tool's simplest arguments.
var AsMinimalCall = rule.Label(toolinfo.MinimalCall)

func SimplestCall(tool scenario.Object) scenario.Object {
	return scenario.Object{"name": toolinfo.Name(tool), "arguments": generate.MinimalObject(toolinfo.InputSchema(tool))}
}
