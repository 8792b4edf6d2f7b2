package rules

import (
	"iter"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/generate"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// What the probes and checks of several areas share.

// maxProbedTools bounds the tools that one probe calls.
const maxProbedTools = 12

// inFirstRevision is true in one revision of a run, for probes that cost much and do not depend on it.
func inFirstRevision(s *rule.Session) bool {
	agreed := s.Server().Revisions
	return len(agreed) == 0 || agreed[0] == s.Revision()
}

func metaParams(key string, value any) scenario.Object {
	return scenario.Object{"_meta": scenario.Object{key: value}}
}

// promptTools returns some allowed tools that fit, and that nothing suggests are slow.
func promptTools(s *rule.Session, fits func(tool scenario.Object) bool) []scenario.Object {
	tools := slices.DeleteFunc(s.AllowedTools(), func(tool scenario.Object) bool {
		call := &scenario.Exchange{Tool: toolinfo.Name(tool), Sent: &scenario.Message{}}
		return fits != nil && !fits(tool) || s.Costly(call.Tool) || jsonvalue.String(tool, "execution", "taskSupport") == "required" ||
			toolinfo.MaySlowlyWork(&scenario.Trace{Server: s.Server()}, call)
	})
	return tools[:min(len(tools), maxProbedTools)]
}

func markedReadOnly(tool scenario.Object) bool {
	return jsonvalue.True(tool, "annotations", "readOnlyHint")
}

// asMinimalCall tells the rule on hangs that a call has its tool's simplest arguments.
var asMinimalCall = rule.Label(toolinfo.MinimalCall)

func simplestCall(tool scenario.Object) scenario.Object {
	return scenario.Object{"name": toolinfo.Name(tool), "arguments": generate.MinimalObject(toolinfo.InputSchema(tool))}
}

// keepReceiving gives the server time, for the few things that no fence can prove absent.
func keepReceiving(s *rule.Session, duration time.Duration) {
	s.Do(scenario.Step{Type: scenario.Delay, DurationMs: int(duration.Milliseconds())})
}

// replied yields the correct requests for a method whose response is the protocol's own, in the trace's revision.
func replied(p *rule.Pass, method string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if x.Method == method && !x.Automatic && x.Sound() && x.IsRequest() && judgeable(p, x) && inRevision(p.Trace, x) && !yield(x) {
				return
			}
		}
	}
}

// probed yields the exchanges with a label whose response is the protocol's own.
func probed(p *rule.Pass, label string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if x.Step.Label == label && !x.Automatic && judgeable(p, x) && !yield(x) {
				return
			}
		}
	}
}

// undeclared says whether the server's capabilities are known, and lack this one.
func undeclared(trace *scenario.Trace, path ...string) bool {
	return trace.Server.Capabilities != nil && !trace.Server.Declares(path...)
}

// expectCode wants an error with one code. Only a result is the doing of the server's own handler.
func expectCode(p *rule.Pass, x *scenario.Exchange, code int, what string) *rule.Finding {
	if x.Reply.IsError() && signs.ServiceDown(errorText(x)) {
		return &rule.Finding{} // the handler failed before it could look at the request
	}
	return p.Expect(x.Reply.HasCode(code), x, "wrong answer", "%s gets %s, not %d.", what, codeOf(x.Reply), code)
}

// acrossTools makes one finding of a habit that many of a server's tools may share.
func acrossTools(f *rule.Finding) *rule.Finding {
	f.AnyTool().Layer = rule.ServerLayer
	return f
}
