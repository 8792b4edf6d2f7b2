// Package logging holds the rules on log messages.
package logging

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = []*rule.Rule{
	loggingCapabilityDeclared, logMessageShape, setLevelInvalid, metaLevelInvalid, logsOnlyWhenRequested, logsOnRequestStreamOnly, logsHoldNoSecrets,
}

const (
	logMethod       = "notifications/message"
	unknownLogLevel = "unknown-log-level"
)

func logMessages(p *rule.Pass) iter.Seq[*scenario.Message] {
	return func(yield func(*scenario.Message) bool) {
		for _, m := range p.Trace.Received {
			if m.Method == logMethod && !yield(m) {
				return
			}
		}
	}
}

var loggingCapabilityDeclared = &rule.Rule{
	ID: "logging.capability-declared", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/logging#capabilities",
	Title:  "The server sends log messages but does not declare logging",
	Checks: "A server that sends notifications/message has the logging capability.",
	Why:    "The client does not expect the messages, and cannot set their level.",
	Fix:    `Add "logging": {} to the server's capabilities, or log to stderr.`,
	Needs:  "a log message",
	Check: func(p *rule.Pass) {
		for m := range logMessages(p) {
			p.Saw()
			if check.Undeclared(p.Trace, "logging") {
				f := p.ReportMessagef(m, "undeclared", "The server sent a log message, but the logging capability is not declared.").Everywhere()
				if check.Provoked(p.Trace) {
					f.At(rule.Low)
				}
			}
		}
	},
}

var logMessageShape = shape.Rule(&rule.Rule{
	ID: "logging.message-shape", Level: rule.Must, Severity: rule.Medium, Cite: "schema#loggingmessagenotification",
	Title:  "A log message has the wrong shape",
	Checks: "Each log message has data, and one of the eight levels from debug to emergency.",
	Why:    "Clients drop the message, or report a protocol error in its place.",
	Fix:    `Put the text in data, and map your logger's levels: "warning", not "warn".`,
	Needs:  "a log message",
	// Servers that log at all mostly do so while a tool runs.
	Probe: func(s *rule.Session) {
		if !s.Server().Declares("logging") || !probe.InFirstRevision(s) && !protocol.Modern(s.Revision()) {
			return
		}
		if !protocol.Modern(s.Revision()) {
			s.Request("logging/setLevel", scenario.Object{"level": "debug"})
			defer s.Request("logging/setLevel", scenario.Object{"level": "info"})
		}
		for _, tool := range probe.QuickTools(s, nil) {
			params := probe.SimplestCall(tool)
			if protocol.Modern(s.Revision()) {
				params["_meta"] = scenario.Object{protocol.MetaLogLevel: "debug"}
			}
			x := s.Complete("tools/call", params, probe.AsMinimalCall)
			if protocol.Modern(s.Revision()) && loggedDuring(s.Trace(), x) {
				s.Complete("tools/call", probe.SimplestCall(tool), probe.AsMinimalCall) // now it has not been asked to
				s.Fence()
			}
		}
	},
}, shape.Claim{Method: logMethod})

func loggedDuring(trace *scenario.Trace, x *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool { return m.Method == logMethod && m.During == x })
}

func checkUnknownLogLevel(p *rule.Pass) {
	for x := range check.Probed(p, unknownLogLevel) {
		if !x.Reply.HasCode(jsonrpc.MethodNotFound) {
			check.ExpectCode(p, x, jsonrpc.InvalidParams, `The log level "loud"`).Everywhere()
		}
	}
}

var setLevelInvalid = &rule.Rule{
	ID: "logging.set-level-invalid", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/logging#error-handling", Revisions: protocol.Legacy,
	Title:      "A bad log level does not get -32602",
	Checks:     "logging/setLevel with an unknown level fails with -32602.",
	Why:        "The client believes that the level is set, or that the server broke.",
	Fix:        "Compare the level with the eight names, and answer -32602.",
	Needs:      "the logging capability",
	Supersedes: []string{"jsonrpc.invalid-params"},
	Probe: func(s *rule.Session) {
		if !s.Server().Declares("logging") {
			return
		}
		x := s.Request("logging/setLevel", scenario.Object{"level": "loud"}, rule.Label(unknownLogLevel))
		if x.Result() != nil {
			s.Request("logging/setLevel", scenario.Object{"level": "info"})
		}
	},
	Check: checkUnknownLogLevel,
}

