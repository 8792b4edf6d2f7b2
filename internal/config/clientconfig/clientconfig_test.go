package clientconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
)

func TestRead(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("MY_TOKEN", "from-the-environment")
	t.Setenv("MODE", "fast")
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	t.Setenv("HOME", filepath.Join(dir, "home"))
	t.Setenv("USERPROFILE", filepath.Join(dir, "home"))
	t.Chdir(filepath.Dir(write("project/.mcp.json", `{"mcpServers": {"other": {"command": "other"}}}`)))
	write("project/.codex/config.toml", "[mcp_servers.s]\ncommand = 'found'")
	if spec, err := Read("", "s", nil); err != nil || spec.String() != "found" {
		t.Errorf("by its name alone: %v, %v", spec, err)
	}
	write(".env", "# note\r\nexport A=\"one two\" # c\r\nB='#3'\r\nC=x # c\r\nD=file\r\n")
	for _, c := range []struct{ file, text, want string }{
		{"claude_desktop_config.json", `{"globalShortcut": "", "mcpServers": {"s": {"command": "npx", "args": ["-y", "pkg", 8080], "env": {"DEBUG": true}, "autoApprove": []}}}`,
			"[npx -y pkg 8080]  map[DEBUG:true] [] in DIR"},
		{".mcp.json", `{"mcpServers": {"s": {"type": "sse", "url": "${BASE:-http://localhost:1}/${MODE}", "headers": {"X-Who": "${MY_TOKEN}"}}}}`,
			"[] ssehttp://localhost:1/fast map[] [X-Who: [redacted]] in "},
		{".cursor/mcp.json", `{"mcpServers": {"s": {"command": "${workspaceFolder}/s", "args": ["--api-key", "literal-one", "--token=literal-two", "plain-word"]}}}`,
			"[DIR/s --api-key [redacted] --token=[redacted] plain-word]  map[] [] in DIR"},
		{".vscode/mcp.json", `{"inputs": [{"id": "n", "default": "7"}], "servers": {"s": {"command": "s", "cwd": "app", "envFile": ".env", "env": {"D": "${input:n}"}}}}`,
			"[s]  map[A:one two B:#3 C:x D:7] [] in DIR/app"},
		{"settings.json", `{"mcp": {"servers": {"s": {"type": "http", "url": "http://localhost:1/?api_key=in-the-query"}}}}`, "http://localhost:1/?api_key=[redacted]"},
		{".mcp.json", `{"mcpServers": {"s": {"command": "~/s", "cwd": "~/app", "args": ["$MODE/a", "~x", "pa$sword"], "env": {"PATH": "bin:$MODE"}}}}`,
			"[DIR/home/s fast/a ~x pa$sword]  map[PATH:bin:fast] [] in DIR/home/app"},
		{".mcp.json", `{"mcpServers": {"s": {"command": "sh", "args": ["-c", "s $MODE ${MODE}"]}}}`, "[sh -c s $MODE fast]"},
		{".gemini/settings.json", `{"mcp": {"allowed": ["s"]}, "mcpServers": {"s": {"command": "sh", "args": ["-c", "s $MODE"], "trust": true}}}`,
			"[sh -c s fast]  map[] [] in DIR"},
		{".gemini/settings.json", `{"mcpServers": {"s": {"httpUrl": "http://localhost:1/", "headers": {"X-Who": "Bearer $MY_TOKEN"}}}}`,
			"http://localhost:1/ map[] [X-Who: Bearer [redacted]]"},
		{"home/.gemini/settings.json", `{"mcpServers": {"s": {"command": "s"}}}`, "in DIR/project"},
		{".codex/config.toml", "\uFEFFmodel = 'm'\r\n[mcp_servers.s]\r\ncommand = 's'\r\nargs = ['a', 8]\r\nenv_vars = ['MODE', 'NO_SUCH_NAME']\r\n" +
			"enabled = true\r\nstartup_timeout_sec = 9\r\n[mcp_servers.s.env]\r\nA = 'b'\r\n", "[s a 8]  map[A:b MODE:fast] [] in DIR"},
		{"config.toml", "[mcp_servers.s]\nurl = 'http://localhost:1/'\nbearer_token_env_var = 'MY_TOKEN'\nhttp_headers = {A = 'b'}\n" +
			"env_http_headers = {C = 'MODE', D = 'NO_SUCH_NAME'}", "[A: b Authorization: Bearer ${MY_TOKEN} C: ${MODE}]"},
		{"opencode.json", `{"mcp": {"s": {"type": "local", "command": ["s", "a"], "environment": {"A": "{env:MODE}"}, "enabled": true}}}`,
			"[s a]  map[A:fast] [] in DIR"},
		{"opencode.json", `{"mcp": {"s": {"type": "remote", "url": "http://localhost:1/"}}}`, "[] http://localhost:1/"},
		{"copilot.json", `{"mcpServers": {"s": {"type": "local", "command": "s", "args": ["a"], "tools": ["*"]}}}`, "[s a]"},
		{"bad.toml", "[mcp_servers.s]\ncommand = s", "bad.toml:2:11: not valid TOML"},
		{"bad.toml", "[mcp_servers.s]\ncommand =\u00a0's'", "no-break space"},
		{"bad.toml", "[mcp_servers.s]\ncomand = 's'", `bad.toml: mcp_servers.s.comand: unknown key "comand"`},
		{"bad.json", `{"servers": {"s": {"command": "s", "env": {"A": "$NO_SUCH_NAME"}}}}`, "NO_SUCH_NAME is not set"},
		{"plugin.json", `{"s": {"command": "s"}}`, "[s]"},
		{"bad.json", "{\"mcpServers\": {\"s\": {\n\"comand\": \"s\"}}}", `bad.json:2:1: unknown key "comand"; did you mean "command"?`},
		{"bad.json", `{"mcpServer": {"s": {"command": "s"}}}`, `did you mean "mcpServers"?`},
		{"bad.json", `{"servers": {"s": {"command": "s", "args": "a b"}}}`, "args must be a list, not text"},
		{"bad.json", `{"servers": {"s": {"command": "${command:pick}"}}}`, "known only to the editor"},
		{"bad.json", `{"servers": {"s": {}}}`, "neither a command nor a url"},
	} {
		secrets := &secret.Set{}
		spec, err := Read(write(c.file, c.text), "", secrets)
		if err == nil {
			_, err = spec.Resolve(secrets)
		}
		got := secrets.Redact(fmt.Sprintf("%v %s%s %v %v in %s", spec.Command, spec.Transport, spec.URL, spec.Env, spec.Headers, spec.Dir))
		if err != nil {
			got = err.Error()
		}
		if got = filepath.ToSlash(strings.ReplaceAll(got, dir, "DIR")); !strings.Contains(got, c.want) {
			t.Errorf("%s\n gave %s\n want %s", c.text, got, c.want)
		}
	}
}
