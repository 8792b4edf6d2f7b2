package coverage

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/report"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func missed(h report.HandlerCoverage) (numbers []int) {
	for _, line := range h.Missed {
		numbers = append(numbers, line.Number)
	}
	return numbers
}

func TestAHandlerIsFoundInEachStyleOfRegistering(t *testing.T) {
	for name, source := range map[string]string{
		"function":  "@tool()\ndef get_note(\n    id,\n) -> str:\n    MISSED\nother()",
		"decorator": "x()\ny()\n@tool(name='get_note')\ndef fetch():\n    MISSED\nother()",
		"arguments": "server.tool(\n  'get_note',\n  {},\n  async () => {\n    MISSED\n  },\n);\nother()",
		"inline":    "x()\nserver.tool('get_note', {\n  a: 1,\n}, async () => {\n  MISSED\n});\nother()",
		"dispatch": "list('get_note')\nswitch (name) {\n  case 'get_note':\n    first()\n    MISSED\n  case 'other':\n   " +
			" other()",
		"method": "package x\n\nfunc (s *server) handleGetNote() {\n\tfirst()\n\tMISSED\n}\nother()",
	} {
		file := write(t, "server", source)
		reached := Reached{}
		reached.Add([]extend.Block{{File: file, FirstLine: 1, LastLine: 4},
			{File: file, FirstLine: 1, LastLine: 7, Exists: true}})
		found := reached.Summary("", "get_note", "absent").Handlers
		if len(found) != 1 || !slices.Equal(missed(found[0]), []int{5}) {
			t.Errorf("%s: got %+v, want line 5 alone", name, found)
		}
	}
}

func TestCodeThatMerelyExistsIsNotNew(t *testing.T) {
	reached, block := Reached{}, extend.Block{File: "a", FirstLine: 1, LastLine: 1, Exists: true}
	if reached.Add([]extend.Block{block}) || reached.Summary("").Lines != 0 {
		t.Error("it counts as reached")
	}
	block.Exists = false
	if !reached.Add([]extend.Block{block}) || reached.Add([]extend.Block{block}) {
		t.Error("running it must be new once")
	}
}

func TestPythonReportsOnlyTheServersOwnLines(t *testing.T) {
	program, err := exec.LookPath("python3")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("it needs python3 and Unix sockets")
	}
	server := write(t, "server.py", "import json\ndef echo(text):\n    if text == 'rare':\n        return 1\n    "+
		"return json.dumps(text)\n"+
		"print(echo('a'), flush=True)\ninput()\n")
	dir, err := os.MkdirTemp("", "cover") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	watcher, err := python.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, server)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+watcher.Environment(nil)["PYTHONPATH"])
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = watcher.Close(), input.Close(), cmd.Wait() })
	bufio.NewScanner(output).Scan()
	blocks, err := watcher.Take([]int{cmd.Process.Pid})
	if err != nil {
		t.Fatal(err)
	}
	reached := Reached{}
	reached.Add(blocks)
	summary := reached.Summary("python", "echo")
	if len(summary.Files) != 1 || len(summary.Handlers) != 1 || !slices.Equal(missed(summary.Handlers[0]), []int{4}) {
		t.Errorf("got %+v, want only line 4 of server.py missed", summary)
	}
}
