package oauth

import (
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestDiscoveryAsksInTheOrderOfAClient(t *testing.T) {
	var asked []string
	d := Discover(func(address string) *scenario.HTTPExchange {
		if asked = append(asked, address); address == "https://mcp.test"+ResourcePath {
			return &scenario.HTTPExchange{Status: 200, Body: []byte(`{"resource": "https://bank.test", "authorization_servers": ["https://id.test/tenant"]}`)}
		}
		return &scenario.HTTPExchange{Status: 404}
	}, "https://MCP.test:443/v1/mcp/?tenant=a&api_key=hidden", nil)
	want := []string{"https://mcp.test" + ResourcePath + "/v1/mcp/?tenant=a",
		"https://mcp.test" + ResourcePath + "/v1/mcp", "https://mcp.test" + ResourcePath,
		"https://id.test" + ProviderPath + "/tenant", "https://id.test" + OpenIDPath + "/tenant", "https://id.test/tenant" + OpenIDPath}
	if !slices.Equal(asked, want) || !d.Provider.Missing() {
		t.Errorf("asked %q", asked)
	}
	if got := d.ResourceID(); got != "https://mcp.test/v1/mcp/?tenant=a" {
		t.Errorf("the server got a token for %s", got)
	}
}

func TestAnUnclearAnswerIsNotAMissingDocument(t *testing.T) {
	for _, response := range []*scenario.HTTPExchange{nil, {Status: 302}, {Status: 429}, {Status: 503}} {
		if Find(func(string) *scenario.HTTPExchange { return response }, "https://a.test").Missing() {
			t.Errorf("%v counts as missing", response)
		}
	}
}

func TestCovers(t *testing.T) {
	for resource, want := range map[string]bool{"https://a.test/mcp": true, "https://A.test:443/mcp/": true, "https://a.test": true,
		"https://a.test/m": false, "http://a.test/mcp": false, "https://a.test.evil.test/mcp": false, "urn:a": false} {
		if Covers(resource, "https://a.test/mcp") != want {
			t.Errorf("Covers(%s) is not %t", resource, want)
		}
	}
}
