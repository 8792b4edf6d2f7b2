package upstream

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
)

var requestInvalid = &rule.Rule{
	ID: "upstream.request-invalid", Level: rule.Practice, Severity: rule.Medium, Cite: "https://spec.openapis.org/oas/v3.1.0",
	Traits: rule.AnyUpstream | rule.OwnClient,
	Title:  "A tool sends what its API's description forbids",
	Checks: "The requests behind a plain, valid call fit the OpenAPI file that --upstream names.",
	Why:    "The real API refuses the request, or ignores a part of it, however well the model calls the tool.",
	Fix:    "Mend the request, or make the tool's inputSchema ask for what the API needs.",
	Needs:  "a request that an OpenAPI file describes, with --upstream FILE",
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(Control) {
			if len(x.Upstream) == 0 || !toolinfo.ValidCall(p.Trace.Server, x) {
				continue
			}
			// Later requests may be built from what the stand-in made up.
			call := x.Upstream[0]
			if !call.Described && len(call.Violations) == 0 {
				continue
			}
			p.Saw()
			if len(call.Violations) > 0 {
				p.Reportf(x, "invalid request", "The description forbids the request: %s.", call.Violations[0]).
					Titled(x.Tool + " sends a request that its API forbids")
			}
		}
	},
}
