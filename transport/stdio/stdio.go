// Package stdio carries frames as lines over a started server's standard input and output.
package stdio

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport is the stdio transport.
var Transport = transport.Transport{Name: transport.Stdio, Open: open}

type conn struct {
	*transport.Feed
	endpoint transport.Endpoint

	// The queue has no bound, so that a server that stops reading cannot block the player.
	mu     sync.Mutex
	queue  []*transport.Frame // nil stands for the end of input
	queued chan struct{}
	// unwritten counts the frames that are queued or being written.
	unwritten atomic.Int64
	eager     func([]byte) int
}

func open(_ context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	if endpoint.Stdin == nil {
		return nil, errors.New("stdio needs a command to start: put it after --")
	}
	c := &conn{Feed: transport.NewFeed(), endpoint: endpoint, queued: make(chan struct{}, 1), eager: eagerWriter(endpoint.Stdin)}
	c.Go(c.read)
	c.Go(c.write)
	return c, nil
}

func (c *conn) Send(frame transport.Frame) {
	if !frame.Raw {
		frame.Data = slices.Concat(frame.Data, []byte{'\n'})
	}
	if c.eager != nil && frame.Wire == nil && c.unwritten.Load() == 0 {
		frame.Data = frame.Data[c.eager(frame.Data):]
		if len(frame.Data) == 0 {
			return
		}
	}
	c.enqueue(new(frame))
}

func (c *conn) CloseInput() { c.enqueue(nil) }

func (c *conn) enqueue(frame *transport.Frame) {
	c.unwritten.Add(1)
	c.mu.Lock()
	c.queue = append(c.queue, frame)
	c.mu.Unlock()
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

func (c *conn) Close() error {
	_, _ = c.endpoint.Stdin.Close(), c.endpoint.Stdout.Close() // either may be closed already
	c.Stop()
	return nil
}

func (c *conn) write() {
	for {
		select {
		case <-c.queued:
		case <-c.Context.Done():
			return
		}
		c.mu.Lock()
		frames := c.queue
		c.queue = nil
		c.mu.Unlock()
		for _, frame := range frames {
			if frame == nil {
				_ = c.endpoint.Stdin.Close()
				return
			}
			c.writeFrame(frame)
			c.unwritten.Add(-1)
		}
	}
}

// writeFrame ignores errors: a server that has gone shows on its output or by its exit.
func (c *conn) writeFrame(frame *transport.Frame) {
	data := frame.Data
	if wire := frame.Wire; wire != nil && wire.Transport == transport.Stdio {
		for _, size := range wire.Chunks {
			size = max(0, min(size, len(data)))
			_, _ = c.endpoint.Stdin.Write(data[:size])
			data = data[size:]
			select {
			case <-time.After(time.Duration(wire.DelayMs) * time.Millisecond):
			case <-c.Context.Done():
				return
			}
		}
	}
	_, _ = c.endpoint.Stdin.Write(data)
}

func (c *conn) read() {
	reader := bufio.NewReaderSize(c.endpoint.Stdout, 64<<10)
	for {
		line, err := lines.Read(reader, c.endpoint.FrameLimit())
		if errors.As(err, &lines.TooLongError{}) {
			c.Emit(transport.Event{Kind: transport.Limit, Err: err})
			return
		}
		if (err == nil || len(line) > 0) && !c.Emit(transport.Event{Data: line, Unterminated: err != nil}) {
			return
		}
		if err != nil {
			c.Emit(transport.Event{Kind: transport.Closed, Err: errors.New("the server closed its stdout")})
			return
		}
	}
}
