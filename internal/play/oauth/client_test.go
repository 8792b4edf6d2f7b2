package oauth

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestAClientRegistersItsScopeWhereTheProviderTakesOne(t *testing.T) {
	for _, takesScope := range []bool{true, false} {
		provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), `"scope":"notes:read"`) != takesScope {
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = io.WriteString(w, `{"client_id": "made"}`)
		}))
		c := Client{Web: Web{Timeout: time.Minute}, Scope: "notes:read"}
		c.Provider.Value = scenario.Object{"registration_endpoint": provider.URL}
		if _, err := c.Register(t.Context()); err != nil || c.ID != "made" {
			t.Errorf("takesScope %t: got the id %q, and %v", takesScope, c.ID, err)
		}
		provider.Close()
	}
}
