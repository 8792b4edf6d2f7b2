package lifecycle

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var capabilityRules = []*rule.Rule{notImplemented}

// promisedByCapability lists the methods that a declared capability cannot do without. Templates are
// optional, and servers answer -32601 for an unknown tool or prompt too.
var promisedByCapability = map[string]bool{
	"tools/list": true, "resources/list": true, "prompts/list": true, "logging/setLevel": true, "resources/subscribe": true,
}

var notImplemented = &rule.Rule{
	ID: "capability.not-implemented", Level: rule.Practice, Severity: rule.Medium, Cite: "basic/lifecycle#capability-negotiation",
	Title:  "A declared capability is not implemented",
	Checks: "The list methods, logging/setLevel and resources/subscribe do not fail with -32601 when their capability is declared.",
	Why:    "Clients call what is declared, often right after connecting, and show the failure or give up on the server.",
	Fix:    "Implement the method, or stop declaring the capability.",
	Needs:  "a declared capability",
	Probe: func(s *rule.Session) {
		if protocol.Modern(s.Revision()) {
			return
		}
		if s.Server().Declares("logging") {
			s.Request("logging/setLevel", scenario.Object{"level": "info"})
		}
		if resources := s.Server().Resources; s.Server().Declares("resources", "subscribe") && len(resources) > 0 {
			params := scenario.Object{"uri": jsonvalue.String(resources[0], "uri")}
			s.Request("resources/subscribe", params)
			s.Request("resources/unsubscribe", params)
		}
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if !promisedByCapability[x.Method] || !x.Sound() || !check.Judgeable(p, x) {
				continue
			}
			if method := protocol.Find(p.Trace.Revision, x.Method); method != nil && p.Trace.Server.Declares(method.Capability...) {
				f := p.Expect(!x.Reply.HasCode(jsonrpc.MethodNotFound), x, "method not found",
					"The server declares %s, but answers %s with -32601.", strings.Join(method.Capability, "."), x.Method)
				f.Layer = rule.ServerLayer // the author chooses what to declare
			}
		}
	},
}
