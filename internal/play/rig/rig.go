// Package rig assembles what is needed to talk to one target, and finds out what the target is.
package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
	"github.com/mcp-shakedown/shakedown/transport/sse"
	"github.com/mcp-shakedown/shakedown/transport/stdio"
	"github.com/mcp-shakedown/shakedown/transport/streamable"
	"github.com/mcp-shakedown/shakedown/transport/websocket"
)

// Defaults.
const (
	DefaultTimeout        = 5 * time.Second
	DefaultStartupTimeout = 60 * time.Second
	logKept               = 1 << 20
)

// Options say how to reach a target, and what may be done to it.
type Options struct {
	Target                  target.Spec
	AllowTools, DenyTools   []string
	AllowNonLoopback        bool
	Timeout, StartupTimeout time.Duration
	MaxMessageBytes         int
	// Rate is the most requests a second, over all workers; 0 sets no limit.
	Rate float64
	// CACert is the path of a PEM file with certificates to trust beside the system's.
	CACert      string
	Credentials credential.Options
	// Getenv, if set, replaces the environment as the source of the actors' credentials.
	Getenv func(name string) string
	// NoRetry makes a 429 the result of its step.
	NoRetry bool
	// Transports are offered beside the built-in ones.
	Transports []transport.Transport
	// Dialer replaces the operating system's. It still passes the guard.
	Dialer func(ctx context.Context, network, address string) (net.Conn, error)
	// Start replaces the operating system in starting the server.
	Start player.Starter
	// Scratch, if set, is used in place of a new space, and is the caller's to close.
	Scratch *scratch.Space
	// Secrets, if set, is added to, so that the caller can redact what it prints itself.
	Secrets *secret.Set
	// Note tells the user of something that was done to their files; by default on stderr.
	Note func(text string)
	// Debug, if set, hears a line for each thing that is sent or received, with its secrets still in it.
	Debug func(line string)
	// Heard, if set, is handed each message of the server as it is read.
	Heard func(*scenario.Message)
}

// Rig is the shared half of a run's players.
type Rig struct {
	player.Config
	// BeforeModern, if set, puts the revision without a handshake after the others, once the server has agreed
	// to one of those. It is called before that revision is tried.
	BeforeModern func()

	log         *target.Tail
	note        func(text string)
	detection   sync.Once
	ownsScratch bool
	listing     sync.Mutex
	lastTools   []scenario.Object
}

// Transports lists the built-in transports, then the extra ones.
func Transports(extra []transport.Transport) []transport.Transport {
	return append([]transport.Transport{stdio.Transport, streamable.Transport, sse.Transport, websocket.Transport}, extra...)
}

// Open checks the options and makes the scratch space. It starts and dials nothing.
func Open(options Options) (*Rig, error) {
	spec := options.Target
	if !spec.Started() && spec.URL == "" {
		return nil, errors.New("no server given; put its command after --, or pass --url")
	}
	r := &Rig{log: &target.Tail{Limit: logKept}, note: options.Note}
	if r.note == nil {
		r.note = func(text string) { fmt.Fprintln(os.Stderr, text) }
	}
	r.Config = player.Config{Target: spec, Pace: &player.Pace{}, Log: r.log, Secrets: cmp.Or(options.Secrets, &secret.Set{}), MaxFrame: options.MaxMessageBytes,
		Debug: options.Debug, Heard: options.Heard, Start: options.Start, Scratch: options.Scratch,
		Network: guard.Network{AllowNonLoopback: options.AllowNonLoopback, Dialer: options.Dialer}.For(options.Target.URL),
		Timeout: cmp.Or(options.Timeout, DefaultTimeout), StartupTimeout: cmp.Or(options.StartupTimeout, DefaultStartupTimeout)}
	if options.Rate < 0 {
		return nil, fmt.Errorf("--rate is %v; it must be positive", options.Rate)
	} else if options.Rate > 0 {
		r.Pace.Interval = time.Duration(float64(time.Second) / options.Rate)
	}
	header, err := spec.Resolve(r.Secrets)
	if err != nil {
		return nil, err
	}
	r.TLS, err = TrustCA(options.CACert)
	if err != nil {
		return nil, err
	}
	if err := r.useCredentials(options.Credentials, header); err != nil {
		return nil, err
	}
	if err := r.useActors(options, header); err != nil {
		return nil, err
	}
	r.NoRetry = options.NoRetry
	r.Tools = guard.NewTools(r.Secrets.RevealAll(options.AllowTools), options.DenyTools)
	if spec.URL != "" {
		if err := r.Network.CheckURL(spec.URL); err != nil {
			return nil, err
		}
	}
	r.Transport, err = ChooseTransport(spec, Transports(options.Transports))
	if err != nil {
		return nil, err
	}
	if r.Scratch == nil {
		r.Scratch, err = scratch.New()
		if err != nil {
			return nil, err
		}
		r.ownsScratch = true
	}
	if err := r.openWorld(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// ChooseTransport returns the transport that a target names, or else the one that its URL implies.
func ChooseTransport(spec target.Spec, transports []transport.Transport) (transport.Transport, error) {
	name, scheme := spec.Transport, ""
	if address, err := url.Parse(spec.URL); err == nil {
		scheme = address.Scheme
	}
	switch {
	case name == "" && spec.URL == "":
		name = transport.Stdio
	case name == "http":
		name = transport.Streamable
	}
	var names []string
	for _, t := range transports {
		names = append(names, t.Name)
		implied := name == "" && slices.Contains(t.Schemes, scheme)
		switch {
		case t.Name != name && !implied:
		case t.Name == transport.Stdio && spec.URL != "":
			return t, errors.New("the stdio transport takes no --url; leave out one of the two")
		case t.Name != transport.Stdio && spec.URL == "":
			return t, fmt.Errorf("the %s transport needs --url", t.Name)
		default:
			return t, nil
		}
	}
	if name == "" {
		return transport.Transport{}, fmt.Errorf("no transport serves %s:// URLs; write the URL like http://127.0.0.1:3000/mcp", scheme)
	}
	return transport.Transport{}, fmt.Errorf("unknown transport %q; use one of %s", name, strings.Join(names, ", "))
}

// CheckTransport refuses a transport that a revision does not have. Either may be empty.
func CheckTransport(name, revision string) error {
	if name == transport.SSE && protocol.Modern(revision) {
		return fmt.Errorf("revision %s has no sse transport; pass --spec %s or older, or --transport streamable-http", revision, protocol.Nov2025)
	}
	return nil
}

// Player returns a new player. The caller stops it.
func (r *Rig) Player(ctx context.Context) *player.Player { return player.New(ctx, &r.Config) }

// ServerLog returns the end of what the started servers wrote to stderr, without secrets.
func (r *Rig) ServerLog() string { return r.Secrets.Redact(r.log.String()) }

// Close puts the stored state back and removes the scratch space, once every player has stopped.
func (r *Rig) Close() {
	if r.World != nil {
		if err := r.World.Close(); err != nil {
			r.note(err.Error())
		}
	}
	if r.ownsScratch {
		_ = r.Scratch.Close() // a temporary folder that stays behind does no harm
	}
}
