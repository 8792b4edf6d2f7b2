package interop

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const protectedURL = "https://127.0.0.1:" + peers.Port + "/mcp"

// protectedServer returns a jail with a certificate, and the script of an SDK's server behind oidc-provider.
func protectedServer(t *testing.T) (*peers.Jail, []string) {
	t.Parallel()
	jail, key := newJail(t), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "test"
	for name, block := range map[string]*pem.Block{
		"cert.pem": {Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)},
		"key.pem":  {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))(t)},
	} {
		if err := os.WriteFile(filepath.Join(jail.Dir, name), pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return jail, must(peers.NodeScript("servers/protected.mjs",
		"@modelcontextprotocol/sdk@1.32.3", "oidc-provider@9.13.3", "express@5.3.0", "jose@6.3.1", "zod@4.6.7"))(t)
}

func TestOAuthSuiteOnARealProvider(t *testing.T) {
	for flaw, want := range map[string][]string{"none": nil, "no-audience-check": {"MCPRIFT-OAUTH-005"}, "passthrough": {"MCPRIFT-OAUTH-008"}} {
		t.Run(flaw, func(t *testing.T) {
			jail, script := protectedServer(t)
			result := inJail(t, jail, slices.Concat([]string{"auth", "oauth-test", protectedURL, "--ca-cert", "cert.pem", "--format", "json", "--register",
				"--other-resource", "https://billing.example.test/mcp", "--narrow-scope", "notes:count",
				"--canary-tool", "check_link", "--canary-arguments", `{"url": "{canary}"}`, "--"}, script, []string{"serve", peers.Port, flaw})...)
			var failed []string
			verdicts := verdictsIn(t, result.Stdout+result.Stderr)
			for _, id := range slices.Sorted(maps.Keys(verdicts)) {
				// No provider hands out an expired token, and the rules may give advice.
				excused := id == "MCPRIFT-OAUTH-004" || strings.HasPrefix(id, "auth.") && verdicts[id] != "fail"
				if verdicts[id] != "pass" && !excused {
					failed = append(failed, id)
				}
			}
			if !slices.Equal(failed, want) || result.Code != len(want) || verdicts["auth.as-issuer-matches"] != "pass" {
				t.Errorf("exit %d with %v not passed, want %v:\n%s", result.Code, failed, want, result.Stdout)
			}
		})
	}
}

func TestRunLogsInAtARealProvider(t *testing.T) {
	for grant, flags := range map[string][]string{
		"in a browser":       nil,
		"client credentials": {"--oauth-grant", "client_credentials", "--oauth-client-id", "robot", "--oauth-client-secret-env", "SECRET"},
	} {
		t.Run(grant, func(t *testing.T) {
			jail, script := protectedServer(t)
			jail.Env = []string{"BROWSER=" + strings.Join(script, " ") + " browse", "NODE_EXTRA_CA_CERTS=cert.pem", "SECRET=robot-secret"}
			result := beside(t, jail, append(script, "serve", peers.Port), slices.Concat([]string{"run", "--url", protectedURL, "--ca-cert", "cert.pem",
				"--allow-tool", "check_link", "--oauth"}, flags, briefRun)...)
			expectCalls(t, jail, result, "check_link")
		})
	}
}

type toolRow struct {
	Name      string
	Successes int
}

var briefRun = []string{"--seed", "1", "--cases", "30", "--spec", "2025-11-25", "--rule", "auth.*", "--rule", "tools.*", "--report-dir", "report"}

// beside starts a server that outlives the run, as a provider must that keeps its keys in memory.
func beside(t *testing.T, jail *peers.Jail, server []string, args ...string) peers.Result {
	t.Helper()
	return must(jail.Beside(5*time.Minute, server, append([]string{shakedown(t)}, args...)...))(t)
}

// expectCalls requires that a run got past the login, and called a tool with success.
func expectCalls(t *testing.T, jail *peers.Jail, result peers.Result, tool string) {
	t.Helper()
	if result.Code != 0 {
		t.Fatalf("exit %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
	}
	var run struct{ Tools []toolRow }
	readJSON(t, filepath.Join(jail.Dir, "report", "run.json"), &run)
	if !slices.ContainsFunc(run.Tools, func(row toolRow) bool { return row.Name == tool && row.Successes > 0 }) {
		t.Errorf("%s never succeeded:\n%s", tool, result.Stdout)
	}
}

func TestThePythonSDKsOwnProvider(t *testing.T) {
	t.Parallel()
	jail, script := newJail(t), must(peers.PythonScript("servers/protected_python.py", peers.PythonPackages...))(t)
	jail.Env = []string{"BROWSER=" + strings.Join(script, " ") + " browse"}
	server := append(script, "serve", peers.Port)
	expectCalls(t, jail, beside(t, jail, server, append([]string{"run", "--url", jailURL, "--oauth"}, briefRun...)...), "greet")

	unasked := beside(t, jail, server, "auth", "oauth-test", jailURL).Stderr
	if !strings.Contains(unasked, "provider: refused") || strings.Contains(unasked, "provider: registered") || strings.Contains(unasked, "mcprift-oauth") {
		t.Errorf("it registered a client, or sent the lab's token:\n%s", unasked)
	}
	asked := beside(t, jail, server, "auth", "oauth-test", jailURL, "--register", "--format", "json")
	if verdicts := verdictsIn(t, asked.Stdout); verdicts["MCPRIFT-PKCE-002"] != "pass" {
		t.Errorf("the login failed:\n%s", asked.Stdout)
	}
}
