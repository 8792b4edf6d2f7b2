package labtest

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// pipe is one end of a connection in memory. Unlike net.Pipe, and like a socket, it takes writes that
// nobody reads yet, and can close one direction alone.
type pipe struct {
	net.Conn // what is read

	mu     sync.Mutex
	queue  chan []byte
	closed bool
}

const queuedWrites = 256

func newPipe() (*pipe, *pipe) {
	nearIn, farOut := net.Pipe()
	farIn, nearOut := net.Pipe()
	return pipeEnd(nearIn, nearOut), pipeEnd(farIn, farOut)
}

func pipeEnd(in, out net.Conn) *pipe {
	p := &pipe{Conn: in, queue: make(chan []byte, queuedWrites)}
	go func() {
		for data := range p.queue {
			time.Sleep(time.Microsecond) // under a fake clock, this lets the other end finish what it is doing
			_, _ = out.Write(data)       // it fails once the other end has closed
		}
		_ = out.Close()
	}()
	return p
}

func (p *pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0, io.ErrClosedPipe
	}
	p.queue <- bytes.Clone(data)
	return len(data), nil
}

func (p *pipe) CloseWrite() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.closed = true
		close(p.queue)
	}
	return nil
}

func (p *pipe) Close() error {
	_ = p.CloseWrite()
	return p.Conn.Close()
}

// listener accepts what its own dial connects.
type listener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *listener) dial(context.Context, string, string) (net.Conn, error) {
	select {
	case <-l.closed:
		return nil, net.ErrClosed
	default:
		near, far := newPipe()
		l.conns <- far
		return near, nil
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	close(l.closed)
	return nil
}

func (l *listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
