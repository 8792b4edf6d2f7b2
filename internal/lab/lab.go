// Package lab is a correct MCP server with switchable defects, for tests and demos. It speaks all
// five revisions, and keeps notes in memory.
package lab

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

type object = scenario.Object

// Defect is one way of being wrong. Its hooks run only while it is switched on.
type Defect struct {
	Name string
	// Rule is the id of the rule that must catch it, in this Revision and on this Transport
	// (by default 2025-11-25, or 2026-07-28 if the rule needs it, and stdio).
	Rule, Revision, Transport string
	// Cases is the budget in which it must be caught, if a small run is not enough.
	Cases int
	// Stalls says that catching it takes a full timeout, so that tests should set a short one.
	Stalls bool
	// Smallest is set if finding it takes depth. It holds the steps of its smallest reproducer, as a report words them.
	Smallest []string

	// Setup changes the server before it serves: its tools, capabilities or handlers.
	Setup func(s *Server)
	// Intercept sees each frame first, and returns true if it has dealt with it.
	Intercept func(c *Call) bool
	// Tamper changes a message on its way out, in place.
	Tamper func(c *Call, message object)
	// Wrap stands in front of the HTTP handler.
	Wrap func(s *Server, next http.Handler) http.Handler
}

var defects []*Defect

// register is called by each file of defects, so that adding one touches no other.
func register(more ...*Defect) { defects = append(defects, more...) }

// Defects lists them all, by name.
func Defects() []*Defect {
	return slices.SortedFunc(slices.Values(defects), func(a, b *Defect) int { return strings.Compare(a.Name, b.Name) })
}

// DemoDefects are those that `shakedown demo` shows.
var DemoDefects = []string{"archived-note-crash", "output-breaks-schema", "bad-level-as-internal"}

// Options choose the server's defects and revisions.
type Options struct{ Defects, Revisions []string }

// Server is one lab server.
type Server struct {
	revisions    []string
	defects      []*Defect
	capabilities func(revision string) object
	handlers     map[string]handler
	tools        []*tool
	notes        notes
	running      running
	taskStore    taskStore
}

// handler answers a request whose params fit its method: with a result, or else an error.
type handler func(c *Call) (object, *failure)

// features add handlers and tools to every server.
var features []func(s *Server)

// New builds a server.
func New(options Options) (*Server, error) {
	s := &Server{revisions: protocol.Revisions, handlers: map[string]handler{}, capabilities: func(string) object { return object{} }}
	for _, revision := range options.Revisions {
		if err := protocol.CheckRevision(revision); err != nil {
			return nil, err
		}
		s.revisions = slices.Sorted(slices.Values(options.Revisions))
	}
	for _, add := range features {
		add(s)
	}
	for _, name := range options.Defects {
		at := slices.IndexFunc(defects, func(d *Defect) bool { return d.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("unknown defect %q; `shakedown lab --list` shows them", name)
		}
		if s.defects = append(s.defects, defects[at]); defects[at].Setup != nil {
			defects[at].Setup(s)
		}
	}
	return s, nil
}

// declare adds to the capabilities of every revision.
func (s *Server) declare(add func(revision string, capabilities object)) {
	before := s.capabilities
	s.capabilities = func(revision string) object {
		capabilities := before(revision)
		add(revision, capabilities)
		return capabilities
	}
}

// has says whether a defect is on, for those that live inside a handler.
func (s *Server) has(name string) bool {
	return slices.ContainsFunc(s.defects, func(d *Defect) bool { return d.Name == name })
}

// onResult makes a Tamper hook that changes the results of one method.
func onResult(method string, change func(result object)) func(*Call, object) {
	return func(c *Call, message object) {
		if result, ok := message["result"].(object); ok && c.Message.Method == method {
			change(result)
		}
	}
}

// onError makes a Tamper hook that changes the errors of one code.
func onError(code int, change func(err object)) func(*Call, object) {
	return func(_ *Call, message object) {
		if err, ok := message["error"].(object); ok && err["code"] == code {
			change(err)
		}
	}
}
