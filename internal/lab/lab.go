// Package lab is a correct MCP server with switchable defects, for tests and demos. It speaks all
// five revisions, and keeps notes in memory.
package lab

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

type object = scenario.Object

// Defect is one way of being wrong. Its hooks run only while it is switched on.
type Defect struct {
	Name string
	// Rule is the id of the rule that must catch it, in this Revision and on this Transport
	// (by default 2025-11-25, or 2026-07-28 if the rule needs it, and stdio).
	Rule, Revision, Transport string
	// Cases is the budget in which it must be caught, if the probes and the first call of each tool are not enough.
	Cases int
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

// defectSets make the defects anew for each server, so that what their hooks remember is that server's own.
var defectSets = []func() []*Defect{
	depthDefects, featureDefects, httpDefects, httpHeaderDefects, httpStreamDefects, injectionDefects,
	jsonrpcDefects, lifecycleDefects, messageDefects, progressDefects, questionDefects, listDefects,
	resultDefects, stateDefects, survivalDefects, taskDefects, trafficDefects, upstreamDefects,
}

// setOf finds the set that holds a defect, by its name.
var setOf = sync.OnceValue(func() map[string]func() []*Defect {
	sets := map[string]func() []*Defect{}
	for _, set := range defectSets {
		for _, defect := range set() {
			sets[defect.Name] = set
		}
	}
	return sets
})

// Defects lists them all, by name.
func Defects() (all []*Defect) {
	for _, set := range defectSets {
		all = append(all, set()...)
	}
	slices.SortFunc(all, func(a, b *Defect) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// DemoDefects are those that `shakedown demo` shows.
var DemoDefects = []string{"failed-request-hidden", "archived-note-crash", "output-breaks-schema", "bad-level-as-internal"}

// Options choose the server's defects and revisions.
type Options struct {
	Defects, Revisions []string
	// Variant, if set, changes its features.
	Variant Variant
	// Process stands for the operating system's, for a server that runs inside a test.
	Process *Process
}

// Process is what a server needs of the process that it runs in.
type Process struct {
	Getenv func(name string) string
	// Exit prints a line to stderr, and ends the process. It does not return.
	Exit func(code int, line string)
	// Go starts a goroutine whose panic ends the process.
	Go func(func())
}

var ownProcess = &Process{Getenv: os.Getenv, Go: func(run func()) { go run() }, Exit: func(code int, line string) {
	fmt.Fprintln(os.Stderr, line)
	os.Exit(code)
}}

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
	process      *Process
	// key is a secret of this server.
	key        string
	pagesTools bool
}

// handler answers a request whose params fit its method: with a result, or else an error.
type handler func(c *Call) (object, *failure)

// features add handlers and tools to every server.
var features = []func(*Server){addCore, addLocate, addNotes, addProgress, addQuestions, addTasks}

// New builds a server.
func New(options Options) (*Server, error) {
	s := &Server{revisions: protocol.Revisions, handlers: map[string]handler{}, key: rand.Text(),
		process: cmp.Or(options.Process, ownProcess), capabilities: func(string) object { return object{} }}
	for _, revision := range options.Revisions {
		if err := protocol.CheckRevision(revision); err != nil {
			return nil, err
		}
		s.revisions = slices.Sorted(slices.Values(options.Revisions))
	}
	for _, add := range features {
		add(s)
	}
	if options.Variant != nil {
		options.Variant(s)
	}
	for _, name := range options.Defects {
		set := setOf()[name]
		if set == nil {
			return nil, fmt.Errorf("unknown defect %q; `shakedown lab --list` shows them", name)
		}
		made := set()
		defect := made[slices.IndexFunc(made, func(d *Defect) bool { return d.Name == name })]
		s.defects = append(s.defects, defect)
		if defect.Setup != nil {
			defect.Setup(s)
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
