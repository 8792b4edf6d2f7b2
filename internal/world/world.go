// Package world supplies what is around a started server: its confinement, its stored state, and a
// stand-in for the APIs that it calls.
package world

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
	"github.com/mcp-shakedown/shakedown/internal/world/layer"
	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/internal/world/stored"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Options say what to supply. The target's own flags ask for most of it.
type Options struct {
	Target  target.Spec
	Scratch *scratch.Space
	Secrets *secret.Set
	// Note tells the user of something that was done to their files.
	Note func(string)
}

// World is what all the servers of a run share. Each runs in a Site of its own.
type World struct {
	options  Options
	facts    scenario.World
	secrets  []givenSecret
	upstream *upstream
	// rules confine each server, and layers take its writes. Either may be nil.
	rules  *sandbox.Rules
	layers *layer.Store
	states []*stored.State
	newest atomic.Pointer[sandbox.Cell]
}

// Open checks what the target asks for, and prepares it. It starts no server.
func Open(options Options) (*World, error) {
	spec := options.Target
	if err := checkFlags(spec); err != nil {
		return nil, err
	}
	w := &World{options: options, secrets: givenSecrets(spec)}
	for _, prepare := range []func() error{w.prepareUpstream, w.prepareSandbox, w.keepState} {
		if err := prepare(); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	w.facts = w.describe()
	return w, nil
}

func checkFlags(spec target.Spec) error {
	for _, flag := range []struct {
		name  string
		given bool
	}{{"--all-tools", spec.AllTools}, {"--sandbox", spec.Sandbox}, {"--state", len(spec.State) > 0},
		{"--upstream", spec.Upstream != ""}, {"--record-upstream", spec.RecordUpstream != ""}} {
		if flag.given && !spec.Started() {
			return fmt.Errorf("%s needs a server that Shakedown starts; put its command after --", flag.name)
		}
	}
	switch {
	case len(spec.SandboxWrite) > 0 && spec.AllTools:
		return errors.New("--all-tools lets the server write wherever you may, and keeps none of it; leave out --sandbox-write")
	case len(spec.SandboxWrite) > 0 && !spec.Sandbox:
		return errors.New("--sandbox-write needs --sandbox")
	case len(spec.PassPorts) > 0 && !hasStandIn(spec):
		return errors.New("--pass-port needs --all-tools or --upstream")
	case spec.RecordUpstream != "" && spec.Upstream != "":
		return errors.New("--record-upstream lets requests through, and --upstream answers them itself; pass one of the two")
	case spec.RecordUpstream != "" && spec.AllTools:
		return errors.New("--record-upstream reaches the real API, and --all-tools must touch nothing; pass one of the two")
	}
	return nil
}

func (w *World) keepState() error {
	spec := w.options.Target
	if len(spec.State) == 0 || spec.AllTools { // a layer keeps every path as it is
		return nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return fmt.Errorf("--state needs a place for its copy: %w", err)
	}
	for _, path := range spec.State {
		state, err := stored.Keep(path, filepath.Join(cache, "shakedown", "state"), w.options.Note)
		if err != nil {
			return err
		}
		w.states = append(w.states, state)
	}
	return nil
}

func (w *World) describe() scenario.World {
	spec := w.options.Target
	if !spec.Started() {
		return scenario.World{}
	}
	facts := scenario.World{StandIn: w.upstream != nil, Confined: w.layers != nil, Dir: filetree.Resolve(spec.Dir)}
	facts.Watched = facts.Confined || len(w.states) > 0
	// What the server stores behind a port that is let through, only --reset can clear.
	facts.Clean = spec.Reset != "" || facts.Watched && len(spec.PassPorts) == 0
	facts.Program, _ = exec.LookPath(spec.Program()) // starting it tells if there is none
	facts.HasSecrets = len(w.secrets) > 0
	facts.Arguments, facts.Variables = publicSettings(spec)
	return facts
}

// Facts returns what sources and rules may know of the world.
func (w *World) Facts() scenario.World { return w.facts }

// Sandboxed says whether each server has a network of its own.
func (w *World) Sandboxed() bool { return w.rules != nil }

// Dial connects to an address in the network of the sandboxed server that was last put in use.
func (w *World) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return w.newest.Load().Dial(ctx, network, address)
}

// Close puts the stored state back, and writes the recording. Every server must have ended.
func (w *World) Close() (err error) {
	for _, state := range w.states {
		err = errors.Join(err, state.Close())
	}
	if w.layers != nil {
		_ = w.layers.Close() // a temporary folder that stays behind does no harm
	}
	if path := w.options.Target.RecordUpstream; path != "" && w.upstream != nil {
		added, saveErr := w.upstream.source.Save()
		if saveErr == nil {
			w.options.Note(fmt.Sprintf("requests recorded in %s: %d", path, added))
		}
		err = errors.Join(err, saveErr)
	}
	return err
}
