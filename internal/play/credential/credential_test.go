package credential

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
)

func newWeb() oauth.Web { return oauth.Web{Timeout: time.Minute, Secrets: &secret.Set{}} }

func loadText(t *testing.T, text string, web oauth.Web) (*Set, error) {
	path := filepath.Join(t.TempDir(), "auth.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Options{File: path}, "", web)
}

func TestMCPFuzzersAuthFilesLoad(t *testing.T) {
	dir := shareddata.Path(t, "interop/samples/mcp-fuzzer")
	paths, _ := filepath.Glob(filepath.Join(dir, "auth_config*.json"))
	if len(paths) < 3 {
		t.Fatalf("found only %q", paths)
	}
	for _, path := range append(paths, filepath.Join(dir, "mcp-fuzzer.yml")) {
		set, err := Load(Options{File: path}, "", newWeb())
		if err != nil || len(set.byTool) == 0 {
			t.Fatalf("%s maps no tool: %v", path, err)
		}
		for tool := range set.byTool {
			if len(set.Header(nil, tool)) == 0 {
				t.Errorf("%s gives %s no header", path, tool)
			}
		}
	}
}

func TestEachProviderGivesItsHeaderAndHidesItsSecret(t *testing.T) {
	t.Setenv("THE_TOKEN", "s3cret-value")
	for provider, want := range map[string]http.Header{
		`"type": "api_key", "api_key": "s3cret-value"`:                                       {"Authorization": {"Bearer s3cret-value"}},
		`"type": "api_key", "api_key": "s3cret-value", "header_name": "x-key", "prefix": ""`: {"X-Key": {"s3cret-value"}},
		`"type": "basic", "username": "ann", "password": "s3cret-value"`:                     {"Authorization": {"Basic YW5uOnMzY3JldC12YWx1ZQ=="}},
		`"type": "oauth", "token": "${THE_TOKEN}", "token_type": "Token"`:                    {"Authorization": {"Token s3cret-value"}},
		`"type": "custom", "headers": {"X-Plain": "s3cret-value"}`:                           {"X-Plain": {"s3cret-value"}},
	} {
		web := newWeb()
		set, err := loadText(t, `{"providers": {"only": {`+provider+`}}}`, web)
		if err != nil {
			t.Fatal(err)
		}
		if got := set.Header(nil, ""); !reflect.DeepEqual(got, want) || !web.Secrets.Within("s3cret-value") {
			t.Errorf("%s gave %v", provider, got)
		}
	}
}

func TestEverySpellingOfTheMappingChoosesByTool(t *testing.T) {
	for _, spelling := range []string{"tool_mapping", "tool_mappings", "mappings"} {
		set, err := loadText(t, `{"default_provider": "a", "providers": {"a": {"type": "oauth", "token": "A"}, "b": {"type": "oauth", "token": "B"}},
			"`+spelling+`": {"restart": "b"}}`, newWeb())
		if err != nil {
			t.Fatal(err)
		}
		if got := set.Header(nil, "restart").Get("Authorization") + set.Header(nil, "other").Get("Authorization"); got != "Bearer BBearer A" {
			t.Errorf("%s gave %s", spelling, got)
		}
	}
}

func TestBadAuthFilesNameEveryCause(t *testing.T) {
	_, err := loadText(t, `{"providers": {"a": {"type": "oauth", "token": "${NOT_SET}"}, "b": {"type": "magic"},
		"c": {"type": "custom", "headers": {"X": "a\nb"}}}, "mappings": {"restart": "d"}}`, newWeb())
	for _, want := range []string{"NOT_SET is not set", `unknown type "magic"`, "HTTP forbids", `"d", which is not defined`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in: %v", want, err)
		}
	}
}

func TestCredentialsFromTheEnvironment(t *testing.T) {
	t.Setenv("MCP_API_KEY", "key")
	t.Setenv("MCP_CUSTOM_HEADERS", `{"X-Ops": "ops"}`)
	t.Setenv("MCP_TOOL_AUTH_MAPPING", `{"restart": "custom"}`)
	set, err := Load(Options{FromEnv: true}, "", newWeb())
	if err != nil {
		t.Fatal(err)
	}
	if set.Header(nil, "").Get("Authorization") != "Bearer key" || !reflect.DeepEqual(set.Header(nil, "restart"), http.Header{"X-Ops": {"ops"}}) {
		t.Errorf("got %v and %v", set.Header(nil, ""), set.Header(nil, "restart"))
	}
}

func TestTokensAreFetchedOnceAndRenewedWhenDue(t *testing.T) {
	t.Setenv("SECRET", oauthlab.ServiceSecret)
	provider, err := oauthlab.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(provider)
	defer server.Close()
	logins := 0
	browse := func(address string) {
		logins++
		visit(server, address)
	}
	for _, login := range []Login{{}, {Grant: "client_credentials", ClientID: oauthlab.ServiceID, ClientSecretEnv: "SECRET"}} {
		web := newWeb()
		login.Enabled, login.Browse = true, browse
		set, err := Load(Options{Login: login}, server.URL+"/mcp", web)
		if err != nil {
			t.Fatal(err)
		}
		current := func() string {
			if err := set.Renew(t.Context()); err != nil {
				t.Fatal(err)
			}
			header := set.Header(nil, "")
			if response, err := web.Do(t.Context(), http.MethodDelete, server.URL+"/mcp", header.Clone(), ""); err != nil || response.Status == http.StatusUnauthorized {
				t.Fatalf("the token does not work: %v", err)
			}
			return header.Get("Authorization")
		}
		for range 2 { // the second time needs the rotated refresh token
			before := current()
			if current() != before || !web.Secrets.Within(before) {
				t.Error("a current token was replaced, or is no secret")
			}
			if set.usual.token.due = time.Now().Add(-time.Second); current() == before {
				t.Error("a token that was due was kept")
			}
		}
	}
	if logins != 1 {
		t.Errorf("the user logged in %d times", logins)
	}
}

func TestAClientSecretNeverTravelsInClearText(t *testing.T) {
	web := newWeb()
	web.Network = guard.Network{AllowNonLoopback: true, Dialer: func(context.Context, string, string) (net.Conn, error) {
		t.Error("it dialled")
		return nil, errors.New("no network")
	}}
	set, err := loadText(t, `{"providers": {"a": {"type": "oauth_client_credentials", "token_url": "http://id.example.test/token",
		"client_id": "c", "client_secret": "s"}}}`, web)
	if err != nil {
		t.Fatal(err)
	}
	if err := set.Renew(t.Context()); !errors.As(err, new(*guard.Refusal)) {
		t.Errorf("got %v", err)
	}
}

func TestAForgottenLoginIsNotAskedForAgain(t *testing.T) {
	var running atomic.Pointer[oauthlab.Lab]
	restart := func() {
		fresh, _ := oauthlab.New(nil) // only a flaw's name can be wrong
		running.Store(fresh)
	}
	restart()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { running.Load().ServeHTTP(w, r) }))
	defer server.Close()
	set, err := Load(Options{Login: Login{Enabled: true, Browse: func(address string) { visit(server, address) }}}, server.URL+"/mcp", newWeb())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []error{nil, nil, errForgotten} {
		if want != nil {
			restart()
		}
		set.Recheck(t.Context(), server.URL+"/mcp")
		if err := set.Renew(t.Context()); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
}

// visit is the browser of a user who agrees at once.
func visit(server *httptest.Server, address string) {
	if response, err := server.Client().Get(address); err == nil {
		_ = response.Body.Close()
	}
}
