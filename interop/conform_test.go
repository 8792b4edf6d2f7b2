package interop

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// helloFailures are the rules that each hello server breaks. Each was checked against the
// specification's text, and docs/conformance.md says what the servers do. Check a new one before adding it.
var helloFailures = map[string]string{
	"go-sdk/stdio":       "crash.process-exit logging.meta-level-invalid logging.set-level-invalid resources.not-found-32002",
	"go-sdk/http":        "http.origin-403 http.request-content-type http.session-missing-400 logging.set-level-invalid resources.not-found-32002",
	"go-sdk/stateless":   "http.header-invalid-chars http.origin-403 http.request-content-type logging.meta-level-invalid logging.set-level-invalid resources.not-found-32002",
	"mcp-go/stdio":       "jsonrpc.batch-accepted jsonrpc.batch-empty-single-error jsonrpc.invalid-request",
	"mcp-go/http":        "http.header-invalid-chars http.origin-403 http.session-ended-404 http.sse-no-buffering-header jsonrpc.batch-accepted jsonrpc.batch-empty-single-error jsonrpc.invalid-request",
	"typescript-1/stdio": "jsonrpc.batch-accepted jsonrpc.invalid-params jsonrpc.invalid-request jsonrpc.request-answered pagination.invalid-cursor resources.not-found-32002 tasks.undeclared-ignores-task-param",
	"typescript-1/http":  "http.origin-403 jsonrpc.invalid-params jsonrpc.invalid-request pagination.invalid-cursor resources.not-found-32002 tasks.undeclared-ignores-task-param",
	"typescript-2/stdio": "jsonrpc.batch-accepted jsonrpc.invalid-request jsonrpc.request-answered pagination.invalid-cursor resources.not-found-32002 versioning.unsupported-version-error",
	"typescript-2/http":  "http.origin-403 pagination.invalid-cursor resources.not-found-32002",
	"python/stdio":       "jsonrpc.batch-accepted pagination.invalid-cursor resources.not-found-32002",
	"python/http":        "jsonrpc.batch-accepted pagination.invalid-cursor resources.not-found-32002",
}

// conformance is what a test reads of conform's report.
type conformance struct {
	outcome
	Transport, CutShort string
	Rules               []struct{ ID, Outcome string }
}

func conform(t *testing.T, args ...string) conformance {
	t.Helper()
	c := conformance{outcome: campaign(t, newJail(t), "conform", append([]string{"--confirmations", "1"}, args...)...)}
	readJSON(t, filepath.Join(c.Dir, "run.json"), &c)
	return c
}

// expect requires a whole run in which exactly these rules failed, and many passed.
func (c conformance) expect(t *testing.T, transport, failed string) {
	t.Helper()
	ids := map[string][]string{}
	for _, r := range c.Rules {
		ids[r.Outcome] = append(ids[r.Outcome], r.ID)
	}
	if got := strings.Join(ids["failed"], " "); got != failed || len(ids["passed"]) < 30 || c.Transport != transport || c.CutShort != "" || c.Code != 0 {
		t.Errorf("failed: %s\nwant:   %s\n%s", got, failed, c.Stdout)
	}
}

func TestConformanceOfHelloServers(t *testing.T) {
	for name, failed := range helloFailures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sdk, mode, _ := strings.Cut(name, "/")
			if mode == "stdio" {
				conform(t, append([]string{"--"}, hello(t, sdk)...)...).expect(t, "stdio", failed)
				return
			}
			server := append(hello(t, sdk), mode, peers.Port)
			c := conform(t, append([]string{"--url", jailURL, "--"}, server...)...)
			c.expect(t, "streamable-http", failed)
			c.expectOfficialFailures(t, server)
		})
	}
}

// officialChecks maps the official suite's checks that hold on any server to the rule that says the same.
var officialChecks = map[string]string{"localhost-host-rebinding-rejected": "http.origin-403"}

// noFault matches its failures, as "CHECK: MESSAGE", that break no requirement.
var noFault = regexp.MustCompile(strings.Join([]string{
	// The check needs a tool, prompt or resource of a fixed name.
	`^(tools-call|elicitation|prompts-get|resources-read|resources-templates-read|json-schema|incoming-sse-event|completion-complete)`,
	// The capability is not declared; if it were, capability.not-implemented would fail.
	`^(logging-set-level|prompts-list|resources-list|resources-subscribe|resources-unsubscribe): .*-32601`,
	// A description is optional.
	`^prompts-list: .*missing description$`,
}, "|"))

// expectOfficialFailures runs the official suite on the same server, and requires a finding for each of its true failures.
func (c conformance) expectOfficialFailures(t *testing.T, server []string) {
	t.Helper()
	jail := newJail(t)
	suite := filepath.Join(must(peers.NPM(peers.OfficialSuite))(t), "node_modules", ".bin", "conformance")
	script := fmt.Sprintf(`"$@" >server.log 2>&1 & until ss -ltn | grep -q :%s; do sleep 0.05; done; %s server --suite all -o out --url %s`, peers.Port, suite, jailURL)
	result := must(jail.Run(3*time.Minute, append([]string{"sh", "-c", script, "sh"}, server...)...))(t)
	passed := 0
	for _, path := range must(filepath.Glob(filepath.Join(jail.Dir, "out", "*", "checks.json")))(t) {
		var checks []struct{ ID, Status, ErrorMessage string }
		readJSON(t, path, &checks)
		for _, check := range checks {
			if check.Status == "SUCCESS" {
				passed++
			} else if failure := check.ID + ": " + check.ErrorMessage; check.Status == "FAILURE" && !noFault.MatchString(failure) && !c.has(officialChecks[check.ID]) {
				t.Errorf("only the official suite reports %s", failure)
			}
		}
	}
	if passed == 0 {
		t.Errorf("the official suite did not reach the server:\n%s%s", result.Stdout, result.Stderr)
	}
}

func TestConformanceOverSSE(t *testing.T) {
	t.Parallel()
	// No --transport is given, so this is also the fall-back from Streamable HTTP.
	conform(t, "--spec", "2024-11-05", "--deny-tool", "gzip-file-as-resource", "--deny-tool", "trigger-long-running-operation", "--env", "PORT="+peers.Port,
		"--url", "http://127.0.0.1:"+peers.Port+"/sse", "--", reference(t, "everything"), "sse").
		expect(t, "sse", "host.output-schema-dialect jsonrpc.invalid-params lifecycle.negotiated-version logging.set-level-invalid pagination.invalid-cursor resources.not-found-32002 sse.bind-localhost sse.origin-validated")
}

func TestConformanceOverWebSocket(t *testing.T) {
	t.Parallel()
	gateway := filepath.Join(must(peers.NPM("supergateway@4.0.0"))(t), "node_modules", ".bin", "supergateway")
	// The gateway turns every id into an integer on the way back, which loses or changes the others.
	conform(t, slices.Concat([]string{"--spec", "2025-11-25", "--url", "ws://127.0.0.1:" + peers.Port + "/message", "--",
		gateway, "--outputTransport", "ws", "--port", peers.Port, "--logLevel", "none", "--stdio"}, hello(t, "mcp-go"))...).
		expect(t, "websocket", "jsonrpc.invalid-request jsonrpc.request-answered jsonrpc.response-id-matches")
}
