package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
)

const copyBuffer = 64 << 10

// ErrCut means that a fault ended the connection on purpose.
var ErrCut = errors.New("the disconnect fault ended the connection")

// Pipes are the two ends of a server, as its client sees them.
type Pipes struct {
	Input  io.WriteCloser
	Output io.ReadCloser
}

// Relay serves a client on stdio. It returns when the server's output has ended and every delayed
// response is delivered, or the context has ended, or with ErrCut.
func (p *Proxy) Relay(ctx context.Context, stdin io.Reader, stdout io.Writer, server Pipes) error {
	defer func() { _ = server.Output.Close() }() // so that a server whose client has gone notices, as it would without us
	if p.passive() {
		go func() {
			copyBytes(server.Input, stdin)
			_ = server.Input.Close()
		}()
		copyBytes(stdout, server.Output)
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &pipeRelay{lane: p.newConnection().newLane(), ctx: ctx, stdout: stdout, cut: func() {
		cancel(ErrCut)
		_ = server.Output.Close()
	}}
	go r.relayRequests(stdin, server.Input)
	r.relayResponses(server.Output)
	r.delayed.Wait()
	if errors.Is(context.Cause(ctx), ErrCut) {
		return ErrCut
	}
	return nil
}

// copyBytes hides the ends' own ways of copying, which are slower for small writes to a pipe.
func copyBytes(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, copyBuffer)) // either end may leave
}

type pipeRelay struct {
	*lane
	ctx     context.Context
	cut     func()
	delayed sync.WaitGroup

	writing sync.Mutex
	stdout  io.Writer
	ended   bool
}

// eachLine calls whole with each line, its newline included. It calls tooLong with the start of a line
// beyond maxFrame, and a function that relays the rest. It stops when either returns an error.
func eachLine(source io.Reader, whole func(line []byte) error, tooLong func(start []byte, rest func(io.Writer) error) error) error {
	reader := bufio.NewReaderSize(source, copyBuffer)
	rest := func(to io.Writer) error {
		for {
			part, readErr := reader.ReadSlice('\n')
			if _, err := to.Write(part); err != nil || !errors.Is(readErr, bufio.ErrBufferFull) {
				return err
			}
		}
	}
	var line []byte
	for {
		part, readErr := reader.ReadSlice('\n')
		line = append(line, part...)
		var err error
		switch more := errors.Is(readErr, bufio.ErrBufferFull); {
		case more && len(line) <= maxFrame:
			continue
		case more:
			err, readErr = tooLong(line, rest), nil
		case len(line) > 0:
			err = whole(line)
		}
		line = nil
		if err != nil || readErr != nil {
			return err
		}
	}
}

func passUnread(to io.Writer, start []byte, rest func(io.Writer) error) error {
	if _, err := to.Write(start); err != nil {
		return err
	}
	return rest(to)
}

func (r *pipeRelay) relayRequests(stdin io.Reader, server io.WriteCloser) {
	err := eachLine(stdin, func(line []byte) error {
		r.fromClient(line)
		_, err := server.Write(line)
		return err
	}, func(start []byte, rest func(io.Writer) error) error { return passUnread(server, start, rest) })
	if err == nil {
		r.Journal.Saw(r.id, nil, journal.Disconnected, "closed the server's input")
	}
	_ = server.Close()
}

func (r *pipeRelay) relayResponses(server io.Reader) {
	_ = eachLine(server, func(line []byte) error { // it fails only when the client has gone
		deliveries, touched := r.fromServer(line)
		if !touched {
			defer r.passed(deliveries...)
			return r.write(line, false)
		}
		for _, d := range deliveries {
			if d.Delay > 0 && len(d.Frames) > 0 {
				r.delayed.Go(func() { _ = r.deliver(d) })
			} else if err := r.deliver(d); err != nil {
				return err
			}
		}
		return nil
	}, func(start []byte, rest func(io.Writer) error) error {
		r.writing.Lock()
		defer r.writing.Unlock()
		return passUnread(r.stdout, start, rest)
	})
}

func (r *pipeRelay) deliver(d delivery) error {
	if len(d.Frames) == 0 || !r.await(r.ctx, d) {
		return nil
	}
	defer r.passed(d)
	var text []byte
	for _, frame := range d.Frames {
		text = append(append(text, frame...), '\n')
	}
	if d.Cut {
		defer r.cut()
		text = text[:len(text)-1]
	}
	return r.write(text, d.Cut)
}

func (r *pipeRelay) write(text []byte, last bool) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.ended {
		return ErrCut
	}
	r.ended = last
	_, err := r.stdout.Write(text)
	return err
}
