package check

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// ToleratesLabelled is the Check of a toleration whose probe labels the trigger.
func ToleratesLabelled(label, what string) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for x := range p.Labelled(label) {
			Tolerated(p, x, what)
		}
	}
}

// Tolerated judges what became of the server after a trigger: whether it died, stalled, objected,
// or began to refuse what it had answered before.
func Tolerated(p *rule.Pass, trigger *scenario.Exchange, what string) {
	exchanges, cheap := p.Trace.Exchanges, CheapMethod(p.Trace.Revision)
	at := slices.Index(exchanges, trigger)
	if !trigger.IsRequest() && trigger.Reply != nil && (trigger.Status() < 400 || trigger.Reply.ID != nil) {
		p.Reportf(trigger, "answered", "The server sent a response to %s.", what)
		return
	}
	for _, x := range exchanges[at:] {
		cheapRequest := x.IsRequest() && x.Method == cheap && x.Sound()
		answered := x.Reply != nil && !x.Automatic && !TurnedAway(x)
		switch {
		case x.Connection != trigger.Connection:
			return
		case x.Outcome == scenario.Stalled:
			if x.Automatic || !x.IsRequest() {
				x = Culprit(p.Trace)
			}
			p.Reportf(x, "stalls", "After %s the server answered nothing more.", what).At(rule.High)
			return
		case x == trigger || !cheapRequest || !answered:
		default:
			worked := slices.ContainsFunc(exchanges[:at], func(y *scenario.Exchange) bool { return y.Method == cheap && y.Result() != nil })
			if worked {
				p.Expect(x.Result() != nil, x, "refuses", "After %s, %s fails though it had worked.", what, cheap)
			}
			return
		}
	}
	if exit := p.Trace.Exit; exit != nil {
		p.Reportf(Culprit(p.Trace), "dies", "After %s the server ended.", what).At(rule.High).Showing(exit.Status)
	}
}

// LowerIfProvoked makes a poor answer to what no client may send, or a parser may refuse, a low finding.
// It keeps its cause, so that it is no second finding where sound input shows the same defect.
func LowerIfProvoked(f *rule.Finding) {
	x := f.Exchange
	if x == nil {
		return
	}
	unportable := x.Sent != nil && Unportable(x.Sent)
	if x.Validity != scenario.Valid || !x.Plain || unportable {
		f.At(rule.Low).Everywhere()
	}
}

// loneSurrogate matches an escaped half of a pair, once whole pairs and escaped backslashes are gone.
var loneSurrogate, wholeEscapes = regexp.MustCompile(`(?i)\\u[dD][89a-fA-F]`), regexp.MustCompile(`(?i)\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`)

// Unportable says whether a message holds what RFC 8259 leaves to each parser.
func Unportable(m *scenario.Message) bool {
	found := len(m.DuplicateKeys) > 0 || loneSurrogate.Match(wholeEscapes.ReplaceAll(m.Raw, nil))
	jsonvalue.Walk(m.Value, func(_ []string, value any) {
		if number, isNumber := value.(json.Number); isNumber {
			_, err := number.Float64()
			found = found || err != nil
		}
	})
	return found
}

// ExpectCode wants an error with one code. Only a result is the doing of the server's own handler.
func ExpectCode(p *rule.Pass, x *scenario.Exchange, code int, what string) *rule.Finding {
	if x.Reply.IsError() && signs.ServiceDown(ErrorText(x)) {
		return &rule.Finding{} // the handler failed before it could look at the request
	}
	return p.Expect(x.Reply.HasCode(code), x, "wrong answer", "%s gets %s, not %d.", what, CodeOf(x.Reply), code)
}

// AcrossTools makes one finding of a habit that many of a server's tools may share.
func AcrossTools(f *rule.Finding) *rule.Finding {
	f.AnyTool().Layer = rule.ServerLayer
	return f
}

// Culprit is the last thing that the scenario sent, or the request that was left waiting.
func Culprit(trace *scenario.Trace) *scenario.Exchange {
	var last *scenario.Exchange
	for _, x := range slices.Backward(trace.Exchanges) {
		switch {
		case x.Automatic || x.Batch != nil || x.Step.Opening && x.Sent == nil:
		case last == nil:
			last = x
		case x.Connection == last.Connection && x.Reply == nil && !x.Ordinary() && x.Sent != nil && !x.Step.Wait:
			return x
		default:
			return last
		}
	}
	return last
}

// Provoked says whether anything beyond the ordinary was sent, by a step or in answer to the server.
func Provoked(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return !x.Ordinary() && !x.Step.Opening && (x.Sent != nil || x.Step.HTTP.Headers != nil)
	})
}
