package target

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	return exec.CommandContext(ctx, "cmd", "/C", line)
}

func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// descendants finds none here: taskkill walks the tree itself.
func descendants(int) []int { return nil }

// terminate is forceful, since Windows has no polite signal and a tree is only found through a live root.
func terminate(pid int) { _ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).Run() }

func kill(int, []int) {}

func marked(int, string) []int { return nil }

type watchdog struct{}

func startWatchdog(int, string) watchdog { return watchdog{} }

func (watchdog) dismiss() {}
