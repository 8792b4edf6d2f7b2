//go:build linux

package verdicts

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// asUser gives a process new namespaces, in which the present user has this id.
func asUser(id int, namespaces uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER | namespaces,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}}}
}

func skipUnlessAllowed(t *testing.T, attributes *syscall.SysProcAttr) {
	trial := exec.Command("/bin/sh", "-c", ":")
	trial.SysProcAttr = attributes
	if err := trial.Run(); err != nil {
		t.Skipf("it needs a user namespace: %v", err)
	}
}

// offline runs a test again in a network that has only loopback, so that no lookup or connection can leave the
// machine and none can come in.
func offline(t *testing.T, test func(*home)) {
	const marker = "VERDICTS_OFFLINE"
	h := newHome(t)
	if os.Getenv(marker) == "" {
		again := exec.Command(self, "-test.v", "-test.run=^"+t.Name()+"$", "-binary="+*binary)
		again.Env, again.SysProcAttr = append(h.env, marker+"=1"), asUser(0, syscall.CLONE_NEWNET)
		skipUnlessAllowed(t, again.SysProcAttr)
		t.Log(h.expect(0, again))
		return
	}
	socket, loopback := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)), must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		t.Skipf("the namespace gives no rights: %v", err)
	}
	h.env = append(h.env, "GODEBUG=netdns=go") // the C library could ask a daemon outside
	test(h)
}

var onEveryInterface = started(script{listen: func(s *script, _ []string) { _ = http.ListenAndServe("0.0.0.0:3000", s) }})

func TestListeningOnAllInterfacesIsReported(t *testing.T) {
	offline(t, func(h *home) {
		r := h.judge(conform+" --rule http.* --url http://127.0.0.1:3000/mcp", onEveryInterface.target(t)...)
		h.want(r, "http.bind-localhost", "low")
	})
}

// remote serves TLS under a name that only the proxy knows.
func remote(h *home, name string) net.Addr {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	h.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	server := httptest.NewUnstartedServer(&script{})
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	server.StartTLS()
	h.Cleanup(server.Close)
	return server.Listener.Addr()
}

func TestARemoteServerIsReachedThroughHTTPSProxy(t *testing.T) {
	offline(t, func(h *home) {
		address := remote(h, "server.test")
		proxy := listening(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodConnect || r.Host != "server.test:443" {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			server := must(net.Dial("tcp", address.String()))
			client, _, _ := w.(http.Hijacker).Hijack()
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(client, server) }()
			_, _ = io.Copy(server, client)
			_, _ = client.Close(), server.Close()
		}))
		h.env = append(h.env, "HTTPS_PROXY="+proxy)
		h.expect(0, h.command("inspect --allow-non-loopback --ca-cert ca.pem --url https://server.test/mcp"))
	})
}
