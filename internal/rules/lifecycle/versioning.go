package lifecycle

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var versioningRules = []*rule.Rule{
	echoSupported, counterOffer, counterOfferLatest, unsupportedVersionError, unsupportedVersionData,
	extensionIDFormat, extensionFallback, initializeErrorNamesVersions,
}

const (
	// versionOffer labels an initialize that opens a connection, and that no notification follows.
	versionOffer = "version-offer"
	// neverAVersion is older than the protocol.
	neverAVersion = "1900-01-01"
)

func offerVersion(s *rule.Session, version string) *scenario.Exchange {
	s.Fresh()
	capabilities := scenario.Object{"roots": scenario.Object{}, "sampling": scenario.Object{}}
	x := s.Send(jsonrpc.NewRequest(1, "initialize", protocol.InitializeParams(version, capabilities)), rule.Label(versionOffer),
		func(step *scenario.Step) { step.Opening = true })
	if x.Result() != nil {
		s.Fence() // a request that the server sends too early comes before this is answered
	}
	return x
}

func askedVersion(x *scenario.Exchange) string { return x.Sent.Text("params", "protocolVersion") }

func givenVersion(x *scenario.Exchange) string { return x.Reply.Text("result", "protocolVersion") }

func handshakes(p *rule.Pass) (all []*scenario.Exchange) {
	for _, x := range p.Trace.Exchanges {
		if opensConnection(x) && x.Reply != nil && !check.TurnedAway(x) {
			all = append(all, x)
		}
	}
	return all
}

var counterOffer = &rule.Rule{
	ID: "versioning.counter-offer", Level: rule.Must, Severity: rule.Medium, Cite: "basic/lifecycle#version-negotiation", Revisions: protocol.Legacy,
	Title:  "The server agrees to a version that does not exist",
	Checks: "An initialize that asks for 1900-01-01 is answered with another version. An error, which the specification's own example shows, is only information.",
	Why:    "A newer client believes that the server speaks its revision, and uses what the server does not have.",
	Fix:    "Echo the version only if it is on your list; otherwise answer with the newest on it.",
	Probe: func(s *rule.Session) {
		revision, agreed := s.Revision(), s.Server().Revisions
		if slices.ContainsFunc(agreed, func(other string) bool { return other > revision && !protocol.Modern(other) }) {
			s.Skip("it was tested in a newer revision")
			return
		}
		offered := givenVersion(offerVersion(s, neverAVersion))
		if offered < revision {
			offerVersion(s, revision)
		}
		if offered != "" && offered != neverAVersion && !slices.Contains(agreed, offered) {
			offerVersion(s, offered)
		}
	},
	Check: func(p *rule.Pass) {
		for _, x := range handshakes(p) {
			if askedVersion(x) != neverAVersion {
				continue
			}
			p.Expect(givenVersion(x) != neverAVersion, x, "echoed", "initialize asked for %s, and the server agreed.", neverAVersion)
			if x.Reply.IsError() {
				p.Reportf(x, "refused", "initialize with an unknown version gets an error, not a version that the server supports.").
					At(rule.Info).Titled("An unknown version gets no counter-offer")
			}
		}
	},
}

var echoSupported = &rule.Rule{
	ID: "versioning.echo-supported", Level: rule.Must, Severity: rule.Medium, Cite: "basic/lifecycle#version-negotiation", Revisions: protocol.Legacy,
	Title:  "The server does not agree to a version that it offers",
	Checks: "An initialize that asks for a version which the server has offered is answered with that version.",
	Why:    "A client that speaks only that version is turned away, though both sides have it.",
	Fix:    "Answer with the client's version whenever you support it, and offer no other.",
	Check: func(p *rule.Pass) {
		all := handshakes(p)
		for _, x := range all {
			if asked := askedVersion(x); !protocol.Modern(asked) && slices.ContainsFunc(all, func(y *scenario.Exchange) bool { return givenVersion(y) == asked }) {
				p.Expect(givenVersion(x) == asked, x, "not echoed", "The server offers %.40s, but does not agree to it when asked.", asked)
			}
		}
	},
}

var counterOfferLatest = &rule.Rule{
	ID: "versioning.counter-offer-latest", Level: rule.Should, Severity: rule.Low, Cite: "basic/lifecycle#version-negotiation", Revisions: protocol.Legacy,
	Title:  "The counter-offer is not the server's newest version",
	Checks: "The version offered in place of an unknown one is no older than any that the server agrees to in a handshake.",
	Why:    "Clients newer than the server fall back further than they must, and lose features.",
	Fix:    "Offer the newest version on your list.",
	Needs:  "a counter-offer",
	Check: func(p *rule.Pass) {
		all := handshakes(p)
		for _, x := range all {
			if offered := givenVersion(x); askedVersion(x) == neverAVersion && protocol.Known(offered) {
				p.Saw()
				for _, y := range all {
					if newer := givenVersion(y); newer > offered && newer == askedVersion(y) && protocol.Known(newer) {
						p.Reportf(x, "older", "The server offers %s for an unknown version, though it agrees to %s.", offered, newer)
					}
				}
			}
		}
	},
}

func metaVersion(x *scenario.Exchange) string {
	return x.Sent.Text("params", "_meta", protocol.MetaProtocolVersion)
}

