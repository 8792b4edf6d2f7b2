package command

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
)

// everyFamily has a case of each family, policy and way to end without a verdict.
const everyFamily = `schema_version: 2
target: URL
actors:
  guest: {kind: anonymous}
  alice: {kind: authenticated, token_env: MCPRIFT_AUTH_TOKEN}
  bob: {kind: authenticated, token_env: MCPRIFT_BOB_TOKEN}
access:
  - {id: hers, title: A, actor: alice, expected: allowed, action: &hers {kind: resource-read, target: "lab://users/alice"}}
  - {id: his, title: B, actor: bob, expected: allowed, action: {kind: resource-read, target: "lab://users/bob"}}
  - {id: session, title: C, actor: guest, expected: denied, action: *hers, session: {policy: reused, establishing_actor: alice}}
  - {id: cookies, title: D, actor: bob, expected: denied, action: *hers, session: {policy: cookies, establishing_actor: alice}}
  - {id: no-control, title: E, actor: bob, expected: denied, action: *hers, session: {policy: reused, establishing_actor: guest}}
  - {id: absent, title: F, actor: bob, expected: denied, action: {kind: resource-read, target: "lab://absent"}}
  - {id: echo, title: G, actor: guest, expected: allowed,
     action: {kind: tool-call, target: safe_echo, arguments: {message: a}, known_safe: true, safety_justification: H}}
visibility: [{id: unlisted, title: I, actor: guest, kind: prompt, capability: review_prompt, expected: hidden}]
protocol: [{id: bad-json, title: J, mutation: invalid-json, expected: rejected}]
concurrent: [{id: race, title: K, cases: [hers, his], expected: separate, rounds: 5}]
`

var varying = regexp.MustCompile(`127\.0\.0\.1:\d+|\w+ got what \w+ gets in \w+|"(run_id|created_at|fingerprint|version|tool_version)": "[^"]*"`)

// Pipelines read these outputs and exit codes. The golden files were written by the first release;
// since then, the lab has only come to list each user's own notes.
func TestAuthAndScanPrintWhatTheFirstReleaseDid(t *testing.T) {
	const contract = "auth run c.yaml --acknowledge-safe-actions --url URL"
	const leaks = "session-identity-crossover cookie-identity crossed-answers public-cache capability-visibility-leak"
	for name, each := range map[string]struct {
		flaws, lines string
	}{
		"sound":       {"", contract + " --format json; " + contract},
		"leaky":       {leaks, contract + " --format json; " + contract + "; " + contract + " --format sarif"},
		"suite":       {"cross-user-resource", "auth test URL --format json; auth session-test URL; auth demo"},
		"looks":       {"", "auth connect URL; auth inspect URL --token-env MCPRIFT_BOB_TOKEN --json; auth mutate URL empty-batch"},
		"compare":     {"", `auth compare URL --safe-tool safe_echo --arguments {"message":"a"} --json`},
		"unreachable": {"", "auth run c.yaml --case hers --case bad-json --case unlisted; auth connect URL"},
		"scan":        {"", "scan --url URL; scan --json --sample 2 --min-output-schema 1 --allow-tool safe_echo --url URL"},
		"oauth":       {"", "auth oauth-test URL --register --format json"},
		"oauth-flaws": {"scope-401 code-reuse no-iss query-token", "auth oauth-test URL --register; auth oauth-test URL --token-env MCPRIFT_BOB_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.exportLabTokens()
			var url, got string
			switch flaws := strings.Fields(each.flaws); {
			case name == "unreachable":
				gone := httptest.NewServer(nil)
				gone.Close()
				url = gone.URL + "/mcp"
			case strings.HasPrefix(name, "oauth"):
				url = p.serve(oauthlab.New(flaws))
			default:
				url = p.serve(authlab.New(flaws))
			}
			p.write("c.yaml", strings.Replace(everyFamily, "URL", url, 1))
			for line := range strings.SplitSeq(each.lines, "; ") {
				words := strings.Fields(line)
				if at := slices.Index(words, "URL"); at >= 0 {
					words[at] = url
				}
				e := p.shakedown(words...)
				got += fmt.Sprintf("$ %s\n%s[exit %d]\n", line, varying.ReplaceAllString(e.stdout, "‹$1›"), e.code)
			}
			path := filepath.Join("testdata", "released", name+".txt")
			want, err := os.ReadFile(path)
			if err != nil || string(want) != got {
				t.Errorf("it differs from %s (%v):\n%s", path, err, got)
			}
		})
	}
}
