package player

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/internal/world"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// listenPoll is how often a starting server's port is tried; no event says that it is open.
	listenPoll = 5 * time.Millisecond
	// exitLag is how long after a connection ends its process may still be leaving.
	exitLag = time.Second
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
	StopAfter(wait time.Duration) (left bool)
}

// Starter starts a server, and copies its stderr to log.
type Starter func(ctx context.Context, spec target.Spec, log io.Writer) (Process, error)

// host is the server behind the connection.
type host struct {
	ctx    context.Context
	config *Config
	site   *world.Site
	// resume is true if the next process is to find what the last one stored.
	resume bool
	// process is nil unless we have started one.
	process Process
	// banner is how much the process had written to stderr once it was up, or -1 before that.
	banner int
	// stalled is true if the process has stopped answering, and so will not notice the end of its input.
	stalled bool
	leaving patience.Leaving
	spares  spares
}

// start runs the target's command.
func (h *host) start(env map[string]string) error {
	if h.takeSpare(env) {
		return nil
	}
	if address := h.config.Target.URL; address != "" && h.listening() {
		return h.unavailable("something already listens at %s; stop it, or leave out the command to test that server", address)
	}
	if len(h.spares.waiting) == 0 {
		h.spares.env = env
	}
	process, err := h.launch(h.site, env, h.resume)
	h.resume = false
	if err == nil {
		h.adopt(process)
	}
	return err
}

func (h *host) launch(site *world.Site, env map[string]string, resume bool) (Process, error) {
	spec := h.config.Target
	spec.Env = env
	spec, err := site.Prepare(spec, resume)
	if err != nil {
		return nil, err
	}
	if h.config.Start != nil {
		return h.config.Start(h.ctx, spec, h.config.Log)
	}
	return target.Start(h.ctx, spec, h.config.Log)
}

func (h *host) adopt(process Process) {
	h.process, h.banner, h.stalled = process, -1, false
	h.site.InUse()
}

func (h *host) stop() {
	switch {
	case h.process == nil:
	case errors.Is(h.ctx.Err(), context.DeadlineExceeded):
		h.process.StopAfter(0)
	case h.spares.wanted > 0 && !h.resume:
		h.process.StopAfter(0) // it has nothing to tidy up that would last
	case h.config.Target.URL != "" || h.stalled || h.exitsWithin(0):
		h.process.StopAfter(0) // only on stdio does the end of input ask a server to leave
	default:
		began := time.Now()
		left := h.process.StopAfter(h.leaving.Wait())
		h.leaving.Observe(left, time.Since(began))
	}
	h.process = nil
	h.site.Ended()
}

// network reaches this host's server, which has one of its own if it is sandboxed.
func (h *host) network() guard.Network {
	guarded := h.config.Network
	if h.site.Sandboxed() {
		guarded.Dialer = h.site.Dial
	}
	return guarded
}

func (h *host) awaitListening() error {
	deadline, address := time.After(h.config.StartupTimeout), h.config.Target.URL
	for address != "" && !h.listening() {
		select {
		case <-time.After(listenPoll):
		case <-h.ctx.Done():
			return h.ctx.Err()
		case <-h.exited():
			return h.unavailable("the server ended (%s) before it listened at %s", h.process.Exit(0).Status, address)
		case <-deadline:
			return h.unavailable("nothing listened at %s within %s; check the port, or raise --startup-timeout",
				address, h.config.StartupTimeout)
		}
	}
	return nil
}

func (h *host) listening() bool {
	address, err := url.Parse(h.config.Target.URL)
	if err != nil {
		return false
	}
	port := cmp.Or(address.Port(), map[string]string{"https": "443", "wss": "443"}[address.Scheme], "80")
	conn, err := h.network().Dial(h.ctx, "tcp", net.JoinHostPort(address.Hostname(), port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func (h *host) unavailable(format string, args ...any) error {
	return &target.UnavailableError{Reason: fmt.Sprintf(format, args...), Stderr: h.stderr(0)}
}

// stderr returns what is kept of it after so many bytes.
func (h *host) stderr(logged int) string {
	if h.process == nil {
		return ""
	}
	return h.process.StderrSince(logged)
}

// endBanner notes that the server is up. What it said until then explains no later death.
func (h *host) endBanner() {
	if h.process != nil && h.banner < 0 {
		h.banner = h.process.LoggedByNow()
		h.site.Up()
		h.addSpares()
	}
}

// exited is closed when the process ends. Without one it is nil, and so never ready.
func (h *host) exited() <-chan struct{} {
	if h.process == nil {
		return nil
	}
	return h.process.Exited()
}

func (h *host) exitsWithin(span time.Duration) bool {
	select {
	case <-h.exited():
	case <-time.After(span):
	case <-h.ctx.Done():
	}
	select {
	case <-h.exited():
		return true
	default:
		return false
	}
}

// death describes how the server ended, if it went with its connection.
func (h *host) death(cause error) *scenario.Exit {
	switch {
	case h.process != nil && h.exitsWithin(exitLag):
		return h.process.Exit(max(0, h.banner))
	case h.ctx.Err() != nil:
		return nil
	case h.config.Target.URL == "":
		return &scenario.Exit{Status: fmt.Sprint(cause), Code: -1, Stderr: h.stderr(0)}
	case !h.listening():
		return &scenario.Exit{Status: "it no longer accepts connections", Code: -1, Stderr: h.stderr(0)}
	}
	return nil
}
