// Package sandbox confines a started server on Linux, without root: it may write only in given
// folders or in layers over them, and its only network is a loopback of its own.
package sandbox

import (
	"context"
	"net"
	"syscall"
)

// Rules say what a confined server sees, and may still do. All paths are absolute and hold no links.
type Rules struct {
	// Writable are the folders in which its writes are real.
	Writable []string
	// Overlays are the folders in which its writes land elsewhere.
	Overlays []Overlay
	// Hidden are files and folders that read as empty.
	Hidden []string
	// Replaced maps a file to the one that is seen in its place.
	Replaced map[string]string
	// Ports are listened on inside, and served outside.
	Ports []Port
	// Dialled says that the server listens, so that Dial will be used.
	Dialled bool
	// OwnProcesses keeps the server from signalling others on any kernel, and not only where Landlock can.
	OwnProcesses bool
}

// Overlay lays a writable folder over another. Work is an empty folder beside Upper, which the kernel needs.
type Overlay struct{ Lower, Upper, Work string }

// Port is an address in the server's network. Serve gets a TCP listener there, or ServePackets a UDP
// socket, which is closed when the server has ended.
type Port struct {
	Address      string
	Serve        func(net.Listener)
	ServePackets func(net.PacketConn)
}

// Dial connects to an address in the server's network. A nil Cell has no server, and refuses.
func (c *Cell) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	err := ctx.Err()
	if err == nil && c == nil {
		err = syscall.ECONNREFUSED
	}
	var conn net.Conn
	if err == nil {
		conn, err = c.dial(address)
	}
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	return conn, nil
}
