package target

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func interpreter() string { return cmp.Or(os.Getenv("COMSPEC"), "cmd.exe") }

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, interpreter())
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: shellLine(line)}
	return command
}

func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if extension := strings.ToLower(filepath.Ext(command.Path)); extension == ".cmd" || extension == ".bat" {
		command.SysProcAttr.CmdLine = batchLine(filepath.Clean(command.Path), command.Args[1:])
		command.Path, _ = exec.LookPath(interpreter()) // without it, starting fails
	}
}

// Windows has no polite signal, and an id may be another process's by now. The watchdog's handles end the tree.

func descendants(int) []int    { return nil }
func marked(int, string) []int { return nil }
func terminate(int)            {}
func kill(int, []int)          {}

// watchdog holds the server in a job, whose processes end when its handle closes, even if we are killed.
type watchdog struct{ job, process windows.Handle }

// startWatchdog makes do with the process alone if there can be no job.
func startWatchdog(pid int, _ string, _ *container) (w watchdog) {
	w.process, _ = windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	w.job, _ = windows.CreateJobObject(nil, nil)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(w.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(w.job, w.process)
	return w
}

func (w watchdog) dismiss() {
	_ = windows.TerminateJobObject(w.job, 1)
	_ = windows.TerminateProcess(w.process, 1)
	_ = windows.CloseHandle(w.job)
	_ = windows.CloseHandle(w.process)
}
