// Package player plays steps on a target, through the guard and over a transport, and keeps the trace.
package player

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/driving"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/internal/recorder"
	"github.com/mcp-shakedown/shakedown/internal/scratch"
	"github.com/mcp-shakedown/shakedown/internal/secret"
	"github.com/mcp-shakedown/shakedown/internal/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// patientSteps is the length up to which a scenario waits out each silence before its next step.
const patientSteps = 20

// Config is what the players of one run share.
type Config struct {
	Target    target.Spec
	Transport transport.Transport
	// Start, if set, starts the server in place of the operating system.
	Start Starter
	// Credentials returns the headers for an actor ("" is the user) and, in a tools/call, its tool.
	Credentials func(actor, tool string) http.Header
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
}

// Player drives one server at a time, from one goroutine. It connects when first asked to send.
type Player struct {
	driving.Seal
	// Hasty makes a fence alone stand for silence until Ripen confirms it, so that a run waits for nothing.
	Hasty bool
	// Impatient lets a hasty player give a call up early; see Impatience.
	Impatient bool
	// Idle, if set, is called while the server works on a request.
	Idle func()
	// Messages counts the frames of steps; fences and answers to the server are left out.
	Messages int
	// Starts counts the processes started.
	Starts int

	ctx      context.Context
	config   *Config
	recorder recorder.Recorder
	process  Process
	link     *link
	latency  latencies
	stalls   stalls
	health   health.Records
	outreach outreach
	timer    *time.Timer
	// paused is the time spent holding frames back, and weight the memory that the trace's messages take.
	paused time.Duration
	weight int

	// revision and server are what each new connection starts from.
	revision string
	server   *scenario.Server
	policy   scenario.Policy
	named    map[string]*scenario.Exchange
	history  history
	err      error
	nextID   int
	nextName int
	costly   map[string]bool
	repeats  int
	// canaryVars lead to the canary of the step being sent.
	canaryVars map[string]string
	// broken means that the server must be restarted, and spoiled that the connection must not be reused.
	broken, spoiled bool
	// abandoned ends the current case, whose further calls would only stall too.
	abandoned bool
	// impatience is the wait after which the current case was given up, and again marks its second playing.
	impatience time.Duration
	again      bool
	replaying  bool
	// mutedListener is true of a server whose GET stream sends no header until it has an event.
	mutedListener bool
	// delayed are the tools and methods for which the server keeps to a rate by answering late.
	delayed []string
	// banner is how much the process had written to stderr once it was up, or -1 before that.
	banner int
}

// link is the state of one connection.
type link struct {
	conn    transport.Conn
	http    transport.HTTPConn // nil unless frames are HTTP requests
	frames  guard.Frames
	streams map[int]*scenario.Exchange
	sent    map[int]outgoing
	// resumed maps each GET that continues a stream to the request whose stream it was.
	resumed map[*scenario.Exchange]*scenario.Exchange
	seq     int
	fences  int
	// heard is false until the server has shown that it is up.
	heard bool
	// eraSettled is true once the server has had a request that shows which era the client speaks.
	eraSettled bool
	// initialized is true once the client has completed a handshake.
	initialized bool
	closed      bool
	inputClosed bool
	openedAt    time.Time
	opening     []scenario.Step
	// ignored holds the requests of the server that the policy has left open.
	ignored []*scenario.Message
}

// New returns a player that has started nothing yet. The context bounds all that it does.
func New(ctx context.Context, config *Config) *Player {
	p := &Player{ctx: ctx, config: config, stalls: stalls{}, health: health.Records{}, timer: time.NewTimer(time.Hour)}
	p.recorder.OnTools = config.Tools.Observe
	return p
}

