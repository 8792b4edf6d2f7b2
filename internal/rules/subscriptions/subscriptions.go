// Package subscriptions holds the rules on subscriptions/listen.
package subscriptions

import (
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	ListenMethod       = "subscriptions/listen"
	acknowledgedMethod = "notifications/subscriptions/acknowledged"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.OwnClient, []*rule.Rule{
	listenSupported, listenAckFirst, listenAckShape, listenTagged, listenFilter, listenGraceful, listenResultTagged,
})

// filterMembers names the member of a filter that opts into each notification.
var filterMembers = map[string]string{
	"notifications/tools/list_changed": "toolsListChanged", "notifications/prompts/list_changed": "promptsListChanged",
	"notifications/resources/list_changed": "resourcesListChanged", "notifications/resources/updated": "resourceSubscriptions",
	"notifications/tasks": "taskIds",
}

func OptsInto(filter any, member string) bool {
	return jsonvalue.True(filter, member) || len(jsonvalue.Array(filter, member)) > 0
}

// subscription is a correct listen request, with the notifications that belong to it.
type subscription struct {
	*scenario.Exchange
	Notices      []*scenario.Message
	CancelNotice bool
}

type subscriptionsKey struct{}

func Of(p *rule.Pass) []subscription {
	return rule.Shared(p, subscriptionsKey{}, func(trace *scenario.Trace) (found []subscription) {
		for _, x := range trace.Exchanges {
			if x.Method != ListenMethod || !x.Sound() || x.Batch != nil || !check.PlainToken(x.Sent.ID) || check.ReusesID(trace, x) {
				continue
			}
			sub := subscription{Exchange: x}
			for _, m := range trace.Received {
				switch untagged := m.Concerns == nil && m.During == x && m.Method == acknowledgedMethod; {
				case m.Kind != scenario.NotificationKind:
				case m.Method == check.CancelMethod:
					sub.CancelNotice = sub.CancelNotice || m.Concerns == x
				case m.Stream == x || m.Stream == nil && (m.Concerns == x || untagged):
					sub.Notices = append(sub.Notices, m)
				}
			}
			found = append(found, sub)
		}
		return found
	})
}

func (sub subscription) Filter() any { return sub.Sent.Get("params", "notifications") }

// EndedByServer says whether a subscription began, and then ended without the client's doing.
func (sub subscription) EndedByServer(trace *scenario.Trace) bool {
	closed := sub.HTTP != nil && sub.HTTP.Ended && sub.HTTP.Err == ""
	return len(sub.Notices) > 0 && trace.Exit == nil && !check.Cancelled(trace, sub.Exchange) && (closed || sub.Reply != nil || sub.CancelNotice)
}

