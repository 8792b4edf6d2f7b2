package rig_test

import (
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/transport"
)

func labHandler(t *testing.T, defects ...string) http.Handler {
	server, err := lab.New(lab.Options{Defects: defects})
	if err != nil {
		t.Fatal(err)
	}
	return server.Handler()
}

func serveHTTP(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// reach lists a server's tools, and returns the transport that it took.
func reach(t *testing.T, options rig.Options) (string, error) {
	r, err := rig.Open(options)
	if err != nil {
		return "", err
	}
	defer r.Close()
	p := r.Player(t.Context())
	defer p.Stop()
	server, err := r.First(p, "")
	if err == nil && server.Tool("echo") == nil {
		err = errors.New("the tools were not listed: " + p.Trace().Limit)
	}
	return r.Transport.Name, err
}

func at(address string) rig.Options { return rig.Options{Target: target.Spec{URL: address}} }

func wantError(t *testing.T, options rig.Options, part string) {
	t.Helper()
	if _, err := reach(t, options); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s: got the error %v, want one with %q", options.Target.URL, err, part)
	}
}

func TestEachTransportIsDetectedAndNeedsItsCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(labHandler(t))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	// As Windows saves it.
	text := "\xef\xbb\xbf" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), "\n", "\r\n")
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{server.URL + "/mcp": transport.Streamable, server.URL + "/sse": transport.SSE,
		"wss://" + server.Listener.Addr().String() + "/ws": transport.WebSocket} {
		options := at(address)
		wantError(t, options, "--ca-cert")
		options.CACert = authority
		if got, err := reach(t, options); got != want || err != nil {
			t.Errorf("%s: got %s and %v, want %s", address, got, err, want)
		}
	}
	wantError(t, rig.Options{Target: target.Spec{URL: server.URL}, CACert: "network_test.go"}, "holds no certificate")
}

func TestAWrongPathOrTransportIsExplained(t *testing.T) {
	base := serveHTTP(t, labHandler(t))
	wantError(t, at(base+"/elsewhere"), "is not an MCP endpoint")
	wantError(t, at(strings.Replace(base, "http", "https", 1)+"/mcp"), "does not speak TLS")
	wantError(t, at(strings.Replace(base, "http", "ws", 1)+"/elsewhere"), "404 Not Found and not with a WebSocket")
	wantError(t, rig.Options{Target: target.Spec{URL: base + "/sse", Transport: transport.Streamable}}, "HTTP 405")
	wantError(t, rig.Options{Target: target.Spec{URL: base + "/mcp", Transport: transport.SSE}}, "not with an event stream")
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	var reached atomic.Bool
	other := serveHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	base := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
		case r.Method == http.MethodGet:
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	for _, name := range []string{"", transport.SSE} {
		_, err := reach(t, rig.Options{Target: target.Spec{URL: base, Transport: name, Headers: []string{"Authorization: Bearer made-up-token"}}})
		if refusal := (*guard.Refusal)(nil); !errors.As(err, &refusal) || !strings.Contains(err.Error(), other) {
			t.Errorf("with the transport %q: got %v, want a refusal that names the other origin", name, err)
		}
	}
	wantError(t, at(strings.Replace(base, "http", "ws", 1)+"/moved"), "redirects are not followed")
	wantError(t, rig.Options{Target: target.Spec{URL: base + "/moved", Transport: transport.SSE}}, "redirects are not followed")
	if reached.Load() {
		t.Error("the other origin was reached")
	}
}

func TestAStreamThatIsClosedEarlyIsResumed(t *testing.T) {
	if _, err := reach(t, at(serveHTTP(t, labHandler(t, "stream-closed-early"))+"/mcp")); err != nil {
		t.Error(err)
	}
}

func TestARefusedGETIsNoMessage(t *testing.T) {
	inner := labHandler(t)
	r, err := rig.Open(at(serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			inner.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusMethodNotAllowed)
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Method not allowed."}}`)
	})) + "/mcp"))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := r.Player(t.Context())
	defer p.Stop()
	if _, err := r.First(p, ""); err != nil {
		t.Fatal(err)
	}
	for _, m := range p.Trace().Received {
		if m.IsError() {
			t.Errorf("%s was taken for a message", m.Raw)
		}
	}
}

type gzipped struct {
	http.ResponseWriter
	zip *gzip.Writer
}

func (g gzipped) Write(data []byte) (int, error) { return g.zip.Write(data) }

func TestGzipIsReadWithinTheFrameLimit(t *testing.T) {
	inner, padding := labHandler(t), strings.Repeat(" ", 1<<16)
	options := at(serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		zip := gzip.NewWriter(w)
		w.Header().Set("Content-Encoding", "gzip")
		if inner.ServeHTTP(gzipped{w, zip}, r); w.Header().Get("Content-Type") == "application/json" {
			_, _ = io.WriteString(zip, padding)
		}
		_ = zip.Close()
	})) + "/mcp")
	if _, err := reach(t, options); err != nil {
		t.Error(err)
	}
	options.MaxMessageBytes = len(padding)
	wantError(t, options, "cannot read the server's first answer")
}
