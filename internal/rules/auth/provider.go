package auth

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
)

var providerRules = []*rule.Rule{
	asMetadataAdvised, asMetadataAtRoot, asDefaultEndpoints, asMetadataRFC8414, asMetadataEither, asMetadataFields,
	asIssuerMatches, asHTTPS, asListsPKCE, asDynamicRegistration, asClientIDDocuments, asIssInResponse,
}

const (
	needsProvider   = "an authorization server's metadata; one on another host is asked only with --allow-non-loopback"
	needsOlderLogin = "a server that is its own authorization server, and publishes no resource metadata"
	providerFix     = "Serve the provider's metadata at " + oauth.ProviderPath + " on the issuer's origin, " +
		"followed by the issuer's path."
)

// ofOlderScheme makes a Check of 2025-03-26's scheme, in which the server's origin is the provider.
// A server with resource metadata has moved on, whichever revisions its SDK agrees to.
func ofOlderScheme(check func(*rule.Pass, *gate)) func(*rule.Pass) {
	return ofGate(func(p *rule.Pass, g *gate) {
		answered := !g.Provider.Unknown && !g.underPath.Unknown
		if g.Resource.Missing() && g.Challenge.Param("resource_metadata") == "" && answered {
			check(p, g)
		}
	})
}

// providerRule is a rule about the content of the provider's metadata.
func providerRule(r rule.Rule, check func(p *rule.Pass, g *gate, d oauth.Document)) *rule.Rule {
	r.Needs, r.Check = needsProvider, ofGate(func(p *rule.Pass, g *gate) {
		// A JSON object that some catch-all route served is not the provider's word.
		if d := g.Provider; d.Text("issuer")+d.Text("token_endpoint")+d.Text("authorization_endpoint") != "" {
			check(p, g, d)
		}
	})
	return authRule(r)
}

// namesProvider says whether the resource metadata names an issuer, and that gave clear answers.
func (g *gate) namesProvider() bool {
	return g.Resource.List("authorization_servers") != nil && oauth.Origin(g.Issuer) != "" && !g.Provider.Unknown
}

func isOpenID(d oauth.Document) bool {
	return d.Value != nil && strings.Contains(d.URL, oauth.OpenIDPath)
}

// issuesCodes says whether people log in at a provider; RFC 8414 makes that the default.
func issuesCodes(d oauth.Document) bool {
	grants := d.List("grant_types_supported")
	return grants == nil || slices.Contains(grants, "authorization_code")
}

var asMetadataAdvised = authRule(rule.Rule{
	ID: "auth.as-metadata-advised", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization#server-metadata-discovery",
	Revisions: protocol.Only(protocol.Mar2025),
	Title:     "The server publishes no authorization server metadata",
	Checks:    "The server's origin has RFC 8414 metadata.",
	Why:       "Clients have to guess the endpoints, and what they support.",
	Fix:       providerFix, Needs: needsOlderLogin,
	Check: ofOlderScheme(func(p *rule.Pass, g *gate) {
		if g.underPath.Text("issuer") == "" {
			expectOfDocument(p, g.Provider.Value != nil, g.Provider, "absent",
				"There is no metadata at the well-known path.")
		}
	}),
})

var asMetadataAtRoot = authRule(rule.Rule{
	ID: "auth.as-metadata-at-root", Level: rule.Must, Severity: rule.Medium,
	Cite:      "basic/authorization#authorization-base-url",
	Revisions: protocol.Only(protocol.Mar2025),
	Title:     "The authorization server metadata is under the endpoint's path",
	Checks:    "The metadata is at the root of the server's origin.",
	Why:       "Clients drop the endpoint's path before they look, and so find nothing.",
	Fix:       "Mount the well-known route on the application's root, not on the MCP router.", Needs: needsOlderLogin,
	Check: ofOlderScheme(func(p *rule.Pass, g *gate) {
		if g.Provider.Value != nil || g.underPath.Text("issuer") != "" {
			expectOfDocument(p, g.Provider.Value != nil, g.underPath, "misplaced",
				"The metadata is served below the endpoint, and not at the root.")
		}
	}),
})

