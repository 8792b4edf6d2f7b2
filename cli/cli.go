// Package cli runs Shakedown's command line, for the shakedown binary and for custom ones.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcp-shakedown/shakedown/internal/command"
)

// Main runs the command in os.Args and exits with its code.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := command.Execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
