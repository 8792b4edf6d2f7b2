// Package check holds what the checks of several areas share: picking exchanges from a trace, and wording verdicts.
package check

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const CancelMethod = "notifications/cancelled"

// Withdrawn says whether the server cancelled a request of its own.
func Withdrawn(p *rule.Pass, request *scenario.Message) bool {
	for m := range Notices(p, CancelMethod) {
		if m.Order > request.Order && jsonvalue.Equal(m.Get("params", "requestId"), request.ID) {
			return true
		}
	}
	return false
}

// RoundTripsBetween counts the requests that were sent after one message had arrived and answered
// before another did. They stand in for a grace period.
func RoundTripsBetween(trace *scenario.Trace, after, before int) (count int) {
	for _, x := range trace.Exchanges {
		if x.IsRequest() && x.After >= after && x.Reply != nil && x.Reply.Order < before {
			count++
		}
	}
	return count
}

// FromTheStart says whether the trace holds a message's connection from its handshake on. Otherwise
// what the message refers to may lie in an earlier case.
func FromTheStart(trace *scenario.Trace, m *scenario.Message) bool {
	return m.During != nil && slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Method == "initialize" && x.Step.Opening && x.Connection == m.During.Connection
	})
}

// SwitchedEra says whether a handshake succeeded where there is none, after which a server that
// speaks both eras may rightly behave as in the older.
func SwitchedEra(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return x.Method == "initialize" && x.Result() != nil })
}

// Notices yields the server's notifications of one method.
func Notices(p *rule.Pass, method string) iter.Seq[*scenario.Message] {
	return func(yield func(*scenario.Message) bool) {
		for _, m := range p.Trace.Received {
			if m.Method == method && m.Kind == scenario.NotificationKind && !yield(m) {
				return
			}
		}
	}
}

// HasOwnHeaders says whether a request carried a header that the user supplied.
func HasOwnHeaders(x *scenario.Exchange) bool {
	for name := range x.HTTP.RequestHeader {
		if name != "Accept" && name != "Content-Type" && !strings.HasPrefix(name, "Mcp-") {
			return true
		}
	}
	return false
}

// RefusedInRevision lists the plainly sent requests that drew an error. A server of both eras may
// answer anything else as an older revision would.
func RefusedInRevision(p *rule.Pass) []*scenario.Exchange {
	return rule.Shared(p, "refused in revision", func(trace *scenario.Trace) (refused []*scenario.Exchange) {
		for x := range p.Sent() {
			// A server that refuses to be discovered is of the older era, and bound by none of this.
			undiscovered := x.Method == "server/discover" && trace.Server.Capabilities == nil
			erred := x.Reply.IsError() && x.Ordinary() && !TurnedAway(x)
			if erred && InRevision(trace, x) && !undiscovered {
				refused = append(refused, x)
			}
		}
		return refused
	})
}

func Cancelled(trace *scenario.Trace, x *scenario.Exchange) bool {
	for _, y := range trace.Exchanges {
		if y.Method == "notifications/cancelled" && jsonvalue.Equal(y.Sent.Get("params", "requestId"), x.Sent.ID) {
			return true
		}
	}
	return x.HTTP != nil && x.HTTP.Aborted
}

// ReusesID says whether another request of the trace had the same id, which leaves the answers undefined.
func ReusesID(trace *scenario.Trace, x *scenario.Exchange) bool {
	for _, y := range trace.Exchanges {
		if y != x && y.IsRequest() && y.Connection == x.Connection && jsonvalue.Equal(y.Sent.ID, x.Sent.ID) {
			return true
		}
	}
	return false
}

// Judgeable says whether an exchange's error code is the protocol's own answer to the message.
func Judgeable(p *rule.Pass, x *scenario.Exchange) bool {
	if x.Reply == nil {
		return false
	}
	unbent := x.Batch == nil && x.Step.HTTP == nil && x.Step.Wire == nil
	stoppedInFront := TurnedAway(x) || x.Reply.HasCode(jsonrpc.HeaderMismatch)
	return unbent && !stoppedInFront && Established(p.Trace, x)
}

func NamedAsNotification(m *scenario.Message) bool {
	return strings.HasPrefix(m.Method, "notifications/")
}

// ClaimedRoots says whether the client announced a change of roots, which invites the request for them.
func ClaimedRoots(trace *scenario.Trace) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return x.Method == "notifications/roots/list_changed" })
}

// Replied yields the correct requests for a method whose response is the protocol's own, in the trace's revision.
func Replied(p *rule.Pass, method string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if x.Method != method || x.Automatic {
				continue
			}
			correct := x.Sound() && x.IsRequest() && InRevision(p.Trace, x)
			if correct && Judgeable(p, x) && !yield(x) {
				return
			}
		}
	}
}

// Probed yields the exchanges with a label whose response is the protocol's own.
func Probed(p *rule.Pass, label string) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for _, x := range p.Trace.Exchanges {
			if x.Step.Label == label && !x.Automatic && Judgeable(p, x) && !yield(x) {
				return
			}
		}
	}
}

// Undeclared says whether the server's capabilities are known, and lack this one.
func Undeclared(trace *scenario.Trace, path ...string) bool {
	return trace.Server.Capabilities != nil && !trace.Server.Declares(path...)
}

// TurnedAway says whether something in front of the protocol refused an exchange: authorization,
// a rate limit, a size limit or a gateway. Its response then says nothing of the protocol.
func TurnedAway(x *scenario.Exchange) bool {
	status := x.Status()
	if status == 404 {
		return x.Reply == nil
	}
	return status > 400 && status != 500
}

// Established says whether an exchange came after a handshake, where the revision has one.
// Nothing prescribes how requests before it are treated.
func Established(trace *scenario.Trace, x *scenario.Exchange) bool {
	if protocol.Modern(trace.Revision) {
		return x.Method != "initialize"
	}
	for _, earlier := range trace.Exchanges {
		if earlier.Method == "initialize" && earlier.Connection == x.Connection && earlier.Step.Opening {
			return earlier != x && earlier.Reply != nil && earlier.Reply.Order <= x.After && earlier.Result() != nil
		}
		if earlier == x {
			break
		}
	}
	return trace.Client != nil && x.Method != "initialize" && !reopened(trace, x)
}

// reopened says whether the handshake that the trace knows of came after the exchange.
func reopened(trace *scenario.Trace, x *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Exchanges, func(y *scenario.Exchange) bool {
		return y.Step.Opening && y.Method == "initialize" && y.After >= x.After && y != x
	})
}

// InRevision says whether a request belongs to the trace's revision. From 2026-07-28 each names its own.
func InRevision(trace *scenario.Trace, x *scenario.Exchange) bool {
	return !protocol.Modern(trace.Revision) || x.Sent.Text("params", "_meta", protocol.MetaProtocolVersion) == trace.Revision
}

func SentTexts(x *scenario.Exchange) (texts []string) {
	if x != nil {
		jsonvalue.Walk(cmp.Or(x.Sent.Get("params", "arguments"), x.Sent.Get("params", "uri")), func(_ []string, value any) {
			if text, ok := value.(string); ok {
				texts = append(texts, text)
			}
		})
	}
	return texts
}