var metaLevelInvalid = &rule.Rule{
	ID: "logging.meta-level-invalid", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/logging#error-handling", Revisions: check.Modern,
	Title:  "A bad log level in _meta does not get -32602",
	Checks: "A request with an unknown io.modelcontextprotocol/logLevel fails with -32602.",
	Why:    "The client waits for log messages that never come, and is not told why.",
	Fix:    "Compare the level with the eight names, and answer -32602.",
	Needs:  "the logging capability",
	Probe: func(s *rule.Session) {
		if s.Server().Declares("logging") {
			s.Request(probe.HarmlessMethod(s), probe.MetaParams(protocol.MetaLogLevel, "loud"), rule.Label(unknownLogLevel))
		}
	},
	Check: checkUnknownLogLevel,
}

// mayAskForLogs says whether a request names a log level, or might be served by an older revision, in which none is needed.
func mayAskForLogs(trace *scenario.Trace, x *scenario.Exchange) bool {
	return x.Sent.Has("params", "_meta", protocol.MetaLogLevel) || x.Validity != scenario.Valid || x.IsRequest() && !check.InRevision(trace, x)
}

var logsOnlyWhenRequested = &rule.Rule{
	ID: "logging.only-when-requested", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/logging#per-request-log-level", Revisions: check.Modern,
	Title:  "The server sends log messages that no request asked for",
	Checks: "No log message is sent for a request without io.modelcontextprotocol/logLevel.",
	Why:    "On a shared connection the message reaches a conversation that did not ask for it.",
	Fix:    "Send log messages only while handling a request that names a level.",
	Needs:  "an allowed tool that logs when it is asked to",
	Check: func(p *rule.Pass) {
		logging := ""
		for x := range p.Answered("tools/call") {
			asked := mayAskForLogs(p.Trace, x)
			switch {
			case asked && loggedDuring(p.Trace, x):
				logging = x.Tool
			case !asked && logging != "" && x.Tool == logging:
				p.Saw()
			}
		}
		for m := range logMessages(p) {
			suspects := p.Trace.Exchanges
			if m.Stream != nil {
				suspects = []*scenario.Exchange{m.Stream}
			}
			if !slices.ContainsFunc(suspects, func(x *scenario.Exchange) bool { return mayAskForLogs(p.Trace, x) }) {
				p.ReportMessagef(m, "unasked", "A log message came, though no request named a log level.").Everywhere()
			}
		}
	},
}

var logsOnRequestStreamOnly = &rule.Rule{
	ID: "logging.request-stream-only", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/logging#per-request-log-level", Revisions: check.Modern,
	Title:      "A log message travels on a subscription",
	Checks:     "No log message is on the stream of subscriptions/listen, or carries a subscriptionId.",
	Why:        "It reaches a listener that did not ask for it, and not the request that did.",
	Fix:        "Write log messages to the response stream of their own request.",
	Needs:      "a log message",
	Supersedes: []string{"logging.only-when-requested", "subscriptions.filter-respected"},
	Check: func(p *rule.Pass) {
		for m := range logMessages(p) {
			p.Saw()
			if m.Has("params", "_meta", protocol.MetaSubscriptionID) || m.Stream != nil && m.Stream.Method == "subscriptions/listen" {
				p.ReportMessagef(m, "on a subscription", "A log message was sent as part of a subscription.").Everywhere()
			}
		}
	},
}

// shortestSecret keeps a short credential from matching by chance.
const shortestSecret = 12

var logsHoldNoSecrets = &rule.Rule{
	ID: "logging.no-secrets", Level: rule.Must, Severity: rule.High, Cite: "server/utilities/logging#security",
	Title:  "A log message holds a credential",
	Checks: "No log message holds a credential that was passed to the server in a header or in its environment.",
	Why:    "Clients store log messages, show them, and may pass them to the model.",
	Fix:    "Remove or mask credentials before logging headers, URLs or configuration.",
	Needs:  "a log message, in a run with credentials",
	Check: func(p *rule.Pass) {
		for m := range logMessages(p) {
			text := jsonvalue.Text(m.Params())
			for _, credential := range p.Trace.Credentials {
				if len(credential) < shortestSecret {
					continue
				}
				inBody := func(x *scenario.Exchange) bool {
					return x.Sent != nil && bytes.Contains(x.Sent.Raw, []byte(credential))
				}
				p.Saw()
				if strings.Contains(text, strings.Trim(jsonvalue.Text(credential), `"`)) && !slices.ContainsFunc(p.Trace.Exchanges, inBody) {
					p.ReportMessagef(m, "credential", "A log message holds a credential that the server was given.").Everywhere().Layer = rule.ServerLayer
				}
			}
		}
	},
}
