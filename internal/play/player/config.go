package player

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/world"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Config is what the players of one run share.
type Config struct {
	Target    target.Spec
	Transport transport.Transport
	// World is what is supplied around a started server.
	World *world.World
	// Start, if set, starts the server in place of the operating system.
	Start Starter
	// Credentials returns the headers for an actor ("" is the user) and, in a tools/call, its tool.
	Credentials func(actor, tool string) http.Header
	// Actors are those that steps may name. User, if set, is the one as whom all other steps travel.
	Actors map[string]credential.Identity
	User   string
	// Authorize, if set, is called before Credentials, to renew them. A server that was just started may have forgotten them.
	Authorize func(ctx context.Context, justStarted bool) error
	TLS       *tls.Config
	Network   guard.Network
	Tools     *guard.Tools
	Scratch   *scratch.Space
	Secrets   *secret.Set
	// Log receives the server's stderr.
	Log            io.Writer
	Timeout        time.Duration
	StartupTimeout time.Duration
	MaxFrame       int
	Pace           *Pace
	// NoRetry makes a 429 the result of its step, as it is to a contract.
	NoRetry bool
	// Debug, if set, hears a line for each thing that is sent or received. Several players may call it at once.
	Debug func(line string)
	// Heard, if set, is handed each message of the server as it is read.
	Heard func(*scenario.Message)
}

// Endpoint says where the server listens, and how it may be reached.
func (c *Config) Endpoint() transport.Endpoint {
	return transport.Endpoint{URL: c.Target.URL, Header: c.Credentials("", ""), TLS: c.TLS, Dial: c.Network.Dial,
		MaxFrame: c.MaxFrame}
}

// Web makes requests beside the MCP connection, through the same guard.
func (c *Config) Web() oauth.Web {
	return oauth.Web{Network: c.Network, TLS: c.TLS, Timeout: c.Timeout, Secrets: c.Secrets}
}

// authorize renews the tokens that need it. If that fails, nothing more is played.
func (c *Config) authorize(ctx context.Context, justStarted bool) error {
	if c.Authorize == nil {
		return nil
	}
	return c.Authorize(ctx, justStarted)
}

func (c *Config) debugf(format string, args ...any) {
	if c.Debug != nil {
		c.Debug(fmt.Sprintf(format, args...))
	}
}
