package jsonrpc

import (
	"bytes"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var messageRules = []*rule.Rule{
	notificationNoID, serverRequestIDValid, serverRequestIDUnique, resultTypePresent, resultTypeKnown,
	check.Merge("The error for text that is not JSON, and holds no id, has the id null or none.",
		unreadableID("jsonrpc.unreadable-id-not-invented", "basic#error-responses", protocol.Since(protocol.Nov2025)),
		unreadableID("jsonrpc.unreadable-id-null", "basic#messages", protocol.Until(protocol.Jun2025))),
	shape.Rule(&rule.Rule{
		ID: "jsonrpc.server-message-shape", Level: rule.Must, Severity: rule.Medium, Cite: "basic#schema",
		Title:  "A request or notification from the server has the wrong shape",
		Checks: "The params of each known request and notification from the server fit its schema.",
		Why:    "Clients drop the message, or answer it with an error.",
		Fix:    "Correct the member that the finding names.",
		Needs:  "a request or notification from the server",
	}, shape.Claim{Method: shape.AnyServerMessage}),
}

var notificationNoID = &rule.Rule{
	ID: "jsonrpc.notification-no-id", Level: rule.Must, Severity: rule.Medium, Cite: "basic#notifications",
	Title:  "A notification has an id",
	Checks: "No notifications/* message from the server has an id member, not even null.",
	Why:    "The client takes it for a request, or rejects it, so the notification is lost.",
	Fix:    "Leave out the id member.",
	Needs:  "a notification from the server",
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			if !check.NamedAsNotification(m) {
				continue
			}
			p.Saw()
			if m.HasID {
				p.ReportMessagef(m, "has an id", "%s was sent with an id.", m.Method).Everywhere()
			}
		}
	},
}

var serverRequestIDValid = &rule.Rule{
	ID: "jsonrpc.server-request-id-valid", Level: rule.Must, Severity: rule.Medium, Cite: "basic#requests", Revisions: protocol.Legacy,
	Title:  "A request from the server has an unusable id",
	Checks: "The id of each request from the server is a string or an integer.",
	Why:    "The client drops the request, and the server waits for an answer that never comes.",
	Fix:    "Number the server's requests with a counter.",
	Needs:  "a request from the server",
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.RequestKind) {
			if check.NamedAsNotification(m) {
				continue
			}
			p.Saw()
			if kind := jsonvalue.Type(m.ID); kind != "string" && kind != "integer" {
				p.ReportMessagef(m, "ill-typed", "The id of the server's %s is %s.", m.Method, jsonrpc.Article(kind)).Everywhere()
			}
		}
	},
}

var serverRequestIDUnique = &rule.Rule{
	ID: "jsonrpc.server-request-id-unique", Level: rule.Must, Severity: rule.Medium, Cite: "basic#requests", Revisions: protocol.Legacy,
	Title:  "The server reuses the id of one of its requests",
	Checks: "No two requests from the server in one session share an id. Sessionless HTTP and resumed streams are exempt.",
	Why:    "An answer, or a cancellation, can be taken for that of the other request.",
	Fix:    "Keep one counter for the whole session.",
	Needs:  "two requests from the server in one case",
	Check: func(p *rule.Pass) {
		var earlier []*scenario.Message
		for m := range p.Received(scenario.RequestKind) {
			if m.ID == nil || m.During == nil || check.NamedAsNotification(m) || m.Stream != nil && !inSessionUnresumed(m.Stream) {
				continue
			}
			for _, other := range earlier {
				if other.During.Connection != m.During.Connection {
					continue
				}
				p.Saw()
				if jsonvalue.Equal(other.ID, m.ID) {
					p.ReportMessagef(m, "reused", "Two requests from the server have the same id.").Everywhere()
					return
				}
			}
			earlier = append(earlier[max(0, len(earlier)-64):], m)
		}
	},
}

func inSessionUnresumed(stream *scenario.Exchange) bool {
	header := stream.HTTP.RequestHeader
	return header.Get(protocol.HeaderSession) != "" && header.Get("Last-Event-Id") == "" && (stream.Step.HTTP == nil || stream.Step.HTTP.Headers == nil)
}

func unreadableID(id, cite string, revisions []string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Low, Cite: cite, Revisions: revisions,
		Title:      "An error for an unreadable message has a made-up id",
		Why:        "A client may have a request with that id, which then seems to have failed.",
		Fix:        "Send null as the id when the request's own cannot be read.",
		Needs:      "a JSON-RPC error in answer to text that is not JSON",
		Supersedes: []string{"jsonrpc.response-id-matches"},
		Check: func(p *rule.Pass) {
			for _, x := range p.Trace.Exchanges {
				if x.Sent != nil && x.Sent.Kind == scenario.NotJSON && x.Reply.IsError() && !startsLikeJSON(x.Sent.Raw) && !bytes.Contains(x.Sent.Raw, []byte("id")) {
					p.Expect(x.Reply.ID == nil, x, "made up", "The error for text that is not JSON has an id.").Everywhere()
				}
			}
		},
	}
}

var resultTypePresent = shape.Rule(&rule.Rule{
	ID: "jsonrpc.result-type-present", Level: rule.Must, Severity: rule.Medium, Cite: "basic#result-responses", Revisions: check.Modern,
	Title:  "A result lacks its resultType",
	Checks: "Every result, even an empty one, has a string resultType.",
	Why:    "Clients read it to tell a finished result from one that asks for input, and strict ones reject a result without it.",
	Fix:    `Add "resultType": "complete" where results are written.`,
}, shape.Claim{Topic: "result-type"})

var resultTypeKnown = &rule.Rule{
	ID: "jsonrpc.result-type-known", Level: rule.Must, Severity: rule.Medium, Cite: "basic#resulttype", Revisions: check.Modern,
	Title:  "A result has an unknown resultType",
	Checks: `resultType is "complete" or "input_required", unless the server advertises an extension that may define another.`,
	Why:    "A client must treat a result of an unknown type as invalid.",
	Fix:    `Send "complete", or advertise the extension that defines the value.`,
	Check: func(p *rule.Pass) {
		server := p.Trace.Server
		for x := range p.Sent() {
			if x.Result() == nil || !x.Sound() {
				continue
			}
			kind := protocol.KindOf(p.Trace.Revision, x)
			p.Saw()
			if kind == protocol.Extension && !check.ForeignExtensions(server.Capabilities) ||
				kind == protocol.CreatedTask && check.Undeclared(p.Trace, "extensions", protocol.TasksExtension) {
				p.Reportf(x, "unknown", "The result of %s has the resultType %.40q.", check.Describe(x), x.Reply.Text("result", "resultType")).Everywhere()
			}
		}
	},
}