var asDefaultEndpoints = authRule(rule.Rule{
	ID: "auth.as-default-endpoints", Level: rule.Must, Severity: rule.Medium,
	Cite:      "basic/authorization#fallbacks-for-servers-without-metadata-discovery",
	Revisions: protocol.Only(protocol.Mar2025),
	Title:     "There is neither metadata nor a default endpoint",
	Checks:    "Without metadata, /authorize and /token exist. Any answer to an empty request but 404 will do.",
	Why:       "A client has nowhere to log in.",
	Fix:       providerFix, Needs: "a server that asks for an OAuth token and publishes no metadata",
	Check: ofOlderScheme(func(p *rule.Pass, g *gate) {
		if g.authorize != nil && g.token != nil && g.underPath.Text("issuer") == "" {
			missing := oauth.Document{URL: "/authorize", Response: g.authorize}
			if g.token.Status == http.StatusNotFound {
				missing = oauth.Document{URL: "/token", Response: g.token}
			}
			expectOfDocument(p, missing.Response.Status != http.StatusNotFound, missing, "absent",
				"A default endpoint does not exist, and no metadata names another.")
		}
	}),
})

var asMetadataRFC8414 = authRule(rule.Rule{
	ID: "auth.as-metadata-rfc8414", Level: rule.Must, Severity: rule.Medium, Cite: "basic/authorization#overview",
	Revisions: protocol.Only(protocol.Jun2025),
	Title:     "The authorization server has no RFC 8414 metadata",
	Checks: "The issuer publishes RFC 8414 metadata. On a server that also agrees to 2025-11-25, OpenID Connect " +
		"discovery in its place is information.",
	Why: "Clients of this revision need not look for any other document.",
	Fix: providerFix, Needs: needsProvider,
	Check: ofGate(func(p *rule.Pass, g *gate) {
		switch d := g.Provider; {
		case !g.namesProvider():
		case isOpenID(d):
			excusedLater(p.Trace,
				expectOfDocument(p, false, d, "only OpenID", "The issuer publishes only an OpenID Connect document."))
		case d.Value != nil || !speaksLater(p.Trace):
			expectOfDocument(p, d.Value != nil, d, "absent", "The issuer publishes no metadata.")
		}
	}),
})

var asMetadataEither = authRule(rule.Rule{
	ID: "auth.as-metadata-either", Level: rule.Must, Severity: rule.Medium, Cite: "basic/authorization#overview",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "The authorization server has no metadata",
	Checks: "The issuer publishes RFC 8414 metadata or an OpenID Connect document. The first issuer named is " +
		"asked, in the order that clients use.",
	Why: "A client cannot find the endpoints at which to log in.",
	Fix: "Check the issuer's URL in authorization_servers. " + providerFix, Needs: needsProvider,
	Check: ofGate(func(p *rule.Pass, g *gate) {
		if g.namesProvider() {
			expectOfDocument(p, g.Provider.Value != nil, g.Provider, "absent",
				"No well-known path of the issuer has metadata.")
		}
	}),
})

var asMetadataFields = providerRule(rule.Rule{
	ID: "auth.as-metadata-fields", Level: rule.Must, Severity: rule.Medium, Cite: "basic/authorization#overview",
	Title: "The authorization server's metadata is incomplete",
	Checks: "The provider's metadata has the members that its grants need. They are issuer, " +
		"response_types_supported, token_endpoint and, for codes, authorization_endpoint.",
	Why: "Clients validate the document, and stop at a missing member.",
	Fix: "Add the members that are named.",
}, func(p *rule.Pass, _ *gate, d oauth.Document) {
	lacking := slices.DeleteFunc([]string{"issuer", "token_endpoint", "authorization_endpoint"},
		func(name string) bool {
			return d.Text(name) != "" || name == "authorization_endpoint" && !issuesCodes(d)
		})
	if _, isArray := d.Value["response_types_supported"].([]any); !isArray {
		lacking = append(lacking, "response_types_supported")
	}
	expectOfDocument(p, len(lacking) == 0, d, "incomplete", "The metadata lacks "+strings.Join(lacking, " and ")+".")
})

var asIssuerMatches = providerRule(rule.Rule{
	ID: "auth.as-issuer-matches", Level: rule.Must, Severity: rule.Medium,
	Cite:   "basic/authorization/authorization-server-discovery#authorization-server-metadata-discovery",
	Title:  "The authorization server's metadata names another issuer",
	Checks: "The provider's issuer is the one that the server names. A difference in the trailing slash is low.",
	Why:    "A client must discard such metadata, which is how it notices an impostor.",
	Fix:    "Copy the issuer from the provider's metadata into authorization_servers, letter for letter.",
}, func(p *rule.Pass, g *gate, d oauth.Document) {
	namesNoIssuer := g.Resource.Value == nil && p.Trace.Revision != protocol.Mar2025
	if d.Text("issuer") == "" || g.Resource.Unknown || namesNoIssuer {
		return
	}
	same := d.Text("issuer") == g.Issuer || !g.namesProvider() && g.IssuerMatches()
	f := expectOfDocument(p, same, d, "other issuer",
		"The metadata was looked up for "+g.Issuer+", and has another issuer.", "issuer")
	if g.IssuerMatches() {
		f.At(rule.Low).Titled("The issuer is spelt with and without a trailing slash")
	}
})

