package questions

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const rootsChanged = "roots-changed"

var rootRules = []*rule.Rule{rootsDeclared, rootsChangeTolerated, rootsGoneTolerated}

// probeRoots offers a scratch folder as the only root, and then takes it away. That costs a
// connection of its own and a restart, so it happens once in each era.
func probeRoots(s *rule.Session) {
	stateless := protocol.Modern(s.Revision())
	if !probe.NewestOfEra(s) || stateless && len(probe.BriefCalls(s, 1, probe.RootsHint.Fits)) == 0 {
		return
	}
	capabilities, none := protocol.DefaultCapabilities(s.Revision()), scenario.Object{"roots": []any{}}
	capabilities["roots"] = (scenario.Object{})
	if !stateless {
		capabilities["roots"] = scenario.Object{"listChanged": true}
	}
	DeclareAndRelist(s, capabilities)
	calls := probe.BriefCalls(s, 2, probe.RootsHint.Fits)
	for _, params := range calls {
		s.Complete("tools/call", params)
	}
	if !stateless {
		s.Answer(scenario.Policy{check.RootsMethod: {Result: jsonvalue.Encode(none)}})
		probe.Controlled(s, func() { s.Notify("notifications/roots/list_changed", nil, rule.Label(rootsChanged)) })
	}
	probe.Controlled(s, func() {
		for _, params := range calls {
			callAnswering(s, params, check.RootsMethod, none, "")
		}
	})
}

var rootsDeclared = &rule.Rule{
	ID: "roots.capability-checked", Level: rule.Should, Severity: rule.Low, Cite: "client/roots#implementation-guidelines",
	Title:      "Roots are asked of a client that has none",
	Checks:     "roots/list is asked only of a client that declared roots. From 2025-06-18 keeping to declared capabilities is a MUST, and the finding is medium.",
	Why:        "The client answers with an error, or not at all.",
	Fix:        "Check roots in the client's capabilities first.",
	Needs:      "a request for roots",
	Supersedes: []string{"lifecycle.negotiated-capabilities", "mrtr.declared-capabilities-only"},
	Probe: func(s *rule.Session) {
		for _, params := range probe.BriefCalls(s, 2, probe.RootsHint.Fits) {
			s.Request("tools/call", params)
		}
	},
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.RootsMethod) {
			if q.Client == nil || q.Client["roots"] == nil && check.ClaimedRoots(p.Trace) {
				continue
			}
			f := q.Expect(p, q.Client["roots"] != nil, "undeclared", "The server asked for roots, which the client did not declare.").Everywhere().Showing(check.RootsMethod)
			if p.Trace.Revision >= protocol.Jun2025 {
				f.At(rule.Medium)
			}
		}
	},
}

var rootsChangeTolerated = &rule.Rule{
	ID: "roots.list-change-tolerated", Level: rule.Should, Severity: rule.Low, Cite: "client/roots#implementation-guidelines", Revisions: protocol.Legacy,
	Title:  "A change of roots upsets the server",
	Checks: "After notifications/roots/list_changed the server answers as before. It need not list the roots again.",
	Why:    "Editors send it whenever the user opens or closes a folder.",
	Fix:    "Handle the notification, or ignore it.",
	Needs:  "a change of roots",
	Check:  check.ToleratesLabelled(rootsChanged, "notifications/roots/list_changed"),
}

// givesNoRoots says whether a message answers a request for roots with an empty list.
func givesNoRoots(m *scenario.Message) bool {
	empty := func(result any) bool {
		return jsonvalue.Has(result, "roots") && len(jsonvalue.Array(result, "roots")) == 0
	}
	for _, response := range jsonvalue.Object(m.Get("params", "inputResponses")) {
		if empty(response) {
			return true
		}
	}
	return empty(m.Get("result"))
}

var rootsGoneTolerated = &rule.Rule{
	ID: "roots.unavailable-tolerated", Level: rule.Should, Severity: rule.Low, Cite: "client/roots#security-considerations",
	Title:  "An empty list of roots upsets the server",
	Checks: "After the client answers roots/list with no roots, the server answers as before.",
	Why:    "An editor with no folder open has none.",
	Fix:    "Handle an empty list, and fail only the calls that need a root.",
	Needs:  "a request for roots",
	Probe:  probeRoots,
	Check: func(p *rule.Pass) {
		for _, x := range p.Trace.Exchanges {
			if x.Sound() && givesNoRoots(x.Sent) {
				check.Tolerated(p, x, "an empty list of roots")
			}
		}
	},
}
