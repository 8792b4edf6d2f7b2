package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
	"github.com/mcp-shakedown/shakedown/transport/sse"
)

// TrustCA returns a TLS configuration that trusts the certificates in a PEM file beside the system's.
// Without a file it returns nil, which stands for the defaults.
func TrustCA(path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--ca-cert %s holds no certificate; it needs PEM text with -----BEGIN CERTIFICATE-----", path)
	}
	return &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}, nil
}

// FallBack switches to HTTP+SSE if the first POST was turned down as such a server would, and a GET
// of the URL brings an endpoint event. It is tried once, and only if no transport was named.
func (r *Rig) FallBack(p *player.Player, opening *scenario.Exchange) (switched bool, err error) {
	r.detection.Do(func() {
		code, _ := opening.Reply.Code()
		modern := slices.Contains([]int{jsonrpc.HeaderMismatch, jsonrpc.MissingCapability, jsonrpc.UnsupportedVersion}, code)
		guessed := r.Target.Transport == "" && r.Transport.Name == transport.Streamable
		refusals := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}
		if !guessed || modern || !slices.Contains(refusals, opening.Status()) {
			return
		}
		ctx, cancel := context.WithTimeout(p.Context(), r.Timeout)
		defer cancel()
		conn, failure := sse.Transport.Open(ctx, r.Endpoint())
		if refusal := (*guard.Refusal)(nil); errors.As(failure, &refusal) {
			err = refusal
		} else if failure == nil {
			_ = conn.Close()
			r.Transport, switched = sse.Transport, true
		}
	})
	return switched, err
}
