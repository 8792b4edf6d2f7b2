package lifecycle

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var pingRules = []*rule.Rule{pingEmptyResult}

var pingEmptyResult = &rule.Rule{
	ID: "ping.empty-result", Level: rule.Must, Severity: rule.Medium, Cite: "basic/utilities/ping#behavior-requirements", Revisions: protocol.Legacy,
	Title:  "ping does not get an empty result",
	Checks: "ping, with no params or empty ones, gets a result that holds nothing but _meta or a resultType.",
	Why:    "Clients that ping take anything else for a dead connection, and drop it.",
	Fix:    "Answer ping with {}.",
	Probe: func(s *rule.Session) {
		s.Request("ping", nil)
		s.Request("ping", scenario.Object{})
	},
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "ping") {
			// How odd ids fare is the business of the rules on ids.
			if id, _ := jsonvalue.Int(x.Sent.ID); len(x.Sent.Params()) > 0 || id <= 0 || check.UnsafeInteger(x.Sent.ID) || check.ReusesID(p.Trace, x) {
				continue
			}
			p.Expect(!x.Reply.IsError(), x, "error", "ping gets an error.")
			for key := range x.Result() {
				p.Expect(key == "_meta" || key == "resultType", x, "not empty", "The result of ping is not empty.")
			}
		}
	},
}
