//go:build linux

package verdicts

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"
)

// telling notes how it was started.
var telling = started(script{listen: func(s *script, args []string) {
	note("cwd="+must(os.Getwd()), "args="+strings.Join(args, ","), strings.Join(os.Environ(), " "), "")
	s.readLines()
}})

// clientFile is a client's file with one server, and what that server must then see. In both, HOME stands for the
// home; the server is the program HOME/app/server.
type clientFile struct{ name, path, text, want string }

func startFromFiles(t *testing.T, files []clientFile) {
	t.Parallel()
	for _, file := range files {
		t.Run(file.name, func(t *testing.T) {
			h := newHome(t)
			h.env = append(h.env, "COLOUR=green")
			h.write("app/server", "#!/bin/sh\nexec '"+self+"' serve "+telling.String()+` "$@"`)
			h.write("project/"+file.path, strings.ReplaceAll(file.text, "HOME", h.dir))
			h.expect(0, h.command("inspect --mcp-config project/"+file.path))
			h.noted(strings.ReplaceAll(file.want, "HOME", h.dir))
		})
	}
}

func (h *home) noted(words string) {
	h.Helper()
	for word := range strings.FieldsSeq(words) {
		if notes := h.read("notes"); !strings.Contains(notes, word+" ") {
			h.Errorf("want %s in: %s", word, strings.Split(notes, "\n")[0])
		}
	}
}

func entry(members string) string { return `{"mcpServers":{"s":{` + members + `}}}` }

func TestClientsFilesStartTheirServers(t *testing.T) {
	startFromFiles(t, []clientFile{
		{"its own PATH", ".mcp.json", entry(`"command":"server","env":{"PATH":"HOME/app"}`), "PATH=HOME/app"},
		{"a cwd under the tilde", ".mcp.json", entry(`"command":"./server","cwd":"~/app"`), "cwd=HOME/app"},
		{"a tilde", ".mcp.json", entry(`"command":"~/app/server","args":["~/data"]`), "args=HOME/data"},
		{"a variable without braces", ".mcp.json",
			entry(`"command":"HOME/app/server","env":{"TINT":"$COLOUR"}`), "TINT=green"},
		{"Gemini's relative cwd", ".gemini/settings.json", entry(`"command":"./server","cwd":"../app"`), "cwd=HOME/app"},
		{"Codex's TOML", ".codex/config.toml", "[mcp_servers.s]\ncommand = 'HOME/app/server'\nargs = ['a']\n", "args=a"},
		{"the type local", "mcp-config.json", entry(`"type":"local","command":"HOME/app/server","args":["a"]`), "args=a"},
		{"OpenCode's list", "opencode.json", `{"mcp":{"s":{"type":"local","command":["HOME/app/server","a"]}}}`, "args=a"},
	})
}

func TestAServerGetsWhatClientsPass(t *testing.T) {
	h := newHome(t)
	const passed = "USER=ada LOGNAME=ada SHELL=/bin/sh TERM=dumb"
	h.env = append(h.env, strings.Fields(passed)...)
	h.expect(0, h.command("inspect", telling.target(t)...))
	h.noted(passed)
}

// tidy needs a moment after the end of its input, as if to remove a lock file.
var tidy = started(script{listen: func(s *script, _ []string) {
	signalled := make(chan os.Signal, 1)
	signal.Notify(signalled, syscall.SIGTERM)
	s.readLines()
	select {
	case <-signalled:
		note("signalled")
	case <-time.After(50 * time.Millisecond):
		note("left")
	}
}})

func TestAServerMayLeaveBeforeItIsSignalled(t *testing.T) {
	h := newHome(t)
	h.expect(0, h.command("inspect --spec "+usual, tidy.target(t)...))
	if notes := h.read("notes"); !strings.HasPrefix(notes, "left") {
		t.Errorf("the server was %s", notes)
	}
}

// engine stands in for docker. A container is a file that holds its command line, and lasts until it is killed.
const engine = `#!/bin/sh
cd "$HOME/containers" || exit
case $1 in
run) echo "$@" >$$; exec ../server ;;
ps) for filter; do :; done; grep -l -e "${filter#label=}" -- * ;;
kill) rm "$2" ;;
esac
`

func TestAContainerEndsWithTheRun(t *testing.T) {
	h := newHome(t)
	h.write("bin/docker", engine)
	h.write("server", "#!/bin/sh\nexec '"+self+"' serve "+bare.String())
	h.write("containers/another", "run -i another")
	h.expect(0, h.command("inspect --", h.path("bin/docker"), "run", "-i", "image"))
	if left := must(os.ReadDir(h.path("containers"))); len(left) != 1 || h.read("containers/another") == "" {
		t.Errorf("%d containers run, want only the one that ran before", len(left))
	}
}
