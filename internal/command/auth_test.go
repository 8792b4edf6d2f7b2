package command

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func (p *project) serve(handler http.Handler, err error) string {
	if err != nil {
		p.Fatal(err)
	}
	server := httptest.NewServer(handler)
	p.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func (p *project) exportLabTokens() {
	for name, token := range authlab.Tokens {
		p.env = append(p.env, name+"="+token)
	}
}

var notPassed = regexp.MustCompile(`(?m)^(FAIL|ERROR) +(?:MCPRIFT-|SHAKEDOWN-)?(\S+)`)

// failsExactly runs an auth command, and requires these cases to fail and none to end in an error.
func (p *project) failsExactly(ids string, args ...string) ended {
	p.Helper()
	e := p.expect(min(1, len(ids)), args...)
	var got []string
	for _, match := range notPassed.FindAllStringSubmatch(e.stdout, -1) {
		got = append(got, match[2])
	}
	if !slices.Equal(got, strings.Fields(ids)) {
		p.Errorf("%q failed, want %s:\n%s", got, ids, e.stdout)
	}
	return e
}

// evidencePath returns the file that a command says it wrote.
func evidencePath(e ended) string {
	_, path, _ := strings.Cut(e.stderr, "evidence: ")
	return strings.TrimSpace(path)
}

func TestEachAuthLabToggleFailsExactlyItsCases(t *testing.T) {
	p := newProject(t)
	p.holds(p.failsExactly("", "auth", "demo").stdout, "22 passed, 0 failed, 0 errors")
	for flaw, ids := range map[string]string{
		"anonymous-tool":             "AUTH-001 AUTH-003 AUTH-004",
		"expired-credential":         "AUTH-004",
		"cross-user-resource":        "BOUNDARY-002 BOUNDARY-004 SESSION-001",
		"session-identity-crossover": "SESSION-001",
		"prompt-access":              "PROMPT-001 VIS-003 VIS-005",
		"capability-visibility-leak": "VIS-003 VIS-005",
	} {
		p.failsExactly(ids, "auth", "demo", "--vulnerable", flaw)
	}
	if files := p.files(); files != nil {
		t.Errorf("the demo wrote %q", files)
	}
}

func TestOAuthSuiteCreatesNothingUnaskedAndSaysWhatItLacks(t *testing.T) {
	p := newProject(t)
	inner, err := oauthlab.New(nil)
	url := p.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/register" || r.URL.Path == "/authorize" {
			t.Errorf("%s was asked", r.URL.Path)
		}
		inner.ServeHTTP(w, r)
	}), err)
	p.holds(p.expect(2, "auth", "oauth-test", url, "--token-env", "TOKEN").stderr, "TOKEN is not set")
	p.env = []string{"TOKEN=" + oauthlab.TokenPrefix + "valid"}
	p.holds(p.failsExactly("", "auth", "oauth-test", url, "--token-env", "TOKEN").stdout, "PASS   MCPRIFT-OAUTH-007", "SKIP   MCPRIFT-OAUTH-004",
		"--expired-token-env", "--wrong-audience-token-env", "--insufficient-scope-token-env", "--register", "--canary-tool")
}

