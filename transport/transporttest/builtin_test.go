package transporttest_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	coder "github.com/coder/websocket"

	"github.com/mcp-shakedown/shakedown/transport"
	"github.com/mcp-shakedown/shakedown/transport/sse"
	"github.com/mcp-shakedown/shakedown/transport/stdio"
	"github.com/mcp-shakedown/shakedown/transport/streamable"
	"github.com/mcp-shakedown/shakedown/transport/transporttest"
	"github.com/mcp-shakedown/shakedown/transport/websocket"
)

func TestStdio(t *testing.T) {
	transporttest.Run(t, stdio.Transport, func(_ *testing.T, peer transporttest.Peer) (transport.Endpoint, func()) {
		input, stdin := io.Pipe()
		stdout, output := io.Pipe()
		go func() {
			for lines := bufio.NewReader(input); ; {
				line, err := lines.ReadBytes('\n')
				if err != nil {
					return
				}
				for _, answer := range peer(bytes.TrimSuffix(line, []byte("\n"))) {
					_, _ = fmt.Fprintf(output, "%s\n", answer)
				}
			}
		}()
		return transport.Endpoint{Stdin: stdin, Stdout: stdout}, func() { _, _ = input.Close(), output.Close() }
	})
}

// overHTTP runs the contract in the clear and over TLS. The scheme is the one for the clear.
func overHTTP(t *testing.T, subject transport.Transport, scheme string, handler func(transporttest.Peer) http.HandlerFunc) {
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprintf("tls=%v", secure), func(t *testing.T) {
			transporttest.Run(t, subject, func(_ *testing.T, peer transporttest.Peer) (transport.Endpoint, func()) {
				ctx, cancel := context.WithCancel(context.Background())
				server := httptest.NewUnstartedServer(handler(peer))
				server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
				server.Config.ErrorLog = log.New(io.Discard, "", 0)
				var trust *tls.Config
				if secure {
					server.StartTLS()
					trust = server.Client().Transport.(*http.Transport).TLSClientConfig
				} else {
					server.Start()
				}
				return transport.Endpoint{URL: strings.Replace(server.URL, "http", scheme, 1), TLS: trust}, func() {
					cancel()
					server.Close()
				}
			})
		})
	}
}

func writeEvents(w http.ResponseWriter, frames [][]byte) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, frame := range frames {
		_, _ = fmt.Fprintf(w, "event: message\ndata: %s\n\n", frame)
	}
	_ = http.NewResponseController(w).Flush()
}

func TestStreamable(t *testing.T) {
	for _, streams := range []bool{false, true} {
		t.Run(fmt.Sprintf("always-streams=%v", streams), func(t *testing.T) {
			overHTTP(t, streamable.Transport, "http", func(peer transporttest.Peer) http.HandlerFunc {
				return func(w http.ResponseWriter, r *http.Request) {
					frame, _ := io.ReadAll(r.Body)
					if answers := peer(frame); len(answers) == 1 && !streams {
						w.Header().Set("Content-Type", "application/json")
						_, _ = w.Write(answers[0])
					} else {
						writeEvents(w, answers)
					}
				}
			})
		})
	}
}

func TestSSE(t *testing.T) {
	overHTTP(t, sse.Transport, "http", func(peer transporttest.Peer) http.HandlerFunc {
		answers := make(chan [][]byte, 64)
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/post" {
				frame, _ := io.ReadAll(r.Body)
				answers <- peer(frame)
				w.WriteHeader(http.StatusAccepted)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, ": hello\n\nevent: endpoint\ndata: post\n\n")
			for frames := [][]byte(nil); r.Context().Err() == nil; {
				writeEvents(w, frames)
				select {
				case frames = <-answers:
				case <-r.Context().Done():
				}
			}
		}
	})
}

func TestWebSocket(t *testing.T) {
	overHTTP(t, websocket.Transport, "ws", func(peer transporttest.Peer) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			socket, err := coder.Accept(w, r, nil)
			if err != nil {
				return
			}
			defer func() { _ = socket.CloseNow() }()
			socket.SetReadLimit(-1)
			for {
				kind, frame, err := socket.Read(r.Context())
				if err != nil || r.Context().Err() != nil {
					return
				}
				for _, answer := range peer(frame) {
					_ = socket.Write(r.Context(), kind, answer)
				}
			}
		}
	})
}
