package player

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// minOpenTime is what a connection gets for opening, however short the timeout for responses.
const minOpenTime = 5 * time.Second

// Disconnect drops the connection. On stdio the process goes with it, unless sessions share it. So does one that
// was offered roots, since it may have put them in place of its own folders.
func (p *Player) Disconnect() {
	if p.leave() {
		return
	}
	holdsRoots := p.host.process != nil && p.link != nil && p.link.declaredRoots()
	if p.config.Target.URL == "" || holdsRoots {
		p.Stop()
		return
	}
	p.closeLink()
	p.spoiled = false
	p.history.disconnected()
}

// Stop drops the connection and ends a started server.
func (p *Player) Stop() {
	if p.config.Target.URL != "" {
		p.closeLink() // the session is ended while the server can hear of it
	}
	p.host.stop()
	p.host.resume = false
	p.closeLink()
	p.broken, p.spoiled, p.history = false, false, history{inherited: p.history.inherited}
}

func (p *Player) closeLink() {
	if p.link != nil {
		_ = p.link.conn.Close() // the server may be gone, which is judged elsewhere
	}
	if left := p.rejoining.left; left != nil {
		_ = left.conn.Close() // as above
	}
	p.link, p.rejoining.left, p.nextID = nil, nil, 0
	p.closeParked()
}

// connect opens a connection if there is none. If none can be had, Err says why.
func (p *Player) connect() {
	if p.link != nil || p.Err() != nil {
		return
	}
	if err := p.open(); err != nil {
		p.current.err, p.broken = err, true
	}
}

func (p *Player) open() error {
	if p.rejoining.left != nil {
		p.stopLeft()
	}
	config, openedAt, wasRunning := p.config, time.Now(), p.host.process != nil
	if err := p.start(); err != nil {
		return err
	}
	if err := config.authorize(p.ctx, !wasRunning && !p.Attached()); err != nil {
		return err
	}
	endpoint := config.Endpoint()
	endpoint.Dial = p.host.network().Dial
	endpoint.Header = p.credentials("", "")
	if endpoint.URL == "" {
		endpoint.Stdin, endpoint.Stdout = p.host.process.Pipes()
	}
	opening, cancel := context.WithTimeout(p.ctx, max(config.Timeout, minOpenTime))
	defer cancel()
	conn, err := config.Transport.Open(opening, endpoint)
	if refusal, refused := errors.AsType[*guard.Refusal](err); refused {
		return refusal
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		err = fmt.Errorf("%w; pass its authority's certificate with --ca-cert", err)
	}
	if err != nil {
		return p.host.unavailable("cannot connect to %s: %v", config.Target, err)
	}
	p.link = newLink(conn, config, openedAt)
	config.debugf("· connected over %s", config.Transport.Name)
	p.recorder.Reconnect()
	trace := p.Trace()
	trace.Revision, trace.Client = p.current.revision, nil
	return nil
}

// start makes sure that the server runs. One that we cannot start is reset instead, before its first step.
func (p *Player) start() error {
	switch {
	case p.Attached() && len(p.history.steps) <= 1:
		return target.Reset(p.ctx, p.config.Target)
	case p.Attached() || p.host.process != nil:
		return nil
	}
	if err := p.host.start(p.config.environment(p.caller.actor)); err != nil {
		return err
	}
	p.Starts++
	return p.host.awaitListening()
}
