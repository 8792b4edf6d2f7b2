package world

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
	"github.com/mcp-shakedown/shakedown/internal/world/layer"
	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Site is where one server runs at a time. It is used from one goroutine, except for Dial.
type Site struct {
	*World
	layer   *layer.Layer
	cell    atomic.Pointer[sandbox.Cell]
	standIn *standin.StandIn
	answers []scenario.UpstreamAnswer
	files   filetree.Tree
}

// NewSite returns a site in which nothing runs yet.
func (w *World) NewSite() *Site { return &Site{World: w} }

// Prepare readies the site for a server, once the last has ended, and returns how to start it. It finds the
// state that the last one stored only if told to resume.
func (s *Site) Prepare(spec target.Spec, resume bool) (target.Spec, error) {
	if resume {
		spec.Reset = ""
	} else if err := s.clear(); err != nil {
		return spec, &target.UnavailableError{Reason: err.Error()}
	}
	s.Ended()
	if s.upstream != nil {
		s.standIn = s.upstream.newStandIn()
		s.standIn.Set(s.answers)
		spec.Prepare, spec.ServeUpstream = s.proxy, s.standIn.ServeConn
	}
	if s.rules != nil {
		spec.Prepare = s.confine
	}
	return spec, nil
}

// Ended closes the stand-in of a server that has ended.
func (s *Site) Ended() {
	if s.standIn != nil {
		s.standIn.Close()
		s.standIn = nil
	}
}

// InUse makes this site's server the one that World.Dial reaches.
func (s *Site) InUse() { s.newest.Store(s.cell.Load()) }

// Up is told that the server has started, so that later ones can start sooner.
func (s *Site) Up() {
	if s.layer != nil {
		s.layer.KeepBytecode()
	}
}

// Discard ends the use of a site whose server has ended.
func (s *Site) Discard() {
	s.Ended()
	s.removeLayer()
}

func (s *Site) removeLayer() {
	if s.layer != nil {
		s.layer.KeepBytecode()
		s.layer.Remove()
		s.layer = nil
	}
}

func (s *Site) clear() (err error) {
	s.files = nil
	for _, state := range s.states {
		if err := state.Restore(); err != nil {
			return err
		}
	}
	if s.layers == nil {
		return nil
	}
	s.removeLayer()
	s.layer, err = s.layers.New()
	return err
}

func (s *Site) confine(command *exec.Cmd) (release func(), err error) {
	rules, standIn := *s.rules, s.standIn
	if s.layer == nil {
		command.Env = append(command.Env, "TMPDIR="+s.temporary())
	} else if rules.Overlays, err = s.layer.Overlays(); err != nil {
		return nil, err
	}
	if standIn != nil {
		rules.Ports = slices.Concat(rules.Ports, s.upstream.ports(standIn))
		rules.Replaced = map[string]string{"/etc/resolv.conf": s.upstream.resolverFile()}
		trust, err := s.upstream.trusting(command.Env)
		if err != nil {
			return nil, err
		}
		command.Env = slices.Concat(offlineLaunchers, withoutProxies(command.Env), trust)
	}
	cell, err := sandbox.Confine(command, rules)
	if err != nil {
		return nil, err
	}
	s.cell.Store(cell)
	return cell.Release, nil
}

// proxy brings a server that is not confined to the stand-in, as far as its runtime goes along.
func (s *Site) proxy(command *exec.Cmd) (release func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	release = func() { _ = listener.Close() }
	variables, err := s.upstream.proxied(listener.Addr().String(), command.Env)
	if err != nil {
		release()
		return nil, err
	}
	go s.standIn.Serve(listener)
	command.Env = append(command.Env, variables...)
	return release, nil
}

// Dial connects to an address in the network of this site's sandboxed server.
func (s *Site) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return s.cell.Load().Dial(ctx, network, address)
}

// Answer sets how the stand-in answers, for this server and the next.
func (s *Site) Answer(answers []scenario.UpstreamAnswer) {
	s.answers = answers
	if s.standIn != nil {
		s.standIn.Set(answers)
	}
}

// Answering says whether answers are set.
func (s *Site) Answering() bool { return len(s.answers) > 0 }

// Calls returns the requests that have reached the stand-in since the last call.
func (s *Site) Calls() []*scenario.UpstreamCall {
	if s.standIn == nil {
		return nil
	}
	calls := s.standIn.Take()
	for _, call := range calls {
		call.Secrets = s.secretsCarried(call)
	}
	return calls
}

// Changes returns how the stored files differ from when it was last called.
func (s *Site) Changes() []scenario.FileChange {
	before := s.files
	if s.layer != nil {
		s.files = s.layer.Scan(before)
		return layer.Changes(before, s.files)
	}
	s.files = filetree.Tree{}
	for _, state := range s.states {
		state.Scan(s.files, before)
	}
	return filetree.Changes(before, s.files, func(string) filetree.Entry { return filetree.Entry{} })
}

// ReadFile reads a file as the server sees it.
func (s *Site) ReadFile(path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.facts.Dir, path)
	}
	if s.layer != nil {
		return s.layer.ReadFile(path)
	}
	return os.ReadFile(path)
}

// Link makes a symbolic link in the layer of a confined process. It may lead only into the run's own folder.
// With nowhere to lead, it makes an empty folder.
func (s *Site) Link(pid int, path, to string) error {
	if s.layer == nil || to != "" && !filetree.Within(to, s.options.Scratch.Dir) {
		return errors.ErrUnsupported
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.facts.Dir, path)
	}
	// As a root, since a link that the server made would otherwise be followed in our file system.
	root, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root", pid))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if to == "" {
		return root.MkdirAll(path[1:], 0o700)
	}
	if present, _ := root.Readlink(path[1:]); present == to {
		return nil
	}
	return root.Symlink(to, path[1:])
}
