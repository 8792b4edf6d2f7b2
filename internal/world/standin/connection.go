package standin

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"net"
)

// connection is one from the server, below any TLS.
type connection struct {
	net.Conn
	reader *bufio.Reader
	owner  *StandIn
	// tunnel is the host and port that CONNECT asked for.
	tunnel string
}

// connectionKey finds the connection in a request's context.
type connectionKey struct{}

func underlying(c net.Conn) net.Conn {
	if secure, isTLS := c.(*tls.Conn); isTLS {
		return secure.NetConn()
	}
	return c
}

func (c *connection) Read(into []byte) (int, error) { return c.reader.Read(into) }

// unread puts bytes back, to be read first.
func (c *connection) unread(data []byte) {
	c.reader = bufio.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(data)), c.reader))
}

func (c *connection) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.connections, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}

// reset ends the connection with a TCP reset instead of an orderly close.
func (c *connection) reset() {
	if tcp, isTCP := c.Conn.(*net.TCPConn); isTCP {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}
