//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/transport"
)

// With a journal every message is read on its way, and without one none is.
var wrapModes = map[string][]string{"unread": {"wrap"}, "read": {"wrap", "--journal", "journal.jsonl"}}

func TestWrapPassesBytesStderrAndExitStatus(t *testing.T) {
	input := "{ \"jsonrpc\":\"2.0\", \"id\":1.0, \"method\":\"ping\" }\r\n{\"jsonrpc\":\"2.0\",\"id\":1.0,\"result\":{\"b\":1e400,\"a\":\"\\u00e9\"}}\n" +
		"\n\xff not JSON\n[]\n" + strings.Repeat("long ", 100_000) + "\nno newline"
	for name, mode := range wrapModes {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			command := newWorkdir(t).command(append(slices.Clip(mode), "--", "sh", "-c", `cat; printf '\033[1m%s' "$MINE" >&2; exit 7`)...)
			command.Stdin, command.Stdout, command.Stderr, command.Env = strings.NewReader(input), &stdout, &stderr, append(command.Env, "MINE=mine")
			if _ = command.Run(); command.ProcessState.ExitCode() != 7 || stdout.String() != input || stderr.String() != "\033[1mmine" {
				t.Errorf("%v, stderr %q, stdout %.200q", command.ProcessState, &stderr, &stdout)
			}
		})
	}
}

// started returns a command that is running, and the first line that it wrote on a pipe.
func (w workdir) started(command *exec.Cmd, pipe func() (io.ReadCloser, error)) string {
	w.Helper()
	output, err := pipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _, _ = command.Process.Signal(syscall.SIGTERM), command.Wait() })
	line, _ := bufio.NewReader(output).ReadString('\n')
	return strings.TrimSpace(line)
}

func TestWrapPassesSignalsAndEndsAsTheServerDoes(t *testing.T) {
	for script, want := range map[string]string{"trap 'exit 9' TERM; echo ready; read line": "exit status 9", "echo ready; read line": "signal: terminated"} {
		t.Run(want, func(t *testing.T) {
			w := newWorkdir(t)
			command := w.command("wrap", "--", "sh", "-c", script)
			if _, err := command.StdinPipe(); err != nil {
				t.Fatal(err)
			}
			w.started(command, command.StdoutPipe)
			if _, _ = command.Process.Signal(syscall.SIGTERM), command.Wait(); command.ProcessState.String() != want {
				t.Errorf("got %v", command.ProcessState)
			}
		})
	}
}

