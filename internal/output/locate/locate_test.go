package locate

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcp-shakedown/shakedown/rule"
)

func TestFindings(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		".git/HEAD":                     "",
		"app/server.js":                 "// get_note is below\nconst used = ['get_note'];\n\nserver.registerTool(\n  'get_note',\n",
		"app/server.test.js":            "callTool({name: 'get_note'}); callTool({name: 'add'})\n",
		"app/tools.py":                  "import x\n\n@mcp.tool()\ndef add(a, b):\n",
		"app/store/notes.go":            "package store\n",
		"app/node_modules/sdk/index.js": "tool('hidden')\n",
	} {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const entry = "app/server.js:1 entry-point"
	for _, c := range []struct{ tool, evidence, want string }{
		{"get_note", "exit status 1: TypeError: x (" + root + "/app/server.js:41)", "app/server.js:41 stack-frame"},
		{"", `File "` + root + `/app/tools.py", line 7, in add`, "app/tools.py:7 stack-frame"},
		{"", "panic: boom (example.test/mod/app/store/notes.go:12)", "app/store/notes.go:12 stack-frame"},
		{"", "at Notes.get(notes.go:3)", "app/store/notes.go:3 stack-frame"},
		{"get_note", "Error (" + root + "/app/node_modules/sdk/index.js:9)", "app/server.js:5 tool-definition"},
		{"add", "", "app/tools.py:4 tool-definition"},
		{"hidden", "", entry},
		{"", "Error (../../outside/app/server.js:3)", entry},
		{"", "connect 127.0.0.1:8080", entry},
	} {
		f := &rule.Finding{ID: "id", Tool: c.tool, Evidence: c.evidence}
		at := Findings([]*rule.Finding{f}, filepath.Join(root, "app"), []string{"node", "server.js"})["id"]
		if got := fmt.Sprintf("%s:%d %s", at.File, at.Line, at.Basis); got != c.want {
			t.Errorf("tool %q with %q is at %s, want %s", c.tool, c.evidence, got, c.want)
		}
	}
}
