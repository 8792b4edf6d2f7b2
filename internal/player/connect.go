package player

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// listenPoll is how often a starting server's port is tried; no event says that it is open.
const listenPoll = 5 * time.Millisecond

// minOpenTime is what a connection gets for opening, however short the timeout for responses.
const minOpenTime = 5 * time.Second

// Endpoint says where the server listens, and how it may be reached.
func (c *Config) Endpoint() transport.Endpoint {
	return transport.Endpoint{URL: c.Target.URL, Header: c.Credentials("", ""), TLS: c.TLS, Dial: c.Network.Dial, MaxFrame: c.MaxFrame}
}

// Disconnect drops the connection. On stdio the process goes with it, and so does one that
// was offered roots, since it may have put them in place of its own folders.
func (p *Player) Disconnect() {
	if p.config.Target.URL == "" || p.process != nil && p.link != nil && p.link.declaredRoots() {
		p.Stop()
		return
	}
	p.closeLink()
	p.spoiled = false
	p.history.disconnected()
}

func (l *link) declaredRoots() bool {
	return slices.ContainsFunc(l.opening, func(step scenario.Step) bool {
		m := jsonrpc.Parse(step.Message)
		return m.Has("params", "capabilities", "roots") || m.Has("params", "_meta", protocol.MetaClientCapabilities, "roots")
	})
}

// Stop drops the connection and ends a started server.
func (p *Player) Stop() {
	if p.config.Target.URL != "" {
		p.closeLink()
	}
	if p.process != nil {
		p.process.Stop()
		p.process = nil
	}
	p.closeLink()
	p.broken, p.spoiled, p.history = false, false, history{inherited: p.history.inherited}
}

func (p *Player) closeLink() {
	if p.link != nil {
		_ = p.link.conn.Close() // the server may be gone, which is judged elsewhere
	}
	p.link, p.nextID = nil, 0
}

// connect returns false, with the reason in p.err, if no connection can be had.
func (p *Player) connect() bool {
	if p.link == nil && p.err == nil {
		p.err = p.open()
		p.broken = p.broken || p.err != nil
	}
	return p.link != nil
}

func (p *Player) open() error {
	config, openedAt := p.config, time.Now()
	endpoint := config.Endpoint()
	starts := p.Starts
	if err := p.start(); err != nil {
		return err
	}
	if err := p.authorize(p.Starts > starts); err != nil {
		return err
	}
	endpoint.Header = config.Credentials("", "")
	if endpoint.URL == "" {
		endpoint.Stdin, endpoint.Stdout = p.process.Pipes()
	}
	opening, cancel := context.WithTimeout(p.ctx, max(config.Timeout, minOpenTime))
	defer cancel()
	conn, err := config.Transport.Open(opening, endpoint)
	if refusal := (*guard.Refusal)(nil); errors.As(err, &refusal) {
		return refusal
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		err = fmt.Errorf("%w; pass its authority's certificate with --ca-cert", err)
	}
	if err != nil {
		return &target.UnavailableError{Reason: fmt.Sprintf("cannot connect to %s: %v", config.Target, err), Stderr: p.Stderr()}
	}
	p.link = &link{conn: conn, frames: guard.Frames{Tools: config.Tools}, streams: map[int]*scenario.Exchange{},
		sent: map[int]outgoing{}, openedAt: openedAt}
	p.link.http, _ = conn.(transport.HTTPConn)
	p.debugf("· connected over %s", config.Transport.Name)
	p.recorder.Reconnect()
	trace := p.Trace()
	trace.Revision, trace.Client = p.revision, nil
	return nil
}

func (p *Player) start() error {
	spec := p.config.Target
	switch {
	case p.process != nil:
		return nil
	case !spec.Started() && len(p.history.steps) <= 1:
		return target.Reset(p.ctx, spec)
	case !spec.Started():
		return nil
	case spec.URL != "" && p.listening():
		return &target.UnavailableError{Reason: fmt.Sprintf(
			"something already listens at %s; stop it, or leave out the command to test that server", spec.URL)}
	}
	process, err := p.config.start(p.ctx)
	if err != nil {
		return err
	}
	p.process, p.banner = process, -1
	p.Starts++
	if spec.URL == "" {
		return nil
	}
	return p.awaitListening()
}

func (p *Player) awaitListening() error {
	deadline, address := time.After(p.config.StartupTimeout), p.config.Target.URL
	for !p.listening() {
		select {
		case <-time.After(listenPoll):
		case <-p.ctx.Done():
			return p.ctx.Err()
		case <-p.process.Exited():
			exit := p.process.Exit(0)
			return &target.UnavailableError{Reason: fmt.Sprintf("the server ended (%s) before it listened at %s", exit.Status, address), Stderr: exit.Stderr}
		case <-deadline:
			return &target.UnavailableError{Stderr: p.Stderr(), Reason: fmt.Sprintf(
				"nothing listened at %s within %s; check the port, or raise --startup-timeout", address, p.config.StartupTimeout)}
		}
	}
	return nil
}

func (p *Player) listening() bool {
	address, err := url.Parse(p.config.Target.URL)
	if err != nil {
		return false
	}
	port := cmp.Or(address.Port(), map[string]string{"https": "443", "wss": "443"}[address.Scheme], "80")
	conn, err := p.config.Network.Dial(p.ctx, "tcp", net.JoinHostPort(address.Hostname(), port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
