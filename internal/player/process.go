package player

import (
	"context"
	"io"

	"github.com/mcp-shakedown/shakedown/internal/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Process is a started server. Its methods are those of target.Process.
type Process interface {
	Pipes() (stdin io.WriteCloser, stdout io.ReadCloser)
	PID() int
	Exited() <-chan struct{}
	Exit(logged int) *scenario.Exit
	Logged() int
	LoggedByNow() int
	StderrSince(logged int) string
	Stop()
}

// Starter starts a server, and copies its stderr to log.
type Starter func(ctx context.Context, spec target.Spec, log io.Writer) (Process, error)

func (c *Config) start(ctx context.Context) (Process, error) {
	if c.Start != nil {
		return c.Start(ctx, c.Target, c.Log)
	}
	return target.Start(ctx, c.Target, c.Log)
}
