package player

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// caller says whose a connection is. The zero value is the user.
type caller struct{ actor, cookiesOf string }

// parked is a connection that waits while another is in use. What arrives on it is read when its turn comes.
type parked struct {
	link *link
	// host is set on stdio, where each connection has a process of its own.
	host *host
}

// turnTo makes the connection of a step the one in use. It fails if the step's actor is not known.
func (p *Player) turnTo(step scenario.Step) error {
	switch step.Type {
	case scenario.Send, scenario.SendRaw, scenario.Request, scenario.Fence:
	default:
		awaited := p.current.names.exchanges[step.Of]
		if awaited == nil {
			return nil
		}
		step = awaited.Step
	}
	for _, name := range []string{step.Actor, step.SessionOf} {
		if _, known := p.config.Actors[name]; !known && name != "" && name != scenario.Anonymous {
			return fmt.Errorf("a step is by the actor %q; give their token with --actor NAME=VARIABLE", name)
		}
	}
	next := caller{cmp.Or(step.SessionOf, step.Actor), step.CookiesOf}
	if _, known := p.config.Actors[next.actor]; !known {
		next = caller{}
	}
	if next != p.caller {
		p.swap(next)
	}
	return nil
}

func (p *Player) swap(next caller) {
	leaving, coming := parked{link: p.link}, p.parked[next]
	delete(p.parked, next)
	if p.config.Target.URL == "" {
		leaving.host = new(p.host)
		// A process that joins a running one must find the state as that has it.
		joining := host{ctx: p.ctx, config: p.config, site: p.host.site, resume: p.host.process != nil}
		p.host = *cmp.Or(coming.host, &joining)
	}
	p.parked[p.caller] = leaving
	p.caller, p.link = next, coming.link
	p.spoiled = true // the next case expects the user's connection, and no other
}

func (p *Player) closeParked() {
	for _, each := range p.parked {
		if each.host != nil {
			each.host.stop()
		}
		if each.link != nil {
			_ = each.link.conn.Close() // the server may be gone, which is judged elsewhere
		}
	}
	clear(p.parked)
	p.caller = caller{}
}

// credentials returns the headers for a frame on the connection in use. Fences and answers may name no actor.
func (p *Player) credentials(actor, tool string) http.Header {
	header := p.config.Credentials(cmp.Or(actor, p.caller.actor), tool)
	if p.caller.cookiesOf != "" {
		header = header.Clone()
		credential.AddCookies(header, p.Trace(), p.caller.cookiesOf, p.config.Secrets)
	}
	return header
}

// environment returns the variables of a server that is started for an actor.
func (c *Config) environment(actor string) map[string]string {
	own := c.Actors[cmp.Or(actor, c.User)].Env
	if len(own) == 0 {
		return c.Target.Env
	}
	all := map[string]string{}
	maps.Copy(all, c.Target.Env)
	maps.Copy(all, own)
	return all
}
