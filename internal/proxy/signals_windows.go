package proxy

import (
	"os"
	"os/signal"
)

// TakeSignals takes over from the program's own handlers. The console interrupts the server by itself.
func TakeSignals() (signals <-chan os.Signal, stop func()) {
	caught := make(chan os.Signal, 1)
	signal.Reset(os.Interrupt)
	signal.Notify(caught, os.Interrupt)
	return caught, func() { signal.Stop(caught) }
}

// ExitLike returns the exit code of a process.
func ExitLike(state *os.ProcessState) int { return state.ExitCode() }
