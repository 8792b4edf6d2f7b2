package command

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// Only the endpoint is worked out, so nothing is dialled.
func TestWrapSendsNoCredentialsInClearText(t *testing.T) {
	const token = "Authorization: Bearer a-planted-token"
	for _, each := range []struct {
		url, header string
		refused     bool
	}{
		{"http://notes.invalid/mcp", token, true},
		{"ws://notes.invalid/mcp", token, true},
		{"http://notes.invalid/mcp?api_key=a-planted-token", "Accept-Language: en", true},
		{"http://notes.invalid/mcp", "Accept-Language: en", false},
		{"https://notes.invalid/mcp", token, false},
		{"http://127.0.0.1/mcp", token, false},
	} {
		a := app{secrets: &secret.Set{}}
		_, _, err := a.wrapEndpoint(&wrapFlags{target: target.Spec{URL: each.url, Headers: []string{each.header}}})
		if (err != nil) != each.refused || err != nil && !strings.Contains(err.Error(), "without TLS") {
			t.Errorf("%+v gave %v", each, err)
		}
	}
}
