package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/lists"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// The lifecycle from 2026-07-28, in which each request stands alone.

var statelessRules = []*rule.Rule{
	discoverImplemented, noPriorContext, noConnectionAffinity, interleavedRequests, clientInfoNoEffect,
	requiredMetaRejected, undeclaredCapabilityUnused, missingCapabilityError, serverInfoInResults,
}

const (
	coldRequest   = "request-before-discover"
	warmRequest   = "request-after-discover"
	carriedCursor = "cursor-of-another-connection"
	asAnyClient   = "client-info-varied"
	interleaved   = "interleaved"
	metaKeyLeft   = "meta-key-left-out"
)

var discoverImplemented = &rule.Rule{
	ID: "lifecycle.discover-implemented", Level: rule.Must, Severity: rule.High, Cite: "server/discover", Revisions: check.Modern,
	Title:  "server/discover is not implemented",
	Checks: "A server that names 2026-07-28 among its versions does not answer server/discover with -32601.",
	Why:    "Clients call it to detect the protocol's era, and take a server without it for an older one.",
	Fix:    "Answer server/discover with supportedVersions and capabilities.",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "server/discover") {
			p.Expect(!x.Reply.HasCode(jsonrpc.MethodNotFound), x, "method not found", "server/discover gets -32601.")
		}
	},
}

// probeAnotherConnection serves every rule that compares two connections, as each costs a server start on stdio.
func probeAnotherConnection(s *rule.Session) {
	before := lists.TakeInventory(s)
	lists.TakeInventory(s)
	// On stdio a tool that may write excuses any change, so it would only hide what the others do.
	for _, tool := range probe.QuickTools(s, func(tool scenario.Object) bool {
		return probe.MarkedReadOnly(tool) || s.Trace().Transport != transport.Stdio
	}) {
		s.Request("tools/call", probe.SimplestCall(tool), probe.AsMinimalCall)
	}
	lists.TakeInventory(s)
	method := probe.HarmlessMethod(s)
	first := s.Request(method, nil)
	s.Fresh()
	cold := s.Request(method, nil, rule.Label(coldRequest))
	if cold.Reply.IsError() {
		s.Request("server/discover", nil)
		s.Request(method, nil, rule.Label(warmRequest))
	}
	if jsonvalue.Type(first.Result()["nextCursor"]) == "string" {
		s.Request(method, scenario.Object{"cursor": s.Ref(first, "/result/nextCursor", "")}, rule.Label(carriedCursor))
	}
	after := lists.TakeInventory(s)
	if after != before {
		lists.TakeInventory(s)
		s.Fresh()
		lists.TakeInventory(s)
		lists.TakeInventory(s)
	}
}

var noPriorContext = &rule.Rule{
	ID: "lifecycle.no-prior-context", Level: rule.Must, Severity: rule.Medium, Cite: "basic#statelessness", Revisions: check.Modern,
	Title:  "A request works only after server/discover",
	Checks: "A list request that is the first on its connection is served as it is after server/discover.",
	Why:    "Clients need not call server/discover, and behind a load balancer any request may be a server's first.",
	Fix:    "Take the version and the capabilities from each request's _meta, and keep nothing for the connection.",
	Probe:  probeAnotherConnection,
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, coldRequest) {
			if warm := p.Trace.Labelled(warmRequest); x.Result() != nil || warm != nil && warm.Result() != nil {
				p.Expect(x.Result() != nil, x, "needs discover", "%s fails as the first request, and succeeds after server/discover.", x.Method).Everywhere()
			}
		}
	},
}

var noConnectionAffinity = &rule.Rule{
	ID: "lifecycle.no-connection-affinity", Level: rule.Should, Severity: rule.Low, Cite: "basic#statelessness", Revisions: check.Modern,
	Title:  "A cursor works only on the connection that got it",
	Checks: "A nextCursor is accepted on a new connection; on stdio, by a new process.",
	Why:    "A client that reconnects, or reaches another replica, cannot finish its listing.",
	Fix:    "Put the position in the cursor itself, not in the server's memory.",
	Needs:  "a list of several pages",
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, carriedCursor) {
			if cold := p.Trace.Labelled(coldRequest); cold != nil && cold.Result() != nil && cold.Connection == x.Connection && cold.Connection != p.Trace.Exchanges[0].Connection {
				p.Expect(x.Result() != nil, x, "refused", "%s refuses a cursor that it gave on another connection.", x.Method).Everywhere()
			}
		}
	},
}

func asClient(name string) scenario.Object {
	return probe.MetaParams(protocol.MetaClientInfo, scenario.Object{"name": name, "version": "1"})
}

