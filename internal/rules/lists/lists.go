package lists

import (
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/subscriptions"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// The specification asks the same of the lists of tools, resources and prompts.

var featureLists = []protocol.Listing{protocol.Tools, protocol.Resources, protocol.Prompts}

var listRules = []*rule.Rule{
	toolOrderStable,
	listChangeInBothEras(protocol.Tools),
	listChangeInBothEras(protocol.Prompts),
	listChangeAnnounced(protocol.Resources, "resources.list-changed-sent", nil),
}

// rulesOfEachList are the same for tools, resources and prompts.
func rulesOfEachList() (all []*rule.Rule) {
	for _, l := range featureLists {
		all = append(all, listCapabilityDeclared(l), listAnswers(l), listSameAcrossConnections(l), listNoSideEffects(l))
	}
	return all
}

// maxRelisted is the length beyond which probes do not fetch a list again and again.
const maxRelisted = 500

func worthRelisting(server *scenario.Server, l protocol.Listing) bool {
	known := map[string]int{"tools": len(server.Tools), "resources": len(server.Resources), "prompts": len(server.Prompts)}
	return server.Declares(l.Capability) && known[l.Capability] <= maxRelisted
}

// TakeInventory fetches the three lists, and returns a text that is equal where their items are.
func TakeInventory(s *rule.Session) string {
	var keys []string
	for _, l := range featureLists {
		if worthRelisting(s.Server(), l) {
			keys = append(keys, check.ItemKeys(l, s.Pages(l.Method)...)...)
		}
	}
	slices.Sort(keys)
	return strings.Join(keys, "\n")
}

// snapshot is one listing that was followed to its end, under the exchange of its first page.
type snapshot struct {
	*scenario.Exchange
	order, set []string
}

func (a snapshot) sameSet(b snapshot) bool { return slices.Equal(a.set, b.set) }

// difference names an item that only one of two snapshots has.
func (a snapshot) difference(b snapshot) string {
	for _, key := range slices.Concat(b.set, a.set) {
		if slices.Contains(a.set, key) != slices.Contains(b.set, key) {
			return "only one of the lists has " + key
		}
	}
	return "an item is listed more often in one of the lists"
}

// snapshots returns a trace's complete listings of one kind, if there are several to compare.
func snapshots(p *rule.Pass, l protocol.Listing) (all []snapshot) {
	walks := Listings(p)
	if len(walks) < 2 {
		return nil
	}
	for _, pages := range walks {
		first := pages[0]
		plain := first.Step.Actor == "" && first.Step.Label == "" && !first.Automatic
		complete := pages[len(pages)-1].Result()["nextCursor"] == nil
		if first.Method == l.Method && plain && complete {
			order := check.ItemKeys(l, pages...)
			all = append(all, snapshot{first, order, slices.Sorted(slices.Values(order))})
		}
	}
	return all
}

func listCapabilityDeclared(l protocol.Listing) *rule.Rule {
	return &rule.Rule{
		ID: l.Capability + ".capability-declared", Level: rule.Must, Severity: rule.Medium, Cite: "server/" + l.Capability + "#capabilities",
		Title:  "The server has " + l.Capability + " but does not declare them",
		Checks: "If " + l.Method + " returns any, the " + l.Capability + " capability is declared.",
		Why:    "Clients ask only for what is declared, so nobody sees them.",
		Fix:    `Add "` + l.Capability + `": {} to the server's capabilities.`,
		Needs:  "any " + l.Capability,
		Probe: func(s *rule.Session) {
			if !s.Server().Declares(l.Capability) {
				s.Request(l.Method, nil)
			}
		},
		Check: func(p *rule.Pass) {
			for x := range check.Replied(p, l.Method) {
				if len(jsonvalue.Array(x.Result(), l.Member)) > 0 {
					p.Expect(!check.Undeclared(p.Trace, l.Capability), x, "undeclared", "%s returns %s, but the capability is not declared.", l.Method, l.Capability)
				}
			}
		},
	}
}

func listAnswers(l protocol.Listing) *rule.Rule {
	severity := rule.Medium
	if l == protocol.Tools {
		severity = rule.High
	}
	return &rule.Rule{
		ID: l.Capability + ".list-answers", Level: rule.Must, Severity: severity, Cite: "server/" + l.Capability + "#capabilities", Revisions: check.Modern,
		Title:      l.Method + " fails though its capability is declared",
		Checks:     "With the capability declared, a plain " + l.Method + " gets a result.",
		Why:        "Clients fetch the list on connecting, and show the failure or give up on the server.",
		Fix:        "Return the list, an empty one if need be, or stop declaring the capability.",
		Needs:      "the " + l.Capability + " capability",
		Supersedes: []string{"capability.not-implemented"},
		Check: func(p *rule.Pass) {
			for x := range check.Replied(p, l.Method) {
				plain := len(x.Sent.Params()) == 1 && len(jsonvalue.Object(x.Sent.Params(), "_meta")) == 2 && x.Step.Label == "" && x.Step.Actor == ""
				if plain && p.Trace.Server.Declares(l.Capability) && x.Ordinary() && jsonvalue.Equal(x.Sent.ID, x.Reply.ID) && !check.ReusesID(p.Trace, x) {
					p.Expect(!x.Reply.IsError(), x, "error", "The server declares %s, but answers %s with %s.", l.Capability, l.Method, check.CodeOf(x.Reply))
				}
			}
		},
	}
}

// untouched says whether a connection was opened within the trace, and no tool ran on it.
func untouched(trace *scenario.Trace, connection int) bool {
	first := trace.Exchanges[0]
	return (connection != first.Connection || first.Step.Opening) &&
		!slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return x.Connection == connection && x.Tool != "" })
}

