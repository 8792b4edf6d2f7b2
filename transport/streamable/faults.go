package streamable

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	faultTruncatedBody = "truncated-body"
	faultAbortResponse = "abort-response"
	faultConcurrent    = "concurrent-requests"
	oversizedBody      = 2<<20 + 1
	truncatedBy        = 20
)

func faultOf(frame transport.Frame) string {
	if frame.Wire == nil || frame.Wire.Transport != transport.Streamable {
		return ""
	}
	return frame.Wire.Fault
}

// applyFault bends the request. Faults that need the socket are left to roundTrip.
func applyFault(request *http.Request, frame transport.Frame) error {
	header := request.Header
	switch fault := faultOf(frame); fault {
	case "", faultTruncatedBody, faultAbortResponse, faultConcurrent:
	case "missing-accept":
		header.Del("Accept")
	case "invalid-accept":
		header.Set("Accept", "text/plain")
	case "missing-content-type":
		header.Del("Content-Type")
	case "invalid-content-type":
		header.Set("Content-Type", "text/plain")
	case "missing-protocol-version":
		header.Del(protocol.HeaderVersion)
	case "mismatched-protocol-version":
		other := protocol.Jul2026
		if header.Get(protocol.HeaderVersion) == other {
			other = protocol.Nov2025
		}
		header.Set(protocol.HeaderVersion, other)
	case "invalid-session-id":
		header.Set(protocol.HeaderSession, protocol.Absent+"session")
	case "wrong-method":
		request.Method = http.MethodPut
	case "oversized-body":
		padded := append(bytes.Clone(frame.Data), bytes.Repeat([]byte(" "), max(0, oversizedBody-len(frame.Data)))...)
		request.Body, request.ContentLength, request.GetBody = io.NopCloser(bytes.NewReader(padded)), int64(len(padded)), nil
	default:
		return fmt.Errorf("unknown wire fault %q", fault)
	}
	return nil
}

func (c *conn) roundTrip(request *http.Request, frame transport.Frame) (*http.Response, error) {
	switch faultOf(frame) {
	case faultTruncatedBody:
		return c.sendTruncated(request, frame.Data)
	case faultConcurrent:
		twin := request.Clone(c.Context)
		twin.Body = io.NopCloser(bytes.NewReader(frame.Data))
		c.Go(func() {
			if response, err := httpwire.RoundTrip(c.client, twin); err == nil {
				_ = response.Body.Close()
			}
		})
	}
	return httpwire.RoundTrip(c.client, request)
}

// sendTruncated promises more body than it sends, which net/http refuses to do.
func (c *conn) sendTruncated(request *http.Request, body []byte) (*http.Response, error) {
	ctx, address := request.Context(), request.URL
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	socket, err := c.endpoint.Dial(ctx, "tcp", net.JoinHostPort(address.Hostname(), port))
	if err != nil {
		return nil, err
	}
	plain := socket
	context.AfterFunc(ctx, func() { _ = plain.Close() })
	if address.Scheme == "https" {
		config := cmp.Or(c.endpoint.TLS, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
		config.ServerName = address.Hostname()
		socket = tls.Client(socket, config)
	}
	var wire bytes.Buffer
	fmt.Fprintf(&wire, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", address.RequestURI(), address.Host, len(body)+truncatedBy)
	_ = request.Header.Write(&wire)
	wire.WriteString("\r\n")
	wire.Write(body)
	if _, err := socket.Write(wire.Bytes()); err != nil {
		return nil, err
	}
	if half, ok := socket.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	return http.ReadResponse(bufio.NewReader(io.LimitReader(socket, int64(c.endpoint.FrameLimit()))), request)
}
