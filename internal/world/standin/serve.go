package standin

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
)

// tlsHandshake is the first byte of every TLS connection, and of no HTTP request.
const tlsHandshake = 0x16

// Serve answers HTTP, HTTPS and proxy requests on a listener. It returns when the listener or the
// stand-in is closed.
func (s *StandIn) Serve(listener net.Listener) {
	if !s.adopt(listener) {
		return
	}
	for {
		raw, err := listener.Accept()
		if err != nil {
			return
		}
		go s.ServeConn(raw)
	}
}

// ServeConn takes over one connection, as if Serve had accepted it. It returns after the first byte.
func (s *StandIn) ServeConn(raw net.Conn) {
	c := &connection{Conn: raw, reader: bufio.NewReader(raw), owner: s}
	s.mu.Lock()
	admitted := !s.closed && len(s.connections) < maxConnections
	if admitted {
		s.connections[c] = true
	}
	s.mu.Unlock()
	if !admitted {
		_ = raw.Close()
		return
	}
	s.start.Do(func() { go s.server.Serve(s.accepted) }) //nolint:errcheck // it ends only by Close
	s.speak(c)
}

// speak hands a connection to the HTTP server, inside TLS if that is how it begins.
func (s *StandIn) speak(c *connection) {
	first, err := c.reader.Peek(1)
	if err != nil {
		_ = c.Close()
		return
	}
	if first[0] != tlsHandshake {
		s.accepted.give(c)
		return
	}
	s.accepted.give(tls.Server(c, &tls.Config{
		// HTTP/2 is only for clients that know nothing else: a fault should hit one request.
		NextProtos: []string{"http/1.1", "h2"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			address, _, _ := net.SplitHostPort(cmp.Or(c.tunnel, c.LocalAddr().String()))
			return s.authority.leaf(cmp.Or(hello.ServerName, address))
		},
	}))
}

// openTunnel answers CONNECT, and then plays the host at the far end.
func (s *StandIn) openTunnel(w http.ResponseWriter, r *http.Request, c *connection) {
	if c.tunnel != "" || r.TLS != nil {
		http.Error(w, "no tunnel inside a tunnel", http.StatusMethodNotAllowed)
		return
	}
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	c.unread(early)
	c.tunnel = r.Host
	_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n")
	s.speak(c)
}

// crowded says whether connections should not be kept alive, lest a client that never closes its own
// use them all up.
func (s *StandIn) crowded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.connections) > maxConnections/2
}

// handover is the listener through which the HTTP server gets connections that are ready for it.
type handover struct {
	connections chan net.Conn
	done        chan struct{}
	closing     sync.Once
}

func newHandover() *handover {
	return &handover{connections: make(chan net.Conn), done: make(chan struct{})}
}

func (h *handover) give(c net.Conn) {
	select {
	case h.connections <- c:
	case <-h.done:
		_ = c.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case c := <-h.connections:
		return c, nil
	case <-h.done:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.closing.Do(func() { close(h.done) })
	return nil
}

func (h *handover) Addr() net.Addr { return &net.TCPAddr{} }
