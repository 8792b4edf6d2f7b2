package owncode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheServersOwnCodeIsRead(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"app/main.js": "own", "app/lib/api.js": "own", "app/node_modules/x/x.js": "foreign", "app/.env": "foreign", "other.js": "foreign",
		"env/bin/start": "from tools.cli import main", "env/lib/python3.12/site-packages/tools/api.py": "own own",
	} {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = os.WriteFile(path, []byte(text), 0o600)
	}
	for _, command := range [][]string{
		{"node", "--no-warnings", "app/main.js"},
		{filepath.Join(dir, "env/bin/start")},
		{filepath.Join(dir, "env/bin/python"), "-m", "tools.cli"},
	} {
		if got := strings.Fields(Read(dir, command)); strings.Join(got, " ") != "own own" {
			t.Errorf("%q gave %q", command, got)
		}
	}
}

func TestLocalAPIs(t *testing.T) {
	for code, want := range map[string][]int{
		`url = os.getenv("URL", "http://localhost:7700")`:                                       {7700},
		`get("https://127.0.0.1:27124/vault"); get("http://localhost:27124")`:                   {27124},
		`log("up at http://localhost:3000"); app.listen(3000)`:                                  nil,
		`const redirect = "http://localhost:8765/done"`:                                         nil,
		`port = getenv('NOTES_PORT', '27124'); get(f'{scheme}://{host or "localhost"}:{port}')`: {27124},
		`port = getenv('CACHE_PORT', '6379'); connect(f'redis://{host or "localhost"}:{port}')`: nil,
		`port = env.UI_PORT || 4000; log("http://${localhost}:${port}"); app.listen(port)`:      nil,
		`# connect to http://localhost:8000/mcp`:                                                nil,
		`fetch("http://example.test:9200"); fetch("http://localhost:99999999")`:                 nil,
	} {
		if got := LocalAPIs(code); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", code, got)
		}
	}
}
