// Package player plays steps on a target, through the guard and over a transport, and keeps the trace.
package player

import (
	"context"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/driving"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/internal/play/recorder"
	"github.com/mcp-shakedown/shakedown/internal/world/footprint"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Player drives one server at a time, from one goroutine. It connects when first asked to send.
type Player struct {
	driving.Seal
	// Messages counts the frames of steps; fences and answers to the server are left out.
	Messages int
	// Starts counts the processes started.
	Starts int

	ctx    context.Context
	config *Config
	// explorer is nil unless Explore was called.
	explorer *explorer

	// What lasts as long as the player.
	recorder recorder.Recorder
	clock    clock
	timing   patience.Timing
	health   health.Records
	network  networkWatch
	// mutedListener is true of a server whose GET stream sends no header until it has an event.
	mutedListener bool

	// What lasts as long as the server, or the connection.
	host    host
	history history
	link    *link
	nextID  int
	// caller is whose the link is; those of other actors are parked.
	caller caller
	parked map[caller]parked
	// broken means that the server must be restarted, and spoiled that the connection must not be reused.
	broken, spoiled bool
	rejoining       rejoining

	current playing
}

type explorer struct {
	mayRestart bool
	idle       func()
}

// playing is what lasts as long as one trace.
type playing struct {
	mode patience.Mode
	// revision and server are what each new connection starts from.
	revision string
	server   *scenario.Server
	policy   scenario.Policy
	names    names
	err      error
	// repeats counts the rounds of Repeat steps, and weight is the memory that the messages take.
	repeats, weight int
	// ended is true once further calls would only stall too, and gaveUpAfter is set if a retry is due.
	ended       bool
	gaveUpAfter time.Duration
	farewell    bool
}

// New returns a player that has started nothing yet, and waits out every silence. The context bounds all that it does.
func New(ctx context.Context, config *Config) *Player {
	p := &Player{ctx: ctx, config: config, host: host{ctx: ctx, config: config, site: config.World.NewSite()},
		health:   health.Records{},
		parked:   map[caller]parked{},
		recorder: recorder.Recorder{OnTools: config.Tools.Observe},
		clock:    clock{timer: time.NewTimer(time.Hour)},
		timing:   patience.Timing{Timeout: config.Timeout, StartupTimeout: config.StartupTimeout}}
	p.recorder.OnLate = p.timing.AnsweredLate
	return p
}

// Explore makes each trace that Begin starts wait as little as it can: see ConfirmSilences and, if it
// may restart the server to save time, GaveUpAfter. The player calls idle, if set, while the server works.
func (p *Player) Explore(mayRestart bool, idle func()) {
	p.explorer, p.current.mode = &explorer{mayRestart, idle}, patience.Explore
}

// Begin starts a new trace. The connection is kept if it is in the same revision and fit for use.
func (p *Player) Begin(revision string, server *scenario.Server) *scenario.Trace {
	before, last := p.current, p.Trace()
	if last != nil && before.gaveUpAfter == 0 {
		p.health.NoteCostly(last)
	}
	if p.broken {
		p.Stop()
	} else if p.spoiled || revision != before.revision {
		p.Disconnect()
	}
	if revision != before.revision {
		p.history = history{wrote: p.history.wrote}
	}
	trace := &scenario.Trace{Revision: revision, Transport: p.config.Transport.Name, Server: server,
		World: p.config.World.Facts(), Started: p.config.Target.Started(), Endpoint: p.config.Target.URL,
		Vars: p.config.Scratch.Vars, Credentials: p.config.Secrets.Values()}
	if p.link != nil {
		trace.Revision, trace.Client = last.Revision, last.Client
		if server == before.server {
			trace.Server = last.Server
		}
	}
	p.current = playing{revision: revision, server: server}
	if p.explorer != nil {
		p.current.mode = patience.Explore
	}
	p.recorder.Begin(trace)
	p.history.begin()
	p.clearWorld()
	if before.policy != nil {
		p.history.add(scenario.Step{Type: scenario.Answer})
	}
	return trace
}

// GaveUpAfter returns how long the current trace waited for a call before it gave up, or 0. The case
// must then be played again after Retry, where the call gets the full timeout.
func (p *Player) GaveUpAfter() time.Duration { return p.current.gaveUpAfter }

// Retry is Begin on a fresh server, for the case that was given up.
func (p *Player) Retry() {
	p.Stop()
	p.Begin(p.current.revision, p.current.server)
	p.current.mode = patience.Retry
}

// Context returns the context that bounds the player.
func (p *Player) Context() context.Context { return p.ctx }

// Trace returns the trace being written.
func (p *Player) Trace() *scenario.Trace { return p.recorder.Trace }

// Err returns why the current trace could not be played in full: the target is unavailable,
// the guard refused a step, or the context ended.
func (p *Player) Err() error { return p.current.err }

// Connected says whether a connection is open.
func (p *Player) Connected() bool { return p.link != nil }

// Reusable says whether Begin will keep the connection.
func (p *Player) Reusable() bool { return p.link != nil && !p.broken && !p.spoiled }

// Allowed says whether the guard lets a tool run.
func (p *Player) Allowed(tool string) bool { return p.config.Tools.Judge(tool).Allowed }

// Health returns what this player has learned of each tool.
func (p *Player) Health() health.Records { return p.health }

// Costly says whether a tool's simplest call was slow or unanswered in an earlier trace.
func (p *Player) Costly(tool string) bool { return p.health.Tool(tool).Costly }

// Attached says whether the server is one that we did not start, and so cannot restart.
func (p *Player) Attached() bool { return !p.config.Target.Started() }

// NextID returns a request id that the connection has not seen.
func (p *Player) NextID() int {
	p.nextID++
	return p.nextID
}

// Stderr returns the end of a started server's stderr.
func (p *Player) Stderr() string { return p.host.stderr(0) }

// PIDs returns the processes of a started server.
func (p *Player) PIDs() []int {
	if p.host.process == nil {
		return nil
	}
	return footprint.Tree(p.host.process.PID())
}
