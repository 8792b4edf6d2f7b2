// Package transport says what a way of carrying MCP frames must do. A transport moves bytes and
// judges nothing, so it must be willing to carry broken ones.
package transport

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// The names of the built-in transports.
const (
	Stdio      = "stdio"
	Streamable = "streamable-http"
	SSE        = "sse"
	WebSocket  = "websocket"
)

// DefaultMaxFrame is the size of the largest frame read when the Endpoint sets none.
const DefaultMaxFrame = 16 << 20

// Transport opens connections of one kind.
type Transport struct {
	Name string
	// Schemes are the URL schemes that select it when no transport is named.
	Schemes []string
	// Open connects. The context bounds the opening alone, not the connection.
	Open func(ctx context.Context, endpoint Endpoint) (Conn, error)
}

// Endpoint is where a server is, and how it may be reached.
type Endpoint struct {
	// Stdin and Stdout are those of a started server that has no URL.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	URL string
	// Header holds the credentials, for transports that send them on opening.
	Header http.Header
	TLS    *tls.Config
	// Dial passes the guard. Every connection must be made with it.
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	MaxFrame int
}

// FrameLimit returns MaxFrame, or its default.
func (e Endpoint) FrameLimit() int {
	if e.MaxFrame > 0 {
		return e.MaxFrame
	}
	return DefaultMaxFrame
}

// Conn is one connection, used from one goroutine.
type Conn interface {
	// Send queues a frame and does not wait for the server. Failures arrive as events.
	Send(frame Frame)
	Events() <-chan Event
	// Close ends the connection and all goroutines that serve it.
	Close() error
}

// HTTPConn is a connection on which each frame is an HTTP request, which ends with an End event.
type HTTPConn interface {
	Conn
	// Abort hangs up on the response to a frame.
	Abort(seq int)
}

// InputCloser is a connection whose sending half can be closed alone.
type InputCloser interface {
	// CloseInput takes effect after the frames already queued.
	CloseInput()
}

// Frame is one thing to send.
type Frame struct {
	// Seq is positive, and comes back in the events of the frame's own response.
	Seq int
	// Data is nil for a bodiless HTTP request.
	Data []byte
	// Raw means that no delimiter may be added.
	Raw bool
	// Header holds the MCP headers and the credentials. The transport may change it.
	Header http.Header
	HTTP   *scenario.HTTP
	Wire   *scenario.Wire
}

// EventKind says which fields of an Event apply.
type EventKind uint8

// The kinds of event.
const (
	Message     EventKind = iota // Data is a frame from the server
	Head                         // HTTP holds the request, and the response's status and header
	Body                         // Data is the body of a response that is no event stream
	StreamEvent                  // SSE is a block of an event stream
	End                          // the response is over; Err is set if it broke off
	Closed                       // the connection is over; Err may say why
	Limit                        // Err names a limit of ours that the server's output reached
)

// Event is something that happened on a connection.
type Event struct {
	Kind EventKind
	// Seq is that of the frame whose response this belongs to, or 0 on a shared channel.
	Seq          int
	Data         []byte
	Unterminated bool
	HTTP         *scenario.HTTPExchange
	SSE          *scenario.Event
	Err          error
}
