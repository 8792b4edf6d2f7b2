package lifecycle

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The lifecycle of the revisions that have a handshake. What was a SHOULD became a MUST in 2025-06-18.

var lifecycleRules = []*rule.Rule{
	noEarlyRequests,
	advisedThenBinding("lifecycle.negotiated-capabilities", negotiatedCapabilities),
	advisedThenBinding("lifecycle.negotiated-version", negotiatedVersion),
	during(protocol.Legacy, shape.Result("lifecycle.initialize-result", "initialize", "basic/lifecycle#initialization",
		rule.High, "protocolVersion, capabilities, and serverInfo with a name and a version")),
	during(check.Modern, shape.Result("lifecycle.discover-result-shape", "server/discover", "server/discover#discoverresult",
		rule.High, "supportedVersions and capabilities")),
}

func advisedThenBinding(id string, build func(string, rule.Level, rule.Severity, []string) *rule.Rule) *rule.Rule {
	binding := build(id, rule.Must, rule.Medium, protocol.Between(protocol.Jun2025, protocol.Nov2025))
	advised := build(id+"-advised", rule.Should, rule.Low, protocol.Until(protocol.Mar2025))
	return check.Merge(binding.Checks+" Before 2025-06-18 this is a SHOULD, and low.", binding, advised)
}

func during(revisions []string, r *rule.Rule) *rule.Rule {
	r.Revisions = revisions
	return r
}

// opensConnection says whether an exchange is the first initialize of its connection.
func opensConnection(x *scenario.Exchange) bool {
	return x.Method == "initialize" && x.Sound() && x.Step.Opening
}

// termsAreClear says whether the trace has one handshake to go by. A second initialize is undefined,
// and after a reconnection the trace knows only the last one's terms.
func termsAreClear(trace *scenario.Trace) bool {
	return trace.Client != nil && !slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Method == "initialize" && !opensConnection(x) || x.Connection != trace.Exchanges[0].Connection
	})
}

var noEarlyRequests = &rule.Rule{
	ID: "lifecycle.no-early-requests", Level: rule.Should, Severity: rule.Low, Cite: "basic/lifecycle#initialization", Revisions: protocol.Legacy,
	Title:    "The server sends a request before the handshake is over",
	Checks:   "Until notifications/initialized, the server sends no request but ping. The probe declares roots and sampling, and withholds the notification.",
	Why:      "The client may not be ready, and then drops the request or fails to connect.",
	Fix:      "Ask for roots, and anything else, from the handler of notifications/initialized.",
	Needs:    "a handshake left unfinished",
	ProbedBy: "versioning.counter-offer",
	Check: func(p *rule.Pass) {
		for _, x := range p.Trace.Exchanges {
			if x.Step.Label != versionOffer || x.Result() == nil {
				continue
			}
			p.Saw()
			for m := range p.Received(scenario.RequestKind) {
				if m.During == x && m.Method != "ping" && !check.NamedAsNotification(m) {
					p.ReportMessagef(m, "early", "The server sent %s before notifications/initialized.", m.Method).Everywhere()
				}
			}
		}
	},
}

const declaringNothing = "client-declares-nothing"

// visitDeclaringNothing costs a connection before 2026-07-28, so it happens once in each era.
func visitDeclaringNothing(s *rule.Session) {
	if probe.NewestOfEra(s) {
		s.Declare(scenario.Object{})
		probe.VisitEveryMethod(s, rule.Label(declaringNothing))
	}
}

func negotiatedCapabilities(id string, level rule.Level, severity rule.Severity, revisions []string) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: level, Severity: severity, Cite: "basic/lifecycle#operation", Revisions: revisions,
		Title: "The server uses a feature that was not negotiated",
		Checks: "The server asks for sampling, roots or elicitation only if the client declared it, and sends list_changed and updated notices only if it declared them itself. " +
			"Every method is visited by a client that declares nothing.",
		Why:   "The client has no handler for the message, so a request fails and a notice is lost.",
		Fix:   "Look at the client's capabilities before asking, and declare listChanged or subscribe for the notices that you send.",
		Needs: "a visit by a client that declares nothing",
		Probe: visitDeclaringNothing,
		Check: func(p *rule.Pass) {
			if p.Trace.Labelled(declaringNothing) != nil && termsAreClear(p.Trace) {
				p.Saw()
			}
			for _, m := range p.Trace.Received {
				if m.Method == "" {
					continue
				}
				method := protocol.Find(p.Trace.Revision, m.Method)
				area, _, _ := strings.Cut(m.Method, "/")
				var missing bool
				switch {
				case method == nil:
					continue
				case area == "roots" && check.ClaimedRoots(p.Trace):
					continue
				case area == "sampling" || area == "roots" || area == "elicitation":
					missing = p.Trace.Client[area] == nil
				case area == "notifications" && len(method.Capability) == 2:
					missing = check.Undeclared(p.Trace, method.Capability...)
				default:
					continue
				}
				if !termsAreClear(p.Trace) {
					return
				}
				p.Saw()
				if missing {
					p.ReportMessagef(m, m.Method, "The server sent %s, though the handshake did not declare that capability.", m.Method).Everywhere().Layer = rule.ServerLayer
				}
			}
		},
	}
}

func negotiatedVersion(id string, level rule.Level, severity rule.Severity, revisions []string) *rule.Rule {
	return shape.Beyond(shape.Rule(&rule.Rule{
		ID: id, Level: level, Severity: severity, Cite: "basic/lifecycle#operation", Revisions: revisions,
		Title:  "The server uses something from a later revision than it agreed to",
		Checks: "The server sends only the kinds of content, and the methods, that the negotiated revision has. Extra members are legal.",
		Why:    "A client of that revision does not know the type, and may reject the whole message.",
		Fix:    "Check the negotiated revision, and fall back to what it has, such as text content.",
		Needs:  "a content block",
	}, shape.Claim{Topic: protocol.TopicLaterRevision}), func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			if m.Method == "" {
				continue
			}
			if since := protocol.Introduced(m.Method); since > p.Trace.Revision && termsAreClear(p.Trace) {
				p.ReportMessagef(m, m.Method, "The server sent %s, which exists only from %s.", m.Method, since).Everywhere().Layer = rule.ServerLayer
			}
		}
	})
}
