package scripted

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// process is one start of a Server. It is a player.Process.
type process struct {
	server *Server
	// stdin and stdout are the server's ends of its pipes, input and output the client's.
	stdin, output *io.PipeReader
	stdout, input *io.PipeWriter
	stderr        target.Tail
	log           io.Writer
	serveUpstream func(net.Conn)

	running sync.WaitGroup
	ending  sync.Once
	exited  chan struct{}
	exit    scenario.Exit
}

func newProcess(server *Server, start int, log io.Writer, serveUpstream func(net.Conn)) *process {
	p := &process{server: server, stderr: target.Tail{Limit: 1 << 20}, log: log, exited: make(chan struct{}),
		serveUpstream: serveUpstream}
	p.stdin, p.input = io.Pipe()
	p.output, p.stdout = io.Pipe()
	p.running.Go(func() { p.run(Call{Start: start, Memory: map[string]any{}, process: p}) })
	return p
}

func (p *process) run(blank Call) {
	if p.server.OnStart != nil {
		p.server.OnStart(&blank)
	}
	for lines := bufio.NewReader(p.stdin); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil || p.ended() {
			break
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			call := blank
			call.Message = jsonrpc.Parse(line)
			p.server.serve(&call)
		}
	}
	if p.server.OnEOF != nil && !p.ended() {
		p.server.OnEOF(&blank)
	}
	p.end(0, "exit status 0")
}

func (p *process) end(code int, status string) {
	p.ending.Do(func() {
		p.exit = scenario.Exit{Code: code, Status: status}
		_, _ = p.stdin.Close(), p.stdout.Close()
		close(p.exited)
	})
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) logLine(line string) {
	_, _ = io.WriteString(io.MultiWriter(&p.stderr, p.log), line+"\n")
}

func (p *process) Pipes() (io.WriteCloser, io.ReadCloser) { return p.input, p.output }

// PID is one that no process has, so that nothing is learned from the system.
func (p *process) PID() int { return -1 }

func (p *process) Exited() <-chan struct{} { return p.exited }

func (p *process) Exit(logged int) *scenario.Exit {
	<-p.exited
	exit := p.exit
	exit.Stderr = p.StderrSince(logged)
	return &exit
}

func (p *process) Logged() int      { return len(p.stderr.String()) }
func (p *process) LoggedByNow() int { return p.Logged() }

func (p *process) StderrSince(logged int) string { return p.stderr.String()[logged:] }

func (p *process) StopAfter(wait time.Duration) (left bool) {
	_ = p.input.Close()
	select {
	case <-p.exited:
		left = true
	case <-time.After(wait):
	}
	p.end(-1, "signal: terminated")
	p.running.Wait()
	return left
}