var asHTTPS = providerRule(rule.Rule{
	ID: "auth.as-https", Level: rule.Must, Severity: rule.Medium,
	Cite:   "basic/authorization/security-considerations#communication-security",
	Title:  "An endpoint of the authorization server lacks TLS",
	Checks: "The provider's endpoints use HTTPS. Those on loopback need not.",
	Why:    "Codes, tokens and secrets cross the network in clear text.",
	Fix:    "Publish https:// URLs. Behind a proxy, tell the provider its public address.",
}, func(p *rule.Pass, _ *gate, d oauth.Document) {
	bare := slices.DeleteFunc(slices.Sorted(maps.Keys(d.Value)), func(name string) bool {
		isEndpoint := strings.HasSuffix(name, "_endpoint") || name == "issuer" || name == "jwks_uri"
		return !isEndpoint || !strings.HasPrefix(oauth.Origin(d.Text(name)), "http:") || onLoopback(d.Text(name))
	})
	expectOfDocument(p, len(bare) == 0, d, "clear text", "The metadata has an http:// address beyond loopback.",
		bare...)
})

var asListsPKCE = providerRule(rule.Rule{
	ID: "auth.as-oidc-lists-pkce", Level: rule.Must, Severity: rule.Medium,
	Cite:      "basic/authorization/security-considerations#authorization-code-protection",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "The authorization server does not advertise S256 PKCE",
	Checks: "The provider lists S256 in code_challenge_methods_supported. An OpenID Connect document without " +
		"that member is medium, and any other lack is low.",
	Why: "A client must refuse to log in at a provider that does not advertise PKCE.",
	Fix: `Publish "code_challenge_methods_supported": ["S256"].`,
}, func(p *rule.Pass, _ *gate, d oauth.Document) {
	const member = "code_challenge_methods_supported"
	if methods := d.List(member); issuesCodes(d) {
		f := expectOfDocument(p, slices.Contains(methods, "S256"), d, "no S256", "The metadata does not list S256.",
			member)
		if methods != nil || !isOpenID(d) {
			f.At(rule.Low)
		}
	}
})

// advertises makes the check that a provider at which people log in sets a member to true.
func advertises(member string) func(*rule.Pass, *gate, oauth.Document) {
	return func(p *rule.Pass, _ *gate, d oauth.Document) {
		if issuesCodes(d) {
			expectOfDocument(p, jsonvalue.True(d.Value, member), d, "not advertised",
				"The metadata does not set "+member+" to true.", member)
		}
	}
}

var asDynamicRegistration = providerRule(rule.Rule{
	ID: "auth.as-dynamic-registration", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization#dynamic-client-registration",
	Revisions: protocol.Between(protocol.Mar2025, protocol.Jun2025),
	Title:     "The authorization server offers no dynamic registration",
	Checks: "The provider has a registration_endpoint. Nothing is registered. On a server that also agrees to " +
		"2025-11-25, its lack is information.",
	Why: "Each client has to be registered by hand before it can log in.",
	Fix: "Switch on RFC 7591 registration at the provider.",
}, func(p *rule.Pass, _ *gate, d oauth.Document) {
	excusedLater(p.Trace, expectOfDocument(p, d.Text("registration_endpoint") != "", d, "not advertised",
		"The metadata has no registration_endpoint."))
})

var asClientIDDocuments = providerRule(rule.Rule{
	ID: "auth.as-client-id-documents", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization/client-registration#client-id-metadata-documents",
	Revisions: protocol.Since(protocol.Nov2025),
	Title:     "The authorization server takes no client ID metadata documents",
	Checks:    "The provider advertises client ID metadata documents.",
	Why:       "A client that the provider has never met has to register first, if it can.",
	Fix:       "Switch them on at the provider, which then sets client_id_metadata_document_supported.",
}, advertises("client_id_metadata_document_supported"))

var asIssInResponse = providerRule(rule.Rule{
	ID: "auth.as-iss-in-response", Level: rule.Should, Severity: rule.Low,
	Cite:      "basic/authorization#authorization-response-validation",
	Revisions: check.Modern,
	Title:     "The authorization server does not name itself in its responses",
	Checks:    "The provider advertises the iss parameter of RFC 9207.",
	Why:       "A client of several providers cannot tell which one a code came from.",
	Fix:       "Send iss with each authorization response, and set authorization_response_iss_parameter_supported.",
}, advertises("authorization_response_iss_parameter_supported"))
