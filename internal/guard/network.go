// Package guard stands between every scenario and the wire: it decides which hosts may be
// reached and which tools may run.
package guard

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
)

// Refusal is the guard's no. It names the way out.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// Network decides which addresses may be dialled.
type Network struct {
	AllowNonLoopback bool
	// Dialer replaces the operating system's, for tests and sandboxes.
	Dialer func(ctx context.Context, network, address string) (net.Conn, error)

	// secure says that the server's URL asks for TLS.
	secure bool
}

// CheckURL decides from the text alone, before any lookup or connection.
func (n Network) CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme == "" || parsed.Host == "" {
		return refuse("%q is not a URL; write it like http://127.0.0.1:3000/mcp", address)
	}
	return n.checkHost(parsed.Hostname())
}

// CheckFetch decides on a request beside the MCP connection. A reproducer may name any address, so
// another service is only read; the server's own origin may also get the empty POST that finds a token endpoint.
func CheckFetch(method string, ownOrigin bool) error {
	if method == http.MethodGet || method == http.MethodPost && ownOrigin {
		return nil
	}
	return refuse("a fetch step may GET, or POST to a path of the server under test; remove the one with %.20q", method)
}

// Loopback says whether a host, by its name or literal address, is this machine.
func Loopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

func (n Network) checkHost(host string) error {
	if n.AllowNonLoopback || Loopback(host) {
		return nil
	}
	return refuse("%s is not a loopback host; if you may test it, pass --allow-non-loopback", host)
}

func (n Network) checkAddress(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	return n.checkHost(host)
}

// Dial checks the name, and again the address that it resolved to.
func (n Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := n.checkAddress(address); err != nil {
		return nil, err
	}
	if proxy := n.proxyFor(address); proxy != nil {
		return n.tunnel(ctx, proxy, address)
	}
	return n.dial(ctx, network, address)
}

func (n Network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if n.Dialer == nil {
		dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error { return n.checkAddress(resolved) }}
		return dialer.DialContext(ctx, network, address)
	}
	conn, err := n.Dialer(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		if err := n.checkHost(remote.IP.String()); err != nil {
			_ = conn.Close()
			return nil, err
		}
	}
	return conn, nil
}
