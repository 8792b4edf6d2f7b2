package auth

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
)

var resourceRules = []*rule.Rule{
	resourceMetadataServed, metadataDiscoverable, resourceMetadataMatches, resourceMetadataListsServers,
	resourceNoTrailingSlash, noOfflineAccessScope,
}

const (
	citeServerLocation = "basic/authorization/authorization-server-discovery#authorization-server-location"
	needsResourceData  = "protected resource metadata"
	resourceFix        = "Serve JSON with resource and authorization_servers at " + oauth.ResourcePath + " " +
		"followed by the endpoint's path, and ask no token for it."
)

// expectOfDocument is Expect with some members of a document as evidence, or else with the response that came in its
// place.
func expectOfDocument(p *rule.Pass, ok bool, d oauth.Document, cause, message string, members ...string) *rule.Finding {
	evidence := relative(p.Trace, d.URL)
	if d.Response != nil {
		evidence += strings.TrimRight(fmt.Sprintf(": HTTP %d %s", d.Response.Status, d.Response.MediaType()), " ")
	}
	for _, name := range members {
		if value, present := d.Value[name]; present {
			evidence += ", " + name + ": " + jsonvalue.Text(value)
		}
	}
	return p.Expect(ok, nil, cause, "%s", message).Showing(evidence)
}

// ofResource makes a Check of the resource metadata, where there is some.
func ofResource(check func(p *rule.Pass, g *gate, resource string)) func(*rule.Pass) {
	return ofGate(func(p *rule.Pass, g *gate) {
		if resource := g.Resource.Text("resource"); resource != "" {
			check(p, g, resource)
		}
	})
}

func onLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && guard.Loopback(parsed.Hostname())
}

var resourceMetadataServed = authRule(rule.Rule{
	ID: "auth.resource-metadata-served", Level: rule.Must, Severity: rule.Medium, Cite: citeServerLocation,
	Revisions: protocol.Since(protocol.Jun2025),
	Title:     "The resource metadata is not served",
	Checks:    "The resource metadata is served as JSON, and has a resource member. It is fetched without credentials.",
	Why:       "A client cannot learn where to log in.",
	Fix:       resourceFix,
	Needs:     needsResourceData,
	Check: ofGate(func(p *rule.Pass, g *gate) {
		switch d := g.Resource; {
		case d.Value != nil:
			expectOfDocument(p, d.Text("resource") != "", d, "no resource", "The metadata has no resource member.",
				"resource").Titled("The resource metadata names no resource")
			expectOfDocument(p, d.Response.MediaType() == "application/json", d, "media type",
				"The metadata is not labelled application/json.").
				At(rule.Low).Titled("The resource metadata has the wrong media type")
		case d.Unknown:
		case oauth.Origin(g.Challenge.Param("resource_metadata")) != "":
			expectOfDocument(p, false, d, "broken link",
				"The challenge names an address at which no metadata is served.")
		case p.Trace.Revision == protocol.Jun2025 && !speaksLater(p.Trace):
			expectOfDocument(p, false, d, "absent", "There is no protected resource metadata.")
		}
	}),
})

var metadataDiscoverable = authRule(rule.Rule{
	ID: "auth.metadata-discoverable", Level: rule.Must, Severity: rule.Medium,
	Cite:      "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "No resource metadata can be found",
	Checks: "The challenge or a well-known path leads to the resource metadata. If no handshake shows the " +
		"server's revision, and it keeps the scheme of 2025-03-26, that is information.",
	Why: "A client cannot learn where to log in.",
	Fix: resourceFix,
	Check: ofGate(func(p *rule.Pass, g *gate) {
		unclear := g.Resource.Unknown || g.Provider.Unknown
		linked := oauth.Origin(g.Challenge.Param("resource_metadata")) != ""
		if g.Resource.Value == nil && (unclear || linked) {
			return
		}
		f := expectOfDocument(p, g.Resource.Value != nil, g.Resource, "absent",
			"The challenge names no metadata, and neither well-known path has any.")
		if p.Trace.Server.Capabilities == nil && g.Provider.Value != nil {
			f.At(rule.Info).Message += " That is in order only if the server speaks nothing later than 2025-03-26."
		}
	}),
})

