//go:build unix && !linux

package target

import (
	"os/exec"
	"syscall"
)

func isolate(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// descendants finds none here: the process group stands for the tree.
func descendants(int) []int { return nil }

func marked(int, string) []int { return nil }