func TestOnlyTheLabGetsItsFixturesAndNoneRegistersUnasked(t *testing.T) {
	p := newProject(t)
	const valid = "Bearer " + oauthlab.TokenPrefix + "valid"
	for name, pretend := range map[string]func(token string) (status int){
		"the lab": func(string) int { return 0 },
		"a server that checks only a token's shape": func(token string) int {
			return map[bool]int{true: http.StatusOK}[len(token) == len(valid)]
		},
		"a server that is busy at the wrong moment": func(token string) int {
			return map[bool]int{true: http.StatusTooManyRequests}[token != "" && token != valid]
		},
	} {
		inner, err := oauthlab.New(nil)
		url := p.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, _ := httputil.DumpRequest(r, true)
			if r.URL.Path == "/register" || name != "the lab" && (r.URL.Query().Get("response_type") == "code" || strings.Contains(string(request), "tools/call")) {
				t.Errorf("%s got %s", name, request)
			}
			switch status := pretend(r.Header.Get("Authorization")); status {
			case http.StatusOK:
				r.Header.Set("Authorization", valid)
			case http.StatusTooManyRequests:
				w.WriteHeader(status)
				return
			}
			inner.ServeHTTP(w, r)
		}), err)
		if e := p.shakedown("auth", "oauth-test", url); name == "the lab" {
			p.holds(e.stderr+e.stdout, "is the OAuth lab", "PASS   MCPRIFT-PKCE-002", "PASS   MCPRIFT-OAUTH-008", "SKIP   SHAKEDOWN-REGISTRATION")
		} else {
			p.lacks(e.stderr, "is the OAuth lab")
		}
	}
}

func TestScanDoesNotScoreProbesThatALoginTurnedAway(t *testing.T) {
	p := newProject(t)
	scan := []string{"scan", "--min-error-handling", "1", "--allow-tool", "safe_echo", "--url", p.serve(authlab.New(nil))}
	output := p.expect(0, scan...).stdout
	p.holds(output, "skipped", "HTTP 401")
	p.lacks(output, "unexpected", "--allow-tool")
	p.lacks(p.expect(0, append(scan, "--header", "Authorization: Bearer mcprift-lab-alice")...).stdout, "skipped", "HTTP 401")
}

func TestContractRunSendsNothingUntilAllIsInPlace(t *testing.T) {
	p := newProject(t)
	var requests atomic.Int32
	url := p.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }), nil)
	p.expect(0, "auth", "init", "c.json", "--lab", "--url", url)
	p.holds(p.expect(2, "auth", "init", "c.json", "--lab").stderr, "exists already")
	p.holds(p.expect(0, "auth", "validate", "c.json").stdout, "5 actors, 22 cases")
	p.holds(p.expect(2, "auth", "run", "c.json").stderr, "MCPRIFT_AUTH_TOKEN", "MCPRIFT_EXPIRED_TOKEN", "--acknowledge-safe-actions")
	p.exportLabTokens()
	p.holds(p.expect(2, "auth", "run", "c.json").stderr, "safe_echo", "--acknowledge-safe-actions")
	p.holds(p.expect(2, "auth", "run", "c.json", "--acknowledge-safe-actions", "--format", "xml").stderr, "sarif")
	p.holds(p.expect(2, "auth", "run", "c.json", "--acknowledge-safe-actions", "--header", "Authorization: Bearer x").stderr, "every actor")
	if requests.Load() > 0 {
		t.Error("the server was asked")
	}
	p.holds(p.expect(2, "auth", "run", "c.json", "--acknowledge-safe-actions", "--case", "MCPRIFT-AUTH-001", "--timeout", "0.2").stdout, "ERROR")
}

func TestEvidenceIsPrivateAndSARIFPointsAtTheCase(t *testing.T) {
	p := newProject(t)
	p.exportLabTokens()
	url := p.serve(authlab.New([]string{"expired-credential"}))
	p.expect(0, "auth", "init", "c.yaml", "--lab", "--url", url)
	run := p.expect(1, "auth", "run", "c.yaml", "--acknowledge-safe-actions", "--format", "sarif", "--evidence-dir", "kept")
	path := evidencePath(run)
	p.lacks(p.read(path), url, "127.0.0.1", "mcprift-lab-", `: "probe"`, "private notes")
	for name, want := range map[string]os.FileMode{"kept": 0o700, path: 0o600} {
		if info, err := os.Stat(filepath.Join(p.dir, name)); runtime.GOOS != "windows" && (err != nil || info.Mode().Perm() != want) {
			t.Errorf("%s is not private: %v", name, err)
		}
	}
	results := jsonvalue.Array(jsonvalue.Array(jsonvalue.MustParse(run.stdout), "runs")[0], "results")
	place := jsonvalue.Get(jsonvalue.Array(results[0], "locations")[0], "physicalLocation")
	line, _ := jsonvalue.Get(place, "region", "startLine").(json.Number).Int64()
	if len(results) != 1 || jsonvalue.String(place, "artifactLocation", "uri") != "c.yaml" {
		t.Errorf("got %s", run.stdout)
	}
	p.holds(strings.Split(p.read("c.yaml"), "\n")[line-1], "MCPRIFT-AUTH-004")
	if again := p.expect(0, "auth", "report", path, "--format", "sarif"); again.stdout != run.stdout {
		t.Errorf("the stored run reads otherwise:\n%s", again.stdout)
	}
	p.holds(p.expect(2, "auth", "report", "c.yaml").stderr, "c.yaml")
}

