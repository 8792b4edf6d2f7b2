package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// markerVariable is inherited by a server's descendants, so that they are found even when orphaned.
	markerVariable = "MCP_TEST_PROCESS"
	stderrKept     = 64 << 10
	// stopGrace is how long a server may take to leave before it is killed.
	stopGrace = 500 * time.Millisecond
	// drainTime bounds the wait for stderr that a surviving child holds open.
	drainTime = 200 * time.Millisecond
)

// Process is a started server, with all its descendants.
type Process struct {
	// Stdin and Stdout are the server's. With a URL, Stdout is nil and its output joins stderr.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	command    *exec.Cmd
	stderrPipe *logPipe
	stderr     Tail
	exited     chan struct{}
	drained    chan struct{}
	stop       sync.Once
	marker     string
	watchdog   watchdog
	container  *container
	release    func()
}

// Start runs the reset command, then the server. Its stderr is copied to log.
func Start(ctx context.Context, spec Spec, log io.Writer) (*Process, error) {
	if err := Reset(ctx, spec); err != nil {
		return nil, err
	}
	command := exec.Command(spec.Program(), spec.Command[1:]...)
	marker := markerVariable + "=" + rand.Text()
	command.Env, command.Dir = append(spec.Environment(), marker), spec.Dir
	container := labelContainer(command, marker)
	isolate(command)
	stdinRead, stdinWrite, err1 := os.Pipe()
	stdoutRead, stdoutWrite, err2 := os.Pipe()
	stderrRead, stderrWrite, err3 := os.Pipe()
	p := &Process{Stdin: stdinWrite, Stdout: stdoutRead, command: command, container: container,
		stderr: Tail{Limit: stderrKept}, exited: make(chan struct{}), drained: make(chan struct{})}
	command.Stdin, command.Stdout, command.Stderr = stdinRead, stdoutWrite, stderrWrite
	if spec.URL != "" {
		command.Stdout, p.Stdout = stderrWrite, nil
		closeAll(stdoutRead)
	}
	err := errors.Join(err1, err2, err3)
	if err == nil && spec.Prepare != nil {
		p.release, err = spec.Prepare(command)
	}
	if err == nil {
		err = command.Start()
	}
	closeAll(stdinRead, stdoutWrite, stderrWrite)
	if err != nil {
		closeAll(stdinWrite, stdoutRead, stderrRead)
		p.leaveSandbox()
		return nil, startError(spec, err)
	}
	p.marker, p.watchdog = marker, startWatchdog(p.PID(), marker, container)
	p.stderrPipe = &logPipe{file: stderrRead, to: io.MultiWriter(&p.stderr, log)}
	go func() {
		p.stderrPipe.copy()
		close(p.drained)
	}()
	go func() {
		_ = command.Wait() // the state is read from the command
		close(p.exited)
	}()
	return p, nil
}

func (p *Process) leaveSandbox() {
	if p.release != nil {
		p.release()
	}
}

func startError(spec Spec, err error) error {
	if _, statErr := os.Stat(spec.Dir); spec.Dir != "" && statErr != nil {
		return &UnavailableError{Reason: fmt.Sprintf("the folder %s does not exist; check --cwd", spec.Dir)}
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &UnavailableError{Reason: fmt.Sprintf("the command %q was not found; check its name and PATH, and give its arguments as separate words", spec.Command[0])}
	}
	return &UnavailableError{Reason: fmt.Sprintf("cannot start %q: %v", spec.Command[0], err)}
}

// Reset runs the target's reset command, if it has one.
func Reset(ctx context.Context, spec Spec) error {
	if spec.Reset == "" {
		return nil
	}
	command := shellCommand(ctx, spec.Reset)
	command.Dir, command.WaitDelay = spec.Dir, time.Second
	if output, err := command.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return &UnavailableError{Reason: fmt.Sprintf("the --reset command failed (%v)", err), Stderr: string(output)}
	}
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// PID returns the id of the process that was started.
func (p *Process) PID() int { return p.command.Process.Pid }

// Pipes returns Stdin and Stdout.
func (p *Process) Pipes() (io.WriteCloser, io.ReadCloser) { return p.Stdin, p.Stdout }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stderr returns the end of what the server has written there.
func (p *Process) Stderr() string { return p.stderr.String() }

// Logged returns how many bytes the server has written to stderr.
func (p *Process) Logged() int { return int(p.stderr.total.Load()) }

// LoggedByNow is Logged without its lag behind stdout, at the price of a system call.
func (p *Process) LoggedByNow() int {
	p.stderrPipe.catchUp()
	return p.Logged()
}

// StderrSince returns what is kept of stderr after so many bytes.
func (p *Process) StderrSince(logged int) string {
	kept := p.Stderr()
	return kept[max(0, len(kept)-(p.Logged()-logged)):]
}

// Exit waits for the process to end, and describes how it did, with its stderr after so many bytes.
func (p *Process) Exit(logged int) *scenario.Exit {
	<-p.exited
	select {
	case <-p.drained:
	case <-time.After(drainTime):
	}
	state := p.command.ProcessState
	return &scenario.Exit{Status: state.String(), Code: state.ExitCode(), Stderr: p.StderrSince(logged)}
}

// Stop is StopAfter without the wait.
func (p *Process) Stop() { p.StopAfter(0) }

// StopAfter ends the process and its descendants. It closes their input and waits so long for the process to leave,
// as the specification asks, then signals, then kills. It says whether the process left before the signal.
func (p *Process) StopAfter(wait time.Duration) (left bool) {
	p.stop.Do(func() {
		tree := descendants(p.PID())
		_ = p.Stdin.Close()
		left = p.exitsWithin(wait)
		terminate(p.PID())
		p.exitsWithin(stopGrace)
		kill(p.PID(), append(tree, marked(p.PID(), p.marker)...))
		p.container.kill()
		p.watchdog.dismiss()
		p.leaveSandbox()
		p.Exit(0)
		closeAll(p.stderrPipe.file)
		if p.Stdout != nil {
			_ = p.Stdout.Close()
		}
		<-p.drained
	})
	return left
}

func (p *Process) exitsWithin(span time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(span):
		return false
	}
}

// Tail keeps the end of what is written to it. It is safe for concurrent use.
type Tail struct {
	Limit int
	mu    sync.Mutex
	data  []byte
	total atomic.Int64
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total.Add(int64(len(data)))
	if t.data = append(t.data, data...); len(t.data) > 2*t.Limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.Limit:]...)
	}
	return len(data), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(0, len(t.data)-t.Limit):])
}