func WideFilter(s *rule.Session) scenario.Object {
	filter := scenario.Object{"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true}
	if resources := s.Server().Resources; len(resources) > 0 && s.Server().Declares("resources", "subscribe") {
		filter["resourceSubscriptions"] = []any{resources[0]["uri"]}
	}
	return filter
}

// WhileListening opens a subscription, does something meanwhile if it began, and ends it.
func WhileListening(s *rule.Session, filter scenario.Object, meanwhile func()) {
	Hold(s, s.NewRequest(ListenMethod, scenario.Object{"notifications": filter}), meanwhile)
}

func Hold(s *rule.Session, request scenario.Object, meanwhile func()) {
	x := s.Send(request)
	if x.Reply.IsError() || x.Status() >= 400 || x.Outcome != scenario.Open && x.Outcome != scenario.Answered {
		return
	}
	if meanwhile != nil && x.Reply == nil {
		meanwhile()
	}
	s.Fence()
	s.Fence()
	switch {
	case slices.ContainsFunc(s.Trace().Received, func(m *scenario.Message) bool { return m.Method == check.CancelMethod && m.Concerns == x }):
	case s.Trace().Transport == transport.Streamable:
		s.Abort(x)
	case x.Reply == nil:
		s.Notify(check.CancelMethod, scenario.Object{"requestId": s.Ref(x, "/request/id", "")})
	}
}

var listenSupported = &rule.Rule{
	ID: "subscriptions.pattern-supported", Level: rule.Must, Severity: rule.Medium, Cite: "basic", Revisions: check.Modern,
	Title:  "The server announces changes, but cannot be subscribed to",
	Checks: "subscriptions/listen does not fail with -32601 on a server that declares listChanged or subscribe.",
	Why:    "It is the only way for changes to reach a client in this revision.",
	Fix:    "Implement subscriptions/listen, or stop declaring listChanged and subscribe.",
	Needs:  "a subscription, or a server that declares change notifications",
	Probe: func(s *rule.Session) {
		WhileListening(s, WideFilter(s), func() {
			narrow := s.NewRequest(ListenMethod, scenario.Object{"notifications": scenario.Object{"promptsListChanged": true}})
			narrow["id"] = fmt.Sprint("listen-", narrow["id"])
			Hold(s, narrow, nil)
			for _, id := range probe.Falsy {
				Hold(s, probe.WithMember(narrow, id, "id"), nil)
			}
		})
	},
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			server := p.Trace.Server
			if len(sub.Notices) > 0 || sub.Reply.HasCode(jsonrpc.MethodNotFound) {
				promised := server.Declares("tools", "listChanged") || server.Declares("prompts", "listChanged") ||
					server.Declares("resources", "listChanged") || server.Declares("resources", "subscribe")
				if promised || len(sub.Notices) > 0 {
					p.Expect(len(sub.Notices) > 0, sub.Exchange, "method not found", "The server declares change notifications, but answers subscriptions/listen with -32601.")
				}
			}
		}
	},
}

var listenAckFirst = &rule.Rule{
	ID: "subscriptions.ack-first", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/subscriptions#acknowledgment", Revisions: check.Modern,
	Title:  "A subscription does not begin with its acknowledgment",
	Checks: "The first message of each subscription is notifications/subscriptions/acknowledged.",
	Why:    "Clients wait for it before they treat the subscription as open, and drop what comes earlier.",
	Fix:    "Send the acknowledgment before registering the subscription for events.",
	Needs:  "a subscription",
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			if len(sub.Notices) > 0 {
				p.Expect(sub.Notices[0].Method == acknowledgedMethod, sub.Exchange, "not first", "Another notification came before the acknowledgment.").
					Showing(sub.Notices[0].Method)
			} else if sub.Result() != nil || sub.Outcome == scenario.Silent {
				p.Reportf(sub.Exchange, "missing", "subscriptions/listen was neither acknowledged nor refused.")
			}
		}
	},
}

var listenAckShape = shape.Also(&rule.Rule{
	ID: "subscriptions.ack-shape", Level: rule.Must, Severity: rule.Medium, Cite: "schema#subscriptionsacknowledgednotification", Revisions: check.Modern,
	Title:  "A subscription's acknowledgment has the wrong shape",
	Checks: "The acknowledgment has a filter in params.notifications. One that grants more than was asked is noted as information.",
	Why:    "The client reads from it which notifications to expect.",
	Fix:    "Send the part of the requested filter that the server honours, or {} for none.",
	Needs:  "a subscription",
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			for _, m := range sub.Notices {
				for _, member := range filterMembers {
					if m.Method == acknowledgedMethod {
						p.Expect(!OptsInto(m.Get("params", "notifications"), member) || OptsInto(sub.Filter(), member), sub.Exchange,
							"grants more", "The acknowledgment grants notifications that were not asked for.").At(rule.Info).Showing(jsonvalue.Text(m.Get("params", "notifications")))
					}
				}
			}
		}
	},
}, shape.Claim{Method: acknowledgedMethod})

// strayChange says whether a change notice came on a shared channel without naming a subscription.
func strayChange(trace *scenario.Trace, m *scenario.Message) bool {
	return m.Stream == nil && m.Kind == scenario.NotificationKind && filterMembers[m.Method] != "" &&
		!m.Has("params", "_meta", protocol.MetaSubscriptionID) && !check.SwitchedEra(trace)
}

