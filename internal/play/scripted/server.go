// Package scripted is an MCP server in memory that does what a test tells it to. It needs no process and no
// socket, so under testing/synctest a minute of waiting takes no time.
package scripted

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Server is a program that speaks over stdio and can be started many times. Its zero value shakes hands in
// 2025-11-25, answers pings, and refuses what it cannot read or does not know.
type Server struct {
	// Revisions are those that it agrees to; the first is what it offers in place of others.
	Revisions []string
	Tools     []Tool
	// Handle sees each line first, and says whether it has dealt with it. Doing nothing is silence.
	Handle func(*Call) bool
	// OnStart runs before the first line is read. It may Sleep, Log or Crash.
	OnStart func(*Call)
	// OnEOF runs when the input has ended, before the server exits. It may Sleep or Freeze.
	OnEOF func(*Call)

	mu     sync.Mutex
	starts int
	heard  []*Call
}

// Tool is a tool of a Server.
type Tool struct {
	Name string
	// Schema is the inputSchema as JSON; empty takes any object.
	Schema string
	// Writes takes away its readOnlyHint.
	Writes bool
	// More holds further members of its definition.
	More scenario.Object
	// Call answers a call. If nil, the tool says "ok".
	Call func(*Call)
}

// Options returns the options of a rig, or of a campaign, whose target is this server.
func (s *Server) Options(t testing.TB) rig.Options {
	dir := t.TempDir()
	space := &scratch.Space{Dir: dir, Vars: map[string]string{
		scenario.VarRoots: dir, scenario.VarCanaries: dir, scenario.VarListener: "127.0.0.1:9", // never listened at
	}}
	return rig.Options{Target: target.Spec{Command: []string{"scripted"}}, Start: s.start, Scratch: space}
}

// Open returns a rig and a player that is stopped when the test ends.
func Open(t testing.TB, options rig.Options) (*rig.Rig, *player.Player) {
	t.Helper()
	r, err := rig.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	p := r.Player(t.Context())
	t.Cleanup(p.Stop)
	return r, p
}

// Starts counts how often the server was started.
func (s *Server) Starts() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.starts
}

// Heard returns the lines that it has read, over all its starts.
func (s *Server) Heard() []*Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

func (s *Server) start(_ context.Context, spec target.Spec, log io.Writer) (player.Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.starts++
	return newProcess(s, s.starts, log, spec.ServeUpstream), nil
}

func (s *Server) serve(c *Call) {
	s.mu.Lock()
	s.heard = append(s.heard, c)
	s.mu.Unlock()
	// Equal times would hide the order of events, and no real server answers in none.
	c.Sleep(100 * time.Microsecond)
	if s.Handle == nil || !s.Handle(c) {
		c.Default()
	}
}

// Default does what the server does when Handle declines.
func (c *Call) Default() {
	s := c.process.server
	validity, _ := jsonrpc.Grade(c.Message)
	switch {
	case c.Kind == scenario.NotJSON:
		c.Error(jsonrpc.ParseError, "Parse error")
	case c.Kind == scenario.NotificationKind || c.Kind == scenario.ResponseKind:
	case c.Kind != scenario.RequestKind || validity >= scenario.InvalidMCP:
		c.Error(jsonrpc.InvalidRequest, "Invalid request")
	case c.Method == "initialize":
		s.initialize(c)
	case c.Method == "server/discover" && slices.Contains(s.Revisions, protocol.Jul2026):
		c.Result(scenario.Object{"supportedVersions": s.Revisions, "capabilities": s.capabilities()})
	case c.Method == "ping":
		c.Result(scenario.Object{})
	case c.Method == "tools/list" && s.Tools != nil:
		c.Result(scenario.Object{"tools": s.definitions()})
	case c.Method == "tools/call" && s.Tools != nil:
		s.call(c)
	default:
		c.Error(jsonrpc.MethodNotFound, "Method not found")
	}
}

func (s *Server) initialize(c *Call) {
	revision := c.Text("params", "protocolVersion")
	if !slices.Contains(s.Revisions, revision) {
		revision = slices.Concat(s.Revisions, []string{protocol.Nov2025})[0]
	}
	c.Result(scenario.Object{"protocolVersion": revision, "capabilities": s.capabilities(),
		"serverInfo": scenario.Object{"name": "scripted", "version": "1"}})
}

func (s *Server) capabilities() scenario.Object {
	if s.Tools == nil {
		return scenario.Object{}
	}
	return scenario.Object{"tools": scenario.Object{}}
}

func (s *Server) definitions() []any {
	definitions := []any{}
	for _, tool := range s.Tools {
		schema, err := jsonvalue.Parse([]byte(cmp.Or(tool.Schema, `{"type":"object"}`)))
		if err != nil {
			panic("the schema of " + tool.Name + ": " + err.Error())
		}
		definition := scenario.Object{"name": tool.Name, "description": "A scripted tool.", "inputSchema": schema,
			"annotations": scenario.Object{"readOnlyHint": !tool.Writes}}
		for name, value := range tool.More {
			definition[name] = value
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

func (s *Server) call(c *Call) {
	at := slices.IndexFunc(s.Tools, func(tool Tool) bool { return tool.Name == c.Tool() })
	switch {
	case at < 0:
		c.Error(jsonrpc.InvalidParams, "Unknown tool")
	case s.Tools[at].Call == nil:
		c.Say("ok")
	default:
		s.Tools[at].Call(c)
	}
}
