package stored

import "syscall"

// detached keeps the keeper from the Ctrl-C that is meant for the run.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
