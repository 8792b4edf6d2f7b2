package rules

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// What the probes of progress, questions and tasks share: finding the few tools that are worth calling.

// A hint picks tools by name and description, so that a server's other thousands are left alone.
type hint func() *regexp.Regexp

func newHint(pattern string) hint {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) })
}

var (
	progressHint    = newHint(`progress|long.running`)
	elicitationHint = newHint(`elicit|\b(asks?|prompts?) (the )?user|\bconfirm|user input|approval`)
	samplingHint    = newHint(`sampling|\bllm\b|(client|host)'s model|language model`)
	rootsHint       = newHint(`\broots\b|allowed directories`)
	taskHint        = newHint(`\b(tasks?|jobs?|background|async\w*|long.running)\b`)
	flowHints       = []hint{progressHint, elicitationHint, samplingHint}
)

func (h hint) fits(tool scenario.Object) bool {
	return h().MatchString(strings.ReplaceAll(toolinfo.Name(tool), "_", " ") + " " + jsonvalue.String(tool, "description"))
}

const (
	maxHintedTools   = 4
	maxSurveyedTools = 8
)

// briefCalls returns the params of quick plain calls of the first allowed tools that fit.
func briefCalls(s *rule.Session, most int, fits func(tool scenario.Object) bool) (calls []scenario.Object) {
	for _, tool := range s.AllowedTools() {
		if len(calls) < most && protocol.TaskSupport(tool) != "required" && !s.Costly(toolinfo.Name(tool)) && fits(tool) {
			if params := timedCall(s, tool, 0); params != nil {
				calls = append(calls, params)
			}
		}
	}
	return calls
}

// timedCall returns the params of a minimal call. A tool that may be slow is asked to take about
// this long, and gives nil if it cannot be; one that is not slow gives nil unless that is 0.
func timedCall(s *rule.Session, tool scenario.Object, length time.Duration) scenario.Object {
	params := simplestCall(tool)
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

var millisecondsHint = newHint(`millis|ms$`)

// withMember returns the params with one place set.
func withMember(params scenario.Object, value any, path ...string) scenario.Object {
	return jsonvalue.Object(jsonvalue.With(params, path, value))
}

// declaring returns the params of a request from 2026-07-28 that declares these capabilities.
func declaring(params, capabilities scenario.Object) scenario.Object {
	return withMember(params, capabilities, "_meta", protocol.MetaClientCapabilities)
}

// callWatching calls a tool with a progress token of its own, a string or an integer by turns.
func callWatching(s *rule.Session, params scenario.Object, options ...rule.Option) *scenario.Exchange {
	request := s.NewRequest("tools/call", params)
	id, _ := request["id"].(int)
	var token any = fmt.Sprintf("progress-%d", id)
	if len(s.Trace().Steps)%2 == 1 {
		token = 700_000 + id
	}
	return s.Send(withMember(request, token, "params", "_meta", "progressToken"), options...)
}

// newestOfEra says whether a probe that is costly, and the same in each revision, should run in this one.
func newestOfEra(s *rule.Session) bool {
	return !slices.ContainsFunc(s.Server().Revisions, func(other string) bool {
		return other > s.Revision() && protocol.Modern(other) == protocol.Modern(s.Revision())
	})
}

// controlled puts what may upset a server between two requests that it must answer alike.
func controlled(s *rule.Session, provoke func()) {
	s.Request(cheapMethod(s.Revision()), nil)
	provoke()
	s.Request(cheapMethod(s.Revision()), nil)
}

// toleration makes a rule about something that must not upset a server give way to the rules on
// crashes and hangs, which have the better evidence, whenever those are selected too.
func toleration(r *rule.Rule) *rule.Rule {
	for _, graver := range []*rule.Rule{processExit, requestTimeout, probeFailed, notificationNoReply} {
		graver.Supersedes = append(graver.Supersedes, r.ID)
	}
	return r
}

// toleratesLabelled is the Check of a toleration whose probe labels the trigger.
func toleratesLabelled(label, what string) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for x := range p.Labelled(label) {
			checkTolerated(p, x, what)
		}
	}
}

// checkTolerated judges what became of the server after a trigger: whether it died, stalled, objected,
// or began to refuse what it had answered before.
func checkTolerated(p *rule.Pass, trigger *scenario.Exchange, what string) {
	exchanges, cheap := p.Trace.Exchanges, cheapMethod(p.Trace.Revision)
	at := slices.Index(exchanges, trigger)
	if !trigger.IsRequest() && trigger.Reply != nil && (trigger.Status() < 400 || trigger.Reply.ID != nil) {
		p.Reportf(trigger, "answered", "The server sent a response to %s.", what)
		return
	}
	for _, x := range exchanges[at:] {
		switch {
		case x.Connection != trigger.Connection:
			return
		case x.Outcome == scenario.Stalled:
			if x.Automatic || !x.IsRequest() {
				x = culprit(p.Trace)
			}
			p.Reportf(x, "stalls", "After %s the server answered nothing more.", what).At(rule.High)
			return
		case x == trigger || !x.IsRequest() || x.Reply == nil || x.Automatic || x.Method != cheap || !x.Sound() || turnedAway(x):
		default:
			worked := slices.ContainsFunc(exchanges[:at], func(y *scenario.Exchange) bool { return y.Method == cheap && y.Result() != nil })
			p.Expect(!worked || x.Result() != nil, x, "refuses", "After %s, %s fails though it had worked.", what, cheap)
			return
		}
	}
	if exit := p.Trace.Exit; exit != nil {
		p.Reportf(culprit(p.Trace), "dies", "After %s the server ended.", what).At(rule.High).Showing(exit.Status)
	}
}

// alsoShaped adds shape claims to a rule whose own Check says when its situation came up.
func alsoShaped(r *rule.Rule, claimed ...claim) *rule.Rule {
	own := r.Check
	shape := shaped(r, claimed...).Check
	r.Check = func(p *rule.Pass) {
		before := len(p.Findings)
		shape(p)
		p.Seen = len(p.Findings) > before
		own(p)
	}
	return r
}

// roundTripsBetween counts the requests that were sent after one message had arrived and answered
// before another did. They stand in for a grace period.
func roundTripsBetween(trace *scenario.Trace, after, before int) (count int) {
	for _, x := range trace.Exchanges {
		if x.IsRequest() && x.After >= after && x.Reply != nil && x.Reply.Order < before {
			count++
		}
	}
	return count
}

// fromTheStart says whether the trace holds a message's connection from its handshake on. Otherwise
// what the message refers to may lie in an earlier case.
func fromTheStart(trace *scenario.Trace, m *scenario.Message) bool {
	return m.During != nil && slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Method == "initialize" && x.Step.Opening && x.Connection == m.During.Connection
	})
}

// switchedEra says whether a handshake succeeded where there is none, after which a server that
// speaks both eras may rightly behave as in the older.
func switchedEra(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return x.Method == "initialize" && x.Result() != nil })
}

// notices yields the server's notifications of one method.
func notices(p *rule.Pass, method string) iter.Seq[*scenario.Message] {
	return func(yield func(*scenario.Message) bool) {
		for _, m := range p.Trace.Received {
			if m.Method == method && m.Kind == scenario.NotificationKind && !yield(m) {
				return
			}
		}
	}
}
