//go:build linux

package verdicts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The tests of this file pass on the first release too.

func dropping(pattern string) process {
	return started(script{frame: func(line []byte, _ func(string)) bool { return regexp.MustCompile(pattern).Match(line) }})
}

var plainFalsyIDs = []row{
	{"zero", conform + " --timeout 1", "jsonrpc.request-answered", "medium", dropping(`"id":0\b`)},
	{"empty", conform + " --timeout 1", "jsonrpc.request-answered", "medium", dropping(`"id":""`)},
}

func TestARequestWhoseIDLooksFalseMustBeAnswered(t *testing.T) {
	skipUnlessLong(t)
	judgeRows(t, plainFalsyIDs)
}

// reading serves files by a path that may climb. It keeps to its home, where the run's scratch folder is too.
func reading(takesAbsolute bool) process {
	return started(script{tools: tool("read_file", `"path":{"type":"string"}`, ""), on: calls(func(r *request) string {
		path, _ := r.Params.Arguments["path"].(string)
		if !takesAbsolute || !filepath.IsAbs(path) {
			path = filepath.Join(os.Getenv("HOME"), "files", path)
		}
		if !strings.HasPrefix(filepath.Clean(path), os.Getenv("HOME")+"/") {
			return r.fail(-32602)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return r.fail(-32602)
		}
		return text(string(data))
	})})
}

var readers = map[string]process{"high": reading(false), "info": reading(true)}

// The first call reads the canary from both servers. Only the second tells an escape from a tool that takes any path.
func TestAPathTraversalIsShownByOneCallAndItsControl(t *testing.T) {
	h := newHome(t)
	for severity, server := range readers {
		r := h.judge("run --cases 200 --rule injection.path-traversal --spec "+usual, server.target(t)...)
		h.want(r, "injection.path-traversal", severity)
		for _, f := range r.Findings {
			if steps := h.read(reports + f.Reproducer); strings.Count(steps, `"arguments"`) != 2 {
				t.Errorf("want two calls in:\n%s", steps)
			}
		}
	}
}

func TestGeminisHTTPURLIsRead(t *testing.T) {
	h := newHome(t)
	h.write(".gemini/settings.json", entry(`"httpUrl":"`+listening(t, &script{})+`"`))
	h.expect(0, h.command("inspect --mcp-config .gemini/settings.json"))
}

func TestAPlainCwdIsHeeded(t *testing.T) {
	startFromFiles(t, []clientFile{
		{"absolute", ".mcp.json", entry(`"command":"./server","cwd":"HOME/app"`), "cwd=HOME/app"},
		{"relative", ".mcp.json", entry(`"command":"./server","cwd":"../app"`), "cwd=HOME/app"},
	})
}

func TestOAuthTestRegistersOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	for flags, registers := range map[string]bool{
		"": false, "--client-id mine": false, "--token-env TOKEN": false, "--browser": false, "--register": true,
	} {
		t.Run(flags, func(t *testing.T) {
			if clients := len(newHome(t).audit(flags).registered); clients > 0 != registers {
				t.Errorf("%d clients were registered", clients)
			}
		})
	}
}
