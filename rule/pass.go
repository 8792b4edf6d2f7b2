package rule

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Pass is the judging of one trace, handed to each rule's Check in turn.
type Pass struct {
	Rule  *Rule
	Trace *scenario.Trace
	// Findings are those of all rules so far.
	Findings []*Finding
	// Seen is true once the current rule has met its situation. A rule that never does has not passed.
	//
	// Deprecated: it is for Shakedown's own use. Call Saw.
	Seen bool

	shared map[any]any
}

// Saw notes that the rule's situation came up.
func (p *Pass) Saw() { p.Seen = true }

// Reportf reports a defect shown by an exchange, which may be nil. The cause is a fixed phrase that
// tells it from other defects of this rule at this place. Neither cause nor message may hold times,
// measurements or ids.
func (p *Pass) Reportf(x *scenario.Exchange, cause, format string, args ...any) *Finding {
	f := &Finding{RuleID: p.Rule.ID, Severity: p.Rule.Severity, Title: p.Rule.Title, Cite: p.Rule.Cite, Revision: p.Trace.Revision,
		Message: fmt.Sprintf(format, args...), Cause: cause, Layer: ProtocolLayer, Exchange: x, traits: p.Rule.Traits}
	if x != nil {
		f.Evidence = Evidence(x)
		if protocol.Exists(x.Method) {
			f.Method = x.Method
		}
		if p.Trace.Server.Tool(x.Tool) != nil {
			f.Tool = x.Tool
		}
		area, _, _ := strings.Cut(x.Method, "/")
		ownResult := x.Result() != nil && slices.Contains([]string{"tools", "resources", "prompts"}, area)
		if x.Sound() && (f.Tool != "" || ownResult) {
			f.Layer = ServerLayer
		}
	}
	p.Seen, p.Findings = true, append(p.Findings, f)
	return f
}

// ReportMessagef reports a defect in a message from the server, placed at what provoked it.
func (p *Pass) ReportMessagef(m *scenario.Message, cause, format string, args ...any) *Finding {
	x := m.Answers
	if x == nil {
		x = m.During
	}
	return p.Reportf(x, cause, format, args...).Showing(Quote(m))
}

// Expect notes that the situation came up, and reports it unless ok. The finding that it returns
// may be adjusted either way.
func (p *Pass) Expect(ok bool, x *scenario.Exchange, cause, format string, args ...any) *Finding {
	p.Saw()
	if ok {
		return &Finding{}
	}
	return p.Reportf(x, cause, format, args...)
}

// Shared computes something once for a trace, however many rules ask for it under the same key.
func Shared[T any](p *Pass, key any, compute func(*scenario.Trace) T) T {
	if value, found := p.shared[key]; found {
		return value.(T)
	}
	if p.shared == nil {
		p.shared = map[any]any{}
	}
	value := compute(p.Trace)
	p.shared[key] = value
	return value
}

// Sent yields what the scenario sent, without fences and automatic answers.
func (p *Pass) Sent() iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if !x.Automatic && x.Outcome != scenario.Refused && !yield(x) {
				return
			}
		}
	}
}

// Answered yields the correct, plainly sent requests for a method that drew a response.
func (p *Pass) Answered(method string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if x.Method != method || x.Reply == nil || x.Automatic {
				continue
			}
			if x.Sound() && x.IsRequest() && !yield(x) {
				return
			}
		}
	}
}

// Labelled yields the exchanges whose steps have this label.
func (p *Pass) Labelled(label string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			labelled := x.Step.Label == label && x.Batch == nil
			if labelled && x.Outcome != scenario.Refused && !yield(x) {
				return
			}
		}
	}
}

// Received yields the server's messages of one kind.
func (p *Pass) Received(kind scenario.Kind) iter.Seq[*scenario.Message] {
	return func(yield func(*scenario.Message) bool) {
		for _, m := range p.Trace.Received {
			if m.Kind == kind && !yield(m) {
				return
			}
		}
	}
}

// Evidence words what came back for an exchange.
func Evidence(x *scenario.Exchange) string {
	status := ""
	if x.Status() != 0 && (x.Status() != 200 || x.Reply == nil) {
		status = fmt.Sprintf("HTTP %d ", x.Status())
	}
	switch {
	case x.Reply != nil:
		return status + Quote(x.Reply)
	case status != "":
		return strings.TrimSpace(status + string(x.HTTP.Body))
	case x.Outcome == scenario.Dropped:
		return "the connection ended without a response"
	}
	return "no response"
}

// Quote writes a message as evidence, without the jsonrpc and id members where those are in order.
func Quote(m *scenario.Message) string {
	if m.Kind == scenario.NotJSON {
		return string(m.Raw)
	}
	value := m.Value
	if m.Get("jsonrpc") == "2.0" {
		value = jsonvalue.With(value, []string{"jsonrpc"}, jsonvalue.Remove)
	}
	echoed := m.Answers != nil && m.Answers.Sent != nil && jsonvalue.Equal(m.Answers.Sent.ID, m.ID)
	if m.ID != nil && (m.Kind == scenario.RequestKind || echoed) {
		value = jsonvalue.With(value, []string{"id"}, jsonvalue.Remove)
	}
	return jsonvalue.Text(value)
}
