package proxy

import (
	"os/exec"
	"syscall"
)

// endWithUs passes on the one signal that cannot be caught.
func endWithUs(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
