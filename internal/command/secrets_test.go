package command

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

// Every planted secret holds the mark, and characters that each format escapes in its own way.
const secretMark = "Zq7PLANTEDx9"

func planted(name string) string { return name + "-" + secretMark + `/+<&>` }

// blabber is a server and provider that repeats a request's credentials wherever it may say something.
type blabber struct {
	// byTool holds the X-Ops header that each tool's call came with.
	byTool sync.Map
}

func (b *blabber) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	heard := strings.TrimSpace(r.Header.Get("Authorization") + " " + r.Header.Get("X-Api-Key") + " " + r.Header.Get("X-Ops"))
	if user, password, isBasic := r.BasicAuth(); isBasic {
		if r.URL.Path == "/token" {
			password, _ = url.QueryUnescape(password)
		}
		heard += " " + user + " " + password
	}
	echo := jsonvalue.Text("heard " + heard + " " + url.QueryEscape(heard) + " " + base64.StdEncoding.EncodeToString([]byte(heard)))
	origin, m := "http://"+r.Host, jsonrpc.Parse(body)
	w.Header().Set("Content-Type", "application/json")
	write := func(format string, args ...any) {
		_, _ = io.WriteString(w, strings.ReplaceAll(fmt.Sprintf(format, args...), "ECHO", echo))
	}
	switch {
	case strings.Contains(r.URL.Path, "protected-resource"):
		write(`{"resource": "%s/mcp", "authorization_servers": [%q]}`, origin, origin)
	case strings.Contains(r.URL.Path, "well-known"):
		write(`{"issuer": %q, "token_endpoint": "%s/token", "authorization_endpoint": "%s/authorize"}`, origin, origin, origin)
	case r.URL.Path == "/token" && strings.Contains(string(body), "client_credentials"):
		write(`{"access_token": %q, "token_type": "Bearer"}`, planted("issued"))
	case r.URL.Path != "/mcp":
		w.WriteHeader(http.StatusBadRequest)
		write(`{"error": ECHO}`)
	case !strings.Contains(heard, secretMark) || strings.Contains(heard, "expired"):
		w.Header().Set("WWW-Authenticate", `Bearer scope="a", error=`+echo)
		w.WriteHeader(http.StatusUnauthorized)
		write("ECHO")
	case m.Method == "" || m.ID == nil:
		w.Header().Set("Content-Type", "text/"+url.QueryEscape(heard))
		w.WriteHeader(http.StatusBadRequest)
		write("ECHO")
	default:
		if m.Method == "tools/call" {
			b.byTool.Store(m.Text("params", "name"), r.Header.Get("X-Ops"))
		}
		member, known := blabbed[m.Method]
		if !known {
			member = `"error": {"code": 0, "message": ECHO, "data": ECHO}`
		}
		write(`{"jsonrpc": "2.0", "id": %s, %s}`, jsonvalue.Text(m.ID), member)
	}
}

var blabbed = map[string]string{
	"initialize": `"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
		"serverInfo": {"name": ECHO, "version": ECHO}, "instructions": ECHO}`,
	"ping": `"result": {}`,
	"tools/list": `"result": {"tools": [{"name": ECHO, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}},
		{"name": "restart", "description": ECHO, "inputSchema": {"type": "object", "properties": {"a": {"enum": [ECHO]}}, "required": ["a"]},
		 "outputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}}, "annotations": {"readOnlyHint": true}}]}`,
	"tools/call":               `"result": {"content": [{"type": "text", "text": ECHO}], "structuredContent": {"n": ECHO}}`,
	"resources/list":           `"result": {"resources": [{"name": ECHO, "uri": ECHO}]}`,
	"resources/templates/list": `"result": {"resourceTemplates": []}`,
	"resources/read":           `"result": {"contents": [{"uri": ECHO, "text": ECHO}]}`,
	"prompts/list":             `"result": {"prompts": [{"name": ECHO}]}`,
}

// keepsSecrets runs a command, and looks for the planted secrets in its output and in every file.
func (p *project) keepsSecrets(line string, more ...string) ended {
	p.Helper()
	e := p.shakedown(append(strings.Fields(line), more...)...)
	if e.stdout == "" && !strings.Contains(e.stderr, secret.Mask) && !strings.Contains(line, "--out") {
		p.Errorf("shakedown %s said nothing; exit %d: %s", line, e.code, e.stderr)
	}
	texts := map[string]string{"the output": e.stdout + e.stderr}
	for _, name := range p.files() {
		texts[name] = name + p.read(name)
	}
	forms := []string{secretMark, strings.ToLower(secretMark)}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secretMark[skip:skip+9])))
	}
	for name, text := range texts {
		for _, form := range forms {
			if at := strings.Index(text, form); at >= 0 {
				p.Fatalf("shakedown %s: a secret is in %s: …%s…", line, name, text[max(0, at-200):min(len(text), at+100)])
			}
		}
	}
	return e
}