func listSameAcrossConnections(l protocol.Listing) *rule.Rule {
	return &rule.Rule{
		ID: l.Capability + ".list-same-across-connections", Level: rule.Must, Severity: rule.Medium, Cite: "server/" + l.Capability + "#capabilities", Revisions: check.Modern,
		Title:    "The list of " + l.Capability + " differs between connections",
		Checks:   "Two new connections on which no tool has run see the same " + l.Capability + ". Each lists twice, to rule out a change over time.",
		Why:      "Clients cache the list, and use it on other connections.",
		Fix:      "Derive the list from the server's configuration and the request's credentials alone.",
		Needs:    "the list of " + l.Capability + " on two connections",
		ProbedBy: "lifecycle.no-prior-context",
		Check: func(p *rule.Pass) {
			all := snapshots(p, l)
			steady := func(i, j int) bool {
				return i >= 0 && j < len(all) && all[i].Connection == all[j].Connection && all[i].sameSet(all[j]) && untouched(p.Trace, all[i].Connection)
			}
			for i := 1; i < len(all); i++ {
				if before, after := all[i-1], all[i]; before.Connection != after.Connection && (before.sameSet(after) || steady(i-2, i-1) && steady(i, i+1)) {
					p.Expect(before.sameSet(after), after.Exchange, "differs", "%s names other items on another connection.", l.Method).Showing(before.difference(after))
				}
			}
		},
	}
}

func sentBetween(trace *scenario.Trace, a, b snapshot, fits func(*scenario.Exchange) bool) bool {
	return slices.ContainsFunc(trace.Exchanges[slices.Index(trace.Exchanges, a.Exchange):slices.Index(trace.Exchanges, b.Exchange)], fits)
}

func isToolCall(x *scenario.Exchange) bool { return x.Tool != "" }

func listNoSideEffects(l protocol.Listing) *rule.Rule {
	return &rule.Rule{
		ID: l.Capability + ".list-no-side-effects", Level: rule.Must, Severity: rule.Medium, Cite: "server/" + l.Capability + "#capabilities", Revisions: check.Modern,
		Title: "A request changes the list of " + l.Capability + " for its connection alone",
		Checks: "If a steady list changes after tool calls, a new connection sees the change too. On stdio, where a new process may have lost any state, " +
			"only read-only tools count, and only without listChanged.",
		Why:      "Other conversations share the connection, and caches share the list.",
		Fix:      "Keep no list for a connection. Let a tool return a handle that later calls pass back.",
		Needs:    "the list of " + l.Capability + " before and after a tool call",
		ProbedBy: "lifecycle.no-prior-context",
		Check: func(p *rule.Pass) {
			all, server := snapshots(p, l), p.Trace.Server
			for i := 2; i+1 < len(all); i++ {
				before, after := all[i-1], all[i]
				later := slices.IndexFunc(all[i:], func(other snapshot) bool { return other.Connection != after.Connection })
				if before.Connection != after.Connection || later < 0 || !all[i-2].sameSet(before) || !sentBetween(p.Trace, before, after, isToolCall) {
					continue
				}
				elsewhere := all[i+later]
				mayWrite := func(x *scenario.Exchange) bool { return x.Tool != "" && !probe.MarkedReadOnly(server.Tool(x.Tool)) }
				excused := p.Trace.Transport == transport.Stdio && (server.Declares(l.Capability, "listChanged") || sentBetween(p.Trace, before, after, mayWrite))
				if before.sameSet(after) || !excused && !elsewhere.sameSet(after) {
					p.Expect(before.sameSet(after), after.Exchange, "changed", "After a tool call %s names other items, but not on a new connection.", l.Method).Showing(before.difference(after))
				}
			}
		},
	}
}

