// Package resources holds the rules on resources and their contents.
package resources

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = []*rule.Rule{
	resourceURISyntax, resourceBlobBase64, annotationsValid, resourceNotFoundLegacy, resourceNotFoundModern, notFoundNoEmptyContents, resourceURIValidated,
	shape.Result("resources.list-result-shape", "resources/list", "schema#listresourcesresult", rule.Medium,
		"an array of resources, each with a uri and a name"),
	shape.Result("resources.templates-result-shape", "resources/templates/list", "schema#listresourcetemplatesresult", rule.Medium,
		"an array of templates, each with a name and an RFC 6570 uriTemplate", protocol.TopicURITemplate),
	shape.Result("resources.read-result-shape", "resources/read", "schema#readresourceresult", rule.Medium,
		"an array of contents, each with a uri and a text or a blob"),
}

var resourceURISyntax = &rule.Rule{
	ID: "resources.uri-rfc3986", Level: rule.Must, Severity: rule.Medium, Cite: "server/resources#custom-uri-schemes", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "A listed resource's URI is no URI",
	Checks: "Each listed URI has a scheme, and only the characters of RFC 3986. The requirement names custom schemes, so in file, https and git it is low.",
	Why:    "Clients that parse URIs reject the list, or send the URI back changed.",
	Fix:    "Give it a scheme, and percent-encode spaces and non-ASCII characters.",
	Needs:  "a listed resource",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("resources/list") {
			for _, resource := range protocol.Resources.Items(x) {
				uri, isText := resource["uri"].(string)
				p.Saw()
				if !isText || protocol.ValidURI(uri) {
					continue
				}
				f := p.Reportf(x, "ill-formed", "The listed %.80q is not a URI.", uri).Showing(jsonvalue.Text(resource))
				if scheme, _, _ := strings.Cut(uri, ":"); slices.Contains([]string{"file", "https", "git"}, scheme) {
					f.At(rule.Low)
				}
			}
		}
	},
}

var resourceBlobBase64 = shape.Rule(&rule.Rule{
	ID: "resources.blob-base64", Level: rule.Must, Severity: rule.Medium, Cite: "server/resources#security-considerations",
	Title:  "A resource's blob is not Base64",
	Checks: "Each blob, in a read or embedded in a tool's result, is Base64 in the standard alphabet.",
	Why:    "Clients reject the result, or decode it to other bytes.",
	Fix:    "Encode the bytes with standard Base64, without a data: prefix.",
	Needs:  "a binary resource",
}, shape.Claim{Topic: "blob"})

var annotationsValid = shape.Rule(&rule.Rule{
	ID: "resources.annotations-valid", Level: rule.Must, Severity: rule.Medium, Cite: "server/resources#annotations",
	Title:  "Annotations have a wrong audience or priority",
	Checks: `On resources, templates and content blocks, audience holds only "user" and "assistant", and priority lies from 0 to 1.`,
	Why:    "Clients that validate annotations reject the whole result.",
	Fix:    "Correct the member that the finding names, or leave it out.",
	Needs:  "annotations on a resource or a content block",
}, shape.Claim{Topic: "annotations"})

const (
	// missingResource has a scheme of its own, so that only a template that starts with a variable can match it.
	missingResource = protocol.Absent + "scheme://host/resource"
	notAURI         = "not-a-uri"
)

func matchesAnyURI(server *scenario.Server) bool {
	return slices.ContainsFunc(server.Templates, func(template scenario.Object) bool {
		return strings.HasPrefix(jsonvalue.String(template, "uriTemplate"), "{")
	})
}

func missingReads(p *rule.Pass) (reads []*scenario.Exchange) {
	for x := range check.Replied(p, "resources/read") {
		if x.Sent.Text("params", "uri") == missingResource && !x.Reply.HasCode(jsonrpc.MethodNotFound) && !matchesAnyURI(p.Trace.Server) {
			reads = append(reads, x)
		}
	}
	return reads
}

func probeMissingResource(s *rule.Session) {
	if !s.Server().Declares("resources") {
		return
	}
	x := s.Request("resources/read", scenario.Object{"uri": missingResource})
	if x.Reply.IsError() {
		s.Request("resources/read", scenario.Object{"uri": protocol.Absent + "uri at all"}, rule.Label(notAURI))
	}
}

var resourceNotFoundLegacy = &rule.Rule{
	ID: "resources.not-found-32002", Level: rule.Should, Severity: rule.Low, Cite: "server/resources#error-handling", Revisions: protocol.Legacy,
	Title:  "A missing resource does not get -32002",
	Checks: "Reading a URI that matches no resource and no template fails with -32002. The -32602 that 2026-07-28 asks for is only information.",
	Why:    "Clients cannot tell a resource that is gone from a server that failed.",
	Fix:    "Answer -32002 in these revisions, and -32602 from 2026-07-28.",
	Needs:  "the resources capability",
	Probe:  probeMissingResource,
	Check: func(p *rule.Pass) {
		for _, x := range missingReads(p) {
			f := check.ExpectCode(p, x, jsonrpc.ResourceNotFound, "A resource that does not exist")
			if x.Reply.HasCode(jsonrpc.InvalidParams) {
				f.At(rule.Info)
			}
		}
	},
}

var resourceNotFoundModern = &rule.Rule{
	ID: "resources.not-found-32602", Level: rule.Must, Severity: rule.Low, Cite: "server/resources#error-handling", Revisions: check.Modern,
	Title:      "A missing resource does not get -32602",
	Checks:     "Reading a URI that matches no resource and no template fails with -32602.",
	Why:        "Clients cannot tell a resource that is gone from a server that failed.",
	Fix:        "Answer -32602; -32002 was retired in 2026-07-28.",
	Needs:      "the resources capability",
	Supersedes: []string{"jsonrpc.retired-codes", "jsonrpc.legacy-code-avoided"},
	Probe:      probeMissingResource,
	Check: func(p *rule.Pass) {
		for _, x := range missingReads(p) {
			check.ExpectCode(p, x, jsonrpc.InvalidParams, "A resource that does not exist")
		}
	},
}

var notFoundNoEmptyContents = &rule.Rule{
	ID: "resources.not-found-no-empty-contents", Level: rule.Must, Severity: rule.Medium, Cite: "server/resources#error-handling", Revisions: check.Modern,
	Title:      "A missing resource reads as empty",
	Checks:     "Reading a URI that does not exist does not give an empty contents array.",
	Why:        "The client cannot tell a missing resource from an empty one, and may cache the answer.",
	Fix:        "Fail with -32602.",
	Needs:      "the resources capability",
	Supersedes: []string{"resources.not-found-32602"},
	Check: func(p *rule.Pass) {
		for _, x := range missingReads(p) {
			p.Expect(!jsonvalue.Equal(x.Result()["contents"], []any{}), x, "empty", "A resource that does not exist gets empty contents, not an error.")
		}
	},
}

var resourceURIValidated = &rule.Rule{
	ID: "resources.uri-validated", Level: rule.Must, Severity: rule.Medium, Cite: "server/resources#security-considerations",
	Title:  "A text that is no URI can be read as a resource",
	Checks: "Reading a text with spaces and no scheme fails, with any error.",
	Why:    "Whatever a client sends reaches the code that opens resources.",
	Fix:    "Parse the URI, and match it against your resources and templates, before using it.",
	Needs:  "a server that refuses unknown resources",
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, notAURI) {
			if x.Reply.HasCode(jsonrpc.MethodNotFound) {
				continue
			}
			p.Expect(x.Result() == nil, x, "accepted", "resources/read returns a result for a text that is no URI.")
		}
	},
}