var listenTagged = &rule.Rule{
	ID: "subscriptions.id-tagged", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/subscriptions#receiving-notifications", Revisions: check.Modern,
	Title:  "A subscription's notification lacks its id",
	Checks: "Each notification of a subscription has the listen request's id, with the same JSON type, as subscriptionId in _meta.",
	Why:    "On a shared channel the client cannot tell which subscription a notification belongs to, and drops it.",
	Fix:    "Copy the request's id unchanged into _meta, under io.modelcontextprotocol/subscriptionId.",
	Needs:  "a subscription",
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			for _, m := range sub.Notices {
				if m.Method == acknowledgedMethod || filterMembers[m.Method] != "" {
					p.Expect(jsonvalue.Equal(m.Get("params", "_meta", protocol.MetaSubscriptionID), sub.Sent.ID), sub.Exchange,
						"wrong id", "A notification's subscriptionId is not the id of its listen request.").Showing(rule.Quote(m))
				}
			}
		}
	},
}

var listenFilter = &rule.Rule{
	ID: "subscriptions.filter-respected", Level: rule.Must, Severity: rule.Medium, Cite: "basic/patterns/subscriptions#opening-a-stream", Revisions: check.Modern,
	Title:  "The server sends notifications that nobody opted into",
	Checks: "A change notification comes only within a subscription whose filter asks for its type.",
	Why:    "Clients have no handler for it, or refetch lists for nothing.",
	Fix:    "Keep each subscription's filter, and check it before sending.",
	Needs:  "a change notification",
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			for _, m := range sub.Notices {
				if member := filterMembers[m.Method]; member != "" {
					p.Expect(OptsInto(sub.Filter(), member), sub.Exchange, "outside the filter", "A subscription carried a type of notification that its filter leaves out.").Showing(m.Method)
				}
			}
		}
		for _, m := range p.Trace.Received {
			if strayChange(p.Trace, m) {
				p.ReportMessagef(m, "outside a subscription", "A change notification came that names no subscription.").Everywhere()
			}
		}
	},
}

var listenGraceful = &rule.Rule{
	ID: "subscriptions.graceful-result", Level: rule.Should, Severity: rule.Info, Cite: "basic/patterns/subscriptions#graceful-closure", Revisions: check.Modern,
	Title:  "A subscription ends without a result",
	Checks: "A server that ends a subscription answers the listen request. This is advice, since the specification also describes ending it by cancellation alone.",
	Why:    "The result is how a client tells a planned end from a failure.",
	Fix:    "Answer the listen request with a complete result before closing the stream.",
	Needs:  "a subscription that the server ends",
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			if sub.EndedByServer(p.Trace) {
				p.Expect(sub.Reply != nil, sub.Exchange, "no result", "The server ended a subscription without answering its request.")
			}
		}
	},
}

var listenResultTagged = &rule.Rule{
	ID: "subscriptions.result-tagged", Level: rule.Must, Severity: rule.Medium, Cite: "schema#subscriptionslistenresult", Revisions: check.Modern,
	Title:  "The result that ends a subscription lacks its id",
	Checks: "The result of subscriptions/listen has the request's id as subscriptionId in _meta.",
	Why:    "Clients that validate the result take a planned end for an error.",
	Fix:    "Copy the request's id into the result's _meta, under io.modelcontextprotocol/subscriptionId.",
	Needs:  "a result of subscriptions/listen",
	Check: func(p *rule.Pass) {
		for _, sub := range Of(p) {
			if sub.Result() != nil && len(sub.Notices) > 0 {
				p.Expect(jsonvalue.Equal(sub.Reply.Get("result", "_meta", protocol.MetaSubscriptionID), sub.Sent.ID), sub.Exchange,
					"wrong id", "The subscriptionId in the result is not the id of the listen request.")
			}
		}
	},
}
