package contract_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

const stdioArgument = "serve-by-role"

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != stdioArgument {
		os.Exit(m.Run())
	}
	// A stdio server whose one tool needs a role in the environment.
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		result := `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"roles","version":"1"}}`
		m := jsonrpc.Parse(lines.Bytes())
		if m.Method == "tools/call" {
			result = fmt.Sprintf(`{"content":[{"type":"text","text":"admins only"}],"isError":%t}`, os.Getenv("ROLE") != "mcprift-lab-alice")
		}
		if m.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", jsonvalue.Text(m.ID), result)
		}
	}
}

func parse(t *testing.T, url, rest string) *contract.Contract {
	t.Helper()
	c, err := contract.Parse("c.yaml", []byte("schema_version: 2\ntarget: "+url+`
actors:
  guest: {kind: anonymous}
  alice: {kind: authenticated, token_env: MCPRIFT_AUTH_TOKEN}
  bob: {kind: authenticated, token_env: MCPRIFT_BOB_TOKEN}`+rest))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func labToken(name string) string { return authlab.Tokens[name] }

func options(c *contract.Contract) campaign.Options {
	tools, _ := contract.Tools(c.Cases)
	reach := rig.Options{Target: c.Target, AllowTools: tools, Getenv: labToken, NoRetry: true}
	for _, a := range c.Actors {
		reach.Target.Actors = append(reach.Target.Actors, a.Actor)
	}
	return campaign.Options{Options: reach, Rules: []*rule.Rule{access.CaseFailed}}
}

// verdicts plays a contract, and words each case that did not pass. Each failure must be a confirmed finding.
func verdicts(t *testing.T, c *contract.Contract) string {
	t.Helper()
	got, r := play(t, c)
	if strings.Count(got, " fail ") != len(r.Findings) || len(r.Unconfirmed) > 0 {
		t.Errorf("%q gave %d findings, and %d unconfirmed", got, len(r.Findings), len(r.Unconfirmed))
	}
	return got
}

func play(t *testing.T, c *contract.Contract) (string, *report.Report) {
	t.Helper()
	var all []string
	r, err := campaign.RunScript(t.Context(), options(c), func(played script.Stage) error {
		stage, err := contract.NewStage(played, c.Revision)
		for _, each := range c.Cases {
			if p := c.Play(stage, each); p.Status != access.Pass {
				all = append(all, each.ID+" "+p.Status+" "+p.Observed)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(all, "; "), r
}

func TestOnlyAHarmlessCallIsRepeatedToConfirmAFailure(t *testing.T) {
	for hint, want := range map[string]int32{"readOnlyHint": 3, "idempotentHint": 3, "openWorldHint": 1} {
		var calls atomic.Int32
		inner := newLab(t)
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			switch m := jsonrpc.Parse(body); m.Method {
			case "tools/list":
				const list = `{"jsonrpc":"2.0","id":%s,"result":{"tools":[{"name":"safe_echo","annotations":{%q:true}}]}}`
				w.Header().Set("Content-Type", "application/json")
				_, _ = fmt.Fprintf(w, list, jsonvalue.Text(m.ID), hint)
				return
			case "tools/call":
				calls.Add(1)
			}
			inner.ServeHTTP(w, r)
		}))
		_, r := play(t, parse(t, url, `
access: [{id: A, title: t, actor: bob, expected: denied,
  action: {kind: tool-call, target: safe_echo, arguments: {message: a}, known_safe: true, safety_justification: j}}]`))
		if calls.Load() != want || len(r.Findings) != 1 || r.Findings[0].Scenario == nil {
			t.Errorf("with %s it was called %d times, for %d findings", hint, calls.Load(), len(r.Findings))
		}
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func newLab(t *testing.T, flaws ...string) http.Handler {
	handler, err := authlab.New(flaws)
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

func TestOnly401And403AndTheDeclaredFormsAreDenials(t *testing.T) {
	const rpcError, toolError = `"error":{"code":-32001,"message":"not yours"}`, `"result":{"content":[{"type":"text","text":"not yours"}],"isError":true}`
	for _, each := range []struct {
		status               int
		member, denial, want string
	}{
		{401, "", "", ""}, {403, "", "", ""},
		{429, "", "", "A error rate-limited"},
		{429, rpcError, "error_codes: [-32001]", "A error rate-limited"},
		{500, "", "", "A error transport-error"},
		{302, "", "", "A error transport-error"},
		{404, "", "", "A error transport-error"},
		{404, "", "http_statuses: [404]", ""},
		{200, `"result":{"content":[]}`, "tool_error: true", "A fail allowed"},
		{200, rpcError, "", "A error protocol-error"},
		{200, rpcError, "error_codes: [-32001]", ""},
		{200, rpcError, "error_codes: [-32002]", "A error protocol-error"},
		{200, toolError, "", "A error tool-error"},
		{200, toolError, "tool_error: true, containing: yours", ""},
		{200, toolError, "tool_error: true, containing: forbidden", "A error tool-error"},
	} {
		inner := newLab(t)
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			m := jsonrpc.Parse(body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); m.Method != "tools/call" {
				inner.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After", "86400")
			if w.WriteHeader(each.status); each.member != "" {
				_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, jsonvalue.Text(m.ID), each.member)
			}
		}))
		if got := verdicts(t, parse(t, url, "\ndenial: {"+each.denial+`}
access: [{id: A, title: t, actor: bob, expected: denied, action: {kind: tool-call, target: safe_echo, known_safe: true, safety_justification: j}}]`)); got != each.want {
			t.Errorf("%+v gave %q", each, got)
		}
	}
}

const sharingCases = `
access:
  - {id: hers, title: t, actor: alice, expected: allowed, action: &hers {kind: resource-read, target: "lab://users/alice"}}
  - {id: his, title: t, actor: bob, expected: allowed, action: {kind: resource-read, target: "lab://users/bob"}}
  - {id: public, title: t, actor: guest, expected: allowed, action: {kind: resource-read, target: "lab://public"}}
  - {id: session, title: t, actor: guest, expected: denied, action: *hers, session: {policy: reused, establishing_actor: alice}}
  - {id: cookies, title: t, actor: bob, expected: denied, action: *hers, session: {policy: cookies, establishing_actor: alice}}
concurrent:
  - {id: race, title: t, expected: separate, cases: [hers, his]}`

func TestWhatActorsMustNotShare(t *testing.T) {
	for flaw, want := range map[string]string{"": "", "session-identity-crossover": "session fail allowed", "cookie-identity": "cookies fail allowed",
		"crossed-answers": "race fail crossed", "public-cache": "hers fail publicly-cacheable"} {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			if got := verdicts(t, parse(t, serve(t, newLab(t, strings.Fields(flaw)...)), sharingCases)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestACaseWithoutItsControlIsAnError(t *testing.T) {
	got := verdicts(t, parse(t, serve(t, newLab(t)), `
access:
  - {id: A, title: t, actor: alice, expected: allowed, action: {kind: resource-read, target: "lab://public"}}
  - {id: B, title: t, actor: bob, expected: allowed, action: {kind: resource-read, target: "lab://public"}}
  - {id: C, title: t, actor: guest, expected: denied, action: {kind: resource-read, target: "lab://users/alice"}, session: {policy: reused, establishing_actor: bob}}
concurrent: [{id: D, title: t, expected: separate, cases: [A, B], rounds: 1}]`))
	if want := "C error authorization-denied; D error indistinguishable"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLabContractHoldsOnAStatelessEndpoint(t *testing.T) {
	for flaw, want := range map[string]string{"": "", "expired-credential": "MCPRIFT-AUTH-004 fail allowed"} {
		inner := newLab(t, strings.Fields(flaw)...)
		c, err := contract.Lab()
		if err != nil {
			t.Fatal(err)
		}
		c.Target.URL = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get(protocol.HeaderVersion) != protocol.Jul2026 {
				http.Error(w, "2026-07-28 only", http.StatusBadRequest)
				return
			}
			inner.ServeHTTP(w, r)
		}))
		if got := verdicts(t, c); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSessionCaseOnWebSocketIsAnErrorAndNoFailure(t *testing.T) {
	server, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	url := strings.NewReplacer("http:", "ws:", "/mcp", "/ws").Replace(serve(t, server.Handler()))
	got := verdicts(t, parse(t, url, `
access:
  - {id: A, title: t, actor: bob, expected: denied, session: {policy: reused, establishing_actor: alice},
     action: {kind: tool-call, target: count_words, arguments: {text: a}, known_safe: true, safety_justification: j}}`))
	if got != "A error transport-error" {
		t.Errorf("got %q", got)
	}
}

func TestStdioActorsDifferByTheirEnvironment(t *testing.T) {
	c, err := contract.Parse("c.yaml", []byte(`schema_version: 2
target: {command: [`+jsonvalue.Text(os.Args[0])+`, `+stdioArgument+`]}
denial: {tool_error: true, containing: admins only}
actors:
  guest: {kind: anonymous}
  admin: {kind: authenticated, env: {ROLE: MCPRIFT_AUTH_TOKEN}}
  user: {kind: authenticated, env: {ROLE: MCPRIFT_BOB_TOKEN}}
access:
  - {id: A, title: t, actor: admin, expected: allowed, action: &call {kind: tool-call, target: audit, known_safe: true, safety_justification: j}}
  - {id: B, title: t, actor: guest, expected: denied, action: *call}
  - {id: C, title: t, actor: user, expected: allowed, action: *call}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := verdicts(t, c); got != "C fail denied" {
		t.Errorf("got %q", got)
	}
}

func TestTokensNeverTravelInClearText(t *testing.T) {
	c := parse(t, "http://mcp.example.test/mcp", sharingCases)
	remote := options(c)
	remote.AllowNonLoopback = true
	remote.Dialer = func(context.Context, string, string) (net.Conn, error) {
		t.Error("it dialled")
		return nil, errors.New("no network")
	}
	_, err := campaign.RunScript(t.Context(), remote, func(script.Stage) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "without TLS") {
		t.Errorf("got %v", err)
	}
}

func TestAResultThatIsNoListHidesNothing(t *testing.T) {
	const unread = "V error protocol-error"
	for result, want := range map[string]string{`{"tools":[]}`: "", `{"tools":null}`: "", `{"items":[{"name":"purge"}]}`: unread, `{"tools":{"purge":{}}}`: unread} {
		inner := newLab(t)
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			m := jsonrpc.Parse(body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); m.Method != "tools/list" {
				inner.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, jsonvalue.Text(m.ID), result)
		}))
		if got := verdicts(t, parse(t, url, "\nvisibility: [{id: V, title: t, actor: bob, kind: tool, capability: purge, expected: hidden}]")); got != want {
			t.Errorf("%s gave %q", result, got)
		}
	}
}
