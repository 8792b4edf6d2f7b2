//go:build unix

package target

import (
	"io"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
)

// watchdogScript waits for its input to end, which only happens if we die. Then it kills the
// server's process group and, where /proc shows them, the marked processes that left the group.
// Any further arguments are a container's filter and its engine.
const watchdogScript = `read _; kill -9 "-$1"
for file in $(grep -las "$2" /proc/[0-9]*/environ); do pid=${file#/proc/}; kill -9 "${pid%/environ}"; done
[ $# -gt 3 ] || exit 0
filter=$3; shift 3
for id in $("$@" ps --quiet --filter "$filter"); do "$@" kill "$id"; done`

// watchdog outlives a SIGKILL of this process, so that the server does not.
type watchdog struct {
	command  *exec.Cmd
	lifeline io.Closer
}

// startWatchdog does without one if there is no shell.
func startWatchdog(pid int, marker string, c *container) watchdog {
	command := exec.Command("/bin/sh", "-c", watchdogScript, "watchdog", strconv.Itoa(pid), marker)
	if c != nil {
		command.Args = slices.Concat(command.Args, []string{c.filter}, c.engine)
		// With the marker, it would kill itself first.
		command.Env = slices.DeleteFunc(slices.Clone(c.env), func(variable string) bool { return variable == marker })
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return watchdog{}
	}
	return watchdog{command, lifeline}
}

func (w watchdog) dismiss() {
	if w.command != nil {
		_, _ = w.command.Process.Kill(), w.command.Wait() // it ends by our signal, and Wait closes the lifeline
	}
}