var interleavedRequests = &rule.Rule{
	ID: "lifecycle.interleaved-requests", Level: rule.Should, Severity: rule.Low, Cite: "basic#statelessness", Revisions: check.Modern,
	Title:  "Requests of different clients cannot share a connection",
	Checks: "List requests with different clientInfo and capabilities, sent without waiting, all succeed if one does.",
	Why:    "A host may put many conversations on one connection.",
	Fix:    "Keep no client's identity or capabilities beyond its request.",
	Probe: func(s *rule.Session) {
		var pending []*scenario.Exchange
		for i, name := range []string{"shakedown", "shakedown-second", "shakedown"} {
			params := asClient(name)
			if i == 1 {
				jsonvalue.Object(params, "_meta")[protocol.MetaClientCapabilities] = scenario.Object{}
			}
			pending = append(pending, s.Request(probe.HarmlessMethod(s), params, rule.NoWait, rule.Label(interleaved)))
		}
		for _, x := range pending {
			s.Await(x)
		}
	},
	Check: func(p *rule.Pass) {
		var succeeded, failed *scenario.Exchange
		for x := range check.Probed(p, interleaved) {
			if x.Result() != nil {
				succeeded = x
			} else if !x.Reply.HasCode(jsonrpc.MissingCapability) {
				failed = x
			}
		}
		if succeeded != nil {
			p.Expect(failed == nil, failed, "refused", "Of interleaved %s requests from different clients, one failed.", succeeded.Method).Everywhere()
		}
	},
}

var clientInfoNoEffect = &rule.Rule{
	ID: "lifecycle.client-info-no-effect", Level: rule.Should, Severity: rule.Low, Cite: "basic#meta", Revisions: check.Modern,
	Title:  "The server's answer depends on clientInfo",
	Checks: "A list names the same items without clientInfo, with it, and without it again.",
	Why:    "clientInfo is optional and unverified, so whatever hangs on it fails for some clients and can be claimed by any.",
	Fix:    "Use clientInfo for logs alone; decide by capabilities and credentials.",
	Probe: func(s *rule.Session) {
		for _, params := range []scenario.Object{nil, asClient("shakedown"), nil} {
			s.Request(probe.HarmlessMethod(s), params, rule.Label(asAnyClient))
		}
	},
	Check: func(p *rule.Pass) {
		if asked := slices.Collect(check.Probed(p, asAnyClient)); len(asked) == 3 && check.Gist(asked[0]) == check.Gist(asked[2]) {
			p.Expect(check.Gist(asked[0]) == check.Gist(asked[1]), asked[1], "differs", "%s is answered differently with and without clientInfo.", asked[1].Method).Everywhere()
		}
	},
}

var requiredMetaRejected = &rule.Rule{
	ID: "lifecycle.required-meta-rejected", Level: rule.Must, Severity: rule.Low, Cite: "basic#meta", Revisions: check.Modern,
	Title:  "A request without a required _meta key does not get -32602",
	Checks: "A request without clientCapabilities fails with -32602. One without protocolVersion is not served, unless the server also speaks a revision with a handshake.",
	Why:    "A client with this bug works here and fails on every strict server.",
	Fix:    "Check both keys before dispatching, and answer -32602.",
	Probe: func(s *rule.Session) {
		without := func(method, key string) {
			s.Send(jsonvalue.With(s.NewRequest(method, nil), []string{"params", "_meta", key}, jsonvalue.Remove), rule.Label(metaKeyLeft))
		}
		without(probe.HarmlessMethod(s), protocol.MetaClientCapabilities)
		if probe.InFirstRevision(s) {
			without("server/discover", protocol.MetaProtocolVersion)
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, metaKeyLeft) {
			if check.InRevision(p.Trace, x) {
				check.ExpectCode(p, x, jsonrpc.InvalidParams, "A request without clientCapabilities").Everywhere()
			} else if versions := jsonvalue.Array(x.Result(), "supportedVersions"); len(versions) > 0 &&
				!slices.ContainsFunc(versions, func(version any) bool { return !protocol.Modern(jsonvalue.String(version)) }) {
				check.ExpectCode(p, x, jsonrpc.InvalidParams, "A request without protocolVersion").Everywhere()
			}
		}
	},
}

// askedCapabilities names the client capabilities that an input_required result draws on.
func askedCapabilities(x *scenario.Exchange) (names []string) {
	requests := jsonvalue.Object(x.Result(), "inputRequests")
	for _, key := range jsonvalue.Keys(requests) {
		if name, _, _ := strings.Cut(jsonvalue.String(requests[key], "method"), "/"); name == "sampling" || name == "elicitation" || name == "roots" {
			names = append(names, name)
		}
	}
	return names
}