var toolOrderStable = &rule.Rule{
	ID: "tools.list-order-stable", Level: rule.Should, Severity: rule.Low, Cite: "server/tools#capabilities", Revisions: check.Modern,
	Title:  "The order of the tools changes between listings",
	Checks: "Listings that name the same tools name them in the same order.",
	Why:    "The tools are part of the model's prompt, so each new order misses the prompt cache.",
	Fix:    "Sort the tools, or keep them in a list and not a hash map.",
	Needs:  "two listings of several tools",
	Probe: func(s *rule.Session) {
		for i := 0; i < 6 && len(s.Server().Tools) > 1 && worthRelisting(s.Server(), protocol.Tools); i++ {
			s.Pages("tools/list")
		}
	},
	Check: func(p *rule.Pass) {
		all := snapshots(p, protocol.Tools)
		for i := 1; i < len(all); i++ {
			if len(all[i].set) > 1 && all[i].sameSet(all[i-1]) {
				p.Expect(slices.Equal(all[i].order, all[i-1].order), all[i].Exchange, "reordered", "Two listings have the same tools in different orders.").Showing("another order")
			}
		}
	},
}

// noticeTime is how long a server may put off a list_changed notice, to merge several.
const noticeTime = time.Second

// probeListChanges calls the allowed tools that may write, between two inventories.
func probeListChanges(s *rule.Session) {
	filter := scenario.Object{}
	for _, l := range featureLists {
		if s.Server().Declares(l.Capability, "listChanged") {
			filter[l.Capability+"ListChanged"] = true
		}
	}
	tools := probe.QuickTools(s, func(tool scenario.Object) bool { return !probe.MarkedReadOnly(tool) })
	if len(filter) == 0 || len(tools) == 0 {
		return
	}
	change := func() {
		before := TakeInventory(s)
		for _, tool := range tools {
			s.Complete("tools/call", probe.SimplestCall(tool), probe.AsMinimalCall)
		}
		after := TakeInventory(s)
		if after != before {
			probe.KeepReceiving(s, noticeTime)
		}
	}
	switch {
	case protocol.Modern(s.Revision()):
		subscriptions.WhileListening(s, filter, change)
	case s.Trace().Transport == transport.Streamable:
		s.Declare(protocol.DefaultCapabilities(s.Revision())) // so that the trace shows whether a stream is open
		fallthrough
	default:
		change()
	}
}

// couldBeTold says whether a notice of a change had a way to the client from the time of a listing on.
func couldBeTold(trace *scenario.Trace, l protocol.Listing, since snapshot) bool {
	if protocol.Modern(trace.Revision) {
		return slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
			return m.Method == "notifications/subscriptions/acknowledged" && m.Order <= since.After && m.Get("params", "notifications", l.Capability+"ListChanged") == true
		}) && !slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
			return x.Method == "subscriptions/listen" && x.Reply != nil && x.Reply.Order <= since.After
		})
	}
	return trace.Transport != transport.Streamable || slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Sent == nil && x.Connection == since.Connection && x.Status() == 200 && x.HTTP.MediaType() == "text/event-stream" && !x.HTTP.Ended
	})
}

func listChangeInBothEras(l protocol.Listing) *rule.Rule {
	sent := listChangeAnnounced(l, l.Capability+".list-changed-sent", protocol.Legacy)
	return check.Merge(sent.Checks, sent, listChangeAnnounced(l, l.Capability+".list-changed-to-listeners", check.Modern))
}

func listChangeAnnounced(l protocol.Listing, id string, revisions []string) *rule.Rule {
	notice := "notifications/" + l.Capability + "/list_changed"
	r := &rule.Rule{
		ID: id, Level: rule.Should, Severity: rule.Low, Cite: "server/" + l.Capability + "#list-changed-notification", Revisions: revisions,
		Title:  "The list of " + l.Capability + " changes without notice",
		Checks: "With listChanged declared, a tool call that changes the list brings " + notice + " within a second, if a stream or subscription is open for it.",
		Why:    "Clients trust the declaration, and keep using the list that they have.",
		Fix:    "Send the notification whenever the list changes, or stop declaring listChanged.",
		Needs:  "an allowed tool that changes the list of " + l.Capability,
		Check: func(p *rule.Pass) {
			all := snapshots(p, l)
			if len(all) < 2 || !p.Trace.Server.Declares(l.Capability, "listChanged") {
				return
			}
			before, after := all[len(all)-2], all[len(all)-1]
			waited := slices.ContainsFunc(p.Trace.Steps, func(step scenario.Step) bool {
				return step.Type == scenario.Delay && step.DurationMs >= int(noticeTime.Milliseconds())
			})
			if waited && p.Trace.Exit == nil && !before.sameSet(after) && before.Connection == after.Connection && sentBetween(p.Trace, before, after, isToolCall) && couldBeTold(p.Trace, l, before) {
				told := slices.ContainsFunc(p.Trace.Received, func(m *scenario.Message) bool { return m.Method == notice })
				p.Expect(told, after.Exchange, "no notice", "%s changed after a tool call, and no %s came.", l.Method, notice).Showing(before.difference(after))
			}
		},
	}
	r.ProbedBy = "tools.list-changed-sent"
	if l == protocol.Tools {
		r.ProbedBy, r.Probe = "", probeListChanges
	}
	return r
}