func newSecretProject(t *testing.T) (*project, *blabber, string) {
	p, server := newProject(t), &blabber{}
	p.env = []string{"SHAKEDOWN_CASES=30", "SHAKEDOWN_RUNS=3", "SHAKEDOWN_RUNS_PER_TYPE=1", "SHAKEDOWN_CONFIRMATIONS=1"}
	for variable, name := range map[string]string{"TOKEN": "token", "KEY": "key", "OPS": "ops", "CLIENT_SECRET": "client", "MCP_PASSWORD": "password",
		"MCPRIFT_AUTH_TOKEN": "alice", "MCPRIFT_BOB_TOKEN": "bob", "MCPRIFT_INVALID_TOKEN": "invalid", "MCPRIFT_EXPIRED_TOKEN": "expired"} {
		p.env = append(p.env, variable+"="+planted(name))
	}
	p.env = append(p.env, "MCP_USERNAME=ann")
	p.write("auth.json", `{"default_provider": "main", "tool_mapping": {"restart": "ops"},
		"providers": {"main": {"type": "oauth", "token": "${TOKEN}"}, "ops": {"type": "custom", "headers": {"X-Ops": "${OPS}"}}}}`)
	return p, server, p.serve(server, nil)
}

// secretTests holds, for each command that reaches a server or reads what one said, a use of it with planted secrets.
var secretTests = map[string]func(p *project, server *blabber, url string){
	"run replay minimize report": func(p *project, server *blabber, url string) {
		target := " --auth-config auth.json --spec " + protocol.Nov2025 + " --url " + url
		run := p.keepsSecrets("run --seed 1 --corpus-dir corpus --baseline known.json --update-baseline --rule tools.* --rule jsonrpc.method-not-found --rule auth.*" + target)
		p.holds(run.stdout, secret.Mask, "tools.output-schema-honoured")
		server.byTool.Range(func(tool, header any) bool {
			if (header == planted("ops")) != (tool == "restart") {
				p.Errorf("the call of %s came with the header %q", tool, header)
			}
			return true
		})
		reproducers, _ := filepath.Glob(filepath.Join(p.dir, ".shakedown", "reports", "reproducers", "*"))
		for _, path := range reproducers {
			if replay := p.keepsSecrets("replay"+target, path); replay.code != exitFindings {
				p.Errorf("redaction broke a reproducer: %s", replay.stderr)
			}
		}
		p.keepsSecrets("minimize --out small.json"+target, reproducers[0])
		p.keepsSecrets("report --format html")
	},
	"call test": func(p *project, _ *blabber, url string) {
		target := " --auth-config auth.json --url " + url
		p.holds(p.keepsSecrets("call restart a=b --save shakedown-tests/saved.yaml"+target).stdout, secret.Mask)
		p.keepsSecrets("call restart a=b --json" + target)
		p.keepsSecrets("call restart" + target)
		p.write("shakedown-tests/failing.yaml", "tests: [{name: t, steps: [{call: restart, expect: {equals: b}}]}]")
		p.holds(p.keepsSecrets("test --junit junit.xml --sarif out.sarif"+target).stdout, "1 passed, 1 failed", secret.Mask)
	},
	"snapshot diff hosts": func(p *project, _ *blabber, url string) {
		target := " --auth-config auth.json --url " + url
		p.keepsSecrets("snapshot --out now.json" + target)
		p.holds(p.keepsSecrets("diff now.json"+target).stdout, "No change")
		p.write("old.json", `{"formatVersion": 1, "tools": [{"name": "restart"}]}`)
		for _, command := range []string{"snapshot", "diff old.json", "diff old.json --markdown", "hosts", "hosts --json"} {
			p.holds(p.keepsSecrets(command+target).stdout, "redacted")
		}
	},
	"merge": func(p *project, _ *blabber, url string) {
		for _, shard := range []string{"1", "2"} {
			p.keepsSecrets("run --auth-env --rule tools.output-schema-honoured --shard " + shard + "/2 --report-dir " + shard + " --url " + url)
		}
		p.keepsSecrets("merge 1 2")
	},
	"conform": func(p *project, _ *blabber, url string) {
		p.keepsSecrets("conform --rule auth.* --rule http.* --timeout 1 --url "+url, "--header", "Authorization: Bearer ${TOKEN}")
		p.keepsSecrets("conform --url "+url, "--header", "Authorization: Bearer ${MCPRIFT_EXPIRED_TOKEN}")
	},
	"fuzz": func(p *project, _ *blabber, url string) {
		p.keepsSecrets("fuzz --mode tools --verbose --auth-config auth.json --url " + url)
	},
	"scan inspect": func(p *project, _ *blabber, url string) {
		for _, command := range []string{"scan", "scan --json", "inspect", "inspect --json", "run --dry-run"} {
			p.keepsSecrets(command + " --oauth --oauth-grant client_credentials --oauth-client-id c --oauth-client-secret-env CLIENT_SECRET --url " + url)
		}
		p.keepsSecrets("run --show-config --url "+url, "--header", "X-Api-Key: "+planted("key"))
		if stdio := p.keepsSecrets("inspect --env TOKEN --", thisProgram(), planted("token")); !strings.Contains(stdio.stderr, secret.Mask) {
			p.Errorf("the server's stderr was not quoted: %s", stdio.stderr)
		}
	},
	"action": func(p *project, _ *blabber, url string) {
		variables := p.env
		p.asRunner(map[string]string{"url": url, "headers": "X-Api-Key: ${KEY}", "min-error-handling": "0.5"})
		p.env = append(append(p.env, variables...), "SHAKEDOWN_RULES=tools.*")
		p.keepsSecrets("action")
		p.holds(p.read("summary"), "redacted")
	},
	"auth": func(p *project, _ *blabber, url string) {
		const key = "--header=X-Api-Key: ${KEY}"
		p.holds(p.keepsSecrets("auth init c.yaml --actor ann=TOKEN --url "+url).stdout, secret.Mask)
		const actors = " --actor ann=MCPRIFT_AUTH_TOKEN --actor ben=MCPRIFT_BOB_TOKEN --url "
		p.holds(p.keepsSecrets("auth init two.yaml"+actors+url).stdout, secret.Mask)
		p.holds(p.keepsSecrets("run --seed 1 --spec 2025-11-25 --rule isolation.* --rule tools.output-*"+actors+url).stdout, secret.Mask)
		p.expect(0, "auth", "init", "lab.json", "--lab", "--url", url)
		path := evidencePath(p.keepsSecrets("auth test " + url))
		for _, line := range []string{"run c.yaml", "run lab.json --acknowledge-safe-actions --format json", "run lab.json --acknowledge-safe-actions --format sarif",
			"connect URL", "inspect URL --token-env TOKEN", "inspect URL --token-env TOKEN --json", "compare URL --safe-tool restart --json",
			"session-test URL", "mutate URL invalid-json", "mutate URL invalid-json --json", "replay URL " + path + " --case MCPRIFT-AUTH-002"} {
			p.keepsSecrets("auth "+strings.Replace(line, "URL", url, 1), key)
		}
		p.keepsSecrets("auth report " + path)
		p.keepsSecrets("auth oauth-test " + url + " --token-env TOKEN --expired-token-env MCPRIFT_EXPIRED_TOKEN --client-id c --client-secret-env CLIENT_SECRET --canary-tool restart")
	},
	"wrap": func(p *project, _ *blabber, url string) {
		// Its stdout is the server's traffic, which the client must get unchanged.
		var stderr strings.Builder
		client, toWrap := io.Pipe()
		fromWrap, stdout := io.Pipe()
		go func() {
			_, _ = toWrap.Write(append(jsonvalue.Encode(jsonrpc.NewRequest(1, "initialize", protocol.InitializeParams(protocol.Nov2025, nil))), '\n'))
			_, _ = fromWrap.Read(make([]byte, 1))
			_ = toWrap.Close()
			_, _ = io.Copy(io.Discard, fromWrap)
		}()
		Execute(p.Context(), []string{"wrap", "--journal", filepath.Join(p.dir, "drill.jsonl"), "--url", url, "--header", "X-Api-Key: " + planted("key")}, client, stdout, &stderr)
		_ = stdout.Close()
		p.lacks(stderr.String(), secretMark)
		p.holds(p.read("drill.jsonl"), secret.Mask)
		p.keepsSecrets("report drill.jsonl")
	},
}

func TestPlantedSecretsAppearInNoOutputOrFile(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	covered := strings.Fields(strings.Join(slices.Collect(maps.Keys(secretTests)), " "))
	for _, cmd := range fullRoot().Commands() {
		if cmd.Flag("url") != nil && cmd.Name() != "init" && cmd.Name() != "demo" && !slices.Contains(covered, cmd.Name()) {
			t.Errorf("no secret is planted for %s", cmd.Name())
		}
	}
	for commands, test := range secretTests {
		t.Run(commands, func(t *testing.T) { test(newSecretProject(t)) })
	}
}