func TestAKilledWrapLeavesAWholeJournal(t *testing.T) {
	w := newWorkdir(t)
	command := w.command(onLab("wrap --journal journal.jsonl --faults error --only ping")...)
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(input, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n")
	w.started(command, command.StdoutPipe)
	_, _ = command.Process.Kill(), command.Wait()
	if e := w.expect(0, "2 messages · 1 fault", "report", "journal.jsonl"); !strings.Contains(e.stdout, "1 run killed") {
		t.Error(e.stdout)
	}
}

func TestWrapRefusesBeforeTheServerStarts(t *testing.T) {
	w := newWorkdir(t)
	w.write("notes.txt", []byte("mine\n"))
	for args, says := range map[string]string{"--faults slow": "use one of latency,", "--faults error:cod=1": "use one of code, message", "-p 2": "from 0 to 1",
		"--faults rate_limit": "add --listen", "--nth 0": "count calls from 1", "--listen http": "write a port", "--journal notes.txt": "is not a journal"} {
		w.expect(2, says, strings.Fields("wrap "+args+" -- touch started")...)
	}
	if _, err := os.Stat(filepath.Join(w.dir, "started")); err == nil {
		t.Error("the server was started")
	}
	w.expect(2, "no server given", "wrap")
	w.expect(3, "cannot start the server", "wrap", "--", "no-such-server")
}

// A run is the most demanding client at hand: it speaks every revision, and notices what a relay changes.
func TestTheLabStaysCorrectThroughEveryRouteOfWrap(t *testing.T) {
	for name, route := range map[string]struct {
		listen bool
		back   string
	}{"stdio to stdio": {false, transport.Stdio}, "stdio to HTTP": {false, transport.Streamable}, "HTTP to stdio": {true, transport.Stdio}, "HTTP to HTTP": {true, transport.Streamable}} {
		t.Run(name, func(t *testing.T) {
			w := newWorkdir(t)
			path := filepath.Join(w.dir, "journal.jsonl")
			back := []string{"--url", labtest.Target(t, transport.Streamable, lab.Options{}).URL}
			if route.back == transport.Stdio {
				back = onLab("")
			}
			target := slices.Concat([]string{"--", os.Args[0], "wrap", "--journal", path}, back)
			if route.listen {
				command := w.command(slices.Concat([]string{"wrap", "--journal", path, "--listen", "0"}, back)...)
				target = []string{"--url", strings.TrimPrefix(w.started(command, command.StderrPipe), "shakedown wrap listens at ")}
			}
			flags := "run --seed 1 --cases 60 --fail-on low --report-dir out"
			if !*labtest.Long {
				flags += " --spec 2024-11-05"
			}
			w.expect(0, "2024-11-05", append(strings.Fields(flags), target...)...)
			if summary, err := journal.Read(path); err != nil || summary.Messages < 120 || len(summary.Findings) > 0 || summary.Examples["echo"] == nil {
				t.Errorf("%v\n%s", err, w.run("report", path).stdout)
			}
		})
	}
}

func TestWrapLearnsTheHeadersOfAToolThatTheClientDidNotList(t *testing.T) {
	command := newWorkdir(t).command("wrap", "--url", labtest.Target(t, transport.Streamable, lab.Options{}).URL)
	command.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"locate","arguments":{"region":"a"},` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}` + "\n")
	if output, err := command.Output(); err != nil || bytes.Count(output, []byte("\n")) != 1 || !bytes.Contains(output, []byte("In memory.")) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestAJournalSeedsTheFuzzer(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	const arguments = `"arguments":{"text":"only a real client says this"}`
	w := newWorkdir(t)
	w.write("real.jsonl", []byte(`{"type":"start","run":"a","seq":1,"formatVersion":1}
		{"type":"message","run":"a","seq":2,"from":"client","message":{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo",`+arguments+`}}}
		{"type":"message","run":"a","seq":3,"of":2,"from":"server","message":{"jsonrpc":"2.0","id":1,"result":{"content":[]}}}`))
	w.expect(0, "No findings", append(strings.Fields("run --seed 1 --cases 100 --spec 2025-11-25 --rule crash.* --seed-journal real.jsonl --"),
		append([]string{os.Args[0]}, onLab("wrap --journal sent.jsonl")...)...)...)
	if !bytes.Contains(w.read("sent.jsonl"), []byte(arguments)) {
		t.Error("the client's arguments were not sent")
	}
}

func TestScanGatesAndBadge(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	w := newWorkdir(t)
	w.expect(0, `"label": "mcp output contract"`, onLab("scan --badge --json --min-error-handling 1")...)
	w.expect(0, `"name": "mine"`, onLab("scan --json --name mine")...)
	w.expect(0, `"missing_required_args": "skipped"`, onLab("scan --json --deny-tool *")...)
	w.expect(1, "below --min-output-schema 0.9", onLab("scan --min-output-schema 0.9")...)
	w.expect(1, "below --min-enforceable 0.9", onLab("scan --min-enforceable 0.9")...)
	w.expect(2, "a fraction from 0 to 1", onLab("scan --min-enforceable 80")...)
	w.expect(3, `"handshake_ok": false`, "scan", "--json", "--", "true")
	w.expect(0, `"transport": "http"`, "scan", "--json", "--url", labtest.Target(t, transport.Streamable, lab.Options{}).URL)
}
