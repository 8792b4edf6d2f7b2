package player

import (
	"bytes"
	"maps"
	"net/http"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var canaryPlaceholder = []byte(scenario.Placeholder(scenario.VarCanary))

// sendWatched is send, with a canary of its own for a step that names one.
func (p *Player) sendWatched(step scenario.Step) *scenario.Exchange {
	if !bytes.Contains(step.Message, canaryPlaceholder) {
		return p.send(step, nil)
	}
	if bytes.ContainsRune(step.Message, '>') && !p.config.Scratch.FitsShell() {
		return refused(step)
	}
	canary, err := p.config.Scratch.Arm()
	if err != nil {
		p.current.err = err
		return refused(step)
	}
	x := p.send(step, canary.Vars)
	var response []byte
	if x.Reply != nil {
		response = x.Reply.Raw
	}
	for _, kind := range canary.Hits(response) {
		p.Trace().Canaries = append(p.Trace().Canaries, scenario.CanaryHit{Kind: kind, Exchange: x})
	}
	return x
}

// send plays a step that sends a frame. The vars are those of this step alone.
func (p *Player) send(step scenario.Step, vars map[string]string) *scenario.Exchange {
	link, bodiless := p.link, step.Type == scenario.Request
	if link.inputClosed || bodiless && link.http == nil {
		return refused(step)
	}
	data, changes, resolved := p.current.names.resolve(step, p.config, vars)
	changes, hasToken := p.config.withToken(changes)
	if !resolved || !hasToken {
		return refused(step)
	}
	if err := p.config.authorize(p.ctx, false); err != nil {
		p.current.err, p.broken = err, true
		return refused(step)
	}
	var message *scenario.Message
	if !bodiless {
		message = jsonrpc.Parse(data)
	}
	if !step.Opening {
		p.rereadLists(message)
	}
	if err := link.frames.Check(message, changes); err != nil {
		p.current.err = err
		return refused(step)
	}
	if link.heard {
		p.settleEra(message)
		p.host.endBanner()
	}
	if step.Type == scenario.SendRaw && p.config.Transport.Name == transport.Stdio {
		return p.sendRawLines(step, message)
	}
	p.beforeSending(step)
	x := p.recorder.Sent(step, message, false)
	if p.Trace().Server.Tool(x.Tool) != nil && !p.config.Tools.ReadOnly(x.Tool) {
		p.history.wrote = true
	}
	p.network.begin(x, &p.host, p.health, p.current.mode)
	p.transmit(x, data, changes)
	p.awaitSent(x)
	if x.Reply != nil && !step.Opening {
		p.rereadLists(message) // the response may already follow a new definition
	}
	if changes != nil && changes.Method == http.MethodDelete {
		p.spoiled = true
	}
	return x
}

// awaitSent waits for as much as the next step needs.
func (p *Player) awaitSent(x *scenario.Exchange) {
	headed := func() bool { return x.HTTP.Status != 0 || x.HTTP.Ended }
	switch {
	case x.Step.Wait:
		p.settle(x)
	case p.link.http == nil || x.IsRequest() || isBatch(x):
	case x.Sent == nil:
		// The handshake's GET gets a head start, as a server drops what it has no stream for.
		if x.Step.Opening && !p.mutedListener {
			p.mutedListener = !p.pump(p.timing.Grace(nil), headed)
		}
	case p.link.answersApart:
		// Over HTTP, order holds only if what is not a request is acknowledged before the next frame.
		p.pump(p.config.Timeout, func() bool { return x.HTTP.Ended })
	default:
		p.settle(x)
	}
}

// sendRawLines records each message of a write that holds several, so that their responses are placed.
func (p *Player) sendRawLines(step scenario.Step, whole *scenario.Message) *scenario.Exchange {
	var exchanges []*scenario.Exchange
	for line := range bytes.Lines(whole.Raw) {
		if len(bytes.TrimSpace(line)) > 0 {
			exchanges = append(exchanges, p.recorder.Sent(step, jsonrpc.Parse(line), false))
		}
	}
	if exchanges == nil {
		exchanges = append(exchanges, p.recorder.Sent(step, whole, false))
	}
	p.transmit(exchanges[0], whole.Raw, nil)
	for _, x := range exchanges {
		p.awaitSent(x)
	}
	return exchanges[0]
}

// settleEra lists something before the first message that does not name its revision. A server of
// both eras may let a connection's first message after server/discover decide the era, and would
// rightly answer all that follows as an older revision does.
func (p *Player) settleEra(next *scenario.Message) {
	link, trace := p.link, p.Trace()
	if link.eraSettled || link.http != nil || !protocol.Modern(trace.Revision) {
		return
	}
	link.eraSettled = true
	if next.Method == "initialize" {
		return
	}
	if next.Text("params", "_meta", protocol.MetaProtocolVersion) == trace.Revision {
		validity, _ := protocol.Grade(trace.Revision, next)
		correctRequest := validity == scenario.Valid && next.Kind == scenario.RequestKind
		link.eraSettled = correctRequest && next.Method != "server/discover"
		return
	}
	for _, feature := range []string{"tools", "prompts", "resources"} {
		if trace.Server.Declares(feature) {
			x := p.sendFence(feature+"/list", nil)
			p.pump(p.config.Timeout, func() bool { return x.Reply != nil })
			return
		}
	}
}

// transmit sends the frame of an exchange that has been recorded.
func (p *Player) transmit(x *scenario.Exchange, data []byte, changes *scenario.HTTP) *outgoing {
	trace := p.Trace()
	frame := transport.Frame{Data: data, Raw: x.Step.Type == scenario.SendRaw, HTTP: changes, Wire: x.Step.Wire}
	if p.link.http != nil {
		frame.Header = protocol.Headers(trace.Revision, x.Sent, trace.Server)
		maps.Copy(frame.Header, p.credentials(x.Step.Actor, x.Tool))
		x.HTTP = &scenario.HTTPExchange{}
		p.link.shedStreams()
	}
	if !x.Automatic {
		p.Messages++
	}
	if x.Method == "notifications/initialized" && x.Sound() && trace.Client != nil {
		p.link.initialized = true
	}
	out := &outgoing{Exchange: x, frame: frame}
	p.dispatch(out)
	return out
}

// dispatch sends a frame in its turn. The wait for that is ours, so it is not counted against the server.
func (p *Player) dispatch(out *outgoing) {
	if wait := p.config.Pace.reserve(); wait > 0 {
		p.clock.pause(p.ctx, wait)
		out.SentAt = time.Now()
	}
	link := p.link
	link.seq++
	out.frame.Seq = link.seq
	if link.http != nil {
		link.streams[link.seq] = out
	}
	p.config.debugSent(link, out.frame)
	link.conn.Send(out.frame)
}
