package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcp-shakedown/shakedown/transport"
	"github.com/mcp-shakedown/shakedown/transport/transporttest"
)

const asMain = "EXAMPLE_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
	}
	os.Exit(m.Run())
}

// command runs the custom binary, which is this test binary under another hat.
func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), asMain+"=1")
	return cmd
}

// backend is an MCP server. It begins a connection that lasts as long as the context, and returns what takes its frames.
type backend func(ctx context.Context, send func(frame []byte)) (receive func(frame []byte))

// gateway is the server's half of a transport. It serves until stop is called, over TLS if it has a certificate.
type gateway func(t *testing.T, connect backend, certificate *tls.Certificate) (url string, stop func())

// connections holds those of a gateway whose transport has none of its own, by their ids.
type connections struct {
	connect backend
	open    sync.Map
}

type connection struct {
	receive func([]byte)
	end     context.CancelFunc
}

func (c *connections) begin(ctx context.Context, id string, send func([]byte)) {
	ctx, end := context.WithCancel(ctx)
	c.open.Store(id, connection{c.connect(ctx, send), end})
}

func (c *connections) deliver(id string, frame []byte) bool {
	found, known := c.open.Load(id)
	if known {
		found.(connection).receive(frame)
	}
	return known
}

func (c *connections) end(id string) {
	if found, known := c.open.LoadAndDelete(id); known {
		found.(connection).end()
	}
}

// loopbackCertificate borrows the one that httptest has for 127.0.0.1.
func loopbackCertificate() (*tls.Certificate, *tls.Config) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	return &server.TLS.Certificates[0], &tls.Config{RootCAs: trusted}
}

func keepsTheContract(t *testing.T, subject transport.Transport, serve gateway) {
	certificate, trust := loopbackCertificate()
	for _, certificate := range []*tls.Certificate{nil, certificate} {
		t.Run(fmt.Sprintf("tls=%v", certificate != nil), func(t *testing.T) {
			transporttest.Run(t, subject, func(t *testing.T, peer transporttest.Peer) (transport.Endpoint, func()) {
				url, stop := serve(t, func(_ context.Context, send func([]byte)) func([]byte) {
					return func(frame []byte) {
						for _, answer := range peer(frame) {
							send(answer)
						}
					}
				}, certificate)
				return transport.Endpoint{URL: url, TLS: trust}, stop
			})
		})
	}
}

// lab gives each connection a `shakedown lab` of its own, on stdio.
func lab(t *testing.T, args ...string) backend {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	return func(ctx context.Context, send func([]byte)) func([]byte) {
		cmd := command(ctx, append([]string{"lab"}, args...)...)
		stdin, _ := cmd.StdinPipe() // these fail only if Start does
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Error(err)
			return func([]byte) {}
		}
		running.Go(func() {
			lines := bufio.NewScanner(stdout)
			for lines.Buffer(nil, transport.DefaultMaxFrame); lines.Scan(); {
				send(bytes.Clone(lines.Bytes()))
			}
			_ = cmd.Wait() // it is killed when the connection ends
		})
		return func(frame []byte) { _, _ = fmt.Fprintf(stdin, "%s\n", bytes.ReplaceAll(frame, []byte("\n"), nil)) }
	}
}

// findsOnlyTheDefect runs the custom binary on a lab with one defect, and replays what it found. It returns all that was printed.
func findsOnlyTheDefect(t *testing.T, serve gateway) string {
	url, stop := serve(t, lab(t, "--defect", "unknown-method-code-zero"), nil)
	defer stop()
	dir := t.TempDir()
	printed, err := command(t.Context(), "conform", "--spec", "2025-11-25", "--confirmations", "1", "--report-dir", dir, "--url", url).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	var report struct {
		Findings []struct{ RuleID, Reproducer string }
	}
	if text, err := os.ReadFile(dir + "/findings.json"); err != nil || json.Unmarshal(text, &report) != nil {
		t.Fatalf("findings.json cannot be read: %v", err)
	}
	var rules []string
	for _, f := range report.Findings {
		rules = append(rules, f.RuleID)
	}
	if !slices.Equal(rules, []string{"jsonrpc.method-not-found"}) {
		t.Fatalf("found %v:\n%s", rules, printed)
	}
	replay := command(t.Context(), "replay", dir+"/"+report.Findings[0].Reproducer, "--url", url)
	if again, _ := replay.CombinedOutput(); replay.ProcessState.ExitCode() != 1 {
		t.Errorf("the finding does not recur:\n%s", again)
	}
	return string(printed)
}

func TestTheTransportsAreListed(t *testing.T) {
	printed, err := command(t.Context(), "list", "transports").Output()
	for _, name := range []string{"stdio", "grpc", "redis", "webhook"} {
		if err != nil || !strings.Contains(string(printed), name) {
			t.Errorf("%s is not listed: %v\n%s", name, err, printed)
		}
	}
}
