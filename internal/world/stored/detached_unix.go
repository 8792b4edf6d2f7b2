//go:build unix

package stored

import "syscall"

// detached keeps the keeper from signals that are meant for the run's process group or terminal.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
