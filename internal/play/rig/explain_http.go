package rig

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// usualPaths are where SDKs put their endpoints.
var usualPaths = []string{"/mcp", "/sse", "/", "/api/mcp"}

func portOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Port()
}

// httpCauses asks the server's own origin, without credentials, what the failed request could not tell.
func (r *Rig) httpCauses(p *player.Player) []string {
	if oauth.Origin(r.Target.URL) == "" {
		return nil
	}
	var first *scenario.HTTPExchange
	if trace := p.Trace(); trace != nil && len(trace.Exchanges) > 0 {
		first = trace.Exchanges[0].HTTP
	}
	switch {
	case first == nil && r.Transport.Name == transport.SSE:
		return r.otherEndpoint(p)
	case first == nil || first.Status == 0:
		return nil
	case first.Status == http.StatusUnauthorized || first.Status == http.StatusForbidden:
		return r.loginCauses(p, oauth.Bearer(first.Header))
	case first.Status == http.StatusUpgradeRequired:
		return []string{"The server wants a WebSocket. Write the URL with ws:// or wss://."}
	case first.Status == http.StatusNotFound, first.Status == http.StatusMethodNotAllowed,
		first.MediaType() == "text/html":
		return r.otherEndpoint(p)
	}
	return nil
}

func (r *Rig) otherEndpoint(p *player.Player) []string {
	own := strings.TrimSuffix(oauth.Path(r.Target.URL), "/")
	for _, path := range slices.Concat([]string{own, own + "/", own + "/mcp"}, usualPaths) {
		address := oauth.Origin(r.Target.URL) + path
		speaks := r.transportAt(p, address)
		switch {
		case speaks == "":
		case path != own && (r.Target.Transport == "" || speaks == r.Transport.Name):
			return []string{"There is an MCP endpoint at " + address + ". Pass that as --url."}
		case speaks != r.Transport.Name:
			return []string{fmt.Sprintf("%s speaks %s, not %s. Pass --url %[1]s --transport %[2]s, or in a client's file "+
				"change the type.", address, speaks, r.Transport.Name)}
		}
	}
	return nil
}

// transportAt names the transport that answers at an address, or gives "".
func (r *Rig) transportAt(p *player.Player, address string) string {
	header := http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}}
	initialize := jsonrpc.NewRequest(1, "initialize", protocol.InitializeParams(protocol.Nov2025, scenario.Object{}))
	x, err := r.Web().Do(p.Context(), http.MethodPost, address, header, jsonvalue.Text(initialize))
	if err != nil {
		return ""
	}
	streams := func(x *scenario.HTTPExchange) bool { return x.MediaType() == "text/event-stream" }
	answers := streams(x) || strings.Contains(string(x.Body), `"jsonrpc"`)
	if x.Status == http.StatusOK && answers || oauth.Bearer(x.Header) != nil {
		return transport.Streamable
	}
	x, err = r.Web().Do(p.Context(), http.MethodGet, address, http.Header{"Accept": {"text/event-stream"}}, "")
	if err == nil && streams(x) {
		return transport.SSE
	}
	return ""
}

func (r *Rig) loginCauses(p *player.Player, challenge *oauth.Challenge) (causes []string) {
	if reason := strings.TrimSpace(challenge.Param("error") + " " + challenge.Param("error_description")); reason != "" {
		causes = append(causes, fmt.Sprintf("Its reason: %.200s", reason))
	}
	metadata := oauth.FindResource(func(address string) *scenario.HTTPExchange {
		if oauth.Origin(address) != oauth.Origin(r.Target.URL) {
			return nil
		}
		x, _ := r.Web().Do(p.Context(), http.MethodGet, address, nil, "")
		return x
	}, r.Target.URL, challenge)
	list := func(key string) string {
		var items []string
		for _, item := range jsonvalue.Array(metadata.Value, key) {
			items = append(items, jsonvalue.String(item))
		}
		return jsonvalue.Clip(strings.Join(items, " "), 300)
	}
	switch named := challenge.Param("resource_metadata"); {
	case metadata.Value != nil:
		causes = append(causes, fmt.Sprintf("Its metadata at %s names the authorization server %q; --oauth logs in there.",
			metadata.URL, list("authorization_servers")))
	case named != "":
		causes = append(causes, fmt.Sprintf("It names its metadata at %.300s, which was not read.", named))
	default:
		causes = append(causes, "It publishes no protected resource metadata, so it probably takes a fixed token or key.")
	}
	if scopes := challenge.Param("scope"); scopes != "" {
		causes = append(causes, fmt.Sprintf("It asks for the scopes: %.300s", scopes))
	} else if scopes := list("scopes_supported"); scopes != "" {
		causes = append(causes, "Its scopes: "+scopes)
	}
	return causes
}
