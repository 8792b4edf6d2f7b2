//go:build unix

package proxy

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// TakeSignals takes over from the program's own handlers, and returns the signals meant for the server.
func TakeSignals() (signals <-chan os.Signal, stop func()) {
	passed := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
	passed = slices.DeleteFunc(passed, signal.Ignored) // as under nohup, where the server ignores them too
	caught, brokenPipe := make(chan os.Signal, len(passed)), make(chan os.Signal, 1)
	signal.Reset(passed...)
	signal.Notify(caught, passed...)
	signal.Notify(brokenPipe, syscall.SIGPIPE) // a write to a client that has gone is then an error, and not our end
	return caught, func() {
		signal.Stop(caught)
		signal.Stop(brokenPipe)
	}
}

// ExitLike returns the exit code of a process as a shell shows it. If a signal ended that process,
// it ends this one in the same way where it can, as a client may tell the two apart.
func ExitLike(state *os.ProcessState) int {
	status, _ := state.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return state.ExitCode()
	}
	// The Go runtime answers the others with a stack dump, or not at all.
	if cause := status.Signal(); slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL}, cause) {
		signal.Reset(cause)
		_ = syscall.Kill(os.Getpid(), cause)
		time.Sleep(leaveTime) // delivery is not immediate
	}
	return 128 + int(status.Signal())
}
