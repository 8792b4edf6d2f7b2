// Package toolinfo reads a tool's definition for what sources and rules both need to know of it.
package toolinfo

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// MinimalCall labels the call of a tool with its simplest valid arguments.
const MinimalCall = "minimal-call"

// Filling labels a call that only adds to what a server holds. A server that remembers cannot show that it is needed.
const Filling = "filling"

// LongWait labels a request that missed the timeout, and now gets as long as a client would give it.
const LongWait = "long-wait"

// Name returns a tool's name.
func Name(tool scenario.Object) string { return jsonvalue.String(tool, "name") }

// InputSchema returns a tool's input schema, or nil.
func InputSchema(tool scenario.Object) scenario.Object { return jsonvalue.Object(tool, "inputSchema") }

// CheckArguments returns nil if the tool's schema accepts the arguments, and otherwise as schema.Validate does.
func CheckArguments(tool scenario.Object, arguments any) error {
	if InputSchema(tool) == nil {
		return schema.ErrUndecided
	}
	compiled, err := schema.Cached(InputSchema(tool), schema.Options{})
	if err != nil {
		return schema.ErrUndecided
	}
	return compiled.Validate(arguments)
}

// Arguments returns those of a call; absent ones count as empty.
func Arguments(call *scenario.Message) any {
	if !call.Has("params", "arguments") {
		return scenario.Object{}
	}
	return call.Get("params", "arguments")
}

// ValidCall says whether an exchange is a correct call of a listed tool, with arguments that fit its schema.
func ValidCall(server *scenario.Server, x *scenario.Exchange) bool {
	return x.Tool != "" && x.Sound() && CheckArguments(server.Tool(x.Tool), Arguments(x.Sent)) == nil
}

// ResultText joins the text blocks of a tool's result.
func ResultText(result scenario.Object) string {
	var texts []string
	for _, block := range jsonvalue.Array(result, "content") {
		if text := jsonvalue.String(block, "text"); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// WordsFailure says whether a result without isError is one short text that calls itself an error.
func WordsFailure(result scenario.Object) bool {
	blocks := jsonvalue.Array(result, "content")
	if len(blocks) != 1 || jsonvalue.True(result, "isError") {
		return false
	}
	text := jsonvalue.String(blocks[0], "text")
	return len(text) < 1000 && signs.LabelledFailure(text)
}

// Worked says whether an exchange succeeded, in its words too.
func Worked(x *scenario.Exchange) bool { return x.Succeeded() && !WordsFailure(x.Result()) }

// IsTimeParameter says whether a parameter's name suggests that it sets how long a call takes.
func IsTimeParameter(name string) bool { return signs.NamesTime(name) }

// MaySlowlyWork says whether an unanswered call has an innocent explanation: the tool was asked to
// wait or to do a great deal, says that it waits, reported progress, or is waiting for the client.
func MaySlowlyWork(trace *scenario.Trace, x *scenario.Exchange) bool {
	if x.Method == "tasks/result" || x.Method == "subscriptions/listen" {
		return true
	}
	if slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		asks := m.Kind == scenario.RequestKind && m.Method != "ping"
		return m.Order > x.After && (m.Method == "notifications/progress" || asks)
	}) {
		return true
	}
	tool := trace.Server.Tool(x.Tool)
	if tool == nil {
		return false
	}
	slow := signs.TellsOfWaiting(strings.ReplaceAll(Name(tool), "_", " ") + " " + jsonvalue.String(tool, "description"))
	for name := range jsonvalue.Object(InputSchema(tool), "properties") {
		given, isNumber := jsonvalue.Float(Arguments(x.Sent), name)
		slow = slow || IsTimeParameter(name) && (!isNumber || given > 1)
	}
	jsonvalue.Walk(Arguments(x.Sent), func(_ []string, value any) {
		number, _ := jsonvalue.Float(value)
		slow = slow || number >= 1000
	})
	return slow
}