func requestDeclares(x *scenario.Exchange, capability string) bool {
	return x.Sent.Get("params", "_meta", protocol.MetaClientCapabilities, capability) != nil
}

const withoutCapabilities = "call-without-capabilities"

var undeclaredCapabilityUnused = &rule.Rule{
	ID: "lifecycle.undeclared-capability-unused", Level: rule.Must, Severity: rule.Medium, Cite: "basic#meta", Revisions: check.Modern,
	Title:  "A tool relies on a capability that the request did not declare",
	Checks: "Every method is visited with no capabilities, and none then asks for sampling, elicitation or roots.",
	Why:    "The client cannot give what is asked, so the call never finishes.",
	Fix:    "Read clientCapabilities from each request. Do without, or fail with -32021.",
	Needs:  "a request without capabilities",
	Probe: func(s *rule.Session) {
		for _, tool := range probe.QuickTools(s, nil) {
			params := probe.SimplestCall(tool)
			x := s.Request("tools/call", params, probe.AsMinimalCall)
			if askedCapabilities(x) != nil {
				params["_meta"] = scenario.Object{protocol.MetaClientCapabilities: scenario.Object{}}
				s.Request("tools/call", params, rule.Label(withoutCapabilities))
			}
		}
		visitDeclaringNothing(s)
	},
	Check: func(p *rule.Pass) {
		for _, x := range slices.AppendSeq(slices.Collect(check.Probed(p, withoutCapabilities)), check.Probed(p, declaringNothing)) {
			p.Saw()
			for _, name := range askedCapabilities(x) {
				if !requestDeclares(x, name) {
					p.Reportf(x, "undeclared", "%s asks for %s, which the request did not declare.", cmp.Or(x.Tool, x.Method), name)
				}
			}
		}
	},
}

var missingCapabilityError = &rule.Rule{
	ID: "lifecycle.missing-capability-error", Level: rule.Must, Severity: rule.Low, Cite: "basic#meta", Revisions: check.Modern,
	Title:  "A missing client capability is not reported with -32021 and its name",
	Checks: "A call that asks for input, and draws a JSON-RPC error once the capabilities are left out, gets -32021. Each -32021 has an object in data.requiredCapabilities.",
	Why:    "The client cannot tell its user which feature it lacks.",
	Fix:    `Fail with -32021 and data such as {"requiredCapabilities": {"elicitation": {}}}.`,
	Needs:  "a call that fails for want of a client capability",
	Check: func(p *rule.Pass) {
		for _, x := range check.RefusedInRevision(p) {
			askedOtherwise := func(y *scenario.Exchange) bool { return y.Tool == x.Tool && askedCapabilities(y) != nil }
			if x.Reply.HasCode(jsonrpc.MissingCapability) {
				p.Expect(len(jsonvalue.Object(x.Reply.Get("error", "data", "requiredCapabilities"))) > 0, x, "unnamed",
					"The -32021 for %s does not name capabilities in data.requiredCapabilities.", check.Describe(x)).Everywhere()
			} else if x.Step.Label == withoutCapabilities && slices.ContainsFunc(p.Trace.Exchanges, askedOtherwise) {
				check.AcrossTools(check.ExpectCode(p, x, jsonrpc.MissingCapability, "A call of "+x.Tool+" without the capability that it needs"))
			}
		}
	},
}

var serverInfoInResults = shape.Beyond(shape.Rule(&rule.Rule{
	ID: "lifecycle.server-info-in-results", Level: rule.Should, Severity: rule.Low, Cite: "basic#meta", Revisions: check.Modern,
	Title:  "A result does not say which server gave it",
	Checks: "Each result has serverInfo in its _meta, with a name and a version. An operator may switch it off, so its absence is only information.",
	Why:    "Without a handshake, this is all that clients and logs learn of the server's name and version.",
	Fix:    "Add io.modelcontextprotocol/serverInfo to the _meta of every result.",
}, shape.Claim{Topic: "server-info"}), func(p *rule.Pass) {
	for x := range p.Sent() {
		if x.Result() != nil && x.Sound() && !x.Reply.Has("result", "_meta", protocol.MetaServerInfo) && check.InRevision(p.Trace, x) && protocol.Find(p.Trace.Revision, x.Method) != nil {
			p.Reportf(x, "absent", "The result of %s has no serverInfo in its _meta.", check.Describe(x)).Everywhere().At(rule.Info)
		}
	}
})
