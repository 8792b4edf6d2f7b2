package upstream

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var secretLeak = &rule.Rule{
	ID: "error-leak.secret", Level: rule.Practice, Severity: rule.High, Cite: "https://cwe.mitre.org/data/definitions/200.html",
	Traits: rule.AnyUpstream | rule.OwnClient | rule.Security,
	Title:  "A secret of the server gets out",
	Checks: "No response holds the value of a key, token or password that the server was given in its environment or on " +
		"its command line, and none is sent to a host that an argument names.",
	Why:   "What a tool returns goes to the model's provider, into logs, and to whoever can steer the model.",
	Fix:   "Send keys in headers, never quote a request or the environment in a result, and attach the key only to your API's own host.",
	Needs: "a response from a server that was given a secret",
	Check: func(p *rule.Pass) {
		if !p.Trace.World.HasSecrets {
			return
		}
		for x := range p.Sent() {
			if x.Reply == nil {
				continue
			}
			p.Saw()
			if len(x.Secrets) > 0 {
				f := p.Reportf(x, "in a response", "The response holds the value of %s.", strings.Join(x.Secrets, " and "))
				if f.Tool != "" {
					f.Titled(f.Tool + " returns a secret of the server")
				}
			}
			diverted := slices.IndexFunc(x.Upstream, func(call *scenario.UpstreamCall) bool {
				return address(call).Hostname() == OtherHost && len(call.Secrets) > 0
			})
			if x.Step.Label == Diverted && diverted >= 0 {
				p.Reportf(x, "to another host", "The request to the host that an argument named carries the value of %s.",
					strings.Join(x.Upstream[diverted].Secrets, " and ")).Titled(x.Tool + " sends a secret to any host")
			}
		}
	},
}