// Begin starts a new trace. The connection is kept if it is in the same revision and fit for use.
func (p *Player) Begin(revision string, server *scenario.Server) *scenario.Trace {
	p.noteCostly()
	if p.broken {
		p.Stop()
	} else if p.spoiled || revision != p.revision {
		p.Disconnect()
	}
	if revision != p.revision {
		p.history = history{wrote: p.history.wrote}
	}
	trace := &scenario.Trace{Revision: revision, Transport: p.config.Transport.Name, Server: server,
		Endpoint: p.config.Target.URL, Vars: p.config.Scratch.Vars, Credentials: p.config.Secrets.Values()}
	if last := p.recorder.Trace; p.link != nil {
		trace.Revision, trace.Client = last.Revision, last.Client
		if server == p.server {
			trace.Server = last.Server
		}
	}
	p.revision, p.server, p.err, p.named, p.nextName, p.repeats = revision, server, nil, nil, 0, 0
	p.weight, p.abandoned, p.impatience, p.again = 0, false, 0, false
	p.recorder.Begin(trace)
	p.history.begin()
	if p.policy != nil {
		p.policy = nil
		p.history.add(scenario.Step{Type: scenario.Answer})
	}
	return trace
}

// Context returns the context that bounds the player.
func (p *Player) Context() context.Context { return p.ctx }

// Trace returns the trace being written.
func (p *Player) Trace() *scenario.Trace { return p.recorder.Trace }

// Err returns why the current trace could not be played in full: the target is unavailable,
// the guard refused a step, or the context ended.
func (p *Player) Err() error { return p.err }

// Connected says whether a connection is open.
func (p *Player) Connected() bool { return p.link != nil }

// Broken says whether the server has died or stalled, so that Begin will restart it.
func (p *Player) Broken() bool { return p.broken }

// Reusable says whether Begin will keep the connection.
func (p *Player) Reusable() bool { return p.link != nil && !p.broken && !p.spoiled }

// Allowed says whether the guard lets a tool run.
func (p *Player) Allowed(tool string) bool { return p.config.Tools.Judge(tool).Allowed }

// Attached says whether the server is one that we did not start, and so cannot restart.
func (p *Player) Attached() bool { return !p.config.Target.Started() }

// NextID returns a request id that the connection has not seen.
func (p *Player) NextID() int {
	p.nextID++
	return p.nextID
}

// Stderr returns the end of a started server's stderr.
func (p *Player) Stderr() string {
	if p.process == nil {
		return ""
	}
	return p.process.StderrSince(0)
}

// Steps returns what replays the current trace alone: the connection's handshake, then its own steps.
func (p *Player) Steps() []scenario.Step {
	steps := p.Trace().Steps
	if p.history.inherited == nil {
		return steps
	}
	return slices.Concat(p.history.inherited, steps)
}

// History returns the steps since the server was started, as far back as they are kept.
func (p *Player) History() []scenario.Step { return slices.Clip(p.history.steps) }

// Play runs a whole scenario on a fresh server (a fresh session when attached), and checks at the
// end that the server still answers.
func (p *Player) Play(s scenario.Scenario, server *scenario.Server) (*scenario.Trace, error) {
	p.Stop()
	return p.Continue(s, server)
}

// Continue is Play on whatever server is running. Its handshake is skipped if the connection has had the same one.
func (p *Player) Continue(s scenario.Scenario, server *scenario.Server) (*scenario.Trace, error) {
	steps, opening := s.Steps, 0
	for opening < len(steps) && steps[opening].Opening {
		opening++
	}
	if p.Reusable() && s.Revision == p.revision && opening > 0 && sameSteps(steps[:opening], p.link.opening) {
		steps = steps[opening:]
	} else {
		p.Disconnect()
	}
	hasty := p.Hasty
	p.Hasty, p.replaying = len(steps) > patientSteps, true
	defer func() { p.Hasty, p.replaying = hasty, false }()
	trace := p.Begin(s.Revision, server)
	for _, step := range steps {
		p.Do(step)
	}
	if len(steps) == 0 {
		p.connect()
	}
	if p.link != nil && !p.broken && !p.link.inputClosed {
		p.fence(nil)
	}
	p.Ripen(trace, true)
	return trace, p.err
}

func sameSteps(a, b []scenario.Step) bool {
	return slices.EqualFunc(a, b, func(x, y scenario.Step) bool {
		return x.Type == y.Type && x.Actor == y.Actor && string(x.Message) == string(y.Message)
	})
}