func TestDraftedContractCatchesALaterLeak(t *testing.T) {
	p := newProject(t)
	p.exportLabTokens()
	matrix := p.expect(0, "auth", "init", "c.yaml", "--url", p.serve(authlab.New(nil)), "--actor", "alice=MCPRIFT_AUTH_TOKEN").stdout
	p.holds(strings.Join(strings.Fields(matrix), " "), "anonymous alice", "prompt review_prompt hidden visible", "lab://public visible, allowed")
	p.failsExactly("", "auth", "run", "c.yaml")
	leaky := p.serve(authlab.New([]string{"capability-visibility-leak"}))
	path := evidencePath(p.failsExactly("VIS-007 VIS-009", "auth", "run", "c.yaml", "--url", leaky))
	p.holds(p.expect(2, "auth", "replay", leaky, path, "--case", "VIS-007").stderr, "--contract")
	p.failsExactly("VIS-007", "auth", "replay", leaky, path, "--case", "VIS-007", "--contract", "c.yaml")
}

func TestMCPRiftsOtherCommandLines(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	p := newProject(t)
	p.exportLabTokens()
	url, flawed := p.serve(authlab.New(nil)), p.serve(authlab.New([]string{"session-identity-crossover"}))
	p.holds(p.expect(0, "auth", "connect", url).stdout, "streamable-http")
	p.lacks(p.expect(0, "auth", "inspect", url).stdout, "review_prompt")
	p.holds(p.expect(0, "auth", "inspect", url, "--actor", "alice", "--token-env", "MCPRIFT_AUTH_TOKEN", "--json").stdout, `"name": "review_prompt"`)
	compared := p.expect(0, "auth", "compare", url, "--safe-tool", "safe_echo", "--arguments", `{"message": "a"}`).stdout
	p.holds(strings.Join(strings.Fields(compared), " "), "anonymous authentication-denied", "authenticated allowed", "expired authentication-denied")
	p.holds(p.expect(0, "auth", "mutate", url, "invalid-json", "--json").stdout, `"http_status": 400`)
	p.holds(p.failsExactly("", "auth", "test", url).stdout, "9 passed")
	p.holds(p.failsExactly("", "auth", "test", flawed, "--case", "MCPRIFT-AUTH-002").stdout, "1 passed")
	path := evidencePath(p.failsExactly("SESSION-001", "auth", "session-test", flawed))
	p.failsExactly("SESSION-001", "auth", "replay", flawed, path, "--case", "MCPRIFT-SESSION-001")
	p.failsExactly("", "auth", "replay", url, path, "--case", "MCPRIFT-SESSION-001")

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	for code, commands := range map[int][][]string{1: {{"connect"}, {"inspect"}, {"mutate", "empty-batch"}}, 2: {{"test"}, {"oauth-test"}}} {
		for _, words := range commands {
			p.expect(code, slices.Concat([]string{"auth", words[0], server.URL}, words[1:])...)
		}
	}
}