var resourceMetadataMatches = authRule(rule.Rule{
	ID: "auth.resource-metadata-matches", Level: rule.Must, Severity: rule.Medium, Cite: citeServerLocation,
	Revisions: protocol.Since(protocol.Jun2025),
	Title:     "The resource metadata is that of another server",
	Checks: "The metadata's resource is the endpoint's URL. A path above it is information, and so is another " +
		"origin for a server that is tested on loopback.",
	Why:   "A client must not use such metadata, or it gets tokens for the wrong audience.",
	Fix:   "Set resource to the URL that clients are given.",
	Needs: needsResourceData,
	Check: ofResource(func(p *rule.Pass, g *gate, resource string) {
		covers := oauth.Covers(resource, g.Endpoint)
		f := expectOfDocument(p, covers && oauth.Path(resource) == oauth.Path(g.Endpoint), g.Resource,
			"other resource", "The resource is not the URL that was tested.", "resource")
		if covers || onLoopback(g.Endpoint) && oauth.Covers(resource, oauth.Origin(resource)+oauth.Path(g.Endpoint)) {
			f.At(rule.Info).Titled("The resource metadata names a variant of the endpoint's URL")
		}
	}),
})

var resourceMetadataListsServers = authRule(rule.Rule{
	ID: "auth.resource-metadata-lists-servers", Level: rule.Must, Severity: rule.Medium, Cite: citeServerLocation,
	Revisions: protocol.Since(protocol.Jun2025),
	Title:     "The resource metadata names no authorization server",
	Checks:    "The metadata names an authorization server.",
	Why:       "A client cannot learn where to log in.",
	Fix:       "List the issuer's URL in authorization_servers.",
	Needs:     needsResourceData,
	Check: ofResource(func(p *rule.Pass, g *gate, _ string) {
		named := slices.ContainsFunc(g.Resource.List("authorization_servers"), func(issuer string) bool {
			return oauth.Origin(issuer) != ""
		})
		expectOfDocument(p, named, g.Resource, "none", "authorization_servers holds no URL.", "authorization_servers")
	}),
})

var resourceNoTrailingSlash = authRule(rule.Rule{
	ID: "auth.resource-no-trailing-slash", Level: rule.Should, Severity: rule.Info,
	Cite:      "basic/authorization#canonical-server-uri",
	Revisions: protocol.Since(protocol.Jun2025),
	Title:     "The resource identifier ends in a slash",
	Checks:    "The resource ends in a slash only if the endpoint does. A bare origin may have one.",
	Why:       "Audiences are compared as text, so the two spellings get each other's tokens refused.",
	Fix:       "Drop the slash from resource.",
	Needs:     needsResourceData,
	Check: ofResource(func(p *rule.Pass, g *gate, resource string) {
		needless := strings.HasSuffix(resource, "/") && oauth.Path(resource) != "" &&
			!strings.HasSuffix(g.Endpoint, "/")
		expectOfDocument(p, !needless, g.Resource, "slash",
			"The resource has a trailing slash that the endpoint lacks.", "resource")
	}),
})

var noOfflineAccessScope = authRule(rule.Rule{
	ID: "auth.no-offline-access-scope", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization#refresh-tokens",
	Revisions: check.Modern,
	Title:     "The server asks for offline_access",
	Checks:    "Neither the challenge nor the resource metadata lists offline_access. The provider's metadata may.",
	Why:       "Whether to hold a refresh token is the client's choice; the server has no use for one.",
	Fix:       "Remove offline_access from the challenge's scope and from scopes_supported.",
	Check: ofGate(func(p *rule.Pass, g *gate) {
		const scope = "offline_access"
		expectOfDocument(p, !slices.Contains(g.Resource.List("scopes_supported"), scope), g.Resource, "listed",
			"The resource metadata lists offline_access.", "scopes_supported")
		expectOfRefusal(p, !slices.Contains(strings.Fields(g.Challenge.Param("scope")), scope), g.refusal, "listed",
			"The challenge asks for offline_access.")
	}),
})
