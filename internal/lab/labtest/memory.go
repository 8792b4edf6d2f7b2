package labtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// RunInMemory runs a campaign on a lab that needs no process and no socket, under a clock that skips all waiting.
// It sets the options' target.
func RunInMemory(t *testing.T, transportName string, served lab.Options, options campaign.Options) *report.Report {
	t.Helper()
	return withFakeClock(t, options, inMemory(transportName, served))
}

func inMemory(transportName string, served lab.Options) func(*testing.T, *campaign.Options) {
	return func(t *testing.T, options *campaign.Options) {
		if transportName == transport.Stdio {
			options.Target = Target(t, transportName, served)
			options.Start = func(_ context.Context, spec target.Spec, log io.Writer) (player.Process, error) {
				return start(served, spec.Env, log)
			}
			return
		}
		server, err := lab.New(served)
		if err != nil {
			t.Fatal(err)
		}
		options.Target, options.Dialer = at(transportName, MemoryHost), serve(t, server.Handler())
	}
}

// MemoryHost is the address of a server in memory. Nothing is dialled there.
const MemoryHost = "127.0.0.1:3000"

// RunOnHandler is RunInMemory for any HTTP server, which gets all that is dialled. The options name the target.
func RunOnHandler(t *testing.T, newHandler func() http.Handler, options campaign.Options) *report.Report {
	t.Helper()
	return withFakeClock(t, options, func(t *testing.T, options *campaign.Options) {
		options.Dialer = serve(t, newHandler())
	})
}

func withFakeClock(t *testing.T, options campaign.Options, aim func(*testing.T, *campaign.Options)) (r *report.Report) {
	t.Helper()
	underFakeClock(t, options, aim, func(t *testing.T, options campaign.Options) { r = Run(t, options) })
	return r
}

func underFakeClock(t *testing.T, options campaign.Options, aim func(*testing.T, *campaign.Options),
	use func(*testing.T, campaign.Options)) {
	t.Helper()
	// Its listener is real, and would keep the fake clock from advancing if it were made under it.
	space, err := scratch.New()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = space.Close() }()
	options.Scratch = space
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // a defect may still be asleep
		aim(t, &options)
		use(t, options)
	})
}

// serve serves a handler until the test ends, and returns what dials it.
func serve(t *testing.T, handler http.Handler) func(context.Context, string, string) (net.Conn, error) {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() { _ = server.Close() })
	return l.dial
}

// process is a lab on stdio whose panics and exits end only itself. It is a player.Process.
type process struct {
	client, server *pipe
	stderr         target.Tail
	log            io.Writer
	cancel         context.CancelFunc

	ending sync.Once
	exited chan struct{}
	exit   scenario.Exit
}

func start(options lab.Options, environment map[string]string, log io.Writer) (player.Process, error) {
	p := &process{stderr: target.Tail{Limit: 1 << 20}, log: log, exited: make(chan struct{})}
	options.Process = &lab.Process{Getenv: func(name string) string { return environment[name] }, Go: p.spawn,
		Exit: func(code int, line string) {
			p.end(code, line+"\n")
			runtime.Goexit()
		}}
	server, err := lab.New(options)
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	p.client, p.server = newPipe()
	p.spawn(func() {
		_ = server.ServeStdio(ctx, p.server, p.server)
		p.end(0, "")
	})
	return p, nil
}

func (p *process) spawn(run func()) {
	go func() {
		defer func() {
			value := recover()
			if value != nil {
				p.end(2, fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack()))
			}
		}()
		run()
	}()
}

func (p *process) end(code int, stderr string) {
	p.ending.Do(func() {
		_, _ = io.WriteString(io.MultiWriter(&p.stderr, p.log), stderr)
		p.exit = scenario.Exit{Code: code, Status: fmt.Sprint("exit status ", code)}
		_ = p.server.Close()
		p.cancel()
		close(p.exited)
	})
}

// stdin closes the client's writing alone.
type stdin struct{ *pipe }

func (s stdin) Close() error { return s.CloseWrite() }

func (p *process) Pipes() (io.WriteCloser, io.ReadCloser) { return stdin{p.client}, p.client }
func (p *process) PID() int                               { return -1 }
func (p *process) Exited() <-chan struct{}                { return p.exited }
func (p *process) Logged() int                            { return len(p.stderr.String()) }
func (p *process) LoggedByNow() int                       { return p.Logged() }
func (p *process) StderrSince(logged int) string          { return p.stderr.String()[logged:] }

func (p *process) Exit(logged int) *scenario.Exit {
	<-p.exited
	exit := p.exit
	exit.Stderr = p.StderrSince(logged)
	return &exit
}

func (p *process) StopAfter(time.Duration) bool {
	p.end(-1, "")
	_ = p.client.Close()
	return true
}