var unsupportedVersionError = &rule.Rule{
	ID: "versioning.unsupported-version-error", Level: rule.Must, Severity: rule.Medium, Cite: "basic/versioning#protocol-version-negotiation", Revisions: check.Modern,
	Title:  "A request in an unknown version does not get -32022",
	Checks: "A request whose _meta names version 2999-01-01 fails with -32022. Serving it is medium, and another error is low.",
	Why:    "This error is how a newer client learns which version to retry with.",
	Fix:    "Compare each request's version with your list, and answer -32022 with that list.",
	Probe: func(s *rule.Session) {
		s.Request(probe.HarmlessMethod(s), nil) // some servers check the version only until they have served a request
		s.Request(probe.HarmlessMethod(s), probe.MetaParams(protocol.MetaProtocolVersion, protocol.FutureVersion))
	},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if !x.Sound() || x.Outcome != scenario.Answered || metaVersion(x) != protocol.FutureVersion || check.TurnedAway(x) {
				continue
			}
			f := p.Expect(x.Reply.HasCode(jsonrpc.UnsupportedVersion), x, "wrong answer", "A request in version %s does not get -32022.", protocol.FutureVersion).Everywhere()
			if x.Result() == nil {
				f.At(rule.Low)
			}
		}
	},
}

var unsupportedVersionData = &rule.Rule{
	ID: "versioning.unsupported-version-data", Level: rule.Must, Severity: rule.Medium, Cite: "schema#unsupportedprotocolversionerror", Revisions: check.Modern,
	Title:  "The -32022 error does not list the supported versions",
	Checks: "The error has data.supported, which holds the version that the server is known to speak, and data.requested, which repeats the one asked for.",
	Why:    "The client has nothing to retry with.",
	Fix:    `Send data such as {"supported": ["2026-07-28"], "requested": "2999-01-01"}.`,
	Needs:  "a -32022 error",
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if x.Reply.HasCode(jsonrpc.UnsupportedVersion) && x.Sound() && metaVersion(x) == protocol.FutureVersion {
				data := x.Reply.Get("error", "data")
				p.Expect(slices.Contains(jsonvalue.Array(data, "supported"), any(p.Trace.Revision)) && jsonvalue.String(data, "requested") == protocol.FutureVersion,
					x, "incomplete", "The data of the -32022 error does not name both the supported versions and the requested one.").Everywhere()
			}
		}
	},
}

var extensionIDFormat = &rule.Rule{
	ID: "versioning.extension-id-format", Level: rule.Must, Severity: rule.Medium, Cite: "basic/versioning#extension-negotiation", Revisions: check.Modern,
	Title:  "An extension's identifier is ill-formed",
	Checks: "Each key of capabilities.extensions is a valid _meta key with a prefix.",
	Why:    "Without a vendor's prefix, two extensions can claim one name.",
	Fix:    `Name the extension like "com.example/feature".`,
	Needs:  "a declared extension",
	Check: func(p *rule.Pass) {
		for x := range check.Replied(p, "server/discover") {
			extensions := jsonvalue.Object(x.Result(), "capabilities", "extensions")
			for _, id := range jsonvalue.Keys(extensions) {
				p.Expect(strings.Contains(id, "/") && check.MetaKeyPattern().MatchString(id), x, "ill-formed",
					"The extension %.60q is not named by a prefix, a slash and a name.", id).Showing(jsonvalue.Text(extensions))
			}
		}
	},
}

var extensionFallback = &rule.Rule{
	ID: "versioning.extension-fallback", Level: rule.Must, Severity: rule.Medium, Cite: "basic/versioning#extension-negotiation", Revisions: check.Modern,
	Title:  "A client without an extension gets that extension's result",
	Checks: "A request that declares no extension gets a core result or an error. Tasks are left to their own rules.",
	Why:    "The client cannot read the result, though the work may have been done.",
	Fix:    "Look for the extension in each request's capabilities; without it, behave as the core protocol does, or refuse.",
	Needs:  "a server with an extension other than tasks",
	Check: func(p *rule.Pass) {
		if !check.ForeignExtensions(p.Trace.Server.Capabilities) {
			return
		}
		for x := range p.Sent() {
			if x.Result() != nil && x.Sound() && !requestDeclares(x, "extensions") {
				check.AcrossTools(p.Expect(protocol.KindOf(p.Trace.Revision, x) != protocol.Extension, x, "extension result",
					"The result of %s has the resultType %.40q, though the request declared no extension.", check.Describe(x), x.Reply.Text("result", "resultType")))
			}
		}
	},
}

var initializeErrorNamesVersions = &rule.Rule{
	ID: "versioning.initialize-error-names-versions", Level: rule.Should, Severity: rule.Low, Revisions: check.Modern,
	Cite:   "basic/versioning#backward-compatibility-with-initialization-based-versions",
	Title:  "The error for initialize does not name the server's versions",
	Checks: "A server without a handshake mentions a version that it supports in the error that it gives to initialize.",
	Why:    "That error is all that the user of an older client gets to see.",
	Fix:    "Name the supported versions in the error's message or data.",
	Needs:  "a server that refuses initialize",
	Probe: func(s *rule.Session) {
		if !probe.InFirstRevision(s) {
			s.Skip("the server has a handshake too")
			return
		}
		offerVersion(s, protocol.Nov2025)
	},
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(versionOffer) {
			if (x.Reply.IsError() || x.Status() == 400) && !check.TurnedAway(x) {
				p.Expect(strings.Contains(check.ErrorText(x), p.Trace.Revision), x, "unnamed", "The error for initialize does not mention %s.", p.Trace.Revision)
			}
		}
	},
}