func TestAuthFindingsReplayWithTheCredentialsThatTheyNeed(t *testing.T) {
	p := newProject(t)
	p.env = []string{"MCP_OAUTH_TOKEN=" + oauthlab.TokenPrefix + "valid"}
	fixed := p.serve(oauthlab.New(nil))
	reproducer := func(dir string) string {
		paths, _ := filepath.Glob(filepath.Join(p.dir, dir, "reproducers", "*"))
		if len(paths) != 1 {
			t.Fatalf("got the reproducers %q", paths)
		}
		return paths[0]
	}
	outside := p.expect(3, "conform", "--report-dir", "a", "--url", p.serve(oauthlab.New([]string{"metadata-foreign"})))
	p.holds(outside.stdout+outside.stderr, "auth.resource-metadata-matches", "only its authorization was checked", "--oauth")
	p.expect(1, "replay", reproducer("a"))
	p.expect(0, "replay", reproducer("a"), "--url", fixed)

	p.expect(1, "conform", "--report-dir", "b", "--rule", "auth.*", "--auth-env", "--url", p.serve(oauthlab.New([]string{"session-is-enough"})))
	p.expect(1, "replay", reproducer("b"), "--auth-env")
	p.expect(0, "replay", reproducer("b"), "--auth-env", "--url", fixed)
	p.expect(3, "replay", reproducer("b"))
}

func TestTheManualsContractHoldsOnTheLab(t *testing.T) {
	p := newProject(t)
	page, err := os.ReadFile("../../docs/authorization.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml")
	example, _, _ = strings.Cut(example, "```")
	p.write("c.yaml", example)
	p.exportLabTokens()
	p.lacks(p.failsExactly("", "auth", "run", "c.yaml", "--acknowledge-safe-actions", "--url", p.serve(authlab.New(nil))).stderr, "warning")
}

func TestATokenOutlivesRestartsOfAServerThatForgetsIt(t *testing.T) {
	p := newProject(t)
	free := httptest.NewServer(nil)
	free.Close()
	p.env = []string{"SECRET=" + oauthlab.ServiceSecret}
	e := p.expect(1, "conform", "--spec", "2025-11-25", "--rule", "auth.*", "--url", free.URL+"/mcp", "--oauth", "--oauth-grant", "client_credentials",
		"--oauth-client-id", oauthlab.ServiceID, "--oauth-client-secret-env", "SECRET",
		"--", thisProgram(), "lab", "oauth", "--vulnerable", "session-is-enough", "--port", free.URL[strings.LastIndex(free.URL, ":")+1:])
	p.holds(e.stdout, "A session id stands in for the token")
}

func TestAFailedCaseHasAReproducerAndCanBeBaselined(t *testing.T) {
	p := newProject(t)
	p.exportLabTokens()
	leaky, fixed := p.serve(authlab.New([]string{"session-identity-crossover", "cookie-identity"})), p.serve(authlab.New(nil))
	p.write("c.yaml", strings.Replace(everyFamily, "URL", leaky, 1))
	cases := []string{"auth", "run", "c.yaml", "--case", "session", "--case", "cookies"}
	hints := regexp.MustCompile(`shakedown replay (\S+)`).FindAllStringSubmatch(p.failsExactly("session cookies", cases...).stderr, -1)
	if len(hints) != 2 {
		t.Fatalf("got the reproducers %q", hints)
	}
	for _, hint := range hints {
		p.holds(p.read(hint[1]), `"tokenEnv": "MCPRIFT_AUTH_TOKEN"`)
		p.expect(1, "replay", hint[1])
		p.expect(0, "replay", hint[1], "--url", fixed)
	}
	for _, name := range p.files() {
		p.lacks(p.read(name), "mcprift-lab-")
	}
	p.holds(p.expect(2, append(cases, "--update-baseline")...).stderr, "--case")
	p.holds(p.failsExactly("", append(cases, "--baseline", ".shakedown/auth/findings.json")...).stdout, "NOTE   session", "2 notes")
	p.env = nil
	p.holds(p.expect(2, "replay", hints[0][1]).stderr, "MCPRIFT_AUTH_TOKEN is not set")
}
