package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/mcp-shakedown/shakedown/examples/transports/redispubsub"
)

const brokerPassword = "made-up-password"

// startBroker runs redis-server on a free loopback port until the test ends. The gateway reaches it
// through a socket file, so that only the transport under test needs the certificate.
func startBroker(t *testing.T, certificate *tls.Certificate) (address, socket string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	dir, err := os.MkdirTemp("", "redis") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port, socket := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), filepath.Join(dir, "socket")
	args := []string{"--bind", "127.0.0.1", "--unixsocket", socket, "--dir", dir, "--save", "", "--requirepass", brokerPassword, "--port", port}
	if certificate != nil {
		file := writePEM(t, certificate)
		args = append(args, "--port", "0", "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")
	}
	broker := exec.Command("redis-server", args...)
	output, _ := broker.StdoutPipe() // this fails only if Start does
	if err := broker.Start(); err != nil {
		t.Fatalf("%v; these tests need redis-server, which .ci/install installs", err)
	}
	t.Cleanup(func() { _, _ = broker.Process.Kill(), broker.Wait() })
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &said)); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			return listener.Addr().String(), socket
		}
	}
	t.Fatalf("redis-server ended:\n%s", said.String())
	return "", ""
}

func writePEM(t *testing.T, certificate *tls.Certificate) string {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "broker.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// serveRedis leaves the broker running when it is stopped, as a server that dies does.
func serveRedis(t *testing.T, connect backend, certificate *tls.Certificate) (string, func()) {
	address, socket := startBroker(t, certificate)
	ctx, cancel := context.WithCancel(context.Background())
	broker := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, Password: brokerPassword, Protocol: 2})
	inbox, open := broker.PSubscribe(ctx, "notes:*"), &connections{connect: connect}
	if _, err := inbox.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	go func() {
		for {
			message, err := inbox.ReceiveMessage(ctx)
			if err != nil {
				return
			}
			switch kind, id, _ := strings.Cut(strings.TrimPrefix(message.Channel, "notes:"), ":"); kind {
			case "open":
				open.begin(ctx, id, func(frame []byte) { broker.Publish(ctx, "notes.reply:"+id, frame) })
			case "frame":
				open.deliver(id, []byte(message.Payload))
			case "close":
				open.end(id)
			}
		}
	}()
	scheme := "redis"
	if certificate != nil {
		scheme = "rediss"
	}
	return scheme + "://:" + brokerPassword + "@" + address + "/notes", func() {
		_ = inbox.Close()
		for subscribed := true; subscribed; { // the server is gone once the broker has noticed
			subscribed = broker.PubSubNumPat(ctx).Val() > 0
		}
		cancel()
		_ = broker.Close()
	}
}

func TestRedisKeepsTheContract(t *testing.T) { keepsTheContract(t, redispubsub.Transport, serveRedis) }

func TestRedisFromTheCommandLine(t *testing.T) {
	if printed := findsOnlyTheDefect(t, serveRedis); strings.Contains(printed, brokerPassword) {
		t.Errorf("the broker's password was printed:\n%s", printed)
	}
}

func TestABrokerWithoutTheServerIsExplained(t *testing.T) {
	address, _ := startBroker(t, nil)
	run := command(t.Context(), "inspect", "--url", "redis://:"+brokerPassword+"@"+address+"/notes")
	printed, _ := run.CombinedOutput()
	if text := string(printed); run.ProcessState.ExitCode() != 3 || !strings.Contains(text, "no server is subscribed to notes:*") || strings.Contains(text, brokerPassword) {
		t.Errorf("exit %d:\n%s", run.ProcessState.ExitCode(), printed)
	}
}
