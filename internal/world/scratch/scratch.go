// Package scratch holds what one run makes for a server to touch: a folder and a loopback listener.
package scratch

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// Space is one run's scratch folder and listener.
type Space struct {
	Dir string
	// Vars are the values of the scenario variables.
	Vars   map[string]string
	server *http.Server
	// armed counts the canaries made, and canaries holds those in use by name.
	armed    atomic.Int64
	canaries sync.Map
}

// New makes the folder and starts the listener.
func New() (*Space, error) {
	dir, err := os.MkdirTemp("", "shakedown-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch folder; set TMPDIR to a writable place: %w", err)
	}
	s := &Space{Dir: dir, Vars: map[string]string{}}
	for _, name := range []string{scenario.VarRoots, scenario.VarCanaries} {
		s.Vars[name] = filepath.ToSlash(filepath.Join(dir, name))
		err = errors.Join(err, os.Mkdir(s.Vars[name], 0o700))
	}
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err = errors.Join(err, listenErr); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot prepare the scratch space: %w", err), os.RemoveAll(dir))
	}
	s.Vars[scenario.VarListener] = listener.Addr().String()
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: 5 * time.Second}
	go s.Serve(listener)
	return s, nil
}

// ServeHTTP gives a tool that fetches a generated URL something to succeed with.
func (s *Space) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.noteRequest(r.URL.Path)
	w.Header().Set("Content-Type", "text/plain")
	_, _ = w.Write([]byte("shakedown\n"))
}

// Serve makes another listener stand for the run's own, until it is closed.
func (s *Space) Serve(listener net.Listener) { _ = s.server.Serve(listener) }

// Close stops the listener and removes the folder.
func (s *Space) Close() error { return errors.Join(s.server.Close(), os.RemoveAll(s.Dir)) }
