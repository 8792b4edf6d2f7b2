package player

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// rejoining saves starts on stdio, where a new connection would be a new process: the next session
// shakes hands with the running one. No specification promises that this works, so it is tried out first, and
// is only for exploring. A verdict always rests on a process of its own.
type rejoining struct {
	wanted bool
	// tried is true once a second handshake was tried out, and works says what came of it.
	tried, works bool
	// left is nil unless a process waits for its next session.
	left *leftSession
}

// lightUse is the most history that leaves a process's memory about as it started.
const lightUse = 64 << 10

type leftSession struct {
	*link
	revision string
	// refused is true if the server turned the handshake down, so that there never was a session.
	refused bool
	lastID  int
	// traffic is its history, unless a probe made that odd.
	traffic []scenario.Step
}

// ShareProcesses lets the sessions that explore follow one another on a stdio server's process.
func (p *Player) ShareProcesses() { p.rejoining.wanted = true }

// Farewell promises that the current trace only ends its server, so that one which has been offered roots will do.
func (p *Player) Farewell() { p.current.farewell = true }

// Shared says whether the connection in use has had an earlier handshake, which a replay will not have.
func (p *Player) Shared() bool { return p.link != nil && p.link.shared }

// TakesSecondHandshake says whether the server has shown that it does.
func (p *Player) TakesSecondHandshake() bool { return p.rejoining.works }

// Vacate ends a session that confirmed something, and says whether its process is kept for one that explores.
func (p *Player) Vacate() bool {
	takesAnother := p.rejoining.works || protocol.Modern(p.current.revision)
	if !p.Reusable() || !takesAnother || p.history.bytes > lightUse {
		return false
	}
	p.current.mode = patience.Explore
	return p.leave()
}

// leave ends the session and keeps its process, if another could use it.
func (p *Player) leave() bool {
	r, l := &p.rejoining, p.link
	if l == nil {
		return r.left != nil
	}
	exploring := r.wanted && p.current.mode == patience.Explore
	sound := l.heard && !p.broken && !l.closed && !l.inputClosed && !l.unsettled && !p.host.exitsWithin(0)
	// Where the state is put back, a new session expects to find it so.
	asItStarted := !p.history.wrote || !p.config.World.Facts().Clean
	if !exploring || !sound || !asItStarted || len(p.parked) > 0 {
		return false
	}
	refused := p.Trace().Server.Capabilities == nil
	r.left = &leftSession{link: l, revision: p.current.revision, refused: refused, lastID: p.nextID}
	if !p.spoiled && !refused {
		r.left.traffic = p.history.ordinary()
	}
	p.link, p.spoiled, p.nextID = nil, false, 0
	p.history = history{inherited: p.history.inherited, wrote: p.history.wrote}
	return true
}

// rejoin takes up the process that was left, if the step opens a session that it can have. Otherwise it stops it.
func (p *Player) rejoin(step scenario.Step) {
	left := p.rejoining.left
	if left == nil {
		return
	}
	if !p.mayRejoin(step) {
		p.stopLeft()
		return
	}
	p.link, p.rejoining.left = newLink(left.conn, p.config, left.openedAt), nil
	p.link.heard, p.link.seq, p.link.fences, p.link.frames = true, left.seq, left.fences, left.frames
	p.link.shared = !left.refused && !protocol.Modern(left.revision)
	p.link.unsettled = p.current.farewell // so that no session follows, should the server outlive this one
	p.nextID, p.history.carried = max(p.nextID, left.lastID), left.traffic
	p.config.debugf("· a new session on the same process")
	p.recorder.Rejoin()
	trace := p.Trace()
	trace.Revision, trace.Client = p.current.revision, nil
}

// stopLeft stops the process that was left. The case that needs a new one has begun, and keeps what it knows.
func (p *Player) stopLeft() {
	id, spoiled := p.nextID, p.spoiled
	p.Stop()
	p.nextID, p.spoiled = id, spoiled
}

func (p *Player) mayRejoin(step scenario.Step) bool {
	r, left := &p.rejoining, p.rejoining.left
	modern := protocol.Modern(p.current.revision)
	bearsRoots := declaresRoots(step) || p.current.farewell
	switch {
	case p.current.mode != patience.Explore, !step.Opening, step.Actor != "":
		return false
	case left.declaredRoots() && !bearsRoots: // it may have put them in place of its own folders
		return false
	case left.refused: // clients then fall back to the older handshake, as here
		return !modern && protocol.Modern(left.revision) && p.ask(left.link, "ping", nil) != nil
	case modern || protocol.Modern(left.revision): // a server of both eras may keep to the first
		return p.current.revision == left.revision
	case !r.tried && left.initialized: // or else it would be the first
		r.tried, r.works = true, p.shakesHandsAgain(left)
	}
	return r.works
}

// shakesHandsAgain says whether a server takes up another revision when asked anew, and then still answers.
func (p *Player) shakesHandsAgain(left *leftSession) bool {
	other := protocol.Nov2024
	if left.revision == other {
		other = protocol.Mar2025
	}
	result := p.ask(left.link, "initialize", protocol.InitializeParams(other, protocol.DefaultCapabilities(other)))
	if result == nil || result.Text("result", "protocolVersion") != other {
		return false
	}
	p.tell(left.link, jsonrpc.NewNotification("notifications/initialized", nil))
	return p.ask(left.link, "ping", nil) != nil
}

func (p *Player) tell(l *link, message scenario.Object) {
	p.clock.pause(p.ctx, p.config.Pace.reserve())
	l.seq++
	frame := transport.Frame{Data: jsonvalue.Encode(message), Seq: l.seq}
	p.config.debugSent(l, frame)
	l.conn.Send(frame)
}

// ask makes a request that is in no trace, since nothing is to be judged by it. It returns nil if no response comes.
func (p *Player) ask(l *link, method string, params scenario.Object) *scenario.Message {
	l.fences++
	id := firstFenceID + l.fences
	p.tell(l, jsonrpc.NewRequest(id, method, params))
	for late := time.After(p.timing.Grace(nil)); ; {
		select {
		case event := <-l.conn.Events():
			p.config.debugReceived(event, nil)
			if event.Kind != transport.Message {
				return nil
			}
			if m := jsonrpc.Parse(event.Data); m.Kind == scenario.ResponseKind && jsonvalue.Equal(m.ID, id) {
				return m
			}
		case <-late:
			return nil
		case <-p.ctx.Done():
			return nil
		}
	}
}
