package tools

import (
	"cmp"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// appsExtension is MCP Apps, in which a tool names a resource that a host shows beside its results.
const appsExtension = "io.modelcontextprotocol/ui"

const readOfView = "read-of-a-tool's-view"

func viewURI(tool scenario.Object) string {
	return cmp.Or(jsonvalue.String(tool, "_meta", "ui", "resourceUri"), jsonvalue.String(tool, "_meta", "ui/resourceUri"))
}

func viewURIs(server *scenario.Server) (uris []string) {
	for _, tool := range server.Tools {
		uri := viewURI(tool)
		if uri != "" && !slices.Contains(uris, uri) && len(uris) < probe.MaxProbedTools {
			uris = append(uris, uri)
		}
	}
	return uris
}

// probeViews reads as a host that shows views, since a server may keep them from others. A view need not be listed.
func probeViews(s *rule.Session) {
	uris := viewURIs(s.Server())
	if uris == nil || !probe.InFirstRevision(s) {
		return
	}
	shows := scenario.Object{"mimeTypes": []any{"text/html;profile=mcp-app"}}
	s.Declare(probe.WithMember(protocol.DefaultCapabilities(s.Revision()), shows, "extensions", appsExtension))
	s.Fence()
	for _, uri := range uris {
		s.Complete("resources/read", scenario.Object{"uri": uri}, rule.Label(readOfView))
	}
}

var viewExists = &rule.Rule{
	ID: "tools.ui-resource-exists", Level: rule.Practice, Severity: rule.Medium, Cite: "https://modelcontextprotocol.io/extensions/apps/build",
	Title:  "A tool's view cannot be read",
	Checks: "The resource that a tool names in _meta.ui.resourceUri can be read, and has contents.",
	Why:    "A host that supports MCP Apps shows an error or an empty frame in place of the tool's view.",
	Fix:    "Register a resource under exactly that URI, and ship the file that it serves.",
	Needs:  "a tool with _meta.ui.resourceUri",
	Probe:  probeViews,
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, readOfView) {
			uri, tools := x.Sent.Text("params", "uri"), p.Trace.Server.Tools
			at := slices.IndexFunc(tools, func(tool scenario.Object) bool { return viewURI(tool) == uri })
			undecided := protocol.KindOf(p.Trace.Revision, x) != protocol.Complete || signs.ServiceDown(check.ErrorText(x))
			if at < 0 || undecided {
				continue
			}
			name, readable := toolinfo.Name(tools[at]), len(jsonvalue.Array(x.Result(), "contents")) > 0
			p.Expect(readable, x, "unreadable", "%s names the view %.80q, which cannot be read.", name, uri).InTool(name)
		}
	},
}
