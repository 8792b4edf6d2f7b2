//go:build unix

package target

import (
	"context"
	"os/exec"
	"syscall"
)

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	return exec.CommandContext(ctx, "sh", "-c", line)
}

func terminate(pid int) { _ = syscall.Kill(-pid, syscall.SIGTERM) }

// kill ends the process group, and descendants that have left it.
func kill(pid int, tree []int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	for _, descendant := range tree {
		_ = syscall.Kill(descendant, syscall.SIGKILL)
	}
}
