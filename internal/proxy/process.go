package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

const (
	// drainTime is how long the output of a server that has ended may stay silent, while a child of its holds it open.
	drainTime = 200 * time.Millisecond
	// leaveTime is how long a server may take to leave by itself, once a fault has cut its connection.
	leaveTime = time.Second
)

// RelayProcess starts a server as the client would have, with this environment, stderr and process group,
// and relays until it has ended. The signals are passed on to it.
func (p *Proxy) RelayProcess(ctx context.Context, words []string, stdin io.Reader, stdout io.Writer, signals <-chan os.Signal) (*os.ProcessState, error) {
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stderr, command.WaitDelay = p.Stderr, drainTime
	endWithUs(command)
	input, inputErr := command.StdinPipe()
	output, serverEnd, outputErr := os.Pipe()
	command.Stdout = serverEnd
	err := errors.Join(inputErr, outputErr)
	if err == nil {
		err = command.Start()
	}
	_ = serverEnd.Close()
	if err != nil {
		_ = output.Close()
		return nil, &target.UnavailableError{Reason: fmt.Sprintf("cannot start the server (%v); check its name and PATH, and give its arguments as separate words", err)}
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // the state is read from the command
		close(exited)
		_ = output.SetReadDeadline(time.Now().Add(drainTime))
	}()
	patience, hurry := context.WithCancel(ctx)
	defer hurry()
	relayed := make(chan error, 1)
	go func() { relayed <- p.Relay(patience, stdin, stdout, Pipes{input, draining{output, exited}}) }()
	var overdue, stuck <-chan time.Time
	for running, signalled := (<-chan struct{})(exited), false; running != nil || relayed != nil; {
		select {
		case signal := <-signals:
			signalled = true
			_ = command.Process.Signal(signal) // it may have ended
		case <-running:
			running = nil
		case <-overdue:
			_ = command.Process.Kill()
		case <-stuck:
			return command.ProcessState, nil
		case err = <-relayed:
			relayed = nil
			if err != nil {
				_ = input.Close()
				overdue = time.After(leaveTime)
			}
			if closer, closable := stdout.(io.Closer); closable {
				_ = closer.Close() // the client learns of the end now, though the server may linger
			}
		}
		if signalled && running == nil && stuck == nil {
			// Delayed responses, and a client that no longer reads, must not outlast a signal.
			hurry()
			stuck = time.After(leaveTime)
		}
	}
	return command.ProcessState, err
}

// draining reads a server's output, and gives up on it once the server has ended and it falls silent.
type draining struct {
	*os.File
	exited <-chan struct{}
}

func (d draining) Read(into []byte) (int, error) {
	select {
	case <-d.exited:
		_ = d.SetReadDeadline(time.Now().Add(drainTime)) // where pipes have no deadlines, the read waits for the end
	default:
	}
	return d.File.Read(into)
}
