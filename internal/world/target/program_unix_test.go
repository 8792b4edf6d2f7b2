//go:build unix

package target

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// startScript starts a script that only the server's own PATH leads to, and returns its first line.
func startScript(t *testing.T, script string, words ...string) (p *Process, dir, line string) {
	dir = t.TempDir()
	_ = os.Mkdir(filepath.Join(dir, "bin"), 0o700) // the write fails without it
	if err := os.WriteFile(filepath.Join(dir, "bin", words[0]), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	p, err := Start(t.Context(), Spec{Command: words, Dir: dir, Env: map[string]string{"PATH": "bin", "DIR": dir}}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	line, _ = bufio.NewReader(p.Stdout).ReadString('\n')
	return p, dir, strings.TrimSpace(line)
}

func TestTheServersOwnPathFindsItsCommand(t *testing.T) {
	if _, _, line := startScript(t, "echo ours", "sort"); line != "ours" {
		t.Errorf("it said %q", line)
	}
	if got := (Spec{Command: []string{"sh"}, Env: map[string]string{"PATH": t.TempDir()}}).Program(); got != "sh" {
		t.Errorf("a command that is not there became %q", got)
	}
}

func TestTheMinimalEnvironmentIsThatOfTheOfficialClients(t *testing.T) {
	for _, name := range []string{"USER", "LOGNAME", "SHELL", "TERM", "WITHHELD"} {
		t.Setenv(name, "set")
		if passed := slices.Contains(Spec{}.Environment(), name+"=set"); passed == (name == "WITHHELD") {
			t.Errorf("%s is passed on: %v", name, passed)
		}
	}
}

// engine stands for docker, and its file "label" for a container that runs.
const engine = `case $1 in
run) echo "label=$3" >"$DIR/label"; echo "$*"; read -r _ ;;
ps) read -r label <"$DIR/label" && [ "$4" = "$label" ] && echo c0ffee ;;
kill) echo "$2" >"$DIR/killed" ;;
esac`

func TestAContainerEndsWithTheRun(t *testing.T) {
	for name, end := range map[string]func(*Process){
		"stopped": (*Process).Stop,
		"we died": func(p *Process) { _, _ = p.watchdog.lifeline.Close(), p.watchdog.command.Wait() },
	} {
		p, dir, line := startScript(t, engine, "docker", "run", "-i", "notes")
		end(p)
		if killed, _ := os.ReadFile(filepath.Join(dir, "killed")); string(killed) != "c0ffee\n" || !strings.HasSuffix(line, " -i notes") {
			t.Errorf("%s: ran %q, killed %q", name, line, killed)
		}
	}
}

func TestOnlyRunIsLabelled(t *testing.T) {
	for line, want := range map[string]string{
		"podman --context run container run a": "podman --context run container run --label M a",
		"docker exec a npm run b":              "",
		"docker -H":                            "",
		"npm run docker":                       "",
	} {
		command := &exec.Cmd{Args: strings.Fields(line)}
		labelled := labelContainer(command, "M") != nil
		if got := strings.Join(command.Args, " "); labelled != (want != "") || labelled && got != want {
			t.Errorf("%s became %s", line, got)
		}
	}
}
