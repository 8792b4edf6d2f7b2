package plugin_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/command"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/plugin"
)

const bePlugin = "be-plugin"

var answers = map[string]string{
	"describe": `{"protocolVersion":1,"generators":[{"name":"mine","weight":50}],"reporters":[{"name":"mine","file":"mine.txt"}],` +
		`"rules":[{"id":"mine.called","severity":"high","title":"Called","methods":["tools/call"]}],"coverage":[{"name":"mine"}]}`,
	"plan":          `{"cases":[{"steps":[{"method":"tools/call","label":"mine","params":{"name":"wipe"}}]}]}`,
	"draw":          `{"steps":[{"method":"tools/call","label":"mine","params":{"name":"echo","arguments":{"text":"a"}}}]}`,
	"check":         `{"saw":true}`,
	"report":        `{"text":"reported"}`,
	"coverage/open": `{}`,
	"coverage/take": `{"blocks":[{"file":"a.rb","firstLine":3,"lastLine":9}]}`,
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == bePlugin {
		serve(os.Args[2])
		return
	}
	labtest.Main(m)
}

// serve is a plugin whose rule reports each call that its own generator got through.
func serve(flaw string) {
	input := bufio.NewScanner(os.Stdin)
	for input.Buffer(nil, 1<<24); input.Scan(); {
		var request struct {
			ID     int
			Method string
		}
		_ = json.Unmarshal(input.Bytes(), &request)
		answer := answers[request.Method]
		switch {
		case flaw == "mute":
			continue
		case flaw == "noisy":
			fmt.Println("starting up")
		case flaw == "future":
			answer = `{"protocolVersion":2}`
		case flaw == "escaping":
			answer = strings.Replace(answer, "mine.txt", "../mine.txt", 1)
		case flaw == "dying" && request.Method == "check":
			fmt.Fprintln(os.Stderr, "out of luck")
			os.Exit(7)
		case request.Method == "check" && strings.Contains(input.Text(), `"label":"mine"`):
			answer = `{"findings":[{"exchange":0}]}`
		}
		fmt.Printf(`{"id":%d,"result":%s}`+"\n", request.ID, answer)
	}
}

func commandLine(flaw string) string { return `"` + os.Args[0] + `" ` + bePlugin + " " + flaw }

func run(t *testing.T, flaw, dir string) (code int, output string) {
	var stdout, stderr strings.Builder
	args := []string{"run", "--plugin", commandLine(flaw), "--report-dir", dir, "--cases", "300", "--seed", "1", "--spec", "2025-11-25",
		"--rule", "mine.*", "--coverage", "mine", "--"}
	code = command.Execute(t.Context(), append(args, labtest.Command(lab.Options{})...), io.MultiReader(), &stdout, &stderr)
	return code, stdout.String() + stderr.String()
}

func TestEveryPartIsUsedAndCasesAreGuarded(t *testing.T) {
	dir := t.TempDir()
	code, output := run(t, "none", dir)
	if code != 1 || !strings.Contains(output, "→ echo") || strings.Contains(output, "→ wipe") || !strings.Contains(output, "7 lines reached") {
		t.Errorf("exit %d\n%s", code, output)
	}
	if text, err := os.ReadFile(filepath.Join(dir, "mine.txt")); string(text) != "reported" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestFailureNamesThePlugin(t *testing.T) {
	for flaw, want := range map[string]string{"noisy": "logs to stderr", "future": "protocolVersion 2", "escaping": "a plain name", "dying": "out of luck"} {
		if code, output := run(t, flaw, t.TempDir()); code != 2 || !strings.Contains(output, want) || !strings.Contains(output, bePlugin+" "+flaw) {
			t.Errorf("%s: exit %d\n%s", flaw, code, output)
		}
	}
	_, err := plugin.Start(t.Context(), plugin.Options{Command: commandLine("mute"), Patience: time.Millisecond, Redact: strings.Clone, OnFailure: func(error) {}})
	if err == nil || !strings.Contains(err.Error(), "did not answer describe") {
		t.Errorf("got %v", err)
	}
}
