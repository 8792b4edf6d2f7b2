// Package cli runs Shakedown's command line, for the shakedown binary and for custom ones.
package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/command"
)

// Main runs the command in os.Args with whatever the extensions add, and exits with its code.
func Main(extensions ...extend.Extension) {
	tuneCollector()
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup, where the run is to go on
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	code := command.Execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr, extensions...)
	stop()
	os.Exit(code)
}

// tuneCollector trades a little memory for speed while the heap is small, and the reverse when a
// server floods us. The user's own settings win.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(140)
		debug.SetMemoryLimit(125 << 20)
	}
}
